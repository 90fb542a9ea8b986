//! The project's files and the hashes of their content, behind a stat cache.

use std::fs::{File, Metadata};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};
use testwake_graph::Digest;
use testwake_model::{Error, Result};

use crate::parallel::in_parallel;
use crate::paths::RealPath;
pub use crate::stamp::Stamp;
use crate::stamp::Stamper;
use crate::{Project, Setting, git, paths};

const CACHE: Setting = Setting::of_project("stat cache");
const HIDDEN: Setting = Setting::of_project("tracked and ignored");

/// A file this fresh could change again within one tick of a coarse file system clock, so its
/// stamp is not trusted next time.
const SETTLING: Duration = Duration::from_secs(2);

/// Whether a folder of this name holds installed packages.
pub fn is_installed(name: &str) -> bool {
    name == "node_modules"
}

/// Whether a folder of this name holds only what is compiled from the files beside it. Whoever reads
/// from it looks at those files first.
pub fn is_bytecode_cache(name: &str) -> bool {
    name == "__pycache__"
}

/// What tools leave behind, whether or not git ignores it.
pub fn is_litter(name: &str) -> bool {
    const NAMES: [&str; 16] = [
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
        "htmlcov",
        ".idea",
        ".DS_Store",
        ".coverage",
    ];
    NAMES.contains(&name)
        || is_installed(name)
        || name.starts_with(".coverage.")
        || [".egg-info", ".pyc", ".swp", "~"].iter().any(|suffix| name.ends_with(suffix))
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TreeFile {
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
pub fn hash_file(path: &Path) -> Digest {
    let hashed =
        File::open(path).and_then(|file| Ok(blake3::Hasher::new().update_reader(file)?.finalize()));
    hashed.map_or_else(
        |error| Digest::of_value(&("unreadable", error.kind().to_string())),
        Digest::from,
    )
}

/// The hash of where a link leads, in a form that another checkout shares.
pub fn hash_link(root: &Path, link: &Path) -> Digest {
    Digest::of_value(&link.real_path().ok().map(|target| paths::portable(root, &target)))
}

/// Every file that git tracks or that no `.gitignore` hides, sorted by path. It works without git.
/// A link to a folder is a file whose path ends in `/`, and whose content is where it leads.
pub fn read(project: &Project) -> Result<Vec<TreeFile>> {
    project.progress("listing files", 0, 0);
    let cached: Vec<TreeFile> = project.setting(CACHE)?.unwrap_or_default();
    let known: FxHashMap<&str, &TreeFile> = cached.iter().map(|it| (&*it.path, it)).collect();
    let (mut files, mut unread) = (Vec::new(), Vec::new());
    let Walk { files: walked, folder_links } = walk(project)?;
    for link in folder_links {
        let (path, content) =
            (paths::relative(project.root(), &link) + "/", hash_link(project.root(), &link));
        files.push(TreeFile { path, content, stamp: Stamp::default(), settled: false });
    }
    for (location, stamp) in with_tracked(project, walked, true)? {
        let path = paths::relative(project.root(), &location);
        match known.get(&*path).filter(|old| old.settled && old.stamp == stamp) {
            Some(&old) => files.push(old.clone()),
            None => unread.push((location, path, stamp)),
        }
    }
    let read = |(location, path, stamp): (PathBuf, _, _)| TreeFile::read(&location, path, stamp);
    if unread.len() < 256 {
        files.extend(unread.into_iter().map(read));
    } else {
        project.progress("reading files", 0, unread.len());
        files.extend(in_parallel(|| unread.into_par_iter().map(read).collect::<Vec<_>>())?);
    }
    files.sort_unstable_by(|a, b| a.path.cmp(&b.path));
    if files != cached {
        project.set(CACHE, &files)?;
    }
    Ok(files)
}

/// The file at `path` in a tree, which is sorted.
pub fn find<'t>(tree: &'t [TreeFile], path: &str) -> Option<&'t TreeFile> {
    tree.binary_search_by(|file| file.path.as_str().cmp(path)).ok().map(|at| &tree[at])
}

/// The paths of the tree, with no content read and nothing stored.
pub fn paths(project: &Project) -> Result<Vec<String>> {
    Ok(with_tracked(project, walk(project)?.files, false)?
        .iter()
        .map(|(location, _)| paths::relative(project.root(), location))
        .collect())
}

