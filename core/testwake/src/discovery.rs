//! Tells tests from the names and the text of files, for as long as the runner has not seen them.
//!
//! The plugin runs whatever it finds. This is for the front ends outside the runner, so that they
//! list new tests and no ids that it would refuse.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};
use testwake_graph::{Digest, Page, path_of};
use testwake_scan::python::{self, Facts, ids};
use testwake_store::{Collection, TestRow};

use crate::present::Present;
use crate::runners::is_node_test_file;
use crate::sources::snapshot::differing;
use crate::{Result, Runner, Workspace};

/// Names the files that look like tests, and that a run of the whole suite did not take.
fn uncollected_key(runner: Runner) -> String {
    format!("{} uncollected", runner.as_str())
}

/// What follows the first dot of a name such as `cart.check.js`.
fn double_extension(path: &str) -> Option<&str> {
    let (_, rest) = path.rsplit('/').next()?.split_once('.')?;
    rest.contains('.').then_some(rest)
}

/// The sources that the runner's default patterns take, or that are named as `known` tests are.
fn look_like_tests<'p, 'k>(
    present: &'p Present,
    known: impl Iterator<Item = &'k str>,
) -> impl Iterator<Item = &'p str> {
    let endings: FxHashSet<&str> = known.filter_map(double_extension).collect();
    present.scan.files.iter().map(|it| it.path.as_str()).filter(move |path| match present.runner {
        Runner::Pytest => python::is_test_file(path),
        runner => {
            is_node_test_file(runner, path)
                || double_extension(path).is_some_and(|it| endings.contains(it))
        }
    })
}

/// `Class.name` for the test `file::Class::name[parameters]`.
pub(crate) fn symbol_of(test: &str) -> String {
    let name = test.get(path_of(test).len() + 2..).unwrap_or_default();
    name.split(['[', '@']).next().unwrap_or_default().replace("::", ".")
}

/// The test functions of this many files are worth a page of their own, to spare reading their facts.
const LISTED_TOGETHER: usize = 32;
const FUNCTIONS_HEAD: &str = "test functions ";

struct EditedFile {
    /// Only for a file with recorded tests.
    facts: Option<Facts>,
    /// The test functions, each with whether it takes arguments.
    functions: Vec<(String, bool)>,
    /// The symbols that differ from its last collection.
    changed: FxHashSet<String>,
}

pub(crate) struct EditedFiles<'s>(BTreeMap<&'s str, EditedFile>);

impl EditedFiles<'_> {
    /// Whether a recorded test's function is gone, or may now have other parameters.
    pub fn rules_out(&self, test: &str) -> bool {
        let Some(file @ EditedFile { facts: Some(facts), .. }) = self.0.get(path_of(test)) else {
            return false;
        };
        let symbol = symbol_of(test);
        let is_function = symbol.rsplit('.').take(1).any(|name| name.starts_with("test"));
        let redeclared = || file.changed.contains(&[&symbol, ids::DECLARATION].concat());
        is_function && facts.lacks_test(&symbol)
            || test.ends_with(']') && redeclared() && file.functions.iter().any(|it| it.0 == symbol)
    }

    /// The ids, without parameters, of the test functions that none of `known` belongs to, each with
    /// whether it takes arguments.
    pub fn new_tests<'k>(&self, known: impl Iterator<Item = &'k str>) -> Vec<(String, bool)> {
        let here = known.filter(|id| self.0.contains_key(path_of(id)));
        let known: FxHashSet<_> = here.map(|id| (path_of(id), symbol_of(id))).collect();
        let mut ids = Vec::new();
        for (&path, file) in &self.0 {
            for (symbol, takes_arguments) in &file.functions {
                if file.facts.is_none() || !known.contains(&(path, symbol.clone())) {
                    ids.push(([path, "::", &symbol.replace('.', "::")].concat(), *takes_arguments));
                }
            }
        }
        ids
    }
}

impl Workspace {
    /// Takes all the test files that the runner found.
    pub(crate) fn remember_test_files(&self, present: &Present, found: &[String]) -> Result<()> {
        let found: FxHashSet<&str> = found.iter().map(String::as_str).collect();
        let files = look_like_tests(present, found.iter().copied());
        let passed_over: BTreeSet<&str> = files.filter(|it| !found.contains(it)).collect();
        self.set(&uncollected_key(present.runner), &passed_over)
    }

    fn uncollected(&self, runner: Runner) -> Result<BTreeSet<String>> {
        Ok(self.setting(&uncollected_key(runner))?.unwrap_or_default())
    }

    /// The test files of a Node runner that are not among `known`.
    pub(crate) fn new_test_files<'k>(
        &self,
        present: &Present,
        known: impl Iterator<Item = &'k str>,
    ) -> Result<Vec<String>> {
        let known: FxHashSet<&str> = known.collect();
        let uncollected = self.uncollected(present.runner)?;
        let guessed = look_like_tests(present, known.iter().copied());
        let files = guessed.filter(|it| !uncollected.contains(*it));
        let files = files.chain(present.candidates.iter().map(String::as_str));
        let new: BTreeSet<&str> = files.filter(|it| !known.contains(it)).collect();
        Ok(new.into_iter().map(str::to_owned).collect())
    }

    pub(crate) fn edited_test_files<'s>(
        &self,
        collections: &[Collection],
        recorded: &[TestRow],
        present: &'s Present,
    ) -> Result<EditedFiles<'s>> {
        let Present { files, scan, .. } = present;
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
        let uncollected = self.uncollected(present.runner)?;
        let (mut edited, mut pages) = (BTreeMap::new(), Vec::new());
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
            let start = [path, "::"].concat();
            let first = recorded.partition_point(|it| it.id < start);
            let has_tests = recorded.get(first).is_some_and(|it| path_of(&it.id) == path);
            let facts = has_tests.then(|| self.page(source.facts)).transpose()?;
            edited.insert(path, EditedFile { facts, functions: Vec::new(), changed });
            pages.push(source.facts);
        }
        for (file, functions) in edited.values_mut().zip(self.test_functions(&pages)?) {
            file.functions = functions;
        }
        Ok(EditedFiles(edited))
    }

    /// The sorted test functions of each of these pages of facts.
    fn test_functions(&self, pages: &[Digest]) -> Result<Vec<Vec<(String, bool)>>> {
        let (store, head) =
            (self.store()?, format!("{FUNCTIONS_HEAD}{}", Digest::of_value(&pages)));
        if let Some(page) =
            (pages.len() >= LISTED_TOGETHER).then(|| store.head(&head)).transpose()?.flatten()
        {
            return self.page(page);
        }
        let functions = |&page: &Digest| {
            let facts: Facts = self.page(page)?;
            Ok(Vec::from_iter(
                facts.tests().into_iter().map(|(name, takes)| (name.to_owned(), takes)),
            ))
        };
        let listed = pages.iter().map(functions).collect::<Result<Vec<_>>>()?;
        if pages.len() >= LISTED_TOGETHER {
            let page = Page::encode(&listed, Vec::new());
            store.write(|writer| {
                writer.put([&page])?;
                writer.drop_heads(FUNCTIONS_HEAD, 0)?;
                writer.set_head(&head, page.digest)
            })?;
        }
        Ok(listed)
    }
}
