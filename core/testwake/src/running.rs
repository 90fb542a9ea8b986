//! Builds, selects, runs and records. `run` does it once, and the gate for each attempt.

use std::cell::Cell;
use std::collections::BTreeSet;

use crate::audit::Auditor;
use crate::declared::{self, Moment};
use crate::policy::Policy;
use crate::reconciling::{Ran, Reconciled, reconcile};
use crate::results::run_number;
use crate::runners::{self, Adapter, Console, Exit, Job, Setup, Sink};
use crate::selecting::Selected;
use crate::view::View;
use crate::words::some;
use crate::{
    Audit, Error, REPLY_VERSION, Result, RunReport, RunRequest, SelectRequest, Selection,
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
    /// Whether the caller's arguments may change an outcome, so that no pass counts.
    alters_tests: bool,
    /// Whether the build tool has just brought all that tests need up to date. It knows better than
    /// the times of files do.
    is_built: Cell<bool>,
}

/// A selection that is ready to run.
pub(crate) struct Plan {
    pub selected: Selected,
    request: SelectRequest,
    /// The selected tests that are this runner's.
    pub tests: Vec<String>,
    pub everything: bool,
    /// How many tests the runner is known to have.
    known: usize,
    /// Why the run cannot be green, whatever the tests do.
    pub problems: Vec<String>,
    /// What the passes of declared tests will stand on.
    start: Option<Moment>,
    auditor: Option<Auditor>,
}

impl<'w> Session<'w> {
    pub fn new(workspace: &'w Workspace, setup: Setup, policy: &Policy) -> Result<Self> {
        workspace.remember(&setup, policy)?;
        let adapter = runners::adapter(workspace, &setup);
        let is_built = Cell::new(false);
        Ok(Self { workspace, setup, adapter, run: run_number(), alters_tests: false, is_built })
    }

    pub fn console(&self, sink: Sink) -> Console {
        Console::new(sink, self.setup.settings.timeout.map(|it| it.0))
    }

    pub fn build(&self, console: &Console) -> Result<Exit> {
        match &self.setup.settings.build {
            Some(argv) => console.run(&mut self.setup.command(argv)),
            None => {
                self.adapter.build(console).inspect(|it| self.is_built.set(*it == Exit::Success))
            }
        }
    }

