//! What the contract says of a case, worked out forwards with petgraph and naive fixpoints.

use std::collections::BTreeSet;

use petgraph::algo::{dijkstra, has_path_connecting};
use petgraph::graphmap::DiGraphMap;
use testwake::{Cause, Reason, Semiring, Value};

use crate::case::{Case, Edge, path_of};

pub const SEMIRINGS: [Semiring; 4] =
    [Semiring::Boolean, Semiring::Viterbi, Semiring::Tropical, Semiring::Cost];

pub struct Oracle<'c> {
    case: &'c Case,
    graph: DiGraphMap<usize, ()>,
    pub changed: BTreeSet<usize>,
    /// Whether a changed path is unknown, so that everything runs.
    pub fell_back: bool,
}

impl<'c> Oracle<'c> {
    pub fn new(case: &'c Case) -> Self {
        let mut graph = DiGraphMap::from_edges(case.edges.iter().map(|it| (it.from, it.to)));
        for node in 0..case.nodes.len() {
            graph.add_node(node);
        }
        let (mut changed, mut fell_back) = (BTreeSet::new(), false);
        for file in &case.files {
            let is_symbol = file.contains("::") && case.nodes.iter().any(|it| it.id == *file);
            let named =
                |id: &str| if is_symbol { id == file } else { path_of(id) == path_of(file) };
            let nodes = Vec::from_iter(graph.nodes().filter(|&it| named(&case.nodes[it].id)));
            fell_back |= nodes.is_empty();
            changed.extend(nodes);
        }
        Self { case, graph, changed, fell_back }
    }

    pub fn depends(&self, from: usize, to: usize) -> bool {
        has_path_connecting(&self.graph, from, to, None)
    }

    pub fn changes_reaching(&self, node: usize) -> impl Iterator<Item = usize> {
        self.changed.iter().copied().filter(move |&changed| self.depends(node, changed))
    }

    pub fn is_reached(&self, node: usize) -> bool {
        self.changes_reaching(node).next().is_some()
    }

    pub fn reached(&self) -> impl Iterator<Item = usize> {
        self.graph.nodes().filter(|&node| self.is_reached(node))
    }

    pub fn components(&self) -> BTreeSet<&str> {
        self.reached().map(|node| self.case.nodes[node].component).collect()
    }

    pub fn cause(&self, test: usize) -> Option<Cause> {
        if self.is_reached(test) {
            Some(Cause::Change)
        } else if self.case.nodes[test].always_run {
            Some(Cause::AlwaysRun)
        } else {
            self.fell_back.then_some(Cause::Fallback)
        }
    }

    /// The ids of the selected tests, in bytewise order.
    pub fn selected(&self) -> Vec<&str> {
        let tests = self.case.tests().filter(|&(test, _)| self.cause(test).is_some());
        let mut ids: Vec<&str> = tests.map(|(_, node)| node.id.as_str()).collect();
        ids.sort_by_key(|id| id.as_bytes());
        ids
    }

    /// The reason when there is no cap.
    pub fn reason(&self, test: usize) -> Reason {
        let in_scope = self.components().contains(self.case.nodes[test].component);
        match self.cause(test) {
            Some(Cause::Change) => Reason::Change,
            Some(Cause::AlwaysRun) => Reason::AlwaysRun,
            Some(_) => Reason::Fallback,
            None if self.graph.neighbors(test).next().is_none() => Reason::NoEdges,
            None if !in_scope => Reason::OutOfScope,
            None => Reason::Unreached,
        }
    }

    /// The value of a selected test. Rounding is monotonic, so folding each path from its changed
    /// end gives an exact answer.
    pub fn value(&self, test: usize, semiring: Semiring) -> Value {
        let node = &self.case.nodes[test];
        let pathless = node.always_run || self.fell_back;
        Value::Number(match semiring {
            Semiring::Boolean => return Value::Bool(true),
            Semiring::Cost => node.duration.unwrap_or(0.0),
            Semiring::Viterbi if pathless => 1.0,
            Semiring::Tropical if pathless => 0.0,
            Semiring::Viterbi => self.best((0.0, 1.0), f64::max, |it, v| it.confidence * v)[test],
            Semiring::Tropical => {
                self.best((f64::INFINITY, 0.0), f64::min, |it, v| it.distance + v)[test]
            }
        })
    }

    /// The fewest edges from `from` to any of `ends`.
    pub fn fewest_edges(&self, from: usize, ends: &BTreeSet<usize>) -> Option<usize> {
        let lengths = dijkstra(&self.graph, from, None, |_| 1);
        ends.iter().filter_map(|end| lengths.get(end).copied()).min()
    }

    /// The distinct edges on any path from `test` to a changed node, sorted.
    pub fn edges(&self, test: usize) -> Vec<Edge> {
        let on_path = |edge: &Edge| self.depends(test, edge.from) && self.is_reached(edge.to);
        let mut edges = sorted(self.case.edges.iter().copied().filter(on_path));
        edges.dedup();
        edges
    }

    fn best(
        &self,
        (zero, one): (f64, f64),
        plus: fn(f64, f64) -> f64,
        times: fn(&Edge, f64) -> f64,
    ) -> Vec<f64> {
        let start = |node| if self.changed.contains(&node) { one } else { zero };
        let mut values: Vec<f64> = (0..self.case.nodes.len()).map(start).collect();
        for _ in 0..values.len() {
            for edge in &self.case.edges {
                values[edge.from] = plus(values[edge.from], times(edge, values[edge.to]));
            }
        }
        values
    }
}

pub fn sorted(edges: impl Iterator<Item = Edge>) -> Vec<Edge> {
    let mut edges = Vec::from_iter(edges);
    edges.sort_by(|a, b| a.partial_cmp(b).expect("weights are numbers"));
    edges
}
