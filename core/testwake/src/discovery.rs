//! Tells a test file's tests from its text, for as long as pytest has not collected it as it is.
//!
//! The plugin runs whatever it finds. This is for the front ends outside pytest, so that they list
//! new tests and no ids that pytest would refuse.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};
use testwake_graph::path_of;
use testwake_scan::python::{self, Facts, ids};
use testwake_store::Collection;

use crate::sources::scan::Scan;
use crate::sources::snapshot::{Files, differing};
use crate::{Result, Workspace};

/// Test files that a run of the whole suite did not collect.
pub(crate) const UNCOLLECTED: &str = "uncollected";

/// `Class.name` for the test `file::Class::name[parameters]`.
pub(crate) fn symbol_of(test: &str) -> String {
    let name = test.get(path_of(test).len() + 2..).unwrap_or_default();
    name.split(['[', '@']).next().unwrap_or_default().replace("::", ".")
}

struct EditedFile {
    facts: Facts,
    /// The symbols that differ from its last collection.
    changed: FxHashSet<String>,
}

pub(crate) struct EditedFiles<'s>(BTreeMap<&'s str, EditedFile>);

impl EditedFiles<'_> {
    /// Whether a recorded test's function is gone, or may now have other parameters.
    pub fn rules_out(&self, test: &str) -> bool {
        let Some(file) = self.0.get(path_of(test)) else { return false };
        let symbol = symbol_of(test);
        let is_function = symbol.rsplit('.').take(1).any(|name| name.starts_with("test"));
        let redeclared = || file.changed.contains(&[&symbol, ids::DECLARATION].concat());
        is_function && file.facts.lacks_test(&symbol)
            || test.ends_with(']') && redeclared() && file.facts.tests().contains(&symbol.as_str())
    }

    /// The ids, without parameters, of the test functions that none of `known` belongs to.
    pub fn new_tests<'k>(&self, known: impl Iterator<Item = &'k str>) -> Vec<String> {
        let here = known.filter(|id| self.0.contains_key(path_of(id)));
        let known: FxHashSet<_> = here.map(|id| (path_of(id), symbol_of(id))).collect();
        let mut ids = Vec::new();
        for (&path, file) in &self.0 {
            let new = file
                .facts
                .tests()
                .into_iter()
                .filter(|&it| !known.contains(&(path, it.to_owned())));
            ids.extend(new.map(|symbol| format!("{path}::{}", symbol.replace('.', "::"))));
        }
        ids
    }
}

impl Workspace {
    pub(crate) fn edited_test_files<'s>(
        &self,
        collections: &[Collection],
        files: &Files,
        scan: &'s Scan,
    ) -> Result<EditedFiles<'s>> {
        let mut current = FxHashSet::default();
        let mut collected_units = FxHashMap::default();
        for digest in collections.iter().map(|it| it.pass.snapshot).collect::<BTreeSet<_>>() {
            let old = self.other_files(&self.page(digest)?, files)?;
            let old = old.as_ref().unwrap_or(&files.entries);
            for path in collections
                .iter()
                .filter(|it| it.pass.snapshot == digest)
                .map(|it| it.file.as_str())
            {
                let entry =
                    old.binary_search_by(|it| it.path.as_str().cmp(path)).ok().map(|at| &old[at]);
                if entry.map(|it| it.content) == scan.file(path).map(|it| it.content) {
                    current.insert(path);
                }
                collected_units.insert(path, entry.and_then(|it| it.units));
            }
        }
        let uncollected: BTreeSet<String> = self.setting(UNCOLLECTED)?.unwrap_or_default();
        let mut edited = BTreeMap::new();
        for source in scan.files.iter().filter(|it| python::is_test_file(&it.path)) {
            let (path, before) = (source.path.as_str(), collected_units.get(source.path.as_str()));
            if current.contains(path) || before.is_none() && uncollected.contains(path) {
                continue;
            }
            let mut changed = FxHashSet::default();
            if let Some(&before) = before {
                let (old, new) = (self.units(before)?, self.units(Some(source.units))?);
                changed.extend(
                    differing(&old, &new, |it| &it.0)
                        .filter_map(|(_, new)| new)
                        .map(|it| it.0.clone()),
                );
            }
            edited.insert(path, EditedFile { facts: self.page(source.facts)?, changed });
        }
        Ok(EditedFiles(edited))
    }
}
