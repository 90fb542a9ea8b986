//! Takes a few edges and nodes out of a layer, rewriting only the pages that hold them.

use std::collections::{BTreeMap, BTreeSet};

use super::{Layer, Result};
use crate::layout::Built;
use crate::layout::{ComponentPage, NodePageWriter, RootPage, flag};
use crate::page::{Page, PageError};
use crate::varint;

impl Layer {
    /// This layer, which has at most one component, without `edges` (dependent and dependency) and
    /// `units`. The edges of those units must be among `edges`. A unit that is left with no edge
    /// goes too; the ids of those are returned.
    ///
    /// A unit that goes becomes a ghost, so that no other node moves.
    pub fn without(&self, edges: &[(&str, &str)], units: &[&str]) -> Result<(Built, Vec<&str>)> {
        let mut size = self.root.size;
        if edges.is_empty() && units.is_empty() {
            return Ok((Built { root: self.digest, size, pages: Vec::new() }, Vec::new()));
        }
        let [(name, _)] = &self.root.components[..] else { return Err(PageError::damaged()) };
        let index = |id| Ok(self.find(id)?.ok_or_else(PageError::damaged)?.1);
        let gone = units.iter().map(|id| index(id)).collect::<Result<BTreeSet<u32>>>()?;
        let mut cuts: BTreeMap<u32, BTreeSet<u32>> =
            gone.iter().map(|&it| (it, BTreeSet::new())).collect();
        for (from, to) in edges {
            cuts.entry(index(to)?).or_default().insert(index(from)?);
        }

        let component = self.component(0)?;
        let numbering = component.numbering.clone();
        let (mut entries, mut pages, mut bare) = (component.entries.clone(), vec![], vec![]);
        for (number, entry) in entries.iter_mut().enumerate() {
            let end = component.entries.get(number + 1).map_or(u32::MAX, |it| it.first_index);
            if cuts.range(entry.first_index..end).next().is_none() {
                continue;
            }
            let (old, mut writer) = (self.page(component, number)?, NodePageWriter::default());
            for (slot, index) in (0..old.len()).zip(entry.first_index..) {
                let (record, mut kept) = (old.record(slot)?, Vec::new());
                record.dependents(|from, label| kept.push((from, label)))?;
                let mut bytes = old.facts(slot)?.to_vec();
                if let Some(cut) = cuts.get(&index) {
                    let is_cut = |from| numbering.index(from).is_some_and(|it| cut.contains(&it));
                    size.edges -= kept.extract_if(.., |&mut (from, _)| is_cut(from)).count();
                    let is_bare = kept.is_empty() && !record.is(flag::HAS_EDGES | flag::TEST);
                    if is_bare || gone.contains(&index) {
                        bytes[0] |= flag::GHOST;
                        size.units -= 1;
                    }
                    bare.extend(is_bare.then_some(record.id));
                }
                for group in kept.chunk_by(|a, b| a.1 == b.1) {
                    group[0].1.put(&mut bytes);
                    varint::put_set(&mut bytes, group.iter().map(|it| it.0));
                }
                writer.push(record.id, &bytes);
            }
            let page = Page::new(writer.finish(), Vec::new());
            entry.digest = page.digest;
            pages.push(page);
        }
        let listed = ComponentPage { entries, numbering }.encode();
        let (components, always_run) =
            (vec![(name.clone(), listed.digest)], self.root.always_run.clone());
        let root = RootPage { size, components, routes: Vec::new(), always_run };
        let root = Page::encode(&root, vec![listed.digest]);
        let digest = root.digest;
        pages.extend([listed, root]);
        Ok((Built { root: digest, size, pages }, bare))
    }
}
