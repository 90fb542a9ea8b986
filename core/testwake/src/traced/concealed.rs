//! The ids of a run's inputs as they are stored: without the values of the variables that it read.

use std::collections::BTreeSet;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use testwake_graph::Layer;
use testwake_scan::python::ids;

use crate::node::configuration::{FIELDS, NAMES};
use crate::present::Present;
use crate::sources::probes::{CONCEALED, ENVIRONMENT, EXISTS, LISTING};
use crate::{Result, paths};

pub(super) struct StoredIds<'a> {
    pub present: &'a Present,
    /// All that the run probed, the variables that it read included.
    pub probes: &'a BTreeSet<String>,
}

impl StoredIds<'_> {
    pub fn of(&self, id: &str) -> String {
        if !self.probes.contains(id) && !id.ends_with(NAMES) {
            return id.to_owned();
        }
        let split = |suffix| Some((id.strip_suffix(suffix)?, suffix));
        let (path, suffix) =
            [EXISTS, LISTING, FIELDS, NAMES].into_iter().find_map(split).unwrap_or((id, ""));
        let concealed =
            self.present.prober.concealer.conceal(path, self.public(path), |it| self.was_read(it));
        if concealed == path { id.to_owned() } else { [CONCEALED, &concealed, suffix].concat() }
    }

    /// How much of the start of `path` the project itself spells out.
    fn public(&self, path: &str) -> usize {
        let Present { files, scan, .. } = self.present;
        match path.strip_prefix(ids::PACKAGE) {
            Some(name) if scan.packages.iter().any(|imported| imported == name) => path.len(),
            Some(_) => ids::PACKAGE.len(),
            None if path.starts_with(ENVIRONMENT) || files.contains(path) => path.len(),
            None => {
                let mut folders = [path].into_iter().chain(paths::folders_of(path));
                folders.find(|folder| files.has_folder(folder)).map_or(0, str::len)
            }
        }
    }

    /// A variable that nothing read can be in a path only by chance.
    fn was_read(&self, variable: &str) -> bool {
        let has = |name: &str| self.probes.contains(&[ENVIRONMENT, name].concat());
        has(variable) || has("*") && self.present.prober.is_steady(variable)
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
    pub fn new(present: &Present, layers: &[Arc<Layer>]) -> Result<Self> {
        let mut this = Self::default();
        for layer in layers {
            for stored in layer.ids_with_prefix(CONCEALED)? {
                match present.prober.concealer.reveal(&stored[CONCEALED.len()..]) {
                    Some(id) => this.by_id.entry(id).or_default().push(stored.to_owned()),
                    None => this.unknown.push(stored.to_owned()),
                }
            }
        }
        Ok(this)
    }

    pub fn stored_as(&self, id: &str) -> &[String] {
        self.by_id.get(id).map_or(&[], Vec::as_slice)
    }
}
