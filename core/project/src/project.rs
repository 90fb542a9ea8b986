//! A project's root and its store.

use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tempfile::TempDir;
use testwake_graph::{Builder, Built, Digest, Layer, Page, PageSource};
use testwake_model::{Error, MEMORY_ROOT, Result, Units};
use testwake_store::Store;

use crate::paths;
use crate::variables::{Environment, Variables};

pub const STATE_FOLDER: &str = ".testwake";

/// The folder that the gate writes.
pub const REPORT_FOLDER: &str = "quality-report";

/// The head that names the imported layer. All suites share it.
pub const IMPORT_HEAD: &str = "import";

const LAYERS_CACHED: usize = 6;

/// A step of long work, for a progress display.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// What is being done, such as "parsing sources".
    pub step: &'static str,
    /// Items finished.
    pub done: usize,
    /// Items in all; zero if unknown.
    pub total: usize,
}

/// Whom a setting concerns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// All the suites of the project.
    Project,
    /// One suite. Each has its own value.
    Suite,
}

/// The name of a small value in the store.
#[derive(Clone, Copy, Debug)]
pub struct Setting {
    pub name: &'static str,
    pub reach: Reach,
}

impl Setting {
    pub const fn of_project(name: &'static str) -> Self {
        Self { name, reach: Reach::Project }
    }

    pub const fn of_suite(name: &'static str) -> Self {
        Self { name, reach: Reach::Suite }
    }
}

struct Shared {
    root: PathBuf,
    /// The folder that relative paths in requests are read from.
    folder: PathBuf,
    /// Nothing under `root` may then be read or written.
    in_memory: bool,
    /// The folder of a store that is used in place of the project's, and what is wrong with that one.
    temporary_store: Option<(TempDir, String)>,
    store: Mutex<Option<Arc<Store>>>,
    layers: Mutex<Vec<Arc<Layer>>>,
}

/// A handle on one project, perhaps for one of its suites. Clones share the store and its caches.
#[derive(Clone)]
pub struct Project {
    shared: Arc<Shared>,
    suite: Option<String>,
    progress: Option<Arc<dyn Fn(Progress) + Send + Sync>>,
    variables: Variables,
}

impl Shared {
    fn new(root: PathBuf, folder: PathBuf) -> Self {
        let (store, layers) = (Mutex::default(), Mutex::default());
        Self { root, folder, in_memory: false, temporary_store: None, store, layers }
    }
}

impl From<Shared> for Project {
    fn from(shared: Shared) -> Self {
        let variables = Variables::default();
        Self { shared: Arc::new(shared), suite: None, progress: None, variables }
    }
}

impl Project {
    /// The project at `root`, as seen from `folder`. Both have their links resolved. Nothing is
    /// created until something is stored.
    pub fn new(root: PathBuf, folder: PathBuf) -> Self {
        Shared::new(root, folder).into()
    }

    pub fn open(root: &Path) -> Result<Self> {
        paths::real_folder(root).map(|root| Self::new(root.clone(), root))
    }

    /// A project with no folder, whose store ends with it.
    pub fn in_memory() -> Result<Self> {
        let store = Mutex::new(Some(Arc::new(Store::in_memory()?)));
        let shared = Shared::new(MEMORY_ROOT.into(), MEMORY_ROOT.into());
        Ok(Shared { store, in_memory: true, ..shared }.into())
    }

    /// The same project, with the settings, caches and evidence of this suite.
    pub fn for_suite(&self, suite: Option<&str>) -> Self {
        Self { suite: suite.map(str::to_owned), ..self.clone() }
    }

    /// The same project, whose runners are started with these changes to the environment.
    pub fn with_variables(self, variables: Variables) -> Self {
        Self { variables, ..self }
    }

    /// The environment that its runners inherit.
    pub fn environment(&self) -> Environment {
        self.variables.environment()
    }

    pub fn root(&self) -> &Path {
        &self.shared.root
    }

    /// The folder that the caller is in.
    pub fn folder(&self) -> &Path {
        &self.shared.folder
    }

    pub fn suite(&self) -> Option<&str> {
        self.suite.as_deref()
    }

    pub fn is_in_memory(&self) -> bool {
        self.shared.in_memory
    }

    pub fn on_progress(&mut self, report: impl Fn(Progress) + Send + Sync + 'static) {
        self.progress = Some(Arc::new(report));
    }

