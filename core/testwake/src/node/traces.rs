//! Turns what the recorder saw into edges between units.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::de::DeserializeOwned;
use testwake_scan::javascript::{self, Facts, LinkedFile, ids};

use super::configuration::{self, FIELDS, FOLDER, MOCKS, NAMES, folder_of, package_id};
use super::packages::package_of;
use super::places::{self, Place};
use super::positions::Positions;
use super::report::{Script, Trace, Types};
use crate::present::Present;
use crate::sources::probes::{self, ANY_FILE, ENVIRONMENT, EXISTS, LISTING};
use crate::traced::Naming;
use crate::{Result, Runner, Workspace, paths};

const SESSION: &str = "<session>";

/// Variables that Node, the C library or a transformer reads out of the recorder's sight.
const HIDDEN_VARIABLES: [&str; 7] =
    ["TZ", "LANG", "LC_ALL", "NODE_OPTIONS", "NODE_PATH", "NODE_ENV", "BABEL_ENV"];

/// Packages that read sources in native code, within the process that calls them.
const NATIVE_BUNDLERS: [&str; 5] = ["vite", "rolldown", "tsdown", "@rspack/core", "@rsbuild/core"];

/// A module as it ran: its path, the length of its code, and its layout.
type Version = (Rc<str>, u32, Option<String>);

/// The edges of one run.
pub(super) struct Traces<'a> {
    pub naming: Naming<'a, Facts, LinkedFile>,
    pub shared: FxHashSet<(u32, u32)>,
    /// The project's files that the run wrote.
    pub written: BTreeSet<String>,
    root: &'a Path,
    folder: &'a Path,
    present: &'a Present,
    places: FxHashMap<PathBuf, Place>,
    /// The units of loading each module, and of each package's folder.
    modules: FxHashMap<Rc<str>, Rc<[u32]>>,
    packages: FxHashMap<String, u32>,
    positions: FxHashMap<Version, Option<Rc<Positions>>>,
    configured: FxHashSet<u32>,
}

pub(super) fn read<T: DeserializeOwned>(file: &Path) -> Option<T> {
    serde_json::from_slice(&std::fs::read(file).ok()?).ok()
}

impl<'a> Traces<'a> {
    /// `folder` holds the run's traces.
    pub fn new(workspace: &'a Workspace, present: &'a Present, folder: &'a Path) -> Self {
        let (naming, root) = (Naming::new(workspace, present), workspace.root());
        let (shared, written, places, modules, packages, positions, configured) =
            Default::default();
        Self {
            naming,
            shared,
            written,
            root,
            folder,
            present,
            places,
            modules,
            packages,
            positions,
            configured,
        }
    }

    /// Adds what every test file depends on. `trace` is the main process's.
    pub fn add_session(&mut self, trace: Option<&str>) -> Result<()> {
        let mut units = vec![self.naming.unit(probes::OPTIONS), self.configuration(".")?];
        units.extend(HIDDEN_VARIABLES.map(|name| self.naming.unit(&[ENVIRONMENT, name].concat())));
        trace.map(|name| self.add_child(name, &mut units)).transpose()?;
        // The root may be one package of a repository that configures them all.
        let above = self.root.ancestors().position(|it| it.join(".git").exists());
        for folder in self.root.ancestors().take(above.unwrap_or_default() + 1).skip(1) {
            for entry in folder.read_dir().into_iter().flatten().flatten() {
                let path = paths::relative(self.root, &entry.path());
                if configuration::is_configuration(self.present.runner, &path) {
                    units.push(self.naming.file(&path));
                }
            }
        }
        let session = self.naming.unit(SESSION);
        self.link(session, units);
        Ok(())
    }

    /// What the test file `id` depends on.
    pub fn test(&mut self, id: &str, traces: &[Trace], types: Option<Types>) -> Result<Vec<u32>> {
        let mut units = vec![self.naming.unit(SESSION)];
        units.extend(self.naming.one_within(id, ids::CODE)?);
        units.extend(self.module(&id.into())?.iter());
        traces.iter().try_for_each(|trace| self.add(trace, &mut units))?;
        if let Some(types) = types {
            units.extend(self.naming.one_within(id, ids::TYPES)?);
            units.push(self.naming.unit(&package_id("typescript")));
            units.extend(matches!(types, Types::Any).then(|| self.naming.unit(ANY_FILE)));
        }
        Ok(units)
    }

