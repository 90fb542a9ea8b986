//! `summary.md`: the gate's result on one page, small enough for a job summary.

use std::collections::BTreeMap;
use std::fmt::Write;

use serde::Serialize;
use testwake_policy::Classification;

use super::GateReport;

/// The rows of one list, and the characters of one cell. Together they keep the page far below the
/// 1 MiB that GitHub takes.
const ROWS: usize = 50;
const CELL: usize = 300;
const CAUSES: usize = 5;

/// A code span that shows `text` as it is, in a table too. Nothing in it becomes markup, a link, a
/// mention or an emoji.
fn literal(text: &str) -> String {
    let mut shown: String =
        text.chars().take(CELL).map(|it| if it.is_control() { ' ' } else { it }).collect();
    if text.chars().nth(CELL).is_some() {
        // Only a single word that is this long is cut in the middle.
        shown.truncate(shown.rfind(' ').map_or(shown.len(), |space| space + 1));
        shown.push('…');
    }
    // Not every renderer keeps HTML in a span inert, and a bar ends a table's cell even there.
    if shown.contains(['<', '|', '`']) || shown.trim().is_empty() {
        let entity = |it: char| match it {
            '<' => "&lt;".into(),
            '>' => "&gt;".into(),
            '&' => "&amp;".into(),
            '|' | '`' | '*' | '_' | '[' | ']' | '\\' | '~' | '$' => format!("&#{};", u32::from(it)),
            _ => it.to_string(),
        };
        return format!("<code>{}</code>", shown.chars().map(entity).collect::<String>());
    }
    format!("`{shown}`")
}

fn name(value: impl Serialize) -> String {
    serde_json::to_value(value)
        .ok()
        .and_then(|it| it.as_str().map(str::to_owned))
        .unwrap_or_default()
}

fn section(page: &mut String, title: &str, head: &str, rows: impl Iterator<Item = String>) {
    let mut rows = rows.peekable();
    if rows.peek().is_none() {
        return;
    }
    let _ = write!(page, "\n### {title}\n\n");
    if !head.is_empty() {
        let _ = writeln!(page, "| {head} |\n|{}", "---|".repeat(head.split('|').count()));
    }
    for row in rows.by_ref().take(ROWS) {
        let _ =
            if head.is_empty() { writeln!(page, "- {row}") } else { writeln!(page, "| {row} |") };
    }
    if let more @ 1.. = rows.count() {
        let _ = writeln!(page, "\nAnd {more} more, which the JSON files list.");
    }
}

pub(super) fn markdown(report: &GateReport) -> String {
    let verdict = if report.passed { "passed" } else { "failed" };
    let mut page = format!("## testwake: the {} gate {verdict}\n\n", name(report.tier));
    let times = if report.repetitions == 1 {
        "once".into()
    } else {
        format!("{} times", report.repetitions)
    };
    let _ = write!(
        page,
        "{} of {} tests selected, to run {times}",
        report.tests.len(),
        report.tests_known
    );
    use Classification::{Flaky, Inconsistent, StableFail, StablePass, StableSkip};
    let count =
        |class| (report.tests.iter().filter(|it| it.classification == class).count(), name(class));
    let counts = [StablePass, StableSkip, StableFail, Flaky, Inconsistent].map(count);
    let counts: Vec<_> = counts
        .iter()
        .filter(|it| it.0 > 0)
        .map(|(count, class)| format!("{count} {class}"))
        .collect();
    let _ = writeln!(page, "{}{}.", if counts.is_empty() { "" } else { ": " }, counts.join(", "));

    let mut suites: BTreeMap<&str, (usize, usize)> = BTreeMap::new();
    for (suite, test) in report.tests.iter().filter_map(|test| Some((test.suite.as_deref()?, test)))
    {
        let (selected, failing) = suites.entry(suite).or_default();
        (*selected, *failing) =
            (*selected + 1, *failing + usize::from(!test.classification.passes()));
    }
    let rows = suites
        .iter()
        .map(|(suite, (selected, failing))| format!("{} | {selected} | {failing}", literal(suite)));
    section(&mut page, "Suites", "Suite | Selected | Failing", rows);

    if let Some(audit) = &report.audit {
        let _ = writeln!(page, "\nThis was an audit: {audit}.");
        section(
            &mut page,
            "Failures that the selection missed",
            "",
            audit.misses.iter().map(|it| literal(it)),
        );
    }
    section(
        &mut page,
        "Problems",
        "",
        report.problems.iter().chain(&report.warnings).map(|it| literal(it)),
    );
    let failing = report.tests.iter().filter(|it| !it.classification.passes()).map(|it| {
        let attempts: Vec<_> = it.attempts.iter().take(ROWS).map(name).collect();
        format!(
            "{} | {} | {} | {}",
            literal(
                &it.suite.as_ref().map_or(it.id.clone(), |suite| format!("{suite}: {}", it.id))
            ),
            name(it.classification),
            attempts.join(", "),
            literal(&it.rationale)
        )
    });
    section(
        &mut page,
        "Tests that fail the gate",
        "Test | Class | Attempts | Selected because",
        failing,
    );
    let steps = report.steps.iter().map(|it| {
        let status = name(it.status).replace('-', " ");
        format!("{} {} | {status} | {}", name(it.kind), literal(&it.id), literal(&it.detail))
    });
    section(&mut page, "Steps", "Step | Result | Detail", steps);
    let causes = report
        .causes
        .iter()
        .take(CAUSES)
        .map(|cause| format!("{} | {}", cause.tests, literal(&cause.summary)));
    section(&mut page, "Top causes", "Tests | Cause", causes);
    section(
        &mut page,
        "Why more tests ran",
        "",
        report.fallbacks.iter().map(|it| literal(&it.message)),
    );
    section(&mut page, "Changed paths", "", report.changed_paths.iter().map(|it| literal(it)));
    section(&mut page, "Matched rules", "", report.matched_rules.iter().map(|it| literal(it)));
    section(
        &mut page,
        "Warnings about the manifest",
        "",
        report.findings.iter().map(|it| literal(&it.message)),
    );
    page
}
