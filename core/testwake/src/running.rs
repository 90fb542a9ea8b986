//! Builds, selects, runs and records. `run` does it once, and the gate for each attempt.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use crate::audit::Auditor;
use crate::declared::Moment;
use crate::policy::Policy;
use crate::results::run_number;
use crate::runners::{self, Adapter, Console, Exit, Job, Ran, Setup, Sink};
use crate::selecting::Selected;
use crate::view::View;
use crate::{
    Audit, Error, Outcome, REPLY_VERSION, Result, RunReport, RunRequest, SelectRequest, Selection,
    TestResult, Verdict, Workspace,
};

/// The heads that keep the graphs of runs in progress from being swept.
const RUN_HEAD: &str = "running ";
const LAYERS_PINNED: u32 = 16;

/// Starts the name of a job's folder, beside the store.
pub(crate) const JOB_PREFIX: &str = "run-";

pub(crate) struct Session<'w> {
    workspace: &'w Workspace,
    pub setup: Setup,
    adapter: Box<dyn Adapter + 'w>,
    run: i64,
    /// Whether the caller's arguments may make a test run in part, so that its pass proves little.
    alters_tests: bool,
}

/// A selection that is ready to run.
pub(crate) struct Plan {
    pub selected: Selected,
    request: SelectRequest,
    /// The selected tests that are this runner's.
    pub tests: Vec<String>,
    pub everything: bool,
    /// What the passes of declared tests will stand on.
    start: Option<Moment>,
    auditor: Option<Auditor>,
}

impl<'w> Session<'w> {
    pub fn new(workspace: &'w Workspace, setup: Setup, policy: &Policy) -> Result<Self> {
        workspace.remember(&setup, policy)?;
        let adapter = runners::adapter(workspace, &setup);
        Ok(Self { workspace, setup, adapter, run: run_number(), alters_tests: false })
    }

    pub fn console(&self, sink: Sink) -> Console {
        Console::new(sink, self.setup.settings.timeout.map(|it| it.0))
    }

    pub fn build(&self, console: &Console) -> Result<Exit> {
        match &self.setup.settings.build {
            Some(argv) => console.run(&mut self.setup.command(argv)),
            None => self.adapter.build(console),
        }
    }

    /// Under an audit the plan is to run every test.
    pub fn plan(&self, request: &SelectRequest, audit: bool) -> Result<Plan> {
        self.adapter.describer().map(|it| it.survey()).transpose()?;
        let mut request = request.clone();
        // The runner starts in the root, which need not be where these paths were typed.
        request.manifest = request.manifest.map(|it| self.workspace.locate(&it));
        let policy = self.workspace.policy(request.manifest.as_deref());
        self.workspace.with_setup(&policy, Some(&self.setup), |view| {
            if let Some(failure) = view.built.as_ref().and_then(|it| it.failure.clone()) {
                return Err(Error::Runner(failure));
            }
            let start = view.built.as_ref().map(|_| view.moment()).transpose()?;
            let (selected, runnable) = (view.select_and_save(&request)?, view.runnable()?);
            let auditor = audit.then(|| Auditor::new(&selected, runnable.iter().cloned()));
            let mut others: BTreeSet<String> = runnable.into_iter().collect();
            let mut tests: Vec<_> =
                selected.selection.tests.iter().filter_map(|it| others.take(&it.id)).collect();
            tests.extend(others.into_iter().filter(|_| audit));
            let whole = selected.selection.verdict == Verdict::All && request.shard.is_none();
            // A plugin splits by itself, and shards are disjoint only if one side does.
            if request.shard.is_some() && self.selects_itself() {
                tests.clear();
            }
            self.workspace.store()?.write(|writer| {
                let definitions = view.built.as_ref().map(|it| it.scan.definitions);
                let mut roots = view.declared_layers().map(|it| it.digest()).chain(definitions);
                roots.try_for_each(|root| writer.set_head(&format!("{RUN_HEAD}{root}"), root))?;
                writer.drop_heads(RUN_HEAD, LAYERS_PINNED)
            })?;
            Ok(Plan {
                selected,
                request: view.portable(&request)?,
                tests,
                everything: whole || audit,
                start,
                auditor,
            })
        })
    }

    pub fn selects_itself(&self) -> bool {
        self.adapter.selects_itself()
    }

    /// Whether the runner needs to be started.
    pub fn has_work(&self, plan: &Plan) -> bool {
        !plan.tests.is_empty() || self.selects_itself()
    }

