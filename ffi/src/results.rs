//! Recording what came of running tests.

use std::ffi::c_char;
use std::mem::MaybeUninit;

use testwake::{Ingested, Outcome, TestResult};

use crate::input::{choice, list, text, texts};
use crate::status::{Result, guard, tw_status};
use crate::workspace::{core, tw_workspace};

/// How a test ended. Zero is no outcome, so that a result that was never filled in is no pass.
#[repr(u32)]
#[expect(dead_code, reason = "only C names these")]
#[derive(Clone, Copy)]
pub enum tw_outcome {
    /// It passed, or failed as it was expected to.
    TW_OUTCOME_PASSED = 1,
    /// It failed, crashed, ran out of time or could not start.
    TW_OUTCOME_FAILED = 2,
    /// It was skipped, which proves nothing.
    TW_OUTCOME_SKIPPED = 3,
}

/// One run of one test. This struct never changes.
#[repr(C)]
pub struct tw_result {
    id: *const c_char,
    outcome: MaybeUninit<tw_outcome>,
    /// How long it took: 0 or more.
    duration: f64,
}

unsafe fn result(name: &str, result: &tw_result) -> Result<TestResult> {
    let outcomes = [Outcome::Passed, Outcome::Failed, Outcome::Skipped];
    let id = unsafe { text(&format!("{name}.id"), result.id) }?;
    let outcome = unsafe { choice(&format!("{name}.outcome"), result.outcome, 1, &outcomes) }?;
    Ok(TestResult::new(id, outcome, result.duration))
}

unsafe fn ingest(unmatched: *mut usize, work: impl FnOnce() -> Result<Ingested>) -> tw_status {
    let report = |count| {
        if !unmatched.is_null() {
            unsafe { unmatched.write(count) };
        }
    };
    report(0);
    guard(|| work().map(|reply| report(reply.unmatched.len())))
}

/// Records `count` results, all or none, as one run on the project as it is now. A test that failed
/// is selected until it passes. `results` may be NULL if `count` is 0. `unmatched` may be NULL, or
/// gets the number of ids that are no known test.
///
/// Ownership: nothing to free. Threads: many at once.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_ingest(
    workspace: Option<&tw_workspace>,
    results: *const tw_result,
    count: usize,
    unmatched: *mut usize,
) -> tw_status {
    unsafe {
        let results = || list("results", results, count, |name, it| result(name, it));
        ingest(unmatched, || Ok(core(workspace)?.ingest(&results()?)?))
    }
}

/// Reads `count` JUnit XML files, all or none, and records them as tw_ingest does. A report that
/// was read before changes nothing.
///
/// Ownership: nothing to free. Threads: many at once.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_ingest_junit(
    workspace: Option<&tw_workspace>,
    files: *const *const c_char,
    count: usize,
    unmatched: *mut usize,
) -> tw_status {
    unsafe {
        ingest(unmatched, || Ok(core(workspace)?.ingest_junit(&texts("files", files, count)?)?))
    }
}
