//! Runs CTest or Meson under the watcher, and tells whose each process is.
//!
//! Neither runner tells a process which test it is, so it is known by how it was started. Tests that
//! are started alike each get all that any of them did.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use testwake_ecosystem::watched_run::{WatchedRun, add_traces, all_variables};
use testwake_ecosystem::watching::watch::{Action, Event, Exec, ProcessId, Report};
use testwake_ecosystem::watching::{self, observe};
use testwake_ecosystem::{Job, Ran};
use testwake_model::{Observation, Outcome, Result};
use testwake_project::paths::{self, RealPath};
use testwake_project::process::Exit;

use crate::tracing::{Code, CodeTracer};
use crate::tree::{BuildSystem, Products, is_shared_library, is_transparent};

/// How the runner starts one test.
pub(crate) struct Launch {
    pub test: String,
    pub command: Vec<String>,
    pub folder: PathBuf,
    pub environment: BTreeMap<String, String>,
}

/// The launches of one run, by their commands.
pub(crate) struct Launches(BTreeMap<Vec<OsString>, Vec<Launch>>);

/// What a watched run left, to be made into traces once its results are known.
pub(crate) struct Watched<'s, T> {
    report: Report,
    /// `None` if the build has no graph.
    products: Option<Products<'s, T>>,
    tracer: CodeTracer,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Owner<'l> {
    Runner,
    AnyOf(BTreeSet<&'l str>),
}

impl Launches {
    pub fn new(launches: impl Iterator<Item = Launch>) -> Self {
        let mut by_command: BTreeMap<_, Vec<Launch>> = BTreeMap::new();
        for launch in launches.filter(|launch| !launch.command.is_empty()) {
            let command = launch.command.iter().map(OsString::from).collect();
            by_command.entry(command).or_default().push(launch);
        }
        Self(by_command)
    }

