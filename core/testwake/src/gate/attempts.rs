//! Builds, selects, and runs that one selection for each attempt.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;

use super::{Attempt, Classification, Gate, GateReport, GateTest, Tier};
use crate::reconciling::{Ran, Reconciled};
use crate::runners::Exit;
use crate::running::{Plan, Session};
use crate::words::some;
use crate::{Cause, FallbackKind, Outcome, REPLY_VERSION, Result, TestResult, Verdict};

const BUILD_LOG: &str = "build.log";

fn attempt_of(result: &TestResult) -> Attempt {
    match result.outcome {
        Outcome::Passed => Attempt::Pass,
        Outcome::Failed => Attempt::Fail,
        Outcome::Skipped => Attempt::Skip,
    }
}

impl Gate<'_> {
    pub(super) fn run_tests(&self, report: &mut GateReport) -> Result<()> {
        let (workspace, request) = (self.workspace, self.request);
        let build_dir = request.build_dir.as_deref();
        let setup = workspace.gate_setup(&self.policy, request.runner, build_dir)?;
        let session = Session::new(workspace, setup, &self.policy)?;
        workspace.progress("building", 0, 0);
        let built = session.build(&self.console(BUILD_LOG)?)?;
        if built != Exit::Success {
            report.problems.push(format!("the build {built}, so no test ran; see {BUILD_LOG}"));
        }
        let mut plan = session.plan(&self.select_request(), request.audit)?;
        let rationales = self.note_selection(&plan, report);

        report.problems.extend(plan.problems.iter().filter(|_| built == Exit::Success).cloned());
        let selected = plan.tests.clone();

        let mut attempts = Vec::new();
        for number in 1..=report.repetitions {
            let total = report.repetitions as usize;
            workspace.progress("running attempts", number as usize - 1, total);
            if built != Exit::Success {
                self.idle(number, &format!("The build {built}, so no test ran. See {BUILD_LOG}."))?;
            } else if !session.has_work(&plan) {
                self.idle(number, "No test is selected, so the runner was not started.")?;
            } else {
                let attempt = self.attempt(&session, &plan, number)?;
                // A plugin finds the tests that really exist, and later attempts run the same.
                if number == 1 && session.selects_itself() {
                    let ran = attempt.results.iter().map(|it| &it.id);
                    plan.tests = ran.chain(&attempt.missing).cloned().collect();
                }
                if !attempt.problems.is_empty() {
                    report
                        .problems
                        .push(format!("attempt {number}: {}", attempt.problems.join("; ")));
                }
                attempts.push(attempt);
            }
        }
        session.finish(&plan, &attempts, &mut report.warnings);
        let all: Vec<TestResult> = attempts.iter().flat_map(|it| &it.results).cloned().collect();
        report.audit = session.audit(&plan, &all, &mut report.warnings);

        let left_out: BTreeSet<&String> =
            attempts.iter().take(1).flat_map(|it| &it.left_out).collect();
        let mut ids: BTreeSet<&String> =
            selected.iter().filter(|it| !left_out.contains(it)).collect();
        // A runner may add tests, as CTest adds the set-up of a fixture.
        for attempt in &attempts {
            ids.extend(attempt.results.iter().map(|it| &it.id).chain(&attempt.missing));
        }
        // A test's parameters are known only once it is collected.
        let function_of = |id: &'_ str| id.split('[').next().unwrap_or_default().to_owned();
        let functions: BTreeSet<String> = ids.iter().map(|id| function_of(id)).collect();
        let (demanded, excused): (Vec<&String>, Vec<&String>) = (left_out.into_iter())
            .filter(|id| !functions.contains(*id))
            .partition(|id| self.demands(&plan, id));
        ids.extend(&demanded);
        if !demanded.is_empty() {
            let path = &self.policy.path;
            report
                .problems
                .push(format!("{path} demands {}, which the runner left out", some(&demanded)));
        }
        if !excused.is_empty() {
            report.warnings.push(format!("the runner's own options left out {}", some(&excused)));
        }

        let otherwise = match request.audit {
            true => "the audit runs it, though it is not selected",
            false => "the runner added it, or found it to be new or affected",
        };
        let evidence = |id: &String| {
            let outcome = |number| attempts.get(number).and_then(|it: &Reconciled| it.result(id));
            let attempts: Vec<_> = (0..report.repetitions as usize)
                .map(|number| outcome(number).map_or(Attempt::Missing, attempt_of))
                .collect();
            let known = rationales.get(id).or_else(|| rationales.get(&function_of(id)));
            GateTest {
                id: id.clone(),
                rationale: known.cloned().unwrap_or_else(|| otherwise.into()),
                classification: Classification::of(&attempts),
                attempts,
            }
        };
        report.tests = ids.into_iter().map(evidence).collect();
        if session.selects_itself() && !attempts.is_empty() {
            report.tests_known = session.tests_known(&plan, &attempts);
            if report.verdict == Verdict::None && !report.tests.is_empty() {
                report.verdict = Verdict::Subset;
            }
        }
        if report.problems.is_empty() {
            report.problems.extend(session.lack_of_tests(&plan, &attempts));
        }
        if plan.everything && report.tests.is_empty() && report.problems.is_empty() {
            report.problems.push("every test was to run, but the runner ran none".into());
        }
        if built == Exit::Success {
            let has_plugin = session.selects_itself();
            report.problems.extend(self.missing_unconditional(&plan, &report.tests, has_plugin)?);
        }
        Ok(())
    }

    /// Whether the reviewed policy asks for this very test, so that no filter may leave it out.
    fn demands(&self, plan: &Plan, test: &str) -> bool {
        let saved = &plan.selected.saved;
        let matched = |id: &str| saved.rules.iter().any(|it| it.id == id);
        let mut rules = self.policy.manifest.rules.iter().filter(|rule| matched(&rule.id.0));
        self.policy.manifest.unconditional.iter().any(|entry| entry.test.matches(test))
            || rules.any(|rule| rule.tests.iter().any(|pattern| pattern.as_str() == test))
    }

    /// Returns each selected test's rationale.
    fn note_selection(&self, plan: &Plan, report: &mut GateReport) -> BTreeMap<String, String> {
        let selection = &plan.selected.selection;
        report.selection = Some(selection.id.clone());
        report.verdict = selection.verdict;
        self.note_changes(plan, report);
        report.tests_known = selection.stats.tests_known;
        report.fallbacks = selection.fallbacks.clone();
        for fallback in report.fallbacks.iter_mut().filter(|it| it.kind == FallbackKind::Requested)
        {
            if let Some(doubt) = &self.base_doubt {
                fallback.kind = FallbackKind::Git;
                fallback.message = format!("everything runs, because {doubt}");
                continue;
            }
            fallback.message = match self.request.tier {
                Tier::Pr => "there is no base to compare with, so everything runs; give --base",
                _ => "this tier runs every test",
            }
            .into();
        }
        let doubt = report.fallbacks.iter().find(|it| it.names_tests()).map(|it| &it.message);
        let rationale = |it: &crate::SelectedTest| {
            let why = doubt.filter(|_| it.cause == Cause::Fallback).or(it.why.as_ref());
            (it.id.clone(), why.cloned().unwrap_or_default())
        };
        selection.tests.iter().map(rationale).collect()
    }

    fn attempt(&self, session: &Session<'_>, plan: &Plan, number: u32) -> Result<Reconciled> {
        let console = self.console(&format!("attempt-{number}/console.log"))?;
        let attempt = match session.attempt(plan, &console, true) {
            Ok(attempt) => attempt,
            Err(error) => {
                console.write(format!("{error}\n").as_bytes());
                session.reconcile(plan, Ran::new(Exit::Success, Err(error)))
            }
        };
        self.write_results(number, &attempt.results, attempt.problems.is_empty())?;
        Ok(attempt)
    }

    fn idle(&self, number: u32, why: &str) -> Result<()> {
        self.console(&format!("attempt-{number}/console.log"))?
            .write(format!("{why}\n").as_bytes());
        self.write_results(number, &[], true)
    }

    /// Nothing that a test or its environment wrote may get in here.
    fn write_results(&self, number: u32, results: &[TestResult], sound: bool) -> Result<()> {
        let mut results = Vec::from_iter(results);
        results.sort_unstable_by_key(|it| &it.id);
        let row = |it: &TestResult| json!({"id": it.id, "outcome": attempt_of(it), "duration": it.duration});
        let tests: Vec<_> = results.into_iter().map(row).collect();
        let results =
            json!({"version": REPLY_VERSION, "attempt": number, "sound": sound, "tests": tests});
        self.folder.write_json(&format!("attempt-{number}/results.json"), &results)
    }
}
