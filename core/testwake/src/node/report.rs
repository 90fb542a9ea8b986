//! What a runner and its processes say of a run. Paths are absolute.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::Deserialize;

use crate::Outcome;

/// What the runner's main process knows when a run ends.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Report {
    /// The files that it meant to run.
    pub(crate) files: Vec<TestFile>,
    /// The name of the trace of what it did for all of them.
    pub(crate) session: Option<String>,
    /// Files that it has yet to write.
    pub(crate) outputs: Vec<PathBuf>,
    /// Whether any of the files may have run only in part.
    pub(crate) partial: bool,
    /// Whether the runner was told to stop, by the user or by a failure.
    pub(crate) stopped: bool,
    /// What failed outside any test.
    pub(crate) problems: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct TestFile {
    pub path: PathBuf,
    /// How many traces a pass needs: one for each project that runs it.
    pub traces: usize,
    pub endings: Vec<Ending>,
    pub types: Option<Types>,
}

/// How one project's run of a test file ended.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Ending {
    /// A test that passed only when it was retried has failed.
    pub(crate) failed: bool,
    /// The tests that were skipped, each as its title after those of its suites.
    pub(crate) skipped: Vec<Vec<String>>,
    /// Whether none of its tests ran.
    pub(crate) idle: bool,
    /// Whether a filter or an interruption may have kept some from running.
    pub(crate) partial: bool,
    /// Whether its process ended while some still had no result.
    pub(crate) unfinished: bool,
    pub(crate) seconds: f32,
}

impl Ending {
    pub(super) fn outcome(&self) -> Outcome {
        match self {
            Self { failed: true, .. } => Outcome::Failed,
            Self { idle: true, .. } => Outcome::Skipped,
            _ => Outcome::Passed,
        }
    }
}

/// Which type errors fail a test of types.
#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Types {
    Own,
    Any,
}

/// What one process saw, for one test file or as a child. `recorder/log.cjs` writes it.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Trace {
    pub test: Option<PathBuf>,
    pub ending: Option<Ending>,
    /// The modules whose functions were followed, and the others.
    pub scripts: Vec<Script>,
    pub loaded: Vec<PathBuf>,
    /// Which of those imported which, if the runner tells.
    pub imports: Vec<(PathBuf, Vec<PathBuf>)>,
    /// Whether code that is in no file may have imported any of them.
    pub evaluates: bool,
    /// Setup files.
    pub entries: Vec<PathBuf>,
    /// Modules that ran out of sight, for this test file and for all.
    pub programs: Vec<PathBuf>,
    pub tools: Vec<PathBuf>,
    pub read: Vec<PathBuf>,
    /// Paths whose existence was tested.
    pub probed: Vec<PathBuf>,
    /// Folders that were listed, and that were listed with all below them.
    pub listed: Vec<PathBuf>,
    pub walked: Vec<PathBuf>,
    pub written: BTreeSet<PathBuf>,
    pub variables: Vec<String>,
    pub packages: Vec<String>,
    /// The names of its children's traces. A child that left none could have read anything.
    pub children: Vec<String>,
    pub opaque: bool,
}

#[derive(Deserialize)]
pub(super) struct Script {
    pub path: PathBuf,
    /// The length of the code that ran, in UTF-16 units, as all offsets are.
    pub length: u32,
    /// The name of its [`Layout`]; none if it ran as it is written.
    pub layout: Option<String>,
    /// Where each function that ran starts and ends.
    pub functions: Vec<(u32, u32)>,
}

/// How generated code relates to its source.
#[derive(Deserialize)]
pub(super) struct Layout {
    /// The length of each line, without its end.
    pub lines: Vec<u32>,
    /// A source map.
    pub map: String,
}
