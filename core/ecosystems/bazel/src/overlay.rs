//! A workspace with some files replaced, in a temporary folder.
//!
//! Only the folders on the way to a replaced file are copied; the others are links. So the cost
//! follows the change, and ignored files and submodules are there as in the user's tree.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::{fs, io};

use tempfile::TempDir;
use testwake_model::{Error, Result};
use testwake_project::paths::{self, RealPath};

use crate::listing::leads_to_outputs;

/// How many folders above the root are mirrored, for repositories at paths such as `../lib`.
const PARENTS: usize = 3;

pub(crate) struct Overlay {
    /// Deleting it follows no link.
    _guard: TempDir,
    folder: PathBuf,
    root: PathBuf,
}

/// The new content of each path; `None` takes it away.
type Replacements<'a> = BTreeMap<&'a str, Option<Vec<u8>>>;

impl Overlay {
    pub fn new(root: &Path, replacements: Replacements<'_>) -> Result<Self> {
        Self::create(root, &replacements).map_err(Error::io(std::env::temp_dir()))
    }

    fn create(root: &Path, replacements: &Replacements<'_>) -> io::Result<Self> {
        let guard = tempfile::Builder::new().prefix("testwake-").tempdir()?;
        let folder = guard.path().real_path()?;
        let top = root.ancestors().take(PARENTS + 1).last().unwrap_or(root);
        let place = |real: &Path| folder.join("tree").join(real.strip_prefix(top).unwrap_or(real));
        for (inner, parent) in root.ancestors().zip(root.ancestors().skip(1)).take(PARENTS) {
            fs::create_dir_all(place(inner))?;
            let siblings =
                parent.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
            for sibling in
                siblings.filter(|sibling| sibling != inner && !folder.starts_with(sibling))
            {
                link(&sibling, &place(&sibling))?;
            }
        }
        let copy = place(root);
        let opened: BTreeSet<&str> =
            replacements.keys().flat_map(|path| paths::folders_of(path)).chain(["."]).collect();
        for &name in &opened {
            let is_kept = |path: &str| !opened.contains(path) && !replacements.contains_key(path);
            for entry in root.join(name).read_dir().into_iter().flatten() {
                let entry = entry?;
                if is_kept(&paths::join(name, &entry.file_name().to_string_lossy())) {
                    fs::create_dir_all(copy.join(name))?;
                    mirror(&entry, &copy.join(name).join(entry.file_name()))?;
                }
            }
        }
        for (path, text) in
            replacements.iter().filter_map(|(path, text)| Some((path, text.as_ref()?)))
        {
            let file = copy.join(path);
            fs::create_dir_all(file.parent().unwrap_or(&copy))?;
            fs::write(&file, text)?;
        }
        Ok(Self { _guard: guard, root: copy, folder })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn output_base(&self) -> PathBuf {
        self.folder.join("output")
    }

    /// The folder's name is random, and a reply must not be.
    pub fn without_its_folder(&self, message: &str) -> String {
        let message = message.replace(&format!("{}/", self.root.display()), "");
        message.replace(&*self.folder.to_string_lossy(), "")
    }
}

/// A file is copied, since Bazel may write to one, such as its lockfile.
fn mirror(entry: &fs::DirEntry, copy: &Path) -> io::Result<()> {
    match entry.file_type()? {
        kind if kind.is_symlink() => match entry.path().read_link()? {
            target if leads_to_outputs(&target) => Ok(()),
            target => link(&target, copy),
        },
        kind if kind.is_file() => fs::copy(entry.path(), copy).map(drop),
        _ => link(&entry.path(), copy),
    }
}

#[cfg(unix)]
fn link(target: &Path, link: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, link)
}

#[cfg(windows)]
fn link(target: &Path, link: &Path) -> io::Result<()> {
    use std::os::windows::fs::{symlink_dir, symlink_file};
    if target.is_dir() { symlink_dir(target, link) } else { symlink_file(target, link) }
}
