//! Gives JavaScript's analysis what it needs to know of the project.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use testwake_ecosystem::scanning::{Analysis, Linked, LinkedFile, Revision, Scan, Texts};
use testwake_graph::{Digest, Page};
use testwake_model::Result;
use testwake_project::tree::TreeFile;
use testwake_project::{Project, paths};

use super::packages::NodeModules;
use crate::analysis::{self, Dialect, Facts, Index, Settings, Source};

#[derive(Clone)]
pub struct Scanner {
    root: String,
    /// Sorted, and each followed by a NUL. One text costs less than thousands.
    paths: String,
    manifests: Vec<(String, String)>,
    links: Vec<(String, String)>,
    pub settings: Settings,
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

impl Scanner {
    /// The analysis of `tree`, and the packages that are installed for it.
    pub fn new(root: &Path, tree: &[TreeFile], settings: Settings) -> (Self, NodeModules) {
        let all = || tree.iter().map(|it| it.path.as_str());
        let read = |path: &str| text(&std::fs::read(root.join(path)).unwrap_or_default());
        let manifests = all().filter(|it| analysis::is_manifest(it));
        let manifests: Vec<_> = manifests.map(|it| (it.to_owned(), read(it))).collect();
        let folders = manifests.iter().map(|(path, _)| paths::folder_of(path));
        let modules = NodeModules::new(root, folders);
        let this = Self {
            root: root.to_string_lossy().into_owned(),
            paths: all().flat_map(|it| [it, "\0"]).collect(),
            manifests,
            links: modules.links(),
            settings,
        };
        (this, modules)
    }

    pub fn manifest_paths(&self) -> impl Iterator<Item = &str> {
        self.manifests.iter().map(|(path, _)| path.as_str())
    }

    fn with_project<T>(&self, work: impl FnOnce(&analysis::Project<'_>) -> T) -> T {
        let paths: Vec<&str> = self.paths.split_terminator('\0').collect();
        let Self { root, manifests, links, settings, .. } = self;
        work(&analysis::Project { root, paths: &paths, manifests, links, settings })
    }

    /// The same project, with some files as a git revision has them.
    pub fn with(&self, texts: &Texts<'_>) -> Self {
        let mut paths: BTreeSet<&str> = self.paths.split_terminator('\0').collect();
        let mut manifests = self.manifests.clone();
        for (path, bytes) in texts {
            manifests.retain(|it| it.0 != *path);
            let manifest = bytes.as_deref().filter(|_| analysis::is_manifest(path));
            manifests.extend(manifest.map(|it| (path.to_string(), text(it))));
            match bytes {
                Some(_) => paths.insert(path),
                None => paths.remove(path),
            };
        }
        manifests.sort_unstable();
        Self {
            paths: paths.into_iter().flat_map(|it| [it, "\0"]).collect(),
            manifests,
            ..self.clone()
        }
    }
}

impl Analysis for Scanner {
    type Facts = Facts;
    type Links = analysis::LinkedFile;

    const VERSION: u32 = 6;
    const REVISES: bool = true;

    fn is_source(path: &str) -> bool {
        analysis::is_source(path)
    }

    fn inputs(&self) -> Digest {
        Digest::of_value(&(&self.paths, &self.manifests, &self.links, &self.settings))
    }

    fn only_adds_files(&self, project: &Project, scan: &Scan) -> Result<bool> {
        let Some(index) = scan.index else { return Ok(false) };
        let seen = project.page::<Index>(index)?.paths;
        let (known, added): (Vec<&str>, Vec<&str>) =
            self.paths.split_terminator('\0').partition(|path| seen.has(path));
        let paths = known.into_iter().flat_map(|path| [path, "\0"]).collect();
        Ok(Self { paths, ..self.clone() }.inputs() == scan.inputs
            && !added.iter().any(|path| seen.would_notice(path)))
    }

    fn dialect(path: &str) -> u8 {
        Dialect::of(path).map_or(u8::MAX, |it| it as u8)
    }

    fn extract(path: &str, bytes: &[u8]) -> Facts {
        analysis::extract(bytes, Dialect::of(path).unwrap_or(Dialect::JavaScript))
    }

    fn opaque(error: String, bytes: &[u8]) -> Facts {
        Facts::opaque(error, bytes)
    }

    fn error(facts: &Facts) -> Option<String> {
        facts.error.clone()
    }

    fn link(&self, sources: &[(&str, &Facts)]) -> Linked<Self::Links> {
        let sources: Vec<_> = sources.iter().map(|&(path, facts)| Source { path, facts }).collect();
        let analysis::Linked { ids, edges, files, packages, index } =
            self.with_project(|project| analysis::link(&sources, project));
        let split = |mut links: analysis::LinkedFile| LinkedFile {
            units: std::mem::take(&mut links.units),
            notes: Vec::new(),
            links,
        };
        let (files, index) = (files.into_iter().map(split).collect(), Page::encode(&index, vec![]));
        Linked { ids, edges, files, global_units: Vec::new(), packages, index: Some(index) }
    }

    fn revision(
        &self,
        project: &Project,
        scan: &Scan,
        edits: &BTreeMap<u32, &Facts>,
    ) -> Result<Option<Revision>> {
        self.with_project(|files| super::revision::revision(project, scan, files, edits))
    }
}
