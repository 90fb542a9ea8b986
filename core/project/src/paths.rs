//! Paths as users type them, and as the store holds them: relative to the root, with `/`.

use std::path::{Component, Path, PathBuf};

use testwake_model::{Error, Result};

/// Use this in place of `canonicalize`. On Windows that gives a path which starts with `\\?\`, and
/// no path that a runner reports would then seem to be below the root.
pub trait RealPath {
    /// The absolute path with its links resolved, spelled as other programs spell it.
    fn real_path(&self) -> std::io::Result<PathBuf>;
}

impl RealPath for Path {
    fn real_path(&self) -> std::io::Result<PathBuf> {
        let real = self.canonicalize()?;
        Ok(real.to_str().and_then(without_verbatim_prefix).map_or(real, PathBuf::from))
    }
}

/// The usual spelling of a verbatim Windows path on a drive or a share. A volume has no other.
fn without_verbatim_prefix(path: &str) -> Option<String> {
    let rest = path.strip_prefix(r"\\?\")?;
    match rest.as_bytes() {
        [drive, b':', b'\\', ..] if drive.is_ascii_alphabetic() => Some(rest.to_owned()),
        _ => rest.strip_prefix(r"UNC\").map(|share| format!(r"\\{share}")),
    }
}

pub fn real_folder(folder: &Path) -> Result<PathBuf> {
    let real = folder.real_path().map_err(Error::io(folder))?;
    if real.is_dir() {
        Ok(real)
    } else {
        Err(Error::io(folder)(std::io::ErrorKind::NotADirectory.into()))
    }
}

/// Resolves `.` and `..` without looking at the disk.
pub fn tidy(path: &Path) -> PathBuf {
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
pub fn through_links(path: &Path) -> Option<PathBuf> {
    path.ancestors()
        .find_map(|it| Some(tidy(&it.real_path().ok()?.join(path.strip_prefix(it).ok()?))))
}

/// `path` from `root`, with `../` if it is outside; "." for the root itself.
pub fn relative(root: &Path, path: &Path) -> String {
    // Walking a tree asks this of every file, and those are plain.
    let below = || path.to_str()?.strip_prefix(root.to_str()?)?.strip_prefix('/');
    let is_plain = |it: &&str| cfg!(unix) && it.split('/').all(|part| !matches!(part, "" | "."));
    if let Some(plain) = below().filter(is_plain) {
        return plain.to_owned();
    }
    let common = root.components().zip(path.components()).take_while(|(a, b)| a == b).count();
    // No relative path leads to another of Windows' drives.
    if common == 0 && path.has_root() {
        return path.to_string_lossy().replace('\\', "/");
    }
    let up = root.components().skip(common).map(|_| "..".into());
    let down = path.components().skip(common).map(|part| part.as_os_str().to_string_lossy());
    let parts: Vec<_> = up.chain(down).collect();
    if parts.is_empty() { ".".into() } else { parts.join("/") }
}

/// The folders that hold `path`, innermost first, ending with ".".
pub fn folders_of(path: &str) -> impl Iterator<Item = &str> {
    path.rmatch_indices('/').map(|(end, _)| &path[..end]).chain(["."])
}

pub fn join(folder: &str, name: &str) -> String {
    if folder == "." { name.to_owned() } else { format!("{folder}/{name}") }
}

/// The folder that holds `path`; "." for the root.
pub fn folder_of(path: &str) -> &str {
    path.rsplit_once('/').map_or(".", |(folder, _)| folder)
}

/// The id of a path that may be outside `root`. One in the same top folder may move with the project,
/// so it is relative. Any other is the machine's, and absolute.
pub fn portable(root: &Path, path: &Path) -> String {
    match root.components().take(2).eq(path.components().take(2)) {
        true => relative(root, path),
        false => path.to_string_lossy().into_owned(),
    }
}

/// The folders in which programs make temporary files, with their links resolved and as they are named.
pub fn temporary_folders() -> Vec<PathBuf> {
    let named = [std::env::temp_dir(), "/tmp".into(), "/var/tmp".into()];
    let real = Vec::from_iter(named.iter().filter_map(|folder| folder.real_path().ok()));
    named.into_iter().chain(real).collect()
}

/// The top of the git repository that `folder` is in, which is where git's paths start.
pub fn repository_top(folder: &Path) -> Option<&Path> {
    folder.ancestors().find(|above| above.join(".git").exists())
}

/// `folder` and those above it, nearest first, up to the top of its git checkout.
pub fn within_checkout(folder: &Path) -> Vec<&Path> {
    let mut above: Vec<&Path> = folder.ancestors().collect();
    if let Some(top) = above.iter().position(|folder| is_checkout(folder)) {
        above.truncate(top + 1);
    }
    above
}

/// A clone or a linked worktree. A submodule is neither, as its parent project may own the store.
fn is_checkout(folder: &Path) -> bool {
    let git = folder.join(".git");
    let is_worktree =
        |link: String| Path::new(link.trim()).parent().is_some_and(|it| it.ends_with("worktrees"));
    git.is_dir() || std::fs::read_to_string(git).is_ok_and(is_worktree)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn windows_paths_are_spelled_as_python_and_node_spell_them() {
        let cases = [
            (r"\\?\C:\work\shop", Some(r"C:\work\shop")),
            (r"\\?\d:\", Some(r"d:\")),
            (r"\\?\UNC\server\share\shop", Some(r"\\server\share\shop")),
            (r"\\?\Volume{1234}\shop", None),
            (r"C:\work\shop", None),
            (r"\\server\share", None),
            ("/work/shop", None),
        ];
        for (verbatim, usual) in cases {
            assert_eq!(without_verbatim_prefix(verbatim).as_deref(), usual, "{verbatim}");
        }
    }
}
