//! Works out what changed, asks the engine what that reaches, and writes the reply.

mod base;
mod change_set;
mod listed;
mod locating;
pub(crate) mod rules;
mod staleness;
mod words;

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};
use testwake_graph::{self as engine, Cap, Page, Pick, Picks, Provenance, Query, Wave, path_of};
use testwake_policy::PathGlobs;

use crate::evidence::collection_id;
use crate::saved::{Ground, Saved, SavedWave, selection_id};
use crate::view::{Traced, View};
use crate::workspace::DEFAULT_COMPONENT;
use crate::{
    Changes, Error, Fallback, FallbackKind, REPLY_VERSION, Result, SelectRequest, SelectedTest,
    Selection, SelectionStats, Semiring, Verdict, Workspace,
};
pub(crate) use change_set::ChangeSet;
use rules::Applied;
pub(crate) use staleness::{EARLIER_SNAPSHOTS, Staleness};
use words::Reasons;
pub(crate) use words::untested;

pub(crate) struct Selected {
    pub selection: Selection,
    pub saved: Saved,
    page: Page,
    /// The files that changed.
    pub paths: BTreeSet<String>,
    /// The collections, by index in the evidence, whose files must be loaded again.
    pub stale_collections: BTreeSet<usize>,
}

impl SelectRequest {
    pub(crate) fn check(&self) -> Result<()> {
        let problem = match &self.changes {
            _ if self.budget.is_some_and(|it| !(it >= 0.0 && it.is_finite())) => {
                "the budget must be 0 seconds or more"
            }
            _ if self.shard_plan.is_some() && self.shard.is_none() => "a shard plan needs a shard",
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
        use FallbackKind::{Component, LostEdge, UnknownSymbol, Widened};
        !matches!(self.kind, UnknownSymbol | Component | Widened | LostEdge)
    }

    /// Whether it selects tests by itself, and not by making a unit count as changed.
    pub(crate) fn names_tests(&self) -> bool {
        !matches!(self.kind, FallbackKind::UnknownSymbol | FallbackKind::Widened)
    }
}

fn sorted_ids(picks: &[Pick<'_>]) -> Vec<String> {
    let mut ids: Vec<String> = picks.iter().map(|it| it.id.to_owned()).collect();
    ids.sort_unstable();
    ids
}

impl Workspace {
    /// The tests that a change can affect. Asking never changes a later answer.
    pub fn select(&self, request: &SelectRequest) -> Result<Selection> {
        request.check()?;
        let select = |view: &View<'_>| Ok(view.select_and_save(request)?.selection);
        self.despite_store(|this| this.with_view(request.manifest.as_deref(), select))
    }
}

impl View<'_> {
    pub fn select_and_save(&self, request: &SelectRequest) -> Result<Selected> {
        let selected = self.select(request)?;
        if request.save {
            self.workspace.save(&selected.page, &selected.selection)?;
        }
        Ok(selected)
    }

    pub fn select(&self, request: &SelectRequest) -> Result<Selected> {
        self.workspace.check_can_select(request)?;
        let since_last_pass = request.changes == Changes::SinceLastPass;
        let (found, everything) = self.find_changes(&request.changes)?;
        let Staleness { waves, mut changes, mut doubted, ruled, stale_collections, .. } = found;
        doubted.sort_unstable();
        doubted.dedup();
        self.name_widenings(&waves, &mut changes)?;
        let rules = self.applied_rules(&changes, &ruled);
        let rule_graph = rules::rule_graph(&rules, &self.graph)?;
        // The last wave is that of the rules, which have a graph of their own.
        let mut waves: Vec<Wave<'_>> = waves;
        waves.push(Wave::new(rules::rule_provenance(&rules, &rule_graph)?, |_| true));

        let shard = self.workspace.shard_filter(request)?;
        let mut due = self.due(since_last_pass)?;
        for test in shard.iter().flat_map(|it| it.planned()) {
            if let Some(node) = self.graph.find(test)?.filter(|it| it.is_test()) {
                due.entry(node.id()).or_insert(Ground::Planned);
            }
        }
        // Each of a test's parameters has a shard of its own, so until they are known, all have it.
        let lacks_parameters = |test: &str| {
            self.traced.as_ref().is_some_and(|it| it.evidence.may_have_parameters.contains(test))
        };
        let in_shard =
            |test: &str| shard.as_ref().is_none_or(|it| it.takes(test) || lacks_parameters(test));
        let always_run: Vec<String> = self.in_order(&due);
        let query = Query {
            semiring: request.semiring,
            ordering: request.ordering,
            cap: Cap { max_tests: request.max_tests, budget: request.budget },
            in_shard: shard.is_some().then_some(&in_shard),
            always_run: &always_run,
            fallback: &doubted,
            everything,
            history: &|test| self.history(test),
        };
        let Picks { tests, capped, elsewhere } = engine::select(&self.graph, &mut waves, &query)?;
        let untested = request
            .reasons
            .then(|| untested(waves.iter().map(|it| &it.provenance), changes.shown.iter()))
            .transpose()?;
        let waves = &waves[..waves.len() - 1];

        let ground =
            |it: &Pick<'_>| (it.id.to_owned(), due.get(it.id).cloned().unwrap_or(Ground::Marked));
        let mut grounds: Vec<_> =
            tests.iter().chain(&elsewhere).filter(|it| it.always_run).map(ground).collect();
        grounds.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        let claim = |(name, globs): (&String, &PathGlobs)| {
            (name.clone(), globs.0.iter().map(|it| it.as_str().to_owned()).collect())
        };
        let save =
            |it: &Wave<'_>| SavedWave { provenance: it.provenance.save(), tests: it.tests.clone() };
        let saved = Saved {
            layers: self.graph.roots(),
            waves: waves.iter().map(save).collect(),
            rules,
            always_run: grounds,
            doubted: (!everything).then(|| doubted.clone()),
            fallbacks: changes.fallbacks.iter().cloned().collect(),
            capped: sorted_ids(&capped),
            elsewhere: sorted_ids(&elsewhere),
            shard: request.shard,
            since_last_pass,
            traced: self.traced.is_some(),
            components: self.components_reached(waves),
            claims: self.policy.manifest.components.iter().map(claim).collect(),
            changed: changes.shown.iter().cloned().collect(),
            semiring: request.semiring,
            ordering: request.ordering,
        };

        let reasons = Reasons::new(waves, &saved, request.reasons)?;
        let reply = |pick: &Pick<'_>| SelectedTest {
            id: pick.id.to_owned(),
            cause: reasons.cause(pick),
            value: pick.value,
            why: request.reasons.then(|| reasons.why(pick)),
        };
        let tests_known = self.tests_known()?;
        let fell_back = everything || !doubted.is_empty() && changes.runs_everything();
        let verdict = match tests.len() {
            count if count + elsewhere.len() == tests_known && fell_back => Verdict::All,
            0 => Verdict::None,
            _ => Verdict::Subset,
        };
        let page = saved.page();
        let selection = Selection {
            version: REPLY_VERSION,
            id: selection_id(&page),
            verdict,
            changed: saved.changed.clone(),
            tests: tests.iter().map(reply).collect(),
            fallbacks: saved.fallbacks.clone(),
            stats: SelectionStats {
                components_visited: saved.components.clone(),
                nodes_visited: waves.iter().map(|it| it.provenance.nodes().len()).sum(),
                tests_known,
                tests_capped: capped.len(),
                tests_in_other_shards: request.shard.map(|_| elsewhere.len()),
            },
            expected_duration: (request.semiring == Semiring::Cost)
                .then(|| tests.iter().fold(0.0, |sum, it| f64::min(sum + it.seconds, f64::MAX))),
            rules: saved.rules.iter().map(|it| it.id.clone()).collect(),
            collect: self.files_to_collect(&stale_collections, &tests),
            untested,
            ignored: changes.ignored.iter().cloned().collect(),
        };
        Ok(Selected { selection, saved, page, paths: changes.paths, stale_collections })
    }

