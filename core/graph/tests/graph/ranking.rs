//! Predictive ranking responds to each of its inputs when the others are equal.

use testwake_graph::{History, Label, Ordering, Origin, Query, SemiringKind, TestSpec};

use crate::sketch::{STATIC, Sketch, open, picks, query};

/// A test's one edge to the changed unit, its declared duration and its history.
#[derive(Clone, Copy)]
struct Profile {
    label: Label,
    declared: Option<f64>,
    history: History,
}

const PLAIN: Profile = Profile {
    label: STATIC,
    declared: None,
    history: History { mean_duration: None, recent_failures: 0 },
};

fn with_edge(label: Label) -> Profile {
    Profile { label, ..PLAIN }
}

fn with_history(mean_duration: Option<f64>, recent_failures: u32) -> Profile {
    Profile { history: History { mean_duration, recent_failures }, ..PLAIN }
}

/// The first of tests `a` and `b`.
fn first(ordering: Ordering, a: Profile, b: Profile) -> String {
    let mut sketch = Sketch::default();
    let unit = sketch.node("unit");
    for (id, profile) in [("a", a), ("b", b)] {
        let spec = TestSpec { duration: profile.declared, always_run: false };
        let test = sketch.0.test(id, "default", spec);
        sketch.0.edge(test, unit, profile.label);
    }
    let graph = open(&[&sketch.finish()]).0;
    let history = |id: &str| if id == "a" { a.history } else { b.history };
    let query = Query { ordering, history: &history, ..query(SemiringKind::Boolean) };
    picks(&graph, &["unit"], &query)[0].id.to_owned()
}

#[track_caller]
fn assert_outranks(higher: Profile, lower: Profile) {
    assert_eq!(first(Ordering::Predictive, higher, lower), "a");
    assert_eq!(first(Ordering::Predictive, lower, higher), "b");
}

#[test]
fn equals_go_by_id() {
    assert_eq!(first(Ordering::Predictive, PLAIN, PLAIN), "a");
}

#[test]
fn a_nearer_test_ranks_higher() {
    assert_outranks(with_edge(Label { distance: 0.0, ..STATIC }), PLAIN);
    assert_outranks(PLAIN, with_edge(Label { distance: 2.0, ..STATIC }));
}

#[test]
fn a_surer_edge_ranks_higher() {
    assert_outranks(PLAIN, with_edge(Label { confidence: 0.9, ..STATIC }));
}

#[test]
fn runtime_outranks_manual_and_manual_outranks_static() {
    let [runtime, manual] = [Origin::Runtime, Origin::Manual].map(|it| with_edge(Label::plain(it)));
    assert_outranks(runtime, manual);
    assert_outranks(manual, PLAIN);
}

#[test]
fn more_and_newer_failures_rank_higher() {
    let failed = |runs| with_history(None, runs);
    assert_outranks(failed(1 << 15), PLAIN);
    assert_outranks(failed(0b001), failed(0b100));
    assert_outranks(failed(0b110), failed(0b010));
}

#[test]
fn a_quicker_test_wins_among_equals_but_not_over_a_failure() {
    assert_outranks(with_history(Some(0.1), 0), with_history(Some(30.0), 0));
    assert_outranks(PLAIN, Profile { declared: Some(30.0), ..PLAIN });
    assert_outranks(with_history(Some(600.0), 1), with_history(Some(0.1), 0));
}

#[test]
fn a_recorded_duration_replaces_the_declared_one() {
    let recorded_quick = Profile { declared: Some(99.0), ..with_history(Some(0.1), 0) };
    let declared_slow = Profile { declared: Some(5.0), ..PLAIN };
    assert_outranks(recorded_quick, declared_slow);
    assert_eq!(first(Ordering::Duration, recorded_quick, declared_slow), "b");
}
