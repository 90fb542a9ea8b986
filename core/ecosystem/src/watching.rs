//! Turns what watched processes did into observations, for any runner.
//!
//! An ecosystem says whose each event is: a test's, a fixture's, the runner's own. It may then claim
//! [`SENSES`] for them. What the watcher could not see is among the observations, and drops the claim.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use rustc_hash::{FxHashMap, FxHashSet};
use testwake_model::{Observation, Result, Sense};
use testwake_policy::RunnerSettings;
use testwake_project::probes::Environment;
use testwake_project::tree::is_bytecode_cache;
use testwake_project::{Project, STATE_FOLDER, Setting};
pub use testwake_watch as watch;
use testwake_watch::{Action, Event, FileKind, Options, ProcessId, Report, Service, Unavailable};

/// What the watcher covers. It does not see variables, so a program that nothing else traces must be
/// given `ReadVariable("*")`, or that sense left unclaimed.
pub const SENSES: [Sense; 3] = [Sense::Files, Sense::Children, Sense::Services];

/// `0` turns watching off.
pub const VARIABLE: &str = "TESTWAKE_WATCH";

/// The kernel's folders, and the operating system's libraries, headers and settings. Its programs do
/// count, and so does all of `/usr/local`.
const SYSTEM: [&str; 14] = [
    "/dev",
    "/etc",
    "/lib",
    "/lib32",
    "/lib64",
    "/proc",
    "/run",
    "/sys",
    "/usr/include",
    "/usr/lib",
    "/usr/lib32",
    "/usr/lib64",
    "/usr/libexec",
    "/usr/share",
];

const TOLD: Setting = Setting::of_project("why watching is unavailable");

pub fn is_wanted(settings: &RunnerSettings, environment: &Environment) -> bool {
    settings.watch != Some(false) && environment.get(VARIABLE).is_none_or(|value| value != "0")
}

/// What to watch for a project. An ecosystem adds the folders that its own probes answer for.
pub fn options(root: &Path) -> Options {
    let ignore = SYSTEM.into_iter().map(Into::into).chain([root.join(STATE_FOLDER)]).collect();
    Options { ignore, keep: vec![root.to_owned()], ..Options::default() }
}

/// What to tell the user, unless they were told the same before.
pub fn notice(project: &Project, why: &Unavailable) -> Result<Option<String>> {
    let why = why.to_string();
    let is_news = project.setting::<String>(TOLD)?.as_ref() != Some(&why);
    project.set(TOLD, &why)?;
    Ok(is_news.then(|| {
        format!(
            "processes are not watched, so a file that no test is known to use runs them all: {why}"
        )
    }))
}

/// Paths that are not UTF-8 are spelled as the tree spells them.
fn text(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}

/// Whether a call tells only that a file is there. Any other gives its size and times, by which tools
/// such as `make` decide whether to read it.
fn tells_only_existence(call: &str) -> bool {
    matches!(call, "access" | "faccessat" | "faccessat2")
}

/// Who wrote a file during the run.
struct Writers<O> {
    owners: BTreeSet<O>,
    /// Whether nothing is left of what it held before the run.
    is_fresh: bool,
}

struct Sorter<'r, O> {
    observed: BTreeMap<O, FxHashSet<Observation>>,
    written: FxHashMap<&'r Path, Writers<O>>,
    /// Each path that was renamed, after its new name.
    renamed: Vec<(&'r Path, &'r Path)>,
    /// The owners whose files or services each owner used.
    suppliers: BTreeMap<O, BTreeSet<O>>,
}

impl<'r, O: Clone + Ord> Sorter<'r, O> {
    fn add(&mut self, owner: &O, observation: Observation) {
        self.observed.entry(owner.clone()).or_default().insert(observation);
    }

