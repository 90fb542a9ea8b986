//! Gives JavaScript's analysis what it needs to know of the project.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use testwake_graph::{Digest, Page};
use testwake_scan::javascript::{self, Dialect, Facts, Project, Settings, Source};

use super::packages::NodeModules;
use super::{ROOT, in_json};
use crate::present::Context;
use crate::sources::language::{Analysis, Linked, LinkedFile};
use crate::sources::relink::Texts;
use crate::sources::revision::Revision;
use crate::sources::scan::Scan;
use crate::sources::tree::TreeFile;
use crate::{Result, Workspace, paths};

#[derive(Clone)]
pub(crate) struct JavaScript {
    root: String,
    /// Sorted, and each followed by a NUL. One text costs less than thousands.
    paths: String,
    manifests: Vec<(String, String)>,
    links: Vec<(String, String)>,
    settings: Settings,
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

impl JavaScript {
    /// The analysis of `tree`, and the packages that are installed for it.
    pub fn new(root: &Path, tree: &[TreeFile], context: &Context) -> (Self, NodeModules) {
        let all = || tree.iter().map(|it| it.path.as_str());
        let read = |path: &str| text(&std::fs::read(root.join(path)).unwrap_or_default());
        let manifests = all().filter(|it| javascript::is_manifest(it));
        let manifests: Vec<_> = manifests.map(|it| (it.to_owned(), read(it))).collect();
        let folders = manifests.iter().filter_map(|it| paths::folders_of(&it.0).next());
        let modules = NodeModules::new(root, folders);
        let settings = serde_json::from_str(&context.settings.replace(ROOT, &in_json(root)));
        let this = Self {
            root: root.to_string_lossy().into_owned(),
            paths: all().flat_map(|it| [it, "\0"]).collect(),
            manifests,
            links: modules.links(),
            settings: settings.unwrap_or_default(),
        };
        (this, modules)
    }

    fn with_project<T>(&self, work: impl FnOnce(&Project<'_>) -> T) -> T {
        let paths: Vec<&str> = self.paths.split_terminator('\0').collect();
        let Self { root, manifests, links, settings, .. } = self;
        work(&Project { root, paths: &paths, manifests, links, settings })
    }

    /// The same project, with some files as a git revision has them.
    pub fn with(&self, texts: &Texts<'_>) -> Self {
        let mut paths: BTreeSet<&str> = self.paths.split_terminator('\0').collect();
        let mut manifests = self.manifests.clone();
        for (path, bytes) in texts {
            manifests.retain(|it| it.0 != *path);
            let manifest = bytes.as_deref().filter(|_| javascript::is_manifest(path));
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

impl Analysis for JavaScript {
    type Facts = Facts;
    type Links = javascript::LinkedFile;

    fn inputs(&self) -> Digest {
        Digest::of_value(&(&self.paths, &self.manifests, &self.links, &self.settings))
    }

    fn dialect(path: &str) -> u8 {
        Dialect::of(path).map_or(u8::MAX, |it| it as u8)
    }

    fn extract(path: &str, bytes: &[u8]) -> Facts {
        javascript::extract(bytes, Dialect::of(path).unwrap_or(Dialect::JavaScript))
    }

    fn opaque(error: String, bytes: &[u8]) -> Facts {
        Facts::opaque(error, bytes)
    }

    fn error(facts: &Facts) -> Option<String> {
        facts.error.clone()
    }

    fn link(&self, sources: &[(&str, &Facts)]) -> Linked<Self::Links> {
        let sources: Vec<_> = sources.iter().map(|&(path, facts)| Source { path, facts }).collect();
        let javascript::Linked { ids, edges, files, packages, index } =
            self.with_project(|project| javascript::link(&sources, project));
        let split = |mut links: javascript::LinkedFile| LinkedFile {
            units: std::mem::take(&mut links.units),
            watches: Vec::new(),
            links,
        };
        let (files, index) = (files.into_iter().map(split).collect(), Page::encode(&index, vec![]));
        Linked { ids, edges, files, hooks: 0, packages, index: Some(index) }
    }

    const REVISES: bool = true;

    fn revision(
        &self,
        workspace: &Workspace,
        scan: &Scan,
        edits: &BTreeMap<u32, &Facts>,
    ) -> Result<Option<Revision>> {
        self.with_project(|project| super::revision::revision(workspace, scan, project, edits))
    }
}
