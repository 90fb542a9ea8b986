//! Builds, selects, and runs that one selection for each attempt.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;

use super::{Attempt, Classification, Gate, GateReport, GateTest, Tier};
use crate::runners::{Exit, Ran};
use crate::running::{Plan, Session};
use crate::saved::Ground;
use crate::{Cause, FallbackKind, Outcome, REPLY_VERSION, Result, TestResult};

const BUILD_LOG: &str = "build.log";

/// One result for each test, however often the runner ran it.
type Results = BTreeMap<String, TestResult>;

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
        let setup = workspace.setup(&self.policy, request.runner, request.build_dir.as_deref())?;
        let session = Session::new(workspace, setup, &self.policy)?;
        workspace.progress("building", 0, 0);
        let built = session.build(&self.console(BUILD_LOG)?)?;
        if built != Exit::Success {
            report.problems.push(format!("the build {built}, so no test ran; see {BUILD_LOG}"));
        }
        let mut plan = session.plan(&self.select_request(), request.audit)?;
        let rationales = self.note_selection(&plan, report);

        let (mut attempts, mut unfinished) = (Vec::<Results>::new(), BTreeSet::new());
        for number in 1..=report.repetitions {
            workspace.progress(
                "running attempts",
                number as usize - 1,
                report.repetitions as usize,
            );
            let (results, problem) = match built {
                Exit::Success => {
                    self.attempt(&session, &plan, number, &mut report.warnings, &mut unfinished)?
                }
                _ => (
                    self.idle(
                        number,
                        &format!("The build {built}, so no test ran. See {BUILD_LOG}."),
                    )?,
                    None,
                ),
            };
            if number == 1 && built == Exit::Success && session.selects_itself() {
                self.follow_plugin(&session, &mut plan, &results, report)?;
            }
            report.problems.extend(problem.map(|it| format!("attempt {number}: {it}")));
            attempts.push(results);
        }

        let all: Vec<TestResult> = attempts.iter().flat_map(Results::values).cloned().collect();
        report.audit = session.audit(&plan, &all, &mut report.warnings);
        let otherwise = match request.audit {
            true => "the audit runs it, though it is not selected",
            false => "the runner added it, or found it to be new or affected",
        };

        // A runner may add tests, as CTest adds the set-up of a fixture.
        let ids: BTreeSet<&String> = plan
            .tests
            .iter()
            .chain(&unfinished)
            .chain(attempts.iter().flat_map(Results::keys))
            .collect();
        let evidence = |id: &String| {
            let attempts: Vec<_> =
                attempts.iter().map(|it| it.get(id).map_or(Attempt::Missing, attempt_of)).collect();
            // A test's parameters are known only once it is collected.
            let known = rationales.get(id).or_else(|| rationales.get(id.split('[').next()?));
            let rationale = known.cloned().unwrap_or_else(|| otherwise.into());
            GateTest {
                id: id.clone(),
                rationale,
                classification: Classification::of(&attempts),
                attempts,
            }
        };
        report.tests = ids.into_iter().map(evidence).collect();
        if plan.everything && report.tests.is_empty() && report.problems.is_empty() {
            report.problems.push("every test was to run, but the runner has none".into());
        }
        Ok(())
    }

    /// Returns each selected test's rationale.
    fn note_selection(&self, plan: &Plan, report: &mut GateReport) -> BTreeMap<String, String> {
        let selection = &plan.selected.selection;
        report.selection = Some(selection.id.clone());
        report.verdict = selection.verdict;
        report.changed_paths = plan.selected.paths.iter().cloned().collect();
        report.matched_rules = selection.rules.clone();
        report.tests_known = selection.stats.tests_known;
        report.fallbacks = selection.fallbacks.clone();
        for fallback in report.fallbacks.iter_mut().filter(|it| it.kind == FallbackKind::Requested)
        {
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

    /// Returns the results, and what went wrong other than a test.
    fn attempt(
        &self,
        session: &Session<'_>,
        plan: &Plan,
        number: u32,
        warnings: &mut Vec<String>,
        unfinished: &mut BTreeSet<String>,
    ) -> Result<(Results, Option<String>)> {
        if !session.has_work(plan) {
            return Ok((
                self.idle(number, "No test is selected, so the runner was not started.")?,
                None,
            ));
        }
        let console = self.console(&format!("attempt-{number}/console.log"))?;
        let ran = session.attempt(plan, &console, true, warnings).unwrap_or_else(|error| {
            console.write(format!("{error}\n").as_bytes());
            Ran::new(Exit::Success, Err(error))
        });
        let mut results = Results::new();
        for result in ran.results.iter().filter(|_| ran.malformed.is_none()) {
            let sum = results
                .entry(result.id.clone())
                .or_insert_with(|| TestResult::new(&result.id, result.outcome, 0.0));
            sum.outcome = sum.outcome.worst(result.outcome);
            sum.duration += result.duration;
        }
        unfinished.extend(ran.unfinished.iter().cloned());
        let problems = ran.problems(session.setup.kind);
        let problem = (!problems.is_empty()).then(|| problems.join("; "));
        self.write_results(number, &results, problem.is_none())?;
        Ok((results, problem))
    }

    fn idle(&self, number: u32, why: &str) -> Result<Results> {
        self.console(&format!("attempt-{number}/console.log"))?
            .write(format!("{why}\n").as_bytes());
        self.write_results(number, &Results::new(), true).map(|()| Results::new())
    }

    /// Nothing that a test or its environment wrote may get in here.
    fn write_results(&self, number: u32, results: &Results, sound: bool) -> Result<()> {
        let row = |it: &TestResult| json!({"id": it.id, "outcome": attempt_of(it), "duration": it.duration});
        let tests: Vec<_> = results.values().map(row).collect();
        let results =
            json!({"version": REPLY_VERSION, "attempt": number, "sound": sound, "tests": tests});
        self.folder.write_json(&format!("attempt-{number}/results.json"), &results)
    }

    /// A plugin finds the tests that really exist. Its first run settles the selection: a test that
    /// we had only guessed from the sources goes, and one that it added stays.
    fn follow_plugin(
        &self,
        session: &Session<'_>,
        plan: &mut Plan,
        ran: &Results,
        report: &mut GateReport,
    ) -> Result<()> {
        let saved = &plan.selected.saved;
        let is_named = |id: &str| {
            saved.rules.iter().any(|it| it.selects(id))
                || matches!(saved.ground(id), Some(Ground::Unconditional(_)))
        };
        let has_run = self.workspace.with_setup(&self.policy, Some(&session.setup), |view| {
            let tests = view.traced.iter().flat_map(|it| &it.evidence.tests);
            let real = tests.filter(|it| it.history.mean_duration.is_some() || is_named(&it.id));
            Ok(real.map(|it| it.id.clone()).collect::<BTreeSet<_>>())
        })?;
        let mut tests: BTreeSet<String> =
            plan.tests.drain(..).filter(|id| has_run.contains(id)).collect();
        tests.extend(ran.keys().cloned());
        report.tests_known = has_run.union(&tests).count();
        if report.verdict == crate::Verdict::None && !tests.is_empty() {
            report.verdict = crate::Verdict::Subset;
        }
        plan.tests = Vec::from_iter(tests);
        Ok(())
    }
}
