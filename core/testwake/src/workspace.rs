//! A project's root and its store.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Once, OnceLock};

use globset::GlobSet;
use parking_lot::Mutex;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tempfile::TempDir;
use testwake_graph::{Builder, Built, Digest, Layer, PageSource};
use testwake_store::Store;

use crate::{Changes, Error, Progress, Result, SelectRequest};

pub(crate) const STATE_FOLDER: &str = ".testwake";

/// The component of whatever is given none.
pub(crate) const DEFAULT_COMPONENT: &str = "default";

/// What stands for the root of a workspace that has none.
pub(crate) const MEMORY_ROOT: &str = ":memory:";

const LAYERS_CACHED: usize = 6;

/// One project. It can be shared between threads, and several processes can use one project.
pub struct Workspace {
    root: PathBuf,
    /// The folder that relative paths in requests are read from.
    pub(crate) folder: PathBuf,
    /// Nothing under `root` may then be read or written.
    pub(crate) in_memory: bool,
    /// Not a static, which an embedder's leak checker would report.
    pub(crate) default_ignores: OnceLock<GlobSet>,
    /// The folder of a store that stands in for the project's, and what is wrong with that one.
    pub(crate) stand_in: Option<(TempDir, String)>,
    store: Mutex<Option<Arc<Store>>>,
    layers: Mutex<Vec<Arc<Layer>>>,
    progress: Option<Arc<dyn Fn(Progress) + Send + Sync>>,
}

/// glibc hands freed memory back once it exceeds twice the largest block that it has mapped. A wide
/// selection frees more than that, and would spend a third of its time getting it back. One larger
/// block, never touched, raises the mark, unless the host has set its own.
fn keep_heap_between_calls() {
    const BLOCK_BYTES: usize = 8 << 20;
    static DONE: Once = Once::new();
    if cfg!(target_env = "gnu") {
        DONE.call_once(|| drop(std::hint::black_box(Vec::<u8>::with_capacity(BLOCK_BYTES))));
    }
}

impl Workspace {
    /// The project whose root is `root`. Nothing is created until something is stored.
    pub fn open(root: impl AsRef<Path>) -> Result<Self> {
        crate::paths::real_folder(root.as_ref()).map(Self::at)
    }

    /// The project that `folder` is in. Looking up from it, within its git repository, the root is
    /// the first of: a folder with `.testwake/`; one with `impacted_tests.json`; the sources of a
    /// CMake or Meson build tree; the top of a Python, Node, Bazel, CMake or Meson project;
    /// `folder` itself.
    pub fn discover(folder: impl AsRef<Path>) -> Result<Self> {
        let folder = crate::paths::real_folder(folder.as_ref())?;
        let root = crate::root::find(&folder);
        Ok(Self { folder, ..Self::open(root)? })
    }

    /// A workspace with no folder, whose graph, results and saved selections end with it.
    ///
    /// It has no manifest and no runner, and cannot see what changed: import a graph, and select
    /// with [`Changes::Files`].
    pub fn in_memory() -> Result<Self> {
        let store = Mutex::new(Some(Arc::new(Store::in_memory()?)));
        Ok(Self { store, in_memory: true, ..Self::at(MEMORY_ROOT.into()) })
    }

    fn at(root: PathBuf) -> Self {
        keep_heap_between_calls();
        let (default_ignores, store, layers, progress) = Default::default();
        let folder = root.clone();
        Self {
            root,
            folder,
            in_memory: false,
            stand_in: None,
            default_ignores,
            store,
            layers,
            progress,
        }
    }

    /// The project's root, with links resolved; `:memory:` for a workspace in memory.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Calls `report` during long work, from any thread.
    pub fn on_progress(&mut self, report: impl Fn(Progress) + Send + Sync + 'static) {
        self.progress = Some(Arc::new(report));
    }

    pub(crate) fn progress(&self, step: &'static str, done: usize, total: usize) {
        if let Some(report) = &self.progress {
            report(Progress { step, done, total });
        }
    }

    pub(crate) fn has_store(&self) -> bool {
        self.in_memory || Store::exists(&self.state_folder())
    }

    pub(crate) fn state_folder(&self) -> PathBuf {
        self.stand_in
            .as_ref()
            .map_or_else(|| self.root.join(STATE_FOLDER), |it| it.0.path().to_owned())
    }

    /// Does `work`, and if the store fails it, again with a temporary one. Every test is then
    /// selected, and the project's store is left as it is.
    pub(crate) fn despite_store<T>(&self, work: impl Fn(&Self) -> Result<T>) -> Result<T> {
        let failure = match work(self) {
            Err(Error::Store(failure)) if !self.in_memory => failure,
            result => return result,
        };
        // A store that only cannot be written still knows the tests.
        for copied in [true, false] {
            let Ok(folder) = tempfile::tempdir() else { break };
            if copied
                && Store::open_copy(&Store::file(&self.state_folder()), folder.path()).is_err()
            {
                continue;
            }
            let (stand_in, progress) = (Some((folder, failure.clone())), self.progress.clone());
            let other = Self {
                folder: self.folder.clone(),
                stand_in,
                progress,
                ..Self::at(self.root.clone())
            };
            match work(&other) {
                Err(Error::Store(_) | Error::NoGraph { .. } | Error::Usage(_)) => {}
                result => return result,
            }
        }
        Err(Error::Store(failure))
    }

    /// Refuses, in memory, what needs the project's files. `task` follows "cannot".
    pub(crate) fn need_files(&self, task: &str, instead: &str) -> Result<()> {
        if !self.in_memory {
            return Ok(());
        }
        Err(Error::Usage(format!(
            "a workspace in memory cannot {task}; {instead}, or open the project's folder"
        )))
    }

    /// With no files to compare, every earlier pass would seem to hold.
    pub(crate) fn check_can_select(&self, request: &SelectRequest) -> Result<()> {
        match request.changes {
            _ if request.manifest.is_some() => self.need_files("read a manifest", "name none"),
            Changes::Files(_) | Changes::All => Ok(()),
            _ => self.need_files("see what changed", "list the changed files"),
        }
    }

    pub(crate) fn no_graph(&self) -> Error {
        Error::NoGraph { root: self.root.clone() }
    }

    /// Creates the store if there is none.
    pub(crate) fn store(&self) -> Result<Arc<Store>> {
        let mut slot = self.store.lock();
        // A long-lived workspace must not write on into a store that was deleted.
        if let Some(store) = slot.as_ref().filter(|store| self.in_memory || store.path().exists()) {
            return Ok(store.clone());
        }
        *slot = None;
        self.layers.lock().clear();
        Ok(slot.insert(Arc::new(Store::open(&self.state_folder())?)).clone())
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

    /// Finishes a layer so that it shares pages with the one that it replaces, if that can be read.
    pub(crate) fn finish_layer(&self, builder: Builder<'_>, replaced: Option<Digest>) -> Built {
        builder.finish_after(replaced.and_then(|root| self.layer(root).ok()).as_deref())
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
