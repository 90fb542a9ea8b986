//! The project's files and the hashes of their content, behind a stat cache.

use std::fs::{File, Metadata};
use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use testwake_graph::Digest;

use crate::{Error, Result, Workspace, paths};

const CACHE: &str = "stat cache";

/// A file this fresh could change again within one tick of a coarse file system clock, so its
/// stamp is not trusted next time.
const SETTLING: Duration = Duration::from_secs(2);

/// What tools leave behind, whether or not git ignores it.
pub(crate) fn is_litter(name: &str) -> bool {
    const NAMES: [&str; 17] = [
        ".git",
        ".hg",
        ".svn",
        ".jj",
        ".testwake",
        "__pycache__",
        ".pytest_cache",
        ".mypy_cache",
        ".ruff_cache",
        ".hypothesis",
        ".tox",
        ".nox",
        "node_modules",
        "htmlcov",
        ".idea",
        ".DS_Store",
        ".coverage",
    ];
    NAMES.contains(&name)
        || name.starts_with(".coverage.")
        || [".egg-info", ".pyc", ".swp", "~"].iter().any(|suffix| name.ends_with(suffix))
}

/// What changes whenever a file's content can have.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Stamp {
    size: u64,
    modified: Duration,
    /// No program can set this, so it catches an edit that keeps size and time.
    changed: Duration,
    inode: u64,
    pub executable: bool,
}

impl Stamp {
    pub fn of(metadata: &Metadata) -> Self {
        let modified = metadata.modified().ok().and_then(|it| it.duration_since(UNIX_EPOCH).ok());
        let modified = modified.unwrap_or_default();
        #[cfg(unix)]
        let (changed, inode, executable) = {
            use std::os::unix::fs::MetadataExt;
            (
                Duration::new(metadata.ctime().max(0) as u64, metadata.ctime_nsec() as u32),
                metadata.ino(),
                metadata.mode() & 0o100 != 0,
            )
        };
        #[cfg(not(unix))]
        let (changed, inode, executable) = (modified, 0, false);
        Self { size: metadata.len(), modified, changed, inode, executable }
    }

    pub fn changed_since(self, time: SystemTime) -> bool {
        UNIX_EPOCH + self.changed >= time
    }

    pub fn changed_after(self, time: SystemTime) -> bool {
        UNIX_EPOCH + self.changed > time
    }
}

/// Stamps files by their name in an open folder, which spares the kernel the rest of the path.
#[derive(Default)]
struct Stamper {
    #[cfg(target_os = "linux")]
    folder: Option<(std::ffi::OsString, File)>,
}

impl Stamper {
    /// `None` unless the path leads to a regular file.
    fn file(&mut self, path: &Path) -> Option<Stamp> {
        #[cfg(target_os = "linux")]
        if let Some(stamp) = self.in_folder(path) {
            return Some(stamp);
        }
        path.metadata().ok().filter(Metadata::is_file).as_ref().map(Stamp::of)
    }