    /// Adds what a trace says of the whole run, whether or not its test passed.
    pub fn add_common(&mut self, trace: &Trace) -> Result<()> {
        for path in &trace.written {
            if let Place::Own(path) = self.place(path) {
                self.written.insert(path.to_string());
            }
        }
        let session = self.naming.unit(SESSION);
        for path in &trace.tools {
            let used = self.program(path)?;
            self.link(session, used);
        }
        Ok(())
    }

    fn add_child(&mut self, name: &str, units: &mut Vec<u32>) -> Result<()> {
        let trace = read(&self.folder.join(name));
        let trace = trace.unwrap_or(Trace { opaque: true, ..Trace::default() });
        self.add_common(&trace)?;
        self.add(&trace, units)
    }

    fn add(&mut self, trace: &Trace, units: &mut Vec<u32>) -> Result<()> {
        self.add_code(trace, units)?;
        for path in &trace.programs {
            units.extend(self.program(path)?);
        }
        // A test that writes a file where it finds none, as with a snapshot, reads it next time.
        let kept: Vec<_> =
            trace.probed.iter().filter(|it| trace.written.contains(*it)).cloned().collect();
        let inputs = [
            (&trace.read, ""),
            (&kept, ""),
            (&trace.probed, EXISTS),
            (&trace.listed, LISTING),
            (&trace.walked, NAMES),
        ];
        for (paths, suffix) in inputs {
            units.extend(paths.iter().filter_map(|path| self.input(path, suffix)));
        }
        let variables = trace.variables.iter().map(|name| [ENVIRONMENT, name].concat());
        let others = variables.chain(trace.packages.iter().map(|name| package_id(name)));
        let opaque = trace.opaque.then(|| [ANY_FILE.to_owned(), [ENVIRONMENT, "*"].concat()]);
        units.extend(others.chain(opaque.into_iter().flatten()).map(|id| self.naming.unit(&id)));
        trace.children.iter().try_for_each(|name| self.add_child(name, units))
    }

