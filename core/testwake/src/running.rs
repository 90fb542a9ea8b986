//! `run`: builds, selects, runs and records each suite in turn.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use testwake_engine::audit::{Audit, Auditor};
use testwake_engine::policy::Policy;
use testwake_engine::reply::Selection;
use testwake_engine::request::SelectRequest;
use testwake_engine::selecting::{self, Joined, Selected};
use testwake_model::{Error, REPLY_VERSION, Result, TestResult};
use testwake_policy::Runner;
use testwake_project::Project;
use testwake_project::process::{Exit, Sink};

use crate::session::{self, Session};
use crate::suites::{self, Need, Wanted};

/// A request to build, select and run. Start from `default()` and set fields.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct RunRequest {
    /// The tests to run.
    pub select: SelectRequest,
    /// As in [`ScanRequest`](crate::ScanRequest).
    pub runner: Option<Runner>,
    /// As in [`ScanRequest`](crate::ScanRequest).
    pub build_dir: Option<PathBuf>,
    /// Whether to build first.
    pub build: bool,
    /// Runs every test anyway, and reports the failures that the selection would have skipped.
    pub audit: bool,
    /// Further arguments for the runner.
    pub args: Vec<String>,
    /// Sends all of the runner's output to standard error.
    pub quiet_stdout: bool,
}

impl Default for RunRequest {
    fn default() -> Self {
        let (select, runner, build_dir, args) = Default::default();
        Self { select, runner, build_dir, build: true, audit: false, args, quiet_stdout: false }
    }
}

/// What `run` did.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RunReport {
    /// [`REPLY_VERSION`].
    pub version: u32,
    /// Whether the build and every selected test succeeded, and the runner accounted for all.
    pub passed: bool,
    /// The selection; absent if the build failed.
    pub selection: Option<Selection>,
    /// Each test that ran.
    pub results: Vec<TestResult>,
    /// Selected tests that the runner gave no result for. They stay due.
    pub missing: Vec<String>,
    /// Selected tests that the runner's own options leave out. They stay due, and fail nothing.
    #[serde(default)]
    pub left_out: Vec<String>,
    /// What went wrong besides a test's failure.
    pub problems: Vec<String>,
    /// What went wrong without failing the run, such as that it was not recorded.
    pub warnings: Vec<String>,
    /// What the audit found, if one was asked for.
    pub audit: Option<Audit>,
}

impl RunReport {
    fn empty() -> Self {
        let (selection, results, missing, left_out, problems, warnings, audit) = Default::default();
        Self {
            version: REPLY_VERSION,
            passed: true,
            selection,
            results,
            missing,
            left_out,
            problems,
            warnings,
            audit,
        }
    }
}

pub fn run(
    project: &Project,
    request: &RunRequest,
    announce: &dyn Fn(&Selection),
) -> Result<RunReport> {
    project.need_files("run tests", "ingest their results")?;
    request.select.check()?;
    if request.audit {
        Auditor::check(&request.select)?;
    }
    project.or_with_temporary_store(|project| try_run(project, request, announce))
}

fn try_run(
    project: &Project,
    request: &RunRequest,
    announce: &dyn Fn(&Selection),
) -> Result<RunReport> {
    let policy = Policy::read(project, request.select.manifest.as_deref());
    let (runner, build_dir) = (request.runner, request.build_dir.as_deref());
    let suites = suites::find(
        project,
        &policy,
        Wanted { runner, build_dir, ..Wanted::named(&request.select.suite) },
        Need::Runner,
    )?;
    selecting::check_joinable(&request.select, suites.len())?;
    let is_alone = suites.len() == 1;
    if !is_alone && !request.args.is_empty() {
        return Err(Error::Usage(
            "arguments are for one runner; name its suite with --suite".into(),
        ));
    }
    let sink = || if request.quiet_stdout { Sink::StandardError } else { Sink::Inherit };
    let mut report = RunReport::empty();

    // One suite's tests may use what another builds.
    let mut sessions = Vec::new();
    for suite in suites {
        let mut session = Session::new(suite, &request.args)?;
        let console = session.console(sink());
        let built = if request.build { session.build(&console) } else { Ok(Exit::Success) };
        let prepared = built.and_then(|exit| match exit {
            Exit::Success => session.survey().map(|()| None),
            _ => Ok(Some(format!("the build {exit}, so no test ran"))),
        });
        match or_problem(prepared, is_alone)? {
            None => sessions.push(session),
            Some(problem) => report.problems.push(session.suite.labelled(problem)),
        }
    }
    session::note_unmatched(sessions.iter_mut())?;

    let mut parts = Vec::new();
    for session in &sessions {
        let ran = run_suite(session, request, sink(), is_alone, announce, &mut report);
        let problem =
            or_problem(ran.map(|selected| parts.push(selected)).map(|()| None), is_alone)?;
        report.problems.extend(problem.map(|problem| session.suite.labelled(problem)));
    }
    report.passed &= report.problems.is_empty();
    if !parts.is_empty() {
        let joined = Joined::new(&Vec::from_iter(&parts));
        if !is_alone && request.select.save {
            report.warnings.extend(joined.save(project).err().map(|error| error.to_string()));
        }
        report.audit.iter_mut().for_each(|audit| audit.selection = joined.selection.id.clone());
        report.selection = Some(joined.selection);
    }
    Ok(report)
}

/// One suite's trouble does not keep the others from running.
fn or_problem(result: Result<Option<String>>, is_alone: bool) -> Result<Option<String>> {
    match result {
        Err(error) if !is_alone && !matches!(error, Error::Store(_) | Error::Usage(_)) => {
            Ok(Some(error.to_string()))
        }
        result => result,
    }
}

fn run_suite(
    session: &Session,
    request: &RunRequest,
    sink: Sink,
    is_alone: bool,
    announce: &dyn Fn(&Selection),
    report: &mut RunReport,
) -> Result<Selected> {
    let suite = &session.suite;
    let mut plan = session.plan(&request.select, request.audit)?;
    if request.select.save && (is_alone || !session.has_plugin()) {
        plan.selected.save(&suite.project)?;
    }
    if !session.has_plugin() {
        announce(&plan.selected.selection);
    }
    let console = session.console(sink);
    let attempt =
        session.has_work(&plan).then(|| session.attempt(&plan, &console, false)).transpose()?;
    let attempts = attempt.as_slice();
    let mut warnings = Vec::from_iter(session.finish(&mut plan, attempts));
    let mut problems = plan.problems.clone();
    problems.extend(session.lack_of_tests(&plan, attempts));
    let mut results = Vec::new();
    if let Some(attempt) = attempt {
        report.passed &= attempt.is_green();
        results = if session.has_plugin() { attempt.results } else { attempt.tries };
        report.missing.extend(attempt.missing);
        report.left_out.extend(attempt.left_out);
        problems.extend(attempt.problems);
    }
    if session.alters_tests && !results.is_empty() {
        warnings
            .push("no pass is recorded, since the runner's arguments may change outcomes".into());
    }
    warnings.extend(session.audit(&plan, &results, &mut report.audit));
    results.iter_mut().for_each(|result| result.suite = suite.name().map(str::to_owned));
    report.results.extend(results);
    report.problems.extend(problems.iter().map(|problem| suite.labelled(problem)));
    report.warnings.extend(warnings.iter().map(|warning| suite.labelled(warning)));
    Ok(plan.selected)
}
