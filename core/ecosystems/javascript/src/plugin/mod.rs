//! Jest, Vitest and `node:test`: what a plugin asks before a run, and what it reports after one.
//!
//! This is the private interface between the npm package and the core. The two ship together, so
//! it is no stable API. Each process that runs tests writes its traces into the run's folder with
//! the scripts in `recorder/`, which need no native code.

mod endings;
mod environment;
mod held;
mod record;
mod report;
mod types;
mod watching;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use tempfile::TempDir;
use testwake_ecosystem::RunnerRequest;
use testwake_ecosystem::plugin::{
    self, Choice, Host, Location, Narrowing, PluginOptions, RunId, Session,
};
use testwake_ecosystem::reconciling::{Event, Journal};
use testwake_ecosystem::watching::watch;
use testwake_graph::Digest;
use testwake_model::{Error, Result};
use testwake_policy::Runner;
use testwake_project::paths::{self, RealPath};
use testwake_project::probes::Environment;

use crate::analysis::{LinkedFile, Settings};
use crate::scripts;
use crate::source::context::Context;
use crate::source::{NodeSource, configuration, packages};
pub use crate::tracer::trace::Ending;
pub use crate::versions::unsupported;
pub use record::Settled;
pub use report::Report;
pub(crate) use report::TestFile;

/// What a runner knows once it has found its test files. Paths are absolute.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Start {
    pub(crate) runner: Runner,
    /// The runner's root.
    pub(crate) folder: PathBuf,
    /// Node's major version, the system and the processor.
    pub(crate) platform: String,
    pub(crate) environment: Environment,
    /// The options that can change an outcome, as text.
    pub(crate) options: String,
    pub(crate) settings: Settings,
    /// The files that the runner would run by itself.
    pub(crate) files: Vec<PathBuf>,
    /// Whether it found no others, which a filter then left out.
    pub(crate) complete: bool,
    /// What the user asked the plugin for.
    pub(crate) asked: PluginOptions,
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
    /// Absent if the store is out of use.
    run: Option<RunId>,
}

impl Ticket {
    /// Stores a failure at once, so that it holds even if the run is never recorded.
    pub fn fail(&self, host: &dyn Host, file: &Path) -> Result<()> {
        self.run.iter().try_for_each(|run| host.store_failure(run, &id_of(&run.root, file)))
    }
}

/// One run of a Node runner: [`Self::plan`], [`Self::begin`], [`Self::record`], [`Self::settle`].
pub struct Run {
    runner: Runner,
    root: PathBuf,
    journal: Journal,
    /// Whether `run` or the gate reads the journal, and settles.
    reports_to_caller: bool,
    session: Box<dyn Session>,
    /// None if selecting failed. The journal is kept all the same.
    source: Option<NodeSource>,
    environment: Environment,
    folder: TempDir,
    /// How many test files the runner has found, and whether there are no others.
    found: usize,
    has_found_all: bool,
    /// The paths that the run has written, once it is recorded.
    pub(crate) written: BTreeSet<String>,
    /// Present if the run is watched.
    transforms: Option<watching::Transforms>,
    /// Changes with the files that configure transformers, whose text Jest's cache does not heed.
    transformers: Digest,
    /// What the watcher saw, once the tests have ended.
    watched: Option<watch::Report>,
    began: SystemTime,
    /// Whether this process will run tests again, with what it has loaded.
    stays_loaded: bool,
    /// Whether a test file has run in it, and not in a worker.
    has_run_here: bool,
    /// Whether it may hold the old text of a file, so that its passes count for it alone.
    is_outdated: bool,
}

/// Puts the recorder's scripts into an existing folder, for the npm package to ship.
pub fn write_recorder(folder: &Path) -> Result<()> {
    scripts::write(folder, scripts::RECORDER)
}

pub(crate) fn id_of(root: &Path, file: &Path) -> String {
    let real = (!file.starts_with(root)).then(|| file.real_path().ok()).flatten();
    paths::relative(root, real.as_deref().unwrap_or(file))
}

impl Run {
    /// Takes the snapshot that the run's passes will refer to, and selects. If selecting fails, the
    /// plan is to run everything, so an error of usage means that the options are wrong.
    pub fn plan(host: &dyn Host, start: Start) -> Result<(Self, Plan)> {
        let is_for_us = |request: &RunnerRequest| {
            start.folder.real_path().is_ok_and(|folder| folder.starts_with(&request.root))
        };
        let request = RunnerRequest::in_environment(&start.environment).filter(is_for_us);
        let (inherited, added) = environment::split(&start.environment);
        let options = format!("{} {added}", start.options);
        Self::plan_for(host, request, Start { environment: inherited, options, ..start })
    }

