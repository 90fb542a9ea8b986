//! Follows each address in a function or in data to the name or the constant that it stands for.

use std::ops::Range;

use gimli::Pointer;
use memchr::memmem::Finder;
use object::elf::R_X86_64_COPY;
use xxhash_rust::xxh3::xxh3_64;

use crate::elf::{Elf, Relocation, Role, Section};
use crate::image::{Kind, Reference, Target};
use crate::instructions::{Access, Function, LARGEST_BIAS, Operand, slot_of_plt};
use crate::literals::Literals;
use crate::pieces::{Piece, Pieces};
use crate::unwinding::Frame;

/// The units before that of the first piece.
pub(crate) const FIRST_PIECE: usize = 2;

/// How far before an array a pointer may lie that a loop starts from, and one that is indexed.
const POINTER_BIAS: u64 = 32;
const INDEX_BIAS: u64 = 4096;

/// The symbols of virtual tables, which are always entered just past their start.
const VIRTUAL_TABLES: [&str; 2] = ["_ZTV", "_ZTC"];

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

    /// The address past an array's end, where a loop stops, is also that of whatever follows. If the
    /// function uses a static array, what follows cannot be meant if it is static in another file.
    fn array_that_ends_at(&self, operand: &Operand, function: &Function) -> Option<&'c Piece<'c>> {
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
                Role::Got
                    if elf.word(address).is_some_and(|word| {
                        elf.section(word).is_some_and(|it| it.role == Role::Got) && elf.is_fixed
                    }) => {}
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

    fn named_data(&mut self, index: usize, address: u64, access: Access) {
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

    fn unnamed_data(&mut self, next: usize, section: &Section<'_>, address: u64, access: Access) {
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

    fn literal(&mut self, range: Range<u64>) {
        let count = self.literals.len();
        let place = *self.places.entry((range.start, range.end)).or_insert(count);
        self.literals.extend((place == count).then_some(range));
        self.number(place as u64);
    }

    /// An address in padding, or in no section: the end of one array, or before the start of another.
    fn beside_data(&mut self, next: usize, address: u64, access: Access) {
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
    fn nearby(&mut self, next: usize, address: u64, access: Access, is_odd: bool) {
        let Context { pieces, unreferred, .. } = self.context;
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
        let first = unreferred.partition_point(|&index| pieces.0[index].range.end < address);
        let reach = if is_odd { LARGEST_BIAS } else { bias };
        for &index in unreferred[first..].iter().take_while(|index| is_within(index, reach)) {
            self.refer(index, Kind::Nearby);
        }
    }
}
