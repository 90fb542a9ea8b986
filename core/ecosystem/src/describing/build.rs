//! The stored graph of a build system, described again whenever its stamp changes.

use std::hash::BuildHasher;
use std::sync::Arc;

use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Serialize};
use testwake_graph::{Builder, Built, Digest, Label, Layer, Origin, Page, TestSpec};
use testwake_model::ids::DEFAULT_COMPONENT;
use testwake_model::{Error, OpaqueFile, Result, Widening};
use testwake_project::{Project, paths};

use super::code::Code;
use super::describer::{BuildGraph, ByCode, Change, Describer};
use crate::setup::Setup;

/// Only a cache, so another version of testwake, or of the page's layout, starts afresh.
const HEAD: &str = concat!("build 2 ", env!("CARGO_PKG_VERSION"));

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
    /// The layer and the stamp of its [`ByCode`], and that graph's widenings.
    by_code: Option<(Digest, Digest)>,
    pub code_widenings: Vec<(String, String)>,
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

    /// What the programs came out as, if they are what the sources give.
    pub fn code(&self, project: &Project, describer: &dyn Describer) -> Result<Option<Code>> {
        let by_code = self.graph.by_code.filter(|_| self.lag.fallbacks.is_empty());
        let describe = || describer.describe_code(&self.graph.notes);
        by_code.map(|(layer, stamp)| Code::read(project, layer, stamp, describe)).transpose()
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
    let message = "the runner's program, commands or arguments differ from those that tests passed under, so they run";
    let by_code = graph.by_code.as_mut().map(|it| (&mut it.edges, &mut it.widenings));
    for (edges, widenings) in by_code.into_iter().chain([(&mut graph.edges, &mut graph.widenings)])
    {
        edges.extend(graph.tests.iter().map(|test| (test.clone(), SETTINGS.into())));
        widenings.push((SETTINGS.into(), message.into()));
    }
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
        by_code,
    } = graph;
    let layer = |edges: &[(String, String)], replaced: Option<Digest>| -> Built {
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
        project.finish_layer(builder, replaced)
    };
    let last = StoredGraph::last(project)?;
    let built = layer(&edges, last.as_ref().map(|last| last.layer));
    let last_by_code = last.and_then(|last| last.by_code).map(|(layer, _)| layer);
    let built_by_code = by_code.as_ref().map(|ByCode { edges, .. }| layer(edges, last_by_code));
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
        by_code: built_by_code
            .as_ref()
            .zip(by_code.as_ref())
            .map(|(layer, it)| (layer.root, it.stamp)),
        code_widenings: by_code.map(|it| it.widenings).unwrap_or_default(),
    };
    let layers = || built_by_code.iter().chain([&built]);
    let root =
        Page::encode(&stored, layers().map(|it| it.root).chain([stored.definitions]).collect());
    let pages = layers().flat_map(|layer| &layer.pages);
    project.cache("build ", HEAD, root.digest, pages.chain([&definitions, &root]))?;
    Ok(stored)
}
