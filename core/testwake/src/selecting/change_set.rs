//! Turns changed files into changed units, and decides which paths are known, ignored or in doubt.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use globset::{Glob, GlobSet};
use rustc_hash::FxHashSet;
use testwake_graph::path_of;
use testwake_scan::python::ids;

use crate::sources::probes::{ANY_FILE, EXISTS, LISTING};
use crate::sources::snapshot::{ChangedFile, Delta};
use crate::view::View;
use crate::{Fallback, FallbackKind, Result, paths};

/// What no test is taken to read unless an edge says so.
const IGNORED_BY_DEFAULT: [&str; 6] = [
    "**/*.{md,markdown,rst,adoc}",
    "**/{README,LICENSE,LICENCE,COPYING,NOTICE,AUTHORS,CHANGELOG,CHANGES,CONTRIBUTING}",
    "**/{README,LICENSE,LICENCE,COPYING,NOTICE,AUTHORS,CHANGELOG,CHANGES,CONTRIBUTING}.txt",
    "**/.gitignore",
    "**/.testwake/**",
    "quality-report/**",
];

fn is_ignored(path: &str) -> bool {
    static GLOBS: LazyLock<GlobSet> = LazyLock::new(|| {
        let globs = IGNORED_BY_DEFAULT.map(|it| Glob::new(it).expect("the defaults are valid"));
        GlobSet::new(globs).expect("the defaults are valid")
    });
    GLOBS.is_match(path)
}

#[derive(Default)]
pub(crate) struct ChangeSet {
    /// The ids that the traversal starts from.
    pub seeds: BTreeSet<String>,
    /// The changes as people would list them.
    pub shown: BTreeSet<String>,
    pub ignored: BTreeSet<String>,
    pub fallbacks: BTreeSet<Fallback>,
}

impl ChangeSet {
    pub fn runs_everything(&self) -> bool {
        self.fallbacks.iter().any(Fallback::runs_everything)
    }

    pub fn absorb(&mut self, other: Self) {
        self.seeds.extend(other.seeds);
        self.shown.extend(other.shown);
        self.ignored.extend(other.ignored);
        self.fallbacks.extend(other.fallbacks);
    }

    pub fn add_unit(&mut self, id: &str) {
        self.seeds.insert(id.to_owned());
        self.shown.insert(id.to_owned());
    }

    pub fn doubt(&mut self, kind: FallbackKind, path: Option<&str>, message: String) {
        self.shown.extend(path.map(str::to_owned));
        self.fallbacks.insert(Fallback { kind, path: path.map(str::to_owned), message });
    }
}

impl View<'_> {
    pub(crate) fn change_set(&self, delta: Delta) -> Result<ChangeSet> {
        let mut set = ChangeSet::default();
        // A file that came or went is shown as itself, and an edited one by its symbols.
        let whole: FxHashSet<&str> =
            delta.files.iter().filter(|it| it.came_or_went).map(|it| &*it.path).collect();
        let shown = |id: &&String| {
            let symbol = id.get(path_of(id).len() + 2..).unwrap_or_default();
            !whole.contains(path_of(id)) && !ids::is_derived(symbol)
        };
        set.shown.extend(delta.units.iter().filter(shown).cloned());
        let by_symbol: FxHashSet<String> =
            set.shown.iter().map(|id| path_of(id).to_owned()).collect();
        for file in &delta.files {
            if self.add_file(&mut set, file)? && !by_symbol.contains(&file.path) {
                set.shown.insert(file.path.clone());
            }
        }
        set.seeds.extend(delta.units);
        Ok(set)
    }

    /// Returns whether the file itself counts as a changed unit.
    fn add_file(&self, set: &mut ChangeSet, file: &ChangedFile) -> Result<bool> {
        let path = file.path.as_str();
        let imported =
            self.imported.as_ref().map(|it| it.ids_of_path(path)).transpose()?.unwrap_or_default();
        imported.iter().for_each(|id| set.add_unit(id));
        let mut known = file.source;
        let mut unneeded = false;
        if let Some(traced) = &self.traced {
            unneeded = traced.present.prober.outputs.contains(path);
            known |= self.add_traced(set, file, unneeded)?;
        }
        // Tests can reach outside the project only by an edge.
        unneeded = unneeded
            || !known && imported.is_empty() && (path.starts_with("../") || is_ignored(path));
        if known || !imported.is_empty() {
            return Ok(known);
        }
        let listing = paths::folders_of(path)
            .take(1)
            .map(|folder| [folder, LISTING].concat())
            .collect::<String>();
        if unneeded {
            set.ignored.insert(path.to_owned());
        } else if self.traced.is_some() && self.graph.find(&listing)?.is_some() {
            // No test was seen to open it, so one that lists it may hand it to native code.
            set.seeds.insert(listing);
            return Ok(true);
        } else {
            let advice = match self.traced {
                Some(_) => {
                    "no test is known to read it, so everything runs; if no test can, have git ignore it"
                }
                None => {
                    "the graph does not have it, so everything runs; add it to the graph's units"
                }
            };
            set.doubt(
                FallbackKind::UnknownPath,
                Some(path),
                format!("{path} changed and {advice}"),
            );
        }
        Ok(false)
    }

    /// Seeds what traces say of a file, and returns whether one has read it or looked for it.
    fn add_traced(&self, set: &mut ChangeSet, file: &ChangedFile, is_output: bool) -> Result<bool> {
        let mut ids = vec![file.path.clone()];
        if !is_output {
            set.seeds.insert(ANY_FILE.to_owned());
            if file.came_or_went {
                ids.push([&file.path, EXISTS].concat());
                ids.extend(
                    paths::folders_of(&file.path).take(1).map(|folder| [folder, LISTING].concat()),
                );
            }
        }
        let mut known = false;
        for id in ids {
            known |= self.graph.find(&id)?.is_some();
            set.seeds.insert(id);
        }
        Ok(known)
    }
}
