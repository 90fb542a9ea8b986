//! Compares a working tree with its index.

use std::fs::Metadata;

use super::repository::{Repository, fields_and_name, garbled, mode, records};
use super::{Failure, content, names};

#[derive(Default)]
pub(super) struct Status {
    /// What is modified, deleted, unmerged or untracked, and submodules on another commit.
    pub files: Vec<Vec<u8>>,
    /// Untracked folders that hold a repository, which git does not look into.
    pub nested_repositories: Vec<Vec<u8>>,
    /// Every submodule, with the commit that the index has for it.
    pub submodules: Vec<(Vec<u8>, String)>,
}

struct Entry<'a> {
    name: &'a [u8],
    mode: &'a str,
    object: &'a str,
}

pub(super) fn status(repository: &Repository) -> Result<Status, Failure> {
    let output = repository.run(
        &["ls-files", "-z", "-v", "--stage", "--modified", "--others", "--exclude-standard"],
        &[],
    )?;
    let mut status = Status::default();
    let mut unwatched = Vec::new();
    for record in records(&output) {
        if let Some(name) = record.strip_prefix(b"? ") {
            match name.strip_suffix(b"/") {
                Some(folder) => status.nested_repositories.push(folder.to_vec()),
                None => status.files.push(name.to_vec()),
            }
            continue;
        }
        let ([tag, mode, object, _stage], name) =
            fields_and_name(record).ok_or_else(|| garbled("ls-files"))?;
        if mode == mode::SUBMODULE {
            status.submodules.push((name.to_vec(), object.into()));
        }
        // Every entry is listed as cached (H) or skip-worktree (S), in lower case if it is
        // assume-unchanged, and once more if git sees that it differs.
        match tag {
            "H" => {}
            "S" | "s" if repository.file(name).symlink_metadata().is_err() => {}
            "h" | "S" | "s" if mode == mode::SUBMODULE => {}
            "h" | "S" | "s" => unwatched.push(Entry { name, mode, object }),
            _ => {
                status.files.push(name.to_vec());
                // A repository that took the place of a tracked file is not listed as untracked.
                if mode != mode::SUBMODULE && repository.file(name).join(".git").exists() {
                    status.nested_repositories.push(name.to_vec());
                }
            }
        }
    }
    status.files.extend(differing(repository, &unwatched)?);
    Ok(status)
}

/// Makes the comparison that git skips for entries it was told not to watch.
fn differing(repository: &Repository, entries: &[Entry]) -> Result<Vec<Vec<u8>>, Failure> {
    let (mut differing, mut files, mut links) = (Vec::new(), Vec::new(), Vec::new());
    for entry in entries {
        match repository.file(entry.name).symlink_metadata() {
            Ok(found) if found.is_symlink() && entry.mode == mode::LINK => links.push(entry),
            Ok(found) if is_file_with_mode(&found, entry.mode) => files.push(entry),
            _ => differing.push(entry.name.to_vec()),
        }
    }

    if !files.is_empty() {
        let input: Vec<u8> = files.iter().flat_map(|file| names::quoted_line(file.name)).collect();
        let output = repository.run(&["hash-object", "--stdin-paths"], &input)?;
        let mut objects = output.split(|&byte| byte == b'\n');
        files.retain(|file| objects.next() != Some(file.object.as_bytes()));
        differing.extend(files.iter().map(|file| file.name.to_vec()));
    }

    // `hash-object` would follow a link.
    let objects: Vec<_> = links.iter().map(|link| link.object).collect();
    for (link, target) in links.iter().zip(content::blobs(repository, &objects)?) {
        if content::on_disk(&repository.file(link.name))? != target {
            differing.push(link.name.to_vec());
        }
    }
    Ok(differing)
}

fn is_file_with_mode(found: &Metadata, mode: &str) -> bool {
    let executable = mode == mode::EXECUTABLE;
    found.is_file() && mode != mode::LINK && is_executable(found).is_none_or(|it| it == executable)
}

#[cfg(unix)]
fn is_executable(file: &Metadata) -> Option<bool> {
    Some(std::os::unix::fs::MetadataExt::mode(file) & 0o100 != 0)
}

#[cfg(not(unix))]
fn is_executable(_: &Metadata) -> Option<bool> {
    None
}
