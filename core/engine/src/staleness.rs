//! Which passes still hold: each snapshot in use is compared with the present, and what differs is
//! traversed for the passes that stand on it.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};
use testwake_graph::{Digest, Provenance, Wave};
use testwake_model::Result;
use testwake_model::ids::{ANY_FILE, UNTRACED};
use testwake_store::Pass;

use crate::changes::{self, ChangeSet};
use crate::evidence::{Evidence, collection_id, empty_trace, trace};
use crate::snapshot::Snapshot;
use crate::view::View;

/// Earlier passes are tried on this many snapshots, those that could save the most tests. Leaving
/// one out only runs more.
const EARLIER_SNAPSHOTS: usize = 12;

#[derive(Default)]
pub struct Staleness<'g> {
    pub waves: Vec<Wave<'g>>,
    pub changes: ChangeSet,
    /// Tests that a fallback selects.
    pub fallback_tests: Vec<String>,
    /// Tests that a rule selects, each with the rule's index.
    pub ruled: BTreeSet<(usize, &'g str)>,
    /// Indexes into the collections of the suite's own evidence.
    pub stale_collections: BTreeSet<usize>,
    /// Tests whose latest pass is stale, with an earlier one that holds.
    pub revived: FxHashMap<&'g str, Pass>,
}

/// Which of a test's passes may vouch for it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Passes {
    Latest,
    LatestOrEarlier,
}

impl<'g> Staleness<'g> {
    pub fn find(view: &'g View<'_>, passes: Passes) -> Result<Self> {
        let (mut found, mut sets) = (Self::default(), Vec::new());
        for evidence in view.all_evidence()? {
            let mut standing: BTreeMap<Digest, Vec<&str>> =
                evidence.latest().map(|pass| (pass.snapshot, Vec::new())).collect();
            for test in &evidence.tests {
                if let Some(pass) = test.pass {
                    standing.entry(pass.snapshot).or_default().push(&test.id);
                }
            }
            for (snapshot, tests) in standing {
                let set = changes_since(view, evidence, snapshot)?;
                tracing::debug!(%snapshot, tests = tests.len(), changed = ?set.shown, "compared a snapshot");
                let provenance = Provenance::derive(&view.graph, &set.seeds)?;
                let collections = evidence.collections.iter().enumerate();
                let on_it =
                    collections.filter(|(_, collection)| collection.pass.snapshot == snapshot);
                found.add_collections(view, on_it.map(|(index, _)| index), &provenance, &set)?;
                found.add(view, provenance, &set, Some(&tests));
                sets.push((tests, set));
            }
            if passes == Passes::LatestOrEarlier {
                found.revive(view, evidence)?;
            }
        }
        found.conclude(sets);
        Ok(found)
    }

    /// The tests whose latest pass no longer holds, and that no earlier one saves.
    pub fn stale_tests(&self) -> FxHashSet<&str> {
        let reached = self.waves.iter().flat_map(|wave| {
            wave.tests.iter().map(|&test| wave.provenance.nodes()[test as usize].id())
        });
        let ruled = self.ruled.iter().map(|(_, test)| *test);
        reached.chain(ruled).chain(self.fallback_tests.iter().map(String::as_str)).collect()
    }

    /// Adds what `set` selects among `tests`, or among all tests. `provenance` is that of its seeds.
    pub fn add(
        &mut self,
        view: &'g View<'_>,
        provenance: Provenance<'g>,
        set: &ChangeSet,
        tests: Option<&[&str]>,
    ) {
        let tests: Option<FxHashSet<&str>> = tests.map(|tests| tests.iter().copied().collect());
        let applies = |id: &str| tests.as_ref().is_none_or(|tests| tests.contains(id));
        match &tests {
            Some(tests) if set.runs_everything() => {
                self.fallback_tests.extend(tests.iter().map(|&id| id.to_owned()));
            }
            _ => self
                .fallback_tests
                .extend(set.fallback_tests.iter().filter(|id| applies(id)).cloned()),
        }
        for &rule in set.rules.keys() {
            let named = view.rules.rules[rule].tests.iter().filter(|id| applies(id));
            self.ruled.extend(named.map(|id| (rule, id.as_str())));
        }
        self.waves.push(Wave::new(provenance, applies));
    }

