//! What follows for one test from all the attempts of a run.

use testwake_model::Outcome;

use super::ran::Reconciled;

/// What all the attempts of a run say of one test.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Settlement {
    Passed,
    Failed,
    /// It failed in one attempt and passed in another, and that pass is no evidence.
    Flaky,
    /// It skipped itself, so it has no pass from now on, and runs until it earns one.
    Skipped,
    /// The run says nothing of it, for a known reason.
    Unchanged,
    /// The run cannot be believed, so the test stays due.
    Unsettled,
}

impl Settlement {
    pub fn of(attempts: &[Reconciled], test: &str) -> Self {
        let ended = |outcome| {
            attempts.iter().any(|it| it.result(test).is_some_and(|it| it.outcome == outcome))
        };
        let was_dropped = |it: &Reconciled| {
            it.result(test).is_none() && !it.stopped_early && !it.excused.contains(test)
        };
        if ended(Outcome::Failed) {
            if ended(Outcome::Passed) { Self::Flaky } else { Self::Failed }
        } else if attempts.iter().any(|it| !it.sound || was_dropped(it)) {
            Self::Unsettled
        } else if attempts.iter().any(|it| it.proves(test)) {
            Self::Passed
        } else if ended(Outcome::Skipped) && !attempts.iter().any(|it| it.unproven.contains(test)) {
            Self::Skipped
        } else {
            Self::Unchanged
        }
    }
}
