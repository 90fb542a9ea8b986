//! Builds what tests need and a plain build leaves out, such as `EXCLUDE_FROM_ALL` programs.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::Command;

use testwake_ecosystem::describing::Build;
use testwake_model::Result;
use testwake_project::process::{Console, Exit};

use super::graph::Grapher;
use super::notes::Notes;
use super::steps::Action;
use super::{BuildSystem, TreeDescriber, backdating};

/// Few enough to fit on a command line.
const TARGETS_AT_ONCE: usize = 1000;

/// Follows the `plain` build. `builder` gives the command that builds the targets that are added to it.
pub(crate) fn build_test_targets(
    system: &impl BuildSystem,
    console: &Console,
    plain: impl Fn() -> Command,
    builder: impl Fn() -> Command,
) -> Result<Exit> {
    let (mut done, describer) = (BTreeSet::new(), TreeDescriber { system: system.clone() });
    let mut may_be_backdated = true;
    // CTest shows a test's command, and so what else it names, only once its program is built.
    loop {
        let built = Build::read(system.project(), system.setup(), &describer)?;
        // Selecting reports a tree that cannot be read.
        if built.failure.is_some() {
            return Ok(Exit::Success);
        }
        let notes = Notes::decode(&built.graph.notes)?;
        if std::mem::take(&mut may_be_backdated) {
            match backdating::rebuild(system, &notes, console, plain())? {
                Some(Exit::Success) => continue,
                Some(failure) => return Ok(failure),
                None => {}
            }
        }
        let mut targets = notes.test_targets;
        targets.retain(|target| done.insert(target.clone()));
        if targets.is_empty() {
            return Ok(Exit::Success);
        }
        for some in targets.chunks(TARGETS_AT_ONCE) {
            let exit = console.run(builder().args(some))?;
            if exit != Exit::Success {
                return Ok(exit);
            }
        }
    }
}

impl Grapher<'_> {
    /// The steps that building these files or targets runs.
    pub fn steps_behind(&self, mut pending: Vec<PathBuf>) -> BTreeSet<usize> {
        let mut found = BTreeSet::new();
        while let Some(path) = pending.pop() {
            if let Some(index) = self.maker(&path).filter(|&index| found.insert(index)) {
                pending
                    .extend(self.step(index).inputs.iter().chain(&self.step(index).after).cloned());
            }
        }
        found
    }

    pub fn test_targets(&self) -> Vec<String> {
        let (mut roots, mut targets) = (vec![self.disk.in_build("all")], BTreeSet::new());
        // Programs come first, since building one also generates its sources.
        for action in [Action::Link, Action::Custom] {
            let covered = self.steps_behind(roots.clone());
            for &index in self.needed.difference(&covered) {
                let step = self.step(index);
                if step.action == action && !self.built_by_tests.contains(&index) {
                    roots.push(step.output().to_owned());
                    targets.insert(step.target.clone());
                }
            }
        }
        Vec::from_iter(targets)
    }
}
