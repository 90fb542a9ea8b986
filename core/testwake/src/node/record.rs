//! Keeps a run's journal, and hands the passes that it proves to the store with their traces.
//!
//! A store that fails here is only a warning: the journal needs none, and the tests stay due.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::endings::Ended;
use super::report::{Ending, Report};
use super::traces::Traces;
use super::{Run, id_of};
use crate::runners::Exit;
use crate::traced::{self, Findings};
use crate::words::some;
use crate::{Error, Event, Outcome, Result, Runner, TestResult};

fn not_recorded(error: Error) -> String {
    format!("warning: this run is not recorded: {error}")
}

impl Run {
    /// Takes the files that are about to run, which are due from now until the run is settled.
    /// Like the steps that follow, it returns lines for the user.
    pub fn begin(&mut self, files: &[PathBuf]) -> Vec<String> {
        let tests: BTreeSet<String> = files.iter().map(|file| id_of(&self.root, file)).collect();
        let passed_over = self.found.saturating_sub(tests.len());
        self.journal.add(Event::Chosen { tests: Vec::from_iter(tests), passed_over });
        let begun = self.traced.as_ref().map(|traced| traced.begin_tests(&mut self.journal));
        Vec::from_iter(begun.and_then(Result::err).map(not_recorded))
    }

    /// Notes that a file starts in the runner's own process, so that a crash is put down to it.
    pub fn enter(&mut self, file: &Path) {
        self.journal.add(Event::Started(id_of(&self.root, file)));
    }

    /// Notes that such a file has ended. Its duration comes with the report.
    pub fn leave(&mut self, file: &Path, ending: &Ending) {
        let result = TestResult::new(id_of(&self.root, file), ending.outcome(), 0.0);
        self.journal.add(Event::Result(result));
    }

    /// Takes the results, and stores the passes. They count once the run is settled.
    pub fn record(&mut self, report: &Report) -> Vec<String> {
        let ended = Ended::all(report, &self.root, self.folder.path());
        self.add_results(report, &ended);
        let Some(traced) = &mut self.traced else { return Vec::new() };
        let reconciled = self.journal.reconciled(self.runner, Exit::Success);
        let mut notes = traced.audit(&reconciled.results);
        if !notes.is_empty() && (!reconciled.sound || !reconciled.missing.is_empty()) {
            notes.push("audit: the run was not complete, so there may be further misses".into());
        }

        let untraced = ended.iter().filter(|file| file.has_passed_whole() && !file.is_traced());
        let untraced: Vec<String> = untraced.map(|file| file.result.id.clone()).collect();
        if !untraced.is_empty() {
            notes.push(format!("no trace came from {}, so it stays due", some(&untraced)));
        }
        let is_proven = |file: &Ended<'_>| {
            file.has_passed_whole() && file.is_traced() && reconciled.proves(&file.result.id)
        };
        let proven = ended.iter().filter(|file| self.journal.has_begun() && is_proven(file));
        let passed: BTreeSet<String> = proven.map(|file| file.result.id.clone()).collect();
        let showed = Showed { report, ended, passed: &passed, folder: self.folder.path() };
        match showed.store(traced, self.all_files.as_deref()) {
            Ok(()) => self.journal.add(Event::Recorded(Vec::from_iter(passed))),
            Err(error) => notes.push(not_recorded(error)),
        }
        notes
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

/// What a run showed.
struct Showed<'a> {
    report: &'a Report,
    ended: Vec<Ended<'a>>,
    passed: &'a BTreeSet<String>,
    /// Where its traces are.
    folder: &'a Path,
}

impl Showed<'_> {
    fn store(&self, traced: &mut traced::Run, all_files: Option<&[String]>) -> Result<()> {
        let workspace = traced.workspace.clone();
        let edges = workspace.retrying(|| self.edges(traced))?;
        let later = self.report.outputs.iter().map(|file| id_of(workspace.root(), file));
        let later: Vec<String> = later.filter(|file| !edges.written.contains(file)).collect();
        let written: BTreeSet<&str> = edges.written.iter().chain(&later).map(|it| &**it).collect();
        traced.learn(&written, &later)?;
        all_files.map(|files| workspace.remember_test_files(&traced.present, files)).transpose()?;
        let findings = Findings {
            ids: &edges.ids,
            probes: &edges.probes,
            shared: &edges.shared,
            known: traced.present.candidates.iter().map(String::as_str).collect(),
            removed: Vec::new(),
            collected: Vec::new(),
            passes: edges.tests.iter().map(|(id, trace)| (id.as_str(), trace.as_slice())).collect(),
        };
        if !self.report.files.is_empty() {
            workspace.retrying(|| traced.add_evidence(&findings, &written))?;
        }
        traced.move_forward()
    }

    fn edges(&self, traced: &traced::Run) -> Result<Edges> {
        let mut traces = Traces::new(&traced.workspace, &traced.present, self.folder);
        let mut tests = BTreeMap::new();
        traces.add_session(self.report.session.as_deref())?;
        for ended in &self.ended {
            ended.traces.iter().try_for_each(|trace| traces.add_common(trace))?;
            let id = &ended.result.id;
            if self.passed.contains(id) {
                tests.insert(id.clone(), traces.test(id, &ended.traces, ended.file.types)?);
            }
        }
        let Traces { naming, shared, written, .. } = traces;
        Ok(Edges { ids: naming.ids, probes: naming.probes, shared, written, tests })
    }
}

/// What [`Traces`] leaves.
struct Edges {
    ids: Vec<String>,
    probes: BTreeSet<String>,
    shared: rustc_hash::FxHashSet<(u32, u32)>,
    written: BTreeSet<String>,
    tests: BTreeMap<String, Vec<u32>>,
}
