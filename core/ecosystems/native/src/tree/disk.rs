//! Where a build's files are and what they are called in the graph. It remembers every file that
//! it is asked about, so that a description holds until one of them changes.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use rustc_hash::FxHashMap;
use testwake_ecosystem::Setup;
use testwake_graph::Digest;
use testwake_model::{Error, Result};
use testwake_project::paths::{self, RealPath};
use testwake_project::tree::{Stamp, hash_file};

/// A larger tool or library is told by its size, since hashing it would cost more than the scan.
const MAX_HASHED: u64 = 1 << 26;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Place {
    Project,
    Build,
    System,
}

pub(crate) struct Disk {
    pub root: PathBuf,
    pub build: PathBuf,
    /// The suite's folder, and from [`Self::configured_for`] on the sources that the tree names.
    source: PathBuf,
    /// The top of the repository. Git can tell of changes to all that is below it.
    top: PathBuf,
    /// How the build's files spell its two folders, longest first, and what stands for each.
    spellings: Vec<(String, &'static str)>,
    watched: RefCell<BTreeMap<PathBuf, Option<Stamp>>>,
    real_folders: RefCell<FxHashMap<PathBuf, PathBuf>>,
    hashes: RefCell<FxHashMap<PathBuf, Digest>>,
}

pub(super) fn stamp(path: &Path) -> Option<Stamp> {
    path.metadata().ok().as_ref().map(Stamp::of)
}

fn real_folder(folder: &Path) -> PathBuf {
    folder.real_path().unwrap_or_else(|_| paths::tidy(folder))
}

impl Disk {
    pub fn new(setup: &Setup) -> Self {
        let root = setup.root.clone();
        let top = paths::repository_top(&root).unwrap_or(&root).to_owned();
        Self {
            build: real_folder(&setup.build_tree()),
            source: real_folder(&setup.working_folder()),
            root,
            top,
            spellings: Vec::new(),
            watched: RefCell::default(),
            real_folders: RefCell::default(),
            hashes: RefCell::default(),
        }
    }

    /// Takes in the folders that the tree says it was configured for.
    pub fn configured_for(&mut self, source: &str, build: &str) -> Result<()> {
        let real_source = real_folder(Path::new(source));
        let is_ours = real_source.starts_with(&self.top) || self.root.starts_with(&real_source);
        let suits_folder = self.source == self.root
            || real_source.starts_with(&self.source)
            || self.source.starts_with(&real_source);
        if !is_ours || !suits_folder || real_folder(Path::new(build)) != self.build {
            return Err(Error::Runner(format!(
                "the build tree {} was configured as {build}, for the sources in {source}; delete it and build again",
                paths::relative(&self.root, &self.build)
            )));
        }
        if self.top.starts_with(&real_source) {
            self.top.clone_from(&real_source);
        }
        let text = |path: &Path| path.to_string_lossy().into_owned();
        self.spellings = vec![
            (build.to_owned(), "<build>"),
            (text(&self.build), "<build>"),
            (source.to_owned(), "<source>"),
            (text(&real_source), "<source>"),
            (text(&self.root), "<root>"),
        ];
        self.spellings.sort_by_key(|(spelling, _)| std::cmp::Reverse(spelling.len()));
        self.source = real_source;
        Ok(())
    }

    /// `word` as read in `folder`, through any linked folders. A linked file stays a link.
    pub fn real(&self, folder: &Path, word: &str) -> PathBuf {
        let path = folder.join(word);
        let Some((parent, name)) = path.parent().zip(path.file_name()) else {
            return real_folder(&path);
        };
        let mut folders = self.real_folders.borrow_mut();
        folders.entry(parent.to_owned()).or_insert_with(|| real_folder(parent)).join(name)
    }

    pub fn in_build(&self, word: &str) -> PathBuf {
        self.real(&self.build, word)
    }

    pub fn is_in_source(&self) -> bool {
        self.holds_project(&self.build)
    }

    /// Whether all the sources of the build, or the root, are in a folder.
    pub(super) fn holds_project(&self, folder: &Path) -> bool {
        self.source.starts_with(folder) || self.root.starts_with(folder)
    }

    pub(super) fn place(&self, path: &Path) -> Place {
        if path.starts_with(&self.build) && !self.is_in_source() {
            Place::Build
        } else if path.starts_with(&self.top) {
            Place::Project
        } else {
            Place::System
        }
    }

    pub(super) fn path_from_root(&self, path: &Path) -> String {
        paths::relative(&self.root, path)
    }

    pub(super) fn path_from_build(&self, path: &Path) -> String {
        paths::relative(&self.build, path)
    }

    /// A file's id. It is the same wherever the checkout and the build tree are.
    pub(super) fn unit(&self, path: &Path) -> String {
        match self.place(path) {
            Place::Build => format!("<build>::{}", self.path_from_build(path)),
            Place::Project => self.path_from_root(path),
            Place::System => format!("<system>::{}", path.display()),
        }
    }

    /// The text without the location of the checkout and of the build tree.
    pub(super) fn portable(&self, text: &str) -> String {
        self.spellings
            .iter()
            .fold(text.to_owned(), |text, (spelling, name)| text.replace(spelling, name))
    }

    /// The spellings that [`Self::portable`] takes out, in its order.
    pub(super) fn folders(&self) -> Vec<String> {
        let mut folders =
            Vec::from_iter(self.spellings.iter().map(|(spelling, _)| spelling.clone()));
        folders.dedup();
        folders
    }

    pub fn watch(&self, path: &Path) {
        if !self.watched.borrow().contains_key(path) {
            self.watched.borrow_mut().insert(path.to_owned(), stamp(path));
        }
    }

    pub(super) fn modified(&self, path: &Path) -> Option<SystemTime> {
        self.watch(path);
        path.metadata().and_then(|metadata| metadata.modified()).ok()
    }

    /// `None` if the file is not there.
    pub fn read(&self, path: &Path) -> Result<Option<Vec<u8>>> {
        self.watch(path);
        match std::fs::read(path) {
            Err(error)
                if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
            {
                Ok(None)
            }
            read => read.map(Some).map_err(Error::io(path)),
        }
    }

    pub fn text(&self, path: &Path) -> Result<Option<String>> {
        Ok(self.read(path)?.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()))
    }

    /// The hash of a tool, or of a header or library of the system.
    pub(super) fn hash(&self, path: &Path) -> Digest {
        *self.hashes.borrow_mut().entry(path.to_owned()).or_insert_with(|| {
            self.watch(path);
            match path.metadata().map(|metadata| metadata.len()) {
                Ok(size) if size > MAX_HASHED => Digest::of_value(&size),
                _ => hash_file(path),
            }
        })
    }

    /// Each path that was looked at, from the root, and its stamp at that time.
    pub(super) fn into_watched(self) -> Vec<(PathBuf, Option<Stamp>)> {
        let from_root = |path: PathBuf| path.strip_prefix(&self.root).unwrap_or(&path).to_owned();
        self.watched.take().into_iter().map(|(path, stamp)| (from_root(path), stamp)).collect()
    }
}
