//! Decides how each test file ended, from what the runner and the file's own process say.

use std::collections::BTreeMap;
use std::path::Path;

use testwake_model::{Outcome, TestResult};

use super::id_of;
use super::report::{Report, TestFile};
use crate::analysis::{Dialect, LiteralSkips, STACK_BYTES};
use crate::tracer::trace::{Ending, Trace, read};

/// Starts the name of a test file's trace.
const TEST: &str = "test-";

/// The traces of a run's test files.
#[derive(Default)]
pub(super) struct TestTraces {
    pub by_test: BTreeMap<String, Vec<Trace>>,
    /// Whether one could not be read. It may have named a tool that all tests depend on.
    pub has_unreadable: bool,
}

impl TestTraces {
    pub fn read(root: &Path, folder: &Path) -> Self {
        let mut this = Self::default();
        let entries = folder.read_dir().into_iter().flatten().flatten();
        for entry in entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(TEST)) {
            let trace = read::<Trace>(&entry.path());
            match trace.and_then(|trace| Some((id_of(root, trace.test.as_ref()?), trace))) {
                Some((test, trace)) => this.by_test.entry(test).or_default().push(trace),
                None => this.has_unreadable = true,
            }
        }
        this
    }
}

/// A test file that something was heard of.
pub(super) struct Ended<'a> {
    pub result: TestResult,
    pub file: &'a TestFile,
    pub traces: Vec<Trace>,
    /// Whether each project that runs it has told how each of its tests ended.
    pub is_finished: bool,
    /// Whether every test ran that its text does not switch off. A part says nothing of the whole.
    is_whole: bool,
}

impl<'a> Ended<'a> {
    /// Those of the report's files that have ended.
    pub fn all(
        report: &'a Report,
        root: &Path,
        mut traces: BTreeMap<String, Vec<Trace>>,
    ) -> Vec<Self> {
        let end = |file: &'a TestFile| {
            let id = id_of(root, &file.path);
            let traces = traces.remove(&id).unwrap_or_default();
            Self::new(id, file, traces, report.partial)
        };
        report.files.iter().filter_map(end).collect()
    }

    fn new(id: String, file: &'a TestFile, traces: Vec<Trace>, partial: bool) -> Option<Self> {
        // A worker's word is enough, for a runner that stops early may not have heard it.
        let heard: Vec<Ending> = traces.iter().filter_map(|trace| trace.ending.clone()).collect();
        let all = || file.endings.iter().chain(&heard);
        // The file's own process knows best whether any test ran.
        let outcome =
            |endings: &[Ending]| endings.iter().map(Ending::outcome).reduce(Outcome::worst);
        let outcome = match outcome(&file.endings) {
            Some(Outcome::Failed) => Outcome::Failed,
            told => outcome(&heard).or(told)?,
        };
        let seconds = |endings: &[Ending]| endings.iter().map(|it| it.seconds).sum::<f32>();
        let result =
            TestResult::new(id, outcome, seconds(&file.endings).max(seconds(&heard)).into());

        let is_finished = file.endings.len().max(heard.len()) >= file.traces
            && !all().any(|ending| ending.unfinished);
        let has_skips = all().any(|ending| !ending.skipped.is_empty());
        let skips = if has_skips { literal_skips(&file.path) } else { LiteralSkips::default() };
        let is_whole = is_finished
            && !partial
            && all().all(|ending| !ending.partial && skips.explain(&ending.skipped));
        Some(Self { result, file, traces, is_finished, is_whole })
    }

    pub fn has_passed_whole(&self) -> bool {
        self.is_whole && self.result.outcome == Outcome::Passed
    }

    pub fn is_traced(&self) -> bool {
        self.traces.len() >= self.file.traces
    }
}

fn literal_skips(file: &Path) -> LiteralSkips {
    let source = Dialect::of(&file.to_string_lossy()).zip(std::fs::read(file).ok());
    let Some((dialect, bytes)) = source else { return LiteralSkips::default() };
    // The runner's thread has too little stack for the parser.
    let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
    let thread = thread.spawn(move || LiteralSkips::of(&bytes, dialect));
    thread.ok().and_then(|thread| thread.join().ok()).unwrap_or_default()
}
