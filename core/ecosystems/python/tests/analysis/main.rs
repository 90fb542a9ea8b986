//! Each case is a small project, a change, and the units that the change must and must not reach.

mod caches;
mod classes;
mod definitions;
mod effects;
mod fuzz;
mod imports;
mod loading;
mod lookup;
mod reading;
mod reflection;
mod writes;

use std::collections::{BTreeMap, BTreeSet};

use testwake_ecosystem_python::analysis::{self, Facts, Linked, LinkedFile, Source, ids};

/// One state of a project.
struct State {
    texts: BTreeMap<String, String>,
    facts: BTreeMap<String, Facts>,
    linked: Linked,
}

impl State {
    /// `-- path --` starts a file, which is indented as that line is; text before the first is `m.py`.
    /// `«old¦new»` is `old` on side 0 and `new` on side 1. A file with no name is absent.
    fn of(fixture: &str, side: usize) -> Self {
        let (mut parts, mut text) =
            (fixture.trim_start_matches('\n').split(['«', '»']), String::new());
        while let Some(fixed) = parts.next() {
            text.push_str(fixed);
            text.extend(parts.next().map(|choice| choice.split('¦').nth(side).unwrap()));
        }
        let margin = &text[..text.len() - text.trim_start_matches(' ').len()];
        let (mut texts, mut path) = (BTreeMap::<String, String>::new(), "m.py");
        for line in text.lines().map(|line| line.strip_prefix(margin).unwrap_or(line)) {
            let header = line.strip_prefix("-- ").and_then(|rest| rest.strip_suffix(" --"));
            path = header.unwrap_or(path);
            let file = texts.entry(path.to_owned()).or_default();
            file.extend(header.is_none().then(|| format!("{line}\n")));
        }
        texts.remove("");
        let extract =
            |(path, text): (&String, &String)| (path.clone(), analysis::extract(text.as_bytes()));
        let facts: BTreeMap<String, Facts> = texts.iter().map(extract).collect();
        for (path, facts) in &facts {
            assert!(facts.error.is_none() || path.contains("broken"), "{path}: {:?}", facts.error);
        }
        let sources = Vec::from_iter(facts.iter().map(|(path, facts)| Source { path, facts }));
        Self { linked: analysis::link(&sources), texts, facts }
    }

    fn file(&self, path: &str) -> &LinkedFile {
        &self.linked.files[self.facts.keys().position(|known| known == path).unwrap()]
    }

    fn fingerprints(&self) -> BTreeSet<(String, u64)> {
        let files = self.facts.keys().zip(&self.linked.files);
        let units = files.flat_map(|(path, file)| {
            file.units.iter().map(|(symbol, hash)| (ids::unit(path, symbol, ""), *hash))
        });
        units.chain([(ids::HOOKS.to_owned(), self.linked.hooks)]).collect()
    }

    /// Each dependent, with a dependency.
    fn edges(&self) -> impl Iterator<Item = (&String, &String)> {
        let id = |index: u32| &self.linked.ids[index as usize];
        self.linked.edges.iter().map(move |&(from, to)| (id(from), id(to)))
    }

    fn dependencies(&self, id: &str) -> Vec<&str> {
        let own = self.edges().filter(|(from, _)| *from == id);
        Vec::from_iter(BTreeSet::from_iter(own.map(|(_, to)| to.as_str())))
    }
}

/// The units that came, went or have another fingerprint.
fn changed(old: &State, new: &State) -> BTreeSet<String> {
    assert_ne!(old.texts, new.texts);
    old.fingerprints().symmetric_difference(&new.fingerprints()).map(|(id, _)| id.clone()).collect()
}

/// All that the change reaches over the edges that there are after it.
fn reached(old: &State, new: &State) -> BTreeSet<String> {
    let mut reached = changed(old, new);
    reached.extend(
        new.texts.keys().filter(|&path| old.texts.get(path) != new.texts.get(path)).cloned(),
    );
    while let Some((from, _)) =
        new.edges().find(|(from, to)| reached.contains(*to) && !reached.contains(*from))
    {
        reached.insert(from.clone());
    }
    reached
}

/// An id with no path is in `m.py`.
fn full_id(id: &str) -> String {
    if id.contains("::") || id == ids::HOOKS { id.to_owned() } else { ids::unit("m.py", id, "") }
}

/// `expected` lists ids, each with `+` if the change reaches it and `-` if not. Undoing the change
/// must reach the same.
#[track_caller]
fn check(fixture: &str, expected: &str) {
    let [before, after] = [0, 1].map(|side| State::of(fixture, side));
    for (old, new, direction) in [(&before, &after, "doing"), (&after, &before, "undoing")] {
        let reached = reached(old, new);
        for (sign, id) in expected.split(", ").map(|entry| entry.split_at(1)) {
            let id = full_id(id);
            assert!(
                new.linked.ids.contains(&id) || id == ids::HOOKS,
                "no unit is called {id} in {fixture}"
            );
            assert_eq!(
                reached.contains(&id),
                sign == "+",
                "{id}, {direction} {fixture}\nreached {reached:?}"
            );
        }
    }
}

/// The change alters the fingerprints of exactly these units.
#[track_caller]
fn check_fingerprints(fixture: &str, expected: &[&str]) {
    let expected = BTreeSet::from_iter(expected.iter().map(|id| full_id(id)));
    assert_eq!(changed(&State::of(fixture, 0), &State::of(fixture, 1)), expected, "{fixture}");
}
