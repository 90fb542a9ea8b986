//! The languages of traced runners, and what a scan needs of each one's analysis.

use std::collections::BTreeMap;

use serde::Serialize;
use serde::de::DeserializeOwned;
use testwake_graph::{Digest, Page};
use testwake_scan::javascript;
use testwake_scan::python::{self, Watch};

use super::revision::Revision;
use super::scan::Scan;
use super::snapshot::UnitsPage;
use crate::{Result, Runner, Workspace};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Language {
    Python,
    JavaScript,
}

impl Language {
    pub fn of(runner: Runner) -> Self {
        if runner == Runner::Pytest { Self::Python } else { Self::JavaScript }
    }

    pub fn is_source(self, path: &str) -> bool {
        match self {
            Self::Python => path.ends_with(".py"),
            Self::JavaScript => javascript::is_source(path),
        }
    }

    /// Whether a symbol is bookkeeping, which a list of changes for people can leave out.
    pub fn is_derived(self, symbol: &str) -> bool {
        match self {
            Self::Python => python::ids::is_derived(symbol),
            Self::JavaScript => javascript::ids::is_derived(symbol),
        }
    }

    /// The version of its analysis.
    pub fn analysis(self) -> u32 {
        match self {
            Self::Python => python::ANALYSIS,
            Self::JavaScript => javascript::ANALYSIS,
        }
    }
}

pub(crate) trait Analysis: Sync {
    type Facts: Serialize + DeserializeOwned + Send + Sync;
    /// What recording needs to know of a linked file.
    type Links: Serialize;

    /// The hash of all that linking reads besides the sources.
    fn inputs(&self) -> Digest {
        Digest::default()
    }

    /// Files of one dialect and one content have the same facts.
    fn dialect(_path: &str) -> u8 {
        0
    }

    fn extract(path: &str, bytes: &[u8]) -> Self::Facts;

    fn opaque(error: String, bytes: &[u8]) -> Self::Facts;

    fn error(facts: &Self::Facts) -> Option<String>;

    fn link(&self, sources: &[(&str, &Self::Facts)]) -> Linked<Self::Links>;

    /// Whether [`Self::revision`] can succeed.
    const REVISES: bool = false;

    /// What new facts do to a scan with the same [`Self::inputs`], unless that takes a whole link.
    fn revision(
        &self,
        _workspace: &Workspace,
        _scan: &Scan,
        _edits: &BTreeMap<u32, &Self::Facts>,
    ) -> Result<Option<Revision>> {
        Ok(None)
    }
}

pub(crate) struct Linked<L> {
    pub ids: Vec<String>,
    /// Dependent and dependency, as indexes into `ids`.
    pub edges: Vec<(u32, u32)>,
    /// One for each source, in order.
    pub files: Vec<LinkedFile<L>>,
    pub hooks: u64,
    pub packages: Vec<String>,
    /// See [`Scan::index`].
    pub index: Option<Page>,
}

pub(crate) struct LinkedFile<L> {
    pub units: UnitsPage,
    pub watches: Vec<Watch>,
    pub links: L,
}

pub(crate) struct Python;

impl Analysis for Python {
    type Facts = python::Facts;
    type Links = python::LinkedFile;

    fn extract(_path: &str, bytes: &[u8]) -> Self::Facts {
        python::extract(bytes)
    }

    fn opaque(error: String, bytes: &[u8]) -> Self::Facts {
        python::Facts::opaque(error, bytes)
    }

    fn error(facts: &Self::Facts) -> Option<String> {
        facts.error.clone()
    }

    fn link(&self, sources: &[(&str, &Self::Facts)]) -> Linked<Self::Links> {
        let sources: Vec<_> =
            sources.iter().map(|&(path, facts)| python::Source { path, facts }).collect();
        let python::Linked { ids, edges, files, hooks, packages } = python::link(&sources);
        let split = |mut links: python::LinkedFile| LinkedFile {
            units: std::mem::take(&mut links.units),
            watches: std::mem::take(&mut links.watches),
            links,
        };
        Linked {
            ids,
            edges,
            files: files.into_iter().map(split).collect(),
            hooks,
            packages,
            index: None,
        }
    }
}
