//! The stored graph of a build system, described again whenever its stamp changes.

use std::hash::BuildHasher;
use std::sync::Arc;

use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Serialize};
use testwake_graph::{Builder, Digest, Label, Layer, Origin, Page, TestSpec};
use testwake_model::ids::DEFAULT_COMPONENT;
use testwake_model::{Error, OpaqueFile, Result, Widening};
use testwake_project::{Project, paths};

use super::describer::{BuildGraph, Change, Describer};
use crate::setup::Setup;

/// Only a cache, so another version of testwake starts afresh.
const HEAD: &str = concat!("build ", env!("CARGO_PKG_VERSION"));

const SETTINGS: &str = "<runner settings>";

/// A [`BuildGraph`] as the store keeps it.
#[derive(Serialize, Deserialize)]
pub struct StoredGraph {
    stamp: Digest,
    pub layer: Digest,
    /// A page of sorted ids and hashes.
    pub definitions: Digest,
    pub widenings: Vec<(String, String)>,
    outputs: Vec<String>,
    pub files: usize,
    pub opaque: Vec<OpaqueFile>,
    pub notes: Vec<u8>,
}

pub struct Build {
    pub graph: StoredGraph,
    pub layer: Arc<Layer>,
    /// Whether it was described just now.
    pub is_fresh: bool,
    /// How the graph lags behind the sources.
    pub lag: Widening,
    /// Why the build tree cannot be read. The graph is then the last one known.
    pub failure: Option<String>,
}

impl StoredGraph {
    /// The suite's last graph, which may be stale.
    pub fn last(project: &Project) -> Result<Option<Self>> {
        let page = if project.has_store() { project.cached(HEAD)? } else { None };
        page.map(|page| project.page(page)).transpose()
    }

    /// Whether the suite's last graph has this file, as an input or as an output.
    pub fn has_path(project: &Project, path: &str) -> bool {
        let has = |graph: Self| -> Result<bool> {
            Ok(graph.is_output(path) || !project.layer(graph.layer)?.ids_of_path(path)?.is_empty())
        };
        Self::last(project).ok().flatten().is_some_and(|graph| has(graph).unwrap_or(false))
    }

    fn is_output(&self, path: &str) -> bool {
        let is_listed =
            |path: &str| self.outputs.binary_search_by(|output| output.as_str().cmp(path)).is_ok();
        is_listed(path) || paths::folders_of(path).any(is_listed)
    }
}

impl Build {
    pub fn read(project: &Project, setup: &Setup, describer: &dyn Describer) -> Result<Self> {
        let (graph, is_fresh, lag, failure) = match refresh(project, setup, describer) {
            Ok((graph, is_fresh)) => {
                let lag = or_everything(describer.staleness(&graph.notes))?;
                (graph, is_fresh, lag, None)
            }
            Err(error) => {
                let failure = Some(error.to_string());
                let lag = or_everything(Err(error))?;
                let empty = || store(project, Digest::default(), BuildGraph::default());
                (StoredGraph::last(project)?.map_or_else(empty, Ok)?, false, lag, failure)
            }
        };
        Ok(Self { layer: project.layer(graph.layer)?, graph, is_fresh, lag, failure })
    }

    pub fn is_output(&self, path: &str) -> bool {
        self.graph.is_output(path)
    }

    pub fn consequences(&self, describer: &dyn Describer, change: &Change<'_>) -> Result<Widening> {
        match self.failure {
            None => or_everything(describer.consequences(&self.graph.notes, change)),
            Some(_) => Ok(Widening::default()),
        }
    }
}

/// Makes every test depend on how the manifest builds and starts it, so that a pass under one
/// manifest's settings does not vouch for another's.
fn add_settings(graph: &mut BuildGraph, setup: &Setup) {
    let settings = &setup.settings;
    let commands = [&settings.program, &settings.build, &settings.run];
    let commands = commands.map(|command| command.as_ref().map(|argv| &argv.0));
    let mut digest =
        Digest::of_value(&(setup.kind.as_str(), commands, setup.usual_args(), &settings.dir));
    if let Some(each) = &settings.each {
        digest = Digest::of_value(&(digest, &each.0));
    }
    graph.definitions.push((SETTINGS.into(), FxBuildHasher.hash_one(digest.to_string())));
    graph.edges.extend(graph.tests.iter().map(|test| (test.clone(), SETTINGS.into())));
    let message = "the runner's program, commands or arguments differ from those that tests passed under, so they run";
    graph.widenings.push((SETTINGS.into(), message.into()));
}

/// Only a failure of our own store stops a selection.
fn or_everything(widening: Result<Widening>) -> Result<Widening> {
    widening.or_else(|error| match error {
        Error::Store(_) => Err(error),
        _ => Ok(Widening::everything(None, format!("everything runs: {error}"))),
    })
}

fn refresh(
    project: &Project,
    setup: &Setup,
    describer: &dyn Describer,
) -> Result<(StoredGraph, bool)> {
    let settings = format!("{:?}", setup.usual_settings());
    let stamp = Digest::of_value(&(setup.kind, &setup.build_dir, settings, describer.stamp()?));
    if let Some(last) = StoredGraph::last(project)?.filter(|last| last.stamp == stamp) {
        return Ok((last, false));
    }
    project.progress("reading the build", 0, 0);
    let mut graph = describer.describe()?;
    add_settings(&mut graph, setup);
    Ok((store(project, stamp, graph)?, true))
}

fn store(project: &Project, stamp: Digest, graph: BuildGraph) -> Result<StoredGraph> {
    let BuildGraph {
        tests,
        edges,
        known,
        mut definitions,
        widenings,
        mut outputs,
        files,
        opaque,
        notes,
    } = graph;
    let mut builder = Builder::default();
    for test in &tests {
        builder.test(test, DEFAULT_COMPONENT, TestSpec::default());
    }
    for id in known.iter().chain(definitions.iter().map(|(id, _)| id)) {
        builder.unit(id, DEFAULT_COMPONENT);
    }
    for (from, to) in edges.iter().filter(|(from, to)| from != to) {
        let [from, to] = [from, to].map(|id| builder.unit(id, DEFAULT_COMPONENT));
        builder.edge(from, to, Label::plain(Origin::Static));
    }
    let built = project.finish_layer(builder, StoredGraph::last(project)?.map(|last| last.layer));
    definitions.sort_unstable();
    outputs.sort_unstable();
    let definitions = Page::encode(&definitions, Vec::new());
    let stored = StoredGraph {
        stamp,
        layer: built.root,
        definitions: definitions.digest,
        widenings,
        outputs,
        files,
        opaque,
        notes,
    };
    let root = Page::encode(&stored, vec![stored.layer, stored.definitions]);
    project.cache("build ", HEAD, root.digest, built.pages.iter().chain([&definitions, &root]))?;
    Ok(stored)
}
