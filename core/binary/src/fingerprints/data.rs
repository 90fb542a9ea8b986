//! What an address of data stands for: a name, or the content of a constant that has none.

use std::ops::Range;

use super::{Context, Fingerprinter};
use crate::elf::{Role, Section};
use crate::image::Kind;
use crate::instructions::Access;

/// The symbols of virtual tables, which are always entered just past their start.
const VIRTUAL_TABLES: [&str; 2] = ["_ZTV", "_ZTC"];

impl Fingerprinter<'_> {
    pub(super) fn named_data(&mut self, index: usize, address: u64, access: Access) {
        let piece = &self.context.pieces.0[index];
        self.acts_unseen |= access == Access::BranchThrough;
        let is_whole = access == Access::Pointer && address == piece.range.start;
        if is_whole
            && self.adds_offsets
            && piece.role == Role::Constants
            && self.offsets(piece.range.clone())
        {
            return;
        }
        if piece.is_numbered_constant() {
            self.literal(piece.range.clone());
        } else {
            self.number(piece.identity);
            self.refer(index, Kind::Address);
        }
        self.number(address - piece.range.start);
        if address == piece.range.start {
            self.nearby(index, address, access, false);
        } else if !VIRTUAL_TABLES.iter().any(|prefix| piece.name().starts_with(prefix)) {
            self.nearby(index + 1, address, access, true);
        }
    }

    pub(super) fn unnamed_data(
        &mut self,
        next: usize,
        section: &Section<'_>,
        address: u64,
        access: Access,
    ) {
        let Context { elf, pieces, literals, .. } = self.context;
        let gap = pieces.gap(next, section);
        let stretch = address..gap.end;
        self.acts_unseen |= section.role == Role::Variables;
        if let Access::Exact(size) = access {
            return self.literal(address..address + u64::from(size));
        }
        if elf.relocations_in(gap.clone()).is_empty() && elf.bytes(gap).iter().all(|&it| it == 0) {
            return self.beside_data(next, address, access);
        }
        let is_table = literals.is_table_of_labels(address);
        let entries = address..literals.next_referred(address).min(stretch.end);
        if !elf.is_fixed && (is_table || self.adds_offsets) && self.offsets(entries) {
            return;
        }
        self.literal(literals.extent(stretch));
        self.nearby(next, address, access, access == Access::Indexed && !is_table);
    }

    /// Follows the entries of a range that may be a table of distances to labels or to texts. Returns
    /// whether it surely is one, so that its bytes need not count.
    fn offsets(&mut self, range: Range<u64>) -> bool {
        let Context { elf, literals, .. } = self.context;
        let mut targets = Vec::from_iter(literals.offset_targets(range.clone()));
        while targets.pop_if(|target| *target == range.start).is_some() {}
        let role = |target: &u64| elf.section(*target).map(|section| section.role);
        // Data that nothing refers to may follow a `switch`'s table.
        let labels = targets.iter().take_while(|target| role(target) == Some(Role::Code)).count();
        let is_text =
            |target: &u64| role(target) == Some(Role::Constants) && !range.contains(target);
        let texts = targets.iter().take_while(|target| is_text(target)).count();
        let adds_offsets = std::mem::take(&mut self.adds_offsets);
        for &target in &targets[..labels.max(texts)] {
            match labels {
                0 => self.literal_at(target),
                _ => self.address(target, Access::Branch),
            }
        }
        self.adds_offsets = adds_offsets;
        // Small numbers also lead somewhere, and must then count as they are.
        let is_sure = |target: &u64| labels > 0 || literals.is_text(*target);
        labels.max(texts) == targets.len() && !targets.is_empty() && targets.iter().all(is_sure)
    }

    /// What an address of a constant leads to, without a look at its neighbours.
    fn literal_at(&mut self, address: u64) {
        let Context { elf, pieces, literals, .. } = self.context;
        match pieces.find(address).map_err(|next| (next, elf.section(address))) {
            Ok(index) => self.named_data(index, address, Access::Exact(1)),
            Err((next, Some(section))) => {
                self.literal(literals.extent(address..pieces.gap(next, section).end))
            }
            Err((_, None)) => {}
        }
    }
}
