//! Finds CMake and Meson projects, and their build trees.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;
use testwake_ecosystem::{Certainty, Detected};
use testwake_policy::Runner;
use testwake_project::paths::RealPath;
use testwake_project::{Project, paths};

use crate::presets::Presets;

const USUAL_BUILD_DIR: &str = "build";

struct Markers {
    kind: Runner,
    /// What the top of a build tree has.
    of_tree: &'static str,
    /// What a project has, and its subfolders and subprojects too.
    build_file: &'static str,
}

const MARKERS: [Markers; 2] = [
    Markers { kind: Runner::Meson, of_tree: "meson-private", build_file: "meson.build" },
    Markers { kind: Runner::Ctest, of_tree: "CMakeCache.txt", build_file: "CMakeLists.txt" },
];

struct BuildTree {
    kind: Runner,
    /// From the root.
    folder: String,
}

/// The folders that a build tree says it was configured for.
struct Configured {
    sources: String,
    build: String,
}

pub(crate) fn detect(project: &Project, folder: &str) -> Option<Detected> {
    let kinds = Vec::from_iter(runners_of_sources(&project.root().join(folder)));
    let unbuilt = Detected::new(*kinds.first()?, Certainty::Unbuilt);
    let built = build_trees(project, folder).into_iter().find(|tree| kinds.contains(&tree.kind));
    Some(built.map_or(unbuilt, |tree| Detected {
        build_dir: Some(tree.folder),
        ..Detected::new(tree.kind, Certainty::Ready)
    }))
}

pub(crate) fn build_dir(project: &Project, kind: Runner, folder: &str) -> String {
    let found = build_trees(project, folder).into_iter().find(|tree| tree.kind == kind);
    found.map_or_else(|| paths::join(folder, USUAL_BUILD_DIR), |tree| tree.folder)
}

/// The runners whose build file is in a folder.
pub(crate) fn runners_of_sources(folder: &Path) -> impl Iterator<Item = Runner> {
    let found = MARKERS.iter().filter(|markers| folder.join(markers.build_file).is_file());
    found.map(|markers| markers.kind)
}

pub(crate) fn runner_of_tree(folder: &Path) -> Option<Runner> {
    MARKERS.iter().find(|markers| folder.join(markers.of_tree).exists()).map(|markers| markers.kind)
}

/// The build trees for the sources in `folder`, likeliest first: the one that the caller is in,
/// those near the folder, then those near the root that were configured for it.
fn build_trees(project: &Project, folder: &str) -> Vec<BuildTree> {
    let root = project.root();
    let sources = root.join(folder).real_path().ok();
    let is_for_folder = |tree: &Path| sources.is_some() && sources_of_tree(tree) == sources;
    // The trees of fetched dependencies lie inside the project's own, so the outermost counts.
    let mut above = paths::within_checkout(project.folder()).into_iter().rev();
    let around =
        above.find(|tree| sources_of_tree(tree).is_some()).filter(|tree| is_for_folder(tree));
    let mut places = Vec::from_iter(around.map(|tree| paths::relative(root, tree)));
    places.extend(places_near(root, folder));
    if folder != "." {
        let near_root = places_near(root, ".").into_iter();
        places.extend(near_root.filter(|place| is_for_folder(&root.join(place))));
    }
    let as_tree =
        |folder: String| Some(BuildTree { kind: runner_of_tree(&root.join(&folder))?, folder });
    places.into_iter().filter_map(as_tree).collect()
}

/// Where people put the build trees of the sources in `folder`, from the root.
fn places_near(root: &Path, folder: &str) -> Vec<String> {
    let below = |parent: &str| {
        let entries = root.join(parent).read_dir().into_iter().flatten().flatten();
        let folders = entries.filter(|entry| entry.path().is_dir());
        let mut names: Vec<String> = folders
            .map(|entry| paths::join(parent, &entry.file_name().to_string_lossy()))
            .collect();
        names.sort_unstable();
        names
    };
    let mut places = vec![paths::join(folder, USUAL_BUILD_DIR), folder.to_owned()];
    places.extend(below(folder));
    for parent in [USUAL_BUILD_DIR, "out", "out/build"] {
        places.extend(below(&paths::join(folder, parent)));
    }
    places
        .extend(Presets::read(&root.join(folder)).trees().map(|tree| paths::relative(root, &tree)));
    places
}

/// A project within another is a part of it, unless it is built on its own.
pub(crate) fn project_top<'f>(folders: &[&'f Path]) -> Option<&'f Path> {
    let first = folders.first()?;
    let mut build_files = MARKERS.iter().map(|markers| markers.build_file);
    let name = build_files.find(|name| declares_project(&first.join(name)))?;
    let projects = || folders.iter().copied().filter(|folder| declares_project(&folder.join(name)));
    projects().find(|folder| has_own_build_tree(folder)).or_else(|| projects().next_back())
}

fn declares_project(file: &Path) -> bool {
    let bytes = fs::read(file).unwrap_or_default();
    let text = String::from_utf8_lossy(&bytes);
    let mut calls =
        text.trim_start_matches('\u{feff}').lines().filter_map(|line| line.split_once('('));
    calls.any(|(name, _)| name.trim().eq_ignore_ascii_case("project"))
}

fn has_own_build_tree(folder: &Path) -> bool {
    let mut entries = folder.read_dir().into_iter().flatten().flatten();
    entries.any(|entry| sources_of_tree(&entry.path()).is_some_and(|sources| sources == folder))
}

/// The source folder that a build tree names. A tree that was copied names another checkout's.
pub(crate) fn sources_of_tree(tree: &Path) -> Option<PathBuf> {
    let Configured { sources, build } = meson_folders(tree).or_else(|| cmake_folders(tree))?;
    let is_in_place = Path::new(&build).real_path().ok()? == tree.real_path().ok()?;
    Path::new(&sources).real_path().ok().filter(|real| is_in_place && real.is_dir())
}

fn meson_folders(tree: &Path) -> Option<Configured> {
    let bytes = fs::read(tree.join("meson-info/meson-info.json")).ok()?;
    let info: Value = serde_json::from_slice(&bytes).ok()?;
    let folder = |key: &str| info["directories"][key].as_str().map(str::to_owned);
    Some(Configured { sources: folder("source")?, build: folder("build")? })
}

fn cmake_folders(tree: &Path) -> Option<Configured> {
    let bytes = fs::read(tree.join("CMakeCache.txt")).ok()?;
    let cache = String::from_utf8_lossy(&bytes);
    let entry =
        |key: &str| cache.lines().find_map(|line| line.strip_prefix(key)).map(str::to_owned);
    Some(Configured {
        sources: entry("CMAKE_HOME_DIRECTORY:INTERNAL=")?,
        build: entry("CMAKE_CACHEFILE_DIR:INTERNAL=")?,
    })
}
