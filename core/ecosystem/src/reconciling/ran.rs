//! What a runner reported, and the check of it against what was asked for.

use rustc_hash::{FxHashMap, FxHashSet};
use testwake_model::ids::without_parameters;
use testwake_model::words::some;
use testwake_model::{Outcome, Result, TestResult, Traces};
use testwake_policy::Runner;
use testwake_project::process::Exit;

/// From this status on, a shell says that its command could not start or died of a signal.
const SHELL_STATUS: i32 = 126;

/// What a runner reported, before anything is checked.
#[derive(Clone)]
pub struct Ran {
    pub exit: Exit,
    /// One for each time that a test ran, failed tries included. A test that could not be started
    /// has failed. A result that belongs to no known test goes under the name that the runner gave.
    pub results: Vec<TestResult>,
    /// What went wrong outside any test, such as an unreadable report. It voids every pass.
    pub problems: Vec<String>,
    /// Failures that belong to no test and cast no doubt on any, such as a test file that could not
    /// be loaded. Like a failed test, one explains the exit.
    pub errors: Vec<String>,
    /// Tests that the runner has good reason to run besides those asked for, such as fixtures.
    pub added: Vec<String>,
    /// Tests that were asked for, and that the runner itself says its options leave out.
    pub left_out: Vec<String>,
    /// Tests whose pass proves nothing: they ran in part, or under arguments that change outcomes.
    pub unproven: Vec<String>,
    /// Whether the user stopped the run, which explains its exit.
    pub interrupted: bool,
    /// How many further tests a plugin found, and did not run: up to date, or in other shards.
    pub passed_over: usize,
    /// The tests that the store waits to hear about, under each key of evidence.
    pub begun: Vec<(String, Vec<String>)>,
    /// What the tests were seen to do, if the adapter watched them.
    pub traces: Option<Traces>,
    /// Whether a failure might be the watcher's doing, so that the test should run again unwatched.
    pub may_be_disturbed: bool,
}

impl Ran {
    pub fn new(exit: Exit, results: Result<Vec<TestResult>>) -> Self {
        let (results, problems) = match results {
            Ok(results) => (results, Vec::new()),
            Err(error) => (Vec::new(), vec![error.to_string()]),
        };
        Self {
            exit,
            results,
            problems,
            errors: Vec::new(),
            added: Vec::new(),
            left_out: Vec::new(),
            unproven: Vec::new(),
            interrupted: false,
            passed_over: 0,
            begun: Vec::new(),
            traces: None,
            may_be_disturbed: false,
        }
    }
}

/// A run whose books have been checked.
pub struct Reconciled {
    /// One for each test that was to run and has a result. A test that failed in any try has failed.
    pub results: Vec<TestResult>,
    /// What those are summed from: one for each try, and for each test that shares a name.
    pub tries: Vec<TestResult>,
    /// Tests that were to run, and have no result.
    pub missing: Vec<String>,
    pub left_out: Vec<String>,
    /// Tests that were asked for before it was known that they are in other shards.
    pub elsewhere: Vec<String>,
    /// What fails the run, besides failed and missing tests.
    pub problems: Vec<String>,
    pub passed_over: usize,
    /// Whether all that went wrong is accounted for, so that the passes can be believed.
    pub sound: bool,
    /// Whether a failure or the user may have stopped the run, which explains missing tests.
    pub(super) stopped_early: bool,
    places: FxHashMap<String, usize>,
    pub(super) excused: FxHashSet<String>,
    pub(super) unproven: FxHashSet<String>,
    /// These two are as in [`Ran`].
    pub begun: Vec<(String, Vec<String>)>,
    pub traces: Option<Traces>,
}

impl Reconciled {
    pub fn is_green(&self) -> bool {
        self.problems.is_empty() && self.missing.is_empty() && !has_failure(&self.results)
    }

    pub fn result(&self, test: &str) -> Option<&TestResult> {
        self.places.get(test).map(|&place| &self.results[place])
    }

    /// Whether the run is positive evidence that the test passes.
    pub fn proves(&self, test: &str) -> bool {
        self.sound
            && self.result(test).is_some_and(|it| it.outcome == Outcome::Passed)
            && !self.unproven.contains(test)
    }
}

fn has_failure(results: &[TestResult]) -> bool {
    results.iter().any(|it| it.outcome == Outcome::Failed)
}

/// Checks what `runner` reported against the tests that it was `asked` to run.
pub fn reconcile(runner: Runner, asked: &[String], ran: Ran) -> Reconciled {
    let Ran { exit, mut problems, added, interrupted, .. } = ran;
    let expected: FxHashSet<&String> = asked.iter().chain(&added).collect();
    let (mut results, mut places) = (Vec::<TestResult>::new(), FxHashMap::default());
    let mut unexpected = Vec::new();
    let tries = ran.results.iter().filter(|it| expected.contains(&it.id)).cloned().collect();
    for result in ran.results {
        if !expected.contains(&result.id) {
            let failed = if result.outcome == Outcome::Failed { " (failed)" } else { "" };
            unexpected.push(format!("{}{failed}", result.id));
        } else if let Some(&place) = places.get(&result.id) {
            let sum: &mut TestResult = &mut results[place];
            sum.outcome = sum.outcome.worst(result.outcome);
            sum.duration += result.duration;
        } else {
            places.insert(result.id.clone(), results.len());
            results.push(result);
        }
    }

    let (runner, failed) = (runner.as_str(), has_failure(&results) || !ran.errors.is_empty());
    let is_explained = match exit {
        Exit::Success => true,
        Exit::Code(code) => interrupted || failed && code < SHELL_STATUS,
        Exit::Killed | Exit::TimedOut => false,
    };
    if !is_explained {
        let though =
            if matches!(exit, Exit::Code(_)) && !failed { ", though no test failed" } else { "" };
        problems.insert(0, format!("the {runner} runner {exit}{though}"));
    }
    if !unexpected.is_empty() {
        unexpected.sort_unstable();
        unexpected.dedup();
        problems.push(format!(
            "the {runner} runner gave results for tests that were not asked for: {}",
            some(&unexpected)
        ));
    }
    let sound = problems.is_empty();
    problems.extend(ran.errors);
    if interrupted {
        problems.push(format!("the {runner} runner was interrupted"));
    }

    let excused: FxHashSet<String> = ran.left_out.into_iter().collect();
    // A test that was asked for before its parameters were known has run as its cases.
    let expanded: FxHashSet<&str> = added.iter().map(|test| without_parameters(test)).collect();
    let mut seen: FxHashSet<&String> =
        excused.iter().filter(|test| expanded.contains(test.as_str())).collect();
    let (left_out, missing) = (asked.iter().chain(&added))
        .filter(|&test| !places.contains_key(test) && seen.insert(test))
        .cloned()
        .partition(|test| excused.contains(test));
    Reconciled {
        results,
        tries,
        missing,
        left_out,
        elsewhere: Vec::new(),
        problems,
        passed_over: ran.passed_over,
        sound,
        stopped_early: failed || interrupted,
        places,
        excused,
        unproven: ran.unproven.into_iter().collect(),
        begun: ran.begun,
        traces: ran.traces,
    }
}
