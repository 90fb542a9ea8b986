//! A project's root and its store.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use serde::Serialize;
use serde::de::DeserializeOwned;
use testwake_graph::{Digest, Layer, PageSource};
use testwake_store::Store;

use crate::{Error, Progress, Result};

pub(crate) const STATE_FOLDER: &str = ".testwake";

/// The component of whatever is given none.
pub(crate) const DEFAULT_COMPONENT: &str = "default";

/// Files that mark the root of a project that has no store yet.
const ROOT_MARKERS: [&str; 6] =
    ["impacted_tests.json", "pytest.ini", "pyproject.toml", "setup.cfg", "setup.py", "tox.ini"];

const LAYERS_CACHED: usize = 6;

/// One project. It can be shared between threads, and several processes can use one project.
pub struct Workspace {
    root: PathBuf,
    /// The folder that relative paths in requests are read from.
    pub(crate) folder: PathBuf,
    store: Mutex<Option<Arc<Store>>>,
    layers: Mutex<Vec<Arc<Layer>>>,
    progress: Option<Box<dyn Fn(Progress) + Send + Sync>>,
}

impl Workspace {
    /// The project whose root is `root`. Nothing is created until something is stored.
    pub fn open(root: impl AsRef<Path>) -> Result<Self> {
        let root = crate::paths::real_folder(root.as_ref())?;
        let (store, layers) = Default::default();
        Ok(Self { folder: root.clone(), root, store, layers, progress: None })
    }

    /// The project that `folder` is in: the nearest folder at or above it with a `.testwake/` or
    /// a project file such as `pyproject.toml`, within its git repository; or else `folder` itself.
    /// A store further up wins over a project file.
    pub fn discover(folder: impl AsRef<Path>) -> Result<Self> {
        let folder = crate::paths::real_folder(folder.as_ref())?;
        let mut above = Vec::new();
        for candidate in folder.ancestors() {
            above.push(candidate);
            // A submodule's `.git` is a file, and its parent project may own the store.
            if candidate.join(".git").is_dir() {
                break;
            }
        }
        let stored = above.iter().find(|it| it.join(STATE_FOLDER).is_dir());
        let marked =
            || above.iter().find(|it| ROOT_MARKERS.iter().any(|name| it.join(name).is_file()));
        let root = stored.or_else(marked).copied().unwrap_or(&folder);
        Ok(Self { folder: folder.clone(), ..Self::open(root)? })
    }

    /// The project's root, with links resolved.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Calls `report` during long work, from any thread.
    pub fn on_progress(&mut self, report: impl Fn(Progress) + Send + Sync + 'static) {
        self.progress = Some(Box::new(report));
    }

    pub(crate) fn progress(&self, step: &'static str, done: usize, total: usize) {
        if let Some(report) = &self.progress {
            report(Progress { step, done, total });
        }
    }

    pub(crate) fn has_store(&self) -> bool {
        Store::exists(&self.root.join(STATE_FOLDER))
    }

    pub(crate) fn no_graph(&self) -> Error {
        Error::NoGraph { root: self.root.clone() }
    }

    /// Creates the store if there is none.
    pub(crate) fn store(&self) -> Result<Arc<Store>> {
        let mut slot = self.store.lock();
        // A long-lived workspace must not write on into a store that was deleted.
        if let Some(store) = slot.as_ref().filter(|store| store.path().exists()) {
            return Ok(store.clone());
        }
        *slot = None;
        self.layers.lock().clear();
        Ok(slot.insert(Arc::new(Store::open(&self.root.join(STATE_FOLDER))?)).clone())
    }

    /// Runs `work`, and again if it failed while another process was sweeping pages from under it.
    pub(crate) fn retrying<T>(&self, mut work: impl FnMut() -> Result<T>) -> Result<T> {
        loop {
            let sweeps = self.store()?.sweeps()?;
            match work() {
                Err(Error::Store(_)) if self.store()?.sweeps()? != sweeps => {}
                result => return result,
            }
        }
    }

    /// A layer, with the pages that earlier calls loaded.
    pub(crate) fn layer(&self, root: Digest) -> Result<Arc<Layer>> {
        let store = self.store()?;
        let mut layers = self.layers.lock();
        let layer = match layers.iter().position(|layer| layer.digest() == root) {
            Some(index) => layers.remove(index),
            None => Arc::new(Layer::open(store, root)?),
        };
        layers.insert(0, layer.clone());
        layers.truncate(LAYERS_CACHED);
        Ok(layer)
    }

    pub(crate) fn page<T: DeserializeOwned>(&self, digest: Digest) -> Result<T> {
        Ok((&*self.store()? as &dyn PageSource).decode(digest)?)
    }

    /// A setting that is missing or unreadable is `None`.
    pub(crate) fn setting<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        Ok(self.store()?.setting(name)?.and_then(|bytes| postcard::from_bytes(&bytes).ok()))
    }

    pub(crate) fn set(&self, name: &str, value: &impl Serialize) -> Result<()> {
        let (store, bytes) = (self.store()?, testwake_graph::encode(value));
        if store.setting(name)?.as_ref() != Some(&bytes) {
            store.write(|writer| writer.set(name, &bytes))?;
        }
        Ok(())
    }
}
