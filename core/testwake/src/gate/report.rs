//! What the gate is asked, and what it answers. These types are JSON too, so fields are only added.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use testwake_engine::audit::Audit;
use testwake_engine::reply::{CauseCount, Verdict};
use testwake_graph::Shard;
use testwake_model::Fallback;
use testwake_policy::{Attempt, Classification, Runner, StepKind, StepStatus, Tier};

use crate::reviewing::PolicyFinding;

/// A request to run the gate. Start from `default()` and set fields.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct GateRequest {
    /// How thorough it is.
    pub tier: Tier,
    /// The git ref that the `pr` tier compares with. If absent, the target branch that the CI
    /// service names, as the remote has it; with none, every test runs.
    pub base: Option<String>,
    /// How often the selection runs; if absent, as the manifest or the tier says.
    pub repetitions: Option<u32>,
    /// The most seconds that the build, an attempt or a step may take; if absent, the manifest's.
    pub timeout: Option<f64>,
    /// Runs one part of the selection.
    pub shard: Option<Shard>,
    /// As in [`SelectRequest`](crate::SelectRequest).
    pub shard_plan: Option<PathBuf>,
    /// Runs every test anyway, and reports the failures that the selection would have skipped.
    pub audit: bool,
    /// As in [`ScanRequest`](crate::ScanRequest).
    pub runner: Option<Runner>,
    /// As in [`ScanRequest`](crate::ScanRequest).
    pub build_dir: Option<PathBuf>,
    /// The manifest; if absent, `impacted_tests.json`. If it is missing, every test runs.
    pub manifest: Option<PathBuf>,
    /// One of the manifest's suites; all of them if absent.
    pub suite: Option<String>,
}

/// One test of the gate's selection.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct GateTest {
    /// The test.
    pub id: String,
    /// Its suite, if the manifest has several.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub suite: Option<String>,
    /// Why it is selected.
    pub rationale: String,
    /// How each attempt ended.
    pub attempts: Vec<Attempt>,
    /// What they add up to.
    pub classification: Classification,
}

/// The result of one scan, check or smoke command, or of the coverage floor.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Step {
    /// Its id in the manifest.
    pub id: String,
    /// What it is.
    pub kind: StepKind,
    /// How it ended.
    pub status: StepStatus,
    /// That, in words.
    pub detail: String,
    /// Its console log, within the report's folder.
    pub log: Option<String>,
}

/// What the gate found. Its folder holds the same, with the logs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct GateReport {
    /// [`REPLY_VERSION`](crate::REPLY_VERSION).
    pub version: u32,
    /// Whether the gate passes.
    pub passed: bool,
    /// The tier that ran.
    pub tier: Tier,
    /// The id of the saved selection, if one could be made.
    pub selection: Option<String>,
    /// How much of the suite is selected.
    pub verdict: Verdict,
    /// The files that changed, sorted.
    pub changed_paths: Vec<String>,
    /// The ids of the rules that they match.
    pub matched_rules: Vec<String>,
    /// What widened the selection.
    pub fallbacks: Vec<Fallback>,
    /// What selected the most tests, most first.
    #[serde(default)]
    pub causes: Vec<CauseCount>,
    /// The number of tests in all the suites that ran.
    pub tests_known: usize,
    /// The number of attempts.
    pub repetitions: u32,
    /// The selected tests, sorted.
    pub tests: Vec<GateTest>,
    /// What kept the tests from running properly, such as a failed build.
    pub problems: Vec<String>,
    /// What went wrong without failing the gate, such as that it was not recorded.
    pub warnings: Vec<String>,
    /// What the audit found, if one was asked for.
    pub audit: Option<Audit>,
    /// The tier's other steps.
    pub steps: Vec<Step>,
    /// What `policy check` finds. These do not fail the gate.
    pub findings: Vec<PolicyFinding>,
    /// The report's folder.
    pub folder: PathBuf,
}

impl GateReport {
    pub(super) fn tests_pass(&self) -> bool {
        self.problems.is_empty() && self.tests.iter().all(|it| it.classification.passes())
    }
}
