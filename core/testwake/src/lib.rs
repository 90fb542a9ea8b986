//! Picks the tests that a code change can affect, and explains why each test was or was not picked.
//!
//! Open a [`Workspace`], give it a graph with [`Workspace::import`] or [`Workspace::scan`], then
//! [`select`](Workspace::select) and [`explain`](Workspace::explain).
//!
//! ```
//! use testwake::{Changes, SelectRequest, Subject, Workspace};
//!
//! # let folder = tempfile::tempdir()?;
//! let workspace = Workspace::open(folder.path())?;
//! let graph = r#"{"version": 1,
//!     "units": [{"id": "src/a.c"}],
//!     "tests": [{"id": "parse"}, {"id": "print"}],
//!     "edges": [{"from": "parse", "to": "src/a.c", "origin": "static"}]}"#;
//! workspace.import("graph.json", graph.as_bytes())?;
//!
//! let mut request = SelectRequest::default();
//! request.changes = Changes::Files(vec!["src/a.c".into()]);
//! let selection = workspace.select(&request)?;
//! assert_eq!(selection.tests[0].id, "parse");
//!
//! let explanation = workspace.explain("print", &Subject::Saved(selection.id))?;
//! assert!(!explanation.selected);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
#![warn(missing_docs)]

mod calls;
mod ecosystems;
#[cfg(test)]
mod fuzz;
mod gate;
mod ingesting;
mod logging;
mod merging;
#[doc(hidden)]
pub mod plugins;
mod pruning;
mod replaying;
mod reporting;
mod reviewing;
mod root;
mod running;
mod selecting;
mod session;
mod setups;
mod status;
mod suites;
mod watched;
mod workspace;

pub use gate::{GateReport, GateRequest, GateTest, Step};
pub use ingesting::Ingested;
pub use merging::Merged;
pub use pruning::{GcRequest, Pruned};
pub use replaying::{Replay, ReplayCause, ReplayRequest, ReplayedCommit};
pub use reviewing::{
    DraftRule, DraftRules, Initialized, MANIFEST_SCHEMA, PolicyCheck, PolicyFinding,
    PolicyFindingKind,
};
pub use running::{RunReport, RunRequest};
pub use status::{ScanRequest, Scanned, Status};
pub use testwake_engine::MissedTest;
pub use testwake_engine::audit::Audit;
pub use testwake_engine::reply::{
    Cause, CauseCount, Edge, Explanation, GraphSize, Imported, Reason, Rule, SavedSelection,
    SelectedTest, Selection, SelectionStats, Verdict,
};
pub use testwake_engine::request::{Changes, SelectRequest, Subject};
pub use testwake_engine::sharding::{PlannedShard, ShardPlan};
pub use testwake_engine::statistics::{FlakyTest, Statistics, WideUnit};
pub use testwake_formats::graph_file::GraphBuilder;
pub use testwake_graph::{Ordering, Origin, SemiringKind as Semiring, Shard, Value};
pub use testwake_model::{
    Error, Fallback, FallbackKind, OpaqueFile, Outcome, REPLY_VERSION, Result, Sense, TestResult,
};
pub use testwake_policy::{Attempt, Classification, Runner, StepKind, StepStatus, Tier};
pub use testwake_project::Progress;
#[doc(hidden)]
pub use testwake_project::text::read_at_most;
pub use workspace::Workspace;
