//! Jest, Vitest and `node:test`: what a plugin asks before a run, and what it reports after one.
//!
//! This is the private interface between the npm package and the core. The two ship together, so
//! it is no stable API. Each process that runs tests writes its traces into the run's folder with
//! the scripts in `recorder/`, which need no native code.

mod analysis;
pub(crate) mod configuration;
mod endings;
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
use crate::{
    Error, Event, Journal, Ordering, Result, Runner, SelectRequest, Workspace, paths, traced,
};
pub(crate) use analysis::JavaScript;
pub use record::Settled;
pub(crate) use report::TestFile;
pub use report::{Ending, Report};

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
    /// In watch mode, how many runs came before this one.
    #[serde(default)]
    pub(crate) watch: Option<u32>,
    /// How many further files the runner's own sharding gives to others.
    #[serde(default)]
    pub(crate) elsewhere: usize,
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
    /// The key of the evidence and the run's number, unless the store is out of use.
    stored_as: Option<(String, String)>,
}

impl Ticket {
    /// Stores a failure at once, so that it holds even if the run is never recorded.
    pub fn fail(&self, file: &Path) -> Result<()> {
        let Some((platform, run)) = &self.stored_as else { return Ok(()) };
        let workspace = Workspace::open(&self.root)?;
        workspace.fail(platform, run.parse().unwrap_or_default(), &id_of(&self.root, file))
    }
}

/// One run of a Node runner: [`Self::plan`], [`Self::begin`], [`Self::record`], [`Self::settle`].
pub struct Run {
    runner: Runner,
    root: PathBuf,
    journal: Journal,
    /// Whether `run` or the gate reads the journal, and settles.
    reports_to_caller: bool,
    /// None if selecting failed. The journal is kept all the same.
    traced: Option<traced::Run>,
    folder: TempDir,
    /// How many test files the runner has found.
    found: usize,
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
        let Some(traced::Run { workspace, present, .. }) = &self.traced else {
            return String::new();
        };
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
        mut orders: Option<Orders>,
        start: Start,
    ) -> Result<(Self, Plan)> {
        let journal = open_journal(orders.as_mut(), start.watch)?;
        let reports_to_caller = orders.is_some() && start.watch.is_none();
        let (root, runner) = (workspace.root().to_owned(), start.runner);
        let shard =
            workspace.shard_filter(orders.as_ref().map_or(&start.request, |it| &it.request))?;
        let files: BTreeMap<String, PathBuf> =
            start.files.iter().map(|file| (id_of(&root, file), file.clone())).collect();
        let mut own = files.clone();
        own.retain(|id, _| shard.as_ref().is_none_or(|shard| shard.takes(id)));
        let found = files.len() + start.elsewhere;
        let all_files = start.complete.then(|| files.keys().cloned().collect());
        let folder = tempfile::Builder::new().prefix("testwake-").tempdir();
        let folder = folder.map_err(Error::io(std::env::temp_dir()))?;

        let (traced, Chosen { running, order, summary }) =
            match select(workspace, orders, start, &files, &own) {
                Ok((traced, chosen)) => (Some(traced), chosen),
                Err(error) => {
                    let warning =
                        format!("warning: every test runs, since selecting failed: {error}");
                    let running = own.into_keys().collect();
                    (None, Chosen { running, order: None, summary: vec![warning] })
                }
            };
        let skip = files.into_iter().filter(|(id, _)| !running.contains(id)).map(|(_, file)| file);
        let stored_as = (traced.as_ref())
            .map(|traced| (traced.present.context.platform.clone(), traced.number().to_string()));
        let ticket = Ticket { folder: folder.path().to_owned(), root: root.clone(), stored_as };
        let run =
            Self { runner, root, journal, reports_to_caller, traced, folder, found, all_files };
        Ok((run, Plan { skip: skip.collect(), order, summary, ticket }))
    }
}

/// Acknowledges the orders. A watch has no end to report, so each of its runs settles itself.
fn open_journal(orders: Option<&mut Orders>, watch: Option<u32>) -> Result<Journal> {
    let mut journal = Journal::new(orders.as_deref())?;
    let (Some(orders), Some(earlier_runs)) = (orders, watch) else { return Ok(journal) };
    journal.add(Event::Interrupted);
    journal.add(Event::Finished);
    orders.run = crate::results::run_number();
    if earlier_runs > 0 {
        (orders.tests, orders.everything) = (Vec::new(), false);
    }
    Ok(Journal::default())
}

/// The ids of the files that are to run, with what [`Plan`] says of them.
struct Chosen {
    running: BTreeSet<String>,
    order: Option<Vec<PathBuf>>,
    summary: Vec<String>,
}

/// Chooses among `own`, which are those of the runner's `files` that are this shard's.
fn select(
    workspace: Workspace,
    orders: Option<Orders>,
    mut start: Start,
    files: &BTreeMap<String, PathBuf>,
    own: &BTreeMap<String, PathBuf>,
) -> Result<(traced::Run, Chosen)> {
    let root = in_json(workspace.root());
    start.settings.emits_types |= configuration::emits_types(workspace.root());
    let settings = serde_json::to_string(&start.settings).expect("settings are plain data");
    let context = Context {
        platform: platform(start.runner, &start.platform),
        settings: settings.replace(&root, ROOT),
        ..Context::default()
    };
    let (workspace, runner) = (Arc::new(workspace), start.runner);
    let mut traced =
        traced::Run::begin(workspace, runner, start.environment, orders, |_| context.clone())?;
    traced.present.candidates = files.keys().cloned().collect();

    let options = start.options.replace(&root, ROOT);
    let mut request = traced.prepare(start.request, &options, start.audit)?;
    request.reasons |= start.why;
    let chosen = traced.plan(&request, |choice| {
        let selection = &choice.selected.selection;
        let running: Vec<&String> =
            own.keys().filter(|id| !choice.skipped.contains_key(*id)).collect();
        let seconds = files.keys().filter_map(|id| choice.skipped.get(id)).sum();
        let mut summary =
            summary::overview(selection, running.len(), files.len() - running.len(), seconds);
        summary
            .extend(start.why.then(|| summary::reasons(selection, &running)).into_iter().flatten());
        let ranked = selection.tests.iter().filter_map(|it| files.get(&it.id)).cloned();
        Ok(Chosen {
            running: running.into_iter().cloned().collect(),
            order: (request.ordering != Ordering::Deterministic).then(|| ranked.collect()),
            summary,
        })
    })?;
    Ok((traced, chosen))
}
