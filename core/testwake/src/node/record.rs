//! Decides how each test file ended, and hands that to the store with its trace.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::report::{Ending, Report, TestFile, Trace};
use super::traces::{Traces, read};
use super::{Run, id_of};
use crate::traced::{self, Findings};
use crate::{Event, Journal, Outcome, Result, TestResult};

/// Starts the name of a test file's trace.
const TEST: &str = "test-";

#[derive(Serialize)]
pub struct Recorded {
    /// Lines for the user.
    pub(crate) notes: Vec<String>,
}

/// A test file that has ended.
struct Ended<'a> {
    id: String,
    file: &'a TestFile,
    ending: Ending,
    traces: Vec<Trace>,
}

impl Ended<'_> {
    fn is_traced(&self) -> bool {
        self.traces.len() >= self.file.traces
    }

    fn result(&self) -> TestResult {
        let outcome = match self.ending {
            Ending { failed: true, .. } => Outcome::Failed,
            Ending { partial: true, .. } if !self.is_traced() => Outcome::Skipped,
            _ => Outcome::Passed,
        };
        TestResult::new(&self.id, outcome, self.ending.seconds.into())
    }
}

/// Whether a test file's text may single out some of its tests.
fn has_focus(text: &str) -> bool {
    let starts_word = |at: usize| !text[..at].ends_with(|it: char| it.is_alphanumeric());
    [".only(", ".only.", "only: true"].iter().any(|it| text.contains(it))
        || ["fit(", "fit.", "fdescribe(", "fdescribe."]
            .iter()
            .any(|it| text.match_indices(it).any(|(at, _)| starts_word(at)))
}

impl Run {
    /// Stores what the run showed.
    pub fn record(&mut self, report: &Report) -> Result<Recorded> {
        let root = self.traced.workspace.root().to_owned();
        let ended = self.ended(report);
        let results: Vec<_> = ended.iter().map(Ended::result).collect();
        let mut journal = Journal::new(self.traced.orders.as_ref())?;
        let tests = report.files.iter().map(|it| id_of(&root, &it.path)).collect();
        journal.add(Event::Chosen {
            tests,
            passed_over: self.traced.present.candidates.len().saturating_sub(report.files.len()),
        });
        self.traced.begin_tests(&mut journal)?;
        results.iter().for_each(|it| journal.add(Event::Result(it.clone())));
        journal.add(Event::Recorded(
            ended
                .iter()
                .filter(|it| !it.ending.partial && it.is_traced())
                .map(|it| it.id.clone())
                .collect(),
        ));
        journal.add(Event::Finished);

        let mut later: Vec<String> = report.outputs.iter().map(|it| id_of(&root, it)).collect();
        let workspace = self.traced.workspace.clone();
        let edges = workspace.retrying(|| self.edges(report, &ended))?;
        later.retain(|it| !edges.written.contains(it));
        let written: BTreeSet<&str> = edges.written.iter().chain(&later).map(|it| &**it).collect();
        self.traced.learn(&written, &later)?;
        let traced::Run { present, .. } = &self.traced;
        self.all_files.as_ref().map(|it| workspace.remember_test_files(present, it)).transpose()?;

        // A part of a file that passed says nothing of the whole.
        let decided = ended.iter().filter(|it| it.ending.failed || !it.ending.partial);
        let findings = Findings {
            ids: &edges.ids,
            probes: &edges.probes,
            shared: &edges.shared,
            known: present.candidates.iter().map(String::as_str).collect(),
            removed: Vec::new(),
            collected: Vec::new(),
            passes: edges.tests.iter().map(|(id, trace)| (id.as_str(), trace.as_slice())).collect(),
        };
        if !report.files.is_empty() {
            workspace.retrying(|| self.traced.add_evidence(&findings, &written))?;
        }
        let audit = self.traced.audit(&results);
        self.traced.move_forward()?;
        journal.settle(self.traced.present.runner, 0)?;

        let untraced = decided.filter(|it| !it.ending.failed && !it.is_traced());
        let untraced: Vec<String> = untraced.map(|it| it.id.clone()).collect();
        let note =
            || format!("no trace came from {}, so it stays due", crate::words::some(&untraced));
        let notes = (!untraced.is_empty()).then(note).into_iter().chain(audit).collect();
        Ok(Recorded { notes })
    }

    fn ended<'r>(&self, report: &'r Report) -> Vec<Ended<'r>> {
        let root = self.traced.workspace.root();
        let mut traces: BTreeMap<String, Vec<Trace>> = BTreeMap::new();
        for entry in self.folder.path().read_dir().into_iter().flatten().flatten() {
            if entry.file_name().to_string_lossy().starts_with(TEST)
                && let Some(trace) = read::<Trace>(&entry.path())
                && let Some(test) = &trace.test
            {
                traces.entry(id_of(root, test)).or_default().push(trace);
            }
        }
        let end = |file: &'r TestFile| {
            let id = id_of(root, &file.path);
            let traces = traces.remove(&id).unwrap_or_default();
            // A worker's word is enough, for a runner that stops early may not have heard it.
            let heard: Vec<Ending> = traces.iter().filter_map(|it| it.ending).collect();
            let all = || file.endings.iter().chain(&heard);
            all().next()?;
            let is_focused = || has_focus(&std::fs::read_to_string(&file.path).unwrap_or_default());
            let seconds = |endings: &[Ending]| endings.iter().map(|it| it.seconds).sum::<f32>();
            let ending = Ending {
                failed: all().any(|it| it.failed),
                skipped: all().any(|it| it.skipped),
                partial: report.partial
                    || all().any(|it| it.partial)
                    || file.endings.len().max(heard.len()) < file.traces
                    || all().any(|it| it.skipped) && is_focused(),
                seconds: seconds(&file.endings).max(seconds(&heard)),
            };
            Some(Ended { id, file, ending, traces })
        };
        report.files.iter().filter_map(end).collect()
    }

    fn edges(&self, report: &Report, ended: &[Ended<'_>]) -> Result<Edges> {
        let traced::Run { workspace, present, .. } = &self.traced;
        let (mut traces, mut tests) =
            (Traces::new(workspace, present, self.folder.path()), BTreeMap::new());
        traces.add_session(report.session.as_deref())?;
        for it in ended {
            it.traces.iter().try_for_each(|trace| traces.add_common(trace))?;
            if !it.ending.failed && !it.ending.partial && it.is_traced() {
                tests.insert(it.id.clone(), traces.test(&it.id, &it.traces, it.file.types)?);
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
