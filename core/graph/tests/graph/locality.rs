//! A query loads, and an edit rewrites, only the pages that it concerns.

use std::collections::BTreeSet;

use testwake_graph::{Built, Digest, Ordering, Query, SemiringKind, TestSpec};

use crate::sketch::{STATIC, Sketch, component_pages, open, picks, query, selected};

const APP: usize = 0;
const CORE: usize = 1;
const OTHER: usize = 2;

/// Each test depends on one unit of its own.
fn add_pairs(sketch: &mut Sketch, component: &str, count: usize) {
    for pair in 0..count {
        let (test, unit) = (format!("{component}/test{pair}"), format!("{component}/unit{pair}.c"));
        sketch.edge(&test, &unit, STATIC);
    }
}

/// `app` depends on `core`, and `other` on neither.
fn three_components() -> Sketch {
    let mut sketch = Sketch::default();
    for component in ["app", "core", "other"] {
        add_pairs(&mut sketch, component, 800);
    }
    sketch.edge("app/unit1.c", "core/unit7.c", STATIC);
    sketch
}

fn components_among(built: &Built, loaded: &[Digest]) -> Vec<usize> {
    let touched = |&it: &usize| component_pages(built, it).iter().any(|page| loaded.contains(page));
    (0..built.size.components).filter(touched).collect()
}

#[test]
fn a_change_loads_only_the_components_that_it_reaches() {
    let built = three_components().finish();
    for (changed, tests, components) in [
        ("core/unit7.c", &["app/test1", "core/test7"][..], &[APP, CORE][..]),
        ("core/unit8.c", &["core/test8"], &[CORE]),
        ("app/unit1.c", &["app/test1"], &[APP]),
        ("other/unit1.c", &["other/test1"], &[OTHER]),
        ("core/unknown.c", &[], &[]),
    ] {
        let (graph, source) = open(&[&built]);
        assert_eq!(selected(&graph, changed), tests);
        assert_eq!(components_among(&built, &source.loaded()), components, "{changed}");
    }
}

#[test]
fn an_always_run_test_is_ranked_without_loading_its_component() {
    let mut sketch = three_components();
    sketch.0.test("other/guard", "other", TestSpec { duration: Some(2.0), always_run: true });
    let built = sketch.finish();
    let (graph, source) = open(&[&built]);
    let query = Query { ordering: Ordering::Predictive, ..query(SemiringKind::Cost) };
    let picks = picks(&graph, &["core/unit8.c"], &query);
    let picks = Vec::from_iter(picks.iter().map(|it| (it.id, it.seconds)));
    assert_eq!(picks, [("core/test8", 0.0), ("other/guard", 2.0)]);
    assert_eq!(components_among(&built, &source.loaded()), [CORE]);
}

#[test]
fn a_leaf_of_one_huge_component_loads_a_few_pages_once() {
    let mut sketch = Sketch::default();
    add_pairs(&mut sketch, "huge", 20_000);
    let built = sketch.finish();
    assert!(built.pages.len() > 50);

    let (graph, source) = open(&[&built]);
    for _ in 0..2 {
        assert_eq!(selected(&graph, "huge/unit12345.c"), ["huge/test12345"]);
    }
    assert_eq!(source.loaded().len(), 4, "the root, the component, the unit's and the test's");
}

#[test]
fn an_edit_to_one_component_shares_the_pages_of_the_others() {
    let before = three_components().finish();
    let mut sketch = three_components();
    // It sorts first, so every other node of `core` gets a new index.
    sketch.edge("core/unit7.c", "core/added.c", STATIC);
    let after = sketch.finish();

    let old = BTreeSet::from_iter(before.pages.iter().map(|page| page.digest));
    let new = Vec::from_iter(after.pages.iter().map(|it| it.digest).filter(|it| !old.contains(it)));
    assert_eq!(components_among(&after, &new), [CORE]);
    assert_eq!(selected(&open(&[&after]).0, "core/added.c"), ["app/test1", "core/test7"]);
}

#[test]
fn nodes_that_come_and_go_rewrite_only_the_pages_around_them() {
    let generation = |round: usize| {
        let mut sketch = Sketch::default();
        add_pairs(&mut sketch, "huge", 5000);
        // Each of these tests is there for three rounds.
        for added in round.saturating_sub(3)..round {
            sketch.edge(&format!("huge/test{}a", added * 431), "huge/unit7.c", STATIC);
        }
        sketch
    };
    let mut before = generation(0).finish();
    assert!(before.pages.len() > 15);
    for round in 1..8 {
        let after = generation(round).0.finish_after(Some(&open(&[&before]).0.layers()[0]));
        let old = BTreeSet::from_iter(before.pages.iter().map(|page| page.digest));
        let new = after.pages.iter().filter(|page| !old.contains(&page.digest)).count();
        assert!(new <= 5, "the root, the component, the unit's and two tests', not {new}");

        let [kept, fresh] = [&after, &generation(round).finish()].map(|built| open(&[built]).0);
        assert!(
            kept.layers()[0].listing().unwrap().edges == fresh.layers()[0].listing().unwrap().edges
        );
        assert_eq!(selected(&kept, "huge/unit7.c"), selected(&fresh, "huge/unit7.c"));
        before = after;
    }

    let (graph, _) = open(&[&before]);
    let cut = [("huge/test7", "huge/unit7.c")];
    let (mut trimmed, _) = graph.layers()[0].without(&cut, &[]).unwrap();
    trimmed.pages.extend(before.pages);
    let left = ["huge/test1724a", "huge/test2155a", "huge/test2586a"];
    assert_eq!(selected(&open(&[&trimmed]).0, "huge/unit7.c"), left);
}
