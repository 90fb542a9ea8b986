//! Finds and numbers the units that a run's observations stand for.

use std::collections::BTreeSet;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};
use testwake_scan::python::{Facts, LinkedFile, ids};

use crate::present::Present;
use crate::sources::probes;
use crate::{Result, Workspace, paths};

pub(super) struct Source {
    pub facts: Facts,
    pub links: LinkedFile,
}

pub(super) struct Naming<'a> {
    workspace: &'a Workspace,
    present: &'a Present,
    sources: FxHashMap<String, Rc<Source>>,
    numbers: FxHashMap<String, u32>,
    closures: FxHashMap<String, Rc<FxHashSet<u32>>>,
    /// Each unit's id, at the index of its number.
    pub ids: Vec<String>,
    /// The units that are files outside the tree, or other probes.
    pub probes: BTreeSet<String>,
}

/// The `conftest.py` files that apply to `file`, present or not.
pub(super) fn conftests(file: &str) -> impl Iterator<Item = String> {
    paths::folders_of(file).map(|folder| paths::join(folder, "conftest.py"))
}

impl<'a> Naming<'a> {
    pub fn new(workspace: &'a Workspace, present: &'a Present) -> Self {
        let (sources, numbers, closures, ids, probes) = Default::default();
        Self { workspace, present, sources, numbers, closures, ids, probes }
    }

    pub fn unit(&mut self, id: &str) -> u32 {
        if let Some(&number) = self.numbers.get(id) {
            return number;
        }
        if probes::is_probe(id) {
            self.probes.insert(id.to_owned());
        }
        self.numbers.insert(id.to_owned(), self.ids.len() as u32);
        self.ids.push(id.to_owned());
        self.ids.len() as u32 - 1
    }

    pub fn symbol(&mut self, path: &str, symbol: &str) -> u32 {
        self.unit(&ids::unit(path, symbol, ""))
    }

    pub fn file(&mut self, path: &str) -> u32 {
        if !self.present.files.contains(path) {
            self.probes.insert(path.to_owned());
        }
        self.unit(path)
    }

    /// Some units of a source, or the whole file if it was not analysed.
    pub fn within(
        &mut self,
        path: &str,
        symbols: impl FnOnce(&Source) -> Vec<String>,
    ) -> Result<Vec<u32>> {
        Ok(match self.source(path)? {
            Some(source) => symbols(&source).iter().map(|it| self.symbol(path, it)).collect(),
            None => vec![self.file(path)],
        })
    }

    pub fn one_within(&mut self, path: &str, symbol: &str) -> Result<Vec<u32>> {
        self.within(path, |_| vec![symbol.to_owned()])
    }

    pub fn binding(&mut self, path: &str, name: &str) -> Result<Vec<u32>> {
        self.within(path, |source| source.facts.binding(name))
    }

    /// The `<top level>` units of all that importing `path` runs.
    pub fn closure(&mut self, path: &str) -> Result<Rc<FxHashSet<u32>>> {
        if !self.closures.contains_key(path) {
            let (mut loaded, mut stack) = (FxHashSet::default(), vec![path.to_owned()]);
            while let Some(path) = stack.pop() {
                if let Some(source) = self.source(&path)?
                    && loaded.insert(self.symbol(&path, ids::TOP_LEVEL))
                {
                    stack.extend(source.links.loads.iter().cloned());
                }
            }
            self.closures.insert(path.to_owned(), Rc::new(loaded));
        }
        Ok(self.closures[path].clone())
    }

    pub fn source(&mut self, path: &str) -> Result<Option<Rc<Source>>> {
        let Some(file) = self.present.scan.file(path) else { return Ok(None) };
        if !self.sources.contains_key(path) {
            let (facts, links) =
                (self.workspace.page(file.facts)?, self.workspace.page(file.links)?);
            self.sources.insert(path.to_owned(), Rc::new(Source { facts, links }));
        }
        Ok(self.sources.get(path).cloned())
    }
}
