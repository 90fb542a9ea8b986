//! Writes the files of a merge base into a scratch folder.

use std::path::{Component, Path, PathBuf};
use std::{fs, io};

use super::repository::{FETCH_EVERYTHING, Repository, fields_and_name, garbled, mode, records};
use super::{Diff, Failure, content, names};

/// How many files are held in memory at once.
const BATCH: usize = 512;

impl Diff {
    /// Copies the whole repository at the merge base into the empty `folder`, with the submodules
    /// that are checked out. Returns where the project's root is in the copy.
    pub fn copy_base(&self, folder: &Path) -> Result<PathBuf, Failure> {
        let mut links = Vec::new();
        copy(&self.repository, &self.merge_base, folder, &mut links)?;
        // Links come last, so that no file is written through one.
        #[cfg(unix)]
        for (link, target) in links {
            if link.parent().is_some_and(Path::is_dir) {
                let made = std::os::unix::fs::symlink(names::to_path(&target), &link);
                made.map_err(|error| unwritable(&link, &error))?;
            }
        }
        let root = folder.join(names::to_path(&self.prefix.to_repository(".").unwrap_or_default()));
        fs::create_dir_all(&root).map_err(|error| unwritable(&root, &error))?;
        Ok(root)
    }
}

fn unwritable(file: &Path, error: &io::Error) -> Failure {
    Failure(format!("cannot write {}: {error}", file.display()))
}

fn copy(
    repository: &Repository,
    commit: &str,
    folder: &Path,
    links: &mut Vec<(PathBuf, Vec<u8>)>,
) -> Result<(), Failure> {
    let tree = repository.run(&["ls-tree", "-r", "-z", "--end-of-options", commit], &[])?;
    let mut files = Vec::new();
    for record in records(&tree) {
        let ([mode, _, object], name) =
            fields_and_name(record).ok_or_else(|| garbled("ls-tree"))?;
        let path = names::to_path(name);
        if !path.components().all(|it| matches!(it, Component::Normal(_))) {
            return Err(garbled("ls-tree"));
        }
        if mode != mode::SUBMODULE {
            files.push((mode, object, folder.join(path)));
        } else if let Some(submodule) = repository.submodule(name) {
            copy(&submodule, object, &folder.join(path), links)?;
        }
    }
    for batch in files.chunks(BATCH) {
        let objects: Vec<&str> = batch.iter().map(|it| it.1).collect();
        for ((mode, _, file), blob) in batch.iter().zip(content::blobs(repository, &objects)?) {
            let lacking = || {
                Failure(format!("this clone lacks files of commit {commit}; {FETCH_EVERYTHING}"))
            };
            let blob = blob.ok_or_else(lacking)?;
            let made =
                fs::create_dir_all(file.parent().unwrap_or(folder)).and_then(|()| match *mode {
                    mode::LINK => {
                        links.push((file.clone(), blob));
                        Ok(())
                    }
                    _ => write(file, &blob, *mode == mode::EXECUTABLE),
                });
            made.map_err(|error| unwritable(file, &error))?;
        }
    }
    Ok(())
}

fn write(file: &Path, content: &[u8], executable: bool) -> io::Result<()> {
    let mut options = fs::File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, if executable { 0o755 } else { 0o644 });
    io::Write::write_all(&mut options.write(true).create_new(true).open(file)?, content)
}
