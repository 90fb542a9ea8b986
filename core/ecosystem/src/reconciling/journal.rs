//! A plugin's account of its run, event by event.
//!
//! Under `run` and the gate each event goes to a file at once, so that the account survives a crash
//! and is reconciled with the process's real exit. On its own, a plugin reconciles it in memory. It
//! needs no store.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};
use testwake_model::words::some;
use testwake_model::{Error, Outcome, Result, TestResult};
use testwake_policy::Runner;
use testwake_project::process::Exit;

use super::ran::{Ran, Reconciled, reconcile};
use crate::request::RunnerRequest;

/// Starts the name of a journal in the job's folder. A wrapper may start a runner more than once.
const FILE_PREFIX: &str = "journal-";

/// One step of a plugin's run.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Event {
    /// The tests that are about to run, and how many others exist and are passed over.
    Chosen {
        /// Their ids.
        tests: Vec<String>,
        /// The number of the others.
        passed_over: usize,
    },
    /// The store holds the chosen tests as due, under this key of evidence.
    Begun(String),
    /// A test has started. If the process dies before its result, it has failed.
    Started(String),
    /// A test, or one try of it, has ended.
    Result(TestResult),
    /// The store has a pass, with its trace, for each of these tests. No other pass proves anything.
    Recorded(Vec<String>),
    /// Something failed that casts no doubt on any test, such as the loading of a test file.
    Error(String),
    /// Something failed outside any test, so that no pass of this run can be believed.
    Problem(String),
    /// The user stopped the run.
    Interrupted,
    /// The runner has come to its end, and has told all.
    Finished,
}

/// A plugin's account of its run.
#[derive(Default)]
pub struct Journal {
    events: Vec<Event>,
    /// Where `run` or the gate reads it, if one of them started the runner.
    file: Option<File>,
    /// Whether a write has failed. No more follow, so that the file never lacks only a part.
    broken: bool,
    /// How to settle the run, unless `run` or the gate will.
    pending: Option<Settle>,
}

type Settle = Box<dyn FnOnce(Reconciled) -> Result<()> + Send + Sync>;

impl Journal {
    /// Making the file acknowledges the request.
    pub fn new(request: Option<&RunnerRequest>) -> Result<Self> {
        let Some(RunnerRequest { journal_folder: folder, .. }) = request else {
            return Ok(Self::default());
        };
        let file = tempfile::Builder::new().prefix(FILE_PREFIX).tempfile_in(folder);
        let (file, _) = file.and_then(|it| Ok(it.keep()?)).map_err(Error::io(folder))?;
        Ok(Self { file: Some(file), ..Self::default() })
    }

    /// Adds an event. One that cannot be written is not reported here: its reader misses it, and
    /// fails the run.
    pub fn add(&mut self, event: Event) {
        if let Some(file) = self.file.as_mut().filter(|_| !self.broken) {
            let line = serde_json::to_string(&event).expect("events are plain data") + "\n";
            self.broken = file.write_all(line.as_bytes()).is_err();
        }
        self.events.push(event);
    }

    pub fn chosen(&self) -> Vec<String> {
        Account::of(&self.events).chosen
    }

    /// Notes that the store holds the chosen tests as due under the key `platform`, until `settle`.
    pub fn begin(&mut self, platform: String, settle: Settle) {
        self.pending = self.file.is_none().then_some(settle);
        self.add(Event::Begun(platform));
    }

    /// Whether the store holds the chosen tests as due. No pass may be stored otherwise.
    pub fn has_begun(&self) -> bool {
        self.events.iter().any(|it| matches!(it, Event::Begun(_)))
    }

    /// What it tells so far, if the runner were to end with this exit.
    pub fn reconciled(&self, runner: Runner, exit: Exit) -> Reconciled {
        let mut ran = Ran::new(exit, Ok(Vec::new()));
        Account { finished: true, ..Account::of(&self.events) }.add_to(&mut ran);
        reconcile(runner, &[], ran)
    }

    /// Why a runner that means to exit 0 must not, as lines for the user.
    pub fn objections(&self, runner: Runner) -> Vec<String> {
        let Reconciled { missing, mut problems, .. } = self.reconciled(runner, Exit::Success);
        if !missing.is_empty() {
            problems.push(format!("no result came for {}", some(&missing)));
        }
        problems
    }

