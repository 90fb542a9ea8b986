//! Turns nodes and edges into the pages of one layer.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use crate::layer::Layer;
use crate::layout::{
    Built, ComponentPage, Label, NodePageWriter, Origin, PageEntry, RootPage, RoutePage, Size,
    TestSpec, flag, path_of, route_key,
};
use crate::numbering::{Numbering, Precedent};
use crate::page::{Digest, Page};
use crate::varint;

/// A node page ends once it holds this much, so that a query reads little that it does not reach.
const PAGE_BYTES: usize = 12 * 1024;
const ROUTES_PER_PAGE: usize = 1024;

struct Spec<'a> {
    id: Cow<'a, str>,
    component: u32,
    test: Option<TestSpec>,
    has_edges: bool,
}

#[derive(Default)]
pub struct Builder<'a> {
    nodes: Vec<Spec<'a>>,
    by_id: FxHashMap<Cow<'a, str>, u32>,
    components: FxHashMap<String, u32>,
    labels: Vec<Label>,
    by_label: FxHashMap<(Origin, u64, u64), u32>,
    /// For each node, its dependents and their labels.
    dependents: Vec<Vec<(u32, u32)>>,
}

impl<'a> Builder<'a> {
    /// The node with this id, added as a unit of `component` if it is new.
    pub fn unit(&mut self, id: impl Into<Cow<'a, str>>, component: &str) -> u32 {
        let id = id.into();
        if let Some(&node) = self.by_id.get(&id) {
            return node;
        }
        let component = self.components.get(component).copied().unwrap_or_else(|| {
            let number = self.components.len() as u32;
            self.components.insert(component.to_owned(), number);
            number
        });
        let node = self.nodes.len() as u32;
        self.by_id.insert(id.clone(), node);
        self.nodes.push(Spec { id, component, test: None, has_edges: false });
        self.dependents.push(Vec::new());
        node
    }

    pub fn test(&mut self, id: impl Into<Cow<'a, str>>, component: &str, spec: TestSpec) -> u32 {
        let node = self.unit(id, component);
        self.nodes[node as usize].test = Some(spec);
        node
    }

    /// Says that `from` depends on `to`. Edges with different labels coexist; repeats collapse.
    pub fn edge(&mut self, from: u32, to: u32, label: Label) {
        let label = *self.by_label.entry(label.key()).or_insert_with(|| {
            self.labels.push(label);
            self.labels.len() as u32 - 1
        });
        self.nodes[from as usize].has_edges = true;
        self.dependents[to as usize].push((from, label));
    }

    pub fn finish(self) -> Built {
        self.finish_after(None)
    }

    /// The same graph as [`Self::finish`] gives, laid out to share as many pages as it can with
    /// `previous`. What cannot be read of that only shares less.
    pub fn finish_after(mut self, previous: Option<&Layer>) -> Built {
        let names = self.sort_components();
        let mut by_id: Vec<u32> = (0..self.nodes.len() as u32).collect();
        by_id.sort_unstable_by_key(|&node| &*self.nodes[node as usize].id);

        // Each component's nodes and ghosts in order of id.
        let mut members = vec![Vec::new(); names.len()];
        for &node in &by_id {
            let home = self.nodes[node as usize].component;
            members[home as usize].push(node);
            let dependents = &mut self.dependents[node as usize];
            dependents.sort_by_key(|&(from, _)| self.nodes[from as usize].component);
            for component in self.ghost_components(node) {
                members[component as usize].push(node);
            }
        }

        let tests = self.nodes.iter().filter(|node| node.test.is_some()).count();
        let units = self.nodes.len() - tests;
        let mut size = Size { units, tests, edges: 0, components: names.len() };
        let mut pages = Vec::new();
        let mut components = Vec::new();
        let mut numbers = vec![0; self.nodes.len()];
        for (number, (name, members)) in names.into_iter().zip(&members).enumerate() {
            let precedent = previous.and_then(|layer| layer.precedent(&name).ok().flatten());
            let (numbering, precedent) = self.number(members, precedent, &mut numbers);
            let entries =
                self.node_pages(number as u32, members, &numbers, precedent, &mut size, &mut pages);
            let page = ComponentPage { entries, numbering }.encode();
            components.push((name, page.digest));
            pages.push(page);
        }
        let routes = if components.len() > 1 { self.routes(&mut pages) } else { Vec::new() };
        let always_run = by_id
            .iter()
            .map(|&node| &self.nodes[node as usize])
            .filter_map(|node| Some((node, node.test.filter(|test| test.always_run)?)))
            .map(|(node, test)| (node.id.to_string(), test.duration))
            .collect();
        let children = components.iter().map(|(_, digest)| *digest).chain(routes.clone()).collect();
        let root = Page::encode(&RootPage { size, components, routes, always_run }, children);
        let digest = root.digest;
        pages.push(root);
        Built { root: digest, size, pages }
    }

    /// Renumbers the components in order of name, and returns the names.
    fn sort_components(&mut self) -> Vec<String> {
        let mut named: Vec<(String, u32)> = self.components.drain().collect();
        named.sort_unstable();
        let mut numbers = vec![0; named.len()];
        for (new, (_, old)) in named.iter().enumerate() {
            numbers[*old as usize] = new as u32;
        }
        for node in &mut self.nodes {
            node.component = numbers[node.component as usize];
        }
        named.into_iter().map(|(name, _)| name).collect()
    }

