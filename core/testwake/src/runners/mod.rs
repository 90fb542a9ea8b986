//! What testwake needs of a test runner, and one adapter for each.

mod bazel;
mod build_graph;
mod command;
mod console;
mod ctest;
mod job;
mod meson;
mod namesakes;
mod native;
mod node;
mod options;
mod pytest;
mod setup;

pub(crate) use build_graph::{BuildGraph, Change, ChangeKind, Describer, Doubt, Widening};
pub(crate) use command::LISTED;
pub(crate) use console::{Console, Exit, Sink, capture};
pub(crate) use job::{Job, ORDERS, Orders};
pub(crate) use node::is_test_file as is_node_test_file;
pub(crate) use setup::{REMEMBERED, Setup, command_in};

use crate::reconciling::Ran;
use crate::{Result, Runner, Workspace};

/// The problem of a run whose filters leave nothing of the whole suite.
const NONE_ADMITTED: &str = "the runner's filters leave out every test, so nothing was checked";

pub(crate) trait Adapter {
    /// Brings the tests' programs up to date.
    fn build(&self, _console: &Console) -> Result<Exit> {
        Ok(Exit::Success)
    }

    /// Runs the job's tests once each, with no retry and no cached result. An error means that the
    /// runner could not be started.
    fn run(&self, job: &Job<'_>) -> Result<Ran>;

    /// Whether the runner's process selects again, from [`Orders`]. It knows its interpreter and
    /// options better than we do, so it is started even if nothing seems to be affected.
    fn selects_itself(&self) -> bool {
        false
    }

    /// Whether these arguments, which a caller adds to the manifest's, are all known to leave
    /// outcomes as they are. If not, no pass of a declared test counts. A plugin sees them itself.
    fn are_harmless(&self, arguments: &[String]) -> bool {
        arguments.is_empty()
    }

    /// The source of the graph, unless the runner is traced.
    fn describer(&self) -> Option<&dyn Describer> {
        None
    }
}

pub(crate) fn adapter<'w>(workspace: &'w Workspace, setup: &Setup) -> Box<dyn Adapter + 'w> {
    let setup = setup.clone();
    match setup.kind {
        Runner::Pytest => Box::new(pytest::Pytest { workspace, setup }),
        Runner::Jest | Runner::Vitest | Runner::Node => Box::new(node::Node { workspace, setup }),
        Runner::Ctest => Box::new(ctest::Ctest { workspace, setup }),
        Runner::Meson => Box::new(meson::Meson { workspace, setup }),
        Runner::Bazel => Box::new(bazel::Bazel::new(workspace, setup)),
        _ => Box::new(command::Custom { workspace, setup }),
    }
}
