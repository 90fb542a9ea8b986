//! Paths as users type them, and as the store holds them: relative to the root, with `/`.

use std::fs::Metadata;
use std::path::{Component, Path, PathBuf};

use crate::{Error, Result, Workspace};

pub(crate) fn real_folder(folder: &Path) -> Result<PathBuf> {
    let real = folder.canonicalize().map_err(Error::io(folder))?;
    if real.is_dir() {
        Ok(real)
    } else {
        Err(Error::io(folder)(std::io::ErrorKind::NotADirectory.into()))
    }
}

/// Resolves `.` and `..` without looking at the disk.
pub(crate) fn tidy(path: &Path) -> PathBuf {
    let mut tidied = PathBuf::new();
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir => _ = tidied.pop(),
            other => tidied.push(other),
        }
    }
    tidied
}

/// The file may be gone, so this resolves the nearest folder that is not.
pub(crate) fn through_links(path: &Path) -> Option<PathBuf> {
    path.ancestors()
        .find_map(|it| Some(tidy(&it.canonicalize().ok()?.join(path.strip_prefix(it).ok()?))))
}

/// `path` from `root`, with `../` if it is outside; "." for the root itself.
pub(crate) fn relative(root: &Path, path: &Path) -> String {
    // Walking a tree asks this of every file, and those are plain.
    let below = || path.to_str()?.strip_prefix(root.to_str()?)?.strip_prefix('/');
    let is_plain = |it: &&str| cfg!(unix) && it.split('/').all(|part| !matches!(part, "" | "."));
    if let Some(plain) = below().filter(is_plain) {
        return plain.to_owned();
    }
    let common = root.components().zip(path.components()).take_while(|(a, b)| a == b).count();
    let up = root.components().skip(common).map(|_| "..".into());
    let down = path.components().skip(common).map(|part| part.as_os_str().to_string_lossy());
    let parts: Vec<_> = up.chain(down).collect();
    if parts.is_empty() { ".".into() } else { parts.join("/") }
}

/// The folders that hold `path`, innermost first, ending with ".".
pub(crate) fn folders_of(path: &str) -> impl Iterator<Item = &str> {
    path.rmatch_indices('/').map(|(end, _)| &path[..end]).chain(["."])
}

pub(crate) fn join(folder: &str, name: &str) -> String {
    if folder == "." { name.to_owned() } else { format!("{folder}/{name}") }
}

impl Workspace {
    /// What is at `path` from the root, if anything.
    pub(crate) fn on_disk(&self, path: &str) -> Option<Metadata> {
        if self.in_memory { None } else { self.root().join(path).metadata().ok() }
    }

    /// Where a path that the caller gave is. It need not exist.
    pub(crate) fn locate(&self, typed: &Path) -> PathBuf {
        if self.in_memory {
            return typed.to_owned();
        }
        let here = tidy(&self.folder.join(typed));
        let real = || through_links(&here).filter(|it| it.starts_with(self.root()));
        if here.starts_with(self.root()) { here } else { real().unwrap_or(here) }
    }

    /// The ids that typed text may mean, likeliest first: its path is read from the current
    /// folder, then from the root, then through links; last comes the text as it is, since an
    /// imported id need not be a path.
    pub(crate) fn readings(&self, typed: &str) -> Vec<String> {
        let (path, symbol) = typed.find("::").map_or((typed, ""), |at| typed.split_at(at));
        let path = path.replace('\\', "/");
        let here = tidy(&self.folder.join(&path));
        let mut places = vec![here, tidy(&self.root().join(&path))];
        if self.in_memory {
            places.retain(|place| place.starts_with(self.root()));
        } else {
            places.extend(through_links(&places[0]));
        }
        places.sort_by_key(|place| !place.starts_with(self.root()));
        let mut readings: Vec<String> =
            places.iter().map(|it| relative(self.root(), it) + symbol).collect();
        readings.push(typed.to_owned());
        readings.dedup();
        readings
    }
}
