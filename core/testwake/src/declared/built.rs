//! The stored graph of a build system, described again whenever its stamp changes.

use std::hash::BuildHasher;
use std::sync::Arc;

use rustc_hash::{FxBuildHasher, FxHashSet};
use serde::{Deserialize, Serialize};
use testwake_graph::{Builder, Digest, Label, Layer, Origin, Page, Provenance, TestSpec};

use crate::runners::{self, Adapter, BuildGraph, Change, Describer, Setup, Widening};
use crate::sources::probes::ANY_FILE;
use crate::view::View;
use crate::words::some;
use crate::workspace::DEFAULT_COMPONENT;
use crate::{Error, OpaqueFile, Result, Workspace};

/// Only a cache, so another version of testwake starts afresh.
const HEAD: &str = concat!("build ", env!("CARGO_PKG_VERSION"));

const SETTINGS: &str = "<runner settings>";

/// A [`BuildGraph`] as the store keeps it.
#[derive(Serialize, Deserialize)]
pub(crate) struct BuildScan {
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

pub(crate) struct Built<'w> {
    adapter: Box<dyn Adapter + 'w>,
    pub scan: BuildScan,
    pub layer: Arc<Layer>,
    /// Whether it was described just now.
    pub fresh: bool,
    /// How the graph lags behind the sources.
    pub lag: Widening,
    /// Why the build tree cannot be read. The graph is then the last one known.
    pub failure: Option<String>,
}

impl Built<'_> {
    pub fn is_output(&self, path: &str) -> bool {
        let listed =
            |it: &str| self.scan.outputs.binary_search_by(|output| output.as_str().cmp(it)).is_ok();
        listed(path) || crate::paths::folders_of(path).any(listed)
    }

    pub fn consequences(&self, change: &Change<'_>) -> Result<Widening> {
        match self.adapter.describer().filter(|_| self.failure.is_none()) {
            Some(describer) => or_everything(describer.consequences(&self.scan.notes, change)),
            None => Ok(Widening::default()),
        }
    }
}

impl View<'_> {
    /// Says so if any of these tests would run a program that is older than its sources.
    pub(crate) fn stale_programs(&self, tests: &[String]) -> Result<Option<String>> {
        let Some(lag) = self.built.as_ref().map(|it| &it.lag) else { return Ok(None) };
        let Some(doubt) = lag.doubts.first() else { return Ok(None) };
        // A test that is listed itself has no program at all. If it runs, it fails.
        let (mut unstartable, mut seeds) = (FxHashSet::default(), Vec::new());
        for id in &lag.changed {
            match self.graph.find(id)?.is_some_and(|node| node.is_test()) {
                true => _ = unstartable.insert(id),
                false => seeds.push(id.as_str()),
            }
        }
        // A test whose inputs are unknown may start any program.
        if !seeds.is_empty() {
            seeds.push(ANY_FILE);
        }
        let (reached, mut stale) = (Provenance::derive(&self.graph, seeds)?, Vec::new());
        for test in tests.iter().filter(|test| !unstartable.contains(test)) {
            if doubt.runs_everything || self.reaches(&reached, test)? {
                stale.push(test);
            }
        }
        Ok((!stale.is_empty())
            .then(|| format!("the result of {} cannot count: {}", some(&stale), doubt.message)))
    }
}

/// Makes every test depend on how the manifest builds and starts it, so that a pass under one
/// manifest's settings does not vouch for another's.
fn add_settings(graph: &mut BuildGraph, setup: &Setup) {
    let settings = &setup.settings;
    let commands = [&settings.program, &settings.build, &settings.run];
    let commands = commands.map(|command| command.as_ref().map(|argv| &argv.0));
    let digest = Digest::of_value(&(setup.kind.as_str(), commands, setup.usual_args()));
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

impl Workspace {
    /// The last graph of a build system, which may be stale.
    pub(crate) fn last_build_scan(&self) -> Result<Option<BuildScan>> {
        self.store()?.head(HEAD)?.map(|page| self.page(page)).transpose()
    }

    pub(crate) fn built(&self, setup: &Setup) -> Result<Built<'_>> {
        let adapter = runners::adapter(self, setup);
        let missing = || Error::Runner(format!("{} has no build graph", setup.kind.as_str()));
        let describer = adapter.describer().ok_or_else(missing)?;
        let (scan, fresh, lag, failure) = match self.refresh(setup, describer) {
            Ok((scan, fresh)) => {
                let lag = or_everything(describer.staleness(&scan.notes))?;
                (scan, fresh, lag, None)
            }
            Err(error) => {
                let failure = Some(error.to_string());
                let lag = or_everything(Err(error))?;
                let empty = || self.store_build(Digest::default(), BuildGraph::default());
                (self.last_build_scan()?.map_or_else(empty, Ok)?, false, lag, failure)
            }
        };
        Ok(Built { layer: self.layer(scan.layer)?, adapter, scan, fresh, lag, failure })
    }

    fn refresh(&self, setup: &Setup, describer: &dyn Describer) -> Result<(BuildScan, bool)> {
        let settings = format!("{:?}", setup.usual_settings());
        let stamp = Digest::of_value(&(setup.kind, &setup.build_dir, settings, describer.stamp()?));
        if let Some(last) = self.last_build_scan()?.filter(|it| it.stamp == stamp) {
            return Ok((last, false));
        }
        self.progress("reading the build", 0, 0);
        let mut graph = describer.describe()?;
        add_settings(&mut graph, setup);
        Ok((self.store_build(stamp, graph)?, true))
    }

    fn store_build(&self, stamp: Digest, graph: BuildGraph) -> Result<BuildScan> {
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
        for id in known.iter().chain(definitions.iter().map(|it| &it.0)) {
            builder.unit(id, DEFAULT_COMPONENT);
        }
        for (from, to) in edges.iter().filter(|(from, to)| from != to) {
            let [from, to] = [from, to].map(|id| builder.unit(id, DEFAULT_COMPONENT));
            builder.edge(from, to, Label::plain(Origin::Static));
        }
        let built = self.finish_layer(builder, self.last_build_scan()?.map(|last| last.layer));
        definitions.sort_unstable();
        outputs.sort_unstable();
        let definitions = Page::encode(&definitions, Vec::new());
        let scan = BuildScan {
            stamp,
            layer: built.root,
            definitions: definitions.digest,
            widenings,
            outputs,
            files,
            opaque,
            notes,
        };
        let root = Page::encode(&scan, vec![scan.layer, scan.definitions]);
        self.store()?.write(|writer| {
            writer.put(built.pages.iter().chain([&definitions, &root]))?;
            writer.drop_heads("build ", 0)?;
            writer.set_head(HEAD, root.digest)
        })?;
        Ok(scan)
    }
}