    /// Notes those of the suite's collections, by index, whose files `set` makes worth loading again.
    pub fn add_collections(
        &mut self,
        view: &View<'_>,
        indexes: impl Iterator<Item = usize>,
        provenance: &Provenance<'_>,
        set: &ChangeSet,
    ) -> Result<()> {
        for index in indexes {
            let id = collection_id(&view.own.collections[index]);
            if set.runs_everything()
                || provenance.find(&id)?.is_some()
                || set.has_unknown_file() && view.unobserved()?.nodes.contains(&id)
            {
                self.stale_collections.insert(index);
            }
        }
        Ok(())
    }

    /// Looks for an earlier pass that holds, for each test whose latest one does not.
    fn revive(&mut self, view: &'g View<'_>, evidence: &'g Evidence) -> Result<()> {
        let (stale, mut by_snapshot) = (self.stale_tests(), BTreeMap::<Digest, Vec<_>>::new());
        for (id, pass) in evidence.earlier.iter().filter(|(id, _)| stale.contains(id.as_str())) {
            if evidence.test(id).is_some_and(|test| test.due.is_none()) {
                by_snapshot.entry(pass.snapshot).or_default().push((id.as_str(), *pass));
            }
        }
        let mut snapshots = Vec::from_iter(by_snapshot);
        snapshots.sort_by_key(|(_, passes)| std::cmp::Reverse(passes.len()));
        let (names, empty) = (OnceCell::new(), empty_trace());
        let traced = evidence.traced_tests();
        for (snapshot, mut passes) in snapshots.into_iter().take(EARLIER_SNAPSHOTS) {
            passes.retain(|(id, _)| !self.revived.contains_key(id));
            if passes.is_empty() {
                continue;
            }
            let set = changes_since(view, evidence, snapshot)?;
            if set.runs_everything() {
                continue;
            }
            let provenance = Provenance::derive(&view.graph, &set.seeds)?;
            let mut reached: FxHashSet<&str> =
                provenance.nodes().iter().map(|node| node.id()).collect();
            reached.extend(set.seeds.iter().chain(&set.fallback_tests).map(String::as_str));
            if set.has_unknown_file() {
                reached.extend(view.unobserved()?.nodes.iter().map(String::as_str));
            }
            let is_ruled =
                |id: &str| set.rules.keys().any(|&rule| view.rules.rules[rule].selects(id));
            for (id, pass) in
                passes.into_iter().filter(|(id, _)| !reached.contains(id) && !is_ruled(id))
            {
                // The graph has only the latest trace of a test, so this one is checked by itself.
                let holds = if pass.trace == empty {
                    // The latest trace has replaced the edges that this pass would need.
                    let lacks_edges = traced.contains(id)
                        && (set.seeds.contains(ANY_FILE)
                            || reached.contains([UNTRACED, id].concat().as_str()));
                    !set.has_unknown_file() && !lacks_edges
                } else {
                    let names = match names.get() {
                        Some(names) => names,
                        None => {
                            let loaded = view.project.store()?.names()?;
                            names.get_or_init(|| loaded)
                        }
                    };
                    let is_unreached = |unit: &u32| {
                        names
                            .get(*unit as usize)
                            .is_some_and(|name| !reached.contains(name.as_str()))
                    };
                    trace(view.project, pass.trace)?.iter().all(is_unreached)
                };
                if holds {
                    self.revived.insert(id, pass);
                }
            }
        }
        Ok(())
    }

    /// Takes the revived tests out, and notes each set of changes that some test still stands under.
    fn conclude(&mut self, sets: Vec<(Vec<&str>, ChangeSet)>) {
        let revived = &self.revived;
        if !revived.is_empty() {
            self.fallback_tests.retain(|id| !revived.contains_key(id.as_str()));
            self.ruled.retain(|(_, id)| !revived.contains_key(id));
            for Wave { provenance, tests } in &mut self.waves {
                tests.retain(|&test| !revived.contains_key(provenance.nodes()[test as usize].id()));
            }
        }
        for (tests, set) in sets {
            if tests.iter().any(|id| !revived.contains_key(id)) {
                self.changes.absorb(set);
            }
        }
        self.waves.retain(|wave| !wave.provenance.nodes().is_empty());
    }
}

fn changes_since(view: &View<'_>, evidence: &Evidence, snapshot: Digest) -> Result<ChangeSet> {
    changes::since_snapshot(view, &Snapshot::load(view.project, &evidence.platform, snapshot)?)
}
