//! Runs pytest with the plugin off, and reads its JUnit XML.

use std::ffi::OsString;
use std::process::Command;

use testwake_ecosystem::{Job, Ran};
use testwake_model::{Result, TestResult};
use testwake_project::paths;
use testwake_project::process::Exit;

/// `command` starts pytest in `folder`, with the user's arguments.
pub fn run(mut command: Command, folder: &str, job: &Job<'_>) -> Result<Ran> {
    let report = job.folder.join("junit.xml");
    let mut option = OsString::from("--junitxml=");
    option.push(&report);
    command.args(["--no-testwake", "--junit-prefix="]).arg(option);
    let exit = job.console.run(&mut command)?;

    // The report's names are from pytest's rootdir, which is `folder` or one above it.
    let read_from = |rootdir: &str| -> Result<Vec<TestResult>> {
        let prefix = if rootdir == "." { String::new() } else { format!("{rootdir}/") };
        let known = job.tests.iter().filter_map(|test| test.strip_prefix(&prefix));
        let mut results = job.read_junit(&report, &Vec::from_iter(known.map(str::to_owned)))?;
        let matched = results.iter_mut().filter(|result| !is_unmatched(result));
        matched.for_each(|result| result.id.insert_str(0, &prefix));
        Ok(results)
    };
    let above = paths::folders_of(folder).filter(|_| folder != ".");
    let readings = [folder].into_iter().chain(above).map(read_from).collect::<Result<Vec<_>>>();
    let unmatched =
        |results: &Vec<TestResult>| results.iter().filter(|result| is_unmatched(result)).count();
    let best =
        readings.map(|readings| readings.into_iter().min_by_key(unmatched).unwrap_or_default());

    let mut ran = Ran::new(exit, best);
    ran.added = ran.results.iter().map(|result| result.id.clone()).collect();
    // With any other status, pytest stopped before it had been through its tests.
    if matches!(exit, Exit::Success | Exit::Code(1)) {
        ran.left_out = job.tests.to_vec();
    }
    Ok(ran)
}

fn is_unmatched(result: &TestResult) -> bool {
    result.id.starts_with('<')
}
