//! What a declared test's pass stands on. Its pages are part of the store's format.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use testwake_graph::{Digest, Page, path_of};

use crate::Result;
use crate::sources::snapshot::{ChangedFile, Delta, differing};
use crate::sources::tree::{Stamp, TreeFile};
use crate::view::View;

/// A path, the hash of its content, and whether it is executable.
type FileEntry = (String, Digest, bool);

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Snapshot {
    /// A page of sorted [`FileEntry`]s.
    pub files: Digest,
    /// The roots of the imported layer and the build's.
    pub layers: Vec<Digest>,
    /// A page of the build's sorted definitions.
    pub definitions: Option<Digest>,
    /// Files and units whose state during the run nobody knows.
    pub doubted_files: Vec<String>,
    pub doubted_units: Vec<String>,
}

impl Snapshot {
    pub fn page(&self) -> Page {
        let children = self.layers.iter().copied().chain(self.definitions).chain([self.files]);
        Page::encode(self, children.collect())
    }
}

/// The project at one moment.
pub(crate) struct Moment {
    pub(super) tree: Vec<TreeFile>,
    entries: Vec<FileEntry>,
    pub(super) files: Page,
    pub(super) snapshot: Snapshot,
}

impl View<'_> {
    pub(crate) fn moment(&self) -> Result<Moment> {
        let mut tree = self.workspace.tree()?;
        tree.retain(|file| !self.is_output(&file.path));
        // A graph may name files that git ignores, or that lie outside the project.
        let mut others = BTreeSet::new();
        for layer in self.declared_layers() {
            let paths = layer.ids_with_prefix("")?.into_iter().map(path_of);
            others
                .extend(paths.filter(|path| {
                    tree.binary_search_by(|it| it.path.as_str().cmp(path)).is_err()
                }));
        }
        for path in others.into_iter().filter(|path| !self.is_output(path)) {
            let location = self.workspace.root().join(path);
            let metadata = self.workspace.on_disk(path).filter(|it| it.is_file());
            tree.extend(
                metadata.map(|it| TreeFile::read(&location, path.to_owned(), Stamp::of(&it))),
            );
        }
        tree.sort_unstable_by(|a, b| a.path.cmp(&b.path));
        let entries: Vec<FileEntry> =
            tree.iter().map(|it| (it.path.clone(), it.content, it.stamp.executable)).collect();
        let files = Page::encode(&entries, Vec::new());
        let snapshot = Snapshot {
            files: files.digest,
            layers: self.declared_layers().map(|it| it.digest()).collect(),
            definitions: self.built.as_ref().map(|it| it.scan.definitions),
            doubted_files: Vec::new(),
            doubted_units: Vec::new(),
        };
        Ok(Moment { tree, entries, files, snapshot })
    }

    pub(super) fn delta(&self, old: &Snapshot, now: &Moment) -> Result<Delta> {
        let mut delta = Delta::default();
        let file = |path: &String, came_or_went| ChangedFile {
            path: path.clone(),
            came_or_went,
            source: false,
        };
        if old.files != now.files.digest {
            let entries: Vec<FileEntry> = self.workspace.page(old.files)?;
            for (old, new) in differing(&entries, &now.entries, |entry| &entry.0) {
                delta
                    .files
                    .extend(old.or(new).map(|it| file(&it.0, old.is_none() || new.is_none())));
            }
        }
        if old.definitions != now.snapshot.definitions {
            let [before, after] =
                [old, &now.snapshot].map(|it| self.workspace.units(it.definitions));
            let (before, after) = (before?, after?);
            let changed =
                differing(&before, &after, |it| &it.0).filter_map(|(old, new)| old.or(new));
            delta.units.extend(changed.map(|it| it.0.clone()));
        }
        delta.files.extend(old.doubted_files.iter().map(|path| file(path, true)));
        delta.units.extend(old.doubted_units.iter().cloned());
        Ok(delta)
    }
}
