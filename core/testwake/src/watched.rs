//! What a session does about watching, for the runners that have no plugin.

use rustc_hash::FxHashSet;
use testwake_ecosystem::reconciling::Reconciled;
use testwake_ecosystem::{Job, Ran};
use testwake_model::words::some;
use testwake_model::{Error, Outcome, Result, Traces};
use testwake_project::process::Exit;

use crate::suites::Suite;

/// Runs the tests again, unwatched, whose failure might be the watcher's doing, and believes that run.
pub fn confirm_failures(suite: &Suite, job: &Job<'_>, ran: &mut Ran) -> Result<()> {
    let failures = ran.results.iter().filter(|result| result.outcome == Outcome::Failed);
    let failed: FxHashSet<&String> = failures.map(|result| &result.id).collect();
    let has_ended = matches!(ran.exit, Exit::Success | Exit::Code(_));
    if !ran.may_be_disturbed || failed.is_empty() || !has_ended {
        return Ok(());
    }
    // A failure may have kept other tests from starting.
    let reported = ran.results.iter().map(|result| &result.id).chain(&ran.left_out);
    let settled: FxHashSet<&String> = reported.filter(|test| !failed.contains(test)).collect();
    let tests = job.tests.iter().chain(&ran.added).filter(|test| !settled.contains(test));
    let tests: Vec<String> = tests.cloned().collect();

    let mut unwatched = suite.clone();
    unwatched.setup.iter_mut().for_each(|setup| setup.settings.watch = Some(false));
    let Some(adapter) = unwatched.adapter().filter(|_| !tests.is_empty()) else { return Ok(()) };
    let note =
        format!("testwake: watching may have disturbed {}; running unwatched\n", some(&tests));
    job.console.write(note.as_bytes());
    let folder = job.folder.join("unwatched");
    std::fs::create_dir(&folder).map_err(Error::io(&folder))?;
    let again = adapter.run(&Job { tests: &tests, everything: false, folder: &folder, ..*job })?;

    let repeated: FxHashSet<&String> = tests.iter().collect();
    ran.results.retain(|result| !repeated.contains(&result.id));
    if let Some(traces) = &mut ran.traces {
        traces.tests.retain(|test, _| !repeated.contains(test));
    }
    ran.exit = again.exit;
    ran.results.extend(again.results);
    ran.problems.extend(again.problems);
    ran.added.extend(again.added);
    ran.unproven.extend(again.unproven.into_iter().filter(|test| repeated.contains(test)));
    Ok(())
}

/// All that each test did in any attempt that was watched.
pub fn joined_traces(attempts: &[Reconciled]) -> Traces {
    let mut watched = attempts.iter().filter_map(|attempt| attempt.traces.as_ref());
    let mut joined = watched.next().cloned().unwrap_or_default();
    for traces in watched {
        joined.claims.retain(|sense| traces.claims.contains(sense));
        let observation = |&number: &u32| traces.observations()[number as usize].clone();
        for (test, observed) in &traces.tests {
            joined.add(test, observed.iter().map(observation));
        }
    }
    joined
}
