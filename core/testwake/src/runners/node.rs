//! The Node adapter.

use super::{Adapter, Job, Ran, Setup};
use crate::{Error, Result, Workspace};

pub(super) struct Node<'w> {
    pub workspace: &'w Workspace,
    pub setup: Setup,
}

impl Adapter for Node<'_> {
    fn run(&self, _job: &Job<'_>) -> Result<Ran> {
        let (kind, root) = (self.setup.kind.as_str(), self.workspace.root().display());
        Err(Error::Runner(format!("testwake cannot run {kind} in {root} yet")))
    }
}

/// The Node runner that the project in `root` uses.
pub(super) fn detect(_root: &std::path::Path) -> Option<crate::Runner> {
    None
}
