//! The CI gate: the selection's attempts, the tier's other steps, and the report of both.

mod attempts;
mod base;
mod folder;
mod report;
mod reviewed;
mod sarif;
mod scans;
mod steps;
mod summary;

use std::path::PathBuf;

use testwake_policy::{FILE_NAME, Seconds};

pub use report::*;
#[cfg(test)]
pub(crate) use sarif::Sarif;

use crate::audit::Auditor;
use crate::policy::Policy;
use crate::report::REPORT_FILE;
use crate::runners::{Console, Sink};
use crate::{Changes, Error, REPLY_VERSION, Result, SelectRequest, Verdict, Workspace};
use folder::Folder;

const MAX_REPETITIONS: u32 = 10_000;

struct Gate<'a> {
    workspace: &'a Workspace,
    request: &'a GateRequest,
    policy: Policy,
    manifest: PathBuf,
    /// The ref that the tier compares with, if it does.
    base: Option<String>,
    /// Why the base that CI names was set aside, if it was.
    base_doubt: Option<String>,
    timeout: Option<Seconds>,
    folder: Folder,
}

impl Workspace {
    /// Runs a tier of the gate, and writes `quality-report/`. An error means that the request is
    /// wrong or that the report cannot be written; any other failure is in the report.
    pub fn gate(&self, request: &GateRequest) -> Result<GateReport> {
        self.need_files("run the gate", "select and ingest")?;
        let (shard, shard_plan) = (request.shard, request.shard_plan.clone());
        let part = SelectRequest { shard, shard_plan, ..SelectRequest::default() };
        part.check()?;
        if request.audit {
            Auditor::check(&part)?;
        }
        self.despite_store(|this| this.try_gate(request))
    }

    fn try_gate(&self, request: &GateRequest) -> Result<GateReport> {
        let manifest = request.manifest.clone().unwrap_or_else(|| self.root().join(FILE_NAME));
        let (base, base_doubt) = match base::choose(self.root(), request) {
            Ok(base) => (base, None),
            Err(doubt) => (None, Some(doubt)),
        };
        let mut policy = self.policy(Some(&manifest));
        let remarks = reviewed::restore(self.root(), base.as_deref(), &mut policy);
        let repetitions = request.repetitions.unwrap_or(policy.manifest.repetitions(request.tier));
        if !(1..=MAX_REPETITIONS).contains(&repetitions) {
            return Err(Error::Usage(format!(
                "the number of repetitions must be from 1 to {MAX_REPETITIONS}"
            )));
        }
        let timeout = request.timeout.map(Seconds::try_from).transpose();
        let timeout = timeout.map_err(|problem| Error::Usage(format!("the timeout: {problem}")))?;
        let gate = Gate {
            workspace: self,
            request,
            base,
            base_doubt,
            timeout: timeout.or(policy.manifest.runner.timeout),
            policy,
            manifest,
            folder: Folder::emptied(self.root())?,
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
            report.findings = self.findings(&gate.policy, gate.base.as_deref()).unwrap_or_default();
        }
        report.passed =
            report.tests_pass() && report.steps.iter().all(|it| request.tier.accepts(it.status));
        gate.folder.write_report(&report, &gate.policy.path)?;
        // The other files hold every fact, so a store that has failed since costs only this one.
        if let Some(page) =
            report.selection.as_ref().and_then(|id| self.report_page(id, Some(&report)).ok())
        {
            gate.folder.write(REPORT_FILE, page.as_bytes())?;
        }
        Ok(report)
    }
}

impl Gate<'_> {
    fn select_request(&self) -> SelectRequest {
        let changes =
            self.base.clone().map_or(Changes::All, |base| Changes::Base { base, head: None });
        SelectRequest {
            changes,
            reasons: true,
            shard: self.request.shard,
            shard_plan: self.request.shard_plan.clone(),
            manifest: Some(self.manifest.clone()),
            ..SelectRequest::default()
        }
    }

    /// A console that writes to this file of the report.
    fn console(&self, log: &str) -> Result<Console> {
        Ok(Console::new(Sink::Log(self.folder.log(log)?), self.timeout.map(|it| it.0)))
    }
}