    fn component_of(&self, node: u32) -> u32 {
        self.nodes[node as usize].component
    }

    /// The other components that depend on `node`, whose dependents are sorted by component.
    fn ghost_components(&self, node: u32) -> Vec<u32> {
        self.dependents[node as usize]
            .chunk_by(|a, b| self.component_of(a.0) == self.component_of(b.0))
            .map(|group| self.component_of(group[0].0))
            .filter(|&component| component != self.component_of(node))
            .collect()
    }

    fn id(&self, node: u32) -> &str {
        &self.nodes[node as usize].id
    }

    /// Puts the number of each of a component's `members` into `numbers`. Gives `precedent` back if
    /// it was followed.
    fn number<'p>(
        &self,
        members: &[u32],
        precedent: Option<Precedent<'p>>,
        numbers: &mut [u32],
    ) -> (Numbering, Option<Precedent<'p>>) {
        let followed = precedent.and_then(|precedent| {
            let kept = precedent.numbers(members.iter().map(|&node| self.id(node)));
            Some((Numbering::of(&kept)?, Some(precedent), kept))
        });
        let by_index = || (Numbering::default(), None, (0..members.len() as u32).collect());
        let (numbering, precedent, given) = followed.unwrap_or_else(by_index);
        for (&node, number) in members.iter().zip(given) {
            numbers[node as usize] = number;
        }
        (numbering, precedent)
    }

    fn node_pages(
        &self,
        component: u32,
        members: &[u32],
        numbers: &[u32],
        precedent: Option<Precedent<'_>>,
        size: &mut Size,
        pages: &mut Vec<Page>,
    ) -> Vec<PageEntry> {
        let mut entries = Vec::new();
        let mut writer = NodePageWriter::default();
        let mut record = Vec::new();
        let mut first = 0;
        for (index, &node) in members.iter().enumerate() {
            record.clear();
            self.put_facts(&mut record, node, component);
            size.edges += self.put_dependents(&mut record, node, component, numbers);
            writer.push(&self.nodes[node as usize].id, &record);
            let ends_page = match (members.get(index + 1), &precedent) {
                (None, _) => true,
                (Some(_), None) => writer.bytes() >= PAGE_BYTES,
                // Pages end where they did, unless they have become far too large or too small.
                (Some(&next), Some(precedent)) => {
                    writer.bytes() >= PAGE_BYTES * 2
                        || writer.bytes() >= PAGE_BYTES / 4
                            && precedent.divides(self.id(node), self.id(next))
                }
            };
            if ends_page {
                let page = Page::new(std::mem::take(&mut writer).finish(), Vec::new());
                entries.push(PageEntry {
                    first_index: first as u32,
                    first_id: self.nodes[members[first] as usize].id.to_string(),
                    digest: page.digest,
                });
                pages.push(page);
                first = index + 1;
            }
        }
        entries
    }

    fn put_facts(&self, out: &mut Vec<u8>, node: u32, component: u32) {
        let spec = &self.nodes[node as usize];
        if spec.component != component {
            out.push(flag::GHOST);
            return varint::put_set(out, [].into_iter());
        }
        let test = spec.test.unwrap_or_default();
        let flags = [
            (spec.test.is_some(), flag::TEST),
            (test.always_run, flag::ALWAYS_RUN),
            (spec.has_edges, flag::HAS_EDGES),
            (test.duration.is_some(), flag::HAS_DURATION),
        ];
        out.push(flags.iter().filter(|(set, _)| *set).map(|(_, flag)| flag).sum());
        out.extend(test.duration.iter().flat_map(|duration| duration.to_le_bytes()));
        varint::put_set(out, self.ghost_components(node).into_iter());
    }

    /// Writes the dependents of `node` that are in `component`, and returns their number.
    fn put_dependents(&self, out: &mut Vec<u8>, node: u32, component: u32, at: &[u32]) -> usize {
        let all = &self.dependents[node as usize];
        let start = all.partition_point(|&(from, _)| self.component_of(from) < component);
        let end = all.partition_point(|&(from, _)| self.component_of(from) <= component);
        let mut here: Vec<(u32, u32)> =
            all[start..end].iter().map(|&(from, label)| (label, at[from as usize])).collect();
        here.sort_unstable();
        here.dedup();
        let mut groups: Vec<_> = here.chunk_by(|a, b| a.0 == b.0).collect();
        groups.sort_unstable_by_key(|group| self.labels[group[0].0 as usize].key());
        for group in groups {
            self.labels[group[0].0 as usize].put(out);
            varint::put_set(out, group.iter().map(|&(_, place)| place));
        }
        here.len()
    }

    fn routes(&self, pages: &mut Vec<Page>) -> Vec<Digest> {
        let mut routes: RoutePage =
            self.nodes.iter().map(|node| (route_key(path_of(&node.id)), node.component)).collect();
        routes.sort_unstable();
        routes.dedup();
        let count = routes.len().div_ceil(ROUTES_PER_PAGE).next_power_of_two();
        let mut buckets = vec![RoutePage::new(); count];
        for route in routes {
            buckets[(route.0 % count as u64) as usize].push(route);
        }
        let start = pages.len();
        pages.extend(buckets.iter().map(|bucket| Page::encode(bucket, Vec::new())));
        pages[start..].iter().map(|page| page.digest).collect()
    }
}
