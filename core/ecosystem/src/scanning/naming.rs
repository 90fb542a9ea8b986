//! Finds the units of a scan that a tracer's observations stand for.

use std::rc::Rc;

use rustc_hash::FxHashMap;
use serde::de::DeserializeOwned;
use testwake_model::{Observation, Result, Traces, ids};
use testwake_project::Project;

use super::Scan;

/// A source's facts and links, in the types of its language.
pub struct Source<F, L> {
    pub facts: F,
    pub links: L,
}

pub struct Naming<'a, F, L> {
    project: &'a Project,
    scan: &'a Scan,
    sources: FxHashMap<String, Rc<Source<F, L>>>,
    pub traces: Traces,
}

impl<'a, F: DeserializeOwned, L: DeserializeOwned> Naming<'a, F, L> {
    pub fn new(project: &'a Project, scan: &'a Scan, traces: Traces) -> Self {
        Self { project, scan, sources: FxHashMap::default(), traces }
    }

    pub fn unit(&mut self, id: &str) -> u32 {
        self.traces.unit(id)
    }

    pub fn symbol(&mut self, path: &str, symbol: &str) -> u32 {
        self.unit(&ids::unit(path, symbol))
    }

    pub fn file(&mut self, path: &str) -> u32 {
        self.traces.number(Observation::Read(path.to_owned()))
    }

    /// Some units of a source, or the whole file if it was not analysed.
    pub fn within(
        &mut self,
        path: &str,
        symbols: impl FnOnce(&Source<F, L>) -> Vec<String>,
    ) -> Result<Vec<u32>> {
        Ok(match self.source(path)? {
            Some(source) => symbols(&source).iter().map(|name| self.symbol(path, name)).collect(),
            None => vec![self.file(path)],
        })
    }

    pub fn one_within(&mut self, path: &str, symbol: &str) -> Result<Vec<u32>> {
        self.within(path, |_| vec![symbol.to_owned()])
    }

    pub fn source(&mut self, path: &str) -> Result<Option<Rc<Source<F, L>>>> {
        let Some(file) = self.scan.file(path) else { return Ok(None) };
        if !self.sources.contains_key(path) {
            let (facts, links) = (self.project.page(file.facts)?, self.project.page(file.links)?);
            self.sources.insert(path.to_owned(), Rc::new(Source { facts, links }));
        }
        Ok(self.sources.get(path).cloned())
    }
}
