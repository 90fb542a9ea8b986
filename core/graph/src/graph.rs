//! Layers joined by id. Imported, scanned and recorded edges are separate layers, so that a
//! change to one leaves the pages of the others alone.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::layer::{Layer, Placed};
use crate::layout::{Label, Record, flag};
use crate::page::{Digest, PageError};

type Result<T> = std::result::Result<T, PageError>;

#[derive(Clone, Default)]
pub struct Graph {
    layers: Vec<Arc<Layer>>,
}

/// Where a record is. It holds for one list of layers only.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Site {
    layer: u32,
    component: u32,
    index: u32,
}

/// A unit or test: its real record in each layer that has one.
#[derive(Clone)]
pub struct Node<'g> {
    first: (Site, Record<'g>),
    others: Vec<(Site, Record<'g>)>,
}

impl<'g> Node<'g> {
    pub fn id(&self) -> &'g str {
        self.first.1.id
    }

    pub fn is_test(&self) -> bool {
        self.is(flag::TEST)
    }

    /// Whether it depends on anything.
    pub fn has_edges(&self) -> bool {
        self.is(flag::HAS_EDGES)
    }

    /// Whether anything depends on it.
    pub fn has_dependents(&self) -> bool {
        self.records().any(|(_, it)| it.has_dependents() || !it.ghost_components().is_empty())
    }

    pub fn duration(&self) -> Option<f64> {
        self.records().find_map(|(_, record)| record.duration)
    }

    pub(crate) fn site(&self) -> Site {
        self.first.0
    }

    pub(crate) fn records(&self) -> impl Iterator<Item = &(Site, Record<'g>)> {
        std::iter::once(&self.first).chain(&self.others)
    }

    fn is(&self, flag: u8) -> bool {
        self.records().any(|(_, record)| record.is(flag))
    }
}

fn sited(layer: usize, (component, index, record): Placed<'_>) -> (Site, Record<'_>) {
    (Site { layer: layer as u32, component, index }, record)
}

impl Graph {
    pub fn new(layers: Vec<Arc<Layer>>) -> Self {
        Self { layers }
    }

    pub fn layers(&self) -> &[Arc<Layer>] {
        &self.layers
    }

    /// The roots of the layers, which pin this generation.
    pub fn roots(&self) -> Vec<Digest> {
        self.layers.iter().map(|layer| layer.digest()).collect()
    }

    pub fn find(&self, id: &str) -> Result<Option<Node<'_>>> {
        let mut found = self.records_outside(None, id)?.into_iter();
        Ok(found.next().map(|first| Node { first, others: found.collect() }))
    }

    /// Every test with its duration, sorted by id. This reads each layer that has tests.
    pub fn tests(&self) -> Result<Vec<(&str, Option<f64>)>> {
        self.tests_with_prefix("")
    }

    pub fn tests_with_prefix(&self, prefix: &str) -> Result<Vec<(&str, Option<f64>)>> {
        let mut tests = Vec::new();
        for layer in &self.layers {
            tests.extend(layer.tests_with_prefix(prefix)?);
        }
        tests.sort_by_key(|&(id, duration)| (id, duration.is_none()));
        tests.dedup_by_key(|&mut (id, _)| id);
        Ok(tests)
    }

    pub fn components_of<'g>(&'g self, node: &Node<'g>) -> impl Iterator<Item = &'g str> {
        node.records().map(|(site, _)| self.layer(*site).component_name(site.component))
    }

    pub(crate) fn always_run(&self) -> impl Iterator<Item = (&str, Option<f64>)> {
        self.layers.iter().flat_map(|layer| layer.always_run())
    }

    pub(crate) fn node_at(&self, site: Site) -> Result<Node<'_>> {
        let layer = self.layers.get(site.layer as usize).ok_or_else(PageError::damaged)?;
        let record = layer.record(site.component, site.index)?;
        let others = self.records_outside(Some(site.layer as usize), record.id)?;
        Ok(Node { first: (site, record), others })
    }

    /// Appends everything that depends on `node` directly, in any layer and component.
    pub(crate) fn dependents(&self, node: &Node<'_>, out: &mut Vec<(Site, Label)>) -> Result<()> {
        for &(site, record) in node.records() {
            let layer = self.layer(site);
            layer.dependents(site.component, &record, |index, label| {
                out.push((Site { index, ..site }, label));
            })?;
            for component in record.ghost_components() {
                let ghost = layer.find_in(component, record.id)?;
                let (_, _, ghost) = ghost.ok_or_else(PageError::damaged)?;
                layer.dependents(component, &ghost, |index, label| {
                    out.push((Site { layer: site.layer, component, index }, label));
                })?;
            }
        }
        Ok(())
    }

    fn layer(&self, site: Site) -> &Layer {
        &self.layers[site.layer as usize]
    }

    fn records_outside(&self, skip: Option<usize>, id: &str) -> Result<Vec<(Site, Record<'_>)>> {
        let mut records = Vec::new();
        for (number, layer) in self.layers.iter().enumerate() {
            if Some(number) != skip {
                records.extend(layer.find(id)?.map(|placed| sited(number, placed)));
            }
        }
        Ok(records)
    }
}
