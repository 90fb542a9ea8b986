//! Reads tests' results from Bazel's build events. Nothing else of them is kept or quoted.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

use serde::Deserialize;
use serde::de::IgnoredAny;
use testwake_ecosystem::Ran;
use testwake_model::{Error, Outcome, Result, TestResult};

use crate::labels;

/// The options by which Bazel leaves out a test that it is asked for.
const FILTERS: [&str; 5] = [
    "--test_tag_filters=",
    "--test_size_filters=",
    "--test_timeout_filters=",
    "--test_lang_filters=",
    "--build_tag_filters=",
];

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Event {
    id: Id,
    /// The events that it says will follow.
    children: Vec<Id>,
    options_parsed: Option<ParsedOptions>,
    expanded: Option<IgnoredAny>,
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
    pattern: Patterns,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Patterns {
    pattern: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ParsedOptions {
    cmd_line: Vec<String>,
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
    cached_locally: bool,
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
    /// Whether Bazel said that it would not build it, or built it and announced no run.
    is_passed_over: bool,
    is_cached: bool,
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
            self.is_cached |= attempt.cached_locally;
            let Some(outcome) = outcome(&attempt.status) else { return };
            let seconds = attempt.test_attempt_duration.trim_end_matches('s').parse();
            let run = self.runs.entry(event.id.subject.run).or_insert((outcome, 0.0));
            *run = (run.0.worst(outcome), run.1 + seconds.unwrap_or(0.0));
            return;
        }
        let concluded = match (event.test_summary, event.completed, event.aborted) {
            (Some(summary), ..) => outcome(&summary.overall_status),
            (_, Some(completed), _) => {
                self.is_passed_over =
                    event.children.iter().all(|child| child.subject.label.is_empty());
                (!completed.success).then_some(Outcome::Failed)
            }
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
            Some(outcome) if runs.iter().all(|(ended, _)| *ended != outcome) => {
                runs.push((outcome, 0.0))
            }
            Some(_) => {}
            None => runs.retain(|(outcome, _)| *outcome == Outcome::Failed),
        }
        runs.into_iter().map(|(outcome, seconds)| TestResult::new(id, outcome, seconds)).collect()
    }
}

/// Adds a result for each run of each test. One of `asked` that cannot be built has failed.
pub(crate) fn read(file: &Path, asked: &[String], ran: &mut Ran) -> Result<()> {
    let events = File::open(file).map_err(|_| {
        Error::Runner("Bazel wrote no results; see its output for the cause".into())
    })?;
    let mut found: BTreeMap<String, Test> =
        asked.iter().map(|label| (label.clone(), Test::default())).collect();
    let mut has_filter = false;
    let mut lines = BufReader::new(events).split(b'\n').peekable();
    while let Some(line) = lines.next() {
        let line = line.map_err(Error::io(file))?;
        let event: Event = match serde_json::from_str(&String::from_utf8_lossy(&line)) {
            Ok(event) => event,
            // A Bazel that was stopped leaves half a line, and the results before it stand.
            Err(_) if lines.peek().is_none() => break,
            Err(_) => return Err(Error::Runner("Bazel's build events are not valid".into())),
        };
        if let Some(options) = &event.options_parsed {
            has_filter = options
                .cmd_line
                .iter()
                .any(|word| FILTERS.iter().any(|filter| word.starts_with(filter)));
        }
        if event.expanded.is_some() {
            let kept = event.children.iter().map(|child| labels::normal(&child.subject.label));
            let kept = BTreeSet::from_iter(kept);
            let patterns = event.id.pattern.pattern.iter().map(|pattern| labels::normal(pattern));
            for label in patterns.filter(|label| !kept.contains(label)) {
                found.entry(label).and_modify(|test| test.is_passed_over = true);
            }
        }
        let Subject { label, aspect, .. } = &event.id.subject;
        let label = labels::normal(label);
        let is_about_a_test = found.contains_key(&label)
            || event.test_result.is_some()
            || event.test_summary.is_some();
        if is_about_a_test && aspect.is_none() {
            found.entry(label).or_default().note(event);
        }
    }
    for (id, test) in found {
        let is_left_out = has_filter && test.is_passed_over && test.runs.is_empty();
        ran.left_out.extend((is_left_out && test.conclusion.is_none()).then(|| id.clone()));
        ran.unproven.extend(test.is_cached.then(|| id.clone()));
        ran.results.extend(test.results(&id));
    }
    Ok(())
}
