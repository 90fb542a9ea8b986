//! Jest, Vitest and `node:test`: what a plugin asks before a run, and what it reports after one.
//!
//! This is the private interface between the npm package and the core. The two ship together, so
//! it is no stable API. Each process that runs tests writes its traces into the run's folder with
//! the scripts in `recorder/`, which need no native code.

mod analysis;
pub(crate) mod configuration;
mod environment;
mod packages;
mod places;
mod positions;
mod record;
mod report;
mod revision;
mod summary;
mod traces;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tempfile::TempDir;
use testwake_graph::Digest;
use testwake_scan::javascript::{LinkedFile, Settings};

use crate::present::Context;
use crate::runners::Orders;
use crate::{Error, Ordering, Result, Runner, SelectRequest, Workspace, paths, traced};
pub(crate) use analysis::JavaScript;
pub use record::Recorded;
pub use report::Report;
pub(crate) use report::{Ending, TestFile};

/// Stands for the project's root in what is stored, so that a checkout can move.
const ROOT: &str = "<root>";

/// What a runner knows once it has found its test files. Paths are absolute.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Start {
    pub(crate) runner: Runner,
    /// The runner's root.
    pub(crate) folder: PathBuf,
    /// Node's major version, the system and the processor.
    pub(crate) platform: String,
    pub(crate) environment: BTreeMap<String, String>,
    /// The options that can change an outcome, as text.
    pub(crate) options: String,
    pub(crate) settings: Settings,
    /// The files that the runner would run by itself.
    pub(crate) files: Vec<PathBuf>,
    /// Whether it found no others, which a filter then left out.
    pub(crate) complete: bool,
    pub(crate) request: SelectRequest,
    /// Whether to list the reason for each file.
    pub(crate) why: bool,
    /// Whether to run everything anyway, and judge the selection by the results.
    #[serde(default)]
    pub(crate) audit: bool,
}

#[derive(Serialize)]
pub struct Plan {
    /// Those of the files that need not run. All others must.
    pub(crate) skip: Vec<PathBuf>,
    /// The order for the others, unless the runner's own is to stand.
    pub(crate) order: Option<Vec<PathBuf>>,
    /// Lines for the user.
    pub(crate) summary: Vec<String>,
    pub(crate) ticket: Ticket,
}

/// What any process needs to take part in a run.
#[derive(Serialize, Deserialize)]
pub struct Ticket {
    /// Where traces go.
    pub(crate) folder: PathBuf,
    root: PathBuf,
    platform: String,
    run: String,
}

impl Ticket {
    /// Stores a failure at once, so that it holds even if the run is never recorded.
    pub fn fail(&self, file: &Path) -> Result<()> {
        let (workspace, run) = (Workspace::open(&self.root)?, self.run.parse().unwrap_or_default());
        workspace.fail(&self.platform, run, &id_of(&self.root, file))
    }
}

/// One run of a Node runner.
pub struct Run {
    traced: traced::Run,
    folder: TempDir,
    /// The ids of all test files, if the runner has named them all.
    all_files: Option<Vec<String>>,
}

/// The key of a runner's evidence.
pub(crate) fn platform(runner: Runner, node: &str) -> String {
    format!("{} on node {node}", runner.as_str())
}

pub(crate) fn id_of(root: &Path, file: &Path) -> String {
    let real = (!file.starts_with(root)).then(|| file.canonicalize().ok()).flatten();
    paths::relative(root, real.as_deref().unwrap_or(file))
}

/// The root as JSON spells it.
fn in_json(root: &Path) -> String {
    serde_json::Value::from(root.to_string_lossy()).to_string().trim_matches('"').to_owned()
}

