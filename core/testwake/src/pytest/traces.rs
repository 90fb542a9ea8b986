//! Turns what the tracer saw into edges between units.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};
use testwake_graph::path_of;
use testwake_scan::python::{self, Facts, LinkedFile, ids};

use super::report::{Item, Report, Scope, TestResult};
use crate::evidence::symbol_of;
use crate::sources::packages::normal_name;
use crate::sources::probes::{self, ANY_FILE, DISTRIBUTION, ENVIRONMENT, EXISTS, LISTING};
use crate::view::Present;
use crate::{Result, Workspace, paths};

const SESSION: &str = "<session>";

type Source = Rc<(Facts, LinkedFile)>;

/// The edges of one run. Units are numbered by their place in `names`.
pub(super) struct Traces<'a> {
    workspace: &'a Workspace,
    present: &'a Present,
    sources: FxHashMap<String, Source>,
    numbers: FxHashMap<String, u32>,
    /// For each test file, the sources that collecting it loads.
    preloaded: FxHashMap<String, FxHashSet<u32>>,
    pub names: Vec<String>,
    /// The units that are files outside the tree, or other probes.
    pub probes: BTreeSet<String>,
    /// Edges between units, from work that was done once for many tests.
    pub shared: FxHashSet<(u32, u32)>,
    pub tests: BTreeMap<String, Vec<u32>>,
    pub collections: BTreeMap<String, Vec<u32>>,
}

/// What an item stands for.
#[derive(Default)]
struct Meaning {
    units: Vec<u32>,
    /// An `<import>` unit, which a test needs only if collecting its file does not load the module.
    import: Option<u32>,
    /// The bindings that a function may change.
    writes: Vec<u32>,
}

fn conftests(file: &str) -> impl Iterator<Item = String> {
    paths::folders_of(file).map(|folder| paths::join(folder, "conftest.py"))
}

impl<'a> Traces<'a> {
    pub fn new(workspace: &'a Workspace, present: &'a Present) -> Self {
        let (sources, numbers, preloaded, names, probes, shared, tests, collections) =
            Default::default();
        Self {
            workspace,
            present,
            sources,
            numbers,
            preloaded,
            names,
            probes,
            shared,
            tests,
            collections,
        }
    }

    pub fn add(&mut self, report: &Report) -> Result<()> {
        let meanings: Vec<Meaning> =
            report.items.iter().map(|it| self.meaning(it)).collect::<Result<_>>()?;
        for (scope, used) in &report.scopes {
            let used = || used.iter().filter_map(|&item| meanings.get(item as usize));
            let mut units: Vec<u32> = used().flat_map(|it| &it.units).copied().collect();
            let imports = used().filter_map(|it| it.import);
            if let Scope::Test(id) = scope {
                let preloaded = self.preloaded(path_of(id))?;
                units.extend(imports.filter(|it| !preloaded.contains(it)));
                self.tests.entry(id.clone()).or_default().extend(units);
                continue;
            }
            units.extend(imports);
            for owner in self.owners(scope)? {
                self.link(owner, units.iter().copied());
                if matches!(scope, Scope::Statement(..)) {
                    used()
                        .flat_map(|it| &it.writes)
                        .for_each(|&binding| self.link(binding, [owner]));
                }
            }
        }
        let session = self.unit(SESSION);
        let always = [probes::OPTIONS, ids::HOOKS].map(|id| self.unit(id));
        self.link(session, always);
        for plugin in &report.plugins {
            let module = self.symbol(plugin, ids::MODULE);
            self.link(session, [module]);
        }
        let mut lookups = FxHashSet::default();
        report
            .results
            .iter()
            .try_for_each(|result| self.add_test(result, &report.plugins, &mut lookups))?;
        for file in report.collected.iter().map(|it| &it.file) {
            let mut units = vec![self.collection(file), self.file(file)];
            let loaded =
                conftests(file).chain([file.clone()]).chain(report.plugins.iter().cloned());
            units.extend(loaded.map(|path| self.symbol(&path, ids::IMPORT)));
            self.collections.insert(file.clone(), units);
        }
        Ok(())
    }

