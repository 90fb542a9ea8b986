//! What came of running tests. These types are JSON too, so fields are only added.

use std::time::{SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

use crate::{Audit, Selection};

/// How a test ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// It passed, or failed as it was expected to.
    Passed,
    /// It failed, crashed, ran out of time or could not start.
    Failed,
    /// It was skipped.
    Skipped,
}

impl Outcome {
    /// The outcome of a test with both parts.
    pub(crate) fn worst(self, other: Self) -> Self {
        match (self, other) {
            (Self::Failed, _) | (_, Self::Failed) => Self::Failed,
            (Self::Skipped, Self::Skipped) => Self::Skipped,
            _ => Self::Passed,
        }
    }
}

/// One run of one test.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct TestResult {
    /// The test.
    pub id: String,
    /// How it ended.
    pub outcome: Outcome,
    /// How long it took.
    #[serde(default)]
    pub duration: f64,
}

impl TestResult {
    /// A result, to give to [`Workspace::ingest`](crate::Workspace::ingest).
    pub fn new(id: impl Into<String>, outcome: Outcome, duration: f64) -> Self {
        Self { id: id.into(), outcome, duration }
    }

    pub(crate) fn stored(&self, run: i64) -> testwake_store::Outcome {
        let failed = self.outcome == Outcome::Failed;
        testwake_store::Outcome { run, failed, seconds: self.duration.min(f32::MAX.into()) as f32 }
    }
}

/// The number of a run that begins now.
pub(crate) fn run_number() -> i64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_micros() as i64
}

/// What `ingest` recorded.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Ingested {
    /// [`REPLY_VERSION`](crate::REPLY_VERSION).
    pub version: u32,
    /// Known tests that passed.
    pub passed: usize,
    /// Known tests that failed.
    pub failed: usize,
    /// Known tests that were skipped.
    pub skipped: usize,
    /// The results that belong to no known test, sorted.
    pub unmatched: Vec<String>,
    /// The files that had been read before, and were left out.
    pub repeated: Vec<String>,
}

/// What `run` did.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RunReport {
    /// [`REPLY_VERSION`](crate::REPLY_VERSION).
    pub version: u32,
    /// Whether the build and every selected test succeeded, and the runner accounted for all.
    pub passed: bool,
    /// The selection; absent if the build failed.
    pub selection: Option<Selection>,
    /// Each test that ran.
    pub results: Vec<TestResult>,
    /// Selected tests that the runner gave no result for. They stay due.
    pub missing: Vec<String>,
    /// Selected tests that the runner's own options leave out. They stay due, and fail nothing.
    #[serde(default)]
    pub left_out: Vec<String>,
    /// What went wrong besides a test's failure.
    pub problems: Vec<String>,
    /// What went wrong without failing the run, such as that it was not recorded.
    pub warnings: Vec<String>,
    /// What the audit found, if one was asked for.
    pub audit: Option<Audit>,
}
