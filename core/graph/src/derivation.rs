//! One test's share of the provenance: its edges, a shortest chain and its equations.

use std::collections::{BTreeSet, VecDeque};
use std::fmt::Write;

use rustc_hash::FxHashMap;

use crate::graph::Node;
use crate::layout::Label;
use crate::page::PageError;
use crate::provenance::Provenance;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct NamedEdge<'g> {
    pub from: &'g str,
    pub to: &'g str,
    pub label: Label,
}

pub struct Derivation<'g> {
    test: &'g str,
    /// The changed units that reach the test.
    pub changed: BTreeSet<&'g str>,
    /// Every edge on any path from the test to a changed unit, sorted.
    pub edges: Vec<NamedEdge<'g>>,
}

impl<'g> Derivation<'g> {
    /// Joins what each of `provenances` has for `test`. They may be of different graphs.
    pub fn of(test: &Node<'g>, provenances: &[Provenance<'g>]) -> Result<Self, PageError> {
        let mut this = Self { test: test.id(), changed: BTreeSet::new(), edges: Vec::new() };
        for provenance in provenances {
            let Some(start) = provenance.find(test.id())? else { continue };
            let (nodes, equations) = (provenance.nodes(), provenance.equations()?);
            let mut seen = vec![false; nodes.len()];
            seen[start as usize] = true;
            let mut stack = vec![start as usize];
            while let Some(node) = stack.pop() {
                let from = nodes[node].id();
                if node < provenance.changed().len() {
                    this.changed.insert(from);
                }
                for &(to, label) in &equations[node] {
                    this.edges.push(NamedEdge { from, to: nodes[to as usize].id(), label });
                    if !std::mem::replace(&mut seen[to as usize], true) {
                        stack.push(to as usize);
                    }
                }
            }
        }
        this.edges.sort_unstable_by_key(|edge| (edge.from, edge.to, edge.label.key()));
        this.edges.dedup();
        Ok(this)
    }

    /// A path with the fewest edges. It is empty if the test itself changed, or nothing reaches it.
    pub fn chain(&self) -> Vec<NamedEdge<'g>> {
        let (order, entered_by) = self.breadth_first();
        let mut at = order.into_iter().find(|id| self.changed.contains(id)).unwrap_or(self.test);
        let mut chain = Vec::new();
        while let Some(&Some(edge)) = entered_by.get(at) {
            chain.push(edge);
            at = edge.from;
        }
        chain.reverse();
        chain
    }

    /// One equation for each node, the test's first. `eN` is the Nth edge, and `changed` is the
    /// semiring's one. So is each of `alternatives`, the test's grounds that need no path.
    pub fn expression(&self, alternatives: &[&str]) -> String {
        let mut text = String::new();
        for id in self.breadth_first().0 {
            let (first, edges) = self.edges_from(id);
            let mut terms: Vec<String> = Vec::new();
            terms.extend(self.changed.contains(id).then(|| "changed".to_owned()));
            terms.extend((first + 1..).zip(edges).map(|(n, edge)| format!("e{n}·[{}]", edge.to)));
            if id == self.test {
                terms.extend(alternatives.iter().map(|&term| term.to_owned()));
            }
            let sum = if terms.is_empty() { "0".to_owned() } else { terms.join(" + ") };
            let _ = write!(text, "{}[{id}] = {sum}", if text.is_empty() { "" } else { "\n" });
        }
        text
    }

    fn edges_from(&self, id: &str) -> (usize, &[NamedEdge<'g>]) {
        let start = self.edges.partition_point(|edge| edge.from < id);
        (start, &self.edges[start..self.edges.partition_point(|edge| edge.from <= id)])
    }

    /// The nodes by distance from the test, and the edge by which each was first entered.
    fn breadth_first(&self) -> (Vec<&'g str>, FxHashMap<&'g str, Option<NamedEdge<'g>>>) {
        let mut entered_by = FxHashMap::from_iter([(self.test, None)]);
        let (mut queue, mut order) = (VecDeque::from([self.test]), Vec::new());
        while let Some(id) = queue.pop_front() {
            order.push(id);
            for edge in self.edges_from(id).1 {
                entered_by.entry(edge.to).or_insert_with(|| {
                    queue.push_back(edge.to);
                    Some(*edge)
                });
            }
        }
        (order, entered_by)
    }
}
