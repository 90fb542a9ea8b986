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
const EARLIER_SNAPSHOTS: usize = 12;

#[derive(Default)]
pub(crate) struct Staleness<'g> {
    pub waves: Vec<Wave<'g>>,
    pub changes: ChangeSet,
    /// Tests whose snapshot differs in a way that nothing explains.
    pub doubted: Vec<String>,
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
        reached.chain(self.doubted.iter().map(String::as_str)).collect()
    }
}

impl View<'_> {
    pub(crate) fn staleness(&self, try_earlier: bool) -> Result<Staleness<'_>> {
        let mut found = Staleness::default();
        let Some(traced @ Traced { evidence, .. }) = &self.traced else { return Ok(found) };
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
            let standing =
                || evidence.tests.iter().filter(|it| stands(it.pass)).map(|it| it.id.as_str());
            if set.runs_everything() {
                found.doubted.extend(standing().map(str::to_owned));
            }
            found
                .waves
                .push(Wave::new(provenance, |id| stands(evidence.test(id).and_then(|it| it.pass))));
            changes.push((standing().collect::<Vec<_>>(), set));
        }
        if try_earlier {
            self.revive(traced, &mut found)?;
        }
        for (tests, set) in changes {
            if tests.iter().any(|id| !found.revived.contains_key(id)) {
                found.changes.absorb(set);
            }
        }
        found.waves.retain(|wave| !wave.provenance.nodes().is_empty());
        Ok(found)
    }

    fn changes_since(&self, traced: &Traced<'_>, snapshot: Digest) -> Result<ChangeSet> {
        let (workspace, now) = (self.workspace, traced.present);
        let mut delta =
            workspace.diff(&workspace.page(snapshot)?, &now.files, &now.scan, &now.prober)?;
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
                && traced.evidence.test(id).is_some_and(|it| !it.failing)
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
        let revived = &found.revived;
        found.doubted.retain(|id| !revived.contains_key(id.as_str()));
        for Wave { provenance, tests } in &mut found.waves {
            tests.retain(|&test| !revived.contains_key(provenance.nodes()[test as usize].id()));
        }
        Ok(())
    }
}
