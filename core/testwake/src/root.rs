//! Finds the root of the project that a folder is in.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::workspace::STATE_FOLDER;

/// Files that only a project's root has.
const MARKERS: [&str; 9] = [
    "pytest.ini",
    "pyproject.toml",
    "setup.cfg",
    "setup.py",
    "tox.ini",
    "MODULE.bazel",
    "REPO.bazel",
    "WORKSPACE",
    "WORKSPACE.bazel",
];
const PACKAGE: &str = "package.json";

/// Files that a project's subfolders and subprojects have too.
const BUILD_FILES: [&str; 2] = ["meson.build", "CMakeLists.txt"];

/// `folder` has its links resolved, and so has the result.
pub(crate) fn find(folder: &Path) -> PathBuf {
    let above = within_checkout(folder);
    if let Some(root) = claimed(&above) {
        return root.into();
    }
    if let Some((_, sources)) = build_tree_around(folder) {
        return claimed(&within_checkout(&sources)).unwrap_or(&sources).into();
    }
    let hints = || BUILD_FILES.into_iter().chain([PACKAGE]);
    let hinted = || above.iter().rev().find(|it| hints().any(|name| it.join(name).is_file()));
    marked(&above).or_else(|| hinted().copied()).unwrap_or(folder).into()
}

/// The build tree that `folder` is in, and its sources. The trees of fetched dependencies lie
/// inside the project's own, so it is the outermost.
pub(crate) fn build_tree_around(folder: &Path) -> Option<(&Path, PathBuf)> {
    within_checkout(folder).into_iter().rev().find_map(|tree| Some((tree, sources_of(tree)?)))
}

/// The top of the git repository that `folder` is in, which is where git's paths start.
pub(crate) fn repository_top(folder: &Path) -> Option<&Path> {
    folder.ancestors().find(|above| above.join(".git").exists())
}

/// `folder` and those above it, nearest first, up to the top of its git checkout.
fn within_checkout(folder: &Path) -> Vec<&Path> {
    let mut above: Vec<&Path> = folder.ancestors().collect();
    if let Some(top) = above.iter().position(|it| is_checkout(it)) {
        above.truncate(top + 1);
    }
    above
}

/// A clone or a linked worktree. A submodule is neither, as its parent project may own the store.
fn is_checkout(folder: &Path) -> bool {
    let git = folder.join(".git");
    let is_worktree =
        |link: String| Path::new(link.trim()).parent().is_some_and(|it| it.ends_with("worktrees"));
    git.is_dir() || fs::read_to_string(git).is_ok_and(is_worktree)
}

/// The nearest folder with a store, or else with a manifest.
fn claimed<'p>(above: &[&'p Path]) -> Option<&'p Path> {
    let stored = above.iter().find(|it| it.join(STATE_FOLDER).is_dir());
    let manifest = || above.iter().find(|it| it.join(testwake_policy::FILE_NAME).is_file());
    stored.or_else(manifest).copied()
}

fn marked<'p>(above: &[&'p Path]) -> Option<&'p Path> {
    above.iter().enumerate().find_map(|(depth, &folder)| {
        if MARKERS.iter().any(|name| folder.join(name).is_file()) || is_package(folder) {
            return Some(folder);
        }
        let name = BUILD_FILES.iter().find(|name| declares_project(&folder.join(name)))?;
        // A project within another is a part of it, unless it is built on its own.
        let projects = || above[depth..].iter().filter(|it| declares_project(&it.join(name)));
        projects().find(|it| has_own_build_tree(it)).or_else(|| projects().next_back()).copied()
    })
}

/// A `package.json` that says only `type` sets the module format of a subfolder.
fn is_package(folder: &Path) -> bool {
    let Ok(bytes) = fs::read(folder.join(PACKAGE)) else { return false };
    let is_format = |it: serde_json::Map<String, Value>| it.len() == 1 && it.contains_key("type");
    let is_installed = folder.components().any(|part| part.as_os_str() == "node_modules");
    !is_installed && !serde_json::from_slice(&bytes).is_ok_and(is_format)
}

fn declares_project(file: &Path) -> bool {
    let text = String::from_utf8_lossy(&fs::read(file).unwrap_or_default()).into_owned();
    let mut calls = text.trim_start_matches('\u{feff}').lines().filter_map(|it| it.split_once('('));
    calls.any(|(name, _)| name.trim().eq_ignore_ascii_case("project"))
}

fn has_own_build_tree(folder: &Path) -> bool {
    let mut entries = folder.read_dir().into_iter().flatten().flatten();
    entries.any(|it| sources_of(&it.path()).is_some_and(|sources| sources == folder))
}

/// The source folder that a build tree names. A tree that was copied names another checkout's.
fn sources_of(tree: &Path) -> Option<PathBuf> {
    let [sources, build] = meson_folders(tree).or_else(|| cmake_folders(tree))?;
    let is_in_place = fs::canonicalize(build).ok()? == tree.canonicalize().ok()?;
    fs::canonicalize(sources).ok().filter(|it| is_in_place && it.is_dir())
}

fn meson_folders(tree: &Path) -> Option<[String; 2]> {
    let bytes = fs::read(tree.join("meson-info/meson-info.json")).ok()?;
    let info: Value = serde_json::from_slice(&bytes).ok()?;
    let folder = |key: &str| info["directories"][key].as_str().map(str::to_owned);
    Some([folder("source")?, folder("build")?])
}

fn cmake_folders(tree: &Path) -> Option<[String; 2]> {
    let bytes = fs::read(tree.join("CMakeCache.txt")).ok()?;
    let cache = String::from_utf8_lossy(&bytes);
    let entry = |key: &str| cache.lines().find_map(|it| it.strip_prefix(key)).map(str::to_owned);
    Some([entry("CMAKE_HOME_DIRECTORY:INTERNAL=")?, entry("CMAKE_CACHEFILE_DIR:INTERNAL=")?])
}
