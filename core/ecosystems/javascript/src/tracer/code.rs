//! Finds the units of the modules and functions that ran.

use std::rc::Rc;

use testwake_model::ids::is_outside;
use testwake_model::{Observation, Result, Sense};
use testwake_policy::Runner;
use testwake_project::paths::{self, folder_of};

use super::Tracer;
use super::places::Place;
use super::positions::Positions;
use super::trace::{Script, Trace, read};
use crate::analysis::{self, ids};
use crate::source::configuration::MOCKS;

/// Packages that read sources in native code, within the process that calls them.
const NATIVE_BUNDLERS: [&str; 5] = ["vite", "rolldown", "tsdown", "@rspack/core", "@rsbuild/core"];

/// How the calls that replace a module end, in lower case: `jest.mock`, `vi.doMock`,
/// `unstable_mockModule`, `mock.module` and `esmock`, say. The others are packages for it.
const MOCKING: [&str; 8] = [
    "mock(",
    "mock<",
    "mockmodule",
    "mock.module",
    "proxyquire",
    "testdouble",
    "mock-require",
    "rewiremock",
];

/// The ways to import something other than one fixed module that must be there.
const LATE_IMPORTS: [&str; 4] = ["import(", "import.meta.glob", "require(", "require."];

impl Tracer<'_> {
    pub(super) fn add_code(&mut self, trace: &Trace, units: &mut Vec<u32>) -> Result<()> {
        let whole = trace.loaded.iter().chain(&trace.entries).map(|path| (path, None));
        let mut loaded = Vec::new();
        for (path, script) in trace.scripts.iter().map(|it| (&it.path, Some(it))).chain(whole) {
            let Place::Plain(id) = self.place(path) else {
                units.extend(self.content(path));
                continue;
            };
            units.extend(self.module(&id)?.iter());
            match script.map(|it| self.functions(&id, it)).transpose()?.flatten() {
                Some(functions) => units.extend(functions),
                None => units.extend(self.naming.one_within(&id, ids::CODE)?),
            }
            loaded.push((self.naming.source(&id)?, id));
        }
        let loaded: Vec<_> = loaded
            .iter()
            .map(|(source, id)| (&**id, source.as_ref().map(|it| &it.links)))
            .collect();
        if loaded.iter().any(|(id, _)| self.mocking.contains(*id)) {
            for (id, _) in loaded.iter().filter(|(_, links)| links.is_some()) {
                units.extend(self.naming.one_within(id, ids::IMPORTS)?);
            }
        }
        // What a component imports is among the loaded files, so only a namesake can take its place.
        if loaded.iter().any(|(id, links)| links.is_none() && !analysis::is_inert_file(id)) {
            let names = loaded.iter().map(|(id, _)| ids::modules_named_like(id));
            units.extend(names.map(|name| self.naming.unit(&name)));
        }
        let mut imported = Vec::new();
        for (from, to) in trace.imports.iter().flat_map(|it| it.1.iter().map(|to| (&it.0, to))) {
            if let (Place::Plain(from), Place::Plain(to)) = (self.place(from), self.place(to)) {
                imported.push((from, to));
            }
        }
        let imported: Vec<_> = imported.iter().map(|it| (&*it.0, &*it.1)).collect();
        let is_installed = |name: &str| !self.source.packages.folders(name).is_empty();
        let unseen = match trace.evaluates {
            true => loaded.iter().map(|it| it.0).collect(),
            false => analysis::unseen_loads(&loaded, &imported, is_installed),
        };
        for path in unseen {
            units.extend(self.naming.one_within(path, ids::NAMESPACE)?);
        }
        Ok(())
    }

    /// What loading one of the project's files depends on.
    pub(super) fn module(&mut self, id: &Rc<str>) -> Result<Rc<[u32]>> {
        if !self.modules.contains_key(id) {
            let mut units = self.naming.one_within(id, ids::MODULE)?;
            if !is_outside(id) {
                units.push(self.configuration(folder_of(id))?);
            }
            let source = self.naming.source(id)?;
            let starts = match &source {
                Some(source) => source.links.computed.clone(),
                None => Vec::from_iter(self.may_find_any_file(id).then(String::new)),
            };
            // A computed import may have failed, or found another file than it will.
            for start in &starts {
                units.push(self.observe(Observation::Walked(folder_of(start).to_owned())));
            }
            units.extend(self.served.iter().flat_map(|served| served.units_for(id, &starts)));
            if let Some(source) = source {
                let text = self.text(id).to_ascii_lowercase();
                let replaces_modules = MOCKING.iter().any(|call| text.contains(call));
                if replaces_modules {
                    units.push(self.naming.unit(MOCKS));
                }
                if replaces_modules || id.contains("__mocks__/") {
                    self.mocking.insert(id.clone());
                }
                for name in &source.links.packages {
                    if NATIVE_BUNDLERS.contains(&name.as_str()) {
                        units.push(self.observe(Observation::Escaped(Sense::Code)));
                    }
                    // Vite may need a package to be there even if nothing comes to load it.
                    if self.source.runner == Runner::Vitest
                        && let Some(folder) = self.installed(id, name)
                    {
                        units.push(self.observe(Observation::LookedFor(folder)));
                    }
                }
            }
            self.modules.insert(id.clone(), units.into());
        }
        Ok(self.modules[id].clone())
    }

    /// Whether a module that is not analysed, such as a component, may import a new file of any name.
    fn may_find_any_file(&self, id: &str) -> bool {
        let imports_late = |text: String| LATE_IMPORTS.iter().any(|call| text.contains(call));
        !analysis::is_inert_file(id)
            && (self.source.settings().own_resolver || imports_late(self.text(id)))
    }

    /// Where the file `id` finds the package `name`.
    fn installed(&self, id: &str, name: &str) -> Option<String> {
        let file = paths::tidy(&self.root.join(id));
        let mut folders = file.ancestors().skip(1).map(|it| it.join("node_modules").join(name));
        Some(paths::relative(self.root, &folders.find(|it| it.exists())?))
    }

    /// The units of the functions that ran, unless there is no telling.
    fn functions(&mut self, id: &Rc<str>, script: &Script) -> Result<Option<Vec<u32>>> {
        let Some(source) = self.naming.source(id)? else { return Ok(None) };
        if script.functions.is_empty() {
            return Ok(Some(Vec::new()));
        }
        let key = (id.clone(), script.length, script.layout.clone());
        if !self.positions.contains_key(&key) {
            let positions = match &script.layout {
                Some(name) => read(&self.folder.join(name))
                    .and_then(|layout| Positions::mapped(id, &self.text(id), &layout)),
                None => Positions::same(&self.text(id), script.length),
            };
            self.positions.insert(key.clone(), positions.map(Rc::new));
        }
        let Some(positions) = self.positions[&key].clone() else { return Ok(None) };
        let mut units = Vec::new();
        for start in script.functions.iter().filter_map(|&range| positions.start_of(range)) {
            let Some(symbols) = source.facts.code_at(start) else { return Ok(None) };
            units.extend(symbols.into_iter().map(|symbol| self.naming.symbol(id, symbol)));
        }
        Ok(Some(units))
    }
}
