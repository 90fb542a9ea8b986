//! Finds and numbers the units that a run's observations stand for.

use std::collections::BTreeSet;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::de::DeserializeOwned;
use testwake_scan::python::ids;

use crate::present::Present;
use crate::sources::probes;
use crate::{Result, Workspace};

/// A source's facts and links, in the types of its language.
pub(crate) struct Source<F, L> {
    pub facts: F,
    pub links: L,
}

pub(crate) struct Naming<'a, F, L> {
    workspace: &'a Workspace,
    present: &'a Present,
    sources: FxHashMap<String, Rc<Source<F, L>>>,
    numbers: FxHashMap<String, u32>,
    /// For a source, the units that loading it brings in, once they have been asked for.
    pub closures: FxHashMap<String, Rc<FxHashSet<u32>>>,
    /// Each unit's id, at the index of its number.
    pub ids: Vec<String>,
    /// The units that are files outside the tree, or other probes.
    pub probes: BTreeSet<String>,
}

impl<'a, F: DeserializeOwned, L: DeserializeOwned> Naming<'a, F, L> {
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
        symbols: impl FnOnce(&Source<F, L>) -> Vec<String>,
    ) -> Result<Vec<u32>> {
        Ok(match self.source(path)? {
            Some(source) => symbols(&source).iter().map(|it| self.symbol(path, it)).collect(),
            None => vec![self.file(path)],
        })
    }

    pub fn one_within(&mut self, path: &str, symbol: &str) -> Result<Vec<u32>> {
        self.within(path, |_| vec![symbol.to_owned()])
    }

    pub fn source(&mut self, path: &str) -> Result<Option<Rc<Source<F, L>>>> {
        let Some(file) = self.present.scan.file(path) else { return Ok(None) };
        if !self.sources.contains_key(path) {
            let (facts, links) =
                (self.workspace.page(file.facts)?, self.workspace.page(file.links)?);
            self.sources.insert(path.to_owned(), Rc::new(Source { facts, links }));
        }
        Ok(self.sources.get(path).cloned())
    }
}
