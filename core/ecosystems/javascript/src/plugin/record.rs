//! Keeps a run's journal, and hands the passes that it proves to the store with their traces.
//!
//! A store that fails here is only a warning: the journal needs none, and the tests stay due.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use testwake_ecosystem::reconciling::Event;
use testwake_model::words::some;
use testwake_model::{Error, Observation, Outcome, Result, TestResult, Traces};
use testwake_policy::Runner;
use testwake_project::process::Exit;

use super::endings::{Ended, TestTraces};
use super::report::Report;
use super::{Run, id_of};
use crate::source::NodeSource;
use crate::tracer::Tracer;
use crate::tracer::trace::Ending;
use crate::tracer::watched::ByOwner;

fn not_recorded(error: Error) -> String {
    format!("warning: this run is not recorded: {error}")
}

impl Run {
    /// Takes the files that are about to run, which are due from now until the run is settled.
    /// Like the steps that follow, it returns lines for the user.
    pub fn begin(&mut self, files: &[PathBuf]) -> Vec<String> {
        let tests: BTreeSet<String> = files.iter().map(|file| id_of(&self.root, file)).collect();
        let passed_over = self.found.saturating_sub(tests.len());
        self.journal.add(Event::Chosen { tests: Vec::from_iter(tests.clone()), passed_over });
        self.key_by_types(&tests);
        let begun =
            self.source.as_ref().map(|source| self.session.begin_tests(source, &mut self.journal));
        let begun = begun.unwrap_or(Ok(())).and_then(|()| self.prepare_watch(&tests));
        match begun {
            Err(error) => vec![not_recorded(error)],
            // node:test is a process of its own, which its adapter starts watched.
            Ok(()) if self.is_watched() && self.runner != Runner::Node => self.attach(),
            Ok(()) => Vec::new(),
        }
    }

    /// Notes that a file starts in the runner's own process, so that a crash is put down to it.
    pub fn enter(&mut self, file: &Path) {
        self.has_run_here = true;
        self.journal.add(Event::Started(id_of(&self.root, file)));
    }

    /// Notes that such a file has ended. Its duration comes with the report.
    pub fn leave(&mut self, file: &Path, ending: &Ending) {
        let result = TestResult::new(id_of(&self.root, file), ending.outcome(), 0.0);
        self.journal.add(Event::Result(result));
    }

    /// Takes the results, and stores the passes. They count once the run is settled.
    pub fn record(&mut self, report: &Report) -> Vec<String> {
        self.collect();
        let TestTraces { by_test, has_unreadable } =
            TestTraces::read(&self.root, self.folder.path());
        let ended = Ended::all(report, &self.root, by_test);
        self.add_results(report, &ended);
        let reconciled = self.journal.reconciled(self.runner, Exit::Success);
        let mut notes = self.session.audit(&reconciled.results);
        if !notes.is_empty() && (!reconciled.sound || !reconciled.missing.is_empty()) {
            notes.push("audit: the run was not complete, so there may be further misses".into());
        }

        if self.source.is_none() {
            return notes;
        }
        let untraced = ended.iter().filter(|file| file.has_passed_whole() && !file.is_traced());
        let untraced: Vec<String> = untraced.map(|file| file.result.id.clone()).collect();
        if !untraced.is_empty() {
            notes.push(format!("no trace came from {}, so it stays due", some(&untraced)));
        }
        notes.extend(self.store_suspects(&ended).unwrap_or_else(|error| Some(not_recorded(error))));
        notes.extend(self.store(report, &ended, has_unreadable).err().map(not_recorded));
        if self.stays_loaded {
            let traces = Vec::from_iter(ended.iter().flat_map(|file| &file.traces));
            self.hold(report, &traces, &self.read_by_transforms());
        }
        notes
    }

