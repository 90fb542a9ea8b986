//! Finding the file that a path means to another process.

use std::ffi::OsStr;
use std::fs;
use std::io::ErrorKind;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::fs::{CWD, FileType, Mode, OFlags, ResolveFlags, Stat};
use rustix::io::Errno;

use super::memory::Caller;
use crate::{Action, FileKind, Loss};

/// The kernel's limits.
const MOST_LINKS: usize = 40;
const LONGEST_NAME: usize = 255;

pub struct Target {
    pub path: PathBuf,
    pub status: Option<Stat>,
}

impl Target {
    pub fn kind(&self) -> Option<FileKind> {
        self.status.as_ref().map(|status| match FileType::from_raw_mode(status.st_mode) {
            FileType::RegularFile => FileKind::File,
            FileType::Directory => FileKind::Folder,
            FileType::Symlink => FileKind::Link,
            _ => FileKind::Other,
        })
    }

    pub fn looked_for(self) -> Action {
        Action::LookedFor { found: self.kind(), path: self.path }
    }

    /// The action of a call that makes a new name, and fails if it is taken or has no folder.
    pub fn created(self) -> Action {
        let possible = self.status.is_none() && self.path.parent().is_some_and(Path::is_dir);
        if possible { Action::Created(self.path) } else { self.looked_for() }
    }
}

/// The path of a descriptor, or for `AT_FDCWD` of the working folder. `None` if it has none, like a
/// pipe, or is not open.
pub fn descriptor(thread: u32, fd: i32) -> Result<Option<PathBuf>, Loss> {
    let link = match fd {
        libc::AT_FDCWD => format!("/proc/{thread}/cwd"),
        _ => format!("/proc/{thread}/fd/{fd}"),
    };
    match fs::read_link(link) {
        Ok(path) => Ok(named_file(path)),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) if error.kind() == ErrorKind::PermissionDenied => Err(Loss::Unreadable),
        Err(_) => Err(Loss::Unresolved),
    }
}

/// Reads what `/proc` shows as a descriptor's target.
fn named_file(shown: PathBuf) -> Option<PathBuf> {
    let bytes = shown.as_os_str().as_bytes();
    match bytes.strip_suffix(b" (deleted)") {
        Some(former) if former.starts_with(b"/memfd:") => None,
        Some(former) if !shown.exists() => Some(OsStr::from_bytes(former).into()),
        _ => shown.is_absolute().then_some(shown),
    }
}

pub struct Lookup<'a> {
    pub folder: i32,
    pub path: &'a [u8],
    pub follow: bool,
    /// `RESOLVE_IN_ROOT`: the folder stands for `/`.
    pub in_root: bool,
}

impl Lookup<'_> {
    /// Adds what was passed on the way to `actions`. An empty path means the folder itself.
    pub fn resolve(
        &self,
        caller: &Caller,
        actions: &mut Vec<Action>,
    ) -> Result<Option<Target>, Loss> {
        let start = if self.path.starts_with(b"/") && !self.in_root {
            PathBuf::from("/")
        } else {
            let Some(folder) = descriptor(caller.thread, self.folder)? else { return Ok(None) };
            folder
        };
        let follow = self.follow || self.path.ends_with(b"/") || self.path.ends_with(b"/.");
        if names(self.path).all(|name| name != b"..") {
            let mut path = start.clone();
            path.extend(names(self.path).map(OsStr::from_bytes));
            if let Some(status) = status_without_links(&path, follow) {
                return Ok(Some(Target { path, status }));
            }
        }
        self.walk(caller, start, follow, actions)
    }

    fn walk(
        &self,
        caller: &Caller,
        mut path: PathBuf,
        follow: bool,
        actions: &mut Vec<Action>,
    ) -> Result<Option<Target>, Loss> {
        let root = if self.in_root { path.clone() } else { PathBuf::from("/") };
        let mut remaining: Vec<Vec<u8>> = names(self.path).rev().map(<[u8]>::to_vec).collect();
        let mut links = 0;
        while let Some(name) = remaining.pop() {
            if name == b".." {
                if path != root {
                    // The lookup fails without this folder, though the result does not name it.
                    let found = Some(FileKind::Folder);
                    actions.push(Action::LookedFor { path: path.clone(), found });
                    path.pop();
                }
                continue;
            }
            path.push(OsStr::from_bytes(&name));
            let target = Target { status: status(&path, &name)?, path };
            let kind = target.kind();
            if kind == Some(FileKind::Link)
                && (follow || !remaining.is_empty())
                && links < MOST_LINKS
            {
                links += 1;
                path = target.path;
                let Some(destination) = follow_link(caller, &path, actions)? else {
                    return Ok(None);
                };
                path.pop();
                if destination.is_absolute() {
                    path.clone_from(&root);
                }
                remaining
                    .extend(names(destination.as_os_str().as_bytes()).rev().map(<[u8]>::to_vec));
            } else if remaining.is_empty() {
                return Ok(Some(target));
            } else if kind == Some(FileKind::Folder) {
                path = target.path;
            } else {
                path = target.path;
                let rest = remaining.iter().rev().take_while(|name| *name != b"..");
                path.extend(rest.map(|name| OsStr::from_bytes(name)));
                let status = status(&path, &name).unwrap_or(None);
                return Ok(Some(Target { path, status }));
            }
        }
        Ok(Some(Target { status: status(&path, b"")?, path }))
    }
}

fn names(path: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    path.split(|byte| *byte == b'/').filter(|name| !matches!(*name, b"" | b"."))
}

/// Settles the common case in one lookup. `None` if a link is in the way, or anything is unusual.
fn status_without_links(path: &Path, follow: bool) -> Option<Option<Stat>> {
    let flags = OFlags::PATH | if follow { OFlags::empty() } else { OFlags::NOFOLLOW };
    match rustix::fs::openat2(CWD, path, flags, Mode::empty(), ResolveFlags::NO_SYMLINKS) {
        Ok(file) => rustix::fs::fstat(file).ok().map(Some),
        Err(Errno::NOENT | Errno::NOTDIR) => Some(None),
        Err(_) => None,
    }
}

fn status(path: &Path, name: &[u8]) -> Result<Option<Stat>, Loss> {
    match rustix::fs::lstat(path) {
        Ok(status) => Ok(Some(status)),
        Err(Errno::NOENT | Errno::NOTDIR | Errno::ACCESS | Errno::SRCH) => Ok(None),
        Err(Errno::NAMETOOLONG) if name.len() > LONGEST_NAME => Ok(None),
        Err(_) => Err(Loss::Unresolved),
    }
}

fn follow_link(
    caller: &Caller,
    link: &Path,
    actions: &mut Vec<Action>,
) -> Result<Option<PathBuf>, Loss> {
    let Caller { pid, thread, .. } = caller;
    actions.push(Action::Followed(link.to_owned()));
    match link.as_os_str().as_bytes() {
        b"/proc/self" => return Ok(Some(pid.to_string().into())),
        b"/proc/thread-self" => return Ok(Some(format!("{pid}/task/{thread}").into())),
        _ => {}
    }
    let destination = fs::read_link(link);
    if !link.starts_with("/proc") {
        return destination.map(Some).map_err(|_| Loss::Unresolved);
    }
    // Links such as `/proc/mounts` are ordinary. Those of a process describe an open file, and the
    // caller can no more follow one that we cannot read than we can.
    let ordinary = link.parent() == Some(Path::new("/proc"));
    Ok(destination.ok().and_then(|shown| if ordinary { Some(shown) } else { named_file(shown) }))
}
