//! Which recorded passes still hold: each snapshot in use is compared with the present, and what
//! differs is traversed for the passes that stand on it.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};
use testwake_graph::{Digest, Provenance, Wave};
use testwake_store::Pass;

use super::change_set::ChangeSet;
use crate::Result;
use crate::evidence::collection_id;
use crate::view::{Traced, View};

/// Earlier passes are tried on this many snapshots, those that could save the most tests. Leaving
/// one out only runs more.
pub(crate) const EARLIER_SNAPSHOTS: usize = 12;

#[derive(Default)]
pub(crate) struct Staleness<'g> {
    pub waves: Vec<Wave<'g>>,
    pub changes: ChangeSet,
    /// Tests whose snapshot differs in a way that nothing explains.
    pub doubted: Vec<String>,
    /// Tests that a rule selects, each with the rule's index.
    pub ruled: BTreeSet<(usize, &'g str)>,
    /// Indexes into the evidence's collections.
    pub stale_collections: BTreeSet<usize>,
    /// Tests whose latest pass is stale, with an earlier one that holds.
    pub revived: FxHashMap<&'g str, Pass>,
}

impl<'g> Staleness<'g> {
    /// The tests whose latest pass no longer holds, and that no earlier one saves.
    pub fn stale_tests(&self) -> FxHashSet<&str> {
        let reached = self
            .waves
            .iter()
            .flat_map(|it| it.tests.iter().map(|&test| it.provenance.nodes()[test as usize].id()));
        let named = self.ruled.iter().map(|it| it.1).chain(self.doubted.iter().map(String::as_str));
        reached.chain(named).collect()
    }

    /// Adds what `set` selects among `tests`, or among all tests. `provenance` is that of its seeds.
    pub fn add(
        &mut self,
        view: &'g View<'_>,
        provenance: Provenance<'g>,
        set: &ChangeSet,
        tests: Option<&[&str]>,
    ) {
        let tests: Option<FxHashSet<&str>> = tests.map(|it| it.iter().copied().collect());
        let applies = |id: &str| tests.as_ref().is_none_or(|it| it.contains(id));
        match &tests {
            Some(tests) if set.runs_everything() => {
                self.doubted.extend(tests.iter().map(|&it| it.to_owned()))
            }
            _ => self.doubted.extend(set.doubted.iter().filter(|id| applies(id)).cloned()),
        }
        for &rule in set.rules.keys() {
            let named = view.resolved.rules[rule].tests.iter().filter(|id| applies(id));
            self.ruled.extend(named.map(|id| (rule, id.as_str())));
        }
        self.waves.push(Wave::new(provenance, applies));
    }

    /// Takes the revived tests out, and notes each set of changes that some test still stands under.
    pub fn conclude(&mut self, changes: Vec<(Vec<&str>, ChangeSet)>) {
        let revived = &self.revived;
        if !revived.is_empty() {
            self.doubted.retain(|id| !revived.contains_key(id.as_str()));
            self.ruled.retain(|(_, id)| !revived.contains_key(id));
            for Wave { provenance, tests } in &mut self.waves {
                tests.retain(|&test| !revived.contains_key(provenance.nodes()[test as usize].id()));
            }
        }
        for (tests, set) in changes {
            if tests.iter().any(|id| !revived.contains_key(id)) {
                self.changes.absorb(set);
            }
        }
        self.waves.retain(|wave| !wave.provenance.nodes().is_empty());
    }

    pub fn absorb(&mut self, other: Self) {
        self.waves.extend(other.waves);
        self.changes.absorb(other.changes);
        self.doubted.extend(other.doubted);
        self.ruled.extend(other.ruled);
    }
}

