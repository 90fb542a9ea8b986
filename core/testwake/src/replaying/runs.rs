//! One commit: its build, the run that testwake would make, and a run of every test without it.

use std::collections::BTreeSet;

use testwake_ecosystem::reconciling::{Reconciled, reconcile};
use testwake_ecosystem::{Job, Ran, RunnerRequest};
use testwake_engine::reply::Selection;
use testwake_model::{Error, Outcome, Result};
use testwake_project::git::Commit;
use testwake_project::process::Exit;

use super::backup::Backup;
use super::leaks;
use super::sandbox::Sandbox;
use super::supervising::{Supervisor, check_interrupts};
use crate::plugins::Core;
use crate::pruning::JOB_PREFIX;
use crate::session::{self, Session};

/// What an error puts an end to.
pub enum Stop {
    Commit(Error),
    Replay(Error),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Commit(error)
    }
}

/// One run of all the suites. Its tests' ids are labelled with their suites.
#[derive(Default)]
pub struct Run {
    /// The tests that have a result.
    pub ran: BTreeSet<String>,
    /// The tests that were to run, and have none.
    pub missing: BTreeSet<String>,
    pub failed: BTreeSet<String>,
    /// Failures under a name that is no test's, such as that of a file which cannot be loaded.
    pub failed_outside: BTreeSet<String>,
    pub problems: Vec<String>,
    pub cpu: f64,
}

impl Run {
    fn add(&mut self, session: &Session, attempt: &Reconciled) {
        let label = |text: &String| session.suite.labelled(text);
        for result in &attempt.results {
            let has_failed = result.outcome == Outcome::Failed;
            if has_failed && result.id.starts_with('<') {
                self.failed_outside.insert(label(&result.id));
            } else {
                self.ran.insert(label(&result.id));
                self.failed.extend(has_failed.then(|| label(&result.id)));
            }
        }
        self.missing.extend(attempt.missing.iter().map(label));
        self.problems.extend(attempt.problems.iter().map(label));
    }

    fn failures(&self) -> BTreeSet<String> {
        &self.failed | &self.failed_outside
    }
}

/// What one suite's selection was, and the tests that then ran. A plugin selects again.
pub struct Choice {
    pub selection: Selection,
    pub ran: Vec<String>,
}

#[derive(Default)]
pub struct Runs {
    pub selected: Run,
    pub choices: Vec<Choice>,
    pub full: Run,
    /// What failed in the full run and was not selected, apart from the flaky tests.
    pub unnoticed: BTreeSet<String>,
    pub flaky: BTreeSet<String>,
    pub warnings: Vec<String>,
}

pub struct Replayer<'a> {
    sandbox: &'a Sandbox<'a>,
    supervisor: &'a Supervisor,
    tree: Backup,
    store: Backup,
}

impl<'a> Replayer<'a> {
    pub fn new(sandbox: &'a Sandbox<'a>, supervisor: &'a Supervisor) -> Self {
        let (tree, store) = sandbox.backups();
        Self { sandbox, supervisor, tree, store }
    }

    /// `failing` are known to fail in a full run, so they need no second one.
    pub fn replay(&mut self, commit: &Commit, failing: &BTreeSet<String>) -> Result<Runs, Stop> {
        let mut runs = Runs { warnings: self.sandbox.enter(commit)?, ..Runs::default() };
        leaks::check_links(self.sandbox).map_err(Stop::Replay)?;
        // The build is no cost of testwake's. Reading its graph, which we do meanwhile, is.
        let (sessions, building) = self.supervisor.measure(|| self.build());
        let mut sessions = sessions?;
        self.tree.save().map_err(Stop::Replay)?;

        self.sandbox.empty_temporary_folder().map_err(Stop::Replay)?;
        let (selected, cpu) =
            self.supervisor.measure(|| self.run_selected(&mut sessions, &mut runs));
        runs.selected.cpu = building.own + cpu.own + cpu.descendants;
        self.tree.restore().map_err(Stop::Replay)?;
        selected?;
        let known = self.known_tests(sessions, &runs.choices)?;

        self.store.save().map_err(Stop::Replay)?;
        runs.full = self.run_full(&known)?;
        let selected = &runs.selected;
        runs.unnoticed = &(&runs.full.failed - &selected.ran) - &selected.missing;
        if selected.problems.is_empty() {
            runs.unnoticed.extend(runs.full.failed_outside.iter().cloned());
        }
        if !runs.unnoticed.is_subset(failing) {
            let second = self.run_full(&known)?;
            let passed = &(&second.ran | &runs.full.failed_outside) - &second.failures();
            runs.flaky = &runs.unnoticed & &passed;
            runs.unnoticed = &runs.unnoticed - &passed;
        }
        Ok(runs)
    }

    fn build(&self) -> Result<Vec<Session>> {
        let mut sessions = self.sandbox.sessions()?;
        for session in &mut sessions {
            check_interrupts()?;
            let exit = session.build(&self.sandbox.console(Some(&session.setup))?)?;
            if exit != Exit::Success {
                return Err(self
                    .sandbox
                    .failure(&session.suite.labelled(format!("the build {exit}"))));
            }
        }
        Ok(sessions)
    }

