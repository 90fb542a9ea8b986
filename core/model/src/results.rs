//! What came of running tests. These types are JSON too, so fields are only added.

use serde::{Deserialize, Serialize};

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
    #[doc(hidden)]
    pub fn worst(self, other: Self) -> Self {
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
    /// Its suite, if the manifest has several.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub suite: Option<String>,
}

impl TestResult {
    /// A result, to give to `Workspace::ingest`.
    pub fn new(id: impl Into<String>, outcome: Outcome, duration: f64) -> Self {
        Self { id: id.into(), outcome, duration, suite: None }
    }
}

/// A source file that counts as one unit, because it could not be analysed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct OpaqueFile {
    /// The file.
    pub path: String,
    /// Why not.
    pub message: String,
}

impl OpaqueFile {
    #[doc(hidden)]
    pub fn new(path: impl Into<String>, message: impl Into<String>) -> Self {
        Self { path: path.into(), message: message.into() }
    }
}
