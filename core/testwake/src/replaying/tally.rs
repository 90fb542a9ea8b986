//! Sums the runs of each commit into the reply.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use testwake_engine::reply::{Cause, CauseCount, Verdict};
use testwake_model::{FallbackKind, REPLY_VERSION};
use testwake_project::git::Commit;

use super::reply::{Replay, ReplayCause, ReplayedCommit, short};
use super::runs::{Choice, Runs};

pub struct Tally {
    seed: String,
    commits: Vec<ReplayedCommit>,
    /// What failed in the latest full run and not in the selected run beside it.
    failing: BTreeSet<String>,
    warnings: Vec<String>,
}

pub fn ratio(part: f64, whole: f64) -> f64 {
    if whole > 0.0 { part / whole } else { 0.0 }
}

impl Tally {
    pub fn new(seed: &Commit) -> Self {
        let (commits, failing, warnings) = Default::default();
        Self { seed: seed.id.clone(), commits, failing, warnings }
    }

    pub fn failing_unnoticed(&self) -> &BTreeSet<String> {
        &self.failing
    }

    /// Whether no commit of the range has figures.
    pub fn is_empty(&self) -> bool {
        self.commits.iter().all(|commit| commit.problem.is_some())
    }

    pub fn add(&mut self, commit: &Commit, runs: Runs) {
        let Runs { selected, choices, full, unnoticed, flaky, mut warnings } = runs;
        let place = short(&commit.id);
        for (name, run) in [("selected", &selected), ("full", &full)] {
            warnings.extend(
                run.problems
                    .iter()
                    .map(|problem| format!("in the {name} run of {place}: {problem}")),
            );
        }
        warnings.retain(|warning| !self.warnings.contains(warning));
        self.warnings.extend(warnings);

        let failing = &(&(&full.failed & &selected.ran) - &selected.failed) | &unnoticed;
        let failed_before = std::mem::replace(&mut self.failing, failing);
        if commit.id == self.seed {
            return;
        }
        let (still_failing, missed) =
            unnoticed.into_iter().partition(|test| failed_before.contains(test));
        let mut causes = summed(choices.iter().flat_map(causes_of));
        causes.iter_mut().for_each(|cause| cause.commits = 1);
        self.commits.push(ReplayedCommit {
            tests: (full.ran.len() + full.missing.len()).max(selected.ran.len()),
            selected: selected.ran.len(),
            cpu_full: full.cpu,
            cpu_selected: selected.cpu,
            missed,
            flaky: Vec::from_iter(flaky),
            still_failing,
            caught: Vec::from_iter(selected.failed),
            causes,
            ..row(commit)
        });
    }

    pub fn pass_over(&mut self, commit: &Commit, problem: String) {
        if commit.id == self.seed {
            let seed = short(&commit.id);
            self.warnings.push(format!(
                "{seed} could not seed the store, so the next commit may run every test: {problem}"
            ));
        } else {
            self.commits.push(ReplayedCommit { problem: Some(problem), ..row(commit) });
        }
    }

    pub fn finish(self) -> Replay {
        let sum = |figure: fn(&ReplayedCommit) -> f64| self.commits.iter().map(figure).sum();
        let missed: BTreeSet<&String> =
            self.commits.iter().flat_map(|commit| &commit.missed).collect();
        Replay {
            version: REPLY_VERSION,
            seed: self.seed,
            share: ratio(sum(|commit| commit.selected as f64), sum(|commit| commit.tests as f64)),
            cpu_ratio: ratio(sum(|commit| commit.cpu_selected), sum(|commit| commit.cpu_full)),
            missed: missed.into_iter().cloned().collect(),
            causes: summed(self.commits.iter().flat_map(|commit| commit.causes.clone())),
            commits: self.commits,
            warnings: self.warnings,
            page: PathBuf::new(),
        }
    }
}

fn row(commit: &Commit) -> ReplayedCommit {
    ReplayedCommit {
        commit: commit.id.clone(),
        subject: commit.subject.clone(),
        ..ReplayedCommit::default()
    }
}

/// Adds up equal causes, and puts the widest first.
fn summed(causes: impl Iterator<Item = ReplayCause>) -> Vec<ReplayCause> {
    let mut sums: BTreeMap<String, ReplayCause> = BTreeMap::new();
    for cause in causes.filter(|cause| cause.tests > 0) {
        let add = |sum: &mut ReplayCause| {
            (sum.tests, sum.commits) = (sum.tests + cause.tests, sum.commits + cause.commits)
        };
        sums.entry(cause.summary.clone()).and_modify(add).or_insert(cause);
    }
    let mut causes = Vec::from_iter(sums.into_values());
    causes.sort_by_key(|cause| Reverse(cause.tests));
    causes
}

/// The selection's causes, with their counts brought into line with the tests that ran.
fn causes_of(Choice { selection, ran }: &Choice) -> Vec<ReplayCause> {
    let kind_of = |count: &CauseCount| {
        let mut fallbacks = selection.fallbacks.iter().filter(|_| count.cause == Cause::Fallback);
        fallbacks
            .find(|fallback| fallback.names_tests() && fallback.path == count.unit)
            .map(|fallback| fallback.kind)
    };
    let mut causes =
        Vec::from_iter(selection.causes.iter().map(|count| cause(count, kind_of(count))));
    let mut unforeseen: BTreeSet<&String> = ran.iter().collect();
    for test in selection.tests.iter().filter(|test| !unforeseen.remove(&test.id)) {
        let mut of_its_kind = causes.iter_mut().filter(|cause| cause.cause == test.cause);
        of_its_kind.find(|cause| cause.tests > 0).into_iter().for_each(|cause| cause.tests -= 1);
    }
    let runs_everything = |cause: &&mut ReplayCause| {
        selection.verdict == Verdict::All && cause.cause == Cause::Fallback
    };
    match causes.iter_mut().find(runs_everything) {
        Some(fallback) => fallback.tests += unforeseen.len(),
        None => causes.push(ReplayCause {
            cause: Cause::AlwaysRun,
            kind: None,
            unit: None,
            through: None,
            tests: unforeseen.len(),
            commits: 0,
            summary: "they are new, or only the runner could tell that they were due".into(),
            remedy: "if they are not new, keep their ids and the runner's options the same from run to run".into(),
        }),
    }
    causes
}

fn cause(count: &CauseCount, kind: Option<FallbackKind>) -> ReplayCause {
    let usual_remedy = match (count.cause, &count.through) {
        (Cause::Change, Some(shared)) => {
            format!("split {shared}, if not all of these tests need all of it")
        }
        (Cause::Change, None) => "none is needed, unless the unit is large enough to split".into(),
        (Cause::Rule, _) => "give the rule fewer tests or narrower globs".into(),
        (Cause::AlwaysRun, _) => {
            "a test is due until it passes, unless it is marked to always run".into()
        }
        _ => "map the changed paths with a rule in the manifest".into(),
    };
    ReplayCause {
        cause: count.cause,
        kind,
        unit: count.unit.clone(),
        through: count.through.clone(),
        tests: count.tests,
        commits: 0,
        summary: count.summary.clone(),
        remedy: count.remedy.clone().unwrap_or(usual_remedy),
    }
}
