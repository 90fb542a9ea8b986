//! Builds each suite, selects, and runs that one selection for each attempt.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;
use testwake_ecosystem::Ran;
use testwake_ecosystem::reconciling::Reconciled;
use testwake_engine::reply::{Cause, SelectedTest, Selection, Verdict};
use testwake_engine::selecting::Joined;
use testwake_model::ids::without_parameters;
use testwake_model::words::some;
use testwake_model::{Error, Fallback, FallbackKind, Outcome, REPLY_VERSION, Result, TestResult};
use testwake_policy::{Attempt, Classification, Tier, is_for};
use testwake_project::process::Exit;

use super::Gate;
use super::report::{GateReport, GateTest};
use crate::session::{self, Plan, Session};
use crate::suites::{self, Need, Wanted};

const BUILD_LOG: &str = "build.log";

fn attempt_of(result: &TestResult) -> Attempt {
    match result.outcome {
        Outcome::Passed => Attempt::Pass,
        Outcome::Failed => Attempt::Fail,
        Outcome::Skipped => Attempt::Skip,
    }
}

/// The tests that have parameters, and a result for some of them.
fn tests_with_cases(attempt: &Reconciled) -> BTreeSet<&str> {
    let ids = attempt.results.iter().map(|result| result.id.as_str());
    ids.filter_map(|id| Some(without_parameters(id)).filter(|whole| *whole != id)).collect()
}

/// What one attempt gave, over all the suites.
#[derive(Clone, Default)]
struct AttemptResults {
    results: Vec<TestResult>,
    is_unsound: bool,
}