impl View<'_> {
    pub(crate) fn staleness(&self, try_earlier: bool) -> Result<Staleness<'_>> {
        let mut found = Staleness::default();
        let Some(traced @ Traced { evidence, .. }) = self.traced.as_deref() else {
            return Ok(found);
        };
        let mut changes = Vec::new();
        for snapshot in evidence.latest().map(|it| it.snapshot).collect::<BTreeSet<_>>() {
            let set = self.changes_since(traced, snapshot)?;
            let provenance = Provenance::derive(&self.graph, &set.seeds)?;
            for (index, collection) in evidence.collections.iter().enumerate() {
                if collection.pass.snapshot == snapshot
                    && (set.runs_everything()
                        || self.reaches(&provenance, &collection_id(collection))?)
                {
                    found.stale_collections.insert(index);
                }
            }
            let stands = |pass: Option<Pass>| pass.is_some_and(|it| it.snapshot == snapshot);
            let standing = evidence.tests.iter().filter(|it| stands(it.pass));
            let standing: Vec<&str> = standing.map(|it| it.id.as_str()).collect();
            found.add(self, provenance, &set, Some(&standing));
            changes.push((standing, set));
        }
        if try_earlier {
            self.revive(traced, &mut found)?;
        }
        found.conclude(changes);
        Ok(found)
    }

    fn changes_since(&self, traced: &Traced<'_>, snapshot: Digest) -> Result<ChangeSet> {
        let (workspace, now) = (self.workspace, traced.present);
        let mut delta = workspace.diff(&workspace.page(snapshot)?, now)?;
        let broken =
            now.broken.iter().filter(|path| delta.files.iter().any(|it| it.path == **path));
        for path in broken.collect::<Vec<_>>() {
            self.add_whole(&mut delta, path)?;
        }
        self.change_set(delta)
    }

    fn revive<'g>(&'g self, traced: &'g Traced<'_>, found: &mut Staleness<'g>) -> Result<()> {
        let stale = found.stale_tests();
        let mut by_snapshot: BTreeMap<Digest, Vec<(&str, Pass)>> = BTreeMap::new();
        for (id, pass) in
            traced.evidence.earlier.iter().filter(|(id, _)| stale.contains(id.as_str()))
        {
            // A trace does not hold a test's imported edges.
            let imported = self.imported.as_ref().map(|it| it.ids_with_prefix(id)).transpose()?;
            if imported.is_none_or(|ids| ids.is_empty())
                && traced.evidence.test(id).is_some_and(|it| it.due.is_none())
            {
                by_snapshot.entry(pass.snapshot).or_default().push((id, *pass));
            }
        }
        if by_snapshot.is_empty() {
            return Ok(());
        }
        let mut snapshots: Vec<_> = by_snapshot.into_iter().collect();
        snapshots.sort_by_key(|(_, passes)| std::cmp::Reverse(passes.len()));
        let names = self.workspace.store()?.names()?;
        for (snapshot, mut passes) in snapshots.into_iter().take(EARLIER_SNAPSHOTS) {
            passes.retain(|(id, _)| !found.revived.contains_key(id));
            let set = self.changes_since(traced, snapshot)?;
            let named = |id: &str| {
                let is_in = |&rule: &usize| self.resolved.rules[rule].selects(id);
                set.doubted.contains(id) || set.rules.keys().any(is_in)
            };
            passes.retain(|(id, _)| !named(id));
            if passes.is_empty() || set.runs_everything() {
                continue;
            }
            let provenance = Provenance::derive(&self.graph, &set.seeds)?;
            let reached = provenance.nodes().iter().map(|it| it.id());
            let reached: FxHashSet<&str> =
                reached.chain(set.seeds.iter().map(String::as_str)).collect();
            let hit: Vec<bool> = names.iter().map(|name| reached.contains(name.as_str())).collect();
            for (id, pass) in passes {
                if self
                    .workspace
                    .trace(pass.trace)?
                    .iter()
                    .all(|&unit| hit.get(unit as usize) == Some(&false))
                {
                    found.revived.insert(id, pass);
                }
            }
        }
        Ok(())
    }
}
