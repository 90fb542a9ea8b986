//! Stores the results of declared tests, and moves the passes that still hold forward.

use std::collections::BTreeSet;
use std::time::{SystemTime, UNIX_EPOCH};

use rustc_hash::FxHashSet;
use testwake_graph::path_of;
use testwake_store::Pass;
use testwake_store::traces::{shared_page, trace_page};

use super::snapshot::{Moment, Snapshot};
use crate::sources::snapshot::differing;
use crate::sources::tree::Stamp;
use crate::view::View;
use crate::{Outcome, Result, TestResult, git, paths};

impl View<'_> {
    /// Stores the passes of a run that began at `start`, the state of the project and of its graph
    /// then. They count once the run is settled.
    pub(crate) fn add_passes(&self, start: &Moment, passed: &[&str]) -> Result<()> {
        let end = self.moment()?;
        let mut doubted = BTreeSet::new();
        for (old, new) in differing(&start.tree, &end.tree, |it| &it.path) {
            let Some(path) = old.or(new).map(|it| &it.path) else { continue };
            // A file that was written back as it was may have differed in between.
            let rewritten = old.zip(new).is_some_and(|(old, new)| old.stamp != new.stamp);
            if old.map(|it| it.content) != new.map(|it| it.content)
                || rewritten && self.graph.find(path)?.is_some()
            {
                doubted.insert(path.clone());
            }
        }
        self.record(start, doubted, passed)?;
        self.move_passes_forward(&end)
    }

    /// Records results that were known at `time`. Files that changed later are not what ran.
    pub(super) fn record_past(
        &self,
        time: SystemTime,
        run: i64,
        results: &[TestResult],
    ) -> Result<()> {
        let now = self.moment()?;
        let later = now.tree.iter().filter(|it| it.stamp.changed_after(time));
        let doubted = later.map(|it| it.path.clone()).chain(self.deleted_since(time)?);
        let has_failed = |it: &&TestResult| it.outcome == Outcome::Failed;
        let failed: FxHashSet<&str> =
            results.iter().filter(has_failed).map(|it| it.id.as_str()).collect();
        let passed = results.iter().map(|it| it.id.as_str()).filter(|id| !failed.contains(id));
        self.record(&now, doubted.collect(), &Vec::from_iter(passed))?;
        let platform = super::platform();
        self.workspace.store()?.write(|writer| {
            results.iter().try_for_each(|it| writer.add_outcome(&platform, &it.id, it.stored(run)))
        })?;
        self.move_passes_forward(&now)
    }

    /// The files that may have been there at `time`: those that git or the imported graph knows,
    /// that are missing, and whose folder has changed since.
    fn deleted_since(&self, time: SystemTime) -> Result<BTreeSet<String>> {
        let root = self.workspace.root();
        if self.workspace.in_memory {
            return Ok(BTreeSet::new());
        }
        // Git's log of where HEAD has been counts whole seconds.
        let seconds = time.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
        let bases = ["HEAD".to_owned(), format!("HEAD@{{{}}}", seconds.saturating_sub(1))];
        let diffs = bases.iter().filter_map(|base| git::diff(root, base, None).ok());
        let mut paths: BTreeSet<String> = diffs.flat_map(|it| it.paths).collect();
        if let Some(layer) = &self.imported {
            let tests: FxHashSet<&str> = layer.tests()?.into_iter().map(|it| it.0).collect();
            let ids = layer.ids_with_prefix("")?.into_iter().filter(|it| !tests.contains(it));
            let named: BTreeSet<&str> = ids.map(path_of).collect();
            // A graph none of whose ids is a file may be about something else.
            if named.iter().any(|it| root.join(it).is_file()) {
                paths.extend(named.into_iter().map(str::to_owned));
            }
        }
        paths.retain(|path| {
            let folder = || paths::folders_of(path).find_map(|it| root.join(it).metadata().ok());
            !path.starts_with("../")
                && !root.join(path).exists()
                && folder().is_some_and(|it| Stamp::of(&it).changed_after(time))
        });
        Ok(paths)
    }

    fn record(&self, moment: &Moment, doubted: BTreeSet<String>, passed: &[&str]) -> Result<()> {
        let lag = self.built.as_ref().map(|it| &it.lag);
        if lag.is_some_and(|it| it.doubts.iter().any(|doubt| doubt.runs_everything)) {
            return Ok(());
        }
        let doubted_units = lag.map(|it| it.changed.clone()).unwrap_or_default();
        let snapshot = Snapshot {
            doubted_files: Vec::from_iter(doubted),
            doubted_units,
            ..moment.snapshot.clone()
        }
        .page();
        let (trace, shared) = (trace_page(Vec::new()), shared_page(&BTreeSet::new()));
        let pass = Pass { snapshot: snapshot.digest, trace: trace.digest, shared: shared.digest };
        let platform = super::platform();
        Ok(self.workspace.store()?.write(|writer| {
            writer.put([&moment.files, &snapshot, &trace, &shared])?;
            passed.iter().try_for_each(|test| {
                writer.add_test(&platform, test)?;
                writer.add_pass(&platform, test, pass)
            })
        })?)
    }

    fn move_passes_forward(&self, now: &Moment) -> Result<()> {
        if self.built.as_ref().is_some_and(|it| !it.lag.doubts.is_empty()) {
            return Ok(());
        }
        let (view, platform) = (self.reread(), super::platform());
        let found = view.staleness_at(now, true)?;
        let (stale, snapshot) = (found.stale_tests(), now.snapshot.page());
        let rows = view.declared_rows()?;
        Ok(self.workspace.store()?.write(|writer| {
            writer.put([&now.files, &snapshot])?;
            for (id, pass) in rows.iter().filter_map(|it| Some((it.id.as_str(), it.pass?))) {
                match found.revived.get(id) {
                    Some(&earlier) => writer.add_pass(
                        &platform,
                        id,
                        Pass { snapshot: snapshot.digest, ..earlier },
                    )?,
                    None if stale.contains(id) || pass.snapshot == snapshot.digest => {}
                    None => writer.move_pass(&platform, id, pass, snapshot.digest)?,
                }
            }
            Ok(())
        })?)
    }
}
