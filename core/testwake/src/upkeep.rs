//! Merges stores, and bounds the size of this one.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::io::ErrorKind;
use std::path::Path;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use tempfile::TempDir;
use testwake_store::Store;

use crate::evidence::LAYER_HEAD;
use crate::import_export::IMPORT_HEAD;
use crate::present::OUTPUTS;
use crate::runners::{LISTED, REMEMBERED};
use crate::running::JOB_PREFIX;
use crate::saved::Ground;
use crate::selecting::Selected;
use crate::workspace::STATE_FOLDER;
use crate::{Cause, Error, REPLY_VERSION, Result, SelectRequest, SelectedTest, Workspace};

const DAY: Duration = Duration::from_secs(86_400);

/// When the store was last pruned, in seconds since 1970.
const PRUNED: &str = "pruned";
const DAYS_BETWEEN_PRUNINGS: u32 = 7;
const DAYS_KEPT: u32 = 30;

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

/// A request to prune the store. Start from `default()` and set fields.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct GcRequest {
    /// Saved selections, earlier passes and other platforms' evidence go when they are this old.
    pub days: u32,
    /// Also forgets the misses that audits caught, and their edges.
    pub forget_misses: bool,
}

impl Default for GcRequest {
    fn default() -> Self {
        Self { days: DAYS_KEPT, forget_misses: false }
    }
}

/// What `gc` dropped.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Pruned {
    /// [`REPLY_VERSION`].
    pub version: u32,
    /// The store's size before.
    pub bytes_before: u64,
    /// Its size now.
    pub bytes: u64,
    /// The interpreters and platforms whose evidence went.
    pub platforms: Vec<String>,
    /// Passes other than a test's latest.
    pub passes: usize,
    /// Saved selections.
    pub selections: usize,
}

/// Whether a head or setting is about the project. The rest are caches and pins of one machine.
fn travels(name: &str) -> bool {
    const OF_EACH_RUNNER: [&str; 2] = [" context", " uncollected"];
    [IMPORT_HEAD, OUTPUTS, REMEMBERED, LISTED].contains(&name)
        || OF_EACH_RUNNER.iter().any(|it| name.ends_with(it))
}

impl Workspace {
    /// Joins the evidence of other stores into this one, all or none, and leaves them as they are.
    /// Each is a store's file, its folder or its project. The order does not matter. A failure
    /// outranks every pass from a run that did not know of it.
    pub fn merge(&self, stores: &[impl AsRef<Path>]) -> Result<Merged> {
        self.need_files("merge stores", "ingest their results")?;
        let copies =
            stores.iter().map(|it| self.copy_of(it.as_ref())).collect::<Result<Vec<_>>>()?;
        let (store, current) = (self.store()?, Cell::new(None));
        let merged = store.write(|writer| {
            for (index, (copy, _)) in copies.iter().enumerate() {
                self.progress("merging stores", index, copies.len());
                current.set(Some(index));
                writer.merge(copy, travels)?;
            }
            current.set(None);
            Ok(())
        });
        merged.map_err(|error| {
            let name = |index: usize| stores[index].as_ref().display();
            let which = current.get().map(|it| format!(", as {} could not be", name(it)));
            Error::Store(format!(
                "nothing was merged{}: {}",
                which.unwrap_or_default(),
                error.problem()
            ))
        })?;
        self.prune_if_due()?;
        let status = self.status()?;
        Ok(Merged {
            version: REPLY_VERSION,
            stores: stores.len(),
            recorded_tests: status.recorded_tests,
            failing: status.failing,
            due: self.still_due(status.platform.as_deref())?,
        })
    }

    /// Merging needs no checkout. Where nothing can be selected, the store alone has to say.
    fn still_due(&self, platform: Option<&str>) -> Result<Vec<String>> {
        let mut unproven = self.recorded_rows(platform)?;
        unproven.retain(|row| row.due.is_some() || row.pass.is_none());
        let unproven: BTreeSet<String> = unproven.into_iter().map(|row| row.id).collect();
        let selected = self.with_view(None, |view| {
            let Selected { selection, saved, .. } = view.select(&SelectRequest::default())?;
            let is_due = |test: &SelectedTest| {
                let always_runs = matches!(
                    saved.ground(&test.id),
                    Some(Ground::Marked | Ground::Unconditional(_) | Ground::Missed)
                );
                !always_runs || test.cause != Cause::AlwaysRun || unproven.contains(&test.id)
            };
            let due = selection.tests.into_iter().filter(is_due).map(|test| test.id);
            Ok((selection.stats.tests_known > 0).then(|| due.collect()))
        });
        Ok(Vec::from_iter(selected.ok().flatten().unwrap_or(unproven)))
    }

    /// Opening a store writes beside it and may migrate it, so a copy is opened.
    fn copy_of(&self, named: &Path) -> Result<(Store, TempDir)> {
        let place = self.locate(named);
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

    /// Drops what is old, and gives the space back. It can only make more tests run, unless it is
    /// told to forget misses.
    pub fn gc(&self, request: &GcRequest) -> Result<Pruned> {
        if !self.has_store() {
            return Ok(Pruned { version: REPLY_VERSION, ..Pruned::default() });
        }
        let store = self.store()?;
        let bytes_before = store.bytes_on_disk();
        self.progress("pruning the store", 0, 0);
        let testwake_store::Pruned { platforms, passes, selections } = store.write(|writer| {
            if request.forget_misses {
                writer.forget_misses()?;
            }
            writer.set(PRUNED, &testwake_graph::encode(&now().as_secs()))?;
            writer.drop_heads(LAYER_HEAD, 1)?;
            writer.prune(DAY * request.days)
        })?;
        store.shrink()?;
        self.drop_abandoned_jobs();
        Ok(Pruned {
            version: REPLY_VERSION,
            bytes_before,
            bytes: store.bytes_on_disk(),
            platforms,
            passes,
            selections,
        })
    }

    /// A run that is killed leaves its folder, with the runner's own logs.
    fn drop_abandoned_jobs(&self) {
        let entries = (!self.in_memory).then(|| self.state_folder().read_dir().ok()).flatten();
        for entry in entries.into_iter().flatten().flatten() {
            let age =
                entry.metadata().and_then(|it| it.modified()).ok().and_then(|it| it.elapsed().ok());
            if entry.file_name().to_string_lossy().starts_with(JOB_PREFIX) && age > Some(DAY) {
                let _ = std::fs::remove_dir_all(entry.path());
            }
        }
    }

    pub(crate) fn prune_if_due(&self) -> Result<()> {
        match self.setting(PRUNED)?.map(Duration::from_secs) {
            None => self.set(PRUNED, &now().as_secs()),
            Some(last) if now().abs_diff(last) > DAY * DAYS_BETWEEN_PRUNINGS => {
                self.gc(&GcRequest::default()).map(drop)
            }
            Some(_) => Ok(()),
        }
    }
}

fn now() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}
