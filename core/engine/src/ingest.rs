//! Takes in the results of a run that testwake did not watch.

use std::collections::BTreeSet;
use std::time::{SystemTime, UNIX_EPOCH};

use rustc_hash::FxHashSet;
use testwake_ecosystem::declared_platform;
use testwake_model::ids::{self, path_of};
use testwake_model::{Outcome, Result, TestResult};
use testwake_project::tree::Stamp;
use testwake_project::{git, paths};
use testwake_store::Pass;
use testwake_store::traces::{shared_page, trace_page};

use crate::recording::{as_built, move_forward};
use crate::settling::stored;
use crate::view::View;

/// Records the results of tests in the view's graph, as they were known at `time`. Files that
/// changed later are not what ran.
pub fn ingest(view: &View<'_>, results: &[TestResult], time: SystemTime, run: i64) -> Result<()> {
    let results: Vec<&TestResult> =
        results.iter().filter(|it| it.outcome != Outcome::Skipped).collect();
    let has_failed = |result: &&&TestResult| result.outcome == Outcome::Failed;
    let failed: FxHashSet<&String> = results.iter().filter(has_failed).map(|it| &it.id).collect();
    // A scanned test depends on what its trace says, and this run has none to give.
    let needs_trace = |test: &str| view.source.build().is_none() && view.has_own(test);
    let passed: Vec<&String> = results
        .iter()
        .map(|it| &it.id)
        .filter(|id| !failed.contains(id) && !needs_trace(id))
        .collect();
    let imported = declared_platform();
    let platform = |test: &str| if view.has_own(test) { &view.own.platform } else { &imported };

    let mut pages = Vec::new();
    if !passed.is_empty() {
        let mut snapshot = view.state.snapshot(view.project, view.source, BTreeSet::new())?;
        let later = view.files()?.tree.iter().filter(|file| file.stamp.changed_after(time));
        let mut uncertain = deleted_since(view, time)?;
        uncertain.extend(later.map(|file| file.path.clone()));
        snapshot.uncertain_files = Vec::from_iter(uncertain);
        // The programs may have been built again from those, since the report was written.
        snapshot.code = snapshot.code.filter(|_| snapshot.uncertain_files.is_empty());
        if let Some(snapshot) = as_built(view.source, snapshot) {
            pages = vec![
                view.files()?.page.clone(),
                snapshot,
                trace_page(Vec::new()),
                shared_page(&BTreeSet::new()),
            ];
        }
    }
    view.project.store()?.write(|writer| {
        writer.put(&pages)?;
        results.iter().try_for_each(|result| writer.add_test(platform(&result.id), &result.id))?;
        if let [_, snapshot, trace, shared] = &pages[..] {
            let pass =
                Pass { snapshot: snapshot.digest, trace: trace.digest, shared: shared.digest };
            for test in &passed {
                writer.add_pass(platform(test), test, pass)?;
            }
        }
        results
            .iter()
            .try_for_each(|it| writer.add_outcome(platform(&it.id), &it.id, stored(it, run)))
    })?;
    if pages.is_empty() {
        Ok(())
    } else {
        move_forward(view.project, view.source, view.policy, view.state)
    }
}

/// The files that may have been there at `time`: those that git or the imported graph knows, that
/// are missing, and whose folder has changed since.
fn deleted_since(view: &View<'_>, time: SystemTime) -> Result<BTreeSet<String>> {
    let root = view.project.root();
    if view.project.is_in_memory() {
        return Ok(BTreeSet::new());
    }
    // Git's log of where HEAD has been counts whole seconds.
    let seconds = time.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
    let bases = ["HEAD".to_owned(), format!("HEAD@{{{}}}", seconds.saturating_sub(1))];
    let diffs = bases.iter().filter_map(|base| git::diff(root, base, None).ok());
    let mut paths: BTreeSet<String> = diffs.flat_map(|diff| diff.paths).collect();
    if let Some(layer) = &view.imported {
        let tests: FxHashSet<&str> = layer.tests()?.into_iter().map(|(id, _)| id).collect();
        let units = layer.ids_with_prefix("")?.into_iter().filter(|id| !tests.contains(id));
        let named: BTreeSet<&str> = units.map(path_of).collect();
        // A graph none of whose ids is a file may be about something else.
        if named.iter().any(|path| root.join(path).is_file()) {
            paths.extend(named.into_iter().map(str::to_owned));
        }
    }
    paths.retain(|path| {
        let folder =
            || paths::folders_of(path).find_map(|folder| root.join(folder).metadata().ok());
        !ids::is_outside(path)
            && !root.join(path).exists()
            && folder().is_some_and(|folder| Stamp::of(&folder).changed_after(time))
    });
    Ok(paths)
}
