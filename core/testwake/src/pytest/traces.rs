//! Turns what the tracer saw into edges between units.

use std::collections::BTreeMap;
use std::rc::Rc;

use rustc_hash::FxHashSet;
use testwake_graph::path_of;
use testwake_scan::python::{self, ids};

use super::naming::{Naming, Source, conftests};
use super::report::{Item, Report, Scope, TestResult};
use crate::Result;
use crate::discovery::symbol_of;
use crate::sources::packages::normal_name;
use crate::sources::probes::{self, ANY_FILE, DISTRIBUTION, ENVIRONMENT, EXISTS, LISTING};

const SESSION: &str = "<session>";

/// The edges of one run.
pub(super) struct Traces<'a> {
    pub naming: Naming<'a>,
    /// The `<collection>` and `<fixture>` units that have their standing edges.
    wired: FxHashSet<u32>,
    /// Edges between units, from work that was done once for many tests.
    pub shared: FxHashSet<(u32, u32)>,
    pub tests: BTreeMap<String, Vec<u32>>,
    pub collections: BTreeMap<String, Vec<u32>>,
}

/// What an item stands for.
#[derive(Default)]
struct Meaning {
    units: Vec<u32>,
    /// The top levels that an import runs. A scope needs those that are not loaded anyway.
    loads: Option<Rc<FxHashSet<u32>>>,
    /// The bindings that a function may change.
    writes: Vec<u32>,
    /// Whether it is a module's `__getattr__`, which import statements and pytest's collection
    /// call for names of their own. That can make them fail, and says nothing of a test.
    probed: bool,
}

impl<'a> Traces<'a> {
    pub fn new(naming: Naming<'a>) -> Self {
        let (wired, shared, tests, collections) = Default::default();
        Self { naming, wired, shared, tests, collections }
    }

    pub fn add(&mut self, report: &Report) -> Result<()> {
        let meanings: Vec<Meaning> =
            report.items.iter().map(|it| self.meaning(it)).collect::<Result<_>>()?;
        for (scope, used) in &report.scopes {
            let used: Vec<&Meaning> =
                used.iter().filter_map(|&item| meanings.get(item as usize)).collect();
            self.add_scope(scope, used)?;
        }
        let session = self.naming.unit(SESSION);
        let mut standing = [probes::OPTIONS, ids::HOOKS].map(|id| self.naming.unit(id)).to_vec();
        standing.extend(report.plugins.iter().map(|it| self.naming.symbol(it, ids::MODULE)));
        self.link(session, standing);
        report.results.iter().try_for_each(|result| self.add_test(result, &report.plugins))?;
        for file in report.collected.iter().map(|it| &it.file) {
            let mut units = vec![self.collection(file)?, self.naming.file(file)];
            let loaded =
                conftests(file).chain([file.clone()]).chain(report.plugins.iter().cloned());
            units.extend(loaded.map(|path| self.naming.symbol(&path, ids::IMPORT)));
            self.collections.insert(file.clone(), units);
        }
        Ok(())
    }

    fn add_scope(&mut self, scope: &Scope, mut used: Vec<&Meaning>) -> Result<()> {
        let only_loading = match scope {
            Scope::Collection(_) => true,
            Scope::Statement(path, line) => {
                self.naming.source(path)?.is_some_and(|it| it.facts.imports_at(*line))
            }
            _ => false,
        };
        if only_loading && used.iter().any(|it| it.probed) {
            let top_level = self.naming.symbol(scope.file(), ids::TOP_LEVEL);
            self.link(
                top_level,
                used.extract_if(.., |it| it.probed).flat_map(|it| it.units.clone()),
            );
        }
        let mut units: Vec<u32> = used.iter().flat_map(|it| &it.units).copied().collect();
        if used.iter().any(|it| it.loads.is_some()) {
            let file = scope.file();
            let around = conftests(file).chain([file.to_owned()]);
            let loaded = around.map(|it| self.naming.closure(&it)).collect::<Result<Vec<_>>>()?;
            let asked = used.iter().flat_map(|it| it.loads.as_deref()).flatten();
            units.extend(asked.filter(|unit| !loaded.iter().any(|it| it.contains(unit))));
        }
        if let Scope::Test(id) = scope {
            self.tests.entry(id.clone()).or_default().extend(units);
            return Ok(());
        }
        for owner in self.owners(scope)? {
            self.link(owner, units.iter().copied());
            if matches!(scope, Scope::Statement(..)) {
                used.iter()
                    .flat_map(|it| &it.writes)
                    .for_each(|&binding| self.link(binding, [owner]));
            }
        }
        Ok(())
    }

