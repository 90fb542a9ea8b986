//! Builds, selects, runs and records one suite. `run` does it once, and the gate for each attempt.

use std::time::SystemTime;

use rustc_hash::{FxHashMap, FxHashSet};
use testwake_ecosystem::reconciling::{Reconciled, Settlement, reconcile};
use testwake_ecosystem::{Adapter, GraphSource, Job, Ran, RunnerRequest, Setup};
use testwake_engine::audit::{Audit, Auditor};
use testwake_engine::recording::{Recorder, run_number};
use testwake_engine::reply::Verdict;
use testwake_engine::request::SelectRequest;
use testwake_engine::selecting::{self, Selected};
use testwake_engine::sharding::ShardFilter;
use testwake_engine::state::State;
use testwake_engine::view::View;
use testwake_engine::{changes, settling};
use testwake_model::ids::without_parameters;
use testwake_model::words::some;
use testwake_model::{Error, Result, TestResult};
use testwake_project::process::{Console, Exit, Sink};

use crate::plugins::Core;
use crate::pruning::{self, JOB_PREFIX};
use crate::suites::{self, Suite};
use crate::watched;

pub struct Session {
    pub suite: Suite,
    pub setup: Setup,
    adapter: Box<dyn Adapter>,
    run: i64,
    /// Whether the caller's arguments may change an outcome, so that no pass counts.
    pub alters_tests: bool,
    /// Whether the build tool has just brought all that tests need up to date. It knows better than
    /// the times of files do.
    is_built: bool,
}

/// A selection that is ready to run.
pub struct Plan {
    pub selected: Selected,
    /// The same request, for a plugin.
    request: SelectRequest,
    /// The selected tests that are this runner's.
    pub tests: Vec<String>,
    pub everything: bool,
    /// How many tests the runner is known to have.
    known: usize,
    /// Why the run cannot be green, whatever the tests do.
    pub problems: Vec<String>,
    /// What the passes will stand on, unless a plugin records them.
    recording: Option<(Box<dyn GraphSource>, Recorder)>,
    auditor: Option<Auditor>,
}

impl Session {
    /// `arguments` are the caller's further ones for the runner.
    pub fn new(mut suite: Suite, arguments: &[String]) -> Result<Self> {
        suite.remember()?;
        pruning::prune_if_due(&suite.project)?;
        suite.setup = suite.setup.map(|setup| setup.with_args(arguments));
        let (setup, adapter) =
            suite.setup.clone().zip(suite.adapter()).ok_or_else(|| suite.project.no_graph())?;
        let alters_tests = !adapter.has_plugin() && !adapter.are_harmless(arguments);
        Ok(Self { suite, setup, adapter, run: run_number(), alters_tests, is_built: false })
    }

    pub fn console(&self, sink: Sink) -> Console {
        Console::new(sink, self.setup.settings.timeout.map(|seconds| seconds.0))
    }

    pub fn build(&mut self, console: &Console) -> Result<Exit> {
        if let Some(argv) = &self.setup.settings.build {
            return console.run(&mut self.setup.command(argv));
        }
        let exit = self.adapter.build(console)?;
        self.is_built = exit == Exit::Success;
        Ok(exit)
    }

    /// Asks the project's own programs which tests there are. It comes after the build.
    pub fn survey(&self) -> Result<()> {
        self.adapter.survey()
    }

    /// Under an audit the plan is to run every test.
    pub fn plan(&self, request: &SelectRequest, audit: bool) -> Result<Plan> {
        let Suite { project, policy, .. } = &self.suite;
        let mut request = request.clone();
        request.causes = true;
        // The runner starts in its own folder, which need not be where these paths were typed.
        request.manifest = request.manifest.map(|path| project.locate(&path));
        request.shard_plan = request.shard_plan.map(|path| project.locate(&path));
        project.retrying(|| {
            let (started, source) = (SystemTime::now(), self.suite.source()?);
            suites::check_readable(&*source)?;
            if self.has_plugin() {
                let state = State::default();
                return self.plan_in(
                    &View::new(project, &*source, policy, &state)?,
                    &request,
                    audit,
                );
            }
            let recorder = Recorder::begin(project, &*source, None, started)?;
            let plan = self.plan_in(&recorder.view(&*source, policy)?, &request, audit)?;
            Ok(Plan { recording: Some((source, recorder)), ..plan })
        })
    }

