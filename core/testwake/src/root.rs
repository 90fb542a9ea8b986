//! Finds the root of the project that a folder is in.

use std::path::{Path, PathBuf};

use testwake_project::STATE_FOLDER;
use testwake_project::paths::within_checkout;

use crate::ecosystems;

/// `folder` has its links resolved, and so has the result.
pub fn find(folder: &Path) -> PathBuf {
    let above = within_checkout(folder);
    if let Some(root) = claimed(&above) {
        return root.into();
    }
    // The build trees of fetched dependencies lie inside the project's own, so the outermost counts.
    let sources_of = |tree: &&Path| ecosystems::all().find_map(|it| it.sources_of_tree(tree));
    if let Some(sources) = above.iter().rev().find_map(sources_of) {
        return claimed(&within_checkout(&sources)).unwrap_or(&sources).into();
    }
    let top_from =
        |depth: usize| ecosystems::all().filter_map(|it| it.project_top(&above[depth..])).max();
    let is_hinted = |folder: &&&Path| ecosystems::all().any(|it| it.hints_at_project(folder));
    let hinted = || above.iter().rev().find(is_hinted).copied();
    (0..above.len()).find_map(top_from).or_else(hinted).unwrap_or(folder).into()
}

/// The nearest folder with a store, or else with a manifest.
fn claimed<'p>(above: &[&'p Path]) -> Option<&'p Path> {
    let stored = above.iter().find(|folder| folder.join(STATE_FOLDER).is_dir());
    let manifest = || above.iter().find(|folder| folder.join(testwake_policy::FILE_NAME).is_file());
    stored.or_else(manifest).copied()
}
