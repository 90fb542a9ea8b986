//! Turns the tracer's reports into observations: lines and names become the units of the scan.

use std::collections::BTreeMap;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};
use testwake_ecosystem::scanning::Scan;
use testwake_ecosystem::watching;
use testwake_model::ids::{OPTIONS, SESSION, path_of};
use testwake_model::{Collected, Observation, Result, Sense, Traces};
use testwake_project::Project;

use super::naming::{Closures, Naming, Source, binding, conftests};
use super::report::{Item, Report, Scope, TestResult};
use crate::analysis::{Loading, ids, is_standard_library, is_test_file};
use crate::discovery::symbol_of;
use crate::packages::normal_name;
use crate::scanning::Notes;
use crate::settings;

/// Native code opens files and sockets out of the tracer's sight, so only the watcher claims those.
const CLAIMS: [Sense; 3] = [Sense::Code, Sense::Variables, Sense::Children];

/// `filter` is the run's `-m` expression. `is_watched` says that all of the run's processes were.
pub(super) fn traces(
    project: &Project,
    scan: &Scan,
    reports: &[Report],
    filter: &str,
    is_watched: bool,
) -> Result<Traces> {
    let claims = CLAIMS.into_iter().chain(watching::SENSES.into_iter().filter(|_| is_watched));
    let mut translator = Translator {
        naming: Naming::new(project, scan, Traces::claiming(claims)),
        closures: Closures::default(),
        wired: FxHashSet::default(),
        collected: BTreeMap::new(),
        first_calls: FxHashMap::default(),
        counts: FxHashMap::default(),
    };
    for file in scan.files.iter().filter(|file| is_test_file(&file.path)) {
        if Notes::of(file)?.loading == Loading::ChangesProcess {
            let naming = &mut translator.naming;
            let (session, effects) =
                (naming.unit(SESSION), naming.symbol(&file.path, ids::SHARED_EFFECTS));
            translator.link(session, [effects]);
        }
    }
    reports.iter().try_for_each(|report| translator.add(report, filter))?;
    let mut traces = translator.naming.traces;
    traces.collected = translator.collected.into_values().collect();
    // The plugin gives no result for a test whose trace is not whole, as after a debugger's prompt.
    let results = reports.iter().flat_map(|report| &report.results);
    let whole: FxHashSet<&String> = results.map(|result| &result.id).collect();
    traces.tests.retain(|test, _| whole.contains(test));
    Ok(traces)
}

struct Translator<'a> {
    naming: Naming<'a>,
    closures: Closures,
    /// The `<collection>` and `<fixture>` units that already have the edges that they always have.
    wired: FxHashSet<u32>,
    /// By file, since each xdist worker reports them all.
    collected: BTreeMap<String, Collected>,
    /// The unit for each of the current report's first calls, by its number there.
    first_calls: FxHashMap<u32, u32>,
    /// How many such units each function has.
    counts: FxHashMap<String, u32>,
}

/// What an item stands for.
#[derive(Default)]
struct Meaning {
    /// The numbers of its observations, most of which are of units.
    units: Vec<u32>,
    /// The top levels that an import runs. A scope needs those that are not loaded anyway.
    loads: Option<Rc<FxHashSet<u32>>>,
    /// The bindings that a function may change.
    writes: Vec<u32>,
    /// Whether it is a function that changes something outside the project.
    escapes: bool,
    /// Whether it is a module's `__getattr__`, which import statements and pytest's collection
    /// call for names of their own. That can make them fail, and says nothing of a test.
    probed: bool,
    /// Whether it is the code of a test. No other test would run that on finding a cache cold.
    is_test: bool,
}

