//! Works out what changed, asks the engine what that reaches, and writes the reply.

mod base;
mod change_set;
mod listed;
mod staleness;

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};
use testwake_graph::{self as engine, Cap, Pick, Picks, Provenance, Query, Wave, path_of};

use crate::evidence::collection_id;
use crate::saved::{Ground, Saved, SavedWave, selection_id};
use crate::view::View;
use crate::{
    Cause, Changes, Error, Fallback, FallbackKind, REPLY_VERSION, Result, SelectRequest,
    SelectedTest, Selection, Semiring, Stats, Verdict, Workspace,
};
use change_set::ChangeSet;
pub(crate) use staleness::Staleness;

pub(crate) struct Selected {
    pub selection: Selection,
    pub saved: Saved,
    /// The collections, by index in the evidence, whose files must be loaded again.
    pub stale_collections: BTreeSet<usize>,
}

impl SelectRequest {
    pub(crate) fn check(&self) -> Result<()> {
        let problem = match &self.changes {
            _ if self.budget.is_some_and(|it| !(it >= 0.0 && it.is_finite())) => {
                "the budget must be 0 seconds or more"
            }
            Changes::Files(ids) if ids.iter().any(|it| it.trim().is_empty()) => {
                "a changed file's name is empty"
            }
            _ => return Ok(()),
        };
        Err(Error::Usage(problem.into()))
    }
}

impl Fallback {
    pub(crate) fn runs_everything(&self) -> bool {
        self.kind != FallbackKind::UnknownSymbol
    }
}

impl Workspace {
    /// The tests that a change can affect. Asking never changes a later answer.
    pub fn select(&self, request: &SelectRequest) -> Result<Selection> {
        request.check()?;
        self.with_view(|view| Ok(view.select_and_save(request)?.selection))
    }
}

