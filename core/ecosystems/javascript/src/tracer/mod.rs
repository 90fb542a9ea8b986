//! Turns what the recorder wrote into observations. The engine decides what follows from them.

mod code;
mod configured;
mod early;
mod places;
mod positions;
mod served;
pub mod trace;
mod unrecorded;
pub mod watched;

use std::path::{Path, PathBuf};
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};
use testwake_ecosystem::scanning::Naming;
use testwake_model::ids::{ANY_FILE, OPTIONS, PACKAGE, SESSION, is_outside};
use testwake_model::{Observation, Result, Sense, Traces};
use testwake_policy::Runner;
use testwake_project::paths;

use crate::analysis::{Facts, LinkedFile, ids};
use crate::source::NodeSource;
use crate::source::configuration::{self, FIELDS};
use crate::source::packages::package_of;
use places::Place;
use positions::Positions;
use served::Served;
use trace::{Trace, Types};
use watched::{ByOwner, RUNNER};

/// The recorder does not see what native code opens, nor any connection. The watcher does.
const CLAIMS: [Sense; 3] = [Sense::Code, Sense::Variables, Sense::Children];

/// Variables that Node, the C library or a transformer reads out of the recorder's sight.
const HIDDEN_VARIABLES: [&str; 7] =
    ["TZ", "LANG", "LC_ALL", "NODE_OPTIONS", "NODE_PATH", "NODE_ENV", "BABEL_ENV"];

/// A module as it ran: its path, the length of its code, and its layout.
type Version = (Rc<str>, u32, Option<String>);

/// The observations of one run. Methods give them by their numbers.
pub struct Tracer<'a> {
    naming: Naming<'a, Facts, LinkedFile>,
    source: &'a NodeSource,
    root: &'a Path,
    /// Where the run's traces are.
    folder: &'a Path,
    watched: Option<&'a ByOwner>,
    /// Whether a trace that was added for the present test, or session, started another program.
    starts_programs: bool,
    /// Present if some of what the runner has read can be put down to the modules that it was for.
    served: Option<Served>,
    places: FxHashMap<PathBuf, Place>,
    /// What loading each module depends on.
    modules: FxHashMap<Rc<str>, Rc<[u32]>>,
    /// Those of the modules that are a mock, or that may put one in another's place.
    mocking: FxHashSet<Rc<str>>,
    /// The unit of each package's folder.
    packages: FxHashMap<String, u32>,
    positions: FxHashMap<Version, Option<Rc<Positions>>>,
    /// The units of configuration that have been given their edges.
    configured: FxHashSet<u32>,
}

impl<'a> Tracer<'a> {
    pub fn new(source: &'a NodeSource, folder: &'a Path, watched: Option<&'a ByOwner>) -> Self {
        let further = watched.iter().flat_map(|_| [Sense::Files, Sense::Services]);
        let traces = Traces::claiming(CLAIMS.into_iter().chain(further));
        Self {
            naming: Naming::new(&source.project, &source.scan, traces),
            source,
            root: source.project.root(),
            folder,
            watched,
            starts_programs: false,
            served: None,
            places: FxHashMap::default(),
            modules: FxHashMap::default(),
            mocking: FxHashSet::default(),
            packages: FxHashMap::default(),
            positions: FxHashMap::default(),
            configured: FxHashSet::default(),
        }
    }

    pub fn finish(self) -> Traces {
        self.naming.traces
    }

    /// Adds what every test file depends on. `trace` names the main process's, and `early` are the
    /// files that it ran before it was watched.
    pub fn add_session(&mut self, trace: Option<&str>, early: &[PathBuf]) -> Result<()> {
        let mut units = self.common_configuration()?;
        units.push(self.naming.unit(OPTIONS));
        units.extend(
            HIDDEN_VARIABLES.map(|name| self.observe(Observation::ReadVariable(name.into()))),
        );
        let data = self.read_early(early)?;
        // What Vite read for the modules of global setup counts for every test.
        if self.source.runner == Runner::Vitest
            && data.is_some()
            && let Some(main) = trace.and_then(|name| trace::read::<Trace>(&self.folder.join(name)))
            && main.entries.is_empty()
        {
            self.served = Some(Served::default());
        }
        trace.map(|name| self.add_process(name, &CLAIMS, &mut units)).transpose()?;
        self.add_watched(Some(RUNNER), &mut units);
        if self.watched.is_some() {
            units.extend(
                data.unwrap_or_else(|| vec![self.observe(Observation::Escaped(Sense::Files))]),
            );
        }
        let session = self.naming.unit(SESSION);
        self.naming.traces.share(session, units);
        Ok(())
    }

    /// Adds what the test file `id` did.
    pub fn add_test(&mut self, id: &str, traces: &[Trace], types: Option<Types>) -> Result<()> {
        let mut units = vec![self.naming.unit(SESSION)];
        units.extend(self.naming.one_within(id, ids::CODE)?);
        units.extend(self.module(&id.into())?.iter());
        for trace in traces {
            self.add(trace, &mut units)?;
            self.add_watched(trace.scope.as_deref(), &mut units);
        }
        if let Some(types) = types {
            units.extend(self.naming.one_within(id, ids::TYPES)?);
            units.push(self.package("typescript"));
            units.extend(matches!(types, Types::Any).then(|| self.naming.unit(ANY_FILE)));
        }
        self.naming.traces.tests.insert(id.to_owned(), units);
        Ok(())
    }