impl Translator<'_> {
    fn add(&mut self, report: &Report, filter: &str) -> Result<()> {
        self.first_calls.clear();
        let meanings: Vec<Meaning> =
            report.items.iter().map(|item| self.meaning(item)).collect::<Result<_>>()?;
        for (scope, used) in &report.scopes {
            self.add_scope(scope, used.iter().map(|&item| &meanings[item as usize]).collect())?;
        }
        let session = self.naming.unit(SESSION);
        let mut settings =
            [OPTIONS, ids::HOOKS, ids::COMPILED].map(|id| self.naming.unit(id)).to_vec();
        settings.extend(report.plugins.iter().map(|path| self.naming.symbol(path, ids::MODULE)));
        self.link(session, settings);
        report.results.iter().try_for_each(|result| self.add_test(result, &report.plugins))?;
        for found in &report.collected {
            let file = &found.file;
            let mut trace = vec![self.collection(file)?, self.naming.file(file)];
            // A framework that fails to start fails the run, even if no test uses it.
            trace.push(self.naming.unit(ids::FRAMEWORKS));
            let loaded =
                conftests(file).chain([file.clone()]).chain(report.plugins.iter().cloned());
            trace.extend(loaded.map(|path| self.naming.symbol(&path, ids::IMPORT)));
            let collected = Collected {
                file: file.clone(),
                // A filter that left nothing out says what no filter would.
                filter: if found.filtered.is_empty() { String::new() } else { filter.to_owned() },
                members: found.members.clone(),
                filtered: found.filtered.clone(),
                trace,
            };
            self.collected.insert(file.clone(), collected);
        }
        Ok(())
    }

    fn add_scope(&mut self, scope: &Scope, mut used: Vec<&Meaning>) -> Result<()> {
        let only_loading = match scope {
            Scope::Collection(_) => true,
            Scope::Statement(path, line) => {
                self.naming.source(path)?.is_some_and(|source| source.facts.imports_at(*line))
            }
            _ => false,
        };
        if only_loading && used.iter().any(|meaning| meaning.probed) {
            let top_level = self.naming.symbol(scope.file(), ids::TOP_LEVEL);
            self.link(
                top_level,
                used.extract_if(.., |meaning| meaning.probed)
                    .flat_map(|meaning| meaning.units.clone()),
            );
        }
        if matches!(scope, Scope::State(..) | Scope::Held(..) | Scope::FirstCall(..)) {
            used.retain(|meaning| !meaning.is_test);
        }
        let mut units: Vec<u32> = used.iter().flat_map(|meaning| &meaning.units).copied().collect();
        if used.iter().any(|meaning| meaning.loads.is_some()) {
            let file = scope.file();
            let around = conftests(file).chain([file.to_owned()]);
            let loaded = around
                .map(|path| self.closures.of(&mut self.naming, &path))
                .collect::<Result<Vec<_>>>()?;
            let asked = used.iter().flat_map(|meaning| meaning.loads.as_deref()).flatten();
            units.extend(asked.filter(|unit| !loaded.iter().any(|closure| closure.contains(unit))));
        }
        if let Scope::Test(id) = scope {
            self.naming.traces.tests.entry(id.clone()).or_default().extend(units);
            return Ok(());
        }
        for owner in self.owners(scope)? {
            self.link(owner, units.iter().copied());
            if *scope == Scope::Frameworks && used.iter().any(|meaning| meaning.escapes) {
                let session = self.naming.unit(SESSION);
                self.link(session, [owner]);
            }
            if matches!(scope, Scope::Statement(..) | Scope::Frameworks) {
                used.iter()
                    .flat_map(|meaning| &meaning.writes)
                    .for_each(|&binding| self.link(binding, [owner]));
            }
        }
        Ok(())
    }

    /// What a test depends on by being where it is, whether or not it got as far as running.
    fn add_test(&mut self, test: &TestResult, plugins: &[String]) -> Result<()> {
        let (file, symbol) = (path_of(&test.id), symbol_of(&test.id));
        let mut units = vec![self.collection(file)?];
        units.extend(binding(
            &mut self.naming,
            file,
            symbol.split('.').next().unwrap_or_default(),
        )?);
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
        self.naming.traces.tests.entry(test.id.clone()).or_default().extend(units);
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
            source.facts.code_at(line, false).into_iter().map(|name| name + suffix).collect()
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
                let written = symbols.iter().filter(|name| source.links.written.contains(name));
                written.map(|name| [name, ids::INITIAL].concat()).chain(symbols.clone()).collect()
            })?,
            Scope::State(path, line) => {
                naming.within(path, |source| function(source, *line, ids::STATE))?
            }
            Scope::Held(path, line, first) => naming
                .within(path, |source| function(source, *line, &format!("(state from {first})")))?,
            Scope::Cached(path, line) => {
                let name = |source: &Source| function(source, *line, ids::STATE);
                let states = naming.within(path, name)?;
                for holder in naming.within(path, |source| source.facts.holders_at(*line))? {
                    naming.traces.share(holder, states.iter().copied());
                }
                states
            }
            Scope::FirstCall(_, name, number) => {
                vec![*self.first_calls.entry(*number).or_insert_with(|| {
                    let count = self.counts.entry(name.clone()).or_default();
                    *count += 1;
                    naming.symbol("<first call>", &format!("{name} #{count}"))
                })]
            }
            Scope::Frameworks => vec![naming.unit(ids::FRAMEWORKS)],
            Scope::Package(name) if is_standard_library(name) => Vec::new(),
            Scope::Package(name) => vec![naming.unit(&[ids::PACKAGE, name].concat())],
        })
    }

    fn meaning(&mut self, item: &Item) -> Result<Meaning> {
        let naming = &mut self.naming;
        let units = match item {
            Item::Code(path, line, anonymous) => return self.code(path, *line, *anonymous),
            Item::Import(importer, path, names) => return self.import(importer, path, names),
            Item::Loaded(path) => return self.loaded(path),
            Item::Signature(path, line) => return self.reflected(path, *line, ids::SIGNATURE),
            Item::DocstringAt(path, line) => return self.reflected(path, *line, ids::DOCSTRING),
            Item::ClassDocstring(path, line) => {
                naming.within(path, |source| source.facts.class_docstring_at(*line))?
            }
            Item::Effects(path) => naming.one_within(path, ids::MODULE)?,
            Item::Settings(path) if settings::is_shared(path) => {
                vec![naming.unit(&[path, ids::SETTINGS].concat())]
            }
            Item::Binding(path, name) => binding(naming, path, name)?,
            Item::Docstring(path, name) => match naming.source(path)? {
                Some(source) if source.facts.defines(name) => {
                    let own = naming.symbol(path, &[name, ids::DOCSTRING].concat());
                    [binding(naming, path, name)?, vec![own]].concat()
                }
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
                let unseen = naming.traces.number(Observation::Escaped(Sense::Files));
                [naming.one_within(path, ids::IMPORT)?, vec![naming.file(path), unseen]].concat()
            }
            Item::Read(path) | Item::Settings(path) => vec![naming.file(path)],
            Item::Exists(path) => vec![naming.traces.number(Observation::LookedFor(path.clone()))],
            Item::Listing(path) => vec![naming.traces.number(Observation::Listed(path.clone()))],
            Item::Env(name) => vec![naming.traces.number(Observation::ReadVariable(name.clone()))],
            Item::Wrote(path) => vec![naming.traces.number(Observation::Wrote(path.clone()))],
            Item::Distribution(name) => {
                let name = if name == "*" { name.clone() } else { normal_name(name) };
                vec![naming.unit(&[ids::DISTRIBUTION, &name].concat())]
            }
            Item::Escaped(sense) => vec![naming.traces.number(Observation::Escaped(*sense))],
            Item::Lost => {
                Sense::ALL.map(|sense| naming.traces.number(Observation::Escaped(sense))).to_vec()
            }
            Item::Scope(scope) => self.owners(scope)?,
            Item::Remark => Vec::new(),
        };
        Ok(Meaning { units, ..Meaning::default() })
    }

    fn code(&mut self, path: &str, line: u32, anonymous: bool) -> Result<Meaning> {
        let Some(source) = self.naming.source(path)? else {
            return Ok(Meaning { units: vec![self.naming.file(path)], ..Meaning::default() });
        };
        if line == 0 {
            let (frameworks, own) =
                (self.naming.unit(ids::FRAMEWORKS), self.naming.symbol(path, ids::SET_UP));
            self.link(frameworks, [own]);
        }
        let symbols = source.facts.code_at(line, anonymous);
        let state = source.facts.wrapper_state_at(line);
        let written = source
            .links
            .writers
            .iter()
            .filter(|(writer, _)| symbols.contains(writer))
            .flat_map(|(_, bindings)| bindings);
        Ok(Meaning {
            units: symbols
                .iter()
                .chain(&state)
                .map(|name| self.naming.symbol(path, name))
                .collect(),
            writes: written.map(|id| self.naming.unit(id)).collect(),
            escapes: symbols.iter().any(|name| source.links.escaping.contains(name)),
            probed: symbols == ["__getattr__"],
            is_test: self.is_test_at(path, line)?,
            loads: None,
        })
    }

    fn reflected(&mut self, path: &str, line: u32, part: &str) -> Result<Meaning> {
        let units = self.naming.within(path, |source| source.facts.reflected_at(line, part))?;
        Ok(Meaning { units, is_test: self.is_test_at(path, line)?, ..Meaning::default() })
    }

    fn is_test_at(&mut self, path: &str, line: u32) -> Result<bool> {
        let source = self.naming.source(path)?.filter(|_| is_test_file(path));
        Ok(source.is_some_and(|source| source.facts.is_test_at(line)))
    }

    fn loaded(&mut self, path: &str) -> Result<Meaning> {
        let (units, loads) =
            (self.naming.one_within(path, ids::MODULE)?, self.closures.of(&mut self.naming, path)?);
        Ok(Meaning { units, loads: Some(loads), ..Meaning::default() })
    }

    /// An import statement. Analysis has the edges for it, unless it could not read the importer
    /// or did not find the module.
    fn import(&mut self, importer: &str, path: &str, names: &[String]) -> Result<Meaning> {
        let source = self.naming.source(importer)?;
        if source
            .as_ref()
            .is_some_and(|source| source.links.imports.iter().any(|known| known == path))
        {
            return Ok(Meaning::default());
        }
        let mut meaning = self.loaded(path)?;
        let whole = names.is_empty() || names == ["*"];
        if whole {
            meaning.units.extend(self.naming.one_within(path, ids::NAMESPACE)?);
        }
        for name in names.iter().filter(|_| !whole) {
            meaning.units.extend(binding(&mut self.naming, path, name)?);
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
        self.naming.traces.share(from, to);
    }
}
