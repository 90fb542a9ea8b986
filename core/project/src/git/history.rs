//! What git knows of a project's past: its branches, and the files that it has had.

use std::collections::BTreeMap;
use std::path::Path;

use super::names::Prefix;
use super::repository::{Repository, records};
use super::{Failure, content, revisions};

/// How many paths go on one command line.
const PATHS_AT_ONCE: usize = 200;

/// How many of a file's latest versions are looked at.
const VERSIONS: &str = "--max-count=20";

pub struct History {
    repository: Repository,
    prefix: Prefix,
}

fn pathspec(name: &[u8]) -> String {
    format!(":(literal){}", String::from_utf8_lossy(name))
}

impl History {
    pub fn of(root: &Path) -> Result<Self, Failure> {
        Repository::enclosing(root).map(|(repository, prefix)| Self { repository, prefix })
    }

    pub fn is_shallow(&self) -> bool {
        self.repository.shallow
    }

    /// The commit of a remote's branch of this name.
    pub fn remote_branch(&self, name: &str) -> Result<Option<String>, Failure> {
        revisions::on_a_remote(&self.repository, name)
    }

    pub fn commit(&self, name: &str) -> Result<String, Failure> {
        revisions::commit(&self.repository, name)
    }

    /// The commit at which `HEAD` left `base`.
    pub fn merge_base(&self, base: &str) -> Result<String, Failure> {
        revisions::merge_base_and_head(&self.repository, base, None).map(|(found, _)| found)
    }

    /// The latest version of a file, up to `commit`, that `read` accepts.
    pub fn latest_version<T>(
        &self,
        commit: &str,
        path: &str,
        read: impl Fn(&[u8]) -> Option<T>,
    ) -> Result<Option<T>, Failure> {
        let Some(name) = self.prefix.to_repository(path) else { return Ok(None) };
        let version = |commit: &str| {
            let content = content::in_commit(&self.repository, commit, &[&name])?.pop().flatten();
            Ok(content.and_then(|bytes| read(&bytes)))
        };
        if let Some(found) = version(commit)? {
            return Ok(Some(found));
        }
        let arguments = ["rev-list", VERSIONS, "--first-parent", commit, "--", &pathspec(&name)];
        let edits = self.repository.run(&arguments, &[])?;
        String::from_utf8_lossy(&edits)
            .lines()
            .find_map(|edit| version(edit).transpose())
            .transpose()
    }

    /// Those of `paths` that are no file of the index or of any commit.
    pub fn never_had<'p>(&self, paths: &[&'p str]) -> Result<Vec<&'p str>, Failure> {
        let (mut unknown, mut sought) = (Vec::new(), BTreeMap::new());
        for &path in paths {
            match self.prefix.to_repository(path) {
                Some(name) => _ = sought.insert(name, path),
                None => unknown.push(path),
            }
        }
        for name in records(&self.repository.run(&["ls-files", "-z"], &[])?) {
            sought.remove(name);
        }
        // One commit often deletes many files, so each that is found answers for all that it touches.
        while !sought.is_empty() {
            let batch: Vec<Vec<u8>> = sought.keys().take(PATHS_AT_ONCE).cloned().collect();
            for name in records(&self.files_of_last_commit_to(&batch)?) {
                sought.remove(name);
            }
            if batch.iter().all(|name| sought.contains_key(name)) {
                unknown.extend(batch.iter().filter_map(|name| sought.remove(name)));
            }
        }
        Ok(unknown)
    }

    fn files_of_last_commit_to(&self, names: &[Vec<u8>]) -> Result<Vec<u8>, Failure> {
        let pathspecs: Vec<String> = names.iter().map(|name| pathspec(name)).collect();
        let mut arguments = vec!["rev-list", "--max-count=1", "--all", "--full-history", "--"];
        arguments.extend(pathspecs.iter().map(String::as_str));
        let commit = self.repository.run(&arguments, &[])?;
        let listing =
            ["diff-tree", "--stdin", "--no-commit-id", "--name-only", "--root", "-m", "-r", "-z"];
        self.repository.run(&listing, &commit)
    }
}
