//! Says whose each of the watcher's events is.
//!
//! | An event | Is |
//! |---|---|
//! | That Python made, in a process with a tracer | Accounted for already, and more finely |
//! | Of a program or connection that Python started | Its starter's: a test, a fixture, a cache, an import |
//! | Of native code in pytest's process, on a file that Python made in this run | The open scope's |
//! | Any other | Every test's, since native code may keep what it found |

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Deserialize;
use testwake_ecosystem::watching::watch::{Action, Event, FileKind, ProcessId, Report};
use testwake_project::paths;

use crate::plugin::report::Scope;

/// The mark under which testwake does its own work.
pub(super) const PAUSED: &str = "testwake";

/// What the tracer says of itself.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Account {
    /// Each at the index of its number.
    pub scopes: Vec<Scope>,
    /// What Python did: the process, its scope if it is pytest's, the path, and whether that was
    /// opened or only asked about.
    pub seen: Vec<(u32, Option<u32>, PathBuf, bool)>,
    /// Folders whose content the run makes for itself.
    pub scratch: Vec<PathBuf>,
    /// Whether this is xdist's controller, whose workers report for themselves.
    pub has_workers: bool,
}

/// The name of a watcher's scope.
#[derive(Clone, Copy)]
pub(super) struct Mark {
    pub scope: u32,
    pub item: Option<u32>,
    pub is_program: bool,
}

impl Mark {
    pub fn name(self, watcher: u32) -> String {
        let Self { scope, item, is_program } = self;
        let item = item.map(|item| item.to_string()).unwrap_or_default();
        format!("{watcher} {scope} {item} {is_program}")
    }