impl View<'_> {
    pub fn select_and_save(&self, request: &SelectRequest) -> Result<Selected> {
        let selected = self.select(request)?;
        if request.save {
            self.workspace.save(&selected.saved.page(), &selected.selection)?;
        }
        Ok(selected)
    }

    pub fn select(&self, request: &SelectRequest) -> Result<Selected> {
        let since_last_pass = request.changes == Changes::SinceLastPass;
        let mut found = match &request.changes {
            Changes::Files(_) => Staleness::default(),
            _ => self.staleness(since_last_pass)?,
        };
        let stated = match &request.changes {
            Changes::SinceLastPass => None,
            Changes::Base { base, head } => Some(self.changes_since_base(base, head.as_deref())?),
            Changes::Files(ids) => Some(self.listed_changes(ids)?),
        };
        let everything = stated.as_ref().is_some_and(ChangeSet::runs_everything);
        if let Some(stated) = stated {
            self.add_stated(&mut found, stated)?;
        }
        let Staleness { mut waves, changes, doubted, stale_collections, .. } = found;

        let due = self.due(since_last_pass)?;
        let always_run: Vec<String> = due.keys().map(|&id| id.to_owned()).collect();
        let query = Query {
            semiring: request.semiring,
            ordering: request.ordering,
            cap: Cap { max_tests: request.max_tests, budget: request.budget },
            always_run: &always_run,
            fallback: &doubted,
            everything,
            history: &|test| self.history(test),
        };
        let Picks { tests, capped } = engine::select(&self.graph, &mut waves, &query)?;
        let ground = |pick: &Pick<'_>| due.get(pick.id).copied().unwrap_or(Ground::Marked);
        let components: BTreeSet<&str> =
            waves.iter().flat_map(|it| it.provenance.components()).collect();
        let mut grounds: Vec<_> = tests
            .iter()
            .filter(|it| it.always_run)
            .map(|it| (it.id.to_owned(), ground(it)))
            .collect();
        grounds.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        let saved = Saved {
            layers: self.graph.roots(),
            waves: waves
                .iter()
                .map(|it| SavedWave { provenance: it.provenance.save(), tests: it.tests.clone() })
                .collect(),
            always_run: grounds,
            doubted: (!everything).then(|| doubted.clone()),
            fallbacks: changes.fallbacks.iter().cloned().collect(),
            capped: capped.iter().map(|it| it.id.to_owned()).collect(),
            since_last_pass,
            traced: self.traced.is_some(),
            components: components.into_iter().map(str::to_owned).collect(),
            changed: changes.shown.iter().cloned().collect(),
            semiring: request.semiring,
            ordering: request.ordering,
        };

        let nearest = if request.reasons { nearest_changes(&waves)? } else { FxHashMap::default() };
        let why = |pick: &Pick<'_>| match (nearest.get(pick.id), pick.cause) {
            (Some(unit), _) => format!("{unit} changed"),
            (_, engine::Cause::AlwaysRun) => ground(pick).words().to_owned(),
            _ => "a fallback runs it".to_owned(),
        };
        let reply = |pick: &Pick<'_>| SelectedTest {
            id: pick.id.to_owned(),
            cause: match pick.cause {
                engine::Cause::Change => Cause::Change,
                engine::Cause::AlwaysRun => Cause::AlwaysRun,
                engine::Cause::Fallback => Cause::Fallback,
            },
            value: pick.value,
            why: request.reasons.then(|| why(pick)),
        };
        let tests_known = self.tests_known()?;
        let verdict = match tests.len() {
            count if count == tests_known && (everything || !doubted.is_empty()) => Verdict::All,
            0 => Verdict::None,
            _ => Verdict::Subset,
        };
        let selection = Selection {
            version: REPLY_VERSION,
            id: selection_id(&saved.page()),
            verdict,
            changed: saved.changed.clone(),
            tests: tests.iter().map(reply).collect(),
            fallbacks: saved.fallbacks.clone(),
            stats: Stats {
                components_visited: saved.components.clone(),
                nodes_visited: waves.iter().map(|it| it.provenance.nodes().len()).sum(),
                tests_known,
                tests_capped: capped.len(),
            },
            expected_duration: (request.semiring == Semiring::Cost)
                .then(|| tests.iter().fold(0.0, |sum, it| f64::min(sum + it.seconds, f64::MAX))),
            collect: self.files_to_collect(&stale_collections, &tests),
            untested: request.reasons.then(|| self.untested(&waves, &changes)).transpose()?,
            ignored: changes.ignored.iter().cloned().collect(),
        };
        Ok(Selected { selection, saved, stale_collections })
    }

    /// Adds changes that apply to every test, whenever it last passed.
    fn add_stated<'g>(&'g self, found: &mut Staleness<'g>, stated: ChangeSet) -> Result<()> {
        let provenance = Provenance::derive(&self.graph, &stated.seeds)?;
        for (index, collection) in
            self.traced.iter().flat_map(|it| &it.evidence.collections).enumerate()
        {
            if stated.runs_everything() || self.reaches(&provenance, &collection_id(collection))? {
                found.stale_collections.insert(index);
            }
        }
        found.waves.push(Wave::new(provenance, |_| true));
        found.changes.absorb(stated);
        Ok(())
    }

    pub fn reaches(&self, provenance: &Provenance<'_>, id: &str) -> Result<bool> {
        let reached = !provenance.nodes().is_empty();
        Ok(reached && self.graph.find(id)?.is_some_and(|it| provenance.number_of(&it).is_some()))
    }

    /// The tests that run because of their own record.
    fn due(&self, since_last_pass: bool) -> Result<FxHashMap<&str, Ground>> {
        let mut due = FxHashMap::default();
        if let Some(imported) = self.imported.as_ref().filter(|_| since_last_pass) {
            due.extend(imported.tests()?.into_iter().map(|(id, _)| (id, Ground::NeverPassed)));
        }
        for test in self.traced.iter().flat_map(|it| &it.evidence.tests) {
            match (test.failing, test.pass) {
                (true, _) => due.insert(test.id.as_str(), Ground::Failed),
                (false, None) => due.insert(test.id.as_str(), Ground::NeverPassed),
                (false, Some(_)) => due.remove(test.id.as_str()),
            };
        }
        Ok(due)
    }

    fn files_to_collect(&self, stale: &BTreeSet<usize>, tests: &[Pick<'_>]) -> Vec<String> {
        let Some(traced) = &self.traced else { return Vec::new() };
        let loaded: FxHashSet<&str> = tests.iter().map(|it| path_of(it.id)).collect();
        let files = stale.iter().map(|&index| traced.evidence.collections[index].file.as_str());
        let files: BTreeSet<&str> = files.filter(|file| !loaded.contains(file)).collect();
        files.into_iter().map(str::to_owned).collect()
    }

    /// The changed units that no test depends on. A source's bytes are left out when its symbols
    /// stand for them.
    fn untested(&self, waves: &[Wave<'_>], changes: &ChangeSet) -> Result<Vec<String>> {
        let mut tested: FxHashSet<&str> = FxHashSet::default();
        for provenance in waves.iter().map(|it| &it.provenance) {
            let untested: FxHashSet<&str> = provenance.untested()?.into_iter().collect();
            let reached =
                provenance.changed().iter().map(|it| it.id()).filter(|id| !untested.contains(id));
            tested.extend(reached.flat_map(|id| [id, path_of(id)]));
        }
        Ok(changes.shown.iter().filter(|id| !tested.contains(id.as_str())).cloned().collect())
    }
}

/// For each test that a change selects, a changed unit that is the fewest edges away.
fn nearest_changes<'g>(waves: &[Wave<'g>]) -> Result<FxHashMap<&'g str, &'g str>> {
    let mut found = FxHashMap::default();
    for Wave { provenance, tests } in waves {
        let (nodes, nearest) = (provenance.nodes(), provenance.nearest_changes()?);
        for &test in tests {
            found
                .entry(nodes[test as usize].id())
                .or_insert(nodes[nearest[test as usize] as usize].id());
        }
    }
    Ok(found)
}