    /// Under an audit the plan is to run every test.
    pub fn plan(&self, request: &SelectRequest, audit: bool) -> Result<Plan> {
        self.adapter.describer().map(|it| it.survey()).transpose()?;
        let mut request = request.clone();
        // The runner starts in the root, which need not be where these paths were typed.
        request.manifest = request.manifest.map(|it| self.workspace.locate(&it));
        request.shard_plan = request.shard_plan.map(|it| self.workspace.locate(&it));
        let policy = self.workspace.policy(request.manifest.as_deref());
        self.workspace.with_setup(&policy, Some(&self.setup), |view| {
            if let Some(failure) = view.built.as_ref().and_then(|it| it.failure.clone()) {
                return Err(Error::Runner(failure));
            }
            let start = view.built.as_ref().map(|_| view.moment()).transpose()?;
            let (selected, runnable) = (view.select_and_save(&request)?, view.runnable()?);
            let auditor = audit.then(|| Auditor::new(&selected, runnable.iter().cloned()));
            let known = runnable.len();
            let mut others: BTreeSet<String> = runnable.into_iter().collect();
            let mut tests: Vec<_> =
                selected.selection.tests.iter().filter_map(|it| others.take(&it.id)).collect();
            tests.extend(others.into_iter().filter(|_| audit));
            let problems = self.objections(view, &request, &tests)?;
            let whole = selected.selection.verdict == Verdict::All && request.shard.is_none();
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
                known,
                problems,
                start,
                auditor,
            })
        })
    }

    /// What is wrong with a run of a build system's tests before it starts.
    fn objections(
        &self,
        view: &View<'_>,
        request: &SelectRequest,
        tests: &[String],
    ) -> Result<Vec<String>> {
        if view.built.is_none() {
            return Ok(Vec::new());
        }
        let stale = if self.is_built.get() { None } else { view.stale_programs(tests)? };
        let mut problems = Vec::from_iter(stale);
        let mut unknown = Vec::new();
        for test in self.workspace.shard_filter(request)?.iter().flat_map(|it| it.planned()) {
            if view.graph.find(test)?.is_none() {
                unknown.push(test.to_owned());
            }
        }
        if !unknown.is_empty() {
            unknown.sort_unstable();
            problems.push(format!(
                "the shard plan gives this shard tests that do not exist here: {}",
                some(&unknown)
            ));
        }
        Ok(problems)
    }

    pub fn selects_itself(&self) -> bool {
        self.adapter.selects_itself()
    }

    /// Whether the runner needs to be started.
    pub fn has_work(&self, plan: &Plan) -> bool {
        !plan.tests.is_empty() || self.selects_itself()
    }

    /// Runs the plan's tests once. [`Self::finish`] must follow the last attempt.
    pub fn attempt(&self, plan: &Plan, console: &Console, all_output: bool) -> Result<Reconciled> {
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
        if plan.start.is_none() {
            return Ok(self.reconcile(plan, self.adapter.run(&job)?));
        }
        let platform = declared::platform();
        self.workspace.begin_run(&platform, self.run, tests)?;
        let mut ran = self.adapter.run(&job)?;
        let all: Vec<String> = tests.iter().chain(&ran.added).cloned().collect();
        if self.alters_tests {
            ran.unproven.extend(all.iter().cloned());
        }
        ran.begun.push((platform, all));
        Ok(self.reconcile(plan, ran))
    }

    pub fn reconcile(&self, plan: &Plan, ran: Ran) -> Reconciled {
        reconcile(self.setup.kind, &plan.tests, ran)
    }

    /// Records what the attempts proved. Once tests have run, a store that fails is only a warning:
    /// they stay due.
    pub fn finish(&self, plan: &Plan, attempts: &[Reconciled], warnings: &mut Vec<String>) {
        let record = || -> Result<()> {
            if !plan.problems.is_empty() {
                return Ok(());
            }
            if let Some((start, first)) = plan.start.as_ref().zip(attempts.first()) {
                let ran = first.results.iter().map(|it| it.id.as_str());
                let passed: Vec<&str> =
                    ran.filter(|it| Reconciled::all_prove(attempts, it)).collect();
                let policy = self.workspace.policy(plan.request.manifest.as_deref());
                let add = |view: &View<'_>| view.add_passes(start, &passed);
                self.workspace.with_setup(&policy, Some(&self.setup), add)?;
            }
            self.workspace.settle_run(self.run, attempts)
        };
        warnings.extend(record().err().map(|error| format!("this run was not recorded: {error}")));
    }

    /// How many tests the runner has. A plugin knows better than we do.
    pub fn tests_known(&self, plan: &Plan, attempts: &[Reconciled]) -> usize {
        match attempts.first().filter(|_| self.selects_itself()) {
            Some(it) => it.results.len() + it.missing.len() + it.passed_over,
            None => plan.known,
        }
    }

    /// A run over no tests proves nothing, and mostly means that they were not found.
    pub fn lack_of_tests(&self, plan: &Plan, attempts: &[Reconciled]) -> Option<String> {
        let is_explained = attempts.iter().any(|it| !it.problems.is_empty());
        (self.tests_known(plan, attempts) == 0 && !is_explained).then(|| {
            format!("the {} runner has no test, so nothing was checked", self.setup.kind.as_str())
        })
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
        let mut session = Session::new(self, setup.with_args(&request.args), &policy)?;
        session.alters_tests = !session.adapter.are_harmless(&request.args);

        let console =
            session.console(if request.quiet_stdout { Sink::StandardError } else { Sink::Inherit });
        let (selection, results, missing, left_out, problems, warnings, audit) = Default::default();
        let mut report = RunReport {
            version: REPLY_VERSION,
            passed: false,
            selection,
            results,
            missing,
            left_out,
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
        let attempt = session.has_work(&plan).then(|| session.attempt(&plan, &console, false));
        let attempts = Vec::from_iter(attempt.transpose()?);
        session.finish(&plan, &attempts, &mut report.warnings);
        report.problems = plan.problems.clone();
        report.problems.extend(session.lack_of_tests(&plan, &attempts));
        report.passed = report.problems.is_empty() && attempts.iter().all(Reconciled::is_green);
        for attempt in attempts {
            report.results = if session.selects_itself() { attempt.results } else { attempt.tries };
            report.missing = attempt.missing;
            report.left_out = attempt.left_out;
            report.problems.extend(attempt.problems);
        }
        if session.alters_tests && !session.selects_itself() && !report.results.is_empty() {
            let warning = "no pass is recorded, since the runner's arguments may change outcomes";
            report.warnings.push(warning.into());
        }
        report.audit = session.audit(&plan, &report.results, &mut report.warnings);
        Ok(RunReport { selection: Some(plan.selected.selection), ..report })
    }
}
