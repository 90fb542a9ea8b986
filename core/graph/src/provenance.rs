//! The reverse traversal, and the subgraph that it reaches.
//!
//! Every edge into a reached node comes from a reached node, so the list of reached nodes and the
//! graph together are the system of equations `node = Σ edge·dependency`. That is linear in size
//! whatever cycles and diamonds there are, and only the list needs saving.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap, VecDeque};

use rustc_hash::FxHashMap;

use crate::graph::{Graph, Node, Site};
use crate::layout::Label;
use crate::page::PageError;
use crate::semiring::{Boolean, Semiring};

type Result<T> = std::result::Result<T, PageError>;

pub struct Provenance<'g> {
    graph: &'g Graph,
    /// The changed nodes come first.
    nodes: Vec<Node<'g>>,
    changed: usize,
    numbers: FxHashMap<Site, u32>,
}

/// Orders ranks as `f64::total_cmp` does.
fn sortable(rank: f64) -> i64 {
    let bits = rank.to_bits() as i64;
    bits ^ (((bits >> 63) as u64) >> 1) as i64
}

impl<'g> Provenance<'g> {
    /// Finds all that depends on `changed`. An id that is not in the graph reaches nothing.
    pub fn derive(graph: &'g Graph, changed: impl IntoIterator<Item: AsRef<str>>) -> Result<Self> {
        let mut this = Self::empty(graph);
        for id in changed {
            if let Some(node) = graph.find(id.as_ref())? {
                this.number(node.site())?;
            }
        }
        this.changed = this.nodes.len();
        this.evaluate::<Boolean>()?;
        Ok(this)
    }

    pub fn save(&self) -> Vec<u8> {
        let sites: Vec<Site> = self.nodes.iter().map(Node::site).collect();
        postcard::to_stdvec(&(self.changed, sites)).expect("sites are plain data")
    }

    /// Reads what [`Self::save`] wrote for the same graph, with no traversal.
    pub fn restore(graph: &'g Graph, bytes: &[u8]) -> Result<Self> {
        let (changed, sites): (usize, Vec<Site>) =
            postcard::from_bytes(bytes).map_err(|_| PageError::damaged())?;
        let mut this = Self::empty(graph);
        for site in sites {
            this.number(site)?;
        }
        this.changed = changed.min(this.nodes.len());
        Ok(this)
    }

    /// The changed nodes, then the others that were reached. A node's number is its index here.
    pub fn nodes(&self) -> &[Node<'g>] {
        &self.nodes
    }

    pub fn changed(&self) -> &[Node<'g>] {
        &self.nodes[..self.changed]
    }

    /// The reached tests, with their numbers.
    pub fn tests(&self) -> impl Iterator<Item = (u32, &Node<'g>)> {
        (0..).zip(&self.nodes).filter(|(_, node)| node.is_test())
    }

    pub fn number_of(&self, node: &Node<'_>) -> Option<u32> {
        self.numbers.get(&node.site()).copied()
    }

    /// The number of the node with this id, if it was reached.
    pub fn find(&self, id: &str) -> Result<Option<u32>> {
        if self.nodes.is_empty() {
            return Ok(None);
        }
        Ok(self.graph.find(id)?.and_then(|node| self.number_of(&node)))
    }

