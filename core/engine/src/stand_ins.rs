//! Where a build graph cannot name a test's inputs, a unit that leads to every file, or to all of its
//! programs' code, stands in for them. Once the test has a trace, that says what they are.

use std::sync::Arc;

use testwake_graph::{Digest, Graph, Layer, Provenance};
use testwake_model::Result;
use testwake_model::ids::{ANY_FILE, UNKNOWN_INPUTS, UNTRACED, WHOLE_PROJECT};
use testwake_project::Project;

use crate::evidence::Evidence;

/// The families of the cached layers: today's two graphs, and that of an earlier pass.
pub const BY_CODE: &str = "traced build by code ";
pub const TODAY: &str = "traced build ";
pub const EARLIER: &str = "earlier traced build ";

/// A declared layer without the stand-ins of the tests whose latest pass has a trace. What such a
/// trace did not cover has broad edges of its own.
pub fn without_traced(
    project: &Project,
    layer: &Arc<Layer>,
    evidence: &Evidence,
    family: &str,
) -> Result<Arc<Layer>> {
    if !evidence.has_traces() {
        return Ok(layer.clone());
    }
    let (graph, traced) = (Graph::new(vec![layer.clone()]), evidence.traced_tests());
    let mut edges: Vec<(String, &str)> = Vec::new();
    for stand_in in [UNKNOWN_INPUTS, WHOLE_PROJECT] {
        let reached = Provenance::derive(&graph, [stand_in])?;
        let (replaced, kept): (Vec<&str>, Vec<&str>) =
            reached.tests().map(|(_, test)| test.id()).partition(|test| traced.contains(test));
        if kept.is_empty() && !replaced.is_empty() && graph.find(ANY_FILE)?.is_some() {
            edges.push((stand_in.to_owned(), ANY_FILE));
        }
        edges.extend(replaced.into_iter().map(|test| (test.to_owned(), stand_in)));
    }
    for stand_in in layer.ids_with_prefix(UNTRACED)? {
        let test = &stand_in[UNTRACED.len()..];
        edges.extend(traced.contains(test).then(|| (test.to_owned(), stand_in)));
    }
    if edges.is_empty() {
        return Ok(layer.clone());
    }
    let name = format!("{family}{}", Digest::of_value(&(layer.digest(), &edges)));
    if let Some(root) = project.cached(&name)? {
        return project.layer(root);
    }
    let edges = Vec::from_iter(edges.iter().map(|(from, to)| (from.as_str(), *to)));
    let (built, _) = layer.without(&edges, &[])?;
    project.cache(family, &name, built.root, &built.pages)?;
    project.layer(built.root)
}
