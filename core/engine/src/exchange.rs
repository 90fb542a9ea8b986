//! Graph files in and out of the store.

use std::io::Write;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use testwake_formats::graph_file::{self, GraphFile};
use testwake_graph::{Builder, Graph, Label, Layer, TestSpec};
use testwake_model::{Error, REPLY_VERSION, Result};
use testwake_project::{IMPORT_HEAD, Project, text};

use crate::reply::Imported;
use crate::view::View;

/// Replaces the imported graph with the one in `bytes`, whole or not at all. `name` says in
/// an error where the bytes came from.
pub fn import(project: &Project, name: &str, bytes: &[u8]) -> Result<Imported> {
    let invalid = |problem| Error::InvalidGraph { name: name.to_owned(), problem };
    project.progress("reading the graph", 0, 0);
    let text = text::decode(bytes).map_err(invalid)?;
    replace_import(project, graph_file::parse(&text).map_err(invalid)?)
}

pub fn replace_import(
    project: &Project,
    GraphFile { units, tests, edges }: GraphFile<'_>,
) -> Result<Imported> {
    project.progress("building the graph", 0, 0);
    let mut builder = Builder::default();
    let mut nodes: Vec<u32> =
        units.into_iter().map(|it| builder.unit(it.id, &it.component)).collect();
    for test in tests {
        let spec = TestSpec { duration: test.duration, always_run: test.always_run };
        nodes.push(builder.test(test.id, &test.component, spec));
    }
    for graph_file::Edge { from, to, origin, confidence, distance } in edges {
        builder.edge(
            nodes[from as usize],
            nodes[to as usize],
            Label { origin, confidence, distance },
        );
    }
    let built = project.finish_layer(builder, project.store()?.head(IMPORT_HEAD)?);
    project.progress("storing the graph", 0, 0);
    project.store()?.write(|writer| {
        writer.put(&built.pages)?;
        writer.set_head(IMPORT_HEAD, built.root)
    })?;
    Ok(Imported { version: REPLY_VERSION, size: built.size.into() })
}

/// All of a suite's graph: imported, scanned, recorded, and what audits have added.
pub fn layers(view: &View<'_>) -> Result<Vec<Arc<Layer>>> {
    Ok([view.graph.layers(), view.rules.misses()?.layers()].concat())
}

/// Writes layers as one graph file.
pub fn export(
    layers: Vec<Arc<Layer>>,
    durations: &FxHashMap<String, f64>,
    out: &mut dyn Write,
) -> Result<()> {
    flatten(&Graph::new(layers), durations)?.write(out).map_err(Error::io("the exported graph"))
}

/// Joins the layers, sorted by id so that equal graphs give equal bytes.
fn flatten<'g>(graph: &'g Graph, durations: &FxHashMap<String, f64>) -> Result<GraphFile<'g>> {
    let (mut nodes, mut edges) = (Vec::new(), Vec::new());
    for layer in graph.layers() {
        let listing = layer.listing()?;
        nodes.extend(listing.nodes);
        edges.extend(listing.edges);
    }
    nodes.sort_by_key(|&(id, _, test)| (id, test.is_none()));
    nodes.dedup_by_key(|node| node.0);
    nodes.sort_by_key(|(_, _, test)| test.is_some());
    edges.sort_unstable_by_key(|&(from, to, label)| (from, to, label.key()));
    edges.dedup();

    let numbers: FxHashMap<&str, u32> = nodes.iter().map(|node| node.0).zip(0..).collect();
    let mut file = GraphFile { units: Vec::new(), tests: Vec::new(), edges: Vec::new() };
    for (id, component, test) in nodes {
        let recorded = durations.get(id).copied();
        let (id, component) = (id.into(), component.into());
        match test {
            None => file.units.push(graph_file::Unit { id, component }),
            Some(TestSpec { duration, always_run }) => {
                file.tests.push(graph_file::Test {
                    id,
                    component,
                    duration: recorded.or(duration),
                    always_run,
                });
            }
        }
    }
    file.edges.extend(edges.into_iter().map(
        |(from, to, Label { origin, confidence, distance })| graph_file::Edge {
            from: numbers[from],
            to: numbers[to],
            origin,
            confidence,
            distance,
        },
    ));
    Ok(file)
}
