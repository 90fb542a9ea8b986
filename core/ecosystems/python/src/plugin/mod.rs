//! What the pytest plugin asks before a run, and what it reports after one.
//!
//! This is the private interface between the Python package and the core. The two ship together,
//! so it is no stable API. Paths and test ids are from the project's root, which may be above
//! pytest's rootdir.

mod idling;
mod locating;
mod naming;
mod report;
mod traces;
mod watching;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};
use testwake_ecosystem::RunnerRequest;
use testwake_ecosystem::plugin::{
    Choice, Host, Location, Narrowing, Plan, PluginOptions, Session, Summary,
};
use testwake_ecosystem::reconciling::{Event, Journal};
use testwake_ecosystem::scanning::Scan;
use testwake_graph::Digest;
use testwake_model::{Error, Outcome, Result, TestResult};
use testwake_policy::Runner;
use testwake_project::concealing::Concealer;
use testwake_project::paths;
use testwake_project::probes::Environment;
use testwake_project::process::Exit;

pub use crate::analysis::is_framework;
use crate::analysis::{Loading, Watch, ids, is_test_file};
use crate::context::Context;
use crate::discovery;
use crate::packages::Packages;
use crate::scanning::Notes;
use crate::source::PythonSource;
use locating::{Located, locate};
use report::{Item, Report};
pub use watching::{Mute, WatchRequest, Watcher, open_folder_unheard};

/// What the plugin knows before any of the project's code is loaded.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Interpreter {
    platform: String,
    search_path: Vec<String>,
    environment: Environment,
    /// How pytest was started, as text.
    command: String,
}

/// What the tracer needs from the start.
#[derive(Serialize)]
pub struct TracerSetup {
    watches: BTreeMap<String, Vec<Watch>>,
    /// Sources whose text is not what some pass stands on.
    edited: BTreeSet<String>,
    /// Whether no test is expected to run, so that nothing is to be traced or watched.
    is_idle: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PlanRequest {
    /// The options and plugins that can change an outcome, as text.
    options: String,
    narrowing: Narrowing,
    /// The edited sources that the interpreter cannot compile.
    broken: Vec<String>,
}

/// Lines for the user, from recording a run.
#[derive(Default, Serialize)]
pub struct Recorded {
    notes: Vec<String>,
    warnings: Vec<String>,
}

/// Opens the run's journal, which acknowledges the request in the file `request`.
pub fn journal(request: Option<&Path>) -> Result<Journal> {
    Journal::new(request.map(RunnerRequest::read).transpose()?.as_ref())
}

/// One run of pytest.
pub struct Run {
    session: Box<dyn Session>,
    /// The folder that the suite is usually started in, from the root.
    folder: String,
    begun: Option<Begun>,
    /// It leaves nothing out until one is made.
    plan: Plan,
    /// The `-m` expression.
    filter: String,
}

struct Begun {
    source: PythonSource,
    concealer: Concealer,
    occasion: Digest,
    is_idle: bool,
}

fn not_begun() -> Error {
    Error::Usage("the run has not begun".into())
}

impl Run {
    /// Finds the project and checks the options. `request` is the file that `run` or the gate has
    /// written, if one of them started pytest.
    pub fn connect(
        host: &dyn Host,
        rootdir: &Path,
        mut options: PluginOptions,
        request: Option<&Path>,
    ) -> Result<Self> {
        let request = request.map(RunnerRequest::read).transpose()?;
        let Located { root, suite, folder } = match request.clone() {
            Some(RunnerRequest { root, suite, working_folder, .. }) => {
                Located { root, suite, folder: working_folder }
            }
            None => {
                let named = options.select.get("suite").and_then(|name| name.as_str());
                locate(&paths::real_folder(rootdir)?, &paths::real_folder(Path::new("."))?, named)
            }
        };
        tracing::debug!(?root, ?folder, suite, "pytest connects");
        options.select.insert("suite".into(), suite.into());
        let folder = paths::relative(&root, &folder);
        let session = host.connect(Runner::Pytest, Location::Root(root), options, request)?;
        Ok(Self { session, folder, begun: None, plan: Plan::default(), filter: String::new() })
    }

    pub fn root(&self) -> &Path {
        self.session.project().root()
    }

