//! A compiler that sees all files may fail a module, or emit other code for it, because of a type in
//! another. Jest's cache does not know, and would let a test pass on what was compiled before.

use std::collections::{BTreeMap, BTreeSet};

use testwake_graph::Digest;
use testwake_model::{Error, Result};
use testwake_project::paths;

use super::Run;
use crate::analysis::Index;
use crate::source::configuration::is_probed;

/// In the run's folder, where each of Jest's processes finds it.
const KEYS: &str = "type-keys.json";

impl Run {
    /// Makes Jest's cache heed types. If that fails, the run takes nothing from the cache.
    pub(super) fn key_by_types(&mut self, tests: &BTreeSet<String>) {
        if self.write_type_keys(tests).is_err() {
            self.transformers = Digest::of_value(&self.folder.path().to_string_lossy());
        }
    }

    /// Writes, for each source by its absolute path, what to add to its key in the cache.
    fn write_type_keys(&self, tests: &BTreeSet<String>) -> Result<()> {
        let source =
            self.source.as_ref().filter(|it| !tests.is_empty() && it.settings().compiles_together);
        let Some((source, index)) = source.and_then(|it| Some((it, it.scan.index?))) else {
            return Ok(());
        };
        let contents = Vec::from_iter(source.scan.files.iter().map(|file| file.content));
        let hashes = source.project.page::<Index>(index)?.hashes_for_types(&contents);
        // These stand for the types of installed packages.
        let manifests = source.scan.tree.iter().filter(|file| is_probed(&file.path));
        let installed = Digest::of_value(&Vec::from_iter(manifests.map(|file| file.content)));
        let keys = source.scan.files.iter().zip(hashes).map(|(file, hash)| {
            let path = paths::tidy(&self.root.join(&file.path));
            let key = Digest::of_value(&(hash, installed)).to_string();
            (path.to_string_lossy().into_owned(), key)
        });
        let json = serde_json::to_vec(&BTreeMap::from_iter(keys)).expect("keys are plain data");
        let file = self.folder.path().join(KEYS);
        std::fs::write(&file, json).map_err(Error::io(file))
    }
}
