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

mod audit;
mod calls;
mod declared;
mod discovery;
mod error;
mod evidence;
mod explain;
#[cfg(test)]
mod fuzz;
mod gate;
mod git;
mod graph_file;
mod import_export;
mod junit;
#[doc(hidden)]
pub mod node;
mod path_list;
mod paths;
mod policy;
mod present;
#[doc(hidden)]
pub mod pytest;
mod reconciling;
mod reply;
mod report;
mod request;
mod results;
mod reviewing;
mod root;
mod runners;
mod running;
mod saved;
mod selecting;
mod sharding;
mod sources;
mod statistics;
mod status;
mod text;
mod traced;
mod upkeep;
mod view;
mod words;
mod workspace;

pub use audit::Audit;
pub use error::{Error, Result};
pub use gate::{
    Attempt, Classification, GateReport, GateRequest, GateTest, Step, StepKind, StepStatus, Tier,
};
pub use graph_file::GraphBuilder;
#[doc(hidden)]
pub use reconciling::{Event, Journal};
pub use reply::*;
pub use request::*;
pub use results::{Ingested, Outcome, RunReport, TestResult};
pub use reviewing::*;
#[doc(hidden)]
pub use sharding::ShardFilter;
pub use sharding::{PlannedShard, ShardPlan};
pub use statistics::{FlakyTest, MissedTest, Statistics, WideUnit};
#[doc(hidden)]
pub use text::read_at_most;
pub use upkeep::{GcRequest, Merged, Pruned};
pub use workspace::Workspace;