    fn add_code(&mut self, trace: &Trace, units: &mut Vec<u32>) -> Result<()> {
        let whole = trace.loaded.iter().chain(&trace.entries).map(|path| (path, None));
        let mut loaded = Vec::new();
        for (path, script) in trace.scripts.iter().map(|it| (&it.path, Some(it))).chain(whole) {
            let Place::Own(id) = self.place(path) else {
                units.extend(self.input(path, ""));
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
        let mut imported = Vec::new();
        for (from, to) in trace.imports.iter().flat_map(|it| it.1.iter().map(|to| (&it.0, to))) {
            if let (Place::Own(from), Place::Own(to)) = (self.place(from), self.place(to)) {
                imported.push((from, to));
            }
        }
        let imported: Vec<_> = imported.iter().map(|it| (&*it.0, &*it.1)).collect();
        let is_installed = |name: &str| !self.present.prober.packages.folders(name).is_empty();
        let unseen = match trace.evaluates {
            true => loaded.iter().map(|it| it.0).collect(),
            false => javascript::unseen_loads(&loaded, &imported, is_installed),
        };
        for path in unseen {
            units.extend(self.naming.one_within(path, ids::NAMESPACE)?);
        }
        Ok(())
    }

    /// What loading one of the project's files depends on.
    fn module(&mut self, id: &Rc<str>) -> Result<Rc<[u32]>> {
        if !self.modules.contains_key(id) {
            let mut units = self.naming.one_within(id, ids::MODULE)?;
            if !id.starts_with("../") {
                units.push(self.configuration(folder_of(id))?);
            }
            if let Some(source) = self.naming.source(id)? {
                // A computed import may have failed, or found another file than it will.
                let searched =
                    source.links.computed.iter().map(|start| [folder_of(start), NAMES].concat());
                let mocks =
                    self.text(id).to_ascii_lowercase().contains("mock(").then(|| MOCKS.into());
                let bundles =
                    source.links.packages.iter().any(|it| NATIVE_BUNDLERS.contains(&&**it));
                units.extend(bundles.then(|| self.naming.unit(ANY_FILE)));
                // Vite may need a package to be there even if nothing comes to load it.
                let named = source.links.packages.iter();
                let named = named.filter(|_| self.present.runner == Runner::Vitest);
                let needed: Vec<_> = named.filter_map(|name| self.installed(id, name)).collect();
                units.extend(searched.chain(mocks).chain(needed).map(|id| self.naming.unit(&id)));
            }
            self.modules.insert(id.clone(), units.into());
        }
        Ok(self.modules[id].clone())
    }

    /// The unit of whether the package `name` is where the file `id` finds it.
    fn installed(&self, id: &str, name: &str) -> Option<String> {
        let file = paths::tidy(&self.root.join(id));
        let mut folders = file.ancestors().skip(1).map(|it| it.join("node_modules").join(name));
        Some(paths::relative(self.root, &folders.find(|it| it.exists())?) + EXISTS)
    }

    fn text(&self, id: &str) -> String {
        String::from_utf8_lossy(&std::fs::read(self.root.join(id)).unwrap_or_default()).into_owned()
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

    fn program(&mut self, path: &Path) -> Result<Vec<u32>> {
        Ok(match self.place(path) {
            Place::Own(id) if configuration::is_package(&id) => {
                vec![self.naming.unit(&[&id, FIELDS].concat())]
            }
            Place::Own(id) => self.naming.one_within(&id, ids::UNTRACED)?,
            Place::Package(package, _) => vec![package],
            Place::Fleeting => Vec::new(),
        })
    }

    /// The unit of a path's content, or with a suffix of something else about it.
    fn input(&mut self, path: &Path, suffix: &str) -> Option<u32> {
        match self.place(path) {
            Place::Fleeting => None,
            Place::Package(package, file) => {
                // A native addon is large, and changes with its package.
                if suffix.is_empty() && !file.ends_with(".node") {
                    let file = self.naming.file(&file);
                    self.link(package, [file]);
                }
                Some(package)
            }
            // The tree tells when a snapshot appears, which spares a probe for each test file.
            Place::Own(id) if id.ends_with(".snap") && !path.exists() => {
                Some(self.naming.unit(&id))
            }
            Place::Own(id) if suffix.is_empty() => Some(self.naming.file(&id)),
            // What lies around the project differs from run to run.
            Place::Own(id) if suffix == LISTING && id.split('/').all(|it| it == "..") => None,
            Place::Own(id) => Some(self.naming.unit(&[&id, suffix].concat())),
        }
    }

    /// The unit of the configuration that applies in `folder`.
    fn configuration(&mut self, folder: &str) -> Result<u32> {
        let unit = self.naming.unit(&[folder, FOLDER].concat());
        if !self.configured.insert(unit) {
            return Ok(unit);
        }
        let mut units = Vec::new();
        if folder != "." {
            units.push(self.configuration(folder_of(folder))?);
        }
        let present = self.present;
        for path in present.files.within(folder) {
            if configuration::is_package(path) {
                units.push(self.naming.unit(&[path, FIELDS].concat()));
            } else if configuration::is_configuration(present.runner, path) {
                units.extend(self.naming.one_within(path, ids::UNTRACED)?);
                // Presets, plugins and bases are named in strings.
                for quoted in self.text(path).split(['"', '\'']) {
                    let installed = format!("node_modules/{quoted}");
                    let name = package_of(&installed).map(|it| it.1);
                    let name = name.filter(|it| !present.prober.packages.folders(it).is_empty());
                    units.extend(name.map(|it| self.naming.unit(&package_id(it))));
                }
            }
        }
        self.link(unit, units);
        Ok(unit)
    }

    fn place(&mut self, path: &Path) -> Place {
        if !self.places.contains_key(path) {
            let place = self.find(path);
            self.places.insert(path.to_owned(), place);
        }
        self.places[path].clone()
    }

    fn find(&mut self, path: &Path) -> Place {
        let Some(id) = places::lasting_id(self.root, self.folder, path) else {
            return Place::Fleeting;
        };
        let Some((folder, name)) = package_of(&id) else { return Place::Own(id.into()) };
        if !self.packages.contains_key(folder) {
            // A name follows the package through an upgrade, wherever that puts it.
            let copies = self.present.prober.packages.folders(name);
            let by_name = copies.contains(&paths::tidy(&self.root.join(folder)));
            let unit = self.naming.unit(&package_id(if by_name { name } else { folder }));
            self.packages.insert(folder.to_owned(), unit);
        }
        Place::Package(self.packages[folder], id.as_str().into())
    }

    fn link(&mut self, from: u32, to: impl IntoIterator<Item = u32>) {
        self.shared.extend(to.into_iter().map(|to| (from, to)));
    }
}
