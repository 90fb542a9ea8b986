//! `scan` and `status`: what the store knows.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use testwake_engine::policy::Policy;
use testwake_engine::reply::{GraphSize, SavedSelection};
use testwake_engine::saved;
use testwake_engine::view::View;
use testwake_graph::Size;
use testwake_model::{OpaqueFile, REPLY_VERSION, Result};
use testwake_policy::Runner;
use testwake_project::Project;
use testwake_store::{Due, TestRow};

use crate::pruning;
use crate::suites::{self, Need, Suite, Wanted};

/// A request to bring the graph up to date from sources or a build tree.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ScanRequest {
    /// The runner; if absent, the manifest's, or the one remembered or detected.
    pub runner: Option<Runner>,
    /// The build tree of CMake or Meson; if absent, found in the same way.
    pub build_dir: Option<PathBuf>,
    /// As in [`SelectRequest`](crate::SelectRequest).
    pub manifest: Option<PathBuf>,
    /// One of the manifest's suites; all of them if absent.
    pub suite: Option<String>,
}

impl ScanRequest {
    pub(crate) fn wanted(&self) -> Wanted<'_> {
        Wanted {
            suite: self.suite.as_deref(),
            runner: self.runner,
            build_dir: self.build_dir.as_deref(),
        }
    }
}

/// What `scan` found.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Scanned {
    /// [`REPLY_VERSION`].
    pub version: u32,
    /// The runner that later commands use, or the first suite's.
    pub runner: Runner,
    /// The names of the suites, if the manifest has several.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub suites: Vec<String>,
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
    /// The remembered runner, or the first suite's.
    pub runner: Option<Runner>,
    /// The names of the suites, if the manifest has several.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub suites: Vec<String>,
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

fn add(sum: Size, more: Size) -> Size {
    Size {
        units: sum.units + more.units,
        tests: sum.tests + more.tests,
        edges: sum.edges + more.edges,
        components: sum.components.max(more.components),
    }
}

/// What one suite's scan or build graph holds.
#[derive(Default)]
struct Counts {
    files: usize,
    parsed: usize,
    size: Size,
    opaque: Vec<OpaqueFile>,
}

fn count(view: &View<'_>) -> Result<Counts> {
    let mut counts = Counts::default();
    if let Some(build) = view.source.build() {
        counts.files += build.graph.files;
        counts.parsed += if build.is_fresh { build.graph.files } else { 0 };
        counts.size.units += build.layer.size().units;
        counts.opaque.extend(build.graph.opaque.iter().cloned());
    }
    if let Some(scan) = view.source.scan() {
        counts.files += scan.files.len();
        counts.parsed += scan.parsed;
        counts.size.units +=
            view.project.layer(view.source.whole_layer()?.unwrap_or(scan.layer))?.size().units;
        let opaque = scan
            .files
            .iter()
            .filter_map(|file| Some(OpaqueFile::new(&file.path, file.error.clone()?)));
        counts.opaque.extend(opaque);
    }
    let all = view.graph.layers().iter().map(|layer| layer.size()).fold(Size::default(), add);
    counts.size = Size { units: counts.size.units, tests: view.tests_known()?, ..all };
    Ok(counts)
}

pub fn scan(project: &Project, request: &ScanRequest) -> Result<Scanned> {
    let policy = Policy::read(project, request.manifest.as_deref());
    let suites = suites::find(project, &policy, request.wanted(), Need::Runner)?;
    let mut total = Counts::default();
    for suite in &suites {
        suite.adapter().iter().try_for_each(|adapter| adapter.survey())?;
        let counts = suite.with_readable_view(count)?;
        (total.files, total.parsed) = (total.files + counts.files, total.parsed + counts.parsed);
        total.size = add(total.size, counts.size);
        total.opaque.extend(counts.opaque);
        suite.remember()?;
    }
    pruning::prune_if_due(project)?;
    let Counts { files, parsed, size, opaque } = total;
    let runner = first_runner(&suites).ok_or_else(|| project.no_graph())?;
    Ok(Scanned {
        version: REPLY_VERSION,
        runner,
        suites: names(&suites),
        files,
        parsed,
        size: size.into(),
        opaque,
    })
}

fn first_runner(suites: &[Suite]) -> Option<Runner> {
    Some(suites.first()?.setup.as_ref()?.kind)
}

fn names(suites: &[Suite]) -> Vec<String> {
    suites.iter().filter_map(Suite::name).map(str::to_owned).collect()
}

/// The tests that the last runs of these suites, and imports, have recorded, sorted.
pub fn recorded_tests(project: &Project, suites: &[Suite]) -> Result<Vec<TestRow>> {
    let mut tests = Vec::new();
    for platform in suites::platforms(suites)? {
        tests.extend(project.store()?.tests(&platform)?);
    }
    tests.sort_by(|a, b| a.id.cmp(&b.id));
    Ok(tests)
}

pub fn status(project: &Project) -> Result<Status> {
    let empty = Status {
        version: REPLY_VERSION,
        root: project.root().display().to_string(),
        format: None,
        store_bytes: 0,
        runner: None,
        suites: Vec::new(),
        platform: None,
        imported: None,
        scanned: None,
        recorded_tests: 0,
        failing: Vec::new(),
        selections: Vec::new(),
    };
    if !project.has_store() {
        return Ok(empty);
    }
    project.retrying(|| {
        let suites = suites::known(project)?;
        let (tests, mut platform, mut sizes) =
            (recorded_tests(project, &suites)?, None, Vec::new());
        for suite in &suites {
            let stored = suite.stored()?;
            platform = platform.or(stored.platform);
            sizes.extend(
                stored.layer.map(|root| project.layer(root)).transpose()?.map(|layer| layer.size()),
            );
        }
        Ok(Status {
            format: Some(testwake_store::FORMAT),
            store_bytes: project.store()?.bytes_on_disk(),
            runner: first_runner(&suites),
            suites: names(&suites),
            platform,
            imported: project.imported_layer()?.map(|layer| layer.size().into()),
            scanned: sizes.into_iter().reduce(add).map(GraphSize::from),
            recorded_tests: tests.iter().filter(|test| test.pass.is_some()).count(),
            failing: tests
                .into_iter()
                .filter(|test| test.due == Some(Due::Failed))
                .map(|test| test.id)
                .collect(),
            selections: saved::list(project)?,
            ..empty.clone()
        })
    })
}
