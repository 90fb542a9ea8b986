//! Turns changed files into changed units, and decides which paths are known, ignored or in doubt.

use std::collections::{BTreeMap, BTreeSet};

use globset::{Glob, GlobSet};
use rustc_hash::FxHashSet;
use testwake_graph::path_of;
use testwake_policy::Review;

use crate::node::configuration;
use crate::runners::Widening;
use crate::sources::language::Language;
use crate::sources::probes::{ANY_FILE, EXISTS, LISTING};
use crate::sources::snapshot::{ChangedFile, Delta};
use crate::view::View;
use crate::{Fallback, FallbackKind, Result, paths};

/// What no test is taken to read unless an edge says so.
const IGNORED_BY_DEFAULT: [&str; 5] = [
    "**/*.{md,markdown,rst,adoc}",
    "**/{README,LICENSE,LICENCE,COPYING,NOTICE,AUTHORS,CHANGELOG,CHANGES,CONTRIBUTING}",
    "**/{README,LICENSE,LICENCE,COPYING,NOTICE,AUTHORS,CHANGELOG,CHANGES,CONTRIBUTING}.txt",
    "**/.gitignore",
    "**/.testwake/**",
];

pub(super) fn is_ignored(view: &View<'_>, path: &str) -> bool {
    let globs = view.workspace.default_ignores.get_or_init(|| {
        let globs = IGNORED_BY_DEFAULT.map(|it| Glob::new(it).expect("the defaults are valid"));
        GlobSet::new(globs).expect("the defaults are valid")
    });
    globs.is_match(path)
}

#[derive(Default)]
pub(crate) struct ChangeSet {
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
    /// Tests that a doubt selects, and the components whose tests are among them.
    pub doubted: BTreeSet<String>,
    pub components: BTreeSet<String>,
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
        self.paths.extend(other.paths);
        self.doubted.extend(other.doubted);
        for (rule, paths) in other.rules {
            self.rules.entry(rule).or_default().extend(paths);
        }
    }

    /// Adds what a build system knows besides its graph.
    pub fn widen(&mut self, widening: &Widening) {
        widening.changed.iter().for_each(|id| self.add_unit(id));
        let explained = |it: &Fallback| {
            it.kind == FallbackKind::UnknownPath
                && it.path.as_ref().is_some_and(|path| widening.explained.contains(path))
        };
        self.fallbacks.retain(|it| !explained(it));
        for doubt in &widening.doubts {
            let kind =
                if doubt.runs_everything { FallbackKind::Build } else { FallbackKind::Widened };
            self.fallbacks.insert(Fallback {
                kind,
                path: doubt.path.clone(),
                message: doubt.message.clone(),
            });
        }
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
        set.fallbacks.extend(self.resolved.doubts.iter().cloned());
        // A file that came or went is shown as itself, and an edited one by its symbols.
        let whole: FxHashSet<&str> =
            delta.files.iter().filter(|it| it.came_or_went).map(|it| &*it.path).collect();
        let shown = |id: &&String| {
            let symbol = id.get(path_of(id).len() + 2..).unwrap_or_default();
            !whole.contains(path_of(id))
                && !self.traced.as_ref().is_some_and(|it| it.present.language().is_derived(symbol))
        };
        set.shown.extend(delta.units.iter().filter(shown).cloned());
        let by_symbol: FxHashSet<String> =
            set.shown.iter().map(|id| path_of(id).to_owned()).collect();
        for file in &delta.files {
            if self.add_file(&mut set, file)? && !by_symbol.contains(&file.path) {
                set.shown.insert(file.path.clone());
            }
        }
        delta.units.iter().for_each(|unit| self.resolved.add_misses(&mut set, unit));
        set.seeds.extend(delta.units);
        Ok(set)
    }

    /// Returns whether the file itself counts as a changed unit.
    fn add_file(&self, set: &mut ChangeSet, file: &ChangedFile) -> Result<bool> {
        let path = file.path.as_str();
        let mut declared = false;
        for layer in self.declared_layers() {
            for id in layer.ids_of_path(path)? {
                declared = true;
                set.add_unit(id);
            }
        }
        let is_ours = self.is_output(path);
        let review = if is_ours { Review::default() } else { self.review(set, path) };
        set.paths.extend((!is_ours).then(|| path.to_owned()));
        let is_output = is_ours
            || self.traced.as_ref().is_some_and(|it| it.present.prober.outputs.contains(path));
        if !is_output && !review.settled {
            set.seeds.insert(ANY_FILE.to_owned());
        }
        let traced = self.traced.is_some() && self.add_traced(set, file, is_output)?;
        if traced || file.source || declared {
            return Ok(traced || file.source);
        }
        let listing = [paths::folders_of(path).next().unwrap_or("."), LISTING].concat();
        // Tests can reach outside the project only by an edge.
        let unneeded =
            is_output || review.ignored || path.starts_with("../") || is_ignored(self, path);
        if !unneeded && self.traced.is_some() && self.graph.find(&listing)?.is_some() {
            // No test was seen to open it, so one that lists it may hand it to native code.
            set.seeds.insert(listing);
            return Ok(true);
        }
        let is_mapped = review.settled && !review.rules.is_empty();
        if is_mapped || review.unreviewed.is_some() || path == self.policy.path {
            return Ok(true);
        }
        if unneeded || review.settled {
            set.ignored.insert(path.to_owned());
        } else if !self.doubt_components(set, path)? {
            let advice = match (&self.traced, &self.built) {
                (Some(_), _) => {
                    "no test is known to read it, so everything runs; if no test can, add it to `ignore_globs` or .gitignore"
                }
                (_, Some(_)) => {
                    "the build does not name it, so everything runs; add it to a rule, to `ignore_globs` or to .gitignore"
                }
                _ => "the graph does not have it, so everything runs; add it to the graph's units",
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
        if !is_output && file.came_or_went {
            ids.push([&file.path, EXISTS].concat());
            ids.extend(
                paths::folders_of(&file.path).take(1).map(|folder| [folder, LISTING].concat()),
            );
        }
        let present = self.traced.as_ref().map(|it| it.present);
        if let Some(now) = present.filter(|it| it.language() == Language::JavaScript) {
            ids.extend(configuration::configured_by(now.runner, file, &now.files));
            let is_named = !is_output && file.came_or_went;
            set.seeds.extend(configuration::named_by(&file.path).filter(|_| is_named));
        }
        if let Some(revealed) = self.traced.as_ref().map(|it| &it.revealed) {
            let named = configuration::named_by(&file.path).filter(|_| file.came_or_went);
            set.seeds.extend(named.flat_map(|id| revealed.stored_as(&id)).cloned());
            set.seeds.extend(revealed.unknown.iter().cloned());
            ids.extend(Vec::from_iter(ids.iter().flat_map(|id| revealed.stored_as(id)).cloned()));
        }
        let mut known = false;
        for id in ids {
            known |= self.graph.find(&id)?.is_some();
            set.seeds.insert(id);
        }
        Ok(known)
    }
}
