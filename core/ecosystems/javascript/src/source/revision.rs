//! Works out what some edits do to a stored scan of JavaScript, reading only what they concern.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::OnceLock;

use parking_lot::Mutex;
use testwake_ecosystem::scanning::{Relinked, Revision, Scan};
use testwake_graph::Page;
use testwake_model::{Error, Result, Units};
use testwake_project::Project;

use crate::analysis::{self, Earlier, Facts};

/// A scan whose pages are read when they are first asked for.
struct Stored<'a> {
    project: &'a Project,
    scan: &'a Scan,
    facts: Vec<OnceLock<Box<Facts>>>,
    units: Vec<OnceLock<Units>>,
    /// After this, nothing that was read counts.
    failure: Mutex<Option<Error>>,
}

impl Stored<'_> {
    fn unless_failed<T>(&self, read: Result<T>) -> Option<T> {
        read.map_err(|error| *self.failure.lock() = Some(error)).ok()
    }
}

impl Earlier for Stored<'_> {
    fn lacks(&self, file: u32) -> bool {
        self.scan.files[file as usize].is_new()
    }

    fn facts(&self, file: u32) -> &Facts {
        let load = || self.unless_failed(self.project.page(self.scan.files[file as usize].facts));
        let lost = || Box::new(Facts::opaque(String::new(), &[]));
        self.facts[file as usize].get_or_init(|| load().unwrap_or_else(lost))
    }

    fn units(&self, file: u32) -> &[(String, u64)] {
        let read = || self.scan.files[file as usize].read_units(self.project);
        self.units[file as usize].get_or_init(|| self.unless_failed(read()).unwrap_or_default())
    }
}

/// `None` if the edits need a whole link.
pub(super) fn revision(
    project: &Project,
    scan: &Scan,
    files: &analysis::Project<'_>,
    edits: &BTreeMap<u32, &Facts>,
) -> Result<Option<Revision>> {
    let stored = Stored {
        project,
        scan,
        facts: scan.files.iter().map(|_| OnceLock::new()).collect(),
        units: scan.files.iter().map(|_| OnceLock::new()).collect(),
        failure: Mutex::default(),
    };
    let revise = |(&file, new): (&u32, &&Facts)| {
        let mut units = stored.units(file).to_vec();
        let is_revised =
            !stored.lacks(file) && analysis::revise(stored.facts(file), new, &mut units);
        is_revised.then_some((file, units))
    };
    let revision = match edits.iter().map(revise).collect() {
        Some(units) => Some(Revision { units, relinked: None }),
        None => relink(&stored, files, edits)?,
    };
    stored.failure.into_inner().map_or(Ok(revision), Err)
}

fn relink(
    stored: &Stored<'_>,
    files: &analysis::Project<'_>,
    edits: &BTreeMap<u32, &Facts>,
) -> Result<Option<Revision>> {
    let Some(index) = stored.scan.index else { return Ok(None) };
    let sources: Vec<&str> = stored.scan.files.iter().map(|it| it.path.as_str()).collect();
    let relinked = analysis::relink(&sources, files, &stored.project.page(index)?, stored, edits);
    let Some(analysis::Relinked { index, files, exports, added, removed, packages }) = relinked
    else {
        return Ok(None);
    };
    let (mut units, mut links) = (BTreeMap::new(), Vec::new());
    for (file, mut linked) in files {
        units.insert(file, std::mem::take(&mut linked.units));
        links.push((file, Page::encode(&linked, Vec::new())));
    }
    for (file, symbol, fingerprint) in exports {
        let units = match units.entry(file) {
            Entry::Occupied(it) => it.into_mut(),
            Entry::Vacant(it) => it.insert(stored.units(file).to_vec()),
        };
        if let Err(at) = units.binary_search_by(|it| it.0.cmp(&symbol)) {
            units.insert(at, (symbol, fingerprint));
        }
    }
    let index = Page::encode(&index, Vec::new());
    Ok(Some(Revision {
        units,
        relinked: Some(Relinked { index, links, added, removed, packages }),
    }))
}
