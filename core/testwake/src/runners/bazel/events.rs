//! Reads tests' results from Bazel's build events. Nothing else of them is kept or quoted.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

use serde::Deserialize;

use super::labels;
use crate::{Error, Outcome, Result, TestResult};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Event {
    id: Id,
    test_result: Option<Attempt>,
    test_summary: Option<Summary>,
    completed: Option<Completed>,
    aborted: Option<Aborted>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Id {
    #[serde(
        rename = "testResult",
        alias = "testSummary",
        alias = "targetConfigured",
        alias = "targetCompleted"
    )]
    subject: Subject,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Subject {
    label: String,
    run: u32,
    aspect: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Attempt {
    status: String,
    test_attempt_duration: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Summary {
    overall_status: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Completed {
    success: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Aborted {
    reason: String,
}

#[derive(Default)]
struct Test {
    /// Each run's outcome and seconds, over all its shards.
    runs: BTreeMap<u32, (Outcome, f64)>,
    /// What Bazel concluded. Without it, some shard may never have run.
    conclusion: Option<Outcome>,
}

/// `None` for a test that was interrupted or never started.
fn outcome(status: &str) -> Option<Outcome> {
    match status {
        "PASSED" => Some(Outcome::Passed),
        "" | "NO_STATUS" | "INCOMPLETE" | "TOOL_HALTED_BEFORE_TESTING" => None,
        _ => Some(Outcome::Failed),
    }
}

impl Test {
    fn note(&mut self, event: Event) {
        if let Some(attempt) = event.test_result {
            let Some(outcome) = outcome(&attempt.status) else { return };
            let seconds = attempt.test_attempt_duration.trim_end_matches('s').parse();
            let run = self.runs.entry(event.id.subject.run).or_insert((outcome, 0.0));
            *run = (run.0.worst(outcome), run.1 + seconds.unwrap_or(0.0));
            return;
        }
        let concluded = match (event.test_summary, event.completed, event.aborted) {
            (Some(summary), ..) => outcome(&summary.overall_status),
            (_, Some(completed), _) => (!completed.success).then_some(Outcome::Failed),
            (.., Some(aborted)) => match aborted.reason.as_str() {
                "SKIPPED" => Some(Outcome::Skipped),
                "ANALYSIS_FAILURE" | "LOADING_FAILURE" => Some(Outcome::Failed),
                _ => None,
            },
            _ => None,
        };
        self.conclusion = self.conclusion.into_iter().chain(concluded).reduce(Outcome::worst);
    }

    fn results(self, id: &str) -> Vec<TestResult> {
        let mut runs = Vec::from_iter(self.runs.into_values());
        match self.conclusion {
            Some(outcome) if runs.iter().all(|it| it.0 != outcome) => runs.push((outcome, 0.0)),
            Some(_) => {}
            None => runs.retain(|it| it.0 == Outcome::Failed),
        }
        runs.into_iter().map(|(outcome, seconds)| TestResult::new(id, outcome, seconds)).collect()
    }
}

/// One result for each run of each of `tests`. One that cannot be built has failed.
pub(super) fn results(file: &Path, tests: &[String]) -> Result<Vec<TestResult>> {
    let events = File::open(file).map_err(|_| {
        Error::Runner("Bazel wrote no results; see its output for the cause".into())
    })?;
    let mut found: BTreeMap<&str, Test> = tests.iter().map(|it| (&**it, Test::default())).collect();
    let mut lines = BufReader::new(events).split(b'\n').peekable();
    while let Some(line) = lines.next() {
        let line = line.map_err(Error::io(file))?;
        let event: Event = match serde_json::from_str(&String::from_utf8_lossy(&line)) {
            Ok(event) => event,
            // A Bazel that was stopped leaves half a line, and the results before it stand.
            Err(_) if lines.peek().is_none() => break,
            Err(_) => return Err(Error::Runner("Bazel's build events are not valid".into())),
        };
        let Subject { label, aspect, .. } = &event.id.subject;
        if let Some(test) = found.get_mut(&*labels::normal(label)).filter(|_| aspect.is_none()) {
            test.note(event);
        }
    }
    Ok(found.into_iter().flat_map(|(id, test)| test.results(id)).collect())
}
