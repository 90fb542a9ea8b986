//! What a link saw of the tree's paths, so that a later one can tell whether a new file matters.

use parking_lot::Mutex;
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};
use testwake_ecosystem::hashing::hash;

/// Paths are kept as short hashes. Two that share one make a later link whole, never wrong.
fn short_hash(text: &str) -> u32 {
    hash(&text) as u32
}

/// Collects the starts of the paths whose appearance would change a link.
#[derive(Default)]
pub(super) struct Sought(Mutex<FxHashSet<u32>>);

impl Sought {
    /// Notes that all paths which start so were listed.
    pub fn note_start(&self, start: &str) {
        self.0.lock().insert(short_hash(start));
    }

    /// Notes that there was no file or folder at `path`.
    pub fn note_absent(&self, path: &str) {
        self.note_start(&format!("{path}/"));
    }
}

/// Both lists are sorted.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SeenPaths {
    present: Vec<u32>,
    sought: Vec<u32>,
}

impl SeenPaths {
    pub(super) fn new(present: &[&str], sought: &Sought) -> Self {
        let mut present = Vec::from_iter(present.iter().map(|path| short_hash(path)));
        let mut sought = Vec::from_iter(sought.0.lock().iter().copied());
        present.sort_unstable();
        sought.sort_unstable();
        Self { present, sought }
    }

    pub fn has(&self, path: &str) -> bool {
        self.present.binary_search(&short_hash(path)).is_ok()
    }

    /// Whether the link of the other files could have been different with a file at `path`.
    pub fn would_notice(&self, path: &str) -> bool {
        path.contains("__mocks__/") || self.was_sought(path)
    }

    /// Whether `path` was looked for, or is among those that a computed import may stand for.
    fn was_sought(&self, path: &str) -> bool {
        let path = format!("{path}/");
        let mut starts = (0..=path.len()).filter_map(|end| path.get(..end));
        starts.any(|start| self.sought.binary_search(&short_hash(start)).is_ok())
    }
}
