//! The files that git tracks below a project's root.

use std::path::{Path, PathBuf};

use super::Failure;
use super::repository::{Repository, records};

/// The file that changes whenever [`tracked`] can give something else.
pub fn index_file(root: &Path) -> Result<PathBuf, Failure> {
    let (repository, _) = Repository::enclosing(root)?;
    Ok(repository
        .file(repository.run(&["rev-parse", "--git-path", "index"], &[])?.trim_ascii_end()))
}

/// Their paths from `root`, with those of submodules.
pub fn tracked(root: &Path) -> Result<Vec<String>, Failure> {
    let (repository, prefix) = Repository::enclosing(root)?;
    let names = repository.run(&["ls-files", "-z", "--cached", "--recurse-submodules"], &[])?;
    let mut paths: Vec<String> = records(&names).map(|name| prefix.to_project(name)).collect();
    paths.retain(|path| !path.starts_with("../"));
    // A file in conflict is listed once for each side.
    paths.dedup();
    Ok(paths)
}