/// Whether the `.gitignore` files above `root`, up to its repository's top, apply to it. They do not
/// if they hide `root` itself, since the project is then no part of that repository.
fn follows_outer_rules(root: &Path) -> bool {
    let hides_root = |folder: &Path| {
        let (rules, _) = ignore::gitignore::Gitignore::new(folder.join(".gitignore"));
        rules.matched_path_or_any_parents(root, true).is_ignore()
    };
    paths::repository_top(root).is_some_and(|top| {
        top != root
            && !root
                .ancestors()
                .skip(1)
                .take_while(|folder| folder.starts_with(top))
                .any(hides_root)
    })
}

/// The tracked files that a walk passed over. They are the same until the walk or git's index differs.
#[derive(Serialize, Deserialize)]
struct Hidden {
    walk: Digest,
    index: PathBuf,
    index_stamp: Option<Stamp>,
    paths: Vec<String>,
}

/// Adds the files that git tracks although a `.gitignore` matches them.
fn with_tracked(
    project: &Project,
    mut files: Vec<(PathBuf, Stamp)>,
    may_store: bool,
) -> Result<Vec<(PathBuf, Stamp)>> {
    let root = project.root();
    if project.is_in_memory() || paths::repository_top(root).is_none() {
        return Ok(files);
    }
    let mut hasher = blake3::Hasher::new();
    files
        .iter()
        .for_each(|(file, _)| _ = hasher.update(file.as_os_str().as_encoded_bytes()).update(&[0]));
    let walk = Digest::from(hasher.finalize());
    let stamp_of =
        |file: &Path| file.metadata().ok().filter(Metadata::is_file).as_ref().map(Stamp::of);
    let cached: Option<Hidden> = if project.has_store() { project.setting(HIDDEN)? } else { None };
    let hidden = match cached
        .filter(|old| old.walk == walk && old.index_stamp == stamp_of(&old.index))
    {
        Some(hidden) => hidden,
        None => {
            let Ok(index) = git::index_file(root) else { return Ok(files) };
            let index_stamp = stamp_of(&index);
            let Ok(mut paths) = git::tracked(root) else { return Ok(files) };
            let walked: FxHashSet<&Path> = files.iter().map(|(file, _)| file.as_path()).collect();
            paths.retain(|path| {
                !walked.contains(root.join(path).as_path()) && !path.split('/').any(is_litter)
            });
            let hidden = Hidden { walk, index, index_stamp, paths };
            may_store.then(|| project.set(HIDDEN, &hidden)).transpose()?;
            hidden
        }
    };
    let locations = hidden.paths.iter().map(|path| root.join(path));
    files.extend(locations.filter_map(|file| stamp_of(&file).map(|stamp| (file, stamp))));
    Ok(files)
}

#[derive(Default)]
struct Walk {
    files: Vec<(PathBuf, Stamp)>,
    folder_links: Vec<PathBuf>,
}

fn walk(project: &Project) -> Result<Walk> {
    if project.is_in_memory() {
        return Ok(Walk::default());
    }
    let is_environment = |folder: &Path| {
        let has = |name: &str| folder.join(name).exists();
        // A project that is built among its sources has a cache too.
        has("pyvenv.cfg") || has("conda-meta") || has("CMakeCache.txt") && !has("CMakeLists.txt")
    };
    let has_outer_rules = follows_outer_rules(project.root());
    // Only rules that travel with the project count, so that every checkout sees one tree.
    let walk = ignore::WalkBuilder::new(project.root())
        .standard_filters(false)
        .git_ignore(true)
        .parents(has_outer_rules)
        .require_git(has_outer_rules)
        .filter_entry(move |entry| {
            let folder = entry.file_type().is_some_and(|it| it.is_dir());
            !(is_litter(&entry.file_name().to_string_lossy())
                || folder && is_environment(entry.path()))
        })
        .build();
    let (mut found, mut stamper) = (Walk::default(), Stamper::default());
    for entry in walk {
        // What cannot be listed is not in the tree, so a test that reads it has it probed.
        let entry = match entry {
            Ok(entry) => entry,
            Err(error) if error.depth() == Some(0) => {
                return Err(Error::io(project.root())(std::io::Error::other(error)));
            }
            Err(_) => continue,
        };
        if entry.file_type().is_some_and(|it| !it.is_dir())
            && let Some(stamp) = stamper.file(entry.path())
        {
            found.files.push((entry.into_path(), stamp));
        } else if entry.path_is_symlink() && entry.path().is_dir() {
            found.folder_links.push(entry.into_path());
        }
    }
    Ok(found)
}