    /// What `run` does after its build.
    fn run_selected(&self, sessions: &mut [Session], runs: &mut Runs) -> Result<()> {
        sessions.iter().try_for_each(Session::survey)?;
        session::note_unmatched(sessions.iter_mut())?;
        for session in sessions {
            check_interrupts()?;
            let console = self.sandbox.console(Some(&session.setup))?;
            let mut plan = session.plan(&self.sandbox.select_request(), false)?;
            plan.selected.save(&session.suite.project)?;
            let attempt = session
                .has_work(&plan)
                .then(|| session.attempt(&plan, &console, false))
                .transpose()?;
            let attempts = attempt.as_slice();
            runs.warnings.extend(session.finish(&mut plan, attempts));
            runs.warnings.extend(session.lack_of_tests(&plan, attempts));
            runs.warnings.extend(plan.problems);
            if session.alters_tests {
                runs.warnings.push("no pass is recorded, since the runner's arguments may change outcomes; put them in the manifest".into());
            }
            let mut ran = Vec::new();
            if let Some(attempt) = &attempt {
                self.check_started(session, attempt, "the selected run")?;
                runs.selected.add(session, attempt);
                ran.extend(attempt.results.iter().map(|result| result.id.clone()));
            }
            runs.choices.push(Choice { selection: plan.selected.selection, ran });
        }
        Ok(())
    }

    /// A run that broke before its first test would pass for a great saving.
    fn check_started(&self, session: &Session, attempt: &Reconciled, name: &str) -> Result<()> {
        if attempt.results.is_empty() && !attempt.problems.is_empty() {
            let problem = format!("{name} ran no test: {}", attempt.problems.join("; "));
            return Err(self.sandbox.failure(&session.suite.labelled(problem)));
        }
        Ok(())
    }

    /// Each suite's tests, now that it has run. It closes the store.
    fn known_tests(
        &self,
        sessions: Vec<Session>,
        choices: &[Choice],
    ) -> Result<Vec<Vec<String>>, Stop> {
        let of_suite = |(session, choice): (Session, &Choice)| {
            let (leak, mut tests) = session.suite.with_view(|view| {
                let tests: BTreeSet<String> = view.own_tests().map(str::to_owned).collect();
                Ok((leaks::in_graph(self.sandbox, view)?, tests))
            })?;
            tests.extend(choice.ran.iter().cloned());
            leak.map_or_else(|| Ok(Vec::from_iter(tests)), |refusal| Err(Stop::Replay(refusal)))
        };
        sessions.into_iter().zip(choices).map(of_suite).collect()
    }

    /// Runs every test, and leaves no sign of it in the tree or the store.
    fn run_full(&mut self, known: &[Vec<String>]) -> Result<Run, Stop> {
        self.sandbox.empty_temporary_folder().map_err(Stop::Replay)?;
        let run_all = || -> Result<Run> {
            let mut run = Run::default();
            for (session, tests) in self.sandbox.sessions()?.iter().zip(known) {
                check_interrupts()?;
                let (attempt, cpu) = self.supervisor.measure(|| self.run_plain(session, tests));
                let attempt = attempt?;
                self.check_started(session, &attempt, "the full run")?;
                run.add(session, &attempt);
                // Without testwake, our own time would not be spent.
                run.cpu += cpu.descendants;
            }
            Ok(run)
        };
        let run = run_all();
        self.tree.restore().and_then(|()| self.store.restore()).map_err(Stop::Replay)?;
        Ok(run.and_then(|run| match run.ran.is_empty() && run.failed_outside.is_empty() {
            true => Err(self.sandbox.failure("the full run found no test")),
            false => Ok(run),
        })?)
    }

    fn run_plain(&self, session: &Session, tests: &[String]) -> Result<Reconciled> {
        let (mut suite, mut setup) = (session.suite.clone(), session.setup.clone());
        setup.settings.watch = Some(false);
        suite.setup = Some(setup.clone());
        let adapter = suite.adapter().ok_or_else(|| suite.project.no_graph())?;
        let state = suite.project.state_folder();
        let folder = tempfile::Builder::new()
            .prefix(JOB_PREFIX)
            .tempdir_in(&state)
            .map_err(Error::io(&state))?;
        let request = RunnerRequest {
            root: setup.root.clone(),
            suite: suite.name().map(str::to_owned),
            working_folder: setup.working_folder(),
            run: None,
            select: serde_json::json!({}),
            tests: tests.to_vec(),
            everything: true,
            journal_folder: folder.path().to_owned(),
        };
        let console = &self.sandbox.console(Some(&setup))?;
        let job = Job {
            tests,
            everything: true,
            request: &request,
            host: &Core,
            folder: folder.path(),
            console,
            all_output: false,
        };
        if tests.is_empty() && !adapter.has_plugin() {
            return Ok(reconcile(setup.kind, tests, Ran::new(Exit::Success, Ok(Vec::new()))));
        }
        Ok(reconcile(setup.kind, tests, adapter.run_plain(&job)?))
    }
}