    /// The folder that the suite is usually started in.
    pub fn folder(&self) -> PathBuf {
        paths::tidy(&self.root().join(&self.folder))
    }

    /// Takes the snapshot that the run's passes will stand on.
    pub fn begin(&mut self, interpreter: Interpreter) -> Result<TracerSetup> {
        let Interpreter { platform, search_path, environment, command } = interpreter;
        let project = self.session.project().clone();
        let concealer = Concealer::new(project.root(), &environment);
        let context = Context { platform, search_path, ..Context::load(&project, &concealer)? };
        let source = project.retrying(|| {
            let source = PythonSource::read(&project, &self.folder, context.clone())?;
            self.session.begin(&source, environment.clone()).map(|()| source)
        })?;
        let mut watches = BTreeMap::new();
        for file in source.scan.files.iter().filter(|file| !file.notes.is_empty()) {
            watches.insert(file.path.clone(), Notes::of(file)?.watches);
        }
        let edited = self.session.edited_sources(&source)?;
        let occasion = idling::occasion(&command, &source);
        let is_idle = edited.is_empty() && idling::forecast(&*self.session, &source, occasion)?;
        tracing::debug!(is_idle, "pytest begins");
        self.begun = Some(Begun { source, concealer, occasion, is_idle });
        Ok(TracerSetup { watches, edited, is_idle })
    }

    /// Starts to watch this process, if that is wanted and possible. Otherwise it may give a line
    /// for the user.
    pub fn watch(&self, request: WatchRequest) -> Result<(Option<Watcher>, Option<String>)> {
        if !self.session.may_watch() {
            return Ok((None, None));
        }
        watching::attach(self.session.project(), request)
    }

    pub fn plan(&mut self, request: PlanRequest) -> Result<()> {
        let source = &mut self.begun.as_mut().ok_or_else(not_begun)?.source;
        source.context.options = Digest::of(request.options.as_bytes());
        source.broken = request.broken;
        self.plan = self.session.plan(source, &request.narrowing)?;
        self.filter = request.narrowing.filter;
        import_what_others_feel(&mut self.plan, &source.scan)
    }

    /// The workers of pytest-xdist must collect alike, so each is to [`Self::follow`] this one plan.
    pub fn plan_for_workers(&self) -> &Plan {
        &self.plan
    }

    pub fn follow(&mut self, plan: Plan) {
        self.plan = plan;
    }

    /// The tests that a file would have given, if it need not be imported.
    pub fn skipped_file(&self, file: &str) -> Option<&[String]> {
        self.plan.skip_files.get(file).map(Vec::as_slice)
    }

    /// The indexes of those of the collected `tests` that run, in the order in which they do.
    pub fn choose(&self, tests: &[String]) -> Vec<usize> {
        let runs =
            |test: &str| !self.plan.skip_tests.contains(test) && self.session.is_in_shard(test);
        let mut chosen: Vec<usize> =
            (0..tests.len()).filter(|&index| runs(&tests[index])).collect();
        if let Some(order) = &self.plan.order {
            let ranks: FxHashMap<&String, usize> = order.iter().zip(0..).collect();
            // A test that the plan does not know has no rank, which sorts first.
            chosen.sort_by_key(|&index| ranks.get(&tests[index]));
        }
        chosen
    }

    /// Makes the tests that `journal` has chosen due until it is settled.
    pub fn begin_tests(&self, journal: &mut Journal) -> Result<()> {
        self.session.begin_tests(&self.begun.as_ref().ok_or_else(not_begun)?.source, journal)
    }