    pub fn components(&self) -> BTreeSet<&'g str> {
        let mut components = BTreeSet::new();
        let mut last = None;
        for name in self.nodes.iter().flat_map(|node| self.graph.components_of(node)) {
            if last.replace(name) != Some(name) {
                components.insert(name);
            }
        }
        components
    }

    /// The one traversal: each node's sum, over all paths to a changed node, of the product of
    /// the path's edges. It discovers nodes as it goes, and loads only their pages.
    pub fn evaluate<S: Semiring>(&mut self) -> Result<Vec<S>> {
        let mut values: Vec<Option<S>> = vec![Some(S::ONE); self.changed];
        // Nodes as good as the one in hand need no place in the heap.
        let (mut level, mut rank) =
            (VecDeque::from_iter(0..self.changed as u32), sortable(S::ONE.rank()));
        let (mut worse, mut dependents) = (BinaryHeap::new(), Vec::new());
        loop {
            let next = level.pop_front().map(|node| (rank, node));
            let Some((its_rank, node)) = next.or_else(|| worse.pop().map(|Reverse(it)| it)) else {
                break;
            };
            let value = values[node as usize].unwrap_or(S::ZERO);
            rank = its_rank;
            if sortable(value.rank()) != rank {
                continue;
            }
            self.graph.dependents(&self.nodes[node as usize], &mut dependents)?;
            if dependents.len() > self.nodes.len() {
                self.nodes.reserve(dependents.len());
                self.numbers.reserve(dependents.len());
            }
            for (site, label) in dependents.drain(..) {
                let dependent = self.number(site)?;
                values.resize(self.nodes.len(), None);
                // An edge of confidence 0 still reaches, so "not yet reached" is not `ZERO`.
                let known = &mut values[dependent as usize];
                let offered = S::edge(label).times(value);
                let sum = known.map_or(offered, |known| known.plus(offered));
                match (known.replace(sum) == Some(sum), sortable(sum.rank())) {
                    (true, _) => {}
                    (false, same) if same == rank => level.push_back(dependent),
                    (false, other) => worse.push(Reverse((other, dependent))),
                }
            }
        }
        values.resize(self.nodes.len(), None);
        Ok(values.into_iter().map(|value| value.unwrap_or(S::ZERO)).collect())
    }

    /// For each node, the reached nodes that it depends on directly.
    pub fn equations(&self) -> Result<Vec<Vec<(u32, Label)>>> {
        let mut equations = vec![Vec::new(); self.nodes.len()];
        self.each_edge(|from, to, label| equations[from as usize].push((to, label)))?;
        Ok(equations)
    }

    /// For each node, a changed node that is the fewest edges away.
    pub fn nearest_changes(&self) -> Result<Vec<u32>> {
        let mut nearest: Vec<u32> = (0..self.nodes.len() as u32).collect();
        self.breadth_first(|from, to, _| nearest[from as usize] = nearest[to as usize])?;
        Ok(nearest)
    }

    /// For each node that did not change, the first edge of a shortest path to one that did.
    pub fn steps(&self) -> Result<Vec<Option<(u32, Label)>>> {
        let mut steps = vec![None; self.nodes.len()];
        self.breadth_first(|from, to, label| steps[from as usize] = Some((to, label)))?;
        Ok(steps)
    }

    /// Gives the edge by which each node is first reached from the changed ones.
    fn breadth_first(&self, mut each: impl FnMut(u32, u32, Label)) -> Result<()> {
        let mut seen = vec![false; self.nodes.len()];
        seen[..self.changed].fill(true);
        let mut queue: Vec<u32> = (0..self.changed as u32).collect();
        let (mut next, mut dependents) = (0, Vec::new());
        while let Some(&node) = queue.get(next) {
            next += 1;
            self.graph.dependents(&self.nodes[node as usize], &mut dependents)?;
            for (site, label) in dependents.drain(..) {
                let dependent = self.known(site)?;
                if !std::mem::replace(&mut seen[dependent as usize], true) {
                    each(dependent, node, label);
                    queue.push(dependent);
                }
            }
        }
        Ok(())
    }

    /// The changed nodes that are no test and that no test depends on.
    pub fn untested(&self) -> Result<Vec<&'g str>> {
        let equations = self.equations()?;
        let mut tested: Vec<bool> = self.nodes.iter().map(Node::is_test).collect();
        let mut stack: Vec<u32> = self.tests().map(|(number, _)| number).collect();
        while let Some(node) = stack.pop() {
            for &(dependency, _) in &equations[node as usize] {
                if !std::mem::replace(&mut tested[dependency as usize], true) {
                    stack.push(dependency);
                }
            }
        }
        let changed = self.changed().iter().zip(tested);
        Ok(changed.filter(|(_, tested)| !tested).map(|(node, _)| node.id()).collect())
    }

    fn empty(graph: &'g Graph) -> Self {
        Self { graph, nodes: Vec::new(), changed: 0, numbers: FxHashMap::default() }
    }

    fn each_edge(&self, mut each: impl FnMut(u32, u32, Label)) -> Result<()> {
        let mut dependents = Vec::new();
        for (to, node) in (0..).zip(&self.nodes) {
            self.graph.dependents(node, &mut dependents)?;
            for (site, label) in dependents.drain(..) {
                each(self.known(site)?, to, label);
            }
        }
        Ok(())
    }

    fn known(&self, site: Site) -> Result<u32> {
        self.numbers.get(&site).copied().ok_or_else(PageError::damaged)
    }

    fn number(&mut self, site: Site) -> Result<u32> {
        if let Some(&number) = self.numbers.get(&site) {
            return Ok(number);
        }
        let (node, number) = (self.graph.node_at(site)?, self.nodes.len() as u32);
        self.numbers.extend(node.records().map(|(site, _)| (*site, number)));
        self.nodes.push(node);
        Ok(number)
    }
}
