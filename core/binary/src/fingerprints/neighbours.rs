//! An address need not lie in the array that it is meant for: it may be its end, or lie before its start.

use super::{Context, Fingerprinter};
use crate::elf::Role;
use crate::image::Kind;
use crate::instructions::{Access, Function, LARGEST_BIAS, Operand};
use crate::pieces::Piece;

/// How far before an array a pointer may lie that a loop starts from, and one that is indexed.
const POINTER_BIAS: u64 = 32;
const INDEX_BIAS: u64 = 4096;

impl<'c> Fingerprinter<'c> {
    /// The address past an array's end, where a loop stops, is also that of whatever follows. If the
    /// function uses a static array, what follows cannot be meant if it is static in another file.
    pub(super) fn array_that_ends_at(
        &self,
        operand: &Operand,
        function: &Function,
    ) -> Option<&'c Piece<'c>> {
        let pieces = self.context.pieces;
        let is_pointer = operand.access == Access::Pointer;
        let array =
            &pieces.0[is_pointer.then(|| pieces.find(operand.address.wrapping_sub(1)))?.ok()?];
        let is_used = || function.operands.iter().any(|other| other.address == array.range.start);
        let is_foreign = match pieces.find(operand.address) {
            Ok(next) => {
                array.file().zip(pieces.0[next].file()).is_some_and(|(own, other)| own != other)
            }
            Err(_) => self
                .context
                .elf
                .section(operand.address)
                .is_none_or(|it| it.role == Role::Table || it.role == Role::Got),
        };
        (array.role != Role::Code && array.range.end == operand.address && is_foreign && is_used())
            .then_some(array)
    }

    /// An address in padding, or in no section: the end of one array, or before the start of another.
    pub(super) fn beside_data(&mut self, next: usize, address: u64, access: Access) {
        let pieces = &self.context.pieces.0;
        let before = next.checked_sub(1).filter(|&before| pieces[before].range.end == address);
        let is_near = |piece: &&Piece<'_>| piece.range.start - address <= LARGEST_BIAS;
        match (before, pieces.get(next).filter(is_near)) {
            _ if address == 0 => return self.number(0),
            (Some(before), _) => {
                self.number(pieces[before].identity);
                self.refer(before, Kind::Nearby);
            }
            (None, Some(after)) => {
                self.number(after.identity);
                self.number(after.range.start - address);
            }
            (None, None) => self.number(address),
        }
        self.nearby(next, address, access, true);
    }

    /// A compiler folds an index's constant part into the array's address, which may then lie in
    /// something else. `next` is the first piece from the address on, and `is_odd` says that the
    /// address starts nothing.
    pub(super) fn nearby(&mut self, next: usize, address: u64, access: Access, is_odd: bool) {
        let Context { pieces, unreferred, literals, .. } = self.context;
        let bias = match access {
            Access::Pointer => POINTER_BIAS,
            Access::Indexed => INDEX_BIAS,
            _ => return,
        };
        let is_within = |index: &usize, bias: u64| {
            pieces
                .0
                .get(*index)
                .is_some_and(|piece| piece.range.start <= address.saturating_add(bias))
        };
        for index in (next..).take_while(|index| is_odd && is_within(index, bias)) {
            if pieces.0[index].role != Role::Code {
                self.refer(index, Kind::Nearby);
            }
        }
        // A pointer into or past a literal may be all that leads to it.
        let reach = match (is_odd, access) {
            (false, _) => 0,
            (true, Access::Pointer) => POINTER_BIAS,
            (true, _) => LARGEST_BIAS,
        };
        for stretch in literals.unexplained_near(address, reach) {
            let is_others = literals.is_referred(&(stretch.start..stretch.start + 1))
                && access == Access::Pointer;
            if !is_others && (is_odd || stretch.start < address) {
                self.literal(stretch.clone());
            }
        }
        let first = unreferred.partition_point(|&index| pieces.0[index].range.end < address);
        let reach = if is_odd { LARGEST_BIAS } else { bias };
        for &index in unreferred[first..].iter().take_while(|index| is_within(index, reach)) {
            self.refer(index, Kind::Nearby);
        }
    }
}