    /// Takes one report, as JSON, for each process that ran tests, and the files that the runner has
    /// yet to write.
    pub fn record(
        &mut self,
        journal: &mut Journal,
        reports: &[String],
        late_outputs: Vec<String>,
    ) -> Result<Recorded> {
        let (mut readable, mut warnings) = (Vec::new(), Vec::new());
        for json in reports {
            match Report::parse(json) {
                Ok(report) => readable.push(report),
                Err(why) => warnings.push(format!(
                    "some tests will run again; the tracer's report of them is invalid: {why}"
                )),
            }
        }
        // Only the process that ran a test can see a failed try that a plugin kept quiet about.
        for result in
            readable.iter().flat_map(|report| &report.results).filter(|result| result.failed)
        {
            journal.add(Event::Result(TestResult::new(&result.id, Outcome::Failed, 0.0)));
        }
        let project = self.session.project().clone();
        let Begun { source, concealer, occasion, is_idle } =
            self.begun.as_mut().ok_or_else(not_begun)?;
        if *is_idle {
            // What a worker traced is not whole without its controller's part.
            readable.clear();
        }
        let searched = source.context.folders();
        source.context.found_path =
            found_folders(project.root(), &source.context.found_path, &readable);
        if source.context.folders() != searched {
            source.packages = Packages::read(&project, &source.context.folders())?;
            self.session.forget_probes(&|id| {
                id.starts_with(ids::PACKAGE) || id.starts_with(ids::DISTRIBUTION)
            });
        }
        source.context.store(&project, concealer)?;
        if let Some(found) = readable.iter().find_map(|report| report.candidates.as_ref()) {
            discovery::remember_test_files(&project, &source.scan, &self.folder, found)?;
        }
        let is_watched =
            readable.len() == reports.len() && readable.iter().all(|report| report.watched);
        warnings.extend(watching::remember_disturbed(&project, &readable)?);
        let mut traces = project.retrying(|| {
            traces::traces(&project, &source.scan, &readable, &self.filter, is_watched)
        })?;
        traces.late_outputs = late_outputs;
        self.session.record(source, &traces, journal)?;
        let results = journal.reconciled(Runner::Pytest, Exit::Success).results;
        let mut notes = self.session.audit(&results);
        if !*is_idle {
            idling::remember(&project, *occasion, &readable, &results)?;
        } else if !journal.chosen().is_empty() {
            idling::forget(&project)?;
            notes.push("no test was expected to run, so none was traced; these run again".into());
        }
        Ok(Recorded { notes, warnings })
    }

    pub fn summary(&self, chosen: &[String], passed_over: &[String]) -> Summary {
        self.session.summary(&Choice { chosen, passed_over, noun: "test", has_run: true })
    }
}

/// Keeps the plan from leaving out a test file whose import bears on others: by its effects, or by a
/// name that pytest may refuse to import twice.
fn import_what_others_feel(plan: &mut Plan, scan: &Scan) -> Result<()> {
    let mut imported = FxHashSet::default();
    for file in scan.files.iter().filter(|file| is_test_file(&file.path)) {
        if !plan.skip_files.contains_key(&file.path) {
            imported.insert(module_name(scan, &file.path));
        } else if Notes::of(file)?.loading != Loading::Private {
            plan.skip_files.remove(&file.path);
        }
    }
    plan.skip_files.retain(|path, _| !imported.contains(module_name(scan, path)));
    Ok(())
}

/// A file's path from the folder above its outermost package.
fn module_name<'p>(scan: &Scan, path: &'p str) -> &'p str {
    let mut folders = path.rmatch_indices('/').map(|(end, _)| end);
    let above = folders.find(|&end| scan.file(&paths::join(&path[..end], "__init__.py")).is_none());
    above.map_or(path, |end| &path[end + 1..])
}

/// The folders outside the project that this run or `earlier` ones loaded modules from, and that the
/// next run may search too.
fn found_folders(root: &Path, earlier: &[String], reports: &[Report]) -> Vec<String> {
    let temporary = paths::temporary_folders();
    let full = |path: &str| paths::tidy(&root.join(path));
    let written = reports.iter().flat_map(|report| &report.items).filter_map(|item| match item {
        Item::Wrote(path) => Some(full(path)),
        _ => None,
    });
    let written: BTreeSet<PathBuf> = written.collect();
    // A test's own temporary folder has another name next time.
    let is_scratch = |folder: &Path| {
        temporary.iter().any(|temporary| folder.starts_with(temporary))
            && folder.ancestors().any(|above| written.contains(above) && !root.starts_with(above))
    };
    let lasts = |folder: &&String| full(folder).is_dir() && !is_scratch(&full(folder));
    let found = reports.iter().flat_map(|report| &report.found_path).chain(earlier);
    Vec::from_iter(BTreeSet::from_iter(found.filter(lasts).cloned()))
}
