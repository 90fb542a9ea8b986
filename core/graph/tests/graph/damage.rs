//! Damaged bytes give an error, never a panic or an endless traversal.

use std::sync::Arc;

use testwake_graph::{
    Built, Derivation, Graph, Label, Layer, MemoryPages, Ordering, Origin, Page, PageError,
    Provenance, Query, SemiringKind, TestSpec, Wave, select,
};

use crate::sketch::{STATIC, Sketch, open, query};

const CHANGED: &str = "core/é.c::parse";

/// Every kind of page and field, with a cycle that crosses components.
fn sample() -> Built {
    let mut sketch = Sketch::default();
    let weighted = Label { origin: Origin::Runtime, confidence: 0.75, distance: 1.5 };
    sketch.edge("app/test", "app/main.c", STATIC);
    sketch.edge("app/main.c", CHANGED, weighted);
    sketch.edge(CHANGED, "app/main.c", Label { distance: 0.0, ..STATIC });
    sketch.0.test("core/guard", "core", TestSpec { duration: Some(2.0), always_run: true });
    sketch.finish()
}

fn explain(graph: &Graph, provenance: Provenance<'_>) -> Result<(), PageError> {
    provenance.components();
    provenance.nearest_changes()?;
    provenance.untested()?;
    if let Some(test) = graph.find("app/test")? {
        let derivation = Derivation::of(&test, &[provenance])?;
        derivation.chain();
        derivation.expression(&[]);
    }
    Ok(())
}

/// Makes every kind of query, with the page at `number` replaced by `bytes`, or else missing.
fn read_with(built: &Built, number: usize, bytes: Option<Vec<u8>>) -> Result<(), PageError> {
    let mut pages = built.pages.clone();
    let page = pages.remove(number);
    pages.extend(bytes.map(|bytes| Page { bytes, ..page }));
    let layer = Arc::new(Layer::open(Arc::new(MemoryPages::from_iter(pages)), built.root)?);
    let graph = Graph::new(vec![layer.clone()]);
    let traverse = |semiring| {
        let wave = Wave::new(Provenance::derive(&graph, [CHANGED])?, |_| true);
        let query = Query { ordering: Ordering::Predictive, everything: true, ..query(semiring) };
        select(&graph, &mut [wave], &query).map(drop)
    };
    // All are made even if one fails, since each meets the damage in its own way.
    let outcomes = [
        layer.listing().map(drop),
        layer.ids_of_path("core/é.c").map(drop),
        traverse(SemiringKind::Viterbi),
        traverse(SemiringKind::Tropical),
        Provenance::derive(&graph, [CHANGED]).and_then(|it| explain(&graph, it)),
    ];
    outcomes.into_iter().collect()
}

/// `bytes` with each bit flipped, and with the largest 32-bit number in place of each byte.
fn alterations(bytes: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    (0..bytes.len()).flat_map(move |at| {
        let flipped = (0..8).map(move |bit| vec![bytes[at] ^ 1 << bit]);
        let middles = flipped.chain([vec![0xff, 0xff, 0xff, 0xff, 0x0f]]);
        middles.map(move |middle| [&bytes[..at], &middle, &bytes[at + 1..]].concat())
    })
}

#[track_caller]
fn assert_damaged(outcome: Result<(), PageError>) {
    assert_eq!(outcome.unwrap_err().0, PageError::damaged().0);
}

#[test]
fn a_missing_or_short_page_is_an_error() {
    let built = sample();
    for (number, Page { bytes, .. }) in built.pages.iter().enumerate() {
        read_with(&built, number, Some(bytes.clone())).unwrap();
        assert_damaged(read_with(&built, number, None));
        for length in 0..bytes.len() {
            assert_damaged(read_with(&built, number, Some(bytes[..length].to_vec())));
        }
    }
}

/// Some alterations spell another valid graph, which only the store's check of digests can tell.
#[test]
fn an_altered_page_is_an_error_or_another_graph() {
    let built = sample();
    for (number, page) in built.pages.iter().enumerate() {
        let outcomes = alterations(&page.bytes).map(|it| read_with(&built, number, Some(it)));
        let errors = Vec::from_iter(outcomes.filter(Result::is_err));
        assert!(!errors.is_empty(), "no damage to page {number} was noticed");
        errors.into_iter().for_each(assert_damaged);
    }
}

/// Going round a cycle with such a weight would improve a value for ever.
#[test]
fn a_weight_out_of_range_is_an_error() {
    for (confidence, distance) in
        [(1.5, 1.0), (-0.5, 1.0), (f64::NAN, 1.0), (1.0, -1.0), (1.0, f64::NAN)]
    {
        let mut sketch = Sketch::default();
        sketch.edge("unit", "unit", Label { confidence, distance, ..STATIC });
        assert_damaged(Provenance::derive(&open(&[&sketch.finish()]).0, ["unit"]).map(drop));
    }
}

#[test]
fn damaged_provenance_is_an_error_or_other_provenance() {
    let graph = open(&[&sample()]).0;
    let saved = Provenance::derive(&graph, [CHANGED]).unwrap().save();
    let read = |bytes: &[u8]| explain(&graph, Provenance::restore(&graph, bytes)?);
    read(&saved).unwrap();
    (0..saved.len()).for_each(|length| assert_damaged(read(&saved[..length])));
    alterations(&saved).map(|it| read(&it)).filter(Result::is_err).for_each(assert_damaged);
}
