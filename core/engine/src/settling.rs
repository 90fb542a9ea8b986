//! The two writes that bracket a run. Before it, its tests become due. After it, each is settled by
//! what the run proved. A run that dies in between, at whatever point, therefore vouches for nothing.

use testwake_ecosystem::reconciling::{Reconciled, Settlement};
use testwake_model::{Outcome, Result, TestResult};
use testwake_project::Project;
use testwake_store::Outcome as Stored;

pub(crate) fn stored(result: &TestResult, run: i64) -> Stored {
    let seconds = result.duration.min(f32::MAX.into()) as f32;
    Stored { run, failed: result.outcome == Outcome::Failed, seconds }
}

/// Makes the tests due until run number `run` is settled.
pub fn begin_run(project: &Project, platform: &str, run: i64, tests: &[String]) -> Result<()> {
    if tests.is_empty() {
        return Ok(());
    }
    Ok(project.store()?.write(|writer| {
        tests.iter().try_for_each(|test| writer.begin_outcome(platform, test, run))
    })?)
}

/// Stores a failure before its run is settled.
pub fn store_failure(project: &Project, platform: &str, run: i64, test: &str) -> Result<()> {
    let outcome = Stored { run, failed: true, seconds: 0.0 };
    Ok(project.store()?.write(|writer| writer.add_outcome(platform, test, outcome))?)
}

/// Stores each test's outcome. The passes that it lets count must have been stored already.
pub fn settle_run(project: &Project, run: i64, attempts: &[Reconciled]) -> Result<()> {
    let begun = attempts.iter().flat_map(|attempt| &attempt.begun);
    let mut tests: Vec<(&String, &String)> = begun
        .flat_map(|(platform, tests)| tests.iter().map(move |test| (platform, test)))
        .collect();
    if tests.is_empty() {
        return Ok(());
    }
    tests.sort_unstable();
    tests.dedup();
    Ok(project.store()?.write(|writer| {
        for (platform, test) in tests {
            let results = attempts.iter().filter_map(|attempt| attempt.result(test));
            let seconds =
                results.fold(0.0, |longest, result| stored(result, run).seconds.max(longest));
            let add = |failed| writer.add_outcome(platform, test, Stored { run, failed, seconds });
            match Settlement::of(attempts, test) {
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
