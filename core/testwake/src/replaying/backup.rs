//! Puts a folder back as it was, so that no run sees what another left.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, Metadata, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use testwake_graph::Digest;
use testwake_model::{Error, Result};

/// Enough of an entry to tell that it was touched, and to make it again.
#[derive(PartialEq)]
enum Entry {
    Folder(Permissions),
    File {
        modified: SystemTime,
        changed: (i64, i64),
        inode: u64,
        size: u64,
    },
    Link(PathBuf),
    /// A socket or a pipe, which cannot be made again.
    Special,
}

impl Entry {
    fn read(path: &Path) -> io::Result<Self> {
        let found: Metadata = path.symlink_metadata()?;
        Ok(if found.is_dir() {
            Self::Folder(found.permissions())
        } else if found.is_file() {
            let changed = (found.ctime(), found.ctime_nsec());
            Self::File {
                modified: found.modified()?,
                changed,
                inode: found.ino(),
                size: found.len(),
            }
        } else if found.is_symlink() {
            Self::Link(path.read_link()?)
        } else {
            Self::Special
        })
    }
}

pub struct Backup {
    folder: PathBuf,
    /// A part of the folder that is neither saved nor restored.
    except: Option<PathBuf>,
    /// Where the files' copies are.
    copies: PathBuf,
    /// A folder comes before what is in it.
    saved: BTreeMap<PathBuf, Entry>,
}

impl Backup {
    pub fn new(folder: PathBuf, except: Option<PathBuf>, copies: PathBuf) -> Self {
        Self { folder, except, copies, saved: BTreeMap::new() }
    }

    /// It copies only the files that have changed since the last time.
    pub fn save(&mut self) -> Result<()> {
        fs::create_dir_all(&self.copies).map_err(Error::io(&self.copies))?;
        let mut found = BTreeMap::new();
        self.walk(|path, entry| {
            if matches!(entry, Entry::File { .. }) && self.saved.get(path) != Some(&entry) {
                remove(&self.copy_of(path))?;
                fs::copy(path, self.copy_of(path))?;
            }
            found.insert(path.to_owned(), entry);
            Ok(())
        })?;
        for gone in self.saved.keys().filter(|path| !found.contains_key(*path)) {
            remove(&self.copy_of(gone)).map_err(Error::io(gone))?;
        }
        self.saved = found;
        Ok(())
    }

    pub fn restore(&mut self) -> Result<()> {
        let mut intact = BTreeSet::new();
        self.walk(|path, entry| {
            match (self.saved.get(path), &entry) {
                (Some(saved), _) if *saved == entry => {}
                (Some(Entry::Folder(saved)), Entry::Folder(_)) => {
                    fs::set_permissions(path, saved.clone())?
                }
                _ => return remove(path),
            }
            intact.insert(path.to_owned());
            Ok(())
        })?;
        let lost: Vec<PathBuf> =
            self.saved.keys().filter(|path| !intact.contains(*path)).cloned().collect();
        lost.into_iter().try_for_each(|path| self.make_again(&path).map_err(Error::io(path)))
    }

    fn make_again(&mut self, path: &Path) -> io::Result<()> {
        match &self.saved[path] {
            Entry::Folder(_) => fs::create_dir(path),
            Entry::Link(target) => symlink(target, path),
            Entry::Special => Ok(()),
            Entry::File { modified, .. } => {
                fs::copy(self.copy_of(path), path)?;
                // With a new time, the next build would take it for an edit.
                fs::File::open(path)?.set_modified(*modified)?;
                self.saved.insert(path.to_owned(), Entry::read(path)?);
                Ok(())
            }
        }
    }

    fn copy_of(&self, path: &Path) -> PathBuf {
        self.copies.join(Digest::of(path.as_os_str().as_encoded_bytes()).to_string())
    }

    /// Visits each entry, and then those in it if it is still there. It follows no link.
    fn walk(&self, mut visit: impl FnMut(&Path, Entry) -> io::Result<()>) -> Result<()> {
        let mut pending = vec![self.folder.clone()];
        while let Some(path) = pending.pop() {
            let mut step = || -> io::Result<()> {
                let entry = Entry::read(&path)?;
                let is_folder = matches!(entry, Entry::Folder(_));
                visit(&path, entry)?;
                for inner in is_folder.then(|| path.read_dir()).transpose()?.into_iter().flatten() {
                    pending.extend(
                        Some(inner?.path()).filter(|inner| Some(inner) != self.except.as_ref()),
                    );
                }
                Ok(())
            };
            unless_absent(step()).map_err(Error::io(&path))?;
        }
        Ok(())
    }
}

fn unless_absent(done: io::Result<()>) -> io::Result<()> {
    done.or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

/// Removes whatever is at `path`, with any folder in it that a test has locked.
pub fn remove(path: &Path) -> io::Result<()> {
    let remove_entry = || {
        if !path.symlink_metadata()?.is_dir() {
            return fs::remove_file(path);
        }
        fs::set_permissions(path, Permissions::from_mode(0o700))?;
        path.read_dir()?.try_for_each(|inner| remove(&inner?.path()))?;
        fs::remove_dir(path)
    };
    unless_absent(remove_entry())
}
