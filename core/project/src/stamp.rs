//! What the file system says of a file, without its content.

use std::fs::Metadata;
use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

/// What changes whenever a file's content can have.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp {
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
pub struct Stamper {
    #[cfg(target_os = "linux")]
    folder: Option<(std::ffi::OsString, std::fs::File)>,
}

impl Stamper {
    /// `None` unless the path leads to a regular file.
    pub fn file(&mut self, path: &Path) -> Option<Stamp> {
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
            self.folder = Some((parent.to_owned(), std::fs::File::open(parent).ok()?));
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
