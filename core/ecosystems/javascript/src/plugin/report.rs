//! What a runner's main process says of a run. Paths are absolute.

use std::path::PathBuf;

use serde::Deserialize;

use crate::tracer::trace::{Ending, Types};

/// What the runner's main process knows when a run ends.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Report {
    /// The files that it meant to run.
    pub(crate) files: Vec<TestFile>,
    /// The name of the trace of what it did for all of them.
    #[serde(deserialize_with = "Option::deserialize")]
    pub(crate) session: Option<String>,
    /// Files that it has yet to write.
    pub(crate) outputs: Vec<PathBuf>,
    /// The configuration files that it ran before a watch could start.
    pub(crate) early: Vec<PathBuf>,
    /// The folders that it keeps for itself.
    pub(crate) caches: Vec<PathBuf>,
    /// Whether it may have walked the project during the run, to find sources.
    pub(crate) crawls: bool,
    /// Whether any of the files may have run only in part. Jest and Vitest tell that of each file.
    #[serde(skip)]
    pub(crate) partial: bool,
    /// Whether the runner was told to stop, by the user or by a failure.
    pub(crate) stopped: bool,
    /// What failed outside any test.
    pub(crate) problems: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct TestFile {
    pub path: PathBuf,
    /// How many traces a pass needs: one for each project that runs it.
    pub traces: usize,
    pub endings: Vec<Ending>,
    pub types: Option<Types>,
}
