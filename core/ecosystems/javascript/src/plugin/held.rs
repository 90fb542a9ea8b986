//! In watch mode, the runner's own process keeps what it has loaded: configuration, global setup,
//! environments, transformers and whatever those have read. Once such a file changes, a rerun may
//! pass on its old text, and then says nothing of a fresh process.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

use testwake_project::paths;

use super::{Report, Run};
use crate::analysis::is_typescript;
use crate::source::configuration;
use crate::tracer::trace::{Trace, read};

static HELD: Mutex<Held> = Mutex::new(Held { files: BTreeMap::new(), outdated: None });

struct Held {
    /// Each path as it was when this process first used it.
    files: BTreeMap<PathBuf, State>,
    outdated: Option<Outdated>,
}

/// That this process may hold the old text of a file. Nothing but a restart ends that.
#[derive(Clone)]
pub(super) struct Outdated {
    pub file: PathBuf,
    /// Text that no other process has. Passes hold under it as they do under an option.
    pub mark: String,
}

#[derive(PartialEq)]
enum State {
    Absent,
    File {
        length: u64,
        modified: Option<SystemTime>,
    },
    /// With its names, if it was listed.
    Folder(Option<BTreeSet<OsString>>),
}

impl State {
    fn of(path: &Path, is_listed: bool) -> Self {
        let Ok(found) = path.metadata() else { return Self::Absent };
        if !found.is_dir() {
            return Self::File { length: found.len(), modified: found.modified().ok() };
        }
        Self::Folder(is_listed.then(|| {
            let entries = path.read_dir().into_iter().flatten().flatten();
            entries.map(|entry| entry.file_name()).collect()
        }))
    }

    fn is_current(&self, path: &Path) -> bool {
        *self == Self::of(path, matches!(self, Self::Folder(Some(_))))
    }
}

impl Held {
    fn lock() -> MutexGuard<'static, Self> {
        HELD.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn note_change(&mut self, file: PathBuf) {
        let mark = format!("process {} at {:?}", std::process::id(), SystemTime::now());
        self.outdated.get_or_insert(Outdated { file, mark });
    }
}

/// Whether a file has changed that an earlier run of this process loaded.
pub(super) fn outdated() -> Option<Outdated> {
    let mut held = Held::lock();
    let changed = held.files.iter().find(|(path, state)| !state.is_current(path));
    if let Some(file) = changed.map(|(path, _)| path.clone()) {
        held.note_change(file);
    }
    held.outdated.clone()
}

impl Run {
    /// Notes what the runner's process has used for all tests. `transformed` are the ids of the
    /// files that its transforms read.
    pub(super) fn hold(&self, report: &Report, tests: &[&Trace], transformed: &[String]) {
        let Some(source) = &self.source else { return };
        let session = report.session.as_ref().map(|name| self.folder.path().join(name));
        let session = session.and_then(|file| read::<Trace>(&file));
        let used = session.iter().flat_map(|it| {
            [
                &it.read,
                &it.typed,
                &it.probed,
                &it.listed,
                &it.walked,
                &it.entries,
                &it.programs,
                &it.tools,
            ]
        });
        // A test file may have run in this process, with its environment and transformers.
        let of_tests = tests.iter().flat_map(|trace| [&trace.tools, &trace.programs]);
        let used = used.chain(of_tests).chain([&report.early]);
        let tree = source.scan.tree.iter().map(|file| &file.path);
        // A compiler that sees all files keeps the text that it first read of each.
        let has_compiler = self.has_run_here && source.settings().compiles_together;
        let ids = tree.filter(|id| {
            configuration::is_configuration(self.runner, id) || has_compiler && is_typescript(id)
        });
        let named = ids.chain(transformed).map(|id| paths::tidy(&self.root.join(id)));

        let mut held = Held::lock();
        for path in used.flatten().cloned().chain(named) {
            if self.written.contains(&paths::relative(&self.root, &path)) {
                held.files.remove(&path);
            } else if !held.files.contains_key(&path) {
                let lists = |it: &Trace| it.listed.contains(&path) || it.walked.contains(&path);
                let state = State::of(&path, session.as_ref().is_some_and(lists));
                // It may have changed after it was loaded, while the tests ran.
                if matches!(state, State::File { modified: Some(time), .. } if time > self.began) {
                    held.note_change(path.clone());
                }
                held.files.insert(path, state);
            }
        }
    }
}
