//! Bazel. It asks `bazel query`, so a workspace needs nothing of ours. Internal to testwake: nothing
//! here is a stable API.
//!
//! A target's node is its label, and carries a hash of its definition. BUILD and `.bzl` files have
//! no edges: what an edit to one does is found by comparing definitions.
//!
//! | Module | Job |
//! |---|---|
//! | `adapter` | What the core calls, and the cache of the last query |
//! | `workspace` | Where the workspace is. Other modules name files from there, not from the root. |
//! | `program`, `targets`, `labels` | Asks Bazel, and reads its answers |
//! | `listing`, `configuration` | The files that Bazel sees, and those that configure it |
//! | `graph` | Targets as a graph |
//! | `consequences`, `outline`, `overlay` | Compares the targets of two revisions |
//! | `testing`, `events` | Runs tests, and reads their results |

mod adapter;
mod configuration;
mod consequences;
mod events;
mod graph;
mod labels;
mod listing;
mod outline;
mod overlay;
mod program;
mod targets;
mod testing;
mod workspace;

use std::path::Path;

use testwake_ecosystem::{Adapter, Certainty, Detected, Ecosystem, Setup};
use testwake_model::Result;
use testwake_policy::Runner;
use testwake_project::Project;

pub struct Bazel;

impl Ecosystem for Bazel {
    fn adapter(&self, project: Project, setup: Setup) -> Box<dyn Adapter> {
        Box::new(adapter::BazelRunner::new(project, setup))
    }

    fn detect(&self, project: &Project, folder: &str) -> Result<Option<Detected>> {
        let found =
            Detected { is_exclusive: true, ..Detected::new(Runner::Bazel, Certainty::Ready) };
        Ok(workspace::is_workspace(&project.root().join(folder)).then_some(found))
    }

    fn project_top<'f>(&self, folders: &[&'f Path]) -> Option<&'f Path> {
        folders.first().copied().filter(|folder| workspace::is_workspace(folder))
    }
}