    /// Once tests have run, a store that fails is only a warning.
    pub fn attempt(
        &self,
        plan: &Plan,
        console: &Console,
        all_output: bool,
        warnings: &mut Vec<String>,
    ) -> Result<Ran> {
        let state = self.workspace.state_folder();
        let folder = tempfile::Builder::new().prefix(JOB_PREFIX).tempdir_in(&state);
        let folder =
            folder.map_err(|error| Error::Store(format!("{}: {error}", state.display())))?;
        let Plan { tests, everything, request, .. } = plan;
        let job = Job {
            tests,
            everything: *everything,
            request,
            run: self.run,
            folder: folder.path(),
            console,
            all_output,
        };
        let ran = self.adapter.run(&job)?;
        if let Some(start) = &plan.start {
            let policy = self.workspace.policy(request.manifest.as_deref());
            let counts = |it: &&TestResult| !self.alters_tests || it.outcome == Outcome::Failed;
            let results: Vec<_> = ran.results.iter().filter(counts).cloned().collect();
            let record = |view: &View<'_>| view.record_run(start, self.run, &results);
            let failure = self.workspace.with_setup(&policy, Some(&self.setup), record).err();
            warnings.extend(failure.map(|error| format!("this run was not recorded: {error}")));
        }
        Ok(ran)
    }

    /// What the plan's audit finds, if it has one.
    pub fn audit(
        &self,
        plan: &Plan,
        results: &[TestResult],
        warnings: &mut Vec<String>,
    ) -> Option<Audit> {
        let (audit, failure) = plan.auditor.as_ref()?.judge(self.workspace, results);
        warnings.extend(failure);
        Some(audit)
    }
}

impl Workspace {
    /// Builds, selects, runs the selection and records the results. The runner's output goes to
    /// this process's standard output and error.
    pub fn run(&self, request: &RunRequest) -> Result<RunReport> {
        self.run_with(request, |_| {})
    }

    /// Like [`Self::run`], and shows the selection to `announce` before any test starts. A plugin
    /// announces its own.
    pub fn run_with(
        &self,
        request: &RunRequest,
        announce: impl Fn(&Selection),
    ) -> Result<RunReport> {
        self.need_files("run tests", "ingest their results")?;
        request.select.check()?;
        if request.audit {
            Auditor::check(&request.select)?;
        }
        self.despite_store(|this| this.try_run(request, &announce))
    }

    fn try_run(&self, request: &RunRequest, announce: &dyn Fn(&Selection)) -> Result<RunReport> {
        let policy = self.policy(request.select.manifest.as_deref());
        let setup = self.setup(&policy, request.runner, request.build_dir.as_deref())?;
        let mut session = Session::new(self, setup.clone(), &policy)?;
        let mut with_args = setup;
        with_args.settings.args.extend(request.args.iter().cloned());
        session.adapter = runners::adapter(self, &with_args);
        session.alters_tests = request.args.iter().any(|it| session.adapter.may_alter_tests(it));

        let console =
            session.console(if request.quiet_stdout { Sink::StandardError } else { Sink::Inherit });
        let (selection, results, missing, problems, warnings, audit) = Default::default();
        let mut report = RunReport {
            version: REPLY_VERSION,
            passed: false,
            selection,
            results,
            missing,
            problems,
            warnings,
            audit,
        };
        let built = if request.build { session.build(&console)? } else { Exit::Success };
        if built != Exit::Success {
            report.problems.push(format!("the build {built}, so no test ran"));
            return Ok(report);
        }
        let plan = session.plan(&request.select, request.audit)?;
        if !session.selects_itself() {
            announce(&plan.selected.selection);
        }
        if session.has_work(&plan) {
            let ran = session.attempt(&plan, &console, false, &mut report.warnings)?;
            report.problems = ran.problems(session.setup.kind);
            // The runner's own arguments may narrow a run, and a plugin knows better what exists.
            if request.args.is_empty() && !session.selects_itself() {
                let ran: FxHashSet<&String> = ran.results.iter().map(|it| &it.id).collect();
                report.missing =
                    plan.tests.iter().filter(|id| !ran.contains(id)).cloned().collect();
            }
            report.missing.extend(ran.unfinished);
            report.results = ran.results;
        }
        report.audit = session.audit(&plan, &report.results, &mut report.warnings);
        report.passed = report.problems.is_empty()
            && report.missing.is_empty()
            && report.results.iter().all(|it| it.outcome != Outcome::Failed);
        Ok(RunReport { selection: Some(plan.selected.selection), ..report })
    }
}
