//! A suite's graph as it is now: the scan of its sources, with the probes that only Node has.

pub mod configuration;
pub mod context;
pub mod packages;
mod revision;
mod scanning;
pub mod settings;
pub mod test_files;
pub mod tsconfig;

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;
use testwake_ecosystem::scanning::{Scan, Texts, changed_between, last_scan, link_tree, scan};
use testwake_ecosystem::{Discovered, GraphSource, NewTest, Recorded, Stored};
use testwake_graph::Digest;
use testwake_model::ids::{ENVIRONMENT, OPTIONS, PACKAGE};
use testwake_model::{ChangedFile, Result};
use testwake_policy::Runner;
use testwake_project::probes::OwnProbes;
use testwake_project::{Project, paths, tree};

use crate::analysis;
use configuration::FIELDS;
use context::Context;
use packages::NodeModules;
use scanning::Scanner;
use test_files::look_like_tests;

pub struct NodeSource {
    pub project: Project,
    pub runner: Runner,
    /// The runner's folder, from the root. The scan is of the whole project all the same, since a
    /// test may import from anywhere in it.
    pub folder: String,
    pub context: Context,
    pub scan: Scan,
    pub packages: NodeModules,
    /// The test files that the runner has found, if this is its process.
    pub found: Vec<String>,
    /// The fingerprint of `NODE_PATH`.
    pub module_path: Digest,
    scanner: Scanner,
}

pub fn stored(project: &Project, runner: Runner) -> Result<Stored> {
    Ok(Stored {
        platform: Context::last(project, runner)?.map(|context| context.platform),
        layer: last_scan::<Scanner>(project, runner.as_str())?.map(|scan| scan.layer),
    })
}

impl NodeSource {
    pub fn read(
        project: &Project,
        runner: Runner,
        folder: String,
        context: Context,
    ) -> Result<Self> {
        let (root, tree) = (project.root(), tree::read(project)?);
        let (scanner, packages) = Scanner::new(root, &tree, context.settings(root));
        let scan = scan(project, runner.as_str(), &scanner, tree)?;
        let (project, found) = (project.clone(), Vec::new());
        let module_path = packages::module_path(&project.environment());
        Ok(Self { project, runner, folder, context, scan, packages, found, module_path, scanner })
    }

    pub fn settings(&self) -> &analysis::Settings {
        &self.scanner.settings
    }

    /// The project's tsconfig and jsconfig files.
    pub fn tsconfigs(&self) -> impl Iterator<Item = &str> {
        self.scanner.manifest_paths().filter(|path| tsconfig::is_tsconfig(path))
    }

    /// The project's files that are right in `folder`.
    pub fn files_in(&self, folder: &str) -> impl Iterator<Item = &str> {
        let (tree, prefix) = (&self.scan.tree, paths::join(folder, ""));
        let (start, length) = (tree.partition_point(|file| file.path < prefix), prefix.len());
        let later = tree[start..].iter().map(|file| file.path.as_str());
        later
            .take_while(move |path| path.starts_with(&prefix))
            .filter(move |path| !path[length..].contains('/'))
    }

    /// Takes `found` for all the test files that there are, so that no other is guessed to be one.
    pub fn store_uncollected(&self) -> Result<()> {
        let found: FxHashSet<&str> = self.found.iter().map(String::as_str).collect();
        // The program may take a wider folder for the suite's than the runner does.
        let folders = [".", &self.folder].into_iter();
        let guessed =
            folders.flat_map(|folder| look_like_tests(self.runner, &self.scan, folder, &found));
        let others: BTreeSet<&str> = guessed.filter(|path| !found.contains(path)).collect();
        self.project.set(settings::uncollected(self.runner), &others)
    }
}

impl OwnProbes for NodeSource {
    fn probe(&self, id: &str) -> Option<Digest> {
        if let Some(name) = id.strip_prefix(PACKAGE) {
            Some(self.packages.fingerprint(name))
        } else if let Some(path) = id.strip_suffix(FIELDS) {
            let may_bundle = self.runner != Runner::Jest || self.settings().own_resolver;
            Some(configuration::fields(&self.project.root().join(path), may_bundle))
        } else if id.strip_prefix(ENVIRONMENT) == Some("NODE_PATH") {
            Some(self.module_path)
        } else {
            (id == OPTIONS).then_some(self.context.options)
        }
    }

    fn is_probe(&self, id: &str) -> bool {
        id.ends_with(FIELDS)
    }

    fn sets_variable(&self, name: &str) -> bool {
        packages::is_managers_variable(name)
    }
}

impl GraphSource for NodeSource {
    fn platform(&self) -> String {
        self.context.platform.clone()
    }

    fn scan(&self) -> Option<&Scan> {
        Some(&self.scan)
    }

    fn discover(&self, recorded: &Recorded<'_>) -> Result<Discovered> {
        let known: FxHashSet<&str> = recorded.tests.iter().copied().collect();
        let uncollected: BTreeSet<String> =
            self.project.setting(settings::uncollected(self.runner))?.unwrap_or_default();
        let mut files = look_like_tests(self.runner, &self.scan, &self.folder, &known);
        files.retain(|path| !uncollected.contains(*path));
        files.extend(self.found.iter().map(String::as_str));
        let new: BTreeSet<&str> = files.into_iter().filter(|path| !known.contains(path)).collect();
        let new =
            new.into_iter().map(|id| NewTest { id: id.to_owned(), may_have_parameters: false });
        Ok(Discovered { new: new.collect(), ..Discovered::default() })
    }

    fn is_source(&self, path: &str) -> bool {
        analysis::is_source(path)
    }

    fn is_probed(&self, path: &str) -> bool {
        configuration::is_probed(path)
    }

    fn is_derived(&self, symbol: &str) -> bool {
        analysis::ids::is_derived(symbol)
    }

    /// A name also stands for its units with a suffix, such as its declaration.
    fn is_named_by(&self, symbol: &str, typed: &str) -> bool {
        let suffix = symbol.strip_prefix(&typed.replace("::", "."));
        suffix.is_some_and(|suffix| suffix.is_empty() || suffix.starts_with('('))
    }

    fn configured_by(&self, file: &ChangedFile) -> Option<String> {
        configuration::configured_by(self, file)
    }

    fn list_with(&self, path: &str) -> Option<String> {
        Some(analysis::ids::modules_named_like(path))
    }

    fn changed_between(&self, old: &Texts<'_>, new: &Texts<'_>) -> Result<Vec<String>> {
        let sides = [(self.scanner.with(old), old), (self.scanner.with(new), new)];
        changed_between(&self.project, &self.scan, sides)
    }

    fn whole_layer(&self) -> Result<Option<Digest>> {
        let Self { project, runner, scanner, scan, .. } = self;
        let link = |_| link_tree(project, runner.as_str(), scanner, scan.tree.clone(), Some(scan));
        Ok(scan.further_layer.map(link).transpose()?.map(|whole| whole.layer))
    }
}
