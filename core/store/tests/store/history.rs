//! Which outcome holds, and how much of the past is kept.

use testwake_graph::{Digest, History};
use testwake_store::{Outcome, Store, TestRow};

use crate::{PLATFORM, ask, new_store, outcome, pass, selection};

const FAIL: bool = true;
const PASS: bool = false;

/// Records runs and their outcomes in this order, and returns the test's row.
fn record(store: &Store, id: &str, outcomes: &[(i64, bool)]) -> TestRow {
    for &(run, failed) in outcomes {
        store.write(|writer| writer.add_outcome(PLATFORM, id, outcome(run, failed))).unwrap();
    }
    store.tests(PLATFORM).unwrap().into_iter().find(|test| test.id == id).unwrap()
}

fn add_passes(store: &Store, names: &[&str]) {
    let written = store.write(|writer| {
        writer.add_test(PLATFORM, "test")?;
        names.iter().try_for_each(|it| writer.add_pass(PLATFORM, "test", pass(it)))
    });
    written.unwrap();
}

#[test]
fn a_failure_outranks_a_pass_in_one_run_and_counts_once() {
    let (_folder, store) = new_store();
    for (id, outcomes) in [
        ("failed first", &[(1, FAIL), (1, PASS)][..]),
        ("passed first", &[(1, PASS), (1, FAIL)]),
        ("failed twice", &[(1, FAIL), (1, PASS), (1, FAIL), (1, PASS)]),
    ] {
        let test = record(&store, id, outcomes);
        assert_eq!((test.due.is_some(), test.history.recent_failures), (true, 1), "{id}");
    }
    assert_eq!(ask::<u32>(&store, "SELECT sum(failures) FROM tests"), 3);
}

#[test]
fn a_later_pass_clears_a_failure_and_history_keeps_it() {
    let (_folder, store) = new_store();
    let test = record(&store, "test", &[(1, FAIL), (2, PASS), (3, PASS)]);
    assert_eq!((test.due.is_some(), test.history.recent_failures), (false, 0b100));
}

#[test]
fn overlapping_runs_clear_a_failure_only_with_a_pass_that_began_after_it() {
    let (_folder, store) = new_store();
    for outcomes in
        [&[(2, FAIL), (1, PASS)][..], &[(3, PASS), (2, FAIL)], &[(3, PASS), (2, FAIL), (1, PASS)]]
    {
        let id = format!("{outcomes:?}");
        assert!(record(&store, &id, outcomes).due.is_some(), "{id}");
        assert!(record(&store, &id, &[(4, PASS)]).due.is_none(), "{id}");
        assert!(record(&store, &id, &[(0, PASS)]).due.is_none(), "{id}");
    }
}

#[test]
fn one_platform_says_nothing_of_another() {
    let (_folder, store) = new_store();
    record(&store, "test", &[(1, FAIL)]);
    store.write(|writer| writer.add_outcome("other", "test", outcome(2, PASS))).unwrap();
    assert_eq!(
        [PLATFORM, "other"].map(|it| store.tests(it).unwrap()[0].due.is_some()),
        [true, false]
    );
}

#[test]
fn history_holds_the_last_sixteen_runs_and_the_count_of_all_failures() {
    let (_folder, store) = new_store();
    let written = store.write(|writer| {
        (1..=100).try_for_each(|run| {
            let outcome = Outcome { run, failed: run % 2 == 1, seconds: run as f32 };
            writer.add_outcome(PLATFORM, "test", outcome)
        })
    });
    written.unwrap();
    let expected = History { mean_duration: Some(92.5), recent_failures: 0xaaaa };
    assert_eq!(store.tests(PLATFORM).unwrap()[0].history, expected);
    assert_eq!(ask::<u32>(&store, "SELECT failures FROM tests"), 50);
}

#[test]
fn three_earlier_passes_are_kept_and_none_on_the_latest_snapshot() {
    for (passes, earlier) in [
        (&["a", "b", "c", "d", "e", "f"][..], &["e", "d", "c"][..]),
        (&["a", "b", "c", "d", "b", "b"], &["d", "c", "a"]),
        (&["a", "a"], &[]),
    ] {
        let (_folder, store) = new_store();
        add_passes(&store, passes);
        assert_eq!(store.tests(PLATFORM).unwrap()[0].pass, passes.last().copied().map(pass));
        let earlier = Vec::from_iter(earlier.iter().map(|it| ("test".to_owned(), pass(it))));
        assert_eq!(store.earlier_passes(PLATFORM).unwrap(), earlier);
    }
}

#[test]
fn a_pass_moves_forward_unless_another_run_replaced_it() {
    let (_folder, store) = new_store();
    add_passes(&store, &["replaced", "latest"]);
    let today = pass("today").snapshot;
    for (old, snapshot) in [("replaced", pass("latest").snapshot), ("latest", today)] {
        store.write(|writer| writer.move_pass(PLATFORM, "test", pass(old), today)).unwrap();
        assert_eq!(store.snapshots(PLATFORM).unwrap(), [snapshot]);
    }
}

#[test]
fn a_dropped_test_takes_its_earlier_passes_along() {
    let (_folder, store) = new_store();
    add_passes(&store, &["a", "b"]);
    store.write(|writer| writer.drop_test(PLATFORM, "test")).unwrap();
    assert_eq!(store.tests(PLATFORM).unwrap(), []);
    assert_eq!(store.earlier_passes(PLATFORM).unwrap(), []);
}

#[test]
fn the_last_hundred_selections_are_kept_and_a_repeat_is_the_newest() {
    let (_folder, store) = new_store();
    let mut rows = (0..130).chain([50]).map(|id| selection(id, Digest::default()));
    store.write(|writer| rows.try_for_each(|row| writer.save_selection(&row))).unwrap();
    let kept = store.selections().unwrap().into_iter().map(|row| row.id.parse::<u32>().unwrap());
    let expected = [50].into_iter().chain((30..130).rev().filter(|&id| id != 50));
    assert_eq!(Vec::from_iter(kept), Vec::from_iter(expected));
}
