//! Which passes of declared tests still hold.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;
use testwake_graph::{Digest, Graph, Provenance};
use testwake_store::Pass;

use super::snapshot::{Moment, Snapshot};
use crate::runners::{Change, ChangeKind, Widening};
use crate::selecting::{ChangeSet, EARLIER_SNAPSHOTS, Staleness};
use crate::view::View;
use crate::{FallbackKind, Result};

impl View<'_> {
    pub(crate) fn declared_staleness(&self, try_earlier: bool) -> Result<Staleness<'_>> {
        if self.declared_rows()?.iter().all(|it| it.pass.is_none()) {
            return Ok(Staleness::default());
        }
        self.staleness_at(&self.moment()?, try_earlier)
    }

    pub(super) fn staleness_at(&self, now: &Moment, try_earlier: bool) -> Result<Staleness<'_>> {
        let mut standing: BTreeMap<Digest, Vec<&str>> = BTreeMap::new();
        for row in self.declared_rows()? {
            if let Some(pass) = row.pass {
                standing.entry(pass.snapshot).or_default().push(&row.id);
            }
        }
        let (mut found, mut changes) = (Staleness::default(), Vec::new());
        for (snapshot, tests) in standing {
            let set = self.changes_between(snapshot, now)?;
            found.add(self, Provenance::derive(&self.graph, &set.seeds)?, &set, Some(&tests));
            changes.push((tests, set));
        }
        if try_earlier {
            self.revive_declared(now, &mut found)?;
        }
        found.conclude(changes);
        Ok(found)
    }

    fn changes_between(&self, snapshot: Digest, now: &Moment) -> Result<ChangeSet> {
        let old: Snapshot = self.workspace.page(snapshot)?;
        let mut set = self.change_set(self.delta(&old, now)?)?;
        // Nobody knows which text of these the pass stood on, so a build file's may have differed.
        if let Some(built) = self.built.as_ref().filter(|_| !old.doubted_files.is_empty()) {
            let edited = old.doubted_files.iter().map(|path| (path.clone(), ChangeKind::Edited));
            set.widen(&built.consequences(&Change { paths: &Vec::from_iter(edited), diff: None })?);
        }
        if old.layers != now.snapshot.layers {
            self.add_lost_edges(&old, &mut set)?;
        }
        Ok(set)
    }

    /// A change can take away the very edge that leads to it, so the graph of the pass's day has a
    /// say too.
    fn add_lost_edges(&self, old: &Snapshot, set: &mut ChangeSet) -> Result<()> {
        let layers = old.layers.iter().map(|&root| self.workspace.layer(root));
        let graph = Graph::new(layers.collect::<Result<_>>()?);
        let mut explained = Vec::new();
        for path in set.paths.iter().filter(|it| !self.workspace.root().join(it).exists()) {
            explained.extend(graph.find(path)?.map(|_| path.clone()));
        }
        set.widen(&Widening { explained, ..Widening::default() });
        if set.runs_everything() {
            return Ok(());
        }
        let mut seeds: Vec<&str> = set.seeds.iter().map(String::as_str).collect();
        for (layer, path) in
            graph.layers().iter().flat_map(|layer| set.paths.iter().map(move |it| (layer, it)))
        {
            seeds.extend(layer.ids_of_path(path)?);
        }
        let (then, today) =
            (Provenance::derive(&graph, seeds)?, Provenance::derive(&self.graph, &set.seeds)?);
        let nearest = then.nearest_changes()?;
        for (number, test) in then.tests() {
            if !self.reaches(&today, test.id())? && self.graph.find(test.id())?.is_some() {
                let unit = then.nodes()[nearest[number as usize] as usize].id();
                let message = format!(
                    "{unit} changed, and some tests depended on it when they last passed, so they run"
                );
                set.doubt(FallbackKind::LostEdge, Some(unit), message);
                set.doubted.insert(test.id().to_owned());
            }
        }
        Ok(())
    }

    fn revive_declared<'g>(&'g self, now: &Moment, found: &mut Staleness<'g>) -> Result<()> {
        let stale = found.stale_tests();
        let mut by_snapshot: BTreeMap<Digest, Vec<(&str, Pass)>> = BTreeMap::new();
        let earlier = if stale.is_empty() {
            Vec::new()
        } else {
            self.workspace.store()?.earlier_passes(&super::platform())?
        };
        for (id, pass) in earlier.iter().filter(|(id, _)| stale.contains(id.as_str())) {
            if let Some(row) = self.declared_row(id)?.filter(|it| it.due.is_none()) {
                by_snapshot.entry(pass.snapshot).or_default().push((&row.id, *pass));
            }
        }
        let mut snapshots = Vec::from_iter(by_snapshot);
        snapshots.sort_by_key(|(_, passes)| std::cmp::Reverse(passes.len()));
        for (snapshot, passes) in snapshots.into_iter().take(EARLIER_SNAPSHOTS) {
            let (set, mut trial) = (self.changes_between(snapshot, now)?, Staleness::default());
            let tests: Vec<&str> = passes.iter().map(|it| it.0).collect();
            trial.add(self, Provenance::derive(&self.graph, &set.seeds)?, &set, Some(&tests));
            let hit: FxHashSet<&str> = trial.stale_tests();
            found.revived.extend(passes.into_iter().filter(|(id, _)| !hit.contains(id)));
        }
        Ok(())
    }
}
