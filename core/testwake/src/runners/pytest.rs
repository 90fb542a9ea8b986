//! Starts pytest, whose plugin selects and records.

use super::{Adapter, Job, Ran, Setup};
use crate::{Result, Workspace};

pub(super) struct Pytest<'w> {
    pub workspace: &'w Workspace,
    pub setup: Setup,
}

impl Adapter for Pytest<'_> {
    fn run(&self, job: &Job<'_>) -> Result<Ran> {
        let report = job.folder.join("junit.xml");
        let mut command = self.setup.program(&["pytest"]);
        command.arg("--testwake").arg("--rootdir").arg(self.workspace.root());
        command.args(&self.setup.settings.args).args(job.all_output.then_some("-rA"));
        command.arg("--junitxml").arg(&report).arg("--junit-prefix=");
        job.give_orders(self.workspace, &mut command)?;
        let exit = job.console.run(&mut command)?;
        // Only the run can tell the ids of new tests.
        let known =
            self.workspace.with_view(job.request.manifest.as_deref(), |view| view.runnable())?;
        let mut ran =
            Ran { unfinished: job.unfinished(), ..Ran::new(exit, job.read_junit(&report, &known)) };
        // JUnit shows a test that was only set up, or was cut short, as a pass.
        ran.results.retain(|it| ran.unfinished.binary_search(&it.id).is_err());
        Ok(ran)
    }

    fn selects_itself(&self) -> bool {
        true
    }
}
