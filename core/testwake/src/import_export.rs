//! Graph files in and out of the store.

use std::cell::RefCell;
use std::io::Write;

use rustc_hash::FxHashMap;
use testwake_graph::{Builder, Graph, Label, Size, TestSpec};

use crate::graph_file::{self, GraphFile};
use crate::{Error, GraphBuilder, GraphSize, Imported, REPLY_VERSION, Result, Workspace, text};

/// The head that names the imported layer.
pub(crate) const IMPORT_HEAD: &str = "import";

impl From<Size> for GraphSize {
    fn from(Size { units, tests, edges, components }: Size) -> Self {
        Self { units, tests, edges, components }
    }
}

impl Workspace {
    /// Replaces the imported graph with the one in `bytes`, whole or not at all. `name` says in
    /// an error where the bytes came from.
    pub fn import(&self, name: &str, bytes: &[u8]) -> Result<Imported> {
        let invalid = |problem| Error::InvalidGraph { name: name.to_owned(), problem };
        self.progress("reading the graph", 0, 0);
        let text = text::decode(bytes).map_err(invalid)?;
        self.replace_import(graph_file::parse(&text).map_err(invalid)?)
    }

    /// Replaces the imported graph with `graph`, whole or not at all.
    pub fn import_graph(&self, graph: &GraphBuilder) -> Result<Imported> {
        self.replace_import(graph.linked()?)
    }

    fn replace_import(&self, GraphFile { units, tests, edges }: GraphFile<'_>) -> Result<Imported> {
        self.progress("building the graph", 0, 0);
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
        let built = self.finish_layer(builder, self.store()?.head(IMPORT_HEAD)?);
        self.progress("storing the graph", 0, 0);
        self.store()?.write(|writer| {
            writer.put(&built.pages)?;
            writer.set_head(IMPORT_HEAD, built.root)
        })?;
        Ok(Imported { version: REPLY_VERSION, size: built.size.into() })
    }

    /// Writes the whole graph, imported, scanned and recorded, as a graph file.
    pub fn export(&self, out: &mut dyn Write) -> Result<()> {
        let out = RefCell::new(out);
        // Every page is read before the first byte is written, so a retry repeats no output.
        self.with_view(None, |view| {
            let graph =
                Graph::new([view.graph.layers(), view.resolved.misses()?.layers()].concat());
            let file = flatten(&graph, &view.durations()?)?;
            file.write(*out.borrow_mut()).map_err(Error::io("the exported graph"))
        })
    }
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
