//! Each case is a small project, a change, and the units that the change must and must not reach.

mod bindings;
mod loading;
mod names;
mod reading;
mod resolution;
mod revision;
mod types;

use std::collections::{BTreeMap, BTreeSet};

use testwake_ecosystem_javascript::analysis::{
    self, Dialect, Facts, Linked, Project, STACK_BYTES, Settings, Source, ids,
};

/// One state of a project.
struct State {
    texts: BTreeMap<String, String>,
    links: Vec<(String, String)>,
    facts: BTreeMap<String, Facts>,
    linked: Linked,
}

fn extract(path: &str, text: &str) -> Facts {
    let dialect = Dialect::of(path).unwrap();
    let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
    std::thread::scope(|scope| {
        let work = || analysis::extract(text.as_bytes(), dialect);
        thread.spawn_scoped(scope, work).unwrap().join().unwrap()
    })
}

impl State {
    /// `-- path --` starts a file, and `-- link -> target --` is a link. `«old¦new»` is `old` on
    /// side 0 and `new` on side 1. A file with no name is absent.
    fn of(fixture: &str, side: usize, settings: &Settings) -> Self {
        let mut parts = fixture.split(['«', '»']);
        let mut text = String::new();
        while let Some(fixed) = parts.next() {
            text.push_str(fixed);
            text.extend(parts.next().map(|choice| choice.split('¦').nth(side).unwrap()));
        }
        let (mut texts, mut links, mut path) = (BTreeMap::new(), Vec::new(), "");
        for line in text.lines().map(str::trim) {
            match line.strip_prefix("-- ").and_then(|it| it.strip_suffix(" --")) {
                Some(name) => path = name,
                None => *texts.entry(path.to_owned()).or_default() += &*format!("{line}\n"),
            }
            links.extend(path.split_once(" -> ").map(|it| (it.0.to_owned(), it.1.to_owned())));
        }
        texts.retain(|path: &String, _: &mut String| !path.is_empty() && !path.contains(" -> "));
        let sources = texts.iter().filter(|it| analysis::is_source(it.0));
        let facts: BTreeMap<_, _> = sources.map(|it| (it.0.clone(), extract(it.0, it.1))).collect();
        let mut state = Self { texts, links, facts, linked: Linked::default() };
        let sources = state.facts.iter().map(|(path, facts)| Source { path, facts });
        let sources: Vec<_> = sources.collect();
        state.linked = state.with_project(settings, |it| analysis::link(&sources, it));
        state
    }

    fn with_project<T>(&self, settings: &Settings, work: impl FnOnce(&Project<'_>) -> T) -> T {
        let manifests = self.texts.clone().into_iter().filter(|it| analysis::is_manifest(&it.0));
        work(&Project {
            root: "/project",
            paths: &self.texts.keys().map(String::as_str).collect::<Vec<_>>(),
            manifests: &manifests.collect::<Vec<_>>(),
            links: &self.links,
            settings,
        })
    }

    fn units(&self) -> BTreeSet<(String, u64)> {
        let files = self.facts.keys().zip(&self.linked.files);
        let units = files.flat_map(|(path, file)| {
            file.units.iter().map(|(symbol, hash)| (ids::unit(path, symbol, ""), *hash))
        });
        units.collect()
    }
}

/// All that the change reaches over the edges that there are after it.
fn reached(old: &State, new: &State) -> BTreeSet<String> {
    let paths = old.texts.keys().chain(new.texts.keys());
    let mut reached: BTreeSet<String> =
        paths.filter(|&it| old.texts.get(it) != new.texts.get(it)).cloned().collect();
    reached.extend(old.units().symmetric_difference(&new.units()).map(|it| it.0.clone()));
    let id = |index: u32| &new.linked.ids[index as usize];
    while let Some(edge) =
        new.linked.edges.iter().find(|it| reached.contains(id(it.1)) && !reached.contains(id(it.0)))
    {
        reached.insert(id(edge.0).clone());
    }
    reached
}

/// `expected` has ids with `+` if the change reaches them and `-` if not, or is `free`. Undoing the
/// change must reach the same.
#[track_caller]
fn check_with(settings: &Settings, fixture: &str, expected: &str) {
    let [before, after] = [0, 1].map(|side| State::of(fixture, side, settings));
    assert_ne!(before.texts, after.texts);
    for (path, facts) in &before.facts {
        assert!(facts.error.is_none() || path.contains("broken"), "{path}: {:?}", facts.error);
    }
    for (old, new) in [(&before, &after), (&after, &before)] {
        revision::check_revision(old, new, settings);
        let reached = reached(old, new);
        if expected == "free" {
            // Only tests with mocks depend on a module's imports as such.
            let counts = |id: &String| id.contains("::") && !id.ends_with(ids::IMPORTS);
            assert!(!reached.iter().any(counts), "{fixture}\nreaches {reached:#?}");
            continue;
        }
        for (sign, id) in expected.split_whitespace().map(|it| it.split_at(1)) {
            assert!(new.linked.ids.iter().any(|it| it == id), "no {id} in {:#?}", new.linked.ids);
            assert_eq!(reached.contains(id), sign == "+", "{id}: {fixture}\nreaches {reached:#?}");
        }
    }
}

#[track_caller]
fn check(fixture: &str, expected: &str) {
    check_with(&Settings::default(), fixture, expected);
}
