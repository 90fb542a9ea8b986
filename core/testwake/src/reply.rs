//! What a caller gets back. These types are the JSON of every front end, so fields are only added.

use serde::{Deserialize, Serialize};

pub use testwake_graph::{Origin, Value};

use crate::request::Runner;

/// The `version` of every JSON reply.
pub const REPLY_VERSION: u32 = 1;

/// How much of the suite a selection holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// The listed tests.
    Subset,
    /// No test.
    None,
    /// A doubt widened the selection to the whole suite.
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
    /// A doubt selects it; the reply's fallbacks name the doubt.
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
    /// Selected: a doubt selects it.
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

/// The kind of doubt behind a fallback.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum FallbackKind {
    /// A changed path that the graph does not know. Everything runs.
    UnknownPath,
    /// A symbol that its file does not have. The whole file counts as changed.
    UnknownSymbol,
    /// Git could not say what changed. Everything runs.
    Git,
    /// The manifest is invalid, missing or changed, or names no test. Everything runs.
    Manifest,
    /// A changed path under a fallback glob that no rule matches. Everything runs.
    Unreviewed,
    /// A changed path that the graph does not know, in a component. That component's tests run.
    Component,
    /// The build tree is missing or out of date, or its definition changed. Everything runs.
    Build,
    /// Something that analysis cannot see through. The tests behind it run.
    Widened,
    /// A changed unit that tests depended on when they passed, and do not now. They run.
    LostEdge,
    /// The request asked for every test.
    Requested,
    /// The store cannot be used. Everything runs, and nothing is recorded.
    Store,
}

/// A doubt that widened a selection.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Fallback {
    /// The kind of doubt.
    pub kind: FallbackKind,
    /// The path or id in doubt, if there is one.
    pub path: Option<String>,
    /// What happened, and how to get a narrower selection.
    pub message: String,
}

/// One test of a selection.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SelectedTest {
    /// The id that its runner accepts.
    pub id: String,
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
    /// [`REPLY_VERSION`].
    pub version: u32,
    /// The same for the same inputs and store.
    pub id: String,
    /// How much of the suite is selected.
    pub verdict: Verdict,
    /// The changed units, and the changed paths that nothing knows, sorted.
    pub changed: Vec<String>,
    /// The selected tests, in the requested order.
    pub tests: Vec<SelectedTest>,
    /// The doubts that widened the selection.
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
    /// [`REPLY_VERSION`].
    pub version: u32,
    /// The id of the selection.
    pub selection: String,
    /// The test.
    pub test: String,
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
    /// The doubts that select it.
    pub fallbacks: Vec<Fallback>,
    /// The manifest's rules that select it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rules: Vec<Rule>,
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

/// What `import` stored.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Imported {
    /// [`REPLY_VERSION`].
    pub version: u32,
    /// The size of the imported graph.
    #[serde(flatten)]
    pub size: GraphSize,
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

/// What `scan` found.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Scanned {
    /// [`REPLY_VERSION`].
    pub version: u32,
    /// The runner that later commands use.
    pub runner: Runner,
    /// Source files.
    pub files: usize,
    /// Source files that were parsed now; the others came from the cache.
    pub parsed: usize,
    /// The size of the graph, with recorded evidence.
    #[serde(flatten)]
    pub size: GraphSize,
    /// Files that could not be analysed.
    pub opaque: Vec<OpaqueFile>,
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

/// What the store knows.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Status {
    /// [`REPLY_VERSION`].
    pub version: u32,
    /// The project's root.
    pub root: String,
    /// The store's format version; absent if there is no store yet.
    pub format: Option<u32>,
    /// The store's size on disk.
    pub store_bytes: u64,
    /// The remembered runner.
    pub runner: Option<Runner>,
    /// The interpreter and platform of the last recorded run.
    pub platform: Option<String>,
    /// The imported graph.
    pub imported: Option<GraphSize>,
    /// The graph of the last scan of the sources.
    pub scanned: Option<GraphSize>,
    /// Tests with a recorded pass.
    pub recorded_tests: usize,
    /// Tests that failed last time, sorted.
    pub failing: Vec<String>,
    /// Saved selections, newest first.
    pub selections: Vec<SavedSelection>,
}

/// A step of long work, for a progress display.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// What is being done, such as "parsing sources".
    pub step: &'static str,
    /// Items finished.
    pub done: usize,
    /// Items in all; zero if unknown.
    pub total: usize,
}
