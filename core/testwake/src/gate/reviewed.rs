//! Keeps the reviewed policy in force when a change breaks the manifest, or deletes a test of it.

use std::path::Path;

use testwake_policy::TestPattern;

use super::{Gate, GateTest};
use crate::Result;
use crate::git::History;
use crate::policy::Policy;
use crate::running::Plan;

/// What the report must say of a manifest that is broken or missing.
#[derive(Default)]
pub(super) struct Remarks {
    pub warning: Option<String>,
    /// It fails the gate.
    pub problem: Option<String>,
}

/// Puts the last valid version that was committed in place of a manifest that is broken or missing.
pub(super) fn restore(root: &Path, base: Option<&str>, policy: &mut Policy) -> Remarks {
    let Some(problem) = policy.problem.clone() else { return Remarks::default() };
    let history = History::of(root).ok();
    // Without a merge base, as in a shallow clone, the base's own commit is the next best.
    let base_commit = history.as_ref().zip(base).and_then(|(history, base)| {
        history.merge_base(base).or_else(|_| history.commit(base)).ok()
    });
    let head = history.as_ref().and_then(|history| history.commit("HEAD").ok());
    let version = |commit: &String| policy.committed(history.as_ref()?, commit).transpose();
    let fatal = |why: &str| Remarks { problem: Some(format!("{problem}; {why}")), warning: None };
    match base_commit.iter().chain(&head).find_map(version) {
        Some(Ok(reviewed)) => {
            let salvaged = std::mem::take(&mut policy.manifest);
            policy.manifest = reviewed.with_salvaged(salvaged);
            let warning = format!("the gate follows the last valid {} in git", policy.path);
            Remarks { warning: Some(warning), problem: None }
        }
        Some(Err(failure)) => fatal(&format!("its earlier versions cannot be read: {failure}")),
        // The base is known to have asked for nothing.
        None if base_commit.is_some() => Remarks::default(),
        None if policy.found => fatal("git has no valid version to say what must run"),
        None if base.is_some() && history.is_some_and(|history| history.is_shallow()) => {
            fatal("this shallow clone cannot show whether the base has one")
        }
        None => Remarks::default(),
    }
}

impl Gate<'_> {
    /// A problem for each unconditional test that neither this run nor another shard has.
    pub(super) fn missing_unconditional(
        &self,
        plan: &Plan,
        tests: &[GateTest],
        has_plugin: bool,
    ) -> Result<Vec<String>> {
        let elsewhere = &plan.selected.saved.elsewhere;
        let ids = || tests.iter().map(|test| &test.id).chain(elsewhere);
        let shard = self.workspace.shard_filter(&self.select_request())?.filter(|_| has_plugin);
        // Only the shard that a test would fall to finds out whether the runner generates it.
        let is_ours = |pattern: &str| shard.as_ref().is_none_or(|shard| shard.takes(pattern));
        let is_missing = |pattern: &&TestPattern| {
            is_ours(pattern.as_str()) && !ids().any(|id| pattern.matches(id))
        };
        let patterns = self.policy.manifest.unconditional.iter().map(|entry| &entry.test);
        let problem = |pattern: &TestPattern| {
            format!(
                "the unconditional test {} is missing; restore it, or take it out of {}",
                pattern.as_str(),
                self.policy.path
            )
        };
        Ok(patterns.filter(is_missing).map(problem).collect())
    }
}
