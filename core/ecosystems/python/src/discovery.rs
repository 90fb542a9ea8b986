//! Tells tests from the names and the text of files, for as long as pytest has not seen them.
//!
//! The plugin runs whatever pytest finds. This is for callers outside pytest, so that they list new
//! tests and no ids that it would refuse.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};
use testwake_ecosystem::scanning::{Scan, SourceFile};
use testwake_ecosystem::{CollectedFile, Discovered, NewTest, Recorded};
use testwake_graph::{Digest, Page, path_of};
use testwake_model::{Result, differing};
use testwake_project::{Project, Setting};

use crate::analysis::{Facts, ids, is_test_file};

/// The files that look like tests, and that a run of the whole suite did not take.
pub const UNCOLLECTED: Setting = Setting::of_suite("pytest uncollected");

/// The test functions of this many files are worth a page of their own, to spare reading their facts.
const LISTED_TOGETHER: usize = 32;
const FUNCTIONS_CACHE: &str = "test functions ";

/// A file's test functions, sorted, each with whether it takes arguments.
type Functions = Vec<(String, bool)>;

/// Whether `path` is below `folder`. Both are from the root.
pub fn is_within(folder: &str, path: &str) -> bool {
    folder == "." || path.strip_prefix(folder).is_some_and(|rest| rest.starts_with('/'))
}

/// `Class.name` for the test `file::Class::name[parameters]`.
pub fn symbol_of(test: &str) -> String {
    let name = testwake_model::ids::symbol_of(test);
    name.split(['[', '@']).next().unwrap_or_default().replace("::", ".")
}

fn test_files<'s>(scan: &'s Scan, folder: &str) -> impl Iterator<Item = &'s SourceFile> {
    scan.files.iter().filter(move |file| is_test_file(&file.path) && is_within(folder, &file.path))
}

/// Takes all the test files that pytest `found` when it looked everywhere in `folder`.
pub fn remember_test_files(
    project: &Project,
    scan: &Scan,
    folder: &str,
    found: &[String],
) -> Result<()> {
    let found: FxHashSet<&String> = found.iter().collect();
    let paths = test_files(scan, folder).map(|file| &file.path);
    project.set(UNCOLLECTED, &BTreeSet::from_iter(paths.filter(|path| !found.contains(path))))
}

/// A test file that is new, or differs from what pytest last collected.
struct EditedFile {
    /// Only for a file with recorded tests.
    facts: Option<Facts>,
    functions: Functions,
    /// The symbols that differ from its last collection.
    changed: FxHashSet<String>,
}

impl EditedFile {
    /// Whether a recorded test's function is gone, or may now have other parameters.
    fn rules_out(&self, test: &str) -> bool {
        let Some(facts) = &self.facts else { return false };
        let symbol = symbol_of(test);
        let is_function = symbol.rsplit('.').take(1).any(|name| name.starts_with("test"));
        let is_redeclared = || {
            self.changed.contains(&[&symbol, ids::DECLARATION].concat())
                && self.functions.iter().any(|(name, _)| *name == symbol)
        };
        is_function && facts.lacks_test(&symbol) || test.ends_with(']') && is_redeclared()
    }
}

pub fn discover(
    project: &Project,
    scan: &Scan,
    folder: &str,
    recorded: &Recorded<'_>,
) -> Result<Discovered> {
    let edited = edited_files(project, scan, folder, recorded)?;
    let (mut discovered, mut known) = (Discovered::default(), FxHashSet::default());
    for &test in recorded.tests {
        match edited.get(path_of(test)) {
            Some(file) if file.rules_out(test) => _ = discovered.gone.insert(test.to_owned()),
            Some(_) => _ = known.insert((path_of(test), symbol_of(test))),
            None => {}
        }
    }
    for (path, file) in edited {
        for (symbol, may_have_parameters) in file.functions {
            let id = [path, "::", &symbol.replace('.', "::")].concat();
            if !known.contains(&(path, symbol)) {
                discovered.new.push(NewTest { id, may_have_parameters });
            }
        }
    }
    Ok(discovered)
}

fn edited_files<'s>(
    project: &Project,
    scan: &'s Scan,
    folder: &str,
    recorded: &Recorded<'_>,
) -> Result<BTreeMap<&'s str, EditedFile>> {
    // A file has one collection for each filter.
    let mut collected: FxHashMap<&str, Vec<&CollectedFile>> = FxHashMap::default();
    for file in recorded.collected {
        collected.entry(&file.path).or_default().push(file);
    }
    let uncollected: BTreeSet<String> = project.setting(UNCOLLECTED)?.unwrap_or_default();
    let (mut edited, mut pages) = (BTreeMap::new(), Vec::new());
    for source in scan.files.iter().filter(|file| is_test_file(&file.path)) {
        let path = source.path.as_str();
        let changed = match collected.get(path).map_or(&[][..], Vec::as_slice) {
            all if all.iter().any(|old| old.content == Some(source.content)) => continue,
            [] if uncollected.contains(path) || !is_within(folder, path) => continue,
            [] => FxHashSet::default(),
            [.., last] => {
                let (old, new) = (project.units(last.units)?, project.units(Some(source.units))?);
                let pairs = differing(&old, &new, |(symbol, _)| symbol);
                pairs.filter_map(|(_, new)| new).map(|(symbol, _)| symbol.clone()).collect()
            }
        };
        let start = [path, "::"].concat();
        let first = recorded.tests.partition_point(|test| **test < *start);
        let has_tests = recorded.tests.get(first).is_some_and(|test| path_of(test) == path);
        let facts = has_tests.then(|| project.page(source.facts)).transpose()?;
        edited.insert(path, EditedFile { facts, functions: Vec::new(), changed });
        pages.push(source.facts);
    }
    for (file, functions) in edited.values_mut().zip(test_functions(project, &pages)?) {
        file.functions = functions;
    }
    Ok(edited)
}

/// The test functions in each of these pages of facts.
fn test_functions(project: &Project, pages: &[Digest]) -> Result<Vec<Functions>> {
    let is_worth_caching = pages.len() >= LISTED_TOGETHER;
    let name = format!("{FUNCTIONS_CACHE}{}", Digest::of_value(&pages));
    if is_worth_caching && let Some(page) = project.cached(&name)? {
        return project.page(page);
    }
    let functions = |&page: &Digest| -> Result<Functions> {
        let facts: Facts = project.page(page)?;
        Ok(facts.tests().into_iter().map(|(name, takes)| (name.to_owned(), takes)).collect())
    };
    let listed = pages.iter().map(functions).collect::<Result<Vec<_>>>()?;
    if is_worth_caching {
        let page = Page::encode(&listed, Vec::new());
        project.cache(FUNCTIONS_CACHE, &name, page.digest, [&page])?;
    }
    Ok(listed)
}
