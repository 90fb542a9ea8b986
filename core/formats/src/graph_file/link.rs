//! Joins edges to nodes, checking what only the whole file can tell.

use std::borrow::Cow;

use rustc_hash::{FxBuildHasher, FxHashMap};
use testwake_policy::near;

use super::place::{List, Place};
use super::read::Ends;
use super::{Edge, GraphFile, ids};

/// The ends of `graph`'s edges index `ends`. `text` is its file, if it came from one.
pub(super) fn link<'a>(
    mut graph: GraphFile<'a>,
    ends: &Ends<'_>,
    text: Option<&str>,
) -> Result<GraphFile<'a>, String> {
    if u32::try_from(graph.units.len() + graph.tests.len()).is_err() {
        return Err("there are too many ids".into());
    }
    let mut respelled = Vec::new();
    for (node, unit) in graph.units.iter_mut().enumerate() {
        if let Cow::Owned(id) = ids::normalize(&unit.id) {
            if id.is_empty() {
                let place = Place { list: List::Units, index: node }.locate(text);
                return Err(format!("{place}: the id {:?} is an empty path", unit.id));
            }
            respelled.push((node as u32, std::mem::replace(&mut unit.id, id.into())));
        }
    }

    let mut nodes = Nodes::new(&graph, text);
    let ids = graph.units.iter().map(|unit| &unit.id);
    for (node, id) in (0..).zip(ids.chain(graph.tests.iter().map(|test| &test.id))) {
        nodes.add(id, node)?;
    }
    // An edge to a test that is spelled as a unit was could mean either.
    for (node, written) in &respelled {
        nodes.add(written, *node)?;
    }

    let found = (0..)
        .zip(&ends.spellings)
        .map(|(end, id)| nodes.find(id).ok_or_else(|| nodes.dangling(id, end)));
    let found = found.collect::<Result<Vec<u32>, _>>()?;
    for edge in &mut graph.edges {
        (edge.from, edge.to) = (found[edge.from as usize], found[edge.to as usize]);
    }
    Ok(graph)
}

struct Nodes<'g> {
    graph: &'g GraphFile<'g>,
    text: Option<&'g str>,
    by_id: FxHashMap<&'g str, u32>,
}

impl<'g> Nodes<'g> {
    fn new(graph: &'g GraphFile<'g>, text: Option<&'g str>) -> Self {
        let count = graph.units.len() + graph.tests.len();
        Self { graph, text, by_id: FxHashMap::with_capacity_and_hasher(count, FxBuildHasher) }
    }

    fn add(&mut self, id: &'g str, node: u32) -> Result<(), String> {
        let Some(other) = self.by_id.insert(id, node) else { return Ok(()) };
        let (first, second) = (self.place(node.min(other)), self.place(node.max(other)));
        let fix = if first.list == second.list {
            "list it once"
        } else {
            "an id is either a unit or a test, so list it once"
        };
        let (first, second) = (first.locate(self.text), second.locate(self.text));
        Err(format!("{second}: duplicate id {id:?}, also in {first}; {fix}"))
    }

    fn find(&self, id: &str) -> Option<u32> {
        self.by_id.get(id).copied().or_else(|| {
            let node = *self.by_id.get(&*ids::normalize(id))?;
            (self.place(node).list == List::Units).then_some(node)
        })
    }

    fn place(&self, node: u32) -> Place {
        match (node as usize).checked_sub(self.graph.units.len()) {
            None => Place { list: List::Units, index: node as usize },
            Some(index) => Place { list: List::Tests, index },
        }
    }

    /// The message for the first edge that has this `end`.
    fn dangling(&self, id: &str, end: u32) -> String {
        let GraphFile { units, tests, edges } = self.graph;
        let has_end = |edge: &Edge| edge.from == end || edge.to == end;
        let index = edges.iter().position(has_end).expect("every end comes from an edge");
        let key = if edges[index].from == end { "from" } else { "to" };
        let known = units.iter().map(|unit| &*unit.id).chain(tests.iter().map(|test| &*test.id));
        let fix = match near::nearest(&ids::normalize(id), known) {
            Some(near) => format!("did you mean {near:?}?"),
            None => "add it to \"units\" or \"tests\"".into(),
        };
        let place = Place { list: List::Edges, index }.locate(self.text);
        format!("{place}: dangling edge: {key:?} is {id:?}, which is no unit or test; {fix}")
    }
}
