//! Where a constant that has no symbol ends: a string, an array's initialiser, a `switch`'s table.
//!
//! Nothing records that, so a literal is taken to reach to the next thing that surely is another. One
//! that is taken too long only selects more.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::elf::{Elf, Relocation, Role};
use crate::instructions::{Access, Function, Operand};
use crate::pieces::Pieces;

/// A shorter text may as well be a number in the middle of an array.
const SHORTEST_SURE_TEXT: usize = 4;

pub(crate) struct Literals<'e> {
    elf: &'e Elf<'e>,
    /// Each address of data that anything refers to, sorted.
    referred: Vec<u64>,
    /// Those where a text or a table of labels starts.
    starts: Vec<u64>,
    /// The stretches of unnamed constants that are no text, table or number that is used by its start, sorted.
    unexplained: Vec<Range<u64>>,
}

/// The length of the text at the start of `bytes`, if there is one.
fn text_length(bytes: &[u8]) -> Option<usize> {
    let length = memchr::memchr(0, bytes)?;
    let is_printed = |byte: &u8| *byte >= b' ' || b"\t\n\r\x1b".contains(byte);
    (bytes[..length].iter().all(is_printed) && str::from_utf8(&bytes[..length]).is_ok())
        .then_some(length)
}

/// Whether `bytes` may start with a wide string, or with an array of small numbers.
fn may_be_wide(bytes: &[u8]) -> bool {
    matches!(bytes, [_, 0, 0, 0, (1..), 0, 0, 0, ..] | [_, 0, (1..), 0, _, 0, ..])
}

