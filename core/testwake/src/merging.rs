//! Merges stores.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::io::ErrorKind;
use std::path::Path;

use serde::{Deserialize, Serialize};
use tempfile::TempDir;
use testwake_engine::OUTPUTS;
use testwake_engine::reply::{Cause, SelectedTest};
use testwake_engine::request::SelectRequest;
use testwake_engine::rules::AlwaysRunReason;
use testwake_engine::selecting::Selected;
use testwake_model::{Error, REPLY_VERSION, Result};
use testwake_project::{IMPORT_HEAD, Project, STATE_FOLDER};
use testwake_store::Store;

use crate::pruning::prune_if_due;
use crate::setups::REMEMBERED;
use crate::{ecosystems, selecting, status, suites};

/// What `merge` did.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Merged {
    /// [`REPLY_VERSION`].
    pub version: u32,
    /// The number of stores that were joined into this one.
    pub stores: usize,
    /// Tests that now have a recorded pass.
    pub recorded_tests: usize,
    /// Tests that now count as failed, sorted.
    pub failing: Vec<String>,
    /// Tests that still have to run, sorted: the failing ones, and those of a shard that was lost.
    /// A test that runs whatever changed is not due for that reason alone.
    #[serde(default)]
    pub due: Vec<String>,
}

/// Whether a head or setting is about the project. The rest are caches and pins of one machine.
fn is_merged(key: &str) -> bool {
    let settings = ecosystems::all().flat_map(|ecosystem| ecosystem.merged_settings());
    key == IMPORT_HEAD
        || settings
            .chain(&[OUTPUTS, REMEMBERED])
            .any(|setting| setting.name == Project::name_in(key))
}

pub fn merge(project: &Project, stores: &[&Path]) -> Result<Merged> {
    project.need_files("merge stores", "ingest their results")?;
    let copies = stores.iter().map(|it| copy_of(project, it)).collect::<Result<Vec<_>>>()?;
    let (store, current) = (project.store()?, Cell::new(None));
    let merged = store.write(|writer| {
        for (index, (copy, _)) in copies.iter().enumerate() {
            project.progress("merging stores", index, copies.len());
            current.set(Some(index));
            writer.merge(copy, is_merged)?;
        }
        current.set(None);
        Ok(())
    });
    merged.map_err(|error| {
        let name = |index: usize| stores[index].display();
        let which = current.get().map(|it| format!(", as {} could not be", name(it)));
        Error::Store(format!(
            "nothing was merged{}: {}",
            which.unwrap_or_default(),
            error.problem()
        ))
    })?;
    prune_if_due(project)?;
    let status = status::status(project)?;
    Ok(Merged {
        version: REPLY_VERSION,
        stores: stores.len(),
        recorded_tests: status.recorded_tests,
        failing: status.failing,
        due: still_due(project)?,
    })
}

/// Merging needs no checkout. Where nothing can be selected, the store alone has to say.
fn still_due(project: &Project) -> Result<Vec<String>> {
    let mut recorded = status::recorded_tests(project, &suites::known(project)?)?;
    recorded.retain(|row| row.due.is_some() || row.pass.is_none());
    let unproven: BTreeSet<String> = recorded.into_iter().map(|row| row.id).collect();
    let parts = selecting::select_each(project, &SelectRequest::default()).unwrap_or_default();
    let is_whole =
        !parts.is_empty() && parts.iter().all(|part| part.selection.stats.tests_known > 0);
    let mut due = if is_whole { BTreeSet::new() } else { unproven.clone() };
    for Selected { selection, saved, .. } in parts {
        let is_due = |test: &SelectedTest| {
            use AlwaysRunReason::{Marked, Missed, Unconditional};
            let always_runs = matches!(
                saved.always_run_reason(&test.id),
                Some(Marked | Unconditional(_) | Missed)
            );
            !always_runs || test.cause != Cause::AlwaysRun || unproven.contains(&test.id)
        };
        due.extend(selection.tests.into_iter().filter(is_due).map(|test| test.id));
    }
    Ok(Vec::from_iter(due))
}

/// Opening a store writes beside it and may migrate it, so a copy is opened.
fn copy_of(project: &Project, named: &Path) -> Result<(Store, TempDir)> {
    let place = project.locate(named);
    let candidates = [Store::file(&place.join(STATE_FOLDER)), Store::file(&place), place];
    let absent =
        || std::io::Error::new(ErrorKind::NotFound, "no store is there, so nothing was merged");
    let file = candidates
        .into_iter()
        .find(|it| it.is_file())
        .ok_or_else(absent)
        .map_err(Error::io(named))?;
    let folder = tempfile::tempdir().map_err(Error::io(std::env::temp_dir()))?;
    let copy = Store::open_copy(&file, folder.path());
    let copy = copy.map_err(|error| {
        Error::Store(format!("nothing was merged: {}: {}", named.display(), error.problem()))
    })?;
    Ok((copy, folder))
}