    pub fn progress(&self, step: &'static str, done: usize, total: usize) {
        if done == 0 {
            tracing::debug!(suite = self.suite(), total, "{step}");
        }
        if let Some(report) = &self.progress {
            report(Progress { step, done, total });
        }
    }

    /// Refuses, in memory, what needs the project's files. `task` follows "cannot".
    pub fn need_files(&self, task: &str, instead: &str) -> Result<()> {
        if !self.is_in_memory() {
            return Ok(());
        }
        Err(Error::Usage(format!(
            "a workspace in memory cannot {task}; {instead}, or open the project's folder"
        )))
    }

    pub fn no_graph(&self) -> Error {
        Error::NoGraph { root: self.root().to_owned() }
    }

    /// What is at `path` from the root, if anything.
    pub fn on_disk(&self, path: &str) -> Option<Metadata> {
        if self.is_in_memory() { None } else { self.root().join(path).metadata().ok() }
    }

    /// Where a path that the caller gave is. It need not exist.
    pub fn locate(&self, typed: &Path) -> PathBuf {
        if self.is_in_memory() {
            return typed.to_owned();
        }
        let here = paths::tidy(&self.folder().join(typed));
        let real = || paths::through_links(&here).filter(|real| real.starts_with(self.root()));
        if here.starts_with(self.root()) { here } else { real().unwrap_or(here) }
    }

    /// The ids that typed text may mean, likeliest first: its path is read from the current
    /// folder, then from the root, then through links; last comes the text as it is, since an
    /// imported id need not be a path.
    pub fn readings(&self, typed: &str) -> Vec<String> {
        let (path, symbol) = typed.find("::").map_or((typed, ""), |at| typed.split_at(at));
        let path = path.replace('\\', "/");
        let mut places =
            Vec::from([self.folder(), self.root()].map(|from| paths::tidy(&from.join(&path))));
        if self.is_in_memory() {
            places.retain(|place| place.starts_with(self.root()));
        } else {
            places.extend(paths::through_links(&places[0]));
        }
        places.sort_by_key(|place| !place.starts_with(self.root()));
        let mut readings: Vec<String> =
            places.iter().map(|place| paths::relative(self.root(), place) + symbol).collect();
        readings.push(typed.to_owned());
        readings.dedup();
        readings
    }
}

/// The store. An ecosystem keeps its caches there, and leaves the evidence to the engine.
impl Project {
    pub fn state_folder(&self) -> PathBuf {
        match &self.shared.temporary_store {
            Some((folder, _)) => folder.path().to_owned(),
            None => self.root().join(STATE_FOLDER),
        }
    }

    pub fn has_store(&self) -> bool {
        self.is_in_memory() || Store::exists(&self.state_folder())
    }

    /// Why the project's own store is not the one in use, if it is not.
    pub fn store_failure(&self) -> Option<&str> {
        self.shared.temporary_store.as_ref().map(|(_, failure)| failure.as_str())
    }

    /// Creates the store if there is none.
    pub fn store(&self) -> Result<Arc<Store>> {
        let mut slot = self.shared.store.lock();
        // A long-lived handle must not write on into a store that was deleted.
        if let Some(store) =
            slot.as_ref().filter(|store| self.is_in_memory() || store.path().exists())
        {
            return Ok(store.clone());
        }
        *slot = None;
        self.shared.layers.lock().clear();
        Ok(slot.insert(Arc::new(Store::open(&self.state_folder())?)).clone())
    }

    /// Does `work`, and if the store fails it, again with a temporary one. Every test is then
    /// selected, and the project's store is left as it is.
    pub fn or_with_temporary_store<T>(&self, work: impl Fn(&Self) -> Result<T>) -> Result<T> {
        let failure = match work(self) {
            Err(Error::Store(failure)) if !self.is_in_memory() => failure,
            result => return result,
        };
        tracing::warn!(failure, "going on with a temporary store");
        // A store that only cannot be written still knows the tests.
        for is_copy in [true, false] {
            let Ok(folder) = tempfile::tempdir() else { break };
            let own = Store::file(&self.state_folder());
            if is_copy && Store::open_copy(&own, folder.path()).is_err() {
                continue;
            }
            let shared = Shared {
                temporary_store: Some((folder, failure.clone())),
                ..Shared::new(self.root().to_owned(), self.folder().to_owned())
            };
            match work(&Self { shared: Arc::new(shared), ..self.clone() }) {
                Err(Error::Store(_) | Error::NoGraph { .. } | Error::Usage(_)) => {}
                result => return result,
            }
        }
        Err(Error::Store(failure))
    }

