//! The project as a file system in memory, for the resolver.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use oxc_resolver::{FileMetadata, FileSystem, ResolveError};
use rustc_hash::FxHashMap;

use super::paths::Sought;
use crate::analysis::Project;

enum Entry {
    Folder,
    /// With its text, if it is a manifest.
    File(String),
    /// To an absolute path.
    Link(String),
}

#[derive(Clone, Default)]
pub(super) struct Disk {
    entries: Arc<FxHashMap<String, Entry>>,
    /// With a final `/`.
    root: Arc<str>,
    sought: Arc<Sought>,
}

/// The root without a final `/`, so that `/` and a relative path can be appended.
pub(super) fn root_of(project: &Project<'_>) -> String {
    project.root.replace('\\', "/").trim_end_matches('/').to_owned()
}

impl Disk {
    /// It notes in `sought` each path that is asked for in vain.
    pub fn of(project: &Project<'_>, sought: Arc<Sought>) -> Self {
        let (root, mut entries) = (root_of(project), FxHashMap::default());
        let absolute = |path: &str| format!("{root}/{path}").trim_end_matches('/').to_owned();
        let files = project.paths.iter().map(|&path| (path, Entry::File(String::new())));
        let manifests = project.manifests.iter().map(|it| (&*it.0, Entry::File(it.1.clone())));
        let links = project.links.iter().map(|it| (&*it.0, Entry::Link(absolute(&it.1))));
        for (path, entry) in files.chain(manifests).chain(links) {
            let path = absolute(path);
            for (slash, _) in path.rmatch_indices('/') {
                if entries.contains_key(&path[..slash]) {
                    break;
                }
                entries.insert(path[..slash].to_owned(), Entry::Folder);
            }
            entries.insert(path, entry);
        }
        Self { entries: Arc::new(entries), root: format!("{root}/").into(), sought }
    }

    /// The real path and the entry, following links in the last name only if `follow`.
    fn find(&self, path: &Path, follow: bool) -> io::Result<(String, &Entry)> {
        let mut path = path.to_string_lossy().replace('\\', "/").trim_end_matches('/').to_owned();
        // As many links as Linux follows.
        for _ in 0..40 {
            let ends = path.rmatch_indices('/').map(|it| it.0);
            let mut known = [path.len()]
                .into_iter()
                .chain(ends)
                .filter_map(|end| self.entries.get(&path[..end]).map(|entry| (end, entry)));
            match known.next() {
                Some((end, Entry::Link(target))) if follow || end < path.len() => {
                    path = [target, &path[end..]].concat();
                }
                Some((end, entry)) if end == path.len() => return Ok((path, entry)),
                _ => break,
            }
        }
        if let Some(path) = path.strip_prefix(&*self.root) {
            self.sought.note_absent(path);
        }
        Err(io::ErrorKind::NotFound.into())
    }

    fn describe(&self, path: &Path, follow: bool) -> io::Result<FileMetadata> {
        Ok(match self.find(path, follow)?.1 {
            Entry::File(_) => FileMetadata::new(true, false, false),
            Entry::Folder => FileMetadata::new(false, true, false),
            Entry::Link(_) => FileMetadata::new(false, false, true),
        })
    }
}

impl FileSystem for Disk {
    fn new() -> Self {
        Self::default()
    }

    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        self.read_to_string(path).map(String::into_bytes)
    }

    fn read_to_string(&self, path: &Path) -> io::Result<String> {
        match self.find(path, true)?.1 {
            Entry::File(text) => Ok(text.clone()),
            _ => Err(io::ErrorKind::IsADirectory.into()),
        }
    }

    fn metadata(&self, path: &Path) -> io::Result<FileMetadata> {
        self.describe(path, true)
    }

    fn symlink_metadata(&self, path: &Path) -> io::Result<FileMetadata> {
        self.describe(path, false)
    }

    fn read_link(&self, path: &Path) -> Result<PathBuf, ResolveError> {
        match self.find(path, false)?.1 {
            Entry::Link(target) => Ok(target.into()),
            _ => Err(io::Error::from(io::ErrorKind::InvalidInput).into()),
        }
    }

    fn canonicalize(&self, path: &Path) -> io::Result<PathBuf> {
        Ok(self.find(path, true)?.0.into())
    }
}
