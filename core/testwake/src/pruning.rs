//! Bounds the size of the store.

use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use testwake_engine::LAYER_HEAD;
use testwake_model::{REPLY_VERSION, Result};
use testwake_project::{Project, Setting};

use crate::suites;

/// Starts the name of a run's folder, beside the store.
pub const JOB_PREFIX: &str = "run-";

const DAY: Duration = Duration::from_secs(86_400);

/// When the store was last pruned, in seconds since 1970.
const PRUNED: Setting = Setting::of_project("pruned");
const DAYS_BETWEEN_PRUNINGS: u32 = 7;
const DAYS_KEPT: u32 = 30;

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

pub fn gc(project: &Project, request: &GcRequest) -> Result<Pruned> {
    if !project.has_store() {
        return Ok(Pruned { version: REPLY_VERSION, ..Pruned::default() });
    }
    let store = project.store()?;
    let layers =
        Vec::from_iter(suites::known(project)?.iter().map(|suite| suite.project.key(LAYER_HEAD)));
    let bytes_before = store.bytes_on_disk();
    project.progress("pruning the store", 0, 0);
    let testwake_store::Pruned { platforms, passes, selections } = store.write(|writer| {
        if request.forget_misses {
            writer.forget_misses()?;
        }
        writer.set(PRUNED.name, &testwake_graph::encode(&now().as_secs()))?;
        layers.iter().try_for_each(|family| writer.drop_heads(family, 1))?;
        writer.prune(DAY * request.days)
    })?;
    store.shrink()?;
    drop_abandoned_jobs(project);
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
fn drop_abandoned_jobs(project: &Project) {
    let entries =
        (!project.is_in_memory()).then(|| project.state_folder().read_dir().ok()).flatten();
    for entry in entries.into_iter().flatten().flatten() {
        let age =
            entry.metadata().and_then(|it| it.modified()).ok().and_then(|it| it.elapsed().ok());
        if entry.file_name().to_string_lossy().starts_with(JOB_PREFIX) && age > Some(DAY) {
            let _ = std::fs::remove_dir_all(entry.path());
        }
    }
}

pub fn prune_if_due(project: &Project) -> Result<()> {
    match project.setting(PRUNED)?.map(Duration::from_secs) {
        None => project.set(PRUNED, &now().as_secs()),
        Some(last) if now().abs_diff(last) > DAY * DAYS_BETWEEN_PRUNINGS => {
            gc(project, &GcRequest::default()).map(drop)
        }
        Some(_) => Ok(()),
    }
}

fn now() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}