    /// What a test depends on by being where it is, whether or not it got as far as running.
    fn add_test(&mut self, test: &TestResult, plugins: &[String]) -> Result<()> {
        let (file, symbol) = (path_of(&test.id), symbol_of(&test.id));
        let mut units = vec![self.collection(file)?];
        units.extend(self.naming.binding(file, symbol.split('.').next().unwrap_or_default())?);
        for name in &test.fixtures {
            // A fixture of that name may appear in any of these places and win.
            let lookup = self.naming.symbol(file, &format!("<fixture {name}>"));
            if self.wired.insert(lookup) {
                for place in conftests(file).chain([file.to_owned()]).chain(plugins.iter().cloned())
                {
                    let mark = self.naming.unit(&ids::unit(&place, name, ids::FIXTURE));
                    self.link(lookup, [mark]);
                }
            }
            units.push(lookup);
        }
        self.tests.entry(test.id.clone()).or_default().extend(units);
        Ok(())
    }

    /// The unit that all of a file's tests depend on.
    fn collection(&mut self, file: &str) -> Result<u32> {
        let unit = self.naming.symbol(file, "<collection>");
        if self.wired.insert(unit) {
            let mut units = self.naming.one_within(file, ids::MODULE)?;
            units.push(self.naming.unit(SESSION));
            units.extend(conftests(file).map(|path| self.naming.symbol(&path, ids::MODULE)));
            self.link(unit, units);
        }
        Ok(unit)
    }

    fn owners(&mut self, scope: &Scope) -> Result<Vec<u32>> {
        let naming = &mut self.naming;
        let function = |source: &Source, line: u32, suffix: &str| {
            source.facts.code_at(line, false).into_iter().map(|it| it + suffix).collect()
        };
        Ok(match scope {
            Scope::Session => vec![naming.unit(SESSION)],
            Scope::Collection(file) => vec![self.collection(file)?],
            Scope::Test(id) => vec![naming.unit(id)],
            Scope::Fixture(place, name) if place.is_empty() => {
                vec![naming.symbol("<fixture>", name)]
            }
            Scope::Fixture(place, name) => {
                vec![naming.symbol("<fixture>", &format!("{name} in {place}"))]
            }
            Scope::Statement(path, line) => naming.within(path, |source| {
                let symbols = source.facts.statements_at(*line);
                let written = symbols.iter().filter(|it| source.links.written.contains(it));
                written.map(|it| [it, ids::INITIAL].concat()).chain(symbols.clone()).collect()
            })?,
            Scope::State(path, line) => {
                naming.within(path, |it| function(it, *line, ids::STATE))?
            }
            Scope::Held(path, line, first) => {
                naming.within(path, |it| function(it, *line, &format!("(state from {first})")))?
            }
            Scope::Package(name) if python::is_standard_library(name) => Vec::new(),
            Scope::Package(name) => vec![naming.unit(&[ids::PACKAGE, name].concat())],
        })
    }