    /// What changed for which tests, and whether a doubt selects all of them.
    fn find_changes(&self, asked: &Changes) -> Result<(Staleness<'_>, bool)> {
        let mut found = Staleness::default();
        if matches!(asked, Changes::SinceLastPass | Changes::Base { .. }) {
            let try_earlier = *asked == Changes::SinceLastPass;
            found = self.staleness(try_earlier)?;
            found.absorb(self.declared_staleness(try_earlier)?);
        }
        // These apply to every test, whenever it last passed.
        let mut stated = match asked {
            Changes::Base { base, head } => self.changes_since_base(base, head.as_deref())?,
            Changes::Files(ids) => self.listed_changes(ids)?,
            Changes::SinceLastPass | Changes::All => ChangeSet::default(),
        };
        if *asked == Changes::All {
            stated.doubt(FallbackKind::Requested, None, "every test was asked for".into());
        }
        if let Some((_, failure)) = &self.workspace.stand_in {
            let message = format!("everything runs, and nothing is recorded: {failure}");
            stated.doubt(FallbackKind::Store, None, message);
        }
        stated.fallbacks.extend(self.resolved.doubts.iter().cloned());
        self.built.iter().for_each(|built| stated.widen(&built.lag));

        let (provenance, everything) =
            (Provenance::derive(&self.graph, &stated.seeds)?, stated.runs_everything());
        for (index, collection) in
            self.traced.iter().flat_map(|it| &it.evidence.collections).enumerate()
        {
            if everything || self.reaches(&provenance, &collection_id(collection))? {
                found.stale_collections.insert(index);
            }
        }
        found.add(self, provenance, &stated, None);
        found.changes.absorb(stated);
        Ok((found, everything))
    }

