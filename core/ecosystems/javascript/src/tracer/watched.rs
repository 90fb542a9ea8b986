//! Sorts what the process watcher saw, and keeps what the recorder and the scan do not cover.
//!
//! The recorder puts each test file in a scope. What happens in none is the runner's, and counts for
//! all. Node's own processes open every source and try many names for each import, so most of their
//! events say nothing new. Those of any other program all count.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use rustc_hash::{FxHashMap, FxHashSet};
use testwake_ecosystem::watching::watch::{Action, Event, FileKind, ProcessId, Report};
use testwake_ecosystem::watching::{Watched, observe};
use testwake_model::ids::is_outside;
use testwake_project::paths;

use super::trace::{Trace, read};
use crate::analysis::{self, Facts};
use crate::source::{NodeSource, configuration};

/// Ends the scope of a program that no recorder follows.
const PROGRAM: &str = "+program";
/// The owner of what is in no test file's scope.
pub const RUNNER: &str = "";

/// What was done in each scope.
pub type ByOwner = BTreeMap<String, Watched<String>>;

pub fn owner_of(event: &Event) -> &str {
    event.scope.first().map_or(RUNNER, |scope| scope.strip_suffix(PROGRAM).unwrap_or(scope))
}

pub fn is_of_program(event: &Event) -> bool {
    event.scope.iter().any(|scope| scope.ends_with(PROGRAM))
}

/// The processes in which one of several test files loaded a native addon. It stays loaded, and may
/// keep what it has read for the others.
fn addon_hosts(report: &Report) -> FxHashSet<ProcessId> {
    let (mut first_owners, mut shared, mut hosts) =
        (FxHashMap::default(), FxHashSet::default(), FxHashSet::default());
    for event in report.events.iter().filter(|event| owner_of(event) != RUNNER) {
        if *first_owners.entry(event.process).or_insert(owner_of(event)) != owner_of(event) {
            shared.insert(event.process);
        }
        if matches!(&event.action, Action::Read(path) if path.extension() == Some("node".as_ref()))
        {
            hosts.insert(event.process);
        }
    }
    hosts.retain(|process| shared.contains(process));
    hosts
}

/// Tells which events of Node's processes are news.
pub struct Sieve<'a> {
    source: &'a NodeSource,
    /// Where the run's traces are.
    folder: &'a Path,
    /// The root, or the top of its repository.
    top: &'a Path,
    /// The folders that the runner keeps for itself.
    caches: &'a [PathBuf],
    /// Whether the runner may have walked the project to find its sources.
    crawls: bool,
    /// For each owner, the paths that its traces have.
    recorded: FxHashMap<String, FxHashSet<PathBuf>>,
    /// The modules that any test file loaded, and the same without their extensions.
    modules: FxHashSet<PathBuf>,
    stems: FxHashSet<PathBuf>,
}

impl<'a> Sieve<'a> {
    pub fn new(
        source: &'a NodeSource,
        folder: &'a Path,
        caches: &'a [PathBuf],
        crawls: bool,
    ) -> Self {
        let root = source.project.root();
        let top = paths::repository_top(root).unwrap_or(root);
        let (recorded, modules, stems) = Default::default();
        Self { source, folder, top, caches, crawls, recorded, modules, stems }
    }

    /// Takes note of the trace of a test file, or of the main process.
    pub fn add(&mut self, trace: &Trace) {
        let scope = trace.scope.as_deref().unwrap_or(RUNNER);
        self.add_for(scope, trace);
        // A worker thread's asynchronous calls run on threads that are in no scope.
        if trace.in_thread {
            self.add_for(RUNNER, trace);
        }
    }

    fn add_for(&mut self, owner: &str, trace: &Trace) {
        let real = |path: &PathBuf| paths::through_links(path).unwrap_or_else(|| path.clone());
        let used = [
            &trace.read,
            &trace.typed,
            &trace.probed,
            &trace.listed,
            &trace.walked,
            &trace.written,
        ];
        let used = used.into_iter().flatten().flat_map(|path| [path.clone(), real(path)]);
        self.recorded.entry(owner.to_owned()).or_default().extend(used);
        let scripts = trace.scripts.iter().map(|script| &script.path);
        for module in scripts.chain(&trace.loaded).chain(&trace.served).chain(&trace.tools) {
            if self.modules.insert(module.clone()) {
                self.stems.insert(module.with_extension(""));
            }
        }
        for name in &trace.children {
            read::<Trace>(&self.folder.join(name)).inspect(|child| self.add_for(owner, child));
        }
    }

    pub fn is_module(&self, path: &Path) -> bool {
        self.modules.contains(path)
    }

