//! Which symbol each address belongs to.

use std::cmp::Reverse;
use std::ops::Range;

use object::elf::{STT_FUNC, STT_GNU_IFUNC, STT_OBJECT};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::elf::{Elf, Role, Section, Symbol};
use crate::instructions::is_padding;

/// What the linker defines to mark where sections begin and end. They name nothing of their own.
const MARKS: [&str; 7] =
    ["__TMC_END__", "__TMC_LIST__", "__bss_start", "_edata", "_end", "data_start", "__data_start"];

pub(crate) struct Piece<'d> {
    pub range: Range<u64>,
    /// `None` for code that has lost its symbol.
    pub symbol: Option<&'d Symbol<'d>>,
    pub role: Role,
    /// The hash of its name, which stands for it in the fingerprints of others.
    pub identity: u64,
}

impl Piece<'_> {
    pub fn name(&self) -> &str {
        self.symbol.map_or("<unnamed code>", |symbol| symbol.name)
    }

    /// Whether it has no size of its own, and only reaches to the next symbol.
    pub fn is_label(&self) -> bool {
        self.symbol.is_none_or(|symbol| symbol.size == 0)
    }

    /// The source of one that is static.
    pub fn file(&self) -> Option<&str> {
        self.symbol?.file.filter(|file| !file.is_empty())
    }

    /// Whether it is a constant that the compiler named with a counter, as in `__func__.3`. Such a
    /// name changes when other code is added, so it counts by its content.
    pub fn is_numbered_constant(&self) -> bool {
        let is_number = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
        self.role == Role::Constants
            && self.symbol.is_some_and(|symbol| symbol.file.is_some())
            && self.name().rsplit_once('.').is_some_and(|(_, number)| is_number(number))
    }

    /// Whether it is a whole function that a compiler would call by the usual convention.
    pub fn is_plain_function(&self) -> bool {
        self.symbol.is_some_and(|symbol| symbol.kind == STT_FUNC && symbol.size > 0)
            && !self.name().split('.').skip(1).any(|suffix| suffix == "cold")
    }
}

/// In order of address, with no overlap.
pub(crate) struct Pieces<'d>(pub Vec<Piece<'d>>);

impl<'d> Pieces<'d> {
    pub fn new(elf: &'d Elf<'d>) -> Self {
        let is_name = |symbol: &&Symbol<'_>| symbol.size > 0 || !MARKS.contains(&symbol.name);
        let mut symbols = Vec::from_iter(elf.symbols.iter().filter(is_name));
        // Of several names for one address, the first stands for all.
        symbols.sort_unstable_by_key(|symbol| {
            let is_typed = [STT_FUNC, STT_OBJECT, STT_GNU_IFUNC].contains(&symbol.kind);
            let rank = (!is_typed, symbol.file.is_some(), symbol.is_weak);
            (symbol.address, Reverse(symbol.size), rank, symbol.name)
        });
        symbols.dedup_by_key(|symbol| symbol.address);
        let mut this = Self(Vec::new());
        for section in &elf.sections {
            if matches!(section.role, Role::Code | Role::Constants | Role::Variables) {
                let index = |address| symbols.partition_point(|symbol| symbol.address < address);
                this.add(
                    elf,
                    section,
                    &symbols[index(section.range.start)..index(section.range.end)],
                );
            }
        }
        this
    }

    fn add(&mut self, elf: &Elf<'_>, section: &Section<'_>, symbols: &[&'d Symbol<'d>]) {
        let mut covered = section.range.start;
        for (index, &symbol) in symbols.iter().enumerate() {
            // A label in assembly has no size, and reaches to the next.
            let end = match (symbol.size, symbols.get(index + 1)) {
                (0, next) => next.map_or(section.range.end, |next| next.address),
                (size, _) => symbol.address.saturating_add(size).min(section.range.end),
            };
            if let Some(outer) = self.0.last_mut().filter(|_| symbol.address < covered) {
                if symbol.size > 0 {
                    covered = covered.max(end);
                    outer.range.end = covered;
                }
                continue;
            }
            self.add_unnamed(elf, section, covered..symbol.address);
            let file = xxh3_64(symbol.file.unwrap_or_default().as_bytes());
            let identity = xxh3_64_with_seed(symbol.name.as_bytes(), file);
            let range = symbol.address..end;
            self.0.push(Piece { range, symbol: Some(symbol), role: section.role, identity });
            covered = end;
        }
        self.add_unnamed(elf, section, covered..section.range.end);
    }

    fn add_unnamed(&mut self, elf: &Elf<'_>, section: &Section<'_>, range: Range<u64>) {
        if section.role == Role::Code && !is_padding(elf.bytes(range.clone())) {
            let identity = self.0.last().map_or(0, |before| !before.identity);
            self.0.push(Piece { range, symbol: None, role: Role::Code, identity });
        }
    }

    /// The index of the piece that holds an address, or else that of the next piece.
    pub fn find(&self, address: u64) -> Result<usize, usize> {
        let index = self.0.partition_point(|piece| piece.range.end <= address);
        let holds = self.0.get(index).is_some_and(|piece| piece.range.start <= address);
        if holds { Ok(index) } else { Err(index) }
    }

    /// The stretch of a section between the piece `next` and the one before it.
    pub fn gap(&self, next: usize, section: &Section<'_>) -> Range<u64> {
        let start = next.checked_sub(1).map_or(0, |before| self.0[before].range.end);
        let end = self.0.get(next).map_or(u64::MAX, |piece| piece.range.start);
        start.max(section.range.start)..end.min(section.range.end)
    }
}