    fn meaning(&mut self, item: &Item) -> Result<Meaning> {
        let naming = &mut self.naming;
        let units = match item {
            Item::Code(path, line, anonymous) => return self.code(path, *line, *anonymous),
            Item::Import(importer, path, names) => return self.import(importer, path, names),
            Item::Loaded(path) => return self.loaded(path),
            Item::Declaration(path, line, annotated) => {
                naming.within(path, |Source { facts, .. }| {
                    let functions = facts.code_at(*line, false);
                    let declarations = functions
                        .iter()
                        .filter(|it| facts.defines(it))
                        .flat_map(|it| facts.binding(it));
                    // Whoever reads annotations may go on to resolve any name in them.
                    let names = annotated.then(|| ids::NAMESPACE.to_owned());
                    declarations.chain(functions.clone()).chain(names).collect()
                })?
            }
            Item::Binding(path, name) => naming.binding(path, name)?,
            Item::Docstring(path, name) => match naming.source(path)? {
                Some(source) if source.facts.defines(name) => naming.binding(path, name)?,
                _ => vec![naming.file(path)],
            },
            Item::Namespace(path) => naming.one_within(path, ids::NAMESPACE)?,
            Item::Program(path, main) => naming.within(path, |_| {
                [ids::TOP_LEVEL]
                    .into_iter()
                    .chain(main.then_some(ids::MAIN))
                    .map(str::to_owned)
                    .collect()
            })?,
            Item::Untraced(path) => {
                [naming.one_within(path, ids::IMPORT)?, vec![naming.file(path)]].concat()
            }
            Item::Read(path) => vec![naming.file(path)],
            Item::Exists(path) => vec![naming.unit(&[path, EXISTS].concat())],
            Item::Listing(path) => vec![naming.unit(&[path, LISTING].concat())],
            Item::Env(name) => vec![naming.unit(&[ENVIRONMENT, name].concat())],
            Item::Distribution(name) => {
                let name = if name == "*" { name.clone() } else { normal_name(name) };
                vec![naming.unit(&[DISTRIBUTION, &name].concat())]
            }
            Item::Opaque => vec![naming.unit(ANY_FILE)],
            Item::Scope(scope) => self.owners(scope)?,
            Item::Remark => Vec::new(),
        };
        Ok(Meaning { units, ..Meaning::default() })
    }

    fn code(&mut self, path: &str, line: u32, anonymous: bool) -> Result<Meaning> {
        let Some(source) = self.naming.source(path)? else {
            return Ok(Meaning { units: vec![self.naming.file(path)], ..Meaning::default() });
        };
        let symbols = source.facts.code_at(line, anonymous);
        let state = source.facts.wrapper_state_at(line);
        let written =
            source.links.writers.iter().filter(|it| symbols.contains(&it.0)).flat_map(|it| &it.1);
        Ok(Meaning {
            units: symbols.iter().chain(&state).map(|it| self.naming.symbol(path, it)).collect(),
            writes: written.map(|id| self.naming.unit(id)).collect(),
            probed: symbols == ["__getattr__"],
            loads: None,
        })
    }

    fn loaded(&mut self, path: &str) -> Result<Meaning> {
        let (units, loads) =
            (self.naming.one_within(path, ids::MODULE)?, self.naming.closure(path)?);
        Ok(Meaning { units, loads: Some(loads), ..Meaning::default() })
    }

    /// An import statement. Analysis has the edges for it, unless it could not read the importer
    /// or did not find the module.
    fn import(&mut self, importer: &str, path: &str, names: &[String]) -> Result<Meaning> {
        let source = self.naming.source(importer)?;
        if source.as_ref().is_some_and(|it| it.links.imports.iter().any(|it| it == path)) {
            return Ok(Meaning::default());
        }
        let mut meaning = self.loaded(path)?;
        let whole = names.is_empty() || names == ["*"];
        if whole {
            meaning.units.extend(self.naming.one_within(path, ids::NAMESPACE)?);
        }
        for name in names.iter().filter(|_| !whole) {
            meaning.units.extend(self.naming.binding(path, name)?);
        }
        // A name that it binds gets its edges as the statement does. A star, or a module, may be
        // used with no edge to show it.
        if source.is_some() {
            let unit =
                self.naming.symbol(importer, if whole { ids::MODULE } else { ids::TOP_LEVEL });
            self.link(unit, meaning.units.iter().copied());
        }
        Ok(meaning)
    }

    fn link(&mut self, from: u32, to: impl IntoIterator<Item = u32>) {
        self.shared.extend(to.into_iter().filter(|&to| to != from).map(|to| (from, to)));
    }
}
