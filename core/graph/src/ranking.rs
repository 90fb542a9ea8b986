//! Orders and caps a selection. Ranking never adds a test, and a cap never drops an always-run one.

use serde::{Deserialize, Serialize};

use crate::semiring::Value;

/// The order of a selection's tests. Ties go by id.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ordering {
    /// By id, bytewise.
    #[default]
    Deterministic,
    /// By mean duration, longest first.
    Duration,
    /// The likeliest failure first.
    Predictive,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Cap {
    pub max_tests: Option<usize>,
    pub budget: Option<f64>,
}

impl Cap {
    pub fn is_set(self) -> bool {
        self.max_tests.is_some() || self.budget.is_some()
    }
}

/// What earlier runs say about a test.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct History {
    pub mean_duration: Option<f64>,
    /// Bit N is set if the test failed N runs ago.
    pub recent_failures: u32,
}

impl History {
    /// Each failure counts 0.6 times as much as one a run later.
    fn chance_of_failure(self) -> f64 {
        let (mut survival, mut weight) = (1.0, 0.95);
        for age in 0..u32::BITS - self.recent_failures.leading_zeros() {
            if self.recent_failures >> age & 1 == 1 {
                survival *= 1.0 - weight;
            }
            weight *= 0.6;
        }
        1.0 - survival
    }
}

/// The first reason that holds for a test.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Cause {
    Change,
    AlwaysRun,
    Fallback,
}

#[derive(Clone, Debug)]
pub struct Pick<'a> {
    pub id: &'a str,
    pub cause: Cause,
    pub value: Value,
    pub always_run: bool,
    pub fallback: bool,
    /// The recorded mean duration, or else the declared one, or else 0. It is looked up only for a
    /// query that turns on it.
    pub seconds: f64,
    pub(crate) likelihood: f64,
    pub(crate) history: History,
    pub(crate) score: f64,
}

/// Scores each test by the chance that this change or its own record makes it fail. Among near
/// equals the quicker test wins: being slow beside the others takes up to a quarter off the
/// change's part. The arithmetic is exactly rounded, so every machine ranks alike.
pub(crate) fn score(picks: &mut [Pick<'_>]) {
    let count = picks.len() as f64;
    let mean = picks.iter().fold(f64::MIN_POSITIVE, |sum, it| sum + it.seconds / count);
    for pick in picks {
        let slowness = 1.0 - 1.0 / (1.0 + pick.seconds / mean);
        let (change, record) =
            (pick.likelihood * (1.0 - slowness / 4.0), pick.history.chance_of_failure());
        pick.score = change + record - change * record;
    }
}

pub(crate) fn order(picks: &mut [Pick<'_>], ordering: Ordering) {
    let key = |pick: &Pick<'_>| match ordering {
        Ordering::Deterministic => 0.0,
        Ordering::Duration => pick.seconds,
        Ordering::Predictive => pick.score,
    };
    picks.sort_unstable_by(|a, b| key(b).total_cmp(&key(a)).then_with(|| a.id.cmp(b.id)));
}

/// Keeps the always-run tests, then the start of the predictive ranking for as long as it fits.
/// Returns the tests that were dropped.
pub(crate) fn cap<'a>(picks: &mut Vec<Pick<'a>>, cap: Cap) -> Vec<Pick<'a>> {
    order(picks, Ordering::Predictive);
    let always = picks.iter().filter(|pick| pick.always_run);
    let (mut count, mut seconds) = always.fold((0, 0.0), |(n, s), pick| (n + 1, s + pick.seconds));
    let beyond = picks.extract_if(.., |pick| {
        if pick.always_run {
            return false;
        }
        count += 1;
        seconds += pick.seconds;
        // The margin keeps 0.1 + 0.2 within a budget of 0.3.
        cap.max_tests.is_some_and(|most| count > most)
            || cap.budget.is_some_and(|budget| seconds > budget + 1e-9)
    });
    beyond.collect()
}
