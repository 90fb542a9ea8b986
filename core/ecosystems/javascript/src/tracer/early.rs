//! Jest and Vitest run their configuration before a watch can start. This tells whether it could
//! have read a file meanwhile.

use std::path::PathBuf;

use rustc_hash::FxHashSet;
use testwake_model::Result;
use testwake_project::paths;

use super::Tracer;
use crate::analysis;

/// Modules through which a configuration reads no file of the project's before the tests start.
const HARMLESS: &str = "os path process url testwake/jest testwake/vitest @jest/types jest \
    jest-config ts-jest vite vitest vitest/config @vitejs/plugin-react @vitejs/plugin-react-swc \
    @vitejs/plugin-vue @vitejs/plugin-vue-jsx";

/// Their only functions that do, and the ways to a module that need no import.
const READERS: [&str; 4] =
    ["loadEnv", "loadConfigFromFile", "readInitialOptions", "getBuiltinModule"];

impl Tracer<'_> {
    /// The units of the data that `files` import, or `None` if they may have read any other.
    pub(super) fn read_early(&mut self, files: &[PathBuf]) -> Result<Option<Vec<u32>>> {
        let mut next = Vec::from_iter(files.iter().map(|file| paths::relative(self.root, file)));
        let (mut seen, mut units) = (FxHashSet::default(), Vec::new());
        while let Some(id) = next.pop() {
            if !seen.insert(id.clone()) {
                continue;
            }
            if !analysis::is_source(&id) {
                units.extend(self.program(&self.root.join(&id))?);
                continue;
            }
            let Some(source) = self.naming.source(&id)? else { return Ok(None) };
            let is_harmless = |specifier: &str| {
                let name = specifier.strip_prefix("node:").unwrap_or(specifier);
                name.starts_with('.') || HARMLESS.split_whitespace().any(|known| known == name)
            };
            let text = self.text(&id);
            if source.facts.error.is_some()
                || !source.links.computed.is_empty()
                || !source.facts.specifiers().all(is_harmless)
                || READERS.iter().any(|name| text.contains(name))
            {
                return Ok(None);
            }
            next.extend(source.links.imports.iter().cloned());
        }
        Ok(Some(units))
    }
}