    /// What a test depends on by being where it is, whether or not it got as far as running.
    fn add_test(
        &mut self,
        test: &TestResult,
        plugins: &[String],
        lookups: &mut FxHashSet<u32>,
    ) -> Result<()> {
        let (file, symbol) = (path_of(&test.id), symbol_of(&test.id));
        let mut units = vec![self.collection(file)];
        units.extend(self.binding(file, symbol.split('.').next().unwrap_or_default())?);
        for name in &test.fixtures {
            // A fixture of that name may appear in any of these places and win.
            let lookup = self.symbol(file, &format!("<fixture {name}>"));
            if lookups.insert(lookup) {
                for place in conftests(file).chain([file.to_owned()]).chain(plugins.iter().cloned())
                {
                    let mark = self.unit(&ids::unit(&place, name, ids::FIXTURE));
                    self.link(lookup, [mark]);
                }
            }
            units.push(lookup);
        }
        self.tests.entry(test.id.clone()).or_default().extend(units);
        Ok(())
    }

    /// The unit that all of a file's tests depend on.
    fn collection(&mut self, file: &str) -> u32 {
        let id = ids::unit(file, "<collection>", "");
        let known = self.numbers.contains_key(&id);
        let unit = self.unit(&id);
        if !known {
            let mut units = vec![self.unit(SESSION)];
            units.extend(conftests(file).map(|path| self.symbol(&path, ids::MODULE)));
            units.push(if self.present.scan.file(file).is_some() {
                self.symbol(file, ids::MODULE)
            } else {
                self.file(file)
            });
            self.link(unit, units);
        }
        unit
    }

    fn owners(&mut self, scope: &Scope) -> Result<Vec<u32>> {
        Ok(match scope {
            Scope::Session => vec![self.unit(SESSION)],
            Scope::Collection(file) => vec![self.collection(file)],
            Scope::Test(id) => vec![self.unit(id)],
            Scope::Fixture(place, name) => vec![self.unit(&format!(
                "<fixture>::{name} in {}",
                if place.is_empty() { "." } else { place }
            ))],
            Scope::Statement(path, line) => {
                self.within(path, "", |facts| facts.statements_at(*line))?
            }
            Scope::State(path, line) => {
                self.within(path, ids::STATE, |facts| facts.code_at(*line, false))?
            }
            Scope::Held(path, line, first) => {
                self.within(path, &format!("(state from {first})"), |facts| {
                    facts.code_at(*line, false)
                })?
            }
            Scope::Package(name) if python::is_standard_library(name) => Vec::new(),
            Scope::Package(name) => vec![self.unit(&[ids::PACKAGE, name].concat())],
        })
    }

    fn meaning(&mut self, item: &Item) -> Result<Meaning> {
        let only = |symbol: &'static str| move |_: &Facts| vec![symbol.to_owned()];
        let units = match item {
            Item::Code(path, line, anonymous) => return self.code(path, *line, *anonymous),
            Item::Import(importer, path, names) => return self.import(importer, path, names),
            Item::Loaded(path) => return self.loaded(path),
            Item::Declaration(path, line, annotated) => self.within(path, "", |facts| {
                let functions = facts.code_at(*line, false);
                let declarations = functions
                    .iter()
                    .flat_map(|it| if facts.defines(it) { facts.binding(it) } else { Vec::new() });
                // Whoever reads annotations may go on to resolve any name in them.
                declarations
                    .chain(functions.clone())
                    .chain(annotated.then(|| ids::NAMESPACE.to_owned()))
                    .collect()
            })?,
            Item::Binding(path, name) => self.binding(path, name)?,
            Item::Namespace(path) => self.within(path, "", only(ids::NAMESPACE))?,
            Item::Program(path, main) => {
                let symbols = [ids::TOP_LEVEL].into_iter().chain(main.then_some(ids::MAIN));
                self.within(path, "", |_| symbols.map(str::to_owned).collect())?
            }
            Item::Untraced(path) => {
                [self.within(path, "", only(ids::IMPORT))?, vec![self.file(path)]].concat()
            }
            Item::Read(path) => vec![self.file(path)],
            Item::Exists(path) => vec![self.unit(&[path, EXISTS].concat())],
            Item::Listing(path) => vec![self.unit(&[path, LISTING].concat())],
            Item::Env(name) => vec![self.unit(&[ENVIRONMENT, name].concat())],
            Item::Distribution(name) if name == "*" => {
                vec![self.unit(&[DISTRIBUTION, name].concat())]
            }
            Item::Distribution(name) => {
                vec![self.unit(&[DISTRIBUTION, &normal_name(name)].concat())]
            }
            Item::Docstring(path, name) => match self.source(path)? {
                Some(source) if source.0.defines(name) => self.binding(path, name)?,
                _ => vec![self.file(path)],
            },
            Item::Remark => Vec::new(),
            Item::Opaque => vec![self.unit(ANY_FILE)],
            Item::Scope(scope) => self.owners(scope)?,
        };
        Ok(Meaning { units, ..Meaning::default() })
    }

