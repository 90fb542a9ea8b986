//! The two kinds of page that hold the numbers of interned unit ids.

use std::collections::BTreeSet;

use testwake_graph::{Page, varint};

/// A set of units.
pub fn trace_page(mut units: Vec<u32>) -> Page {
    units.sort_unstable();
    units.dedup();
    let mut bytes = Vec::new();
    varint::put_set(&mut bytes, units.into_iter());
    Page::new(bytes, Vec::new())
}

pub fn trace_units(mut bytes: &[u8]) -> Option<Vec<u32>> {
    let mut units = Vec::new();
    varint::take_set(&mut bytes, |unit| units.push(unit))?;
    Some(units)
}

/// For each unit that stands for shared work, its number and then its dependencies as a set.
pub fn shared_page(edges: &BTreeSet<(u32, u32)>) -> Page {
    let (edges, mut bytes) = (Vec::from_iter(edges), Vec::new());
    for group in edges.chunk_by(|a, b| a.0 == b.0) {
        varint::put(&mut bytes, group[0].0);
        varint::put_set(&mut bytes, group.iter().map(|edge| edge.1));
    }
    Page::new(bytes, Vec::new())
}

pub fn shared_edges(mut bytes: &[u8]) -> Option<Vec<(u32, u32)>> {
    let mut edges = Vec::new();
    while !bytes.is_empty() {
        let from = varint::take(&mut bytes)?;
        varint::take_set(&mut bytes, |to| edges.push((from, to)))?;
    }
    Some(edges)
}
