//! Spares a run the tracer and the watcher, if it has no test to run.
//!
//! Both must start before `conftest.py` is loaded, and the plan can be made only afterwards. So this is
//! a forecast, from the last recorded run's options. It never decides which tests run. If it is wrong,
//! those tests earn no pass, and the next run is traced.

use testwake_ecosystem::plugin::Session;
use testwake_graph::Digest;
use testwake_model::{Outcome, Result, TestResult, ids};
use testwake_project::{Project, Setting};

use super::report::{Item, Report, Scope};
use crate::source::PythonSource;

/// The [`occasion`] of the last traced run, unless a run like it needs tracing.
const MAY_IDLE: Setting = Setting::of_suite("pytest may idle");

/// What must stay the same for the forecast to hold. Only pytest knows if a new file has tests.
pub(super) fn occasion(command: &str, source: &PythonSource) -> Digest {
    let paths = Vec::from_iter(source.scan.tree.iter().map(|file| &file.path));
    Digest::of_value(&(command, &source.context.platform, paths))
}

pub(super) fn forecast(
    session: &dyn Session,
    source: &PythonSource,
    occasion: Digest,
) -> Result<bool> {
    let last: Option<Digest> = session.project().setting(MAY_IDLE)?.flatten();
    Ok(last == Some(occasion) && session.is_idle(source)?)
}

/// Takes a traced run. A test that did not pass will run again, so no forecast is worth its cost.
pub(super) fn remember(
    project: &Project,
    occasion: Digest,
    reports: &[Report],
    results: &[TestResult],
) -> Result<()> {
    let may_idle = matches!(reports, [only] if !writes_outside_tests(only))
        && results.iter().all(|result| result.outcome == Outcome::Passed);
    project.set(MAY_IDLE, &may_idle.then_some(occasion))
}

pub(super) fn forget(project: &Project) -> Result<()> {
    project.set(MAY_IDLE, &None::<Digest>)
}

/// A file of the project that every run writes would count as changed after one that was not traced.
fn writes_outside_tests(report: &Report) -> bool {
    let is_write = |item: &u32| matches!(&report.items[*item as usize], Item::Wrote(path) if !ids::is_outside(path));
    // Work that tests share is in the scope that did it, too.
    let is_loading = |scope: &Scope| {
        use Scope::{Collection, Frameworks, Package, Session, Statement};
        matches!(scope, Session | Collection(_) | Statement(..) | Frameworks | Package(_))
    };
    report.scopes.iter().any(|(scope, used)| is_loading(scope) && used.iter().any(is_write))
}
