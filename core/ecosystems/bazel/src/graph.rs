//! Turns Bazel's targets into a graph.

mod repositories;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use testwake_ecosystem::Setup;
use testwake_ecosystem::describing::BuildGraph;
use testwake_graph::Digest;
use testwake_model::ids::ANY_FILE;
use testwake_model::{Error, OpaqueFile, Result};
use testwake_project::paths;

use crate::configuration::read_text;
use crate::listing::{Listing, is_extension};
use crate::outline::{Outline, TOOLCHAINS, short};
use crate::program::{Installation, Program};
use crate::targets::{Kind, Targets};
use crate::workspace::Workspace;
use crate::{configuration, labels, listing, outline};

const CONFIGURATION: &str = "<configuration>";
const VERSION: &str = "<bazel version>";
const USER_OPTIONS: &str = "<user's bazelrc>";
const UNCACHED: &str = "<undeclared inputs>";

/// Names a graph file that the aspect wrote, whose edges are those of one configuration.
const ASPECT_GRAPH: &str = "TESTWAKE_BAZEL_GRAPH";

pub(crate) struct Described {
    pub graph: BuildGraph,
    pub notes: Notes,
    pub watched: Vec<String>,
}

/// What the consequences of a change are worked out from.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Notes {
    pub outline: Outline,
    /// The files that configure Bazel or its external repositories.
    pub configuration: BTreeSet<String>,
    /// By name.
    pub packages: BTreeMap<String, Package>,
    /// Each repository that Bazel has fetched, with its folder.
    pub fetched: Vec<(String, String)>,
    /// All that an outline depends on, besides a [`Listing`].
    surroundings: Digest,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Package {
    /// Its BUILD file, and what that loads.
    pub files: BTreeSet<String>,
    /// Its targets, and those that something looks for in it in vain.
    pub labels: BTreeSet<String>,
}

impl Notes {
    /// What the outline of the workspace with this listing is kept under.
    pub fn key(&self, listing: &Listing) -> Digest {
        Digest::of_value(&(listing.digest, self.surroundings))
    }
}

pub(crate) fn aspect_edges() -> Result<Vec<(String, String)>> {
    #[derive(Deserialize)]
    struct Edge {
        from: String,
        to: String,
    }
    #[derive(Deserialize)]
    struct Exported {
        edges: Vec<Edge>,
    }
    let Some(file) = std::env::var_os(ASPECT_GRAPH).map(PathBuf::from) else {
        return Ok(Vec::new());
    };
    let bytes = std::fs::read(&file).map_err(Error::io(&file))?;
    let exported: Exported = serde_json::from_slice(&bytes).map_err(|error| {
        let name = file.display();
        Error::Runner(format!("{ASPECT_GRAPH} names {name}, which is no graph file: {error}"))
    })?;
    let node = |id: &str| labels::repaired(id);
    Ok(exported.edges.iter().map(|edge| (node(&edge.from), node(&edge.to))).collect())
}

struct Grapher<'a> {
    root: &'a Path,
    installation: &'a Installation,
    targets: &'a Targets,
    graph: BuildGraph,
    edges: BTreeSet<(String, String)>,
    notes: Notes,
    watched: BTreeSet<String>,
}

pub(crate) fn describe(setup: &Setup, listing: &Listing) -> Result<Described> {
    let (program, workspace) = (Program(setup), Workspace::of(setup));
    let root = workspace.folder.as_path();
    let (installation, targets) = (program.installation()?, program.targets()?);
    let (graph, edges, notes, watched) = Default::default();
    let mut grapher = Grapher {
        root,
        installation: &installation,
        targets: &targets,
        graph,
        edges,
        notes,
        watched,
    };
    grapher.notes.outline = Outline::of(root, &targets);
    grapher.add_targets();
    grapher.add_tests();
    grapher.add_configuration(setup);
    grapher.add_packages();
    grapher.add_transitions();
    grapher.edges.extend(aspect_edges()?);
    grapher.drop_unused_outside_files();

    let Grapher { mut graph, edges, mut notes, watched, .. } = grapher;
    let watched = Vec::from_iter(watched);
    let (release, options) = (Digest::of_value(&installation.release), program.user_options());
    notes.surroundings = Digest::of_value(&(
        (release, options, format!("{:?}", setup.settings.program)),
        listing::digest_of_paths(root, &Vec::from_iter(notes.configuration.iter().cloned())),
    ));
    graph.definitions.extend(notes.outline.definitions.clone());
    graph
        .definitions
        .extend([(VERSION.into(), short(release)), (USER_OPTIONS.into(), short(options))]);
    graph.edges = Vec::from_iter(edges);
    graph.known = Vec::from_iter(notes.outline.files.iter().cloned());
    graph.files = graph.known.len();
    graph.outputs = Vec::from_iter(listing.outputs.iter().cloned());
    Ok(Described { graph, notes, watched })
}

