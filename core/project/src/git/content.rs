//! Reads files from a commit or from the working tree.

use std::collections::HashMap;
use std::path::Path;
use std::{fs, io};

use super::Failure;
use super::repository::{
    FETCH_EVERYTHING, Repository, fields, fields_and_name, garbled, mode, records, unreadable,
};

type Contents = Vec<Option<Vec<u8>>>;

/// The content of each name in `commit`, looking into submodules at the commits that it records.
pub(super) fn in_commit(
    repository: &Repository,
    commit: &str,
    names: &[&[u8]],
) -> Result<Contents, Failure> {
    if names.is_empty() {
        return Ok(Vec::new());
    }
    // Asked for `commit:path`, `cat-file` answers "missing" alike for a file that never existed
    // and for one that a partial clone left behind. The tree tells them apart.
    let tree = repository.run(&["ls-tree", "-r", "-z", "--end-of-options", commit], &[])?;
    let mut objects: HashMap<&[u8], Option<&str>> =
        names.iter().map(|&name| (name, None)).collect();
    let mut contents = vec![None; names.len()];
    for record in records(&tree) {
        let ([mode, _, object], name) =
            fields_and_name(record).ok_or_else(|| garbled("ls-tree"))?;
        if mode == mode::SUBMODULE {
            fill_from_submodule(repository, name, object, names, &mut contents)?;
        } else if let Some(wanted) = objects.get_mut(name) {
            *wanted = Some(object);
        }
    }

    let (places, objects): (Vec<usize>, Vec<&str>) =
        names.iter().enumerate().filter_map(|(place, name)| Some((place, objects[name]?))).unzip();
    for (place, blob) in places.into_iter().zip(blobs(repository, &objects)?) {
        contents[place] = Some(blob.ok_or_else(|| {
            Failure(format!(
                "this clone lacks the content of {} in commit {commit}; {FETCH_EVERYTHING}",
                repository.file(names[place]).display()
            ))
        })?);
    }
    Ok(contents)
}

fn fill_from_submodule(
    parent: &Repository,
    folder: &[u8],
    commit: &str,
    names: &[&[u8]],
    contents: &mut Contents,
) -> Result<(), Failure> {
    let (places, inside): (Vec<usize>, Vec<&[u8]>) = names
        .iter()
        .enumerate()
        .filter_map(|(place, name)| Some((place, name.strip_prefix(folder)?.strip_prefix(b"/")?)))
        .unzip();
    if inside.is_empty() {
        return Ok(());
    }
    let repository = parent.submodule(folder).ok_or_else(|| {
        Failure(format!(
            "the submodule {} is not checked out; run `git submodule update --init --recursive`",
            parent.file(folder).display()
        ))
    })?;
    for (place, content) in places.into_iter().zip(in_commit(&repository, commit, &inside)?) {
        contents[place] = content;
    }
    Ok(())
}

/// The content of each object; `None` if this clone lacks it.
pub(super) fn blobs(repository: &Repository, objects: &[&str]) -> Result<Contents, Failure> {
    if objects.is_empty() {
        return Ok(Vec::new());
    }
    let output =
        repository.run(&["cat-file", "--batch"], (objects.join("\n") + "\n").as_bytes())?;
    let mut rest = output.as_slice();
    objects.iter().map(|_| next_blob(&mut rest).ok_or_else(|| garbled("cat-file"))).collect()
}

fn next_blob(rest: &mut &[u8]) -> Option<Option<Vec<u8>>> {
    let end = rest.iter().position(|&byte| byte == b'\n')?;
    let header = rest.split_off(..=end)?.trim_ascii_end();
    if header.ends_with(b" missing") {
        return Some(None);
    }
    let [_, _, size] = fields(header)?;
    let blob = rest.split_off(..size.parse().ok()?)?;
    *rest = rest.strip_prefix(b"\n")?;
    Some(Some(blob.to_vec()))
}

/// What git would store for this file, before filters.
pub(super) fn on_disk(file: &Path) -> Result<Option<Vec<u8>>, Failure> {
    let content = file.symlink_metadata().and_then(|found| {
        if found.is_symlink() {
            Ok(Some(fs::read_link(file)?.into_os_string().into_encoded_bytes()))
        } else if found.is_file() {
            fs::read(file).map(Some)
        } else {
            Ok(None)
        }
    });
    content.or_else(|error| match error.kind() {
        io::ErrorKind::NotFound | io::ErrorKind::NotADirectory => Ok(None),
        _ => Err(unreadable(file, &error)),
    })
}
