//! A set of changes, as a selection uses it.

use std::collections::{BTreeMap, BTreeSet};

use testwake_model::{Fallback, FallbackKind, Widening};

#[derive(Default)]
pub struct ChangeSet {
    /// The ids that the traversal starts from.
    pub seeds: BTreeSet<String>,
    /// The changes as people would list them.
    pub shown: BTreeSet<String>,
    pub ignored: BTreeSet<String>,
    pub fallbacks: BTreeSet<Fallback>,
    /// The files that changed.
    pub paths: BTreeSet<String>,
    /// The manifest's rules that match, by index, each with its paths.
    pub rules: BTreeMap<usize, BTreeSet<String>>,
    /// Tests that a fallback selects, and the components whose tests are among them.
    pub fallback_tests: BTreeSet<String>,
    pub components: BTreeSet<String>,
    /// The changed files that no watched test touched. They select the tests that were not watched.
    pub untouched: BTreeSet<String>,
}

impl ChangeSet {
    pub fn runs_everything(&self) -> bool {
        self.fallbacks.iter().any(Fallback::runs_everything)
    }

    pub fn has_unknown_file(&self) -> bool {
        !self.untouched.is_empty()
    }

    pub fn absorb(&mut self, other: Self) {
        self.seeds.extend(other.seeds);
        self.shown.extend(other.shown);
        self.ignored.extend(other.ignored);
        self.fallbacks.extend(other.fallbacks);
        self.paths.extend(other.paths);
        self.fallback_tests.extend(other.fallback_tests);
        self.untouched.extend(other.untouched);
        for (rule, paths) in other.rules {
            self.rules.entry(rule).or_default().extend(paths);
        }
    }

    /// Adds what a build system knows besides its graph.
    pub fn widen(&mut self, widening: &Widening) {
        widening.changed.iter().for_each(|id| self.add_unit(id));
        let is_explained = |fallback: &Fallback| {
            fallback.kind == FallbackKind::UnknownPath
                && fallback.path.as_ref().is_some_and(|path| widening.explained.contains(path))
        };
        self.fallbacks.retain(|fallback| !is_explained(fallback));
        self.fallbacks.extend(widening.fallbacks.iter().cloned());
    }

    pub fn add_unit(&mut self, id: &str) {
        self.seeds.insert(id.to_owned());
        self.shown.insert(id.to_owned());
    }

    pub fn fall_back(&mut self, kind: FallbackKind, path: Option<&str>, message: String) {
        self.shown.extend(path.map(str::to_owned));
        self.fallbacks.insert(Fallback::new(kind, path, message));
    }

    pub fn add_rules(&mut self, rules: &[usize], unit: &str) {
        for &rule in rules {
            self.rules.entry(rule).or_default().insert(unit.to_owned());
        }
    }
}