    #[cfg(target_os = "linux")]
    fn in_folder(&mut self, path: &Path) -> Option<Stamp> {
        use rustix::fs::{AtFlags, FileType};
        let (parent, name) = (path.parent()?.as_os_str(), path.file_name()?);
        if self.folder.as_ref().is_none_or(|it| it.0 != parent) {
            self.folder = Some((parent.to_owned(), File::open(parent).ok()?));
        }
        let it = rustix::fs::statat(&self.folder.as_ref()?.1, name, AtFlags::empty()).ok()?;
        FileType::from_raw_mode(it.st_mode).is_file().then_some(())?;
        Some(Stamp {
            size: it.st_size.try_into().ok()?,
            modified: Duration::new(it.st_mtime.try_into().ok()?, it.st_mtime_nsec as u32),
            changed: Duration::new(it.st_ctime.try_into().ok()?, it.st_ctime_nsec as u32),
            inode: it.st_ino,
            executable: it.st_mode & 0o100 != 0,
        })
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct TreeFile {
    pub path: String,
    pub content: Digest,
    pub stamp: Stamp,
    /// Whether the stamp was old enough to stand for the content.
    settled: bool,
}

impl TreeFile {
    pub fn read(location: &Path, path: String, stamp: Stamp) -> Self {
        let settled = !stamp.changed_since(SystemTime::now() - SETTLING);
        Self { content: hash_file(location), path, stamp, settled }
    }
}

/// The hash of a file's bytes. One that cannot be read hashes to the kind of failure.
pub(crate) fn hash_file(path: &Path) -> Digest {
    let hashed =
        File::open(path).and_then(|file| Ok(blake3::Hasher::new().update_reader(file)?.finalize()));
    hashed.map_or_else(
        |error| Digest::of_value(&("unreadable", error.kind().to_string())),
        Digest::from,
    )
}

impl Workspace {
    /// Every file that no `.gitignore` hides, sorted by path. It needs no git.
    pub(crate) fn tree(&self) -> Result<Vec<TreeFile>> {
        self.progress("listing files", 0, 0);
        let cached: Vec<TreeFile> = self.setting(CACHE)?.unwrap_or_default();
        let known: FxHashMap<&str, &TreeFile> = cached.iter().map(|it| (&*it.path, it)).collect();
        let (mut files, mut unread) = (Vec::new(), Vec::new());
        for (location, stamp) in self.walk()? {
            let path = paths::relative(self.root(), &location);
            match known.get(&*path).filter(|old| old.settled && old.stamp == stamp) {
                Some(&old) => files.push(old.clone()),
                None => unread.push((location, path, stamp)),
            }
        }
        let read = |(location, path, stamp): (std::path::PathBuf, _, _)| {
            TreeFile::read(&location, path, stamp)
        };
        if unread.len() < 256 {
            files.extend(unread.into_iter().map(read));
        } else {
            self.progress("reading files", 0, unread.len());
            files.extend(super::scan::in_parallel(|| {
                unread.into_par_iter().map(read).collect::<Vec<_>>()
            })?);
        }
        files.sort_unstable_by(|a, b| a.path.cmp(&b.path));
        if files != cached {
            self.set(CACHE, &files)?;
        }
        Ok(files)
    }

    /// The paths of the tree, with no content read and nothing stored.
    pub(crate) fn paths(&self) -> Result<Vec<String>> {
        Ok(self
            .walk()?
            .iter()
            .map(|(location, _)| paths::relative(self.root(), location))
            .collect())
    }

    fn walk(&self) -> Result<Vec<(std::path::PathBuf, Stamp)>> {
        if self.in_memory {
            return Ok(Vec::new());
        }
        let is_environment = |it: &Path| {
            ["pyvenv.cfg", "conda-meta", "CMakeCache.txt"].iter().any(|name| it.join(name).exists())
        };
        // Only rules that travel with the project count, so that every checkout sees one tree.
        let walk = ignore::WalkBuilder::new(self.root())
            .standard_filters(false)
            .git_ignore(true)
            .require_git(false)
            .filter_entry(move |entry| {
                let folder = entry.file_type().is_some_and(|it| it.is_dir());
                !(is_litter(&entry.file_name().to_string_lossy())
                    || folder && is_environment(entry.path()))
            })
            .build();
        let (mut files, mut stamper) = (Vec::new(), Stamper::default());
        for entry in walk {
            // What cannot be listed is not in the tree, so a test that reads it has it probed.
            let entry = match entry {
                Ok(entry) => entry,
                Err(error) if error.depth() == Some(0) => {
                    return Err(Error::io(self.root())(std::io::Error::other(error)));
                }
                Err(_) => continue,
            };
            if entry.file_type().is_some_and(|it| !it.is_dir())
                && let Some(stamp) = stamper.file(entry.path())
            {
                files.push((entry.into_path(), stamp));
            }
        }
        Ok(files)
    }
}