    pub fn reaches(&self, provenance: &Provenance<'_>, id: &str) -> Result<bool> {
        Ok(provenance.find(id)?.is_some())
    }

    /// Says which of the build's doubts the change runs into.
    fn name_widenings(&self, waves: &[Wave<'_>], changes: &mut ChangeSet) -> Result<()> {
        for (unit, message) in self.built.iter().flat_map(|it| &it.scan.widenings) {
            for wave in waves.iter().filter(|it| !it.tests.is_empty()) {
                if self.reaches(&wave.provenance, unit)? {
                    let (path, message) = (Some(unit.clone()), message.clone());
                    changes.fallbacks.insert(Fallback {
                        kind: FallbackKind::Widened,
                        path,
                        message,
                    });
                }
            }
        }
        Ok(())
    }

    fn applied_rules(&self, changes: &ChangeSet, ruled: &BTreeSet<(usize, &str)>) -> Vec<Applied> {
        let apply = |(&index, paths): (&usize, &BTreeSet<String>)| {
            let rule = &self.resolved.rules[index];
            Applied {
                id: rule.id.clone(),
                rationale: rule.rationale.clone(),
                paths: paths.iter().cloned().collect(),
                tests: ruled
                    .range((index, "")..(index + 1, ""))
                    .map(|it| it.1.to_owned())
                    .collect(),
            }
        };
        changes.rules.iter().map(apply).collect()
    }

    /// The manifest's components stand in for the default one, where they claim a path.
    fn components_reached(&self, waves: &[Wave<'_>]) -> Vec<String> {
        let (manifest, mut names) = (&self.policy.manifest, BTreeSet::new());
        for provenance in waves.iter().map(|it| &it.provenance) {
            if manifest.components.is_empty() {
                names.extend(provenance.components());
                continue;
            }
            for node in provenance.nodes().iter().filter(|it| !it.id().starts_with('<')) {
                let claimed: Vec<&str> = manifest.components_of(path_of(node.id())).collect();
                let own = self.graph.components_of(node);
                names.extend(own.filter(|&name| claimed.is_empty() || name != DEFAULT_COMPONENT));
                names.extend(claimed);
            }
        }
        names.into_iter().map(str::to_owned).collect()
    }

    /// The ids of `due`. Those that evidence lists keep its order, which spares the engine a sort.
    fn in_order(&self, due: &FxHashMap<&str, Ground>) -> Vec<String> {
        let Some(Traced { evidence, .. }) =
            self.traced.as_deref().filter(|_| self.imported.is_none())
        else {
            return due.keys().map(|&id| id.to_owned()).collect();
        };
        evidence
            .tests
            .iter()
            .filter(|it| due.contains_key(it.id.as_str()))
            .map(|it| it.id.clone())
            .collect()
    }

    /// The tests that run whatever changed.
    fn due(&self, since_last_pass: bool) -> Result<FxHashMap<&str, Ground>> {
        let mut due = FxHashMap::default();
        for layer in self.declared_layers().filter(|_| since_last_pass) {
            for (id, _) in layer.tests()? {
                if self.declared_row(id)?.is_none_or(|row| row.pass.is_none()) {
                    due.insert(id, Ground::NeverPassed);
                }
            }
        }
        due.extend(self.declared_due()?.into_iter().map(|(id, due)| (id, due.into())));
        for test in self.traced.iter().flat_map(|it| &it.evidence.tests) {
            match (test.due, test.pass) {
                (Some(why), _) => due.insert(test.id.as_str(), why.into()),
                (None, None) => due.insert(test.id.as_str(), Ground::NeverPassed),
                (None, Some(_)) => due.remove(test.id.as_str()),
            };
        }
        let unconditional = self.resolved.unconditional.iter();
        due.extend(unconditional.map(|(id, ground)| (id.as_str(), ground.clone())));
        Ok(due)
    }

    fn files_to_collect(&self, stale: &BTreeSet<usize>, tests: &[Pick<'_>]) -> Vec<String> {
        let Some(traced) = self.traced.as_ref().filter(|_| !stale.is_empty()) else {
            return Vec::new();
        };
        let loaded: FxHashSet<&str> = tests.iter().map(|it| path_of(it.id)).collect();
        let files = stale.iter().map(|&index| traced.evidence.collections[index].file.as_str());
        let files: BTreeSet<&str> = files.filter(|file| !loaded.contains(file)).collect();
        files.into_iter().map(str::to_owned).collect()
    }
}