    /// What each owner did, or `None` if events may be missing.
    pub fn sort(&self, mut report: Report) -> Option<ByOwner> {
        let crawled = if self.crawls { self.crawled(&report) } else { BTreeSet::new() };
        let hosts = addon_hosts(&report);
        report.events.retain(|event| is_of_program(event) || self.is_news(event, &crawled));
        for event in report.events.iter_mut().filter(|event| hosts.contains(&event.process)) {
            event.scope.clear();
        }
        observe(&report, |event| owner_of(event).to_owned())
    }

    /// The folders that the runner listed on its way down from one that has sources below it.
    fn crawled(&self, report: &Report) -> BTreeSet<PathBuf> {
        let (root, files) = (self.source.project.root(), &self.source.scan.files);
        let with_sources: FxHashSet<&str> =
            files.iter().flat_map(|file| paths::folders_of(&file.path)).chain(["."]).collect();
        let listed = report.events.iter().filter_map(|event| match &event.action {
            Action::Listed(folder) if owner_of(event) == RUNNER => Some(folder),
            _ => None,
        });
        let mut crawled = BTreeSet::new();
        for folder in BTreeSet::from_iter(listed) {
            let is_below = folder.parent().is_some_and(|parent| crawled.contains(parent));
            if is_below || with_sources.contains(&*paths::relative(root, folder)) {
                crawled.insert(folder.clone());
            }
        }
        crawled
    }

    pub fn is_news(&self, event: &Event, crawled: &BTreeSet<PathBuf>) -> bool {
        let owner = owner_of(event);
        let is_unrecorded = |path: &PathBuf| {
            self.is_projects(path)
                && !self.recorded.get(owner).is_some_and(|own| own.contains(path))
        };
        let is_data = |path: &PathBuf| is_unrecorded(path) && !self.is_code(path);
        match &event.action {
            Action::Read(path) if owner == RUNNER && self.may_give_types(path) => {
                is_unrecorded(path)
            }
            Action::Read(path) | Action::Executed(path) | Action::Followed(path) => is_data(path),
            Action::LookedFor { path, found: None } => is_data(path) && !self.may_be_import(path),
            // Whatever is opened has its folders looked at first.
            Action::LookedFor { found: Some(FileKind::Folder), .. } => false,
            Action::LookedFor { path, .. } => {
                let is_crawled = || path.parent().is_some_and(|folder| crawled.contains(folder));
                is_data(path) && !(owner == RUNNER && is_crawled())
            }
            Action::Listed(folder) if owner == RUNNER => {
                is_unrecorded(folder) && !crawled.contains(folder)
            }
            Action::Listed(path)
            | Action::Wrote { path, .. }
            | Action::Created(path)
            | Action::Removed(path)
            | Action::Renamed { to: path, .. } => is_unrecorded(path),
            Action::Connected { .. } | Action::Lost(_) | Action::Disturbed(_) => true,
        }
    }

    /// Installed packages have probes, and the recorder sees what is read beyond the repository.
    fn is_projects(&self, path: &Path) -> bool {
        let Ok(inner) = path.strip_prefix(self.top) else { return false };
        !inner.iter().any(|name| name == "node_modules" || name == ".git")
            && !path.starts_with(self.folder)
            && !self.caches.iter().any(|cache| path.starts_with(cache))
    }

    /// Whether a trace, the scan or a unit of configuration says which tests a file matters to.
    fn is_code(&self, path: &Path) -> bool {
        let id = paths::relative(self.source.project.root(), path);
        self.is_module(path)
            || self.source.scan.file(&id).is_some()
            || configuration::is_probed(&id)
            || configuration::is_configuration(self.source.runner, &id)
    }

    /// Whether the runner may have opened a source for its types, as Vue's compiler does for those of
    /// props. One with functions is left out, since a tool such as Tailwind opens every source.
    fn may_give_types(&self, path: &Path) -> bool {
        let NodeSource { project, scan, .. } = self.source;
        let has_no_functions = || {
            let file = scan.file(&paths::relative(project.root(), path));
            let facts = file.and_then(|file| project.page::<Facts>(file.facts).ok());
            facts.is_some_and(|facts| !facts.has_functions())
        };
        !self.crawls && !self.is_module(path) && has_no_functions()
    }

    /// Whether an absent path is one that a resolver tries. The scan tells when such a file appears.
    fn may_be_import(&self, path: &Path) -> bool {
        let id = paths::relative(self.source.project.root(), path);
        let is_stem = |stem: &Path| {
            self.stems.contains(stem)
                || self.is_module(stem)
                || self.stems.contains(&stem.join("index"))
        };
        is_outside(&id)
            || analysis::is_source(&id)
            || path.iter().any(|name| name == "__mocks__")
            || is_stem(path)
            || is_stem(&path.with_extension(""))
    }
}
