//! Shards against the best split, which trying them all finds.

use std::sync::Arc;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use testwake_graph::{
    Builder, Cap, Graph, History, Layer, MemoryPages, Query, Shard, TestSpec, select,
};

/// The tests of each shard, by number.
fn shards(seconds: &[Option<f64>], count: u32) -> Vec<Vec<usize>> {
    let mut builder = Builder::default();
    for (number, &duration) in seconds.iter().enumerate() {
        builder.test(number.to_string(), "default", TestSpec { duration, always_run: true });
    }
    let built = builder.finish();
    let pages: MemoryPages = built.pages.into_iter().collect();
    let graph = Graph::new(vec![Arc::new(Layer::open(Arc::new(pages), built.root).unwrap())]);
    let part = |index| {
        let query = Query {
            semiring: Default::default(),
            ordering: Default::default(),
            cap: Cap::default(),
            shard: Some(format!("{index}/{count}").parse().unwrap()),
            always_run: &[],
            fallback: &[],
            everything: false,
            history: &|_| History::default(),
        };
        let picks = select(&graph, &mut [], &query).unwrap();
        assert_eq!(picks.tests.len() + picks.elsewhere.len(), seconds.len());
        picks.tests.iter().map(|it| it.id.parse().unwrap()).collect()
    };
    (1..=count).map(part).collect()
}

fn best(seconds: &[u32], loads: &mut [u32]) -> u32 {
    let Some((first, rest)) = seconds.split_first() else { return *loads.iter().max().unwrap() };
    let mut found = u32::MAX;
    for part in 0..loads.len().min(loads.iter().filter(|&&it| it > 0).count() + 1) {
        loads[part] += first;
        found = found.min(best(rest, loads));
        loads[part] -= first;
    }
    found
}

#[track_caller]
fn longest(seconds: &[u32], count: u32) -> u32 {
    let parts = shards(&Vec::from_iter(seconds.iter().map(|&it| Some(it.into()))), count);
    let mut all = parts.concat();
    all.sort_unstable();
    assert_eq!(all, Vec::from_iter(0..seconds.len()), "disjoint and complete");
    parts.iter().map(|part| part.iter().map(|&test| seconds[test]).sum()).max().unwrap()
}

proptest! {
    #![proptest_config(Config { cases: 200, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn shards_are_within_a_tenth_of_the_best(seconds in prop::collection::vec(1..30_u32, 0..10), count in 1..5_u32) {
        prop_assert!(longest(&seconds, count) * 10 <= best(&seconds, &mut vec![0; count as usize]) * 11);
    }
}

/// Giving each test in turn to the lightest part is up to a third too long on these.
#[test]
fn the_worst_cases_of_the_greedy_split_are_balanced() {
    for count in [2, 3, 4, 8, 16, 40] {
        let seconds: Vec<u32> = (count..2 * count).flat_map(|it| [it, it]).chain([count]).collect();
        assert!(longest(&seconds, count) * 10 <= 3 * count * 11, "{count} shards");
    }
}

#[test]
fn tests_with_no_duration_are_spread_evenly() {
    for seconds in [None, Some(0.0)] {
        assert_eq!(Vec::from_iter(shards(&[seconds; 12], 4).iter().map(Vec::len)), [3; 4]);
    }
}

#[test]
fn a_new_test_belongs_to_one_shard() {
    let shards: Vec<Shard> = (1..=3).map(|index| format!("{index}/3").parse().unwrap()).collect();
    for test in ["", "a", "tests/test_a.py::test_b[1]"] {
        assert_eq!(shards.iter().filter(|it| it.takes_new(test)).count(), 1);
    }
}
