//! Starts pytest, whose plugin selects and records.

use super::{Adapter, Job, Ran, Setup};
use crate::{Result, Workspace};

pub(super) struct Pytest<'w> {
    pub workspace: &'w Workspace,
    pub setup: Setup,
}

impl Adapter for Pytest<'_> {
    fn run(&self, job: &Job<'_>) -> Result<Ran> {
        // An option gets through a wrapper that filters the environment, as tox does.
        let mut orders = std::ffi::OsString::from("--testwake-orders=");
        orders.push(job.write_orders(self.workspace)?);
        let mut command = self.setup.program(&["pytest"]);
        command.arg("--testwake").arg(orders).arg("--rootdir").arg(self.workspace.root());
        command.args(&self.setup.settings.args).args(job.all_output.then_some("-rA"));
        Ok(job.read_journal(job.console.run(&mut command)?))
    }

    fn selects_itself(&self) -> bool {
        true
    }
}