    /// Settles a finished run with the runner's exit status, unless `run` or the gate will. Call it
    /// as late as possible.
    pub fn settle(&mut self, runner: Runner, status: i32) -> Result<()> {
        let is_finished = self.events.iter().any(|it| matches!(it, Event::Finished));
        let Some(settle) = self.pending.take().filter(|_| is_finished) else {
            return Ok(());
        };
        let exit = if status == 0 { Exit::Success } else { Exit::Code(status) };
        settle(self.reconciled(runner, exit))
    }

    /// What the journals in a job's folder tell. A test that was `asked` for and that no plugin
    /// chose is one that the runner's own options leave out, or that does not exist.
    pub fn read(folder: &Path, asked: &[String], exit: Exit) -> Ran {
        let entries = folder.read_dir().into_iter().flatten().flatten();
        let journals =
            entries.filter(|it| it.file_name().to_string_lossy().starts_with(FILE_PREFIX));
        let files: Vec<PathBuf> = journals.map(|it| it.path()).collect();
        let mut ran = Ran::new(exit, Ok(Vec::new()));
        if files.is_empty() {
            ran.problems.push(
                "testwake's plugin never acknowledged the request: install this version of it where the tests run, leave it on, and let any wrapper pass on its arguments and TESTWAKE_ variables".into(),
            );
            return ran;
        }
        for file in &files {
            let text = std::fs::read_to_string(file).unwrap_or_default();
            // A line that cannot be read ends the account, which is then unfinished.
            let events = text.lines().map_while(|line| serde_json::from_str(line).ok());
            let session = Account::of(&Vec::from_iter(events));
            let dropped = session.without_result();
            if files.len() > 1 && !dropped.is_empty() {
                ran.problems.push(format!("one of its runs gave no result for {}", some(&dropped)));
            }
            session.add_to(&mut ran);
        }
        if ran.problems.is_empty() && ran.errors.is_empty() && !ran.interrupted {
            let chosen: FxHashSet<&String> = ran.added.iter().collect();
            ran.left_out = asked.iter().filter(|it| !chosen.contains(it)).cloned().collect();
        }
        ran
    }
}

/// The events of one journal, sorted by kind.
#[derive(Default)]
struct Account {
    chosen: Vec<String>,
    passed_over: usize,
    platform: Option<String>,
    /// The tests that have started, and have no result since.
    running: Vec<String>,
    results: Vec<TestResult>,
    recorded: Option<FxHashSet<String>>,
    errors: Vec<String>,
    problems: Vec<String>,
    interrupted: bool,
    finished: bool,
}

impl Account {
    fn of(events: &[Event]) -> Self {
        let mut this = Self::default();
        for event in events.iter().cloned() {
            match event {
                Event::Chosen { tests, passed_over } => {
                    this.chosen.extend(tests);
                    this.passed_over = this.passed_over.max(passed_over);
                }
                Event::Begun(platform) => this.platform = Some(platform),
                Event::Started(test) => this.running.push(test),
                Event::Result(result) => {
                    this.running.retain(|test| *test != result.id);
                    this.results.push(result);
                }
                Event::Recorded(tests) => this.recorded.get_or_insert_default().extend(tests),
                Event::Error(error) => this.errors.push(error),
                Event::Problem(problem) => this.problems.push(problem),
                Event::Interrupted => this.interrupted = true,
                Event::Finished => this.finished = true,
            }
        }
        // A plugin that came to its end and could not record has proved nothing.
        if this.finished {
            this.recorded.get_or_insert_default();
        }
        this
    }

    fn without_result(&self) -> Vec<String> {
        let ended: FxHashSet<&String> = self.results.iter().map(|it| &it.id).collect();
        self.chosen.iter().filter(|it| !ended.contains(it)).cloned().collect()
    }

    fn add_to(self, ran: &mut Ran) {
        if let Some(recorded) = &self.recorded {
            let passed = self.results.iter().filter(|it| it.outcome == Outcome::Passed);
            ran.unproven
                .extend(passed.map(|it| &it.id).filter(|it| !recorded.contains(*it)).cloned());
        }
        ran.results.extend(self.results);
        ran.errors.extend(self.errors);
        ran.problems.extend(self.problems);
        if !self.finished {
            let crashed = self.running.iter().map(|it| TestResult::new(it, Outcome::Failed, 0.0));
            ran.results.extend(crashed);
            ran.problems.push(match self.running.is_empty() {
                true => "the runner ended before it had given all its results".into(),
                false => format!("the runner ended in the middle of {}", some(&self.running)),
            });
        }
        ran.interrupted |= self.interrupted;
        ran.passed_over = ran.passed_over.max(self.passed_over);
        ran.begun.extend(self.platform.map(|platform| (platform, self.chosen.clone())));
        ran.added.extend(self.chosen);
    }
}
