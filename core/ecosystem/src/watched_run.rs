//! Runs the commands of a runner that has no plugin under the watcher, and gives its tests' traces.

use std::collections::BTreeMap;
use std::process::Command;

use testwake_model::{Observation, Result, Sense, Traces};
use testwake_project::Project;
use testwake_project::process::{Console, Exit};
use testwake_watch::{Options, Report};

use crate::reconciling::Ran;
use crate::setup::Setup;
use crate::watching;

pub struct WatchedRun<'a> {
    project: &'a Project,
    console: &'a Console,
    /// `None` if watching is off or unavailable.
    options: Option<Options>,
}

impl<'a> WatchedRun<'a> {
    pub fn new(project: &'a Project, setup: &Setup, console: &'a Console) -> Self {
        let is_wanted = watching::is_wanted(&setup.settings, &project.environment());
        Self { project, console, options: is_wanted.then(|| watching::options(&setup.root)) }
    }

    /// Has the reports tell the values that programs start with for these variables.
    pub fn with_variables(mut self, names: Vec<String>) -> Self {
        if let Some(options) = &mut self.options {
            options.variables = names;
        }
        self
    }

    pub fn is_watched(&self) -> bool {
        self.options.is_some()
    }

    /// There is no report if the command was not watched.
    pub fn run(&mut self, mut command: Command) -> Result<(Exit, Option<Report>)> {
        let Some(options) = &self.options else {
            return Ok((self.console.run(&mut command)?, None));
        };
        let (exit, report) = self.console.run_watched(command, options)?;
        if let Err(why) = &report {
            self.options = None;
            if let Some(notice) = watching::notice(self.project, why)? {
                self.console.write(format!("testwake: {notice}\n").as_bytes());
            }
        }
        Ok((exit, report.ok()))
    }
}

/// What stands for the variables of a program that nobody sees into.
pub fn all_variables() -> Observation {
    Observation::ReadVariable("*".into())
}

/// Gives a run what its tests were seen to do. A test depends on variables only through
/// [`all_variables`].
pub fn add_traces(ran: &mut Ran, report: &Report, tests: BTreeMap<String, Vec<Observation>>) {
    ran.may_be_disturbed = report.may_have_disturbed();
    if !tests.is_empty() {
        let mut traces = Traces::claiming(watching::SENSES.into_iter().chain([Sense::Variables]));
        tests.into_iter().for_each(|(test, observations)| traces.add(&test, observations));
        ran.traces = Some(traces);
    }
}