    fn code(&mut self, path: &str, line: u32, anonymous: bool) -> Result<Meaning> {
        let units = self.within(path, "", |facts| facts.code_at(line, anonymous))?;
        let mut writes = Vec::new();
        if let Some(source) = self.source(path)? {
            let symbols = source.0.code_at(line, anonymous);
            let written =
                source.1.writers.iter().filter(|it| symbols.contains(&it.0)).flat_map(|it| &it.1);
            writes.extend(written.map(|id| self.unit(id)));
        }
        Ok(Meaning { units, writes, import: None })
    }

    fn loaded(&mut self, path: &str) -> Result<Meaning> {
        let import = self.present.scan.file(path).is_some().then(|| self.symbol(path, ids::IMPORT));
        Ok(Meaning {
            units: self.within(path, "", |_| vec![ids::MODULE.to_owned()])?,
            import,
            writes: Vec::new(),
        })
    }

    /// An import statement. Analysis has the edges for it, unless it could not read the importer
    /// or did not find the module.
    fn import(&mut self, importer: &str, path: &str, names: &[String]) -> Result<Meaning> {
        let source = self.source(importer)?;
        if importer == path
            || source.as_ref().is_some_and(|it| it.1.imports.iter().any(|it| it == path))
        {
            return Ok(Meaning::default());
        }
        let mut meaning = self.loaded(path)?;
        let whole = names.is_empty() || names == ["*"];
        if whole {
            meaning.units.extend(self.within(path, "", |_| vec![ids::NAMESPACE.to_owned()])?);
        }
        for name in names.iter().filter(|it| *it != "*") {
            meaning.units.extend(self.binding(path, name)?);
        }
        // A name that it binds gets its edges as the statement does. A star, or a module, may be
        // used with no edge to show it.
        if source.is_some() {
            let module = self.symbol(importer, if whole { ids::MODULE } else { ids::TOP_LEVEL });
            self.link(module, meaning.units.clone());
        }
        Ok(meaning)
    }

    fn binding(&mut self, path: &str, name: &str) -> Result<Vec<u32>> {
        self.within(path, "", |facts| facts.binding(name))
    }

    /// Some units of a source, or the whole file if it was not analysed.
    fn within(
        &mut self,
        path: &str,
        suffix: &str,
        symbols: impl FnOnce(&Facts) -> Vec<String>,
    ) -> Result<Vec<u32>> {
        Ok(match self.source(path)? {
            Some(source) => symbols(&source.0)
                .iter()
                .map(|it| self.unit(&ids::unit(path, it, suffix)))
                .collect(),
            None => vec![self.file(path)],
        })
    }

    /// The `<import>` units of the sources that are certainly loaded when `file` is collected.
    fn preloaded(&mut self, file: &str) -> Result<&FxHashSet<u32>> {
        if !self.preloaded.contains_key(file) {
            let mut loaded = FxHashSet::default();
            let mut stack: Vec<String> = conftests(file).chain([file.to_owned()]).collect();
            while let Some(path) = stack.pop() {
                if let Some(source) = self.source(&path)?
                    && loaded.insert(self.symbol(&path, ids::IMPORT))
                {
                    stack.extend(source.1.loads.iter().cloned());
                }
            }
            self.preloaded.insert(file.to_owned(), loaded);
        }
        Ok(&self.preloaded[file])
    }

    fn source(&mut self, path: &str) -> Result<Option<Source>> {
        let Some(file) = self.present.scan.file(path) else { return Ok(None) };
        if !self.sources.contains_key(path) {
            let source = (self.workspace.page(file.facts)?, self.workspace.page(file.links)?);
            self.sources.insert(path.to_owned(), Rc::new(source));
        }
        Ok(self.sources.get(path).cloned())
    }

    fn link(&mut self, from: u32, to: impl IntoIterator<Item = u32>) {
        self.shared.extend(to.into_iter().filter(|&to| to != from).map(|to| (from, to)));
    }

    fn file(&mut self, path: &str) -> u32 {
        if !self.present.files.contains(path) {
            self.probes.insert(path.to_owned());
        }
        self.unit(path)
    }

    fn symbol(&mut self, path: &str, symbol: &str) -> u32 {
        self.unit(&ids::unit(path, symbol, ""))
    }

    fn unit(&mut self, id: &str) -> u32 {
        if let Some(&number) = self.numbers.get(id) {
            return number;
        }
        if probes::is_probe(id) {
            self.probes.insert(id.to_owned());
        }
        self.numbers.insert(id.to_owned(), self.names.len() as u32);
        self.names.push(id.to_owned());
        self.names.len() as u32 - 1
    }
}
