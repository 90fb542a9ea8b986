//! Starts the watch of a run, and keeps what one watched run must tell the next.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::OnceLock;

use serde::{Deserialize, Serialize};
use testwake_ecosystem::watching::watch::{self, Action, Report, Unavailable, Watch};
use testwake_ecosystem::watching::{Watched, notice, options};
use testwake_graph::Digest;
use testwake_model::words::some;
use testwake_model::{Observation, Outcome, Result};
use testwake_project::{paths, tree};

use super::Run;
use super::endings::{Ended, TestTraces};
use crate::source::{NodeSource, settings};
use crate::tracer::trace::{Trace, read};
use crate::tracer::watched::{ByOwner, RUNNER, Sieve, is_of_program, owner_of};

/// A process can be attached only once, and for good. Watch mode has many runs in it.
static OWN_WATCH: OnceLock<Result<Watch, Unavailable>> = OnceLock::new();

/// A transform whose result is cached reads nothing. So a watched run uses only the results of runs
/// whose reads are known, and depends on those reads too.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Transforms {
    /// Is part of the key of each cached result. In the store, a space and the digest of the inputs
    /// follow it.
    key: String,
    /// The project's files that the runner has read under that key, and the folders that it listed.
    read: BTreeSet<String>,
    listed: BTreeSet<String>,
}

impl Transforms {
    /// Leaves a new key in the store, in case this run fills the cache and is never recorded.
    fn take(source: &NodeSource, folder: &Path) -> Result<Self> {
        let setting = settings::transforms(source.runner);
        let new_key = |purpose: &str| Digest::of_value(&(folder.to_string_lossy(), purpose));
        let mut this: Self = source.project.setting(setting)?.unwrap_or_default();
        // The runners do not know what a transform read, and would use its result after an edit.
        let valid = this.key.strip_suffix(&this.inputs(source)).map(str::to_owned);
        this.key = valid.unwrap_or_else(|| new_key("first").to_string());
        source.project.set(setting, &Self { key: new_key("next").to_string(), ..this.clone() })?;
        Ok(this)
    }

    /// What follows the key in the store. It changes with the files that were read or listed.
    fn inputs(&self, source: &NodeSource) -> String {
        let content = |id: &String| tree::find(&source.scan.tree, id).map(|file| file.content);
        let contents = Vec::from_iter(self.read.iter().map(content));
        let names = Vec::from_iter(self.listed.iter().flat_map(|folder| source.files_in(folder)));
        format!(" {}", Digest::of_value(&(contents, names)))
    }

    /// Sorts the `events` of a run. The runner's are stored, and joined by those of earlier runs.
    pub fn add_run(
        mut self,
        source: &NodeSource,
        folder: &Path,
        report: &super::Report,
        ended: &[Ended<'_>],
        events: Report,
    ) -> Result<Option<ByOwner>> {
        let mut sieve = Sieve::new(source, folder, &report.caches, report.crawls);
        let session = report.session.as_ref().and_then(|name| read::<Trace>(&folder.join(name)));
        ended
            .iter()
            .flat_map(|file| &file.traces)
            .chain(&session)
            .for_each(|trace| sieve.add(trace));
        let root = source.project.root();
        // Global setup's programs run every time, so nothing of theirs need be kept.
        for event in events.events.iter().filter(|event| event.scope.is_empty()) {
            if let Action::Read(path) = &event.action
                && sieve.is_news(event, &BTreeSet::new())
            {
                self.read.insert(paths::relative(root, path));
            }
        }
        // The recorder of the main process sees what the project's own plugins read.
        if let Some(Trace { read, typed, listed, .. }) = &session {
            self.read.extend(read.iter().chain(typed).map(|path| paths::relative(root, path)));
            self.listed.extend(listed.iter().map(|path| paths::relative(root, path)));
        }
        let Some(mut watched) = sieve.sort(events) else { return Ok(None) };
        let runner = watched
            .entry(RUNNER.to_owned())
            .or_insert(Watched { observations: Vec::new(), suppliers: BTreeSet::new() });
        for observation in &runner.observations {
            if let Observation::Listed(path) = observation {
                self.listed.insert(paths::relative(root, Path::new(path)));
            }
        }
        // Only the tree's names may be stored as they are.
        self.listed.retain(|folder| source.files_in(folder).next().is_some());
        self.read.retain(|id| tree::find(&source.scan.tree, id).is_some());
        let full = |id: &String| paths::tidy(&root.join(id)).to_string_lossy().into_owned();
        runner.observations.extend(self.read.iter().map(full).map(Observation::Read));
        runner.observations.extend(self.listed.iter().map(full).map(Observation::Listed));
        // A module is opened to be loaded too, so it is not kept. The next run then transforms
        // afresh, and shows whether it is still read as data.
        let count = self.read.len();
        self.read.retain(|id| !sieve.is_module(&root.join(id)));
        if self.read.len() == count {
            self.key += &self.inputs(source);
        }
        source.project.set(settings::transforms(source.runner), &self)?;
        Ok(Some(watched))
    }
}

/// The test files that failed, perhaps because they were watched.
#[derive(Default, Serialize, Deserialize)]
struct Suspects {
    /// They did something that works differently under the watcher, and will do so again.
    lasting: BTreeSet<String>,
    passing: BTreeSet<String>,
}

impl Run {
    /// Decides whether `tests` are watched.
    pub(super) fn prepare_watch(&mut self, tests: &BTreeSet<String>) -> Result<()> {
        let wanted = self.source.as_ref().filter(|_| !tests.is_empty() && self.session.may_watch());
        let Some(source) = wanted else { return Ok(()) };
        let Suspects { lasting, passing } = self.suspects()?;
        if lasting.is_disjoint(tests) && passing.is_disjoint(tests) {
            self.transforms = Some(Transforms::take(source, self.folder.path())?);
        }
        Ok(())
    }

