//! The public face of a project. Each method hands over to the module that does the work.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Once;

use testwake_engine::exchange;
use testwake_engine::reply::{Explanation, Imported, Selection};
use testwake_engine::request::{SelectRequest, Subject};
use testwake_engine::sharding::ShardPlan;
use testwake_engine::statistics::{self, Statistics};
use testwake_formats::graph_file::GraphBuilder;
use testwake_model::{Result, TestResult};
use testwake_project::{Progress, Project, paths};

use crate::gate::{self, GateReport, GateRequest};
use crate::ingesting::{self, Ingested};
use crate::merging::{self, Merged};
use crate::pruning::{self, GcRequest, Pruned};
use crate::replaying::{self, Replay, ReplayRequest};
use crate::reviewing::{self, DraftRules, Initialized, PolicyCheck};
use crate::running::{self, RunReport, RunRequest};
use crate::status::{self, ScanRequest, Scanned, Status};
use crate::{logging, reporting, root, selecting, suites};

/// One project. It can be shared between threads, and several processes can use one project.
pub struct Workspace {
    project: Project,
}

/// glibc hands freed memory back once it exceeds twice the largest block that it has mapped. A wide
/// selection frees more than that, and would spend a third of its time getting it back. One larger
/// block, never touched, raises the mark, unless the host has set its own.
fn keep_heap_between_calls() {
    const BLOCK_BYTES: usize = 8 << 20;
    static DONE: Once = Once::new();
    if cfg!(target_env = "gnu") {
        DONE.call_once(|| drop(std::hint::black_box(Vec::<u8>::with_capacity(BLOCK_BYTES))));
    }
}

impl Workspace {
    fn of(project: Project) -> Self {
        keep_heap_between_calls();
        logging::start();
        Self { project }
    }

    /// The project whose root is `root`. Nothing is created until something is stored.
    pub fn open(root: impl AsRef<Path>) -> Result<Self> {
        Project::open(root.as_ref()).map(Self::of)
    }

    /// The project that `folder` is in. Looking up from it, within its git repository, the root is
    /// the first of: a folder with `.testwake/`; one with `impacted_tests.json`; the sources of a
    /// CMake or Meson build tree; the top of a Python, Node, Bazel, CMake or Meson project;
    /// `folder` itself.
    pub fn discover(folder: impl AsRef<Path>) -> Result<Self> {
        let folder = paths::real_folder(folder.as_ref())?;
        Ok(Self::of(Project::new(root::find(&folder), folder)))
    }

    /// A workspace with no folder, whose graph, results and saved selections end with it.
    ///
    /// It has no manifest and no runner, and cannot see what changed: import a graph, and select
    /// with [`Changes::Files`](crate::Changes::Files).
    pub fn in_memory() -> Result<Self> {
        Project::in_memory().map(Self::of)
    }

    /// The project's root, with links resolved; `:memory:` for a workspace in memory.
    pub fn root(&self) -> &Path {
        self.project.root()
    }

    /// Calls `report` during long work, from any thread.
    pub fn on_progress(&mut self, report: impl Fn(Progress) + Send + Sync + 'static) {
        self.project.on_progress(report);
    }

    /// The tests that a change can affect, in every suite or in the one that the request names.
    /// Asking never changes a later answer.
    pub fn select(&self, request: &SelectRequest) -> Result<Selection> {
        selecting::select(&self.project, request)
    }

    /// Says whether a selection holds `test`, and why.
    pub fn explain(&self, test: &str, subject: &Subject) -> Result<Explanation> {
        selecting::explain(&self.project, test, subject)
    }

    /// Selects, and splits the selection into `count` parts of about equal duration. Give the same
    /// plan to each shard, as [`SelectRequest::shard_plan`].
    pub fn plan_shards(&self, request: &SelectRequest, count: u32) -> Result<ShardPlan> {
        selecting::plan_shards(&self.project, request, count)
    }

    /// Brings the graph up to date from the sources or the build tree, and remembers the runner.
    /// After this, every call refreshes what is stale by itself.
    pub fn scan(&self, request: &ScanRequest) -> Result<Scanned> {
        status::scan(&self.project, request)
    }

    /// Replaces the imported graph with the one in `bytes`, whole or not at all. `name` says in
    /// an error where the bytes came from.
    pub fn import(&self, name: &str, bytes: &[u8]) -> Result<Imported> {
        exchange::import(&self.project, name, bytes)
    }

    /// Replaces the imported graph with `graph`, whole or not at all.
    ///
    /// ```
    /// use testwake::{Changes, GraphBuilder, Origin, SelectRequest, Workspace};
    ///
    /// let mut graph = GraphBuilder::default();
    /// graph.unit("src/a.c", None)?;
    /// graph.test("parse", None, Some(1.5), false)?;
    /// graph.edge("parse", "src/a.c", Origin::Static, 1.0, 1.0)?;
    ///
    /// let workspace = Workspace::in_memory()?;
    /// workspace.import_graph(&graph)?;
    /// let mut request = SelectRequest::default();
    /// request.changes = Changes::Files(vec!["src/a.c".into()]);
    /// assert_eq!(workspace.select(&request)?.tests[0].id, "parse");
    /// # Ok::<(), testwake::Error>(())
    /// ```
    pub fn import_graph(&self, graph: &GraphBuilder) -> Result<Imported> {
        exchange::replace_import(&self.project, graph.linked()?)
    }

