//! Graphs and provenance stay small, and traversals flat, on the shapes that could blow them up.

use testwake_graph::{Derivation, Label, Origin, Provenance, Tropical};

use crate::sketch::{STATIC, Sketch, open};

/// Checks the provenance of `test`, which is `length` edges from `changed` and has every edge of
/// the graph on some path to it.
fn assert_linear(sketch: Sketch, changed: &str, length: usize) {
    let built = sketch.finish();
    let (nodes, edges) = (built.size.units + built.size.tests, built.size.edges);
    let graph = open(&[&built]).0;
    let saved = Provenance::derive(&graph, [changed]).unwrap().save();
    assert!(saved.len() <= 5 * nodes, "{} bytes for {nodes} nodes", saved.len());

    let mut provenance = Provenance::restore(&graph, &saved).unwrap();
    assert_eq!(provenance.nodes().len(), nodes);
    assert!(provenance.untested().unwrap().is_empty());
    let test = graph.find("test").unwrap().unwrap();
    let number = provenance.number_of(&test).unwrap() as usize;
    assert_eq!(provenance.nearest_changes().unwrap()[number], 0);
    assert_eq!(provenance.evaluate::<Tropical>().unwrap()[number], Tropical(length as f64));

    let derivation = Derivation::of(&test, &[provenance]).unwrap();
    assert_eq!((derivation.edges.len(), derivation.chain().len()), (edges, length));
    let expression = derivation.expression(&[]);
    assert_eq!((expression.lines().count(), expression.matches('·').count()), (nodes, edges));
    assert!(expression.len() <= 20 * (nodes + edges), "{} bytes", expression.len());
}

#[test]
fn a_ladder_of_diamonds_has_linear_provenance() {
    let mut sketch = Sketch::default();
    sketch.edge("test", "n0", STATIC);
    for rung in 0..60 {
        for side in [format!("l{rung}"), format!("r{rung}")] {
            sketch.edge(&format!("n{rung}"), &side, STATIC);
            sketch.edge(&side, &format!("n{}", rung + 1), STATIC);
        }
    }
    assert_linear(sketch, "n60", 121);
}

#[test]
fn a_dense_cycle_has_linear_provenance() {
    let mut sketch = Sketch::default();
    sketch.edge("test", "n0", STATIC);
    for from in 0..60 {
        for to in 0..60 {
            sketch.edge(&format!("n{from}"), &format!("n{to}"), STATIC);
        }
    }
    assert_linear(sketch, "n59", 2);
}

#[test]
fn a_long_chain_needs_no_deep_stack() {
    let work = || {
        let mut sketch = Sketch::default();
        sketch.edge("test", "n1", STATIC);
        for link in 1..20_000 {
            sketch.edge(&format!("n{link}"), &format!("n{}", link + 1), STATIC);
        }
        assert_linear(sketch, "n20000", 20_000);
    };
    // Even the smallest frame for each link would not fit.
    std::thread::Builder::new().stack_size(256 << 10).spawn(work).unwrap().join().unwrap();
}

#[test]
fn a_runtime_edge_takes_under_four_bytes() {
    let (tests, units, edges_each) = (1000, 5003, 200);
    let mut sketch = Sketch::default();
    let unit = |unit| sketch.node(&format!("app/module_{}.py::function_{unit}", unit / 20));
    let units = Vec::from_iter((0..units).map(unit));
    for test in 0..tests {
        let from = sketch.node(&format!("app/test_module_{}.py::test_case_{test}", test / 20));
        // The count of units is prime, so each stride scatters over distinct ones.
        for step in 0..edges_each {
            let to = units[(test * 7919 + step * (test + 17)) % units.len()];
            sketch.0.edge(from, to, Label::plain(Origin::Runtime));
        }
    }
    let built = sketch.finish();
    assert_eq!(built.size.edges, tests * edges_each);
    let bytes: usize = built.pages.iter().map(|page| page.bytes.len()).sum();
    assert!(bytes < 4 * built.size.edges, "{bytes} bytes for {} edges", built.size.edges);
}