    /// Adds what a trace says of the whole run, whether or not its test passed.
    pub fn add_common(&mut self, trace: &Trace) -> Result<()> {
        self.writes(trace);
        let session = self.naming.unit(SESSION);
        for path in &trace.tools {
            let used = self.program(path)?;
            self.naming.traces.share(session, used);
        }
        Ok(())
    }

    /// Adds another process's trace. If it left none that can be read, `senses` have escaped.
    fn add_process(&mut self, name: &str, senses: &[Sense], units: &mut Vec<u32>) -> Result<()> {
        let Some(trace) = trace::read(&self.folder.join(name)) else {
            units.extend(senses.iter().map(|&sense| self.observe(Observation::Escaped(sense))));
            return Ok(());
        };
        self.add_common(&trace)?;
        self.add(&trace, units)
    }

    fn add(&mut self, trace: &Trace, units: &mut Vec<u32>) -> Result<()> {
        self.starts_programs |= trace.starts_programs;
        self.add_code(trace, units)?;
        for path in &trace.programs {
            units.extend(self.program(path)?);
        }
        units.extend(self.writes(trace));
        units.extend(trace.read.iter().filter_map(|path| self.content(path)));
        let typed = trace.typed.iter().map(|path| Observation::Read(path.display().to_string()));
        let typed = match trace.test {
            Some(_) => typed.collect(),
            None => self.set_served_aside(&Vec::from_iter(typed)),
        };
        self.add_observed(&typed, units);
        units
            .extend(trace.probed.iter().filter_map(|path| self.path(path, Observation::LookedFor)));
        units.extend(trace.listed.iter().filter_map(|path| self.path(path, Observation::Listed)));
        units.extend(trace.walked.iter().filter_map(|path| self.path(path, Observation::Walked)));
        units.extend(trace.packages.iter().map(|name| self.package(name)));
        let variables = trace.variables.iter().cloned().map(Observation::ReadVariable);
        let escaped = trace.escaped.iter().copied().map(Observation::Escaped);
        units.extend(variables.chain(escaped).map(|observation| self.observe(observation)));
        trace.children.iter().try_for_each(|name| self.add_process(name, &[Sense::Children], units))
    }

    fn observe(&mut self, observation: Observation) -> u32 {
        self.naming.traces.number(observation)
    }

    fn package(&mut self, name: &str) -> u32 {
        self.naming.unit(&[PACKAGE, name].concat())
    }

    fn writes(&mut self, trace: &Trace) -> Vec<u32> {
        trace.written.iter().filter_map(|path| self.write(path)).collect()
    }

    /// The units of a module that ran with no trace of its functions.
    fn program(&mut self, path: &Path) -> Result<Vec<u32>> {
        Ok(match self.place(path) {
            Place::Plain(id) if configuration::is_package(&id) => {
                vec![self.naming.unit(&[&id, FIELDS].concat())]
            }
            Place::Plain(id) => self.naming.one_within(&id, ids::UNTRACED)?,
            Place::Package(package, _) => vec![package],
            Place::Cache => Vec::new(),
        })
    }

    /// That a file was read or loaded.
    fn content(&mut self, path: &Path) -> Option<u32> {
        // A native addon is large, and changes with its package.
        if let Place::Package(package, file) = self.place(path)
            && !file.ends_with(".node")
        {
            let file = self.naming.file(&file);
            self.naming.traces.share(package, [file]);
        }
        self.path(path, Observation::Read)
    }

    /// An observation of a path. A package stands for all that is in it.
    fn path(&mut self, path: &Path, observation: fn(String) -> Observation) -> Option<u32> {
        match self.place(path) {
            Place::Cache => None,
            Place::Package(package, _) => Some(package),
            // The tree tells when a snapshot appears, which spares a probe for each test file.
            Place::Plain(id) if id.ends_with(".snap") && !is_outside(&id) && !path.exists() => {
                Some(self.naming.unit(&id))
            }
            Place::Plain(id) => Some(self.observe(observation(id.to_string()))),
        }
    }

    fn text(&self, id: &str) -> String {
        String::from_utf8_lossy(&std::fs::read(self.root.join(id)).unwrap_or_default()).into_owned()
    }

    fn place(&mut self, path: &Path) -> Place {
        if !self.places.contains_key(path) {
            let place = self.find_place(path);
            self.places.insert(path.to_owned(), place);
        }
        self.places[path].clone()
    }

    fn find_place(&mut self, path: &Path) -> Place {
        let id = places::resolved(self.root, path);
        if places::is_cache(&id) {
            return Place::Cache;
        }
        let Some((folder, name)) = package_of(&id) else { return Place::Plain(id.into()) };
        if !self.packages.contains_key(folder) {
            // A name follows the package through an upgrade, wherever that puts it.
            let copies = self.source.packages.folders(name);
            let by_name = copies.contains(&paths::tidy(&self.root.join(folder)));
            let unit = self.package(if by_name { name } else { folder });
            self.packages.insert(folder.to_owned(), unit);
        }
        Place::Package(self.packages[folder], id.as_str().into())
    }
}
