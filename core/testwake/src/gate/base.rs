//! What the `pr` tier compares with.

use std::collections::BTreeSet;
use std::path::Path;

use testwake_engine::selecting::Selected;
use testwake_policy::Tier;
use testwake_project::git::{self, History};

use super::{Gate, GateReport, GateRequest};

/// Where CI services name the branch that a change is to be merged into.
const TARGET_BRANCH: [&str; 3] = [
    "GITHUB_BASE_REF",
    "CI_MERGE_REQUEST_TARGET_BRANCH_NAME",
    "BUILDKITE_PULL_REQUEST_BASE_BRANCH",
];

/// The ref to compare with, if there is one. The error says why CI's cannot be trusted.
pub(super) fn choose(root: &Path, request: &GateRequest) -> Result<Option<String>, String> {
    let named = |variable: &&str| std::env::var(variable).ok().filter(|name| !name.is_empty());
    match &request.base {
        _ if request.tier != Tier::Pr => Ok(None),
        Some(base) => Ok(Some(base.clone())),
        None => TARGET_BRANCH.iter().find_map(named).map(|name| target(root, name)).transpose(),
    }
}

/// A local branch of the target's name may be stale, or be the change itself, as a fork's `main` is.
fn target(root: &Path, name: String) -> Result<String, String> {
    // Selection reports what is wrong with the repository.
    let Ok(history) = History::of(root) else { return Ok(name) };
    let remote = history.remote_branch(&name).map_err(|failure| failure.0)?;
    let base = remote.unwrap_or_else(|| name.clone());
    if holds_head(&history, &base) {
        return Err(format!(
            "the target branch `{name}` already holds HEAD, so it shows no change; check out the change, or give --base"
        ));
    }
    Ok(base)
}

fn holds_head(history: &History, base: &str) -> bool {
    history.merge_base(base).is_ok_and(|commit| Ok(commit) == history.commit("HEAD"))
}

impl Gate<'_> {
    /// Notes what this change touches. A selection also holds what differs from the passes in the
    /// store, which may be another branch's.
    pub(super) fn note_changes(&self, parts: &[&Selected], report: &mut GateReport) {
        let diff = |base: &String| git::diff(self.project.root(), base, None).ok();
        let mut paths =
            self.base.as_ref().and_then(diff).map(|diff| diff.paths).unwrap_or_default();
        paths.retain(|path| parts.iter().any(|part| part.paths.contains(path)));
        let is_changed = |unit: &String| {
            let path = testwake_graph::path_of(unit);
            paths.binary_search_by(|changed| changed.as_str().cmp(path)).is_ok()
        };
        let rules = parts.iter().flat_map(|part| &part.saved.rules);
        let mut seen = BTreeSet::new();
        let matched =
            rules.filter(|rule| rule.paths.iter().any(is_changed) && seen.insert(&rule.id));
        report.matched_rules = matched.map(|rule| rule.id.clone()).collect();
        let is_blind = |base: &&String| {
            History::of(self.project.root()).is_ok_and(|history| holds_head(&history, base))
        };
        if let Some(base) = self.base.as_ref().filter(|_| paths.is_empty()).filter(is_blind) {
            report.warnings.push(format!(
                "`{base}` already holds HEAD, so it shows no change; to check a pushed commit, give the one before it as --base, or no base"
            ));
        }
        report.changed_paths = paths;
    }
}
