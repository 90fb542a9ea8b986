//! However a random graph is split into layers and pages, it answers as the oracle does.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use testwake_graph::{
    Built, Derivation, Graph, Label, Origin, Provenance, SemiringKind, Value, path_of,
};

use crate::seeded;
use crate::sketch::{Sketch, component_pages, open, picks, query, route_pages};

const LAYERS: usize = 3;

/// Dependent, dependency, label and layer.
type Edge = (usize, usize, Label, usize);

/// Three components, with files of two symbols. Every fifth node is a test.
fn id(node: usize) -> String {
    let kind = if node.is_multiple_of(5) { "test" } else { "unit" };
    format!("c{}/some/long/way/down/é{}.c::{kind}{node}", node / 2 % 3, node / 2)
}

fn edges(nodes: usize, count: Range<usize>) -> impl Strategy<Value = Vec<Edge>> {
    let label = (
        select(&[Origin::Static, Origin::Runtime, Origin::Manual][..]),
        select(&[1.0, 1.0, 0.9, 0.5, 0.0][..]),
        select(&[1.0, 1.0, 0.0, 2.5][..]),
    );
    let label =
        label.prop_map(|(origin, confidence, distance)| Label { origin, confidence, distance });
    vec((0..nodes, 0..nodes, label, 0..LAYERS), count)
}

fn build<'e>(edges: impl IntoIterator<Item = &'e Edge>) -> Built {
    let mut sketch = Sketch::default();
    for &(from, to, label, _) in edges {
        sketch.edge(&id(from), &id(to), label);
    }
    sketch.finish()
}

fn layered(edges: &[Edge]) -> Graph {
    let layers = (0..LAYERS).map(|layer| build(edges.iter().filter(|edge| edge.3 == layer)));
    open(&Vec::from_iter(&Vec::from_iter(layers))).0
}

/// Each reached node's highest confidence and lowest distance, by a naive fixpoint.
fn oracle(edges: &[Edge], changed: &[usize]) -> BTreeMap<usize, [f64; 2]> {
    let known = |node: &&usize| edges.iter().any(|edge| [edge.0, edge.1].contains(node));
    let mut best = BTreeMap::from_iter(changed.iter().filter(known).map(|&it| (it, [1.0, 0.0])));
    loop {
        let before = best.clone();
        for (from, to, label, _) in edges {
            let Some(&[confidence, distance]) = best.get(to) else { continue };
            let old = best.entry(*from).or_insert([0.0, f64::INFINITY]);
            *old =
                [old[0].max(label.confidence * confidence), old[1].min(label.distance + distance)];
        }
        if best == before {
            return best;
        }
    }
}

fn assert_agrees(graph: &Graph, changed: &[usize], expected: &BTreeMap<usize, [f64; 2]>) {
    let changed = Vec::from_iter(changed.iter().copied().map(id));
    let provenance = Provenance::derive(graph, &changed).unwrap();
    let mut reached = Vec::from_iter(provenance.nodes().iter().map(|it| it.id().to_owned()));
    reached.sort();
    assert_eq!(reached, Vec::from_iter(BTreeSet::from_iter(expected.keys().copied().map(id))));

    for (column, semiring) in [SemiringKind::Viterbi, SemiringKind::Tropical].iter().enumerate() {
        let values = expected.iter().map(|(&node, best)| (id(node), Value::Number(best[column])));
        let values = BTreeMap::from_iter(values.filter(|(id, _)| id.contains("test")));
        let picks = picks(graph, &changed, &query(*semiring));
        let picks = Vec::from_iter(picks.iter().map(|it| (it.id.to_owned(), it.value)));
        assert_eq!(picks, Vec::from_iter(values), "{semiring:?}");
    }
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn layers_joined_by_id_select_as_their_union(
        edges in edges(16, 0..40),
        changed in vec(0..16usize, 1..4),
    ) {
        assert_agrees(&layered(&edges), &changed, &oracle(&edges, &changed));
    }

    #[test]
    fn layers_joined_by_id_explain_as_their_union(edges in edges(16, 0..40), changed in 0..16usize) {
        let (joined, union) = (layered(&edges), open(&[&build(&edges)]).0);
        assert_eq!(joined.tests().unwrap(), union.tests().unwrap());
        for (test, _) in union.tests().unwrap() {
            let [joined, union] = [&joined, &union].map(|graph| {
                let saved = Provenance::derive(graph, [id(changed)]).unwrap().save();
                let provenance = Provenance::restore(graph, &saved).unwrap();
                let (components, node) = (provenance.components(), graph.find(test).unwrap().unwrap());
                let derivation = Derivation::of(&node, &[provenance]).unwrap();
                let facts = (components, node.has_edges(), node.has_dependents());
                (facts, derivation.chain(), derivation.expression(&[]), derivation.edges)
            });
            assert_eq!(joined, union);
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { max_shrink_iters: 0, ..seeded(2) })]

    #[test]
    fn a_graph_of_many_pages_selects_as_the_oracle_does(
        edges in edges(5000, 7000..8000),
        changed in vec(0..5000usize, 20),
    ) {
        let (built, expected) = (build(&edges), oracle(&edges, &changed));
        assert!(route_pages(&built).len() >= 4);
        assert!((0..3).all(|component| component_pages(&built, component).len() > 8));
        assert!(expected.len() > 1000);
        assert_agrees(&open(&[&built]).0, &changed, &expected);
        assert_agrees(&layered(&edges), &changed, &expected);
    }

    #[test]
    fn a_graph_laid_out_after_another_selects_as_the_oracle_does(
        edges in edges(5000, 7000..8000),
        changed in vec(0..5000usize, 20),
    ) {
        let mut built = build(&edges[..edges.len() - 90]);
        for dropped in [30, 60, 90] {
            let (edges, mut sketch) = (&edges[dropped..edges.len() - 90 + dropped], Sketch::default());
            edges.iter().for_each(|&(from, to, label, _)| sketch.edge(&id(from), &id(to), label));
            built = sketch.0.finish_after(Some(&open(&[&built]).0.layers()[0]));
            assert_ne!(built.root, build(edges).root);
            assert_agrees(&open(&[&built]).0, &changed, &oracle(edges, &changed));
        }
    }

    #[test]
    fn a_graph_of_many_pages_gives_back_every_id_and_edge(edges in edges(5000, 4000..5000)) {
        let graph = open(&[&build(&edges)]).0;
        let layer = &graph.layers()[0];
        let stated = BTreeSet::from_iter(edges.iter().map(|it| (id(it.0), id(it.1), it.2.key())));
        let listed = layer.listing().unwrap().edges.into_iter();
        let mut listed = Vec::from_iter(listed.map(|it| (it.0.into(), it.1.into(), it.2.key())));
        listed.sort();
        assert_eq!(listed, Vec::from_iter(stated.clone()));
        assert_eq!(layer.size().edges, stated.len());

        let mut files: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
        for id in stated.iter().flat_map(|(from, to, _)| [from, to]) {
            files.entry(path_of(id)).or_default().insert(id);
        }
        for (path, ids) in files {
            assert_eq!(layer.ids_of_path(path).unwrap(), Vec::from_iter(ids));
        }
    }
}
