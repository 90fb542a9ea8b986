//! Keeps the reviewed policy in force when a change breaks the manifest, or deletes a test of it.

use std::path::Path;

use testwake_engine::policy::Policy;
use testwake_engine::sharding::ShardFilter;
use testwake_model::Result;
use testwake_policy::{Unconditional, is_for};
use testwake_project::git::History;

use super::{Gate, GateTest};
use crate::session::{Plan, Session};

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
        plans: &[(&Session, Plan)],
        tests: &[GateTest],
    ) -> Result<Vec<String>> {
        let shard = ShardFilter::of(self.project, &self.select_request())?;
        let has_all_suites = plans.len() >= self.policy.manifest.suites.len();
        let is_missing = |entry: &&Unconditional| {
            let (suite, pattern) = (entry.suite.as_ref(), &entry.test);
            let plans = || plans.iter().filter(|(session, _)| is_for(suite, session.suite.name()));
            // Only the shard that a test would fall to finds out whether a plugin's runner generates it.
            let is_another_shards = plans().any(|(session, _)| session.has_plugin())
                && shard.as_ref().is_some_and(|shard| !shard.takes(pattern.as_str()));
            // A test that names no suite may be in one that is not being run.
            let can_tell = if suite.is_some() { plans().next().is_some() } else { has_all_suites };
            let here = tests
                .iter()
                .filter(|test| is_for(suite, test.suite.as_deref()))
                .map(|test| &test.id);
            let elsewhere = plans().flat_map(|(_, plan)| &plan.selected.saved.elsewhere);
            can_tell && !is_another_shards && !here.chain(elsewhere).any(|id| pattern.matches(id))
        };
        let problem = |entry: &Unconditional| {
            let (test, manifest) = (entry.test.as_str(), &self.policy.path);
            format!(
                "the unconditional test {test} is missing; restore it, or take it out of {manifest}"
            )
        };
        Ok(self.policy.manifest.unconditional.iter().filter(is_missing).map(problem).collect())
    }
}