    fn read(&mut self, owner: &O, path: &'r Path) {
        // A folder that was renamed brings all below it.
        let writers = path.ancestors().find_map(|place| self.written.get(place));
        let is_own = self
            .written
            .get(path)
            .is_some_and(|writers| writers.is_fresh && writers.owners.iter().eq([owner]));
        let others = writers
            .into_iter()
            .flat_map(|writers| &writers.owners)
            .filter(|writer| *writer != owner);
        self.suppliers.entry(owner.clone()).or_default().extend(others.cloned());
        if !is_own {
            self.add(owner, Observation::Read(text(path)));
        }
        if !self.written.contains_key(path) {
            let original =
                |(new, old): &(&Path, &Path)| Some(old.join(path.strip_prefix(new).ok()?));
            if let Some(original) = self.renamed.iter().rev().find_map(original) {
                self.add(owner, Observation::Read(text(&original)));
            }
        }
    }

    fn write(&mut self, owner: &O, path: &'r Path, replaces: bool) {
        if !replaces {
            self.read(owner, path);
        }
        let writers = self
            .written
            .entry(path)
            .or_insert(Writers { owners: BTreeSet::new(), is_fresh: false });
        if replaces {
            *writers = Writers { owners: BTreeSet::new(), is_fresh: true };
        }
        writers.owners.insert(owner.clone());
        self.add(owner, Observation::Wrote(text(path)));
    }

    fn take(&mut self, owner: &O, event: &'r Event) {
        match &event.action {
            Action::Read(path) | Action::Executed(path) | Action::Followed(path) => {
                self.read(owner, path)
            }
            Action::LookedFor { path, found: Some(FileKind::File | FileKind::Link) }
                if !tells_only_existence(&event.call) =>
            {
                self.read(owner, path);
            }
            Action::LookedFor { path, .. } => self.add(owner, Observation::LookedFor(text(path))),
            Action::Listed(path) => self.add(owner, Observation::Listed(text(path))),
            Action::Wrote { path, truncated } => self.write(owner, path, *truncated),
            Action::Created(path) => self.write(owner, path, true),
            Action::Removed(path) => {
                // What a test makes and clears away may have to be absent for it to pass.
                self.add(owner, Observation::LookedFor(text(path)));
                self.write(owner, path, true);
            }
            Action::Renamed { from, to } => {
                self.read(owner, from);
                self.write(owner, from, true);
                self.write(owner, to, true);
                self.renamed.push((to, from));
            }
            Action::Connected { service: Service::Outside, .. } => {
                self.add(owner, Observation::Connected)
            }
            Action::Connected { .. } => {}
            Action::Lost(_) | Action::Disturbed(_) => self.lose(owner),
        }
    }

    fn lose(&mut self, owner: &O) {
        SENSES.into_iter().for_each(|sense| self.add(owner, Observation::Escaped(sense)));
    }

    /// What an owner did, and the inputs of all that supplied it, directly or not.
    fn with_supplied(&self, owner: &O) -> Vec<Observation> {
        let (mut seen, mut next) = (BTreeSet::from([owner]), vec![owner]);
        while let Some(consumer) = next.pop() {
            next.extend(
                self.suppliers
                    .get(consumer)
                    .into_iter()
                    .flatten()
                    .filter(|supplier| seen.insert(supplier)),
            );
        }
        let of = |other: &O| {
            let is_own = other == owner;
            self.observed
                .get(other)
                .into_iter()
                .flatten()
                .filter(move |seen| is_own || !matches!(seen, Observation::Wrote(_)))
        };
        Vec::from_iter(seen.into_iter().flat_map(of).collect::<FxHashSet<_>>().into_iter().cloned())
    }
}

fn is_in_cache(action: &Action) -> bool {
    let (Action::Read(path) | Action::LookedFor { path, .. } | Action::Listed(path)) = action
    else {
        return false;
    };
    path.iter().any(|name| name.to_str().is_some_and(is_bytecode_cache))
}

/// What one owner did.
pub struct Watched<O> {
    /// With the inputs of its suppliers.
    pub observations: Vec<Observation>,
    /// The owners that wrote a file which it read, or that started a service which it used. What they
    /// depend on in other ways, such as by code, it depends on too.
    pub suppliers: BTreeSet<O>,
}

