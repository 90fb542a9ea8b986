//! The numbers by which a component's edges name their dependents.
//!
//! A node's number starts as its index in order of id. A new node moves all later ones, and if
//! their numbers moved too, nearly every page would change. So a large component that is built
//! again keeps the numbers that it had, and stores how they now map to indexes.

use serde::{Deserialize, Serialize};

/// Beyond one run for this many nodes, starting afresh is cheaper than carrying the runs along.
const NODES_PER_RUN: usize = 16;

/// Consecutive numbers whose nodes are also neighbours in order of id.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Run {
    number: u32,
    index: u32,
    length: u32,
}

/// Runs in order of number. With none, each number is its index.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Numbering(Vec<Run>);

impl Numbering {
    /// `numbers` holds each node's number at its index. `None` if they are too scattered to keep.
    pub fn of(numbers: &[u32]) -> Option<Self> {
        let (mut runs, mut index) = (Vec::new(), 0);
        for run in numbers.chunk_by(|&earlier, &later| later.checked_sub(earlier) == Some(1)) {
            runs.push(Run { number: run[0], index, length: run.len() as u32 });
            index += run.len() as u32;
        }
        if let [Run { number: 0, .. }] = runs[..] {
            runs.clear();
        }
        runs.sort_unstable_by_key(|run| run.number);
        (runs.len() <= numbers.len() / NODES_PER_RUN).then_some(Self(runs))
    }

    pub fn is_by_index(&self) -> bool {
        self.0.is_empty()
    }

    /// `None` if no node has this number.
    pub fn index(&self, number: u32) -> Option<u32> {
        if self.is_by_index() {
            return Some(number);
        }
        let run = self.0[..self.0.partition_point(|run| run.number <= number)].last()?;
        run.index.checked_add(number - run.number).filter(|_| number - run.number < run.length)
    }

    /// The number of each of the component's `count` nodes, at its index.
    pub fn numbers(&self, count: usize) -> Vec<u32> {
        if self.is_by_index() {
            return (0..count as u32).collect();
        }
        let mut runs = self.0.clone();
        runs.sort_unstable_by_key(|run| run.index);
        runs.iter().flat_map(|run| (run.number..).take(run.length as usize)).take(count).collect()
    }
}

/// How the last generation laid a component out.
pub(crate) struct Precedent<'a> {
    /// Each id with its number, in order of id.
    pub nodes: Vec<(&'a str, u32)>,
    /// The id that each page starts with.
    pub first_ids: Vec<&'a str>,
}

impl Precedent<'_> {
    /// Numbers for `ids`, which are sorted: its own for each that had one, and new ones for the rest.
    pub fn numbers<'i>(&self, ids: impl Iterator<Item = &'i str>) -> Vec<u32> {
        let mut last = self.nodes.iter().map(|&(_, number)| number).max().unwrap_or_default();
        let mut old = self.nodes.iter().peekable();
        let number = |id: &str| {
            while old.next_if(|(old_id, _)| *old_id < id).is_some() {}
            if let Some(&(_, number)) = old.next_if(|(old_id, _)| *old_id == id) {
                return number;
            }
            last += 1;
            last
        };
        ids.map(number).collect()
    }

    /// Whether a page ended somewhere between these two ids.
    pub fn divides(&self, id: &str, next: &str) -> bool {
        let after = self.first_ids.partition_point(|&first| first <= id);
        self.first_ids.get(after).is_some_and(|&first| first <= next)
    }
}
