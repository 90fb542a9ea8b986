//! The two traits through which the core meets an ecosystem.

use std::path::{Path, PathBuf};

use testwake_graph::Digest;
use testwake_model::Result;
use testwake_policy::Runner;
use testwake_project::process::{Console, Exit};
use testwake_project::{Project, Setting};

use crate::describing::StoredGraph;
use crate::detection::Detected;
use crate::job::Job;
use crate::reconciling::Ran;
use crate::setup::Setup;
use crate::source::GraphSource;

/// The problem of a run whose filters leave nothing of the whole suite.
pub const NONE_ADMITTED: &str = "the runner's filters leave out every test, so nothing was checked";

/// A language or a build system, with its runners.
pub trait Ecosystem: Sync {
    /// The adapter for `setup.kind`, which is one of its runners. It must do no work yet.
    fn adapter(&self, project: Project, setup: Setup) -> Box<dyn Adapter>;

    /// The suite that `folder` has, if any. `folder` is from the root, and "." for the root itself.
    fn detect(&self, _project: &Project, _folder: &str) -> Result<Option<Detected>> {
        Ok(None)
    }

    /// The top of the project, if the first of `folders` has a file that marks one. The others are
    /// the folders above it, nearest first.
    fn project_top<'f>(&self, _folders: &[&'f Path]) -> Option<&'f Path> {
        None
    }

    /// Whether `folder` has a file that a project's top has, and its subfolders may have too.
    fn hints_at_project(&self, _folder: &Path) -> bool {
        false
    }

    /// The runner of the build tree in `folder`, if it is one.
    fn runner_of_tree(&self, _folder: &Path) -> Option<Runner> {
        None
    }

    /// The sources that the build tree in `folder` was configured for, if it is one.
    fn sources_of_tree(&self, _folder: &Path) -> Option<PathBuf> {
        None
    }

    /// For a runner that has a build tree, where it is or would be made, from the root.
    fn build_dir(&self, _project: &Project, _kind: Runner, _folder: &str) -> Option<String> {
        None
    }

    /// The build tree that the runner's arguments stand for, as a preset does, from the root.
    fn build_dir_named_by(
        &self,
        _project: &Project,
        _folder: &str,
        _arguments: &[String],
    ) -> Option<String> {
        None
    }

    /// The keys, as JSON text, that a new manifest must give this runner besides a `build_dir`.
    fn starter_keys(&self) -> &'static str {
        ""
    }

    /// Variables, with their values, that keep its tools from writing beside the sources that they load.
    fn read_only_variables(&self) -> &'static [(&'static str, &'static str)] {
        &[]
    }

    /// Its settings that are about the project, and not a cache of one machine. `merge` joins them.
    fn merged_settings(&self) -> &'static [Setting] {
        &[]
    }
}

/// What the store holds of a suite, read without looking at the project's files.
#[derive(Default)]
pub struct Stored {
    /// The interpreter and platform of its last run, if evidence is kept apart for each.
    pub platform: Option<String>,
    /// Its static edges when they were last read.
    pub layer: Option<Digest>,
}

impl Stored {
    /// For a suite whose graph a build system declares.
    pub fn of_build(project: &Project) -> Result<Self> {
        Ok(Self { platform: None, layer: StoredGraph::last(project)?.map(|graph| graph.layer) })
    }
}

/// One runner, set up for one suite.
pub trait Adapter {
    /// Asks the project's own programs what the graph will need. Selecting never does this.
    fn survey(&self) -> Result<()> {
        Ok(())
    }

    /// The suite's graph as it is now, seen from outside the runner.
    fn graph_source(&self) -> Result<Box<dyn GraphSource>>;

    fn stored(&self) -> Result<Stored>;

    /// Whether a file is a source or a build input of this suite, so that another suite need not
    /// take it for an unknown one. It must be cheap.
    fn owns(&self, path: &str) -> bool;

    /// Brings the tests' programs up to date.
    fn build(&self, _console: &Console) -> Result<Exit> {
        Ok(Exit::Success)
    }

    /// Runs the job's tests once each, with no retry and no cached result. An error means that the
    /// runner could not be started.
    fn run(&self, job: &Job<'_>) -> Result<Ran>;

    /// Runs the whole suite as the user would without testwake: nothing selects, traces or records.
    /// The job has every known test, and the setup has watching off.
    fn run_plain(&self, job: &Job<'_>) -> Result<Ran> {
        self.run(job)
    }

    /// Whether a plugin in the runner's process selects again, and records. It knows its interpreter
    /// and options better than we do, so it is started even if nothing seems to be affected.
    fn has_plugin(&self) -> bool {
        false
    }

    /// Whether these arguments, which a caller adds to the manifest's, are all known to leave
    /// outcomes as they are. If not, no pass counts. A plugin sees them itself.
    fn are_harmless(&self, arguments: &[String]) -> bool {
        arguments.is_empty()
    }
}