/// Sorts a report by the owner that `owner_of` gives each event. `None` if events of any owner may be
/// missing, so that nothing can be claimed.
pub fn observe<O: Clone + Ord>(
    report: &Report,
    owner_of: impl Fn(&Event) -> O,
) -> Option<BTreeMap<O, Watched<O>>> {
    if let Some(loss) = &report.lost {
        tracing::warn!(%loss, "the watcher's report is not whole");
        return None;
    }
    let mut sorter = Sorter {
        observed: BTreeMap::new(),
        written: FxHashMap::default(),
        renamed: Vec::new(),
        suppliers: BTreeMap::new(),
    };
    let (mut owners_of, mut clients) = (BTreeMap::<ProcessId, BTreeSet<O>>::new(), Vec::new());
    for event in report.events.iter().filter(|event| !is_in_cache(&event.action)) {
        let owner = owner_of(event);
        sorter.take(&owner, event);
        match event.action {
            // A process that connects to itself is among its own tests already.
            Action::Connected { service: Service::Run(server), .. } if server != event.process => {
                clients.push((owner.clone(), server));
            }
            // Whoever started the program may have entered its folder for it.
            Action::Executed(_) => {
                for exec in report.processes.get(&event.process).iter().flat_map(|it| &it.execs) {
                    sorter.add(&owner, Observation::LookedFor(text(&exec.cwd)));
                }
            }
            _ => {}
        }
        owners_of.entry(event.process).or_default().insert(owner);
    }
    for (client, server) in clients {
        let servers =
            owners_of.get(&server).into_iter().flatten().filter(|owner| **owner != client).cloned();
        let servers = Vec::from_iter(servers);
        sorter.suppliers.entry(client).or_default().extend(servers);
    }
    let watched = |owner: &O| {
        let suppliers = sorter.suppliers.get(owner).cloned().unwrap_or_default();
        (owner.clone(), Watched { observations: sorter.with_supplied(owner), suppliers })
    };
    Some(owners_of.values().flatten().collect::<BTreeSet<_>>().into_iter().map(watched).collect())
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::process::Command;

    use testwake_project::process::{Console, Sink};

    use super::*;

    /// What the last of `scripts` did in a folder that has `a` and `b`. Each has a shell of its own.
    fn last_did(scripts: &[&str]) -> String {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        ["a", "b"].iter().for_each(|name| std::fs::write(root.join(name), "text").unwrap());
        let mut command = Command::new("sh");
        command
            .args(["-c", r#"for script; do sh -c "$script" > /dev/null; done"#, "sh"])
            .args(scripts)
            .current_dir(&root);
        let (_, report) =
            Console::new(Sink::Inherit, None).run_watched(command, &options(&root)).unwrap();
        let report = report.unwrap();
        let owners = report.owners(|process| {
            let script =
                process.execs.first().filter(|_| process.parent.is_some())?.arguments.get(2)?;
            scripts.iter().position(|other| other == script)
        });
        let watched = observe(&report, |event| owners.get(&event.process).copied()).unwrap();
        let inside = format!("{}/", root.display());
        let all =
            watched[&Some(scripts.len() - 1)].observations.iter().map(|seen| format!("{seen:?}"));
        let own: BTreeSet<String> = all
            .filter(|seen| seen.contains(&inside))
            .map(|seen| seen.replace(&inside, "").replace('"', ""))
            .collect();
        Vec::from_iter(own).join(" ")
    }

    #[test]
    fn what_a_program_does_becomes_observations() {
        for (scripts, expected) in [
            (&["cat a"][..], "Read(a)"),
            (&["test -e absent"], "LookedFor(absent)"),
            (&["test a -nt b"], "Read(a) Read(b)"),
            (&["echo > a; cat a"], "Wrote(a)"),
            (&["echo >> a"], "Read(a) Wrote(a)"),
            (&["cat a > made", "cat made"], "Read(a) Read(made)"),
            (&["mkdir made; rmdir made"], "LookedFor(made) Wrote(made)"),
            (&["cat a > made", "cat b"], "Read(b)"),
        ] {
            assert_eq!(last_did(scripts), expected, "{scripts:?}");
        }
    }
}
