//! What our reporter heard from `node --test`, as a report for the core.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use testwake_project::paths::RealPath;
use testwake_project::process::Exit;

use super::arguments::{Arguments, FILTERS};
use crate::plugin::{Ending, Report, TestFile};

/// One line of what `recorder/reporter.cjs` writes. A wrapper may start Node more than once.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Line {
    Started,
    /// The process of a test file has ended.
    File(PathBuf, Ending),
    /// A test has ended. Its file may be only the helper that defined it.
    Test(PathBuf, Ending),
    Problem(String),
    Finished,
}

/// `files` are those that Node was given, and `folder` is where the reporter wrote.
pub(super) fn report(
    folder: &Path,
    files: &[PathBuf],
    arguments: &Arguments,
    exit: Exit,
) -> Report {
    let text = std::fs::read_to_string(folder.join("heard")).unwrap_or_default();
    let mut report = Report { partial: arguments.has(&FILTERS), crawls: true, ..Report::default() };
    let mut endings: BTreeMap<PathBuf, Vec<Ending>> = BTreeMap::new();
    let (mut tests, mut started, mut finished) = (Vec::new(), 0, 0);
    for line in text.lines().map_while(|line| serde_json::from_str(line).ok()) {
        match line {
            Line::Started => started += 1,
            Line::Finished => finished += 1,
            Line::File(file, ending) => endings.entry(file).or_default().push(ending),
            Line::Test(file, ending) => tests.push((file, ending)),
            Line::Problem(problem) => report.problems.push(problem),
        }
    }
    if !files.is_empty() && finished < started.max(1) {
        report.problems.push("node ended before it had given all its results".into());
    } else if let Exit::Code(code @ 2..) = exit {
        // Failed tests give 1.
        report.problems.push(format!("node exited with status {code}, which no failed test gives"));
    }

    let has_failed_test = tests.iter().any(|(_, ending)| ending.failed);
    let isolation = arguments.values(&["--test-isolation", "--experimental-test-isolation"]);
    if isolation.last().is_some_and(|kind| kind == "none") {
        add_shared_process(&mut endings, tests, files, report.partial);
    }
    if has_failed_test && !endings.values().flatten().any(|ending| ending.failed) {
        report.problems.push("a test failed, and node did not fail its file".into());
    }
    for file in files {
        endings.entry(file.clone()).or_default();
    }
    let file = |(path, endings)| TestFile { path, traces: 1, endings, types: None };
    Report { files: endings.into_iter().map(file).collect(), ..report }
}

/// Without a process for each file, only its tests tell how it ended.
fn add_shared_process(
    endings: &mut BTreeMap<PathBuf, Vec<Ending>>,
    tests: Vec<(PathBuf, Ending)>,
    files: &[PathBuf],
    is_filtered: bool,
) {
    let real = |file: &PathBuf| file.real_path().unwrap_or_else(|_| file.clone());
    let given: BTreeMap<PathBuf, &PathBuf> = files.iter().map(|file| (real(file), file)).collect();
    let mut may_be_silent = is_filtered;
    for (place, ending) in tests {
        match given.get(&real(&place)) {
            Some(&file) => endings.entry(file.clone()).or_default().push(ending),
            None => may_be_silent = true,
        }
    }
    // Node says nothing of a file whose tests are all filtered out, or all come from a helper.
    for file in files.iter().filter(|_| may_be_silent) {
        endings
            .entry(file.clone())
            .or_insert_with(|| vec![Ending { idle: true, ..Ending::default() }]);
    }
}