    fn store(&mut self, report: &Report, ended: &[Ended<'_>], has_unreadable: bool) -> Result<()> {
        let Some(source) = &self.source else { return Ok(()) };
        let folder = self.folder.path();
        let watched = self.watched.take().zip(self.transforms.take());
        let watched = watched
            .map(|(events, transforms)| transforms.add_run(source, folder, report, ended, events));
        let watched = watched.transpose()?.flatten();
        let mut traces = source
            .project
            .retrying(|| observed(source, folder, report, ended, watched.as_ref()))?;
        if has_unreadable {
            traces.claims.clear();
        }
        for observation in traces.observations() {
            if let Observation::Wrote(path) = observation {
                self.written.insert(path.clone());
            }
        }
        self.written.extend(traces.late_outputs.iter().cloned());
        // The program selects under the stored options, which must be those of a fresh process.
        if !self.is_outdated {
            source.context.store(&source.project, self.runner, &self.environment, source)?;
        }
        if self.has_found_all {
            source.store_uncollected()?;
        }
        self.session.record(source, &traces, &mut self.journal)
    }

    fn add_results(&mut self, report: &Report, ended: &[Ended<'_>]) {
        let has_failed = |file: &Ended<'_>| file.result.outcome == Outcome::Failed;
        let is_red = ended.iter().any(has_failed);
        for file in ended {
            if file.is_finished || has_failed(file) {
                self.journal.add(Event::Result(file.result.clone()));
            } else if !report.stopped {
                let error = format!("{} ended before all its tests had", file.result.id);
                self.journal.add(Event::Error(error));
            }
        }
        if report.stopped && !is_red {
            self.journal.add(Event::Interrupted);
        }
        report.problems.iter().for_each(|it| self.journal.add(Event::Problem(it.clone())));
    }

    /// Ends the run as the runner's process does, with the `problems` that came after its results.
    /// Returns why a runner that means to exit 0 must not, unless `run` or the gate will say so.
    pub fn settle(mut self, status: i32, problems: Vec<String>) -> Settled {
        problems.into_iter().for_each(|problem| self.journal.add(Event::Problem(problem)));
        // A wrapper may keep the status from our caller. For node:test, it is the caller's own.
        let is_sound = |exit| self.journal.reconciled(self.runner, exit).sound;
        let may_be_hidden = status != 0 && self.reports_to_caller && self.runner != Runner::Node;
        if may_be_hidden && is_sound(Exit::Success) && !is_sound(Exit::Code(status)) {
            let problem = format!("{} itself ended with status {status}", self.runner.as_str());
            self.journal.add(Event::Problem(problem));
        }
        self.journal.add(Event::Finished);
        let objects = status == 0 && !self.reports_to_caller;
        let objections = if objects { self.journal.objections(self.runner) } else { Vec::new() };
        let failure = self.journal.settle(self.runner, status).err();
        Settled { objections, notes: Vec::from_iter(failure.map(not_recorded)) }
    }
}

#[derive(serde::Serialize)]
pub struct Settled {
    pub(crate) objections: Vec<String>,
    pub(crate) notes: Vec<String>,
}

/// What the traces in `folder` say of the run, and of each file that passed whole.
fn observed(
    source: &NodeSource,
    folder: &Path,
    report: &Report,
    ended: &[Ended<'_>],
    watched: Option<&ByOwner>,
) -> Result<Traces> {
    let mut tracer = Tracer::new(source, folder, watched);
    tracer.add_session(report.session.as_deref(), &report.early)?;
    for file in ended {
        file.traces.iter().try_for_each(|trace| tracer.add_common(trace))?;
        if file.has_passed_whole() && file.is_traced() {
            tracer.add_test(&file.result.id, &file.traces, file.file.types)?;
        }
    }
    let mut traces = tracer.finish();
    let outputs = report.outputs.iter().map(|file| id_of(source.project.root(), file));
    traces.late_outputs = outputs.collect();
    // A run of no file has nothing new to store, and should end quickly.
    if !report.files.is_empty() {
        traces.found = source.found.clone();
    }
    Ok(traces)
}
