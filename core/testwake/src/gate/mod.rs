//! The CI gate: the selection's attempts, the tier's other steps, and the report of both.

mod attempts;
mod base;
mod folder;
mod report;
mod reviewed;
mod scans;
mod steps;
mod summary;

use std::path::PathBuf;

use serde_json::json;
use testwake_engine::audit::Auditor;
use testwake_engine::policy::Policy;
use testwake_engine::reply::Verdict;
use testwake_engine::report::REPORT_FILE;
use testwake_engine::request::{Changes, SelectRequest};
use testwake_model::{Error, REPLY_VERSION, Result};
use testwake_policy::{FILE_NAME, RunnerSettings, Seconds};
use testwake_project::Project;
use testwake_project::process::{Console, Sink};

use crate::{reporting, reviewing, suites};
use folder::Folder;
pub use report::{GateReport, GateRequest, GateTest, Step};

const MAX_REPETITIONS: u32 = 10_000;

struct Gate<'a> {
    project: &'a Project,
    request: &'a GateRequest,
    policy: Policy,
    manifest: PathBuf,
    /// The ref that the tier compares with, if it does.
    base: Option<String>,
    /// Why the base that CI names was set aside, if it was.
    base_problem: Option<String>,
    /// The caller's, which replaces the manifest's.
    timeout: Option<Seconds>,
    folder: Folder,
}

pub fn gate(project: &Project, request: &GateRequest) -> Result<GateReport> {
    project.need_files("run the gate", "select and ingest")?;
    let mut part = SelectRequest::default();
    (part.shard, part.shard_plan) = (request.shard, request.shard_plan.clone());
    part.check()?;
    if request.audit {
        Auditor::check(&part)?;
    }
    project.or_with_temporary_store(|project| try_gate(project, request))
}

fn try_gate(project: &Project, request: &GateRequest) -> Result<GateReport> {
    let manifest = request.manifest.clone().unwrap_or_else(|| project.root().join(FILE_NAME));
    let (base, base_problem) = match base::choose(project.root(), request) {
        Ok(base) => (base, None),
        Err(problem) => (None, Some(problem)),
    };
    let mut policy = Policy::read(project, Some(&manifest));
    let remarks = reviewed::restore(project.root(), base.as_deref(), &mut policy);
    request.suite.iter().try_for_each(|name| suites::check_name(&policy, name))?;
    let repetitions = request.repetitions.unwrap_or(policy.manifest.repetitions(request.tier));
    if !(1..=MAX_REPETITIONS).contains(&repetitions) {
        return Err(Error::Usage(format!(
            "the number of repetitions must be from 1 to {MAX_REPETITIONS}"
        )));
    }
    let timeout = request.timeout.map(Seconds::try_from).transpose();
    let timeout = timeout.map_err(|problem| Error::Usage(format!("the timeout: {problem}")))?;
    let gate = Gate {
        project,
        request,
        base,
        base_problem,
        timeout,
        policy,
        manifest,
        folder: Folder::emptied(project.root())?,
    };
    let mut report = GateReport {
        version: REPLY_VERSION,
        passed: false,
        tier: request.tier,
        selection: None,
        verdict: Verdict::All,
        changed_paths: Vec::new(),
        matched_rules: Vec::new(),
        fallbacks: Vec::new(),
        causes: Vec::new(),
        tests_known: 0,
        repetitions,
        tests: Vec::new(),
        problems: vec!["the gate did not finish".into()],
        steps: Vec::new(),
        warnings: Vec::from_iter(remarks.warning),
        audit: None,
        findings: Vec::new(),
        folder: gate.folder.path.clone(),
    };
    // A gate that is killed leaves this.
    gate.folder.write_report(&report, &gate.policy.path)?;
    report.problems.clear();

    match gate.run_tests(&mut report) {
        Err(error @ Error::Store(_)) if report.selection.is_none() => return Err(error),
        Err(error) => report.problems.push(error.to_string()),
        Ok(()) => {}
    }
    report.problems.extend(remarks.problem);
    for &kind in request.tier.steps() {
        report.steps.extend(gate.run_steps(kind)?);
    }
    if report.selection.is_some() {
        report.findings =
            reviewing::findings(project, &gate.policy, gate.base.as_deref()).unwrap_or_default();
    }
    report.passed =
        report.tests_pass() && report.steps.iter().all(|it| request.tier.accepts(it.status));
    gate.folder.write_report(&report, &gate.policy.path)?;
    // The other files hold every fact, so a store that has failed since costs only this one.
    let added =
        json!({"passed": report.passed, "problems": report.problems, "tests": report.tests});
    if let Some(page) =
        report.selection.as_ref().and_then(|id| reporting::html(project, id, Some(added)).ok())
    {
        gate.folder.write(REPORT_FILE, page.as_bytes())?;
    }
    Ok(report)
}

impl Gate<'_> {
    fn select_request(&self) -> SelectRequest {
        let mut request = SelectRequest::default();
        request.changes =
            self.base.clone().map_or(Changes::All, |base| Changes::Base { base, head: None });
        request.reasons = true;
        (request.shard, request.shard_plan) = (self.request.shard, self.request.shard_plan.clone());
        request.manifest = Some(self.manifest.clone());
        request
    }

    /// A console for a step, which writes to this file of the report.
    fn console(&self, log: &str) -> Result<Console> {
        self.console_for(&self.policy.manifest.runner, log)
    }

    fn console_for(&self, runner: &RunnerSettings, log: &str) -> Result<Console> {
        let timeout = self.timeout.or(runner.timeout).map(|Seconds(time)| time);
        Ok(Console::new(Sink::Log(self.folder.log(log)?), timeout))
    }
}
