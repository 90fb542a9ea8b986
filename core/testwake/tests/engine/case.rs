//! Random graphs and changes, and the graph files and requests that state them.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde_json::{Value, json};
use testwake::{Changes, Origin, SelectRequest};

#[derive(Clone, Debug)]
pub struct Node {
    pub id: String,
    pub component: &'static str,
    pub is_test: bool,
    pub duration: Option<f64>,
    pub always_run: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub struct Edge {
    pub from: usize,
    pub to: usize,
    pub origin: Origin,
    pub confidence: f64,
    pub distance: f64,
}

#[derive(Clone, Debug)]
pub struct Case {
    pub nodes: Vec<Node>,
    /// Any node may depend on any other or on itself, and more than once.
    pub edges: Vec<Edge>,
    /// Ids and paths, a few of which the graph does not have.
    pub files: Vec<String>,
}

pub fn path_of(id: &str) -> &str {
    id.split("::").next().unwrap_or(id)
}

impl Case {
    pub fn tests(&self) -> impl Iterator<Item = (usize, &Node)> {
        self.nodes.iter().enumerate().filter(|(_, node)| node.is_test)
    }

    pub fn number(&self, id: &str) -> usize {
        self.nodes.iter().position(|node| node.id == id).expect("replies name only real nodes")
    }

    pub fn seconds(&self, id: &str) -> f64 {
        self.nodes[self.number(id)].duration.unwrap_or(0.0)
    }

    pub fn edge(&self, edge: &testwake::Edge) -> Edge {
        let &testwake::Edge { origin, confidence, distance, .. } = edge;
        let (from, to) = (self.number(&edge.from), self.number(&edge.to));
        Edge { from, to, origin, confidence, distance }
    }

    /// A request for the case's change, which is not saved.
    pub fn request(&self) -> SelectRequest {
        let mut request = SelectRequest::default();
        request.changes = Changes::Files(self.files.clone());
        request.save = false;
        request
    }

    pub fn graph_file(&self) -> Value {
        let entry = |node: &Node| {
            let mut entry = json!({"id": node.id, "component": node.component});
            if node.always_run {
                entry["always_run"] = true.into();
            }
            if let Some(duration) = node.duration {
                entry["duration"] = duration.into();
            }
            entry
        };
        let list = |tests| -> Vec<Value> {
            self.nodes.iter().filter(|node| node.is_test == tests).map(entry).collect()
        };
        let edge = |edge: &Edge| {
            json!({"from": self.nodes[edge.from].id, "to": self.nodes[edge.to].id,
                   "origin": edge.origin, "confidence": edge.confidence, "distance": edge.distance})
        };
        let edges: Vec<Value> = self.edges.iter().map(edge).collect();
        json!({"version": 1, "units": list(false), "tests": list(true), "edges": edges})
    }
}

pub fn cases() -> impl Strategy<Value = Case> {
    let label = (
        select(&[Origin::Static, Origin::Runtime, Origin::Manual][..]),
        select(&[1.0, 1.0, 0.9, 0.5, 0.1, 0.0][..]),
        select(&[1.0, 1.0, 0.0, 0.3, 2.0, 7.5][..]),
    );
    let links = vec((any::<Index>(), any::<Index>(), vec(label, 1..3)), 0..36);
    let changes = vec((any::<Index>(), 0..20u8), 0..4);
    (units(), tests(), links, changes).prop_map(|(units, tests, links, changes)| {
        let nodes = [units, tests].concat();
        let mut edges = Vec::new();
        for (from, to, labels) in links {
            let (from, to) = (from.index(nodes.len()), to.index(nodes.len()));
            for (origin, confidence, distance) in labels {
                edges.push(Edge { from, to, origin, confidence, distance });
            }
        }
        let file = |(node, spelling): (Index, u8)| {
            let id = &node.get(&nodes).id;
            match spelling {
                0..14 => id.clone(),
                14..18 => path_of(id).to_owned(),
                18 => format!("{}::unknown", path_of(id)),
                _ => "src/unknown.c".to_owned(),
            }
        };
        Case { files: changes.into_iter().map(file).collect(), nodes, edges }
    })
}

fn components() -> impl Strategy<Value = &'static str> {
    select(&["app", "core", "default", "util"][..])
}

/// Whole files and symbols. One file's symbols may be in several components.
fn units() -> impl Strategy<Value = Vec<Node>> {
    vec((components(), 0..5), 1..12).prop_map(|units| {
        let unit = |(number, (component, file))| {
            let id = match number {
                0..3 => format!("src/f{number}.c"),
                _ => format!("src/f{file}.c::s{number}"),
            };
            Node { id, component, is_test: false, duration: None, always_run: false }
        };
        units.into_iter().enumerate().map(unit).collect()
    })
}

/// The names sort differently bytewise and by locale. The durations tie, and add up exactly.
fn tests() -> impl Strategy<Value = Vec<Node>> {
    let name = select(&["core:t", "Zeta", "été", "tests/t.py::test_"][..]);
    let duration = select(&[None, Some(0.0), Some(0.25), Some(1.5), Some(1.5), Some(40.0)][..]);
    vec((name, components(), duration, prop::bool::weighted(0.15)), 1..9).prop_map(|tests| {
        let test = |(number, (name, component, duration, always_run))| Node {
            id: format!("{name}{number}"),
            component,
            is_test: true,
            duration,
            always_run,
        };
        tests.into_iter().enumerate().map(test).collect()
    })
}
