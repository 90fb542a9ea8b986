//! Follows each address in a function or in data to the name or the constant that it stands for.

mod data;
mod neighbours;

use std::ops::Range;

use gimli::Pointer;
use memchr::memmem::Finder;
use object::elf::R_X86_64_COPY;
use xxhash_rust::xxh3::xxh3_64;

use crate::elf::{Elf, Relocation, Role};
use crate::image::{Kind, Reference, Target};
use crate::instructions::{Access, Function, slot_of_plt};
use crate::literals::Literals;
use crate::pieces::Pieces;
use crate::unwinding::Frame;

/// The units before that of the first piece.
pub(crate) const FIRST_PIECE: usize = 2;

/// All that is known of an image before any fingerprint is.
pub(crate) struct Context<'e> {
    pub elf: &'e Elf<'e>,
    pub pieces: &'e Pieces<'e>,
    pub literals: Literals<'e>,
    /// The named data that nothing points into, by piece. Code can reach it only from an address beside it.
    pub unreferred: Vec<usize>,
    /// The folders that differ between checkouts, longest first.
    pub folders: Vec<Finder<'e>>,
}

/// What one unit comes to.
pub(crate) struct Fingerprinter<'c> {
    context: &'c Context<'c>,
    content: Vec<u8>,
    /// An import goes by the index of its dynamic symbol.
    pub references: Vec<Reference>,
    /// The addresses within functions that it leads to, other than their starts.
    pub labels: Vec<u64>,
    /// Whether it uses writable data that has no name, or calls a pointer.
    pub acts_unseen: bool,
    adds_offsets: bool,
    /// The literals that it has reached, in order. A pointer to one is its place here.
    literals: Vec<Range<u64>>,
    places: rustc_hash::FxHashMap<(u64, u64), usize>,
}

impl<'c> Fingerprinter<'c> {
    pub fn new(context: &'c Context<'c>) -> Self {
        Self {
            context,
            content: Vec::new(),
            references: Vec::new(),
            labels: Vec::new(),
            acts_unseen: false,
            adds_offsets: false,
            literals: Vec::new(),
            places: Default::default(),
        }
    }

    pub fn finish(&mut self) -> u64 {
        // A literal may point to further ones.
        let mut done = 0;
        while let Some(range) = self.literals.get(done).cloned() {
            self.data(range);
            // What pads it depends on its neighbours.
            let used = self.content.iter().rposition(|&byte| byte != 0);
            self.content.truncate(used.map_or(0, |last| last + 1));
            self.content.push(0xff);
            done += 1;
        }
        self.references.sort_unstable();
        self.references.dedup();
        xxh3_64(&self.content)
    }

    pub fn number(&mut self, number: u64) {
        self.content.extend(number.to_le_bytes());
    }

    /// Bytes, without the location of the checkout.
    pub fn text(&mut self, bytes: &[u8]) {
        self.text_without(bytes, 0);
    }

    fn text_without(&mut self, mut bytes: &[u8], index: usize) {
        let Some(folder) = self.context.folders.get(index) else {
            return self.content.extend(bytes);
        };
        while let Some(start) = folder.find(bytes) {
            self.text_without(&bytes[..start], index + 1);
            self.content.extend([0xfe, index as u8]);
            bytes = &bytes[start + folder.needle().len()..];
        }
        self.text_without(bytes, index + 1);
    }

    pub fn function(&mut self, function: &Function, frames: &[Frame]) {
        self.number(function.hash);
        (self.acts_unseen, self.adds_offsets) = (function.acts_unseen, function.adds_offsets);
        for operand in &function.operands {
            self.number(operand.offset.into());
            match self.array_that_ends_at(operand, function) {
                Some(array) => self.number(!array.identity),
                None => self.address(operand.address, operand.access),
            }
        }
        for frame in frames {
            self.number(frame.hash);
            for pointer in &frame.pointers {
                match *pointer {
                    Pointer::Direct(address) => self.address(address, Access::Pointer),
                    Pointer::Indirect(place) => self.stored_pointer(place, Access::Pointer),
                }
            }
        }
    }

    /// A stretch of data, with the pointers in it.
    pub fn data(&mut self, range: Range<u64>) {
        let (elf, mut done) = (self.context.elf, range.start);
        for &(place, relocation) in elf.relocations_in(range.clone()) {
            self.unrelocated(done..place);
            self.relocation(relocation, Access::Pointer);
            done = place + 8;
        }
        self.unrelocated(done..range.end);
    }

