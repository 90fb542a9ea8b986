//! Splits tests into parts: by their ids alone, or into parts of about equal duration.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

/// The search for a better split ends once the longest part is within this many hundredths of a
/// bound that no split can beat, or after so many steps.
const CLOSE_ENOUGH: u64 = 104;
const STEPS: usize = 2_000_000;

/// One of several parts of a selection, written `2/4`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Shard {
    index: u32,
    count: u32,
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let numbers = text
            .split_once('/')
            .and_then(|(a, b)| a.trim().parse().ok().zip(b.trim().parse().ok()));
        let shard = numbers.map(|(index, count)| Self { index, count });
        shard
            .filter(|it| (1..=it.count).contains(&it.index))
            .ok_or_else(|| format!("a shard is I/N, with I from 1 to N, and not {text:?}"))
    }
}

impl TryFrom<String> for Shard {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}/{}", self.index, self.count)
    }
}

impl From<Shard> for String {
    fn from(shard: Shard) -> Self {
        shard.to_string()
    }
}

impl Shard {
    /// The number of parts.
    #[doc(hidden)]
    pub fn count(self) -> u32 {
        self.count
    }

    /// Which part it is, from 1.
    #[doc(hidden)]
    pub fn index(self) -> u32 {
        self.index
    }

    /// Whether it gets this test. Nothing but the id counts, so machines that know different
    /// things still agree. Shards of different releases may meet, so the hash never changes.
    #[doc(hidden)]
    pub fn takes(self, test: &str) -> bool {
        xxh3_64(test.as_bytes()) % u64::from(self.count) + 1 == u64::from(self.index)
    }
}

/// Splits tests with these durations into `count` parts of about equal length, and returns the
/// part of each, from 0. A test with no duration counts as an average one.
pub fn balance(seconds: &[Option<f64>], count: usize) -> Vec<usize> {
    // The limit keeps sums in range, and the 1 spreads instant tests evenly too.
    let micros = |seconds: f64| (seconds * 1e6).min(1e12) as u64 + 1;
    let known: Vec<u64> = seconds.iter().flatten().map(|&it| micros(it)).collect();
    let usual = known.iter().sum::<u64>().checked_div(known.len() as u64).unwrap_or(1);
    let mut order: Vec<(u64, usize)> =
        seconds.iter().map(|it| it.map_or(usual, micros)).zip(0..).collect();
    order.sort_unstable_by_key(|&(weight, test)| (Reverse(weight), test));
    let weights: Vec<u64> = order.iter().map(|it| it.0).collect();
    let mut parts = vec![0; seconds.len()];
    for (part, (_, test)) in split(&weights, weights.len().min(count)).into_iter().zip(order) {
        parts[test] = part;
    }
    parts
}

/// The part of each weight. The weights descend, and there are no fewer than `count`.
fn split(weights: &[u64], count: usize) -> Vec<usize> {
    let mut lightest: BinaryHeap<_> = (0..count).map(|part| Reverse((0, part))).collect();
    let (mut parts, mut loads) = (Vec::new(), vec![0; count]);
    for weight in weights {
        let Some(Reverse((load, part))) = lightest.pop() else { break };
        loads[part] = load + weight;
        lightest.push(Reverse((loads[part], part)));
        parts.push(part);
    }
    let Some(&heaviest) = weights.first() else { return parts };
    // Two of the `count + 1` heaviest must share a part.
    let pair = weights.get(count).map_or(0, |next| weights[count - 1] + next);
    let bound = weights.iter().sum::<u64>().div_ceil(count as u64).max(heaviest).max(pair);
    let good = (bound / 100).saturating_mul(CLOSE_ENOUGH).max(bound);
    let mut longest = loads.into_iter().max().unwrap_or_default();
    let (mut steps, mut hopeless) = (STEPS, good);
    // Halving finds the least limit under which the search succeeds.
    while longest > hopeless + hopeless / 100 {
        let limit = hopeless + (longest - hopeless) / 2;
        let mut allowed = steps / 4;
        steps -= allowed;
        match fit(weights, count, limit, &mut allowed) {
            Some(better) => (parts, longest) = better,
            None => hopeless = limit + 1,
        }
        steps += allowed;
    }
    parts
}

/// A split with no part over `limit`, and its longest part: first fit, with backtracking.
fn fit(weights: &[u64], count: usize, limit: u64, steps: &mut usize) -> Option<(Vec<usize>, u64)> {
    let (mut parts, mut loads, mut from) = (Vec::new(), vec![0; count], 0);
    while let Some(&weight) = weights.get(parts.len()) {
        // Parts with equal loads lead to the same splits.
        let worth_trying = |&part: &usize| {
            loads[part] + weight <= limit && (part == 0 || loads[part - 1] != loads[part])
        };
        if let Some(part) = (from..count).find(worth_trying) {
            loads[part] += weight;
            parts.push(part);
            from = 0;
        } else {
            *steps = steps.checked_sub(count)?;
            from = parts.pop()? + 1;
            loads[from - 1] -= weights[parts.len()];
        }
    }
    Some((parts, loads.into_iter().max()?))
}