    fn plan_in(&self, view: &View<'_>, request: &SelectRequest, audit: bool) -> Result<Plan> {
        let selected = selecting::select(view, request)?;
        let chosen = selected.selection.tests.iter().map(|test| test.id.as_str());
        let mut tests: Vec<&str> = chosen.filter(|id| view.has_own(id)).collect();
        if audit {
            let chosen: FxHashSet<&str> = tests.iter().copied().collect();
            tests.extend(view.own_tests().filter(|id| !chosen.contains(id)));
        }
        let tests: Vec<String> = tests.into_iter().map(str::to_owned).collect();
        Ok(Plan {
            request: changes::portable(view, request)?,
            everything: audit
                || selected.selection.verdict == Verdict::All && request.shard.is_none(),
            known: view.own_tests().count(),
            problems: self.objections(view, request, &tests)?,
            recording: None,
            auditor: audit.then(|| Auditor::new(&selected, view.own_tests())),
            tests,
            selected,
        })
    }

    /// What is wrong with a run of a build system's tests before it starts.
    fn objections(
        &self,
        view: &View<'_>,
        request: &SelectRequest,
        tests: &[String],
    ) -> Result<Vec<String>> {
        let stale = if self.is_built { None } else { selecting::stale_programs(view, tests)? };
        let (mut problems, mut unknown) = (Vec::from_iter(stale), Vec::new());
        // A plugin finds tests that we do not know, and with suites a test may be another's.
        if !self.has_plugin() && self.suite.name().is_none() {
            for test in
                ShardFilter::of(view.project, request)?.iter().flat_map(|shard| shard.planned())
            {
                if view.graph.find(test)?.is_none() {
                    unknown.push(test.to_owned());
                }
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

    pub fn has_plugin(&self) -> bool {
        self.adapter.has_plugin()
    }

    /// Whether the runner needs to be started.
    pub fn has_work(&self, plan: &Plan) -> bool {
        !plan.tests.is_empty() || self.has_plugin()
    }

    /// Runs the plan's tests once. [`Self::finish`] must follow the last attempt.
    pub fn attempt(&self, plan: &Plan, console: &Console, all_output: bool) -> Result<Reconciled> {
        let project = &self.suite.project;
        let state = project.state_folder();
        let folder = tempfile::Builder::new().prefix(JOB_PREFIX).tempdir_in(&state);
        let folder =
            folder.map_err(|error| Error::Store(format!("{}: {error}", state.display())))?;
        let (tests, everything) = (&plan.tests, plan.everything);
        let request = RunnerRequest {
            root: project.root().to_owned(),
            suite: self.suite.name().map(str::to_owned),
            working_folder: self.setup.working_folder(),
            run: Some(self.run),
            select: serde_json::to_value(&plan.request)
                .map_err(|error| Error::Usage(error.to_string()))?,
            tests: tests.clone(),
            everything,
            journal_folder: folder.path().to_owned(),
        };
        let job = Job {
            tests,
            everything,
            request: &request,
            host: &Core,
            folder: folder.path(),
            console,
            all_output,
        };
        tracing::debug!(
            suite = self.suite.name(),
            tests = tests.len(),
            everything,
            "starting the runner"
        );
        let Some((source, _)) = &plan.recording else {
            let mut attempt = self.reconcile(plan, self.adapter.run(&job)?);
            // With a store that cannot be read they stay left out.
            let _ = self.sort_left_out(plan, &mut attempt);
            return Ok(attempt);
        };
        let platform = project.key(&source.platform());
        settling::begin_run(project, &platform, self.run, tests)?;
        let mut ran = self.adapter.run(&job)?;
        watched::confirm_failures(&self.suite, &job, &mut ran)?;
        let all: Vec<String> = tests.iter().chain(&ran.added).cloned().collect();
        if self.alters_tests {
            ran.unproven.extend(all.iter().cloned());
        }
        ran.begun.push((platform, all));
        Ok(self.reconcile(plan, ran))
    }

    /// The plugin has just stored which cases each test has. One that it did not run may turn out to be
    /// gone, or to be in other shards, and was then not left out.
    fn sort_left_out(&self, plan: &Plan, attempt: &mut Reconciled) -> Result<()> {
        let Some((platform, _)) = attempt.begun.first().filter(|_| !attempt.left_out.is_empty())
        else {
            return Ok(());
        };
        let (rows, shard) = (
            self.suite.project.store()?.tests(platform)?,
            ShardFilter::of(&self.suite.project, &plan.request)?,
        );
        let known: FxHashSet<&str> = rows.iter().map(|row| row.id.as_str()).collect();
        let mut is_ours: FxHashMap<&str, bool> = FxHashMap::default();
        for id in &known {
            *is_ours.entry(without_parameters(id)).or_default() |=
                shard.as_ref().is_none_or(|shard| shard.takes(id));
        }
        attempt
            .left_out
            .retain(|test| without_parameters(test) == test || known.contains(test.as_str()));
        attempt.elsewhere = attempt
            .left_out
            .extract_if(.., |test| is_ours.get(test.as_str()) == Some(&false))
            .collect();
        Ok(())
    }

    pub fn reconcile(&self, plan: &Plan, ran: Ran) -> Reconciled {
        reconcile(self.setup.kind, &plan.tests, ran)
    }

    /// Records what the attempts proved, and returns a warning if it could not. The tests then stay due.
    pub fn finish(&self, plan: &mut Plan, attempts: &[Reconciled]) -> Option<String> {
        let mut record = || -> Result<()> {
            if !plan.problems.is_empty() {
                return Ok(());
            }
            if let Some(((source, recorder), first)) = plan.recording.as_mut().zip(attempts.first())
            {
                let ran = first.results.iter().map(|result| result.id.as_str());
                let passed: Vec<&str> =
                    ran.filter(|id| Settlement::of(attempts, id) == Settlement::Passed).collect();
                let traces = watched::joined_traces(attempts);
                recorder.record(&**source, &self.suite.policy, &traces, &passed)?;
            }
            settling::settle_run(&self.suite.project, self.run, attempts)
        };
        record().err().map(|error| format!("this run was not recorded: {error}"))
    }

    /// How many tests the runner has. A plugin knows better than we do.
    pub fn tests_known(&self, plan: &Plan, attempts: &[Reconciled]) -> usize {
        match attempts.first().filter(|_| self.has_plugin()) {
            Some(first) => first.results.len() + first.missing.len() + first.passed_over,
            None => plan.known,
        }
    }

    /// A run over no tests proves nothing, and mostly means that they were not found.
    pub fn lack_of_tests(&self, plan: &Plan, attempts: &[Reconciled]) -> Option<String> {
        let is_explained = attempts.iter().any(|attempt| !attempt.problems.is_empty());
        let runner = self.setup.kind.as_str();
        (self.tests_known(plan, attempts) == 0 && !is_explained)
            .then(|| format!("the {runner} runner has no test, so nothing was checked"))
    }

    /// Adds what the plan's audit finds, if it has one. Returns a warning if a miss was not recorded.
    pub fn audit(
        &self,
        plan: &Plan,
        results: &[TestResult],
        sum: &mut Option<Audit>,
    ) -> Option<String> {
        let (audit, warning) = plan.auditor.as_ref()?.judge(&self.suite.project, results);
        match sum {
            Some(sum) => sum.add(audit),
            None => *sum = Some(audit),
        }
        warning
    }
}

/// Has the sessions' suites learn which of the manifest's tests none of them has.
pub fn note_unmatched<'s>(sessions: impl Iterator<Item = &'s mut Session>) -> Result<()> {
    let mut sessions: Vec<&mut Session> = sessions.collect();
    let mut suites: Vec<Suite> = sessions.iter().map(|session| session.suite.clone()).collect();
    if !suites.is_empty() {
        suites::note_unmatched(&mut suites)?;
    }
    sessions.iter_mut().zip(suites).for_each(|(session, suite)| session.suite = suite);
    Ok(())
}