    /// Runs `work`, and again if it failed while another process was sweeping pages from under it.
    pub fn retrying<T>(&self, mut work: impl FnMut() -> Result<T>) -> Result<T> {
        loop {
            let sweeps = self.store()?.sweeps()?;
            match work() {
                Err(Error::Store(_)) if self.store()?.sweeps()? != sweeps => {}
                result => return result,
            }
        }
    }

    /// The key under which this suite keeps what it calls `name`: a head, a setting or evidence.
    pub fn key(&self, name: &str) -> String {
        match &self.suite {
            Some(suite) => format!("[{suite}] {name}"),
            None => name.to_owned(),
        }
    }

    /// The name in a key of any suite.
    pub fn name_in(key: &str) -> &str {
        key.strip_prefix('[').and_then(|rest| rest.split_once("] ")).map_or(key, |(_, name)| name)
    }

    fn key_of(&self, setting: Setting) -> String {
        match setting.reach {
            Reach::Project => setting.name.to_owned(),
            Reach::Suite => self.key(setting.name),
        }
    }

    /// A setting that is missing or unreadable is `None`.
    pub fn setting<T: DeserializeOwned>(&self, setting: Setting) -> Result<Option<T>> {
        let bytes = self.store()?.setting(&self.key_of(setting))?;
        Ok(bytes.and_then(|bytes| postcard::from_bytes(&bytes).ok()))
    }

    pub fn set(&self, setting: Setting, value: &impl Serialize) -> Result<()> {
        let (store, key) = (self.store()?, self.key_of(setting));
        let bytes = testwake_graph::encode(value);
        if store.setting(&key)?.as_ref() != Some(&bytes) {
            store.write(|writer| writer.set(&key, &bytes))?;
        }
        Ok(())
    }

    /// The page that this suite has cached under `name`.
    pub fn cached(&self, name: &str) -> Result<Option<Digest>> {
        Ok(self.store()?.head(&self.key(name))?)
    }

    /// Stores `pages`, and caches `root` under `name` in place of all whose names start with `family`.
    pub fn cache<'p>(
        &self,
        family: &str,
        name: &str,
        root: Digest,
        pages: impl IntoIterator<Item = &'p Page>,
    ) -> Result<()> {
        Ok(self.store()?.write(|writer| {
            writer.put(pages)?;
            writer.drop_heads(&self.key(family), 0)?;
            writer.set_head(&self.key(name), root)
        })?)
    }

    pub fn page<T: DeserializeOwned>(&self, digest: Digest) -> Result<T> {
        Ok((&*self.store()? as &dyn PageSource).decode(digest)?)
    }

    /// The symbols in a page, if there is one.
    pub fn units(&self, page: Option<Digest>) -> Result<Units> {
        Ok(page.map(|page| self.page(page)).transpose()?.unwrap_or_default())
    }

    /// A layer, with the pages that earlier calls loaded.
    pub fn layer(&self, root: Digest) -> Result<Arc<Layer>> {
        let store = self.store()?;
        let mut layers = self.shared.layers.lock();
        let layer = match layers.iter().position(|layer| layer.digest() == root) {
            Some(index) => layers.remove(index),
            None => Arc::new(Layer::open(store, root)?),
        };
        layers.insert(0, layer.clone());
        layers.truncate(LAYERS_CACHED);
        Ok(layer)
    }

    /// The graph that `import` stored.
    pub fn imported_layer(&self) -> Result<Option<Arc<Layer>>> {
        let root = if self.has_store() { self.store()?.head(IMPORT_HEAD)? } else { None };
        root.map(|root| self.layer(root)).transpose()
    }

    /// Finishes a layer so that it shares pages with the one that it replaces, if that can be read.
    pub fn finish_layer(&self, builder: Builder<'_>, replaced: Option<Digest>) -> Built {
        builder.finish_after(replaced.and_then(|root| self.layer(root).ok()).as_deref())
    }
}
