//! Shards against the best split, which trying them all finds.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use testwake_graph::{Shard, balance};

/// The tests of each shard, by number.
fn shards(seconds: &[Option<f64>], count: u32) -> Vec<Vec<usize>> {
    let mut shards = vec![Vec::new(); count as usize];
    for (test, part) in balance(seconds, count as usize).into_iter().enumerate() {
        shards[part].push(test);
    }
    shards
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
fn each_id_belongs_to_one_shard_and_ids_spread_evenly() {
    let shards: Vec<Shard> = (1..=3).map(|index| format!("{index}/3").parse().unwrap()).collect();
    let tests: Vec<String> = (0..3000).map(|it| format!("tests/test_a.py::test_b[{it}]")).collect();
    for test in &tests {
        assert_eq!(shards.iter().filter(|it| it.takes(test)).count(), 1);
    }
    for shard in shards {
        assert!((900..1100).contains(&tests.iter().filter(|it| shard.takes(it)).count()));
    }
}