impl Grapher<'_> {
    fn edge(&mut self, from: &str, to: &str) {
        self.edges.insert((from.to_owned(), to.to_owned()));
    }

    fn widening(&mut self, unit: &str, message: impl Into<String>) {
        self.graph.widenings.push((unit.to_owned(), message.into()));
    }

    /// Where a file really is, from the workspace, unless Bazel downloaded or made it.
    fn real(&self, location: &Path) -> Option<String> {
        self.installation.local(location).map(|real| paths::relative(self.root, &real))
    }

    fn add_targets(&mut self) {
        let targets = self.targets;
        let mut read = BTreeMap::new();
        for (label, target) in &targets.0 {
            if matches!(target.kind, Kind::Source(_) | Kind::Package { .. }) {
                continue;
            }
            if labels::in_main(label).is_none() {
                self.graph.definitions.push((label.clone(), short(target.definition)));
            }
            for input in &target.inputs {
                let Some((Kind::Source(location) | Kind::Package { location, .. }, groups)) =
                    targets.0.get(input).map(|source| (&source.kind, &source.inputs))
                else {
                    self.edge(label, input);
                    continue;
                };
                let files = read.entry(input).or_insert_with(|| self.add_source(input, location));
                files.iter().chain(groups).for_each(|to| self.edge(label, to));
            }
        }
    }

    /// Returns the paths that a source's label stands for.
    fn add_source(&mut self, label: &str, location: &Path) -> Vec<String> {
        let Some(path) = labels::path(label).or_else(|| self.real(location)) else {
            return Vec::new();
        };
        if labels::in_main(label).is_none() && !path.starts_with("../") {
            // Its repository may glob a folder that `.bazelignore` hides.
            self.watched.extend(path.rsplit_once('/').map(|(folder, _)| folder.to_owned()));
        }
        let files = outline::files_of(self.root, path);
        for file in &files {
            if let Some(real) = self.real(&self.root.join(file)) {
                self.edge(file, &real);
            }
        }
        files
    }

    fn add_tests(&mut self) {
        let targets = self.targets;
        for test in targets.tests() {
            self.graph.tests.push(test.to_owned());
            self.edge(test, CONFIGURATION);
            self.edge(test, TOOLCHAINS);
            if targets.rule(test).is_some_and(|rule| rule.has_tag("external")) {
                self.edge(test, UNCACHED);
                self.edge(UNCACHED, ANY_FILE);
            }
        }
        self.widening(UNCACHED, "tests tagged `external` run on any change");
        outline::toolchains(targets).into_iter().for_each(|label| self.edge(TOOLCHAINS, label));
        self.widening(
            TOOLCHAINS,
            "a toolchain or platform is affected, and any test may use it, so every test runs",
        );
        let stated = targets.rules().flat_map(|(_, rule)| &rule.stated_externals);
        for label in BTreeSet::from_iter(stated.filter(|&label| !targets.0.contains_key(label))) {
            let message = "`bazel query` cannot load it, so the tests behind it run on any change";
            self.edge(label, ANY_FILE);
            self.widening(label, format!("{label}: {message}"));
            self.graph.opaque.push(OpaqueFile::new(label, message));
        }
    }

    fn add_packages(&mut self) {
        for (label, target) in &self.targets.0 {
            let (Kind::Package { loads, .. }, Some((name, _))) =
                (&target.kind, labels::in_main(label))
            else {
                continue;
            };
            let files =
                loads.iter().chain([label]).filter_map(|loaded| labels::path(loaded)).collect();
            self.notes.packages.insert(name.to_owned(), Package { files, ..Package::default() });
        }
        let ends = self.edges.iter().map(|(_, to)| to).chain(self.notes.outline.definitions.keys());
        for label in ends {
            let package =
                labels::in_main(label).and_then(|(name, _)| self.notes.packages.get_mut(name));
            package.map(|package| package.labels.insert(label.clone()));
        }
        // The base is made by replacing files, which a link would bypass.
        for file in self.loaded_files() {
            if let Some(real) = self.real(&self.root.join(&file)).filter(|real| *real != file) {
                self.edge(CONFIGURATION, &real);
                self.notes.configuration.insert(real);
            }
        }
    }

    /// Each selection reads the outside files that the graph names, and a tool's may be large.
    fn drop_unused_outside_files(&mut self) {
        let mut pending = self.graph.tests.clone();
        let mut used = BTreeSet::new();
        while let Some(node) = pending.pop() {
            if used.insert(node.clone()) {
                let edges = self.edges.range((node.clone(), String::new())..);
                pending
                    .extend(edges.take_while(|(from, _)| *from == node).map(|(_, to)| to.clone()));
            }
        }
        self.edges.retain(|(from, to)| !to.starts_with("../") || used.contains(from));
    }

    fn loaded_files(&self) -> BTreeSet<String> {
        self.notes.packages.values().flat_map(|package| &package.files).cloned().collect()
    }

    /// A transition can point a label flag at any target that its file names.
    fn add_transitions(&mut self) {
        let targets = self.targets;
        let is_flag = |label: &&String| {
            targets.rule(label).is_some_and(|rule| rule.class.starts_with("label_"))
        };
        for file in self.loaded_files().iter().filter(|file| is_extension(file)) {
            let text = read_text(&self.root.join(file));
            if text.contains("transition(") {
                let named = configuration::words(&text).filter(|word| word.contains("//"));
                let named = named.filter_map(|word| configuration::label_in_main(word, ""));
                let named: BTreeSet<_> =
                    named.filter(|label| targets.rule(label).is_some()).collect();
                for flag in named.iter().filter(is_flag) {
                    named.iter().for_each(|label| self.edge(flag, label));
                }
            }
        }
    }
}
