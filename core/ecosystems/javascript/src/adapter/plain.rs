//! Runs `node --test` with no recorder. Only our reporter is added, to hear how each file ends.

use testwake_ecosystem::{Job, Ran, Setup};
use testwake_model::{Outcome, Result, TestResult};
use testwake_project::paths;

use super::arguments::Arguments;
use super::discovery::Survey;
use super::heard;
use crate::plugin::id_of;
use crate::scripts;

pub(super) fn run(setup: &Setup, job: &Job<'_>) -> Result<Ran> {
    let (folder, mut arguments) = (setup.working_folder(), Arguments::parse(&setup.settings.args));
    for name in ["--test", "--test-reporter", "--test-reporter-destination"] {
        arguments.take(name);
    }
    let survey = Survey::new(&folder, setup, &arguments)?;
    let (names, _) = survey.files(&folder, &arguments.patterns)?;
    scripts::write(job.folder, &[scripts::RECORDER, scripts::NODE_TEST].concat())?;
    let mut command = setup.program(&["node"]);
    command.arg("--test-reporter").arg(job.folder.join("reporter.cjs"));
    command
        .args(arguments.spelled())
        .arg("--test")
        .args(names.iter().map(|name| survey.argument(name)));
    // Under another node:test, Node would take itself for one of that run's files.
    let exit = job.console.run(command.env_remove("NODE_TEST_CONTEXT"))?;

    let files = Vec::from_iter(names.iter().map(|name| paths::tidy(&folder.join(name))));
    let report = heard::report(job.folder, &files, &arguments, exit);
    let results = report.files.iter().filter_map(|file| {
        let outcome = file.endings.iter().map(|ending| ending.outcome()).reduce(Outcome::worst)?;
        Some(TestResult::new(id_of(&setup.root, &file.path), outcome, 0.0))
    });
    let mut ran = Ran::new(exit, Ok(results.collect()));
    ran.added = ran.results.iter().map(|result| result.id.clone()).collect();
    ran.left_out = job.tests.to_vec();
    ran.problems.extend(report.problems);
    Ok(ran)
}