    /// The outermost of `names`, if this watcher made it.
    pub fn read(names: &[String], watcher: u32) -> Option<Self> {
        let mut words = names.first()?.split(' ');
        (words.next()?.parse() == Ok(watcher)).then_some(())?;
        Some(Self {
            scope: words.next()?.parse().ok()?,
            item: words.next()?.parse().ok(),
            is_program: words.next()?.parse().ok()?,
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Owner {
    Everyone,
    /// One of the tracer's scopes, by its number.
    Scope(u32),
    /// Whatever used the item with this number.
    Item(u32),
}

pub(super) struct Owned {
    pub event: Event,
    pub owner: Owner,
    /// Whether a tracer has accounted for it.
    pub is_traced: bool,
}

fn path_of(action: &Action) -> Option<&Path> {
    match action {
        Action::Read(path)
        | Action::LookedFor { path, .. }
        | Action::Followed(path)
        | Action::Listed(path)
        | Action::Executed(path)
        | Action::Wrote { path, .. }
        | Action::Created(path)
        | Action::Removed(path)
        | Action::Renamed { to: path, .. } => Some(path),
        _ => None,
    }
}

/// The paths of events that never had a link in them.
fn resolved_paths(events: &[Event]) -> FxHashSet<&Path> {
    let (mut found, mut links) = (FxHashSet::default(), FxHashSet::default());
    for Event { action, .. } in events {
        match action {
            Action::Followed(link)
            | Action::LookedFor { path: link, found: Some(FileKind::Link) } => {
                links.insert(link.as_path());
            }
            _ => found.extend(path_of(action)),
        }
    }
    found.retain(|path| !path.ancestors().any(|place| links.contains(place)));
    found
}

/// The paths that tracers saw, as the watcher spells them, and whether each was opened.
struct Seen(FxHashMap<(u32, Option<u32>), FxHashMap<PathBuf, bool>>);

impl Seen {
    fn new(account: &Account, events: &[Event]) -> Self {
        // Each question to the file system now waits for the watcher, so it is asked only what the
        // events do not tell.
        let resolved = resolved_paths(events);
        let mut real: FxHashMap<&Path, Vec<PathBuf>> = FxHashMap::default();
        let mut seen: FxHashMap<_, FxHashMap<_, _>> = FxHashMap::default();
        for (pid, scope, path, opened) in &account.seen {
            let spellings = real.entry(path).or_insert_with(|| {
                let is_resolved = resolved.contains(path.as_path());
                let other = (!is_resolved).then(|| paths::through_links(path)).flatten();
                other.into_iter().chain([path.clone()]).collect()
            });
            for spelling in spellings {
                *seen.entry((*pid, *scope)).or_default().entry(spelling.clone()).or_default() |=
                    opened;
            }
        }
        Self(seen)
    }

    fn has(&self, pid: u32, scope: Option<u32>, action: &Action) -> bool {
        let (Some(seen), Some(path)) = (self.0.get(&(pid, scope)), path_of(action)) else {
            return false;
        };
        match action {
            Action::Executed(_) => false,
            Action::LookedFor { .. } => seen.contains_key(path),
            Action::Followed(_) => seen.keys().any(|beyond| beyond.starts_with(path)),
            _ => seen.get(path) == Some(&true),
        }
    }
}

/// The processes that xdist's controller started and that make marks of their own, with theirs.
fn workers(report: &Report) -> FxHashSet<ProcessId> {
    let marking = report.events.iter().filter(|event| event.scope.len() > 1);
    let mut workers: FxHashSet<ProcessId> = marking.map(|event| event.process).collect();
    for (id, process) in &report.processes {
        if process.parent.is_some_and(|parent| workers.contains(&parent)) {
            workers.insert(*id);
        }
    }
    workers
}

/// Takes the events out of `report`, and leaves out those that are no concern of this process's tests.
pub(super) fn sort(report: &mut Report, account: &Account, watcher: u32) -> Vec<Owned> {
    let seen = Seen::new(account, &report.events);
    let workers = if account.has_workers { workers(report) } else { FxHashSet::default() };
    let mut events = std::mem::take(&mut report.events);
    events.retain(|event| {
        let is_bytecode = |path: &Path| path.iter().any(|name| name == "__pycache__");
        // Resolving a path asks about each folder on the way, and those differ between machines.
        let is_on_the_way = event.call.starts_with("readlink")
            && matches!(event.action, Action::LookedFor { found: Some(FileKind::Folder), .. });
        !workers.contains(&event.process)
            && !is_on_the_way
            && event.scope.first().is_none_or(|name| name != PAUSED)
            && !path_of(&event.action).is_some_and(is_bytecode)
    });
    report.processes.retain(|id, _| !workers.contains(id));
    let folders: FxHashSet<PathBuf> = (events.iter())
        .filter(|event| matches!(event.action, Action::Listed(_)))
        .filter_map(|event| path_of(&event.action).map(Path::to_owned))
        .collect();

    // What the run has made, and whether a child made it.
    let mut made: FxHashMap<PathBuf, bool> = FxHashMap::default();
    let mut connected = BTreeSet::new();
    let own = |event: Event| {
        let process = report.processes.get(&event.process);
        let is_child = process.is_none_or(|process| process.parent.is_some());
        let mark = Mark::read(&event.scope, watcher);
        let scope = mark.map(|mark| mark.scope);
        let is_traced = process.is_some_and(|process| {
            seen.has(process.pid, scope.filter(|_| !is_child), &event.action)
        });
        if let Action::Created(path) | Action::Renamed { to: path, .. } = &event.action {
            // Native code that makes a file outside the run's folders may keep using it.
            let is_within = path.ancestors().any(|folder| made.contains_key(folder));
            if is_child || is_traced || is_within {
                made.insert(path.clone(), is_child);
            }
        }
        let by_child = path_of(&event.action)
            .and_then(|path| path.ancestors().find_map(|place| made.get(place)).copied());
        let started = |is_program: bool| {
            let item = mark.filter(|mark| mark.is_program == is_program).and_then(|mark| mark.item);
            item.map_or(Owner::Everyone, Owner::Item)
        };
        let open_scope = scope.map_or(Owner::Everyone, Owner::Scope);
        let owner = match (&event.action, by_child) {
            _ if is_child => started(true),
            _ if is_traced => open_scope,
            // Python marks each of its connections, so a second one under a mark is native code's.
            (Action::Connected { .. }, _) if connected.insert(started(false)) => started(false),
            // As with a library that one test compiles, and that then stays loaded.
            (Action::Read(path), Some(true)) if !folders.contains(path) => Owner::Everyone,
            (_, Some(_)) => open_scope,
            (_, None) => Owner::Everyone,
        };
        Owned { event, owner, is_traced }
    };
    events.into_iter().map(own).collect()
}
