//! Hands what pytest's processes reported to the store.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashSet;
use testwake_graph::path_of;
use testwake_scan::python::ids;
use testwake_store::TestRow;

use super::Run;
use super::naming::Naming;
use super::report::{Collected, Report};
use super::traces::Traces;
use crate::runners::Exit;
use crate::sources::probes;
use crate::traced::{self, Findings};
use crate::{Event, Journal, Outcome, Result, Runner, TestResult};

impl Run {
    /// Takes one report for each process that ran tests, and the files that the runner has yet to
    /// write. Returns lines for the user.
    pub fn record(
        &mut self,
        journal: &mut Journal,
        reports: &[Report],
        outputs: &[String],
    ) -> Result<Vec<String>> {
        // Only the process that ran a test can see a failed try that a plugin kept quiet about.
        let traced = || reports.iter().flat_map(|it| &it.results);
        for result in traced().filter(|it| it.failed) {
            journal.add(Event::Result(TestResult::new(&result.id, Outcome::Failed, 0.0)));
        }
        let reconciled = journal.reconciled(Runner::Pytest, Exit::Success);
        let has_trace = traced().map(|it| it.id.as_str());
        let passed: FxHashSet<&str> =
            has_trace.filter(|id| journal.has_begun() && reconciled.proves(id)).collect();

        let written = reports.iter().flat_map(|it| &it.written).chain(outputs);
        let written: BTreeSet<&str> = written.map(String::as_str).collect();
        self.learn_folders(reports)?;
        self.traced.learn(&written, outputs)?;
        let traced::Run { workspace, present, .. } = &self.traced;
        if let Some(candidates) = reports.iter().find_map(|it| it.candidates.as_ref()) {
            workspace.remember_test_files(present, candidates)?;
        }
        if reports.iter().any(|it| !it.results.is_empty() || !it.collected.is_empty()) {
            workspace.retrying(|| self.add_evidence(reports, &passed, &written))?;
        }
        journal.add(Event::Recorded(passed.into_iter().map(str::to_owned).collect()));
        let notes = self.traced.audit(&reconciled.results);
        self.traced.move_forward().map(|()| notes)
    }

    /// Notes where modules came from.
    fn learn_folders(&mut self, reports: &[Report]) -> Result<()> {
        let traced::Run { workspace, present, .. } = &mut self.traced;
        let before = present.context.folders();
        let found = reports.iter().flat_map(|it| &it.found_path).chain(&present.context.found_path);
        let found: BTreeSet<String> =
            found.filter(|it| workspace.root().join(it).is_dir()).cloned().collect();
        present.context.found_path = found.into_iter().collect();
        if present.context.folders() != before {
            present.prober.packages = workspace.packages(&present.context.folders())?;
            present
                .prober
                .forget(|id| id.starts_with(ids::PACKAGE) || id.starts_with(probes::DISTRIBUTION));
        }
        Ok(())
    }

    fn add_evidence(
        &self,
        reports: &[Report],
        passed: &FxHashSet<&str>,
        written: &BTreeSet<&str>,
    ) -> Result<()> {
        let traced::Run { workspace, present, .. } = &self.traced;
        let mut traces = Traces::new(Naming::new(workspace, present));
        reports.iter().try_for_each(|report| traces.add(report))?;
        let collected: BTreeMap<&str, &Collected> =
            reports.iter().flat_map(|it| &it.collected).map(|it| (&*it.file, it)).collect();
        let members: FxHashSet<&String> = collected.values().flat_map(|it| &it.members).collect();
        let filtered: FxHashSet<&String> = collected.values().flat_map(|it| &it.filtered).collect();
        // A test that the filter leaves out is worth a row only once it has run.
        let stays = |it: &TestRow| {
            members.contains(&it.id)
                || filtered.contains(&it.id) && it.history.mean_duration.is_some()
        };
        let known = workspace.store()?.tests(&present.context.platform)?;
        let removed =
            known.iter().filter(|it| collected.contains_key(path_of(&it.id)) && !stays(it));
        let results = reports.iter().flat_map(|it| &it.results).map(|it| it.id.as_str());
        let passes = results.filter(|id| passed.contains(id)).map(|id| (id, &traces.tests[id][..]));
        let files = collected.iter().map(|(&file, found)| traced::Collected {
            file,
            // A filter that left nothing out says what no filter would.
            filter: if found.filtered.is_empty() { "" } else { &self.filter },
            members: &found.members,
            trace: &traces.collections[file],
        });
        let findings = Findings {
            ids: &traces.naming.ids,
            probes: &traces.naming.probes,
            shared: &traces.shared,
            known: members.iter().map(|id| id.as_str()).collect(),
            removed: removed.map(|it| it.id.as_str()).collect(),
            collected: files.collect(),
            passes: passes.collect(),
        };
        self.traced.add_evidence(&findings, written)
    }
}