impl Run {
    /// Takes the snapshot that the run's passes will stand on, and selects.
    pub fn plan(start: Start) -> Result<(Self, Plan)> {
        // `testwake run` starts a runner in the root, which the runner's own may lie below.
        let here = Workspace::open(".").ok().filter(|it| {
            start.folder.canonicalize().is_ok_and(|folder| folder.starts_with(it.root()))
        });
        let ordered = here.and_then(|it| Some((Orders::of(&it, &start.environment)?, it)));
        let (orders, workspace) = match ordered {
            Some((orders, workspace)) => (Some(orders), workspace),
            None => (None, Workspace::discover(&start.folder)?),
        };
        let (inherited, added) = environment::split(&start.environment);
        let options = format!("{} {added}", start.options);
        Self::plan_in(workspace, orders, Start { environment: inherited, options, ..start })
    }

    /// Text that changes whenever an import of `file` may have come to find another file.
    pub fn resolution(&self, file: &Path) -> String {
        let traced::Run { workspace, present, .. } = &self.traced;
        let id = id_of(workspace.root(), file);
        let source = present.scan.file(&id).filter(|it| it.error.is_none());
        match source.and_then(|it| workspace.page::<LinkedFile>(it.links).ok()) {
            Some(LinkedFile { imports, packages, .. }) => {
                let folders = packages.iter().flat_map(|it| present.prober.packages.folders(it));
                let folders: Vec<String> = folders.map(|it| it.display().to_string()).collect();
                Digest::of_value(&(imports, folders)).to_string()
            }
            None if packages::package_of(&id).is_some() => String::new(),
            None => present.scan.inputs.to_string(),
        }
    }

    pub(crate) fn plan_in(
        workspace: Workspace,
        orders: Option<Orders>,
        mut start: Start,
    ) -> Result<(Self, Plan)> {
        let root = workspace.root().to_owned();
        start.settings.emits_types |= configuration::emits_types(&root);
        let settings = serde_json::to_string(&start.settings).expect("settings are plain data");
        let context = Context {
            platform: platform(start.runner, &start.platform),
            settings: settings.replace(&in_json(&root), ROOT),
            ..Context::default()
        };
        let (workspace, runner) = (Arc::new(workspace), start.runner);
        let mut traced =
            traced::Run::begin(workspace, runner, start.environment, orders, |_| context.clone())?;
        let files: BTreeMap<String, PathBuf> =
            start.files.into_iter().map(|file| (id_of(&root, &file), file)).collect();
        traced.present.candidates = files.keys().cloned().collect();

        let options = start.options.replace(&in_json(&root), ROOT);
        let mut request = traced.prepare(start.request, &options, start.audit)?;
        request.reasons |= start.why;
        let folder = tempfile::Builder::new().prefix("testwake-").tempdir();
        let folder = folder.map_err(Error::io(std::env::temp_dir()))?;
        let plan = traced.plan(&request, |choice| {
            let selection = &choice.selected.selection;
            let skipped = choice.skipped.iter().filter(|(id, _)| files.contains_key(*id));
            let (skipped, seconds): (BTreeSet<&String>, Vec<f64>) = skipped.unzip();
            let running: Vec<&String> = files.keys().filter(|id| !skipped.contains(id)).collect();
            let mut summary =
                summary::overview(selection, running.len(), skipped.len(), seconds.iter().sum());
            summary.extend(
                start.why.then(|| summary::reasons(selection, &running)).into_iter().flatten(),
            );
            let ranked = selection.tests.iter().filter_map(|it| files.get(&it.id)).cloned();
            Ok(Plan {
                skip: skipped.iter().map(|&id| files[id].clone()).collect(),
                order: (request.ordering != Ordering::Deterministic).then(|| ranked.collect()),
                summary,
                ticket: Ticket {
                    folder: folder.path().to_owned(),
                    root: root.clone(),
                    platform: context.platform.clone(),
                    run: traced.number().to_string(),
                },
            })
        })?;
        let all_files = start.complete.then(|| files.into_keys().collect());
        Ok((Self { traced, folder, all_files }, plan))
    }
}