    pub(crate) fn plan_for(
        host: &dyn Host,
        mut request: Option<RunnerRequest>,
        mut start: Start,
    ) -> Result<(Self, Plan)> {
        let began = SystemTime::now();
        // node:test starts new processes for each run.
        let stays_loaded = start.watch.is_some() && start.runner != Runner::Node;
        let outdated = stays_loaded.then(held::outdated).flatten();
        start.options.extend(outdated.iter().map(|it| it.mark.as_str()));
        let journal = open_journal(request.as_mut(), start.watch)?;
        let reports_to_caller = request.is_some() && start.watch.is_none();
        let location = Location::Around(start.folder.clone());
        let mut session = host.connect(start.runner, location, start.asked.clone(), request)?;
        let root = session.project().root().to_owned();
        let files: BTreeMap<String, PathBuf> =
            start.files.iter().map(|file| (id_of(&root, file), file.clone())).collect();
        let folder = tempfile::Builder::new().prefix("testwake-").tempdir();
        let folder = folder.map_err(Error::io(std::env::temp_dir()))?;

        let (source, plan, mut summary) =
            match select(&mut *session, &start, files.keys().cloned().collect()) {
                Ok((source, plan)) => (Some(source), plan, Vec::new()),
                Err(error) => {
                    let warning =
                        format!("warning: every test runs, since selecting failed: {error}");
                    (None, plugin::Plan::default(), vec![warning])
                }
            };
        let (chosen, passed_over): (Vec<String>, Vec<String>) = files
            .keys()
            .cloned()
            .partition(|id| session.is_in_shard(id) && !plan.skip_tests.contains(id));
        let choice = Choice {
            chosen: &chosen,
            passed_over: &passed_over,
            noun: "test file",
            has_run: false,
        };
        let plugin::Summary { overview, reasons } = session.summary(&choice);
        summary.extend(overview.into_iter().chain(reasons.iter().map(|line| format!("  {line}"))));
        summary.extend(outdated.iter().map(|it| {
            let (file, runner) = (id_of(&root, &it.file), start.runner.as_str());
            format!("{runner} may still hold the old {file}, so other runs will not trust these passes; restart it")
        }));

        let files_of =
            |ids: Vec<String>| ids.iter().filter_map(|id| files.get(id)).cloned().collect();
        let (skip, order) = (files_of(passed_over), plan.order.map(files_of));
        let id = source.as_ref().map(|source| session.run_id(source));
        let ticket = Ticket { folder: folder.path().to_owned(), run: id };
        let tree = source.iter().flat_map(|source| &source.scan.tree);
        let configurations = tree
            .filter(|file| configuration::is_configuration(start.runner, &file.path))
            .map(|file| (&file.path, file.content));
        // What an outdated process transforms must not reach a fresh one through the cache.
        let mark = outdated.as_ref().map(|it| &it.mark);
        let transformers = Digest::of_value(&(Vec::from_iter(configurations), mark));
        let run = Self {
            runner: start.runner,
            root,
            journal,
            reports_to_caller,
            session,
            source,
            environment: start.environment,
            folder,
            found: files.len() + start.elsewhere,
            has_found_all: start.complete,
            written: BTreeSet::new(),
            transforms: None,
            transformers,
            watched: None,
            began,
            stays_loaded,
            has_run_here: false,
            is_outdated: outdated.is_some(),
        };
        Ok((run, Plan { skip, order, summary, ticket }))
    }

    /// Text that changes whenever an import of `file` may have come to find another file.
    pub fn resolution(&self, file: &Path) -> String {
        let Some(source) = &self.source else { return String::new() };
        let id = id_of(&self.root, file);
        let analysed = source.scan.file(&id).filter(|file| file.error.is_none());
        match analysed.and_then(|file| source.project.page::<LinkedFile>(file.links).ok()) {
            Some(LinkedFile { imports, packages, computed, .. }) if computed.is_empty() => {
                let folders = packages.iter().flat_map(|name| source.packages.folders(name));
                let folders: Vec<String> =
                    folders.map(|folder| folder.display().to_string()).collect();
                Digest::of_value(&(imports, folders)).to_string()
            }
            None if packages::package_of(&id).is_some() => String::new(),
            _ => source.scan.inputs.to_string(),
        }
    }
}

/// Acknowledges the request. A watch has no end to report, so each of its runs settles itself.
fn open_journal(request: Option<&mut RunnerRequest>, watch: Option<u32>) -> Result<Journal> {
    let mut journal = Journal::new(request.as_deref())?;
    let (Some(request), Some(earlier_runs)) = (request, watch) else { return Ok(journal) };
    journal.add(Event::Interrupted);
    journal.add(Event::Finished);
    request.run = None;
    if earlier_runs > 0 {
        (request.tests, request.everything) = (Vec::new(), false);
    }
    Ok(Journal::default())
}

/// Scans the project, and plans for the test files with the ids `found`.
fn select(
    session: &mut dyn Session,
    start: &Start,
    found: Vec<String>,
) -> Result<(NodeSource, plugin::Plan)> {
    let project = session.project().clone();
    let (root, folder) = (project.root(), paths::real_folder(&start.folder)?);
    let mut settings = start.settings.clone();
    let mut configured = folder.ancestors().take_while(|above| above.starts_with(root));
    settings.emits_types |= configured.any(configuration::emits_types);
    let platform = format!("{} on node {}", start.runner.as_str(), start.platform);
    let context = Context::new(root, platform, &start.options, &settings);
    let mut source = project.retrying(|| {
        let mut source = NodeSource::read(
            &project,
            start.runner,
            paths::relative(root, &folder),
            context.clone(),
        )?;
        source.module_path = packages::module_path(&start.environment);
        session.begin(&source, start.environment.clone()).map(|()| source)
    })?;
    source.found = found;
    let plan = session.plan(&source, &Narrowing::default())?;
    Ok((source, plan))
}
