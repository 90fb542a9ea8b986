//! What a caller gets back. These types are the JSON of every front end, so fields are only added.

use serde::{Deserialize, Serialize};
use testwake_graph::{Origin, Size, Value};
use testwake_model::{Fallback, Sense};

/// How much of the suite a selection holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// The listed tests.
    Subset,
    /// No test.
    None,
    /// A fallback widened the selection to the whole suite.
    All,
}

/// Why a test is selected.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Cause {
    /// A changed unit reaches it.
    Change,
    /// It failed last time, has never passed, or is marked to always run.
    AlwaysRun,
    /// One of the reply's fallbacks selects it.
    Fallback,
    /// A rule of the manifest maps a changed path to it.
    Rule,
}

/// Why a test is selected or skipped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Reason {
    /// Selected: a changed unit reaches it.
    Change,
    /// Selected: it failed last time, has never passed, or is marked to always run.
    AlwaysRun,
    /// Selected: a fallback selects it.
    Fallback,
    /// Selected: a rule of the manifest maps a changed path to it.
    Rule,
    /// Skipped: affected, but beyond the cap.
    Capped,
    /// Skipped: another shard runs it.
    OtherShard,
    /// Skipped: it passed earlier on these very inputs.
    AlreadyPassed,
    /// Skipped: it depends on nothing.
    NoEdges,
    /// Skipped: no change reaches its component.
    OutOfScope,
    /// Skipped: no change reaches it.
    Unreached,
}

/// One test of a selection.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SelectedTest {
    /// The id that its runner accepts.
    pub id: String,
    /// Its suite, if the manifest has several.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub suite: Option<String>,
    /// Why it is selected.
    pub cause: Cause,
    /// Its value in the requested semiring.
    pub value: Value,
    /// The reason in a few words, if the request asked for reasons.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub why: Option<String>,
}

/// The work that a selection took.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SelectionStats {
    /// The components that the change reached, sorted.
    pub components_visited: Vec<String>,
    /// The changed units, and the units and tests that depend on them.
    pub nodes_visited: usize,
    /// The tests that the store knows.
    pub tests_known: usize,
    /// Affected tests that a cap dropped. Above zero, the selection is not recall-safe.
    pub tests_capped: usize,
    /// Selected tests that other shards run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tests_in_other_shards: Option<usize>,
}

/// The tests that a change can affect.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Selection {
    /// [`REPLY_VERSION`](testwake_model::REPLY_VERSION).
    pub version: u32,
    /// The same for the same inputs and store.
    pub id: String,
    /// How much of the suite is selected.
    pub verdict: Verdict,
    /// The changed units, and the changed paths that nothing knows, sorted.
    pub changed: Vec<String>,
    /// The selected tests, in the requested order.
    pub tests: Vec<SelectedTest>,
    /// What widened the selection.
    pub fallbacks: Vec<Fallback>,
    /// The work that it took.
    pub stats: SelectionStats,
    /// In the cost semiring, the total of the tests' expected seconds.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expected_duration: Option<f64>,
    /// Changed paths that are ignored, such as prose.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ignored: Vec<String>,
    /// The ids of the manifest's rules that the change matched.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rules: Vec<String>,
    /// Test files with no selected test that the runner should still load, because loading them
    /// could now fail or find new tests.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub collect: Vec<String>,
    /// The changed units that no test reaches, if the request asked for reasons.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub untested: Option<Vec<String>>,
    /// What selects the most tests, most first, if the request asked for causes.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub causes: Vec<CauseCount>,
}

/// The tests that have one cause. Each selected test counts under one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct CauseCount {
    /// Its kind.
    pub cause: Cause,
    /// The changed unit, the path of a fallback, or the id of a rule.
    pub unit: Option<String>,
    /// A unit through which nearly all of these tests reach the change.
    pub through: Option<String>,
    /// The number of tests.
    pub tests: usize,
    /// The cause, in words.
    pub summary: String,
    /// How to make it select fewer, if there is a way.
    pub remedy: Option<String>,
}

impl std::fmt::Display for CauseCount {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{}: {}", testwake_model::words::count(self.tests, "test"), self.summary)
    }
}

/// `from` depends on `to`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Edge {
    /// The dependent.
    pub from: String,
    /// The dependency.
    pub to: String,
    /// How the edge is known.
    pub origin: Origin,
    /// From 0 to 1.
    pub confidence: f64,
    /// Zero or more.
    pub distance: f64,
}

/// Why one test is or is not selected.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Explanation {
    /// [`REPLY_VERSION`](testwake_model::REPLY_VERSION).
    pub version: u32,
    /// The id of the selection.
    pub selection: String,
    /// The test.
    pub test: String,
    /// Its suite, if the manifest has several.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub suite: Option<String>,
    /// Whether the selection holds it.
    pub selected: bool,
    /// Why, as a code.
    pub reason: Reason,
    /// Why, in words: what follows "selected: " or "skipped: ".
    pub summary: String,
    /// The changed units that reach it, sorted.
    pub changed: Vec<String>,
    /// One path with the fewest edges from the test to a changed unit.
    pub chain: Vec<Edge>,
    /// Every edge on any path from the test to a changed unit.
    pub edges: Vec<Edge>,
    /// The provenance, one equation a line. `eN` is the Nth of `edges`, from 1.
    pub expression: String,
    /// The fallbacks that select it.
    pub fallbacks: Vec<Fallback>,
    /// The manifest's rules that select it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rules: Vec<Rule>,
    /// The senses that were not observed, if it is selected for want of them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub uncovered: Vec<Sense>,
}

/// A rule of the manifest.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Rule {
    /// Its id.
    pub id: String,
    /// Why its paths select its tests.
    pub rationale: String,
}

/// The size of a graph.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct GraphSize {
    /// Content units.
    pub units: usize,
    /// Tests.
    pub tests: usize,
    /// Edges.
    pub edges: usize,
    /// Components.
    pub components: usize,
}

impl From<Size> for GraphSize {
    fn from(Size { units, tests, edges, components }: Size) -> Self {
        Self { units, tests, edges, components }
    }
}

/// What `import` stored.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Imported {
    /// [`REPLY_VERSION`](testwake_model::REPLY_VERSION).
    pub version: u32,
    /// The size of the imported graph.
    #[serde(flatten)]
    pub size: GraphSize,
}

/// A saved selection, in brief.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SavedSelection {
    /// Its id.
    pub id: String,
    /// When it was last made, in seconds since 1970.
    pub time: u64,
    /// How much of the suite it holds.
    pub verdict: Verdict,
    /// Its number of tests.
    pub tests: usize,
    /// Its number of changed units.
    pub changed: usize,
}
