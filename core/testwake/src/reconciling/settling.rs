//! The two writes that bracket a run. Before it, its tests become due. After it, each is settled by
//! what the run proved. A run that dies in between, at whatever point, therefore vouches for nothing.

use testwake_store::Outcome as Stored;

use super::Reconciled;
use crate::{Outcome, Result, Workspace};

/// What all the attempts of a run say of one test.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Settlement {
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

fn settlement(attempts: &[Reconciled], test: &str) -> Settlement {
    let ended =
        |outcome| attempts.iter().any(|it| it.result(test).is_some_and(|it| it.outcome == outcome));
    let was_dropped = |it: &Reconciled| {
        it.result(test).is_none() && !it.stopped_early && !it.excused.contains(test)
    };
    if ended(Outcome::Failed) {
        if ended(Outcome::Passed) { Settlement::Flaky } else { Settlement::Failed }
    } else if attempts.iter().any(|it| !it.sound || was_dropped(it)) {
        Settlement::Unsettled
    } else if attempts.iter().any(|it| it.proves(test)) {
        Settlement::Passed
    } else if ended(Outcome::Skipped) && !attempts.iter().any(|it| it.unproven.contains(test)) {
        Settlement::Skipped
    } else {
        Settlement::Unchanged
    }
}

impl Reconciled {
    /// Whether all the attempts of a run together are positive evidence that the test passes.
    pub fn all_prove(attempts: &[Self], test: &str) -> bool {
        settlement(attempts, test) == Settlement::Passed
    }
}

impl Workspace {
    /// Makes the tests due until run number `run` is settled.
    pub(crate) fn begin_run(&self, platform: &str, run: i64, tests: &[String]) -> Result<()> {
        if tests.is_empty() {
            return Ok(());
        }
        Ok(self.store()?.write(|writer| {
            tests.iter().try_for_each(|test| writer.begin_outcome(platform, test, run))
        })?)
    }

    /// Stores each test's outcome. The passes that it lets count must have been stored already.
    pub(crate) fn settle_run(&self, run: i64, attempts: &[Reconciled]) -> Result<()> {
        let begun = attempts.iter().flat_map(|it| &it.begun);
        let mut tests: Vec<(&String, &String)> = begun
            .flat_map(|(platform, tests)| tests.iter().map(move |it| (platform, it)))
            .collect();
        if tests.is_empty() {
            return Ok(());
        }
        tests.sort_unstable();
        tests.dedup();
        Ok(self.store()?.write(|writer| {
            for (platform, test) in tests {
                let results = attempts.iter().filter_map(|it| it.result(test));
                let seconds = results.fold(0.0, |longest, it| it.stored(run).seconds.max(longest));
                let add =
                    |failed| writer.add_outcome(platform, test, Stored { run, failed, seconds });
                match settlement(attempts, test) {
                    Settlement::Passed => add(false)?,
                    Settlement::Failed => add(true)?,
                    Settlement::Flaky => {
                        add(false)?;
                        add(true)?;
                        writer.drop_passes(platform, test)?;
                    }
                    Settlement::Skipped => {
                        writer.withdraw_outcome(platform, test, run)?;
                        writer.drop_passes(platform, test)?;
                    }
                    Settlement::Unchanged => writer.withdraw_outcome(platform, test, run)?,
                    Settlement::Unsettled => {}
                }
            }
            Ok(())
        })?)
    }
}
