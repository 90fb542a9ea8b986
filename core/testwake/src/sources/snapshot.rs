//! A snapshot maps each unit to its fingerprint. Its pages are part of the store's format.

use std::cmp::Ordering;

use serde::{Deserialize, Serialize};
use testwake_graph::{Digest, Page};
use testwake_scan::python::ids;

use super::language::Language;
use super::probes::Salt;
use super::scan::Scan;
use super::tree::TreeFile;
use crate::node::configuration;
use crate::present::Present;
use crate::{Result, Workspace};

/// A source's symbols and their fingerprints, sorted.
pub(crate) type UnitsPage = Vec<(String, u64)>;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct FileEntry {
    pub path: String,
    pub content: Digest,
    pub executable: bool,
    /// The [`UnitsPage`] of a source.
    pub units: Option<Digest>,
}

/// Every file of the tree, sorted by path.
pub(crate) struct Files {
    pub entries: Vec<FileEntry>,
    pub page: Page,
}

impl Files {
    pub fn new(tree: &[TreeFile], scan: &Scan) -> Self {
        // The sources are in the tree's order.
        let mut sources = scan.files.iter().peekable();
        let entry = |file: &TreeFile| FileEntry {
            path: file.path.clone(),
            content: file.content,
            executable: file.stamp.executable,
            units: sources.next_if(|it| it.path == file.path).map(|source| source.units),
        };
        let entries: Vec<FileEntry> = tree.iter().map(entry).collect();
        let page = Page::encode(&entries, entries.iter().filter_map(|it| it.units).collect());
        Self { entries, page }
    }

    pub fn contains(&self, path: &str) -> bool {
        self.entries.binary_search_by(|it| it.path.as_str().cmp(path)).is_ok()
    }

    pub fn has_folder(&self, folder: &str) -> bool {
        let prefix = format!("{folder}/");
        let first = self.entries.get(self.entries.partition_point(|it| it.path < prefix));
        first.is_some_and(|it| it.path.starts_with(&prefix))
    }

    /// The files right in `folder`.
    pub fn within(&self, folder: &str) -> impl Iterator<Item = &str> {
        let prefix = crate::paths::join(folder, "");
        let (start, length) = (self.entries.partition_point(|it| it.path < prefix), prefix.len());
        let below = self.entries[start..].iter().map(|it| it.path.as_str());
        below
            .take_while(move |it| it.starts_with(&prefix))
            .filter(move |it| !it[length..].contains('/'))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Snapshot {
    /// A page of [`FileEntry`]s.
    pub files: Digest,
    pub salt: Salt,
    /// The inputs outside the tree that tests use, with salted hashes, sorted.
    pub probes: Vec<(String, u64)>,
    /// Files that changed while the tests ran, so that nobody knows which text they saw.
    pub doubted: Vec<String>,
}

impl Snapshot {
    pub fn page(&self) -> Page {
        Page::encode(self, vec![self.files])
    }
}

#[derive(Clone, Debug)]
pub(crate) struct ChangedFile {
    pub path: String,
    /// Whether it was added or deleted, or may have been.
    pub came_or_went: bool,
    /// Whether it was parsed, on either side, or probes say what its change does.
    pub source: bool,
}

/// What differs between two states of the project.
#[derive(Clone, Debug, Default)]
pub(crate) struct Delta {
    pub files: Vec<ChangedFile>,
    /// Symbols of sources, and probes.
    pub units: Vec<String>,
}

/// Pairs up two lists that are sorted by key, and gives the pairs that differ.
pub(crate) fn differing<'a, T: PartialEq>(
    mut old: &'a [T],
    mut new: &'a [T],
    key: impl Fn(&T) -> &str,
) -> impl Iterator<Item = (Option<&'a T>, Option<&'a T>)> {
    let pairs = std::iter::from_fn(move || {
        let order = match (old.first(), new.first()) {
            (None, None) => return None,
            (Some(a), Some(b)) => key(a).cmp(key(b)),
            (Some(_), None) => Ordering::Less,
            (None, Some(_)) => Ordering::Greater,
        };
        let left = if order.is_le() { old.split_off_first() } else { None };
        Some((left, if order.is_ge() { new.split_off_first() } else { None }))
    });
    pairs.filter(|(old, new)| old != new)
}

impl Delta {
    pub fn add_symbols(&mut self, path: &str, old: &[(String, u64)], new: &[(String, u64)]) {
        let symbols = differing(old, new, |unit| &unit.0).filter_map(|(old, new)| old.or(new));
        self.units.extend(symbols.map(|(symbol, _)| ids::unit(path, symbol, "")));
    }

    /// Counts a file and all of its units as changed.
    pub fn add_whole(&mut self, workspace: &Workspace, scan: &Scan, path: &str) -> Result<()> {
        let source = scan.file(path);
        self.add_symbols(path, &[], &workspace.units(source.map(|it| it.units))?);
        self.files.push(ChangedFile {
            path: path.to_owned(),
            came_or_went: true,
            source: source.is_some(),
        });
        Ok(())
    }
}

impl Workspace {
    pub(crate) fn units(&self, page: Option<Digest>) -> Result<UnitsPage> {
        Ok(page.map(|page| self.page(page)).transpose()?.unwrap_or_default())
    }

    /// The files of a snapshot, unless they are the same as `today`.
    pub(crate) fn other_files(
        &self,
        old: &Snapshot,
        today: &Files,
    ) -> Result<Option<Vec<FileEntry>>> {
        (old.files != today.page.digest).then(|| self.page(old.files)).transpose()
    }

    pub(crate) fn diff(&self, old: &Snapshot, now: &Present) -> Result<Delta> {
        let Present { files: today, scan, prober, .. } = now;
        let is_probed =
            |path: &str| now.language() == Language::JavaScript && configuration::is_probed(path);
        let mut delta = Delta::default();
        if let Some(entries) = self.other_files(old, today)? {
            for (old, new) in differing(&entries, &today.entries, |entry| &entry.path) {
                let Some(FileEntry { path, units, .. }) = old.or(new) else { continue };
                let (before, after) = (old.and_then(|it| it.units), new.and_then(|it| it.units));
                if before != after {
                    delta.add_symbols(path, &self.units(before)?, &self.units(after)?);
                }
                if old.zip(new).is_some_and(|(old, new)| old.executable != new.executable) {
                    delta.add_whole(self, scan, path)?;
                }
                // A source's units can change with another file, as when an import resolves anew.
                if old.map(|it| it.content) != new.map(|it| it.content) {
                    let came_or_went = old.is_none() || new.is_none();
                    delta.files.push(ChangedFile {
                        path: path.clone(),
                        came_or_went,
                        source: units.is_some() || is_probed(path),
                    });
                }
            }
        }
        for path in &old.doubted {
            delta.add_whole(self, scan, path)?;
        }
        let changed = old.probes.iter().filter(|(id, hash)| prober.hash(id, old.salt) != *hash);
        delta.units.extend(changed.map(|(id, _)| id.clone()));
        Ok(delta)
    }
}