    /// Writes the whole graph, imported, scanned and recorded, as a graph file.
    pub fn export(&self, out: &mut dyn Write) -> Result<()> {
        selecting::export(&self.project, out)
    }

    /// Builds, selects, runs the selection and records the results. The runner's output goes to
    /// this process's standard output and error.
    pub fn run(&self, request: &RunRequest) -> Result<RunReport> {
        self.run_with(request, |_| {})
    }

    /// Like [`Self::run`], and shows each suite's selection to `announce` before its tests start. A
    /// plugin announces its own.
    pub fn run_with(
        &self,
        request: &RunRequest,
        announce: impl Fn(&Selection),
    ) -> Result<RunReport> {
        running::run(&self.project, request, &announce)
    }

    /// Runs a tier of the gate, and writes `quality-report/`. An error means that the request is
    /// wrong or that the report cannot be written; any other failure is in the report.
    pub fn gate(&self, request: &GateRequest) -> Result<GateReport> {
        gate::gate(&self.project, request)
    }

    /// Replays first-parent commits in a temporary clone, with a selected and a full run at each,
    /// and writes a page. The project's files, repository and store stay as they are.
    ///
    /// Until it returns, it counts all of this process's CPU time, and holds back the signals that
    /// ask it to end. Call it from the main thread, or processes that detach themselves go unseen.
    pub fn replay(&self, request: &ReplayRequest) -> Result<Replay> {
        replaying::replay(&self.project, request)
    }

    /// Records results as one run on the project as it is now. A test that failed runs next time.
    ///
    /// A test of an imported or build graph that passed is up to date until something that it
    /// reaches changes. A traced test needs its plugin for that. A skipped test proves nothing.
    pub fn ingest(&self, results: &[TestResult]) -> Result<Ingested> {
        ingesting::ingest(&self.project, results)
    }

    /// Reads JUnit XML files, all or none, and records them as [`Self::ingest`] does. A report that
    /// was read before changes nothing, and a file edited since a report stays changed.
    pub fn ingest_junit(&self, files: &[impl AsRef<Path>]) -> Result<Ingested> {
        ingesting::ingest_junit(&self.project, &Vec::from_iter(files.iter().map(AsRef::as_ref)))
    }

    /// What the store knows, without looking at the project's files.
    pub fn status(&self) -> Result<Status> {
        status::status(&self.project)
    }

    /// What the saved selections and the recorded runs add up to. It reads only the store.
    pub fn stats(&self) -> Result<Statistics> {
        let platforms = || suites::platforms(&suites::known(&self.project)?);
        let read = || statistics::statistics(&self.project, &platforms);
        if self.project.has_store() { self.project.retrying(read) } else { read() }
    }

    /// Writes a saved selection (an id, or `last`) as one HTML file, by default
    /// `quality-report/report.html`. Returns where it is.
    pub fn report(&self, selection: &str, file: Option<&Path>) -> Result<PathBuf> {
        reporting::report(&self.project, selection, file)
    }

    /// Joins the evidence of other stores into this one, all or none, and leaves them as they are.
    /// Each is a store's file, its folder or its project. The order does not matter. A failure
    /// outranks every pass from a run that did not know of it.
    pub fn merge(&self, stores: &[impl AsRef<Path>]) -> Result<Merged> {
        merging::merge(&self.project, &Vec::from_iter(stores.iter().map(AsRef::as_ref)))
    }

    /// Drops what is old, and gives the space back. It can only make more tests run, unless it is
    /// told to forget misses.
    pub fn gc(&self, request: &GcRequest) -> Result<Pruned> {
        pruning::gc(&self.project, request)
    }

    /// Writes a manifest that names the runner, or the suites if it finds several, and leaves the
    /// selection to the graph. It never replaces a file.
    pub fn init(&self, request: &ScanRequest) -> Result<Initialized> {
        reviewing::init(&self.project, request)
    }

    /// Reviews the manifest, and with `base` also what has changed since the merge base with that
    /// ref. A manifest that is missing or invalid is an error.
    pub fn check_policy(&self, manifest: Option<&Path>, base: Option<&str>) -> Result<PolicyCheck> {
        reviewing::check(&self.project, manifest, base)
    }

    /// A rule for each folder that has files which tests depend on and no rule matches. Nothing is
    /// written: a rule takes away the fallback's cover, so a person must review it.
    pub fn suggest_rules(&self, manifest: Option<&Path>) -> Result<DraftRules> {
        reviewing::suggest(&self.project, manifest)
    }
}
