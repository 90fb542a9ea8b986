//! Collects what differs in a repository and in its submodules.

use std::collections::{BTreeMap, BTreeSet};
use std::{fs, io};

use super::repository::{Repository, fields, garbled, mode, records};
use super::{Failure, index};

/// Git knows the empty tree of its hash function without storing it.
const EMPTY_TREE_SHA1: &str = "4b825dc642cb6eb9a060e54bf8d69288fbee4904";
const EMPTY_TREE_SHA256: &str = "6ef19b41225c5369f1c104d45d8d85efa9b057b53b14b4b9b939dd74decc5321";

/// Names from the top of one repository.
#[derive(Default)]
pub(super) struct Changes {
    pub paths: BTreeSet<Vec<u8>>,
    pub opaque_folders: BTreeSet<Vec<u8>>,
}

/// A submodule's commit on each side on which it is one.
struct Submodule {
    base: Option<String>,
    head: Option<String>,
}

impl Changes {
    /// What differs between two commits, or between one and either the index or the working tree.
    pub fn between(
        repository: &Repository,
        base: &str,
        head: Option<&str>,
    ) -> Result<Self, Failure> {
        let mut changes = Self::default();
        let mut submodules = changes.add_recorded(repository, base, head)?;
        if head.is_none() {
            let status = index::status(repository)?;
            changes.paths.extend(status.files);
            changes.opaque_folders.extend(status.nested_repositories);
            for (name, commit) in status.submodules {
                let unmoved = Submodule { base: Some(commit.clone()), head: None };
                submodules.entry(name).or_insert(unmoved).head = Some(commit);
            }
        }
        for (name, submodule) in submodules {
            let is_listed = changes.paths.contains(&name);
            match submodule.changes(repository, &name, is_listed, head.is_none()) {
                Some(inside) => changes.add_inside(&name, inside),
                None => _ = changes.opaque_folders.insert(name),
            }
        }
        changes.add_linked_folders(repository);
        Ok(changes)
    }

    /// Adds what differs between `base` and the head commit or, without one, the index.
    fn add_recorded(
        &mut self,
        repository: &Repository,
        base: &str,
        head: Option<&str>,
    ) -> Result<BTreeMap<Vec<u8>, Submodule>, Failure> {
        let mut arguments =
            if head.is_some() { vec!["diff-tree", "-r"] } else { vec!["diff-index", "--cached"] };
        arguments.extend(["--raw", "-z", "--no-abbrev", "--no-renames"]);
        arguments.extend(["--ignore-submodules=none", "--end-of-options", base]);
        arguments.extend(head);
        arguments.push("--");
        let output = repository.run(&arguments, &[])?;

        let mut submodules = BTreeMap::new();
        let mut records = records(&output);
        while let Some(header) = records.next() {
            let header = header.strip_prefix(b":").and_then(fields);
            let ([old_mode, new_mode, old, new, _], name) =
                header.zip(records.next()).ok_or_else(|| garbled(arguments[0]))?;
            self.paths.insert(name.to_vec());
            let base = (old_mode == mode::SUBMODULE).then(|| old.into());
            let head = (new_mode == mode::SUBMODULE).then(|| new.into());
            if base.is_some() || head.is_some() {
                submodules.insert(name.to_vec(), Submodule { base, head });
            }
        }
        Ok(submodules)
    }

    fn add_inside(&mut self, folder: &[u8], inside: Self) {
        let join = |name: Vec<u8>| [folder, b"/", &name].concat();
        self.paths.extend(inside.paths.into_iter().map(join));
        self.opaque_folders.extend(inside.opaque_folders.into_iter().map(join));
    }

    /// A changed link to a folder changes every path through it, and git names none of them.
    fn add_linked_folders(&mut self, repository: &Repository) {
        let is_linked_folder = |name: &&Vec<u8>| {
            let file = repository.file(name);
            file.is_symlink() && file.is_dir()
        };
        self.opaque_folders.extend(self.paths.iter().filter(is_linked_folder).cloned());
    }
}

impl Submodule {
    /// What differs inside, if that can be known. It `is_listed` if it moved, came or went.
    fn changes(
        &self,
        parent: &Repository,
        name: &[u8],
        is_listed: bool,
        on_disk: bool,
    ) -> Option<Changes> {
        let head = self.head.as_deref()?;
        let Some(repository) = parent.submodule(name) else {
            // One that is left alone and was never checked out holds nothing that could differ.
            let is_empty = match fs::read_dir(parent.file(name)) {
                Ok(mut entries) => entries.next().is_none(),
                Err(error) => error.kind() == io::ErrorKind::NotFound,
            };
            return (!is_listed && is_empty).then(Changes::default);
        };
        let empty =
            if head.len() == EMPTY_TREE_SHA1.len() { EMPTY_TREE_SHA1 } else { EMPTY_TREE_SHA256 };
        let base = self.base.as_deref().unwrap_or(empty);
        Changes::between(&repository, base, (!on_disk).then_some(head)).ok()
    }
}