    fn unrelocated(&mut self, range: Range<u64>) {
        let elf = self.context.elf;
        let (bytes, mut done, mut offset) = (elf.bytes(range.clone()), 0, 0);
        while let Some(word) = bytes[offset..].first_chunk().filter(|_| elf.is_fixed) {
            let (value, place) = (u64::from_le_bytes(*word), range.start + offset as u64);
            // A pointer in a packed structure need not be aligned, but it cannot overlap one that is.
            let aligned = || elf.word(place.next_multiple_of(8));
            if elf.may_be_pointer(value)
                && (place.is_multiple_of(8) || !aligned().is_some_and(|it| elf.may_be_pointer(it)))
            {
                self.text(&bytes[done..offset]);
                self.address(value, Access::Pointer);
                offset += 8;
                done = offset;
            } else {
                offset += 1;
            }
        }
        self.text(&bytes[done..]);
    }

    /// The pointer that a word holds once the image is loaded.
    pub fn stored_pointer(&mut self, place: u64, access: Access) {
        let elf = self.context.elf;
        match (elf.relocations_in(place..place + 1), elf.word(place).unwrap_or_default()) {
            ([(_, relocation), ..], _) => self.relocation(*relocation, access),
            // An entry of the linkage table would lead back to its own word.
            (_, word) if elf.may_be_pointer(word) && access != Access::Branch => {
                self.address(word, access)
            }
            (_, word) if elf.section(word).is_some_and(|it| it.role == Role::Code) => {
                self.address(word, access)
            }
            (_, word) => self.number(word),
        }
    }

    fn relocation(&mut self, relocation: Relocation, access: Access) {
        match relocation {
            Relocation::Address(address) => self.address(address, access),
            Relocation::Chosen(chooser) => self.address(chooser, Access::Branch),
            Relocation::Symbol { index, kind, addend } => {
                self.number(addend as u64);
                let symbols = &self.context.elf.dynamic_symbols;
                let Some(symbol) = symbols.get(index).filter(|_| index > 0) else { return };
                self.content.extend([symbol.name.as_bytes(), b"@", symbol.version, b"\n"].concat());
                let is_call = access == Access::Branch;
                let how = if is_call { Kind::Call } else { Kind::Address };
                self.references.push(Reference { target: Target::Import(index as u32), kind: how });
                let own = symbol.address.filter(|_| kind != R_X86_64_COPY);
                if let Some(Ok(piece)) = own.map(|address| self.context.pieces.find(address)) {
                    self.number(self.context.pieces.0[piece].identity);
                    self.refer(piece, how);
                }
            }
        }
    }

    pub fn refer(&mut self, piece: usize, kind: Kind) {
        self.references
            .push(Reference { target: Target::Unit((FIRST_PIECE + piece) as u32), kind });
    }

    pub fn address(&mut self, address: u64, access: Access) {
        let Context { elf, pieces, .. } = self.context;
        match (pieces.find(address), elf.section(address)) {
            (Ok(index), _) if pieces.0[index].role == Role::Code => {
                self.code(index, address, access)
            }
            (Ok(index), _) => self.named_data(index, address, access),
            (Err(next), Some(section)) => match section.role {
                Role::Plt => match slot_of_plt(elf, address) {
                    Some(slot) if access == Access::Branch => self.stored_pointer(slot, access),
                    Some(slot) => match elf.relocations_in(slot..slot + 1) {
                        [(_, relocation), ..] => self.relocation(*relocation, Access::Pointer),
                        [] => self.number(address),
                    },
                    None => self.number(address),
                },
                Role::Got if access == Access::BranchThrough => {
                    self.stored_pointer(address, Access::Branch)
                }
                // A word that leads back into the table would be followed for ever.
                Role::Got
                    if elf.word(address).is_some_and(|word| section.range.contains(&word)) => {}
                Role::Got => self.stored_pointer(address, Access::Pointer),
                Role::Constants | Role::Variables => {
                    self.unnamed_data(next, section, address, access)
                }
                Role::Code => {}
                Role::Constructors | Role::Whole | Role::Table => {
                    self.acts_unseen = true;
                    self.text(section.name.as_bytes());
                    self.number(address - section.range.start);
                    self.nearby(next, address, access, false);
                }
            },
            (Err(next), None) => self.beside_data(next, address, access),
        }
    }

    fn code(&mut self, index: usize, address: u64, access: Access) {
        let piece = &self.context.pieces.0[index];
        let is_start = address == piece.range.start;
        self.number(piece.identity);
        self.number(address - piece.range.start);
        self.refer(
            index,
            if is_start && access == Access::Pointer { Kind::Address } else { Kind::Call },
        );
        // Code that is read as data must stay as it is, as if something jumped into its first bytes.
        if !matches!(access, Access::Branch | Access::Pointer) {
            self.labels.push(piece.range.start + 1);
        } else if !is_start {
            self.labels.push(address);
        }
    }

    fn literal(&mut self, range: Range<u64>) {
        let count = self.literals.len();
        let place = *self.places.entry((range.start, range.end)).or_insert(count);
        self.literals.extend((place == count).then_some(range));
        self.number(place as u64);
    }
}
