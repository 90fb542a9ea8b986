//! What came of `run` and `ingest`.

use std::io::{self, Write};

use testwake::{Audit, Ingested, Outcome, RunReport};

use super::words::{self, count, list};
use crate::console::{Console, ERROR, GOOD, Stream, WARNING};

fn tally(passed: usize, failed: usize, skipped: usize) -> String {
    let total = count(passed + failed + skipped, "test");
    format!("{total}: {passed} passed, {failed} failed, {skipped} skipped")
}

pub fn ran(err: &mut Stream, report: &RunReport) -> io::Result<()> {
    let with = |outcome| report.results.iter().filter(move |it| it.outcome == outcome);
    let failed: Vec<String> =
        with(Outcome::Failed).map(|result| words::labelled(&result.suite, &result.id)).collect();
    if !report.results.is_empty() {
        let tally =
            tally(with(Outcome::Passed).count(), failed.len(), with(Outcome::Skipped).count());
        err.note(if report.passed { GOOD } else { ERROR }, "ran", &tally)?;
    } else if report.passed && report.left_out.is_empty() {
        err.note(GOOD, "ran", "nothing, as no test is affected")?;
    }
    if !failed.is_empty() {
        err.note(ERROR, "failed", &list(&failed))?;
    }
    if !report.missing.is_empty() {
        err.note(
            ERROR,
            "missing",
            &format!("the runner gave no result for {}", list(&report.missing)),
        )?;
    }
    if !report.left_out.is_empty() {
        let note = format!("{}, by the runner's own options", list(&report.left_out));
        err.note(WARNING, "left out", &note)?;
    }
    report.audit.iter().try_for_each(|it| audit(err, it))?;
    report.warnings.iter().try_for_each(|it| err.note(WARNING, "warning", it))?;
    report.problems.iter().try_for_each(|problem| err.note(ERROR, "error", problem))
}

pub fn audit(out: &mut Stream, audit: &Audit) -> io::Result<()> {
    out.note(if audit.misses.is_empty() { GOOD } else { ERROR }, "audit", &audit.to_string())?;
    audit.misses.iter().try_for_each(|test| out.note(ERROR, "missed", test))
}

pub fn ingested(Console { out, err }: &mut Console, reply: &Ingested) -> io::Result<()> {
    out.note(GOOD, "ingested", &tally(reply.passed, reply.failed, reply.skipped))?;
    out.flush()?;
    if !reply.repeated.is_empty() {
        let _ = err.note(WARNING, "read before", &list(&reply.repeated));
    }
    let _ = words::warnings(err, "unmatched", reply.unmatched.iter());
    Ok(())
}
