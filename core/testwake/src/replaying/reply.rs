//! The request and the reply. These types are JSON too, so fields are only added.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use testwake_engine::reply::Cause;
use testwake_model::FallbackKind;
use testwake_policy::Runner;

/// A request to replay history. Start from `default()` and set fields.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ReplayRequest {
    /// How many first-parent commits to replay; if absent, 20 or as many as there are.
    pub commits: Option<usize>,
    /// The git ref of the last one; `HEAD` if absent.
    pub to: Option<String>,
    /// A shell command to run in the clone at each commit, before the build.
    pub setup: Option<String>,
    /// As in [`RunRequest`](crate::RunRequest).
    pub runner: Option<Runner>,
    /// The same. It stands for its place in the clone.
    pub build_dir: Option<PathBuf>,
    /// As in [`SelectRequest`](crate::SelectRequest). A commit that has this file uses its own.
    pub manifest: Option<PathBuf>,
    /// One of the manifest's suites; all of them if absent.
    pub suite: Option<String>,
    /// Further arguments for the runner.
    pub args: Vec<String>,
    /// Where to write the page; if absent, a new file in the temporary folder.
    pub output: Option<PathBuf>,
}

/// What selecting would have done over a range of commits.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Replay {
    /// [`REPLY_VERSION`](crate::REPLY_VERSION).
    pub version: u32,
    /// The commit before the range, which seeded the store.
    pub seed: String,
    /// The tests that the selected runs ran, over those of the full runs.
    pub share: f64,
    /// The CPU time of the selected runs, over that of the full runs.
    pub cpu_ratio: f64,
    /// The tests that any commit missed, sorted.
    pub missed: Vec<String>,
    /// The causes of all commits, summed, with the most tests first.
    pub causes: Vec<ReplayCause>,
    /// Oldest first.
    pub commits: Vec<ReplayedCommit>,
    /// What may have bent the figures.
    pub warnings: Vec<String>,
    /// The HTML page.
    pub page: PathBuf,
}

/// One commit of a replay. With several suites, a test is named `suite: id`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ReplayedCommit {
    /// Its full id.
    pub commit: String,
    /// The first line of its message.
    pub subject: String,
    /// Why it was passed over, if it was. Its figures are then zero.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub problem: Option<String>,
    /// The tests of the full run.
    pub tests: usize,
    /// The tests that the selected run ran.
    pub selected: usize,
    /// The CPU seconds of the full run, without testwake.
    pub cpu_full: f64,
    /// The CPU seconds of the selected run, with selecting and recording.
    pub cpu_selected: f64,
    /// The tests that were not selected, and that failed in two full runs from this commit on.
    pub missed: Vec<String>,
    /// The tests that were not selected, failed in the full run, and passed in a second one.
    pub flaky: Vec<String>,
    /// The tests that were not selected, and fail as they did unnoticed at the commit before.
    pub still_failing: Vec<String>,
    /// The tests that the selected run saw fail.
    pub caught: Vec<String>,
    /// What selected the tests, with the most tests first.
    pub causes: Vec<ReplayCause>,
}

/// One reason for which tests ran.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ReplayCause {
    /// Its kind.
    pub cause: Cause,
    /// For a fallback, which one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kind: Option<FallbackKind>,
    /// The unit or path that changed, if there is one.
    pub unit: Option<String>,
    /// The unit that the tests share on their way to it, if there is one.
    pub through: Option<String>,
    /// How many tests it ran.
    pub tests: usize,
    /// At how many commits.
    pub commits: usize,
    /// What happened, in words.
    pub summary: String,
    /// How to make it select fewer tests.
    pub remedy: String,
}

/// The start of a commit's id, for people.
pub fn short(commit: &str) -> &str {
    commit.get(..8).unwrap_or(commit)
}