impl<'e> Literals<'e> {
    pub fn new<'f>(
        elf: &'e Elf<'e>,
        pieces: &Pieces<'_>,
        functions: impl Iterator<Item = &'f Function>,
    ) -> Self {
        let (mut referred, mut pointers) = (Vec::new(), Vec::new());
        let (mut tables, mut sizes) = (Vec::new(), FxHashMap::default());
        for function in functions {
            for &Operand { address, access, .. } in &function.operands {
                match access {
                    Access::Branch | Access::BranchThrough => {}
                    Access::Exact(size) => {
                        referred.push(address);
                        sizes.insert(address, u64::from(size));
                    }
                    Access::Pointer | Access::Indexed => pointers.push(address),
                }
                tables.extend(
                    (function.adds_offsets && access == Access::Pointer).then_some(address),
                );
            }
        }
        pointers.extend(elf.relocations.iter().filter_map(|(_, relocation)| match relocation {
            Relocation::Address(address) => Some(*address),
            _ => None,
        }));
        for section in elf.sections.iter().filter(|it| elf.is_fixed && it.role != Role::Code) {
            let words = section.bytes.as_chunks().0.iter().map(|word| u64::from_le_bytes(*word));
            pointers.extend(
                words.filter(|&word| section.role != Role::Table && elf.may_be_pointer(word)),
            );
        }
        pointers.retain(|&address| elf.section(address).is_some_and(|it| it.role != Role::Code));
        pointers.sort_unstable();
        pointers.dedup();
        referred.extend(&pointers);
        referred.sort_unstable();
        referred.dedup();
        let mut this = Self { elf, referred, starts: Vec::new(), unexplained: Vec::new() };
        for table in tables {
            let texts = this.offset_targets(table..this.next_referred(table));
            let is_other_text = |text: &u64| {
                !(table..table + 4).contains(text) && this.is_text(*text) && !this.is_code(*text)
            };
            pointers.extend(Vec::from_iter(texts.take_while(is_other_text)));
        }
        pointers.sort_unstable();
        this.referred.extend(&pointers);
        this.referred.sort_unstable();
        pointers.retain(|&address| {
            let length = text_length(elf.bytes(address..u64::MAX));
            length >= Some(SHORTEST_SURE_TEXT) || this.is_table_of_labels(address)
        });
        this.starts = pointers;
        for section in elf.sections.iter().filter(|section| section.role == Role::Constants) {
            let [first, last] = [section.range.start, section.range.end]
                .map(|it| pieces.find(it).unwrap_or_else(|next| next));
            (first..=last)
                .for_each(|next| this.note_unexplained(pieces.gap(next, section), &sizes));
        }
        this
    }

    /// `sizes` are those of the constants that code reads directly.
    fn note_unexplained(&mut self, gap: Range<u64>, sizes: &FxHashMap<u64, u64>) {
        let (mut start, mut address) =
            (gap.start, next(&self.referred, gap.start.saturating_sub(1)));
        while start < gap.end {
            let following = self.next_referred(address).min(gap.end);
            let begins = address == start || self.elf.bytes(address - 1..address) == [0];
            let end = match text_length(self.elf.bytes(address..gap.end)) {
                _ if address >= gap.end => Some(gap.end),
                _ if self.is_table_of_labels(address) => Some(following),
                Some(length @ 1..) if begins => Some(address + length as u64),
                _ => sizes.get(&address).map(|size| address + size),
            };
            if let Some(end) = end {
                let bytes = self.elf.bytes(start..address.min(gap.end));
                let used =
                    [bytes.iter().position(|&it| it != 0), bytes.iter().rposition(|&it| it != 0)];
                if let [Some(first), Some(last)] = used {
                    self.unexplained.push(start + first as u64..start + last as u64 + 1);
                }
                start = start.max(end);
            }
            address = following;
        }
    }

    /// The unexplained stretches that end at an address or later, and start within `reach` of it.
    pub fn unexplained_near(&self, address: u64, reach: u64) -> impl Iterator<Item = &Range<u64>> {
        let first = self.unexplained.partition_point(|stretch| stretch.end < address);
        self.unexplained[first..]
            .iter()
            .take_while(move |it| it.start <= address.saturating_add(reach))
    }

    fn is_code(&self, address: u64) -> bool {
        self.elf.section(address).is_some_and(|section| section.role == Role::Code)
    }

    /// The addresses that a table gives, if its entries are distances from its start.
    pub fn offset_targets(&self, range: Range<u64>) -> impl Iterator<Item = u64> + use<'e> {
        let start = range.start;
        let entries = self.elf.bytes(range).as_chunks().0.iter();
        entries.map(move |entry| start.wrapping_add_signed(i32::from_le_bytes(*entry).into()))
    }

    /// Whether the table of a `switch` starts here, in either of its two forms.
    pub fn is_table_of_labels(&self, address: u64) -> bool {
        let is_absolute =
            self.elf.is_fixed && self.elf.word(address).is_some_and(|it| self.is_code(it));
        let mut first = self.offset_targets(address..address + 4);
        address.is_multiple_of(4) && (is_absolute || first.any(|target| self.is_code(target)))
    }

    /// Whether anything refers to an address in the range.
    pub fn is_referred(&self, range: &Range<u64>) -> bool {
        next(&self.referred, range.start.saturating_sub(1)) < range.end
    }

    /// The next address above this one that anything refers to.
    pub fn next_referred(&self, address: u64) -> u64 {
        next(&self.referred, address)
    }

    pub fn is_text(&self, address: u64) -> bool {
        text_length(self.elf.bytes(address..u64::MAX)).is_some_and(|length| length > 0)
    }

    /// The literal at the start of a stretch that has no symbols.
    pub fn extent(&self, stretch: Range<u64>) -> Range<u64> {
        let (start, bytes) = (stretch.start, self.elf.bytes(stretch.clone()));
        let is_text = self.is_text(start) && !may_be_wide(bytes);
        let end = next(if is_text { &self.referred } else { &self.starts }, start).min(stretch.end);
        // The linker lets one text be the tail of another, so a text always reaches its zero.
        let tail = self.elf.bytes(end.saturating_sub(1).max(start)..stretch.end);
        start..end + memchr::memchr(0, tail).unwrap_or(tail.len().saturating_sub(1)) as u64
    }
}

fn next(addresses: &[u64], address: u64) -> u64 {
    addresses.get(addresses.partition_point(|&other| other <= address)).map_or(u64::MAX, |&it| it)
}
