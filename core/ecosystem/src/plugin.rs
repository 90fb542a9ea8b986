//! How a plugin, inside a runner's process, selects and records.
//!
//! The core implements these traits. An ecosystem drives them: [`Host::connect`], then
//! [`Session::begin`], [`Session::plan`], [`Session::begin_tests`] and [`Session::record`]. It keeps
//! its graph source, and lends it to each call.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use testwake_model::{Result, TestResult, Traces};
use testwake_policy::Runner;
use testwake_project::Project;
use testwake_project::probes::Environment;

use crate::reconciling::Journal;
use crate::request::RunnerRequest;
use crate::source::GraphSource;

/// What the user asked the plugin for.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PluginOptions {
    /// A request to select, as JSON, with such keys as `base`, `shard`, `ordering` and `suite`.
    pub select: serde_json::Map<String, serde_json::Value>,
    /// Runs every test, and records.
    pub all: bool,
    /// Runs every test, and judges the selection by the results.
    pub audit: bool,
    /// Lists the reason for each test.
    pub why: bool,
}

/// Where a plugin's project is.
pub enum Location {
    Root(PathBuf),
    /// At or above this folder.
    Around(PathBuf),
}

/// Names a run in the store, for a process that has no session, such as a runner's worker.
#[derive(Serialize, Deserialize)]
pub struct RunId {
    pub root: PathBuf,
    /// The key of its evidence.
    pub platform: String,
    pub number: i64,
}

pub trait Host: Sync {
    /// Stores a failure at once, so that it holds even if the run is never settled.
    fn store_failure(&self, run: &RunId, test: &str) -> Result<()>;

    /// Finds the project and the suite, and checks the options. It does not touch the store, so the
    /// only errors are the user's. A `request` replaces the options, apart from `why`.
    fn connect(
        &self,
        runner: Runner,
        location: Location,
        options: PluginOptions,
        request: Option<RunnerRequest>,
    ) -> Result<Box<dyn Session>>;
}

/// How the runner's own options bear on a plan.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Narrowing {
    /// Its filter on tests, as in [`testwake_model::Collected::filter`].
    pub filter: String,
    /// Tests that it remembers as failed, and was asked to run.
    pub remembered_failures: BTreeSet<String>,
}

/// What a run may leave out. Whatever it does not list must run, if it is in the shard.
#[derive(Default, Serialize, Deserialize)]
pub struct Plan {
    pub skip_tests: BTreeSet<String>,
    /// Files that need not be loaded, each with the tests that it would have given.
    pub skip_files: BTreeMap<String, Vec<String>>,
    /// The order of the tests, unless the runner's own is to stand. A test that it lacks goes first.
    pub order: Option<Vec<String>>,
}

/// What became of a plan.
pub struct Choice<'a> {
    pub chosen: &'a [String],
    pub passed_over: &'a [String],
    /// What the runner calls one of them, such as "test file".
    pub noun: &'a str,
    /// Whether they have run, or are about to.
    pub has_run: bool,
}

/// Lines for the user.
#[derive(Default, Serialize)]
pub struct Summary {
    pub overview: Vec<String>,
    /// One for each chosen test, if they were asked for.
    pub reasons: Vec<String>,
}

/// One run of a plugin.
pub trait Session: Send {
    /// The project, for the plugin's suite.
    fn project(&self) -> &Project;

    /// Whether the suite's settings and this process's environment let its tests be watched.
    fn may_watch(&self) -> bool;

    /// Whether this shard, if the run is one, takes the test. It works even if the store does not.
    fn is_in_shard(&self, test: &str) -> bool;

    /// Takes the snapshot that the run's passes will stand on. The calls below need it.
    fn begin(&mut self, source: &dyn GraphSource, environment: Environment) -> Result<()>;

    /// The sources whose text is not what some pass stands on.
    fn edited_sources(&self, source: &dyn GraphSource) -> Result<BTreeSet<String>>;

    /// Whether a plan made now would run no test, and have no file collected anew. It saves nothing.
    fn is_idle(&self, source: &dyn GraphSource) -> Result<bool>;

    fn plan(&mut self, source: &dyn GraphSource, narrowing: &Narrowing) -> Result<Plan>;

    /// It is empty if no plan was made.
    fn summary(&self, choice: &Choice<'_>) -> Summary;

    /// Makes the tests that `journal` has chosen due until it is settled. Call it before any starts.
    fn begin_tests(&self, source: &dyn GraphSource, journal: &mut Journal) -> Result<()>;

    fn run_id(&self, source: &dyn GraphSource) -> RunId;

    /// Reads the probes whose ids pass `is_stale` afresh, after the source has changed their meaning.
    fn forget_probes(&self, is_stale: &dyn Fn(&str) -> bool);

    /// Stores a pass for each test in `traces` that `journal` proves, and tells the journal so.
    /// Those passes count once it is settled.
    fn record(
        &mut self,
        source: &dyn GraphSource,
        traces: &Traces,
        journal: &mut Journal,
    ) -> Result<()>;

    /// What the audit finds, if this run is one, as lines for the user.
    fn audit(&mut self, results: &[TestResult]) -> Vec<String>;
}