    pub(crate) fn is_watched(&self) -> bool {
        self.transforms.is_some()
    }

    /// Text for the keys of the runner's cache of transforms.
    pub fn cache_key(&self) -> String {
        let watched = self.transforms.as_ref().map_or("", |transforms| &transforms.key);
        format!("{}{watched}", self.transformers)
    }

    /// The ids of the files that the transforms of watched runs have read.
    pub(super) fn read_by_transforms(&self) -> Vec<String> {
        let stored = self.session.project().setting(settings::transforms(self.runner));
        stored.ok().flatten().map_or_else(Vec::new, |it: Transforms| Vec::from_iter(it.read))
    }

    /// Watches this process from now on. The runner has crawled the project already.
    pub(super) fn attach(&mut self) -> Vec<String> {
        match OWN_WATCH.get_or_init(|| watch::attach(&options(&self.root))) {
            Ok(watch) => {
                // What happened between two runs belongs to neither.
                watch.collect();
                Vec::new()
            }
            Err(why) => self.take_watched(Err(why.clone())),
        }
    }

    pub(super) fn collect(&mut self) {
        if self.is_watched() && self.watched.is_none() {
            self.watched = OWN_WATCH.get().and_then(|own| own.as_ref().ok()).map(Watch::collect);
        }
    }

    /// Takes the report of a runner that was started watched.
    pub(crate) fn take_watched(&mut self, report: Result<Report, Unavailable>) -> Vec<String> {
        let why = report.map(|report| self.watched = Some(report)).err();
        let Some(why) = why else { return Vec::new() };
        self.stop_watching();
        Vec::from_iter(notice(self.session.project(), &why).ok().flatten())
    }

    pub(crate) fn stop_watching(&mut self) {
        (self.transforms, self.watched) = (None, None);
    }

    /// Whether a file of `report` may have failed only because it was watched.
    pub(crate) fn may_have_disturbed(&self, report: &super::Report) -> bool {
        self.watched.as_ref().is_some_and(Report::may_have_disturbed) && {
            let traces = TestTraces::read(&self.root, self.folder.path()).by_test;
            let found = self.new_suspects(&Ended::all(report, &self.root, traces));
            !found.lasting.is_empty() || !found.passing.is_empty()
        }
    }

    fn suspects(&self) -> Result<Suspects> {
        Ok(self.session.project().setting(settings::suspects(self.runner))?.unwrap_or_default())
    }

    fn new_suspects(&self, ended: &[Ended<'_>]) -> Suspects {
        let mut suspects = Suspects::default();
        let Some(report) = &self.watched else { return suspects };
        for file in ended.iter().filter(|file| file.result.outcome == Outcome::Failed) {
            let scopes =
                Vec::from_iter(file.traces.iter().filter_map(|trace| trace.scope.as_deref()));
            let own = || report.events.iter().filter(|event| scopes.contains(&owner_of(event)));
            // Node repeats a call that a signal has interrupted. Another program may not.
            let may_be_cut_short = report.interrupted > 0 && own().any(is_of_program);
            if own().any(|event| matches!(event.action, Action::Disturbed(_))) {
                suspects.lasting.insert(file.result.id.clone());
            } else if may_be_cut_short || report.lost.is_some() {
                suspects.passing.insert(file.result.id.clone());
            }
        }
        suspects
    }

    /// Notes which files must next run unwatched, and returns a line for the user about new ones.
    pub(super) fn store_suspects(&self, ended: &[Ended<'_>]) -> Result<Option<String>> {
        let (mut suspects, new) = (self.suspects()?, self.new_suspects(ended));
        let names = Vec::from_iter(new.lasting.union(&new.passing).cloned());
        if names.is_empty() && suspects.lasting.is_empty() && suspects.passing.is_empty() {
            return Ok(None);
        }
        for file in ended {
            suspects.passing.remove(&file.result.id);
            // It fails unwatched too.
            if file.result.outcome == Outcome::Failed {
                suspects.lasting.remove(&file.result.id);
            }
        }
        suspects.lasting.extend(new.lasting);
        suspects.passing.extend(new.passing);
        self.session.project().set(settings::suspects(self.runner), &suspects)?;
        Ok((!names.is_empty()).then(|| {
            format!("{} may have failed for being watched, so its next run is not", some(&names))
        }))
    }
}
