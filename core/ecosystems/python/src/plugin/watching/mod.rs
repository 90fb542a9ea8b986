//! Watches the process that runs pytest, for what its tracer cannot see.
//!
//! The watcher cannot be taken off a process, so a test that it may have disturbed cannot be run
//! again at once. The store remembers that test, and later runs are not watched on its account.

mod crediting;
mod owners;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde::Deserialize;
use testwake_ecosystem::watching::{self, watch};
use testwake_model::ids::path_of;
use testwake_model::words::some;
use testwake_model::{Error, Result};
use testwake_project::{Project, Setting};

use super::report::Report;
use owners::{Account, Mark};
pub use watch::{Mute, open_folder_unheard};

/// The tests that keep runs from being watched, each with whether it would be disturbed every time.
const DISTURBED: Setting = Setting::of_suite("pytest disturbed tests");

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WatchRequest {
    /// The interpreter and its packages, which probes answer for.
    ignore: Vec<PathBuf>,
    /// Whether the interpreter warns when a process that has threads forks.
    warns_of_threads: bool,
}

pub struct Watcher {
    watch: watch::Watch,
    /// Tells its marks from those of a pytest that a test runs in the same process.
    number: u32,
    report: Mutex<watch::Report>,
}

/// Gives the watcher, or else perhaps something to tell the user.
pub(super) fn attach(
    project: &Project,
    request: WatchRequest,
) -> Result<(Option<Watcher>, Option<String>)> {
    static ATTACHED: AtomicU32 = AtomicU32::new(0);
    if !disturbed(project)?.is_empty() {
        return Ok((None, None));
    }
    let mut options = watching::options(project.root());
    options.ignore.extend(request.ignore);
    options.forbid_thread = request.warns_of_threads;
    match watch::attach(&options) {
        Ok(watch) => {
            let number = ATTACHED.fetch_add(1, Ordering::Relaxed);
            Ok((Some(Watcher { watch, number, report: Mutex::default() }), None))
        }
        Err(why) => Ok((None, watching::notice(project, &why)?)),
    }
}

fn disturbed(project: &Project) -> Result<BTreeMap<String, bool>> {
    let mut tests: BTreeMap<String, bool> = project.setting(DISTURBED)?.unwrap_or_default();
    tests.retain(|test, _| project.root().join(path_of(test)).is_file());
    Ok(tests)
}

/// Brings the disturbed tests up to date with a run, and says what the user should know of them.
pub(super) fn remember_disturbed(project: &Project, reports: &[Report]) -> Result<Option<String>> {
    let before = disturbed(project)?;
    let mut tests = before.clone();
    for result in reports.iter().flat_map(|report| &report.results) {
        // A test that fails unwatched too was not failing because of the watcher.
        if tests.get(&result.id).is_some_and(|recurs| result.failed || !recurs) {
            tests.remove(&result.id);
        }
    }
    let new = Vec::from_iter(reports.iter().flat_map(|report| report.disturbed.clone()));
    tests.extend(new.iter().cloned());
    if tests != before {
        project.set(DISTURBED, &tests)?;
    }
    let names = Vec::from_iter(new.into_iter().map(|(test, _)| test));
    Ok((!names.is_empty()).then(|| {
        format!(
            "watching processes may have changed the outcome of {}; run again, and that run will not be watched",
            some(&names)
        )
    }))
}

impl Watcher {
    /// Says which of the tracer's scopes is open. With an `item`, the program that starts next, or
    /// else the connection that is made next, is credited to whatever used that item.
    pub fn mark(&self, scope: u32, item: Option<u32>, is_program: bool) {
        watch::set_scope(&Mark { scope, item, is_program }.name(self.number));
    }

    /// What happens from now until the next mark is testwake's own doing.
    pub fn pause(&self) {
        watch::set_scope(owners::PAUSED);
    }

    pub fn mute(&self) -> Mute {
        self.watch.mute()
    }

    fn collected(&self) -> MutexGuard<'_, watch::Report> {
        let mut report = self.report.lock().unwrap_or_else(PoisonError::into_inner);
        report.extend(self.watch.collect());
        report
    }

    /// Those of these items whose program, or one that it started, is still running.
    pub fn running(&self, items: &BTreeSet<u32>) -> BTreeSet<u32> {
        let report = self.collected();
        let item_of = |process: &watch::Process| {
            let item = Mark::read(&process.scope, self.number)?.item?;
            (items.contains(&item) && is_running(process.pid)).then_some(item)
        };
        report.processes.values().filter_map(item_of).collect()
    }

    /// Adds what was watched to the tracer's `report`. Both it and the tracer's `account` are JSON.
    pub fn complete(&self, report: &str, account: &str) -> Result<String> {
        let mut report = Report::parse(report).map_err(Error::Usage)?;
        let account: Account =
            serde_json::from_str(account).map_err(|error| Error::Usage(error.to_string()))?;
        let watched = std::mem::take(&mut *self.collected());
        crediting::credit(&mut report, watched, &account, self.number);
        Ok(serde_json::to_string(&report).expect("a report is plain data"))
    }
}

/// A process that has ended and not been waited for has no program.
fn is_running(pid: u32) -> bool {
    let program = std::fs::read_link(format!("/proc/{pid}/exe"));
    !program.is_err_and(|error| error.kind() == std::io::ErrorKind::NotFound)
}
