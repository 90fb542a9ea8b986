//! The ids of a run's inputs as they are stored: without the values of the variables that it read.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use testwake_ecosystem::GraphSource;
use testwake_graph::Layer;
use testwake_model::Result;
use testwake_model::ids::{self, ALL_VARIABLES, CONCEALED, ENVIRONMENT, NAMES_BELOW, PACKAGE};
use testwake_project::concealing::Concealer;
use testwake_project::paths;
use testwake_project::probes::{self, Prober};

use crate::state::Files;

pub struct StoredIds<'a> {
    pub source: &'a dyn GraphSource,
    pub files: &'a Files,
    pub prober: &'a Prober,
    /// All that the run probed, the variables that it read included.
    pub probed: &'a BTreeSet<String>,
}

impl StoredIds<'_> {
    pub fn of(&self, id: &str) -> String {
        if !self.probed.contains(id) && !id.ends_with(NAMES_BELOW) {
            return id.to_owned();
        }
        let (path, aspect) = ids::split_aspect(id);
        let concealed =
            self.prober.concealer.conceal(path, self.public(path), |name| self.was_read(name));
        if concealed == path { id.to_owned() } else { [CONCEALED, &concealed, aspect].concat() }
    }

    /// How much of the start of `path` the project itself spells out.
    fn public(&self, path: &str) -> usize {
        let mut imported = self.source.scan().into_iter().flat_map(|scan| &scan.packages);
        match path.strip_prefix(PACKAGE) {
            Some(name) if imported.any(|package| package == name) => path.len(),
            Some(_) => PACKAGE.len(),
            None if path.starts_with(ENVIRONMENT) || self.files.contains(path) => path.len(),
            None if !ids::has_path(path) => {
                path.find("::").map_or(path.len(), |end| end + "::".len())
            }
            None => {
                let mut folders = [path].into_iter().chain(paths::folders_of(path));
                folders.find(|folder| self.files.has_folder(folder)).map_or(0, str::len)
            }
        }
    }

    /// A variable that nothing read can be in a path only by chance.
    fn was_read(&self, variable: &str) -> bool {
        self.probed.contains(&[ENVIRONMENT, variable].concat())
            || self.probed.contains(ALL_VARIABLES) && probes::is_steady(variable, self.source)
    }
}

/// The concealed ids of a graph, by what they stand for in the present environment.
#[derive(Default)]
pub(crate) struct Revealed {
    by_id: FxHashMap<String, Vec<String>>,
    /// Those whose variable is not set, and which may therefore stand for anything.
    pub unknown: Vec<String>,
}

impl Revealed {
    pub fn new(concealer: &Concealer, traces: &Layer) -> Result<Self> {
        let mut this = Self::default();
        for stored in traces.ids_with_prefix(CONCEALED)? {
            match concealer.reveal(&stored[CONCEALED.len()..]) {
                Some(id) => this.by_id.entry(id).or_default().push(stored.to_owned()),
                None => this.unknown.push(stored.to_owned()),
            }
        }
        Ok(this)
    }

    pub fn stored_as(&self, id: &str) -> &[String] {
        self.by_id.get(id).map_or(&[], Vec::as_slice)
    }
}