    pub fn run<'s, T: BuildSystem>(
        &self,
        system: &'s T,
        job: &Job<'_>,
        mut command: Command,
    ) -> Result<(Exit, Option<Watched<'s, T>>)> {
        let alike = self.0.values().filter(|launches| launches.len() > 1).flatten();
        let names =
            BTreeSet::from_iter(alike.flat_map(|launch| launch.environment.keys().cloned()));
        let watched = WatchedRun::new(system.project(), system.setup(), job.console);
        let mut products = if watched.is_watched() { Products::read(system)? } else { None };
        let images = products.as_mut().map(Products::take_images).unwrap_or_default();
        let tracer = CodeTracer::start(system.project(), images, &mut command)?;
        let (exit, report) = watched.with_variables(Vec::from_iter(names)).run(command)?;
        Ok((exit, report.map(|report| Watched { report, products, tracer })))
    }

    /// The tests that a program may have been started as.
    fn tests_of(&self, exec: &Exec) -> Option<BTreeSet<&str>> {
        // A wrapper comes before a test's command, and further arguments after it.
        let within = || {
            let holds = |command: &[OsString]| {
                exec.arguments.windows(command.len()).any(|words| words == command)
            };
            let held = self.0.iter().filter(|(command, _)| holds(command));
            held.max_by_key(|(command, _)| command.len()).map(|(_, launches)| launches)
        };
        let launches = self.0.get(&exec.arguments).or_else(within)?;
        let here = Vec::from_iter(launches.iter().filter(|launch| launch.folder == exec.cwd));
        let names = BTreeSet::from_iter(here.iter().flat_map(|launch| launch.environment.keys()));
        let has_variables = |launch: &&Launch| {
            names.iter().all(|&name| {
                let own = launch.environment.get(name).map(OsString::from);
                exec.variables.get(name) == own.or_else(|| std::env::var_os(name)).as_ref()
            })
        };
        let exact = Vec::from_iter(here.iter().copied().filter(has_variables));
        let best = if exact.is_empty() { here } else { exact };
        (!best.is_empty()).then(|| best.into_iter().map(|launch| launch.test.as_str()).collect())
    }

    /// Whose each process is. If a test that passed has none, some process was misjudged, and so
    /// no test can claim any.
    fn owners<'l>(
        &'l self,
        report: &Report,
        passed: &BTreeSet<&'l str>,
    ) -> BTreeMap<ProcessId, BTreeSet<&'l str>> {
        let owners = report.owners(|process| {
            process.parent.and_then(|_| process.execs.iter().find_map(|exec| self.tests_of(exec)))
        });
        let found: BTreeSet<&str> = owners.values().flatten().copied().collect();
        if passed.is_subset(&found) { owners } else { BTreeMap::new() }
    }

    /// Gives a run its traces.
    pub fn trace<T: BuildSystem>(
        &self,
        system: &T,
        ran: &mut Ran,
        Watched { mut report, products, tracer }: Watched<'_, T>,
    ) -> Result<()> {
        let passes = ran.results.iter().filter(|result| result.outcome == Outcome::Passed);
        let passed: BTreeSet<&str> = passes.map(|result| result.id.as_str()).collect();
        let (owners, mut tests) = (self.owners(&report, &passed), BTreeMap::new());
        if let Some(mut products) = products.filter(|_| !owners.is_empty()) {
            let mut code: BTreeMap<Owner<'_>, Code> = BTreeMap::new();
            for (process, own) in tracer.read(&mut report) {
                let Some(alike) = owners.get(&process) else { continue };
                code.entry(Owner::AnyOf(alike.clone())).or_default().absorb(&own);
            }
            let Report { events, processes, .. } = &mut report;
            events.retain(|event| match (&event.action, owners.contains_key(&event.process)) {
                // A program's own edges say which parts of its libraries it can reach.
                (Action::Read(path) | Action::Followed(path), true) => {
                    let execs = processes.get(&event.process).into_iter().flat_map(|it| &it.execs);
                    !execs.into_iter().any(|exec| products.links(&exec.program, path))
                }
                (_, true) | (Action::Lost(_) | Action::Disturbed(_), false) => true,
                // The rest of what the runner does is its bookkeeping, or is in the build graph.
                (Action::Read(path) | Action::Executed(path), false) => products.is_source(path),
                (_, false) => false,
            });
            let owner_of = |event: &Event| {
                owners.get(&event.process).cloned().map_or(Owner::Runner, Owner::AnyOf)
            };
            let mut watched = observe(&report, owner_of).unwrap_or_default();
            let shared = watched.remove(&Owner::Runner).map(|runner| runner.observations);
            let (images, mut observe_code) = (tracer.places(), tracer.observer());
            // A link to a library is one of its versioned names. Any other link may be led elsewhere.
            let is_image = |seen: &Observation| {
                let Observation::Read(path) = seen else { return false };
                let real =
                    is_shared_library(Path::new(path)).then(|| Path::new(path).real_path().ok());
                images.contains_key(real.flatten().as_deref().unwrap_or(Path::new(path)))
            };
            for (owner, own) in &watched {
                let Owner::AnyOf(alike) = owner else { continue };
                let mut observations = Vec::from_iter(shared.iter().flatten().cloned());
                let root = &system.setup().root;
                if own.observations.iter().any(|seen| is_outside(root, seen)) {
                    observations.push(all_variables());
                }
                observations
                    .extend(own.observations.iter().filter(|seen| !is_image(seen)).cloned());
                let mut observations = products.trace_to_sources(observations)?;
                let mut all_code = Code::default();
                with_suppliers(&watched, owner)
                    .filter_map(|it| code.get(it))
                    .for_each(|it| all_code.absorb(it));
                observations.extend(observe_code(&all_code));
                for &test in alike {
                    let all: &mut Vec<_> = tests.entry(test.to_owned()).or_default();
                    all.extend(observations.iter().cloned());
                }
            }
        }
        add_traces(ran, &report, tests);
        Ok(())
    }
}

/// An owner, and all whose files or services it used, directly or not.
fn with_suppliers<'w, 'l>(
    watched: &'w BTreeMap<Owner<'l>, watching::Watched<Owner<'l>>>,
    owner: &'w Owner<'l>,
) -> impl Iterator<Item = &'w Owner<'l>> {
    let (mut found, mut pending) = (BTreeSet::new(), vec![owner]);
    while let Some(next) = pending.pop() {
        if found.insert(next) {
            pending.extend(watched.get(next).into_iter().flat_map(|it| &it.suppliers));
        }
    }
    found.into_iter()
}

/// Whether a test ran a program, or used a path, from outside the project. It may then do anything
/// with its variables, and the path may hold the value of one. Plain tools such as `cmp` do not count.
fn is_outside(root: &Path, seen: &Observation) -> bool {
    let (Observation::Read(path) | Observation::LookedFor(path) | Observation::Listed(path)) = seen
    else {
        return false;
    };
    let path = paths::tidy(Path::new(path));
    !path.starts_with(root) && !root.starts_with(&path) && !is_transparent(&path)
}
