//! Decides how each test file ended, from what the runner and the file's own process say.

use std::collections::BTreeMap;
use std::path::Path;

use testwake_scan::javascript::{Dialect, LiteralSkips};

use super::id_of;
use super::report::{Ending, Report, TestFile, Trace};
use super::traces::read;
use crate::{Outcome, TestResult};

/// Starts the name of a test file's trace.
const TEST: &str = "test-";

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
    /// Those of the report's files that have ended. `folder` holds the traces.
    pub fn all(report: &'a Report, root: &Path, folder: &Path) -> Vec<Self> {
        let mut traces: BTreeMap<String, Vec<Trace>> = BTreeMap::new();
        for entry in folder.read_dir().into_iter().flatten().flatten() {
            if entry.file_name().to_string_lossy().starts_with(TEST)
                && let Some(trace) = read::<Trace>(&entry.path())
                && let Some(test) = &trace.test
            {
                traces.entry(id_of(root, test)).or_default().push(trace);
            }
        }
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
    let thread = std::thread::Builder::new().stack_size(testwake_scan::javascript::STACK_BYTES);
    let thread = thread.spawn(move || LiteralSkips::of(&bytes, dialect));
    thread.ok().and_then(|thread| thread.join().ok()).unwrap_or_default()
}
