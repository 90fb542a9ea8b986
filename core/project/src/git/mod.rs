//! What differs from a merge base, as the `git` program sees it.
//!
//! Only plumbing commands run here: they ignore the user's display settings, and unlike
//! `git diff` they never refresh the index. Nothing is fetched, and nothing is written or checked
//! out but in a scratch folder.

mod changes;
mod content;
mod copy;
mod history;
mod index;
mod names;
mod repository;
mod revisions;
mod scratch;
#[cfg(test)]
mod tests;
mod tracked;

use std::collections::BTreeSet;
use std::fmt;
use std::path::Path;

use changes::Changes;
pub use history::History;
use names::Prefix;
use repository::Repository;
pub use scratch::{Checkout, Commit};
pub use tracked::{index_file, tracked};

/// Why git's view is not to be had: what happened, and the fix.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Failure(pub String);

impl fmt::Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

/// One side of a [`Diff`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Side {
    /// The merge base.
    Base,
    /// The head commit, or the working tree if none was named.
    Head,
}

/// What differs between a merge base and a head.
///
/// Names are sorted, unique, separated by `/` and relative to the project's root; those outside
/// it begin with `../`.
#[derive(Debug)]
pub struct Diff {
    /// Files that differ, and submodules whose commit moved.
    pub paths: Vec<String>,
    /// Folders in which anything may have changed.
    pub opaque_folders: Vec<String>,
    repository: Repository,
    prefix: Prefix,
    merge_base: String,
    head: Option<String>,
    /// The true spelling of the changed paths that `paths` can only approximate.
    not_utf8: Vec<Vec<u8>>,
}

/// Compares `head`, or the index and working tree if it is `None`, with its merge base with `base`.
pub fn diff(root: &Path, base: &str, head: Option<&str>) -> Result<Diff, Failure> {
    let (repository, prefix) = Repository::enclosing(root)?;
    let (merge_base, head_commit) = revisions::merge_base_and_head(&repository, base, head)?;
    let head = head.map(|_| head_commit);
    let changes = Changes::between(&repository, &merge_base, head.as_deref())?;

    let from_root = |paths: &BTreeSet<Vec<u8>>| {
        let names: BTreeSet<_> = paths.iter().map(|path| prefix.to_project(path)).collect();
        names.into_iter().collect()
    };
    Ok(Diff {
        paths: from_root(&changes.paths),
        opaque_folders: from_root(&changes.opaque_folders),
        not_utf8: changes.paths.into_iter().filter(|path| str::from_utf8(path).is_err()).collect(),
        repository,
        prefix,
        merge_base,
        head,
    })
}

impl Diff {
    /// Whether the head is a commit, and not the working tree.
    pub fn has_head_commit(&self) -> bool {
        self.head.is_some()
    }

    /// The content of each path on one side, changed or not; `None` if it is absent or a folder.
    ///
    /// As in git, the content of a symbolic link is the name of its target. A commit gives what
    /// is stored, without line-ending conversion or filters. Content that exists but is not in
    /// this clone is a failure, so that it is never mistaken for an absent file.
    pub fn read(&self, side: Side, paths: &[&str]) -> Result<Vec<Option<Vec<u8>>>, Failure> {
        let paths = paths.iter().map(|path| self.spelling(path)).collect::<Result<Vec<_>, _>>()?;
        let paths: Vec<&[u8]> = paths.iter().map(Vec::as_slice).collect();
        match (side, &self.head) {
            (Side::Base, _) => content::in_commit(&self.repository, &self.merge_base, &paths),
            (Side::Head, Some(head)) => content::in_commit(&self.repository, head, &paths),
            (Side::Head, None) => {
                paths.iter().map(|path| content::on_disk(&self.repository.file(path))).collect()
            }
        }
    }

    /// Git's name for a path of the project.
    fn spelling(&self, path: &str) -> Result<Vec<u8>, Failure> {
        let mut candidates =
            self.not_utf8.iter().filter(|name| self.prefix.to_project(name) == path);
        match (candidates.next(), candidates.next()) {
            (None, _) => self.prefix.to_repository(path).ok_or_else(|| {
                Failure(format!("{path} lies outside the git repository; name a file inside it"))
            }),
            (Some(name), None) => Ok(name.clone()),
            (Some(_), Some(_)) => Err(Failure(format!(
                "several changed files show as {path}, since their names are not UTF-8; rename them"
            ))),
        }
    }
}