impl Gate<'_> {
    pub(super) fn run_tests(&self, report: &mut GateReport) -> Result<()> {
        let (runner, build_dir) = (self.request.runner, self.request.build_dir.as_deref());
        let wanted = Wanted { runner, build_dir, ..Wanted::named(&self.request.suite) };
        // One suite's tests may use what another builds.
        let mut sessions = Vec::new();
        for suite in suites::find(self.project, &self.policy, wanted, Need::Reviewed)? {
            let mut session = Session::new(suite, &[])?;
            self.project.progress("building", 0, 0);
            let prepared = session
                .build(&self.console_for(&session.setup.settings, BUILD_LOG)?)
                .and_then(|built| {
                    if built != Exit::Success {
                        let problem = format!("the build {built}, so no test ran; see {BUILD_LOG}");
                        report.problems.push(session.suite.labelled(problem));
                    }
                    session.survey().map(|()| built)
                });
            sessions
                .extend(note_trouble(&session, prepared, report)?.map(|built| (session, built)));
        }
        session::note_unmatched(sessions.iter_mut().map(|(session, _)| session))?;

        let mut totals = vec![AttemptResults::default(); report.repetitions as usize];
        let (mut plans, mut is_whole) = (Vec::new(), report.problems.is_empty());
        for (session, built) in &sessions {
            let planned = session.plan(&self.select_request(), self.request.audit);
            let Some(mut plan) = note_trouble(session, planned, report)? else {
                is_whole = false;
                continue;
            };
            if sessions.len() == 1 {
                plan.selected.save(self.project)?;
            }
            // From here on a store that fails is only a warning.
            report.selection = Some(plan.selected.selection.id.clone());
            self.run_suite(session, *built, &mut plan, &mut totals, report)?;
            plans.push((session, plan));
        }
        if plans.is_empty() {
            return Ok(());
        }
        totals.iter().zip(1..).try_for_each(|(total, number)| self.write_results(number, total))?;
        let parts = Vec::from_iter(plans.iter().map(|(_, plan)| &plan.selected));
        let joined = Joined::new(&parts);
        if sessions.len() > 1 {
            report.warnings.extend(joined.save(self.project).err().map(|error| error.to_string()));
        }
        self.note_selection(&joined.selection, report);
        self.note_changes(&parts, report);
        if is_whole {
            report.problems.extend(self.missing_unconditional(&plans, &report.tests)?);
        }
        Ok(())
    }

    fn run_suite(
        &self,
        session: &Session,
        built: Exit,
        plan: &mut Plan,
        totals: &mut [AttemptResults],
        report: &mut GateReport,
    ) -> Result<()> {
        let (suite, selected) = (&session.suite, plan.tests.clone());
        let mut problems = if built == Exit::Success { plan.problems.clone() } else { Vec::new() };
        let mut attempts = Vec::new();
        for (total, number) in totals.iter_mut().zip(1..) {
            self.project.progress("running attempts", number - 1, report.repetitions as usize);
            let console = self
                .console_for(&session.setup.settings, &format!("attempt-{number}/console.log"))?;
            let say =
                |line: String| console.write(format!("{}\n", suite.labelled(line)).as_bytes());
            if built != Exit::Success {
                say(format!("The build {built}, so no test ran. See {BUILD_LOG}."));
                continue;
            } else if !session.has_work(plan) {
                say("No test is selected, so the runner was not started.".into());
                continue;
            }
            let attempt = session.attempt(plan, &console, true).unwrap_or_else(|error| {
                say(error.to_string());
                session.reconcile(plan, Ran::new(Exit::Success, Err(error)))
            });
            // A plugin finds the tests that really exist, and later attempts run the same.
            if number == 1 && session.has_plugin() {
                plan.tests = attempt
                    .results
                    .iter()
                    .map(|it| &it.id)
                    .chain(&attempt.missing)
                    .cloned()
                    .collect();
            }
            if !attempt.problems.is_empty() {
                problems.push(format!("attempt {number}: {}", attempt.problems.join("; ")));
                total.is_unsound = true;
            }
            for mut result in attempt.results.iter().cloned() {
                result.suite = suite.name().map(str::to_owned);
                total.results.push(result);
            }
            attempts.push(attempt);
        }
        let mut warnings = Vec::from_iter(session.finish(plan, &attempts));
        let all: Vec<TestResult> =
            attempts.iter().flat_map(|attempt| &attempt.results).cloned().collect();
        warnings.extend(session.audit(plan, &all, &mut report.audit));

        let left_out: BTreeSet<&String> =
            attempts.iter().take(1).flat_map(|first| &first.left_out).collect();
        let elsewhere: BTreeSet<&String> =
            attempts.iter().take(1).flat_map(|first| &first.elsewhere).collect();
        plan.selected.saved.elsewhere.extend(elsewhere.iter().copied().cloned());
        let is_here = |id: &&String| !left_out.contains(id) && !elsewhere.contains(id);
        let mut ids: BTreeSet<&String> = selected.iter().filter(is_here).collect();
        // A runner may add tests, such as the set-up of a fixture.
        for attempt in &attempts {
            ids.extend(attempt.results.iter().map(|result| &result.id).chain(&attempt.missing));
        }
        let (demanded, excused): (Vec<&String>, Vec<&String>) =
            left_out.into_iter().partition(|id| self.demands(suite.name(), plan, id));
        ids.extend(&demanded);
        if !demanded.is_empty() {
            problems.push(format!(
                "{} demands {}, which the runner left out",
                self.policy.path,
                some(&demanded)
            ));
        }
        if !excused.is_empty() {
            warnings.push(format!("the runner's own options left out {}", some(&excused)));
        }
        if problems.is_empty() && built == Exit::Success {
            let ran_none = plan.everything && ids.is_empty();
            let ran_none =
                ran_none.then(|| "every test was to run, but the runner ran none".into());
            problems.extend(session.lack_of_tests(plan, &attempts).or(ran_none));
        }

        let rationales = self.rationales(&plan.selected.selection);
        let otherwise = match self.request.audit {
            true => "the audit runs it, though it is not selected",
            false => "the runner added it, or found it to be new or affected",
        };
        let cases: Vec<BTreeSet<&str>> = attempts.iter().map(tests_with_cases).collect();
        for id in ids {
            let outcome = |number: usize| {
                let Some(attempt) = attempts.get(number) else { return Some(Attempt::Missing) };
                // The ids of a test's cases may differ from one process to the next.
                let has_other_cases = session.has_plugin()
                    && cases[number].contains(without_parameters(id))
                    && !attempt.missing.contains(id);
                attempt
                    .result(id)
                    .map(attempt_of)
                    .or((!has_other_cases).then_some(Attempt::Missing))
            };
            let outcomes: Vec<Attempt> = (0..totals.len()).filter_map(outcome).collect();
            if outcomes.is_empty() {
                continue;
            }
            let known =
                rationales.get(id.as_str()).or_else(|| rationales.get(without_parameters(id)));
            report.tests.push(GateTest {
                id: id.clone(),
                suite: suite.name().map(str::to_owned),
                rationale: known.cloned().unwrap_or_else(|| otherwise.into()),
                classification: Classification::of(&outcomes),
                attempts: outcomes,
            });
        }
        report.tests.sort_by(|a, b| a.id.cmp(&b.id));
        report.tests_known += match session.has_plugin() || suite.name().is_some() {
            true => session.tests_known(plan, &attempts),
            false => plan.selected.selection.stats.tests_known,
        };
        report.problems.extend(problems.iter().map(|problem| suite.labelled(problem)));
        report.warnings.extend(warnings.iter().map(|warning| suite.labelled(warning)));
        Ok(())
    }

    /// Whether the reviewed policy asks for this very test, so that no filter may leave it out.
    fn demands(&self, suite: Option<&str>, plan: &Plan, test: &str) -> bool {
        let manifest = &self.policy.manifest;
        let is_matched = |id: &str| plan.selected.saved.rules.iter().any(|rule| rule.id == id);
        let mut rules = manifest
            .rules
            .iter()
            .filter(|rule| is_for(rule.suite.as_ref(), suite) && is_matched(&rule.id.0));
        manifest
            .unconditional
            .iter()
            .any(|entry| is_for(entry.suite.as_ref(), suite) && entry.test.matches(test))
            || rules.any(|rule| rule.tests.iter().any(|pattern| pattern.as_str() == test))
    }

    /// A selection's fallbacks, with the gate's own reason for asking for every test.
    fn fallbacks(&self, selection: &Selection) -> Vec<Fallback> {
        let mut fallbacks = selection.fallbacks.clone();
        for fallback in
            fallbacks.iter_mut().filter(|fallback| fallback.kind == FallbackKind::Requested)
        {
            fallback.message = match (&self.base_problem, self.request.tier) {
                (Some(problem), _) => {
                    fallback.kind = FallbackKind::Git;
                    format!("everything runs, because {problem}")
                }
                (None, Tier::Pr) => {
                    "there is no base to compare with, so everything runs; give --base".into()
                }
                (None, _) => "this tier runs every test".into(),
            };
        }
        fallbacks
    }

    fn rationales<'s>(&self, selection: &'s Selection) -> BTreeMap<&'s str, String> {
        let fallbacks = self.fallbacks(selection);
        let fallback = fallbacks.iter().find(|it| it.names_tests()).map(|it| &it.message);
        let rationale = |test: &'s SelectedTest| {
            let why = fallback.filter(|_| test.cause == Cause::Fallback).or(test.why.as_ref());
            (test.id.as_str(), why.cloned().unwrap_or_default())
        };
        selection.tests.iter().map(rationale).collect()
    }

    fn note_selection(&self, selection: &Selection, report: &mut GateReport) {
        report.selection = Some(selection.id.clone());
        report.audit.iter_mut().for_each(|audit| audit.selection = selection.id.clone());
        report.causes = selection.causes.clone();
        report.fallbacks = self.fallbacks(selection);
        report.verdict = match selection.verdict {
            Verdict::None if !report.tests.is_empty() && !self.request.audit => Verdict::Subset,
            verdict => verdict,
        };
    }

    /// Nothing that a test or its environment wrote may get in here.
    fn write_results(&self, number: u32, total: &AttemptResults) -> Result<()> {
        let mut results = Vec::from_iter(&total.results);
        results.sort_by_key(|result| &result.id);
        let row = |result: &TestResult| {
            let mut row = json!({"id": result.id, "outcome": attempt_of(result), "duration": result.duration});
            result.suite.iter().for_each(|suite| row["suite"] = json!(suite));
            row
        };
        let tests: Vec<_> = results.into_iter().map(row).collect();
        let results = json!({"version": REPLY_VERSION, "attempt": number, "sound": !total.is_unsound, "tests": tests});
        self.folder.write_json(&format!("attempt-{number}/results.json"), &results)
    }
}

/// One suite's trouble fails the gate, and does not keep the others from running.
fn note_trouble<T>(
    session: &Session,
    result: Result<T>,
    report: &mut GateReport,
) -> Result<Option<T>> {
    match result {
        Err(error @ Error::Store(_)) if report.selection.is_none() => Err(error),
        Err(error) => {
            report.problems.push(session.suite.labelled(error));
            Ok(None)
        }
        Ok(value) => Ok(Some(value)),
    }
}
