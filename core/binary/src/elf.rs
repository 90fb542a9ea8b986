//! The sections, symbols and relocations of a linked file.

use std::borrow::Cow;
use std::ops::Range;

use object::elf::{self, FileHeader64, SectionHeader64};
use object::read::elf::{
    Dyn as _, FileHeader as _, ProgramHeader as _, Rela as _, SectionHeader as _, SectionTable,
    Sym as _,
};
use object::{LittleEndian, ReadRef, SymbolIndex};

use crate::names;

type Header = FileHeader64<LittleEndian>;
const ENDIAN: LittleEndian = LittleEndian;

/// Why a file cannot be split into functions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unreadable {
    #[error("is not ELF for x86-64")]
    Format,
    #[error("is stripped of its symbols")]
    Stripped,
    #[error("has code that is patched when it is loaded, or is made for a large code model")]
    Addressing,
}

impl From<object::Error> for Unreadable {
    fn from(_: object::Error) -> Self {
        Self::Format
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Code,
    /// The jumps to functions of other images, and the addresses that the loader fills in for them.
    Plt,
    Got,
    Constants,
    Variables,
    Constructors,
    /// Thread-local data, notes, and sections of the program's own naming. Code finds their parts
    /// without a symbol, so each counts whole.
    Whole,
    /// What the loader and the unwinder read. It counts by its meaning, and not by its bytes.
    Table,
}

pub(crate) struct Section<'d> {
    pub name: Cow<'d, str>,
    pub role: Role,
    pub range: Range<u64>,
    /// Empty if it starts as zeros.
    pub bytes: &'d [u8],
}

pub(crate) struct Symbol<'d> {
    pub name: &'d str,
    /// For a local one, the name of its source.
    pub file: Option<&'d str>,
    pub address: u64,
    pub size: u64,
    pub kind: u8,
    pub is_weak: bool,
}

/// A symbol that the loader sees.
pub(crate) struct DynamicSymbol<'d> {
    pub name: &'d str,
    pub version: &'d [u8],
    pub is_defined: bool,
    /// `None` if it is undefined or thread-local.
    pub address: Option<u64>,
    pub is_weak: bool,
}

/// What the loader writes into a word.
#[derive(Clone, Copy)]
pub(crate) enum Relocation {
    Address(u64),
    /// What the function at this address returns.
    Chosen(u64),
    /// By the index of a dynamic symbol, which is 0 for the image's own thread-local data.
    Symbol {
        index: usize,
        kind: u32,
        addend: i64,
    },
}

pub(crate) struct Elf<'d> {
    /// Those that are loaded, in order of address.
    pub sections: Vec<Section<'d>>,
    pub symbols: Vec<Symbol<'d>>,
    pub dynamic_symbols: Vec<DynamicSymbol<'d>>,
    /// In order of address.
    pub relocations: Vec<(u64, Relocation)>,
    /// Whether it loads at one address, so that its pointers have no relocations.
    pub is_fixed: bool,
    pub is_program: bool,
    /// The functions that the loader calls by its header.
    pub entries: Vec<u64>,
    /// The numbers in its headers that change how it is loaded, and its thread-local zeros' size.
    pub settings: Vec<u64>,
    pub needed: Vec<String>,
    pub search_path: Vec<String>,
    pub dynamic: Option<u64>,
    /// The first segment of code, if it is read-only.
    pub text: Range<u64>,
}

fn role(name: &str, header: &SectionHeader64<LittleEndian>) -> Role {
    let has = |flag: u32| header.sh_flags(ENDIAN) & u64::from(flag) != 0;
    match (name, header.sh_type(ENDIAN)) {
        (".plt" | ".plt.got" | ".plt.sec" | ".iplt", _) => Role::Plt,
        _ if has(elf::SHF_EXECINSTR) => Role::Code,
        (".got" | ".got.plt", _) => Role::Got,
        (".rodata" | ".lrodata" | ".data.rel.ro" | ".bss.rel.ro" | ".copyrel.rel.ro", _) => {
            Role::Constants
        }
        // mold keeps merged constants apart.
        _ if name.starts_with(".rodata.") => Role::Constants,
        (".data" | ".bss" | ".ldata" | ".lbss" | ".copyrel", _) => Role::Variables,
        (".init_array", _) => Role::Constructors,
        (".eh_frame" | ".eh_frame_hdr" | ".gcc_except_table" | ".sframe", _)
        | (".note.gnu.build-id" | ".relro_padding" | ".tm_clone_table", _)
        | (_, elf::SHT_DYNSYM | elf::SHT_STRTAB | elf::SHT_DYNAMIC | elf::SHT_RELA)
        | (_, elf::SHT_RELR | elf::SHT_HASH | elf::SHT_GNU_HASH | elf::SHT_GNU_VERSYM)
        | (_, elf::SHT_GNU_VERNEED | elf::SHT_GNU_VERDEF) => Role::Table,
        _ => Role::Whole,
    }
}

fn text(bytes: &[u8]) -> Result<&str, Unreadable> {
    str::from_utf8(bytes).map_err(|_| Unreadable::Format)
}

fn open<'d, R: ReadRef<'d>>(
    data: R,
) -> Result<(&'d Header, SectionTable<'d, Header, R>), Unreadable> {
    let header = Header::parse(data)?;
    let is_linked = [elf::ET_EXEC, elf::ET_DYN].contains(&header.e_type(ENDIAN));
    if !header.is_little_endian() || header.e_machine(ENDIAN) != elf::EM_X86_64 || !is_linked {
        return Err(Unreadable::Format);
    }
    Ok((header, header.sections(ENDIAN, data)?))
}

/// Whether a file's headers let it be split. It reads little else.
pub fn check(file: std::fs::File) -> Result<(), Unreadable> {
    let data = object::ReadCache::new(file);
    let has_symbols = open(&data)?.1.iter().any(|it| it.sh_type(ENDIAN) == elf::SHT_SYMTAB);
    if has_symbols { Ok(()) } else { Err(Unreadable::Stripped) }
}

/// What a library from outside the project has to do with other images.
pub struct Interface {
    pub exports: Vec<String>,
    pub imports: Vec<String>,
    pub needed: Vec<String>,
    pub search_path: Vec<String>,
}

impl Interface {
    pub fn read(data: &[u8]) -> Result<Self, Unreadable> {
        let Elf { dynamic_symbols, needed, search_path, .. } = Elf::read(data)?;
        let names = |is_defined: bool| {
            let symbols = dynamic_symbols.iter().filter(|symbol| symbol.is_defined == is_defined);
            symbols.map(|symbol| symbol.name.to_owned()).collect()
        };
        Ok(Self { exports: names(true), imports: names(false), needed, search_path })
    }
}

impl<'d> Elf<'d> {
    pub fn read(data: &'d [u8]) -> Result<Self, Unreadable> {
        let (header, table) = open(data)?;
        let is_fixed = header.e_type(ENDIAN) == elf::ET_EXEC;
        let mut this = Self {
            sections: Vec::new(),
            symbols: symbols(&table, data)?,
            dynamic_symbols: dynamic_symbols(&table, data)?,
            relocations: Vec::new(),
            is_fixed,
            is_program: is_fixed,
            entries: Vec::new(),
            settings: vec![is_fixed.into()],
            needed: Vec::new(),
            search_path: Vec::new(),
            dynamic: None,
            text: 0..0,
        };
        this.read_sections(&table, data)?;
        this.read_relocations(&table, data)?;
        this.read_dynamic(&table, data)?;
        for segment in header.program_headers(ENDIAN, data)? {
            let (start, size) = (segment.p_vaddr(ENDIAN), segment.p_memsz(ENDIAN));
            match (segment.p_type(ENDIAN), segment.p_flags(ENDIAN)) {
                (elf::PT_LOAD, flags) if flags == elf::PF_R | elf::PF_X && this.text.is_empty() => {
                    this.text = start..start + size
                }
                (elf::PT_INTERP, _) => this.is_program = true,
                (elf::PT_DYNAMIC, _) => this.dynamic = Some(start),
                (elf::PT_GNU_STACK | elf::PT_TLS, flags) => {
                    this.settings.extend([flags.into(), size])
                }
                (kind @ (elf::PT_GNU_RELRO | elf::PT_GNU_EH_FRAME), _) => {
                    this.settings.push(kind.into())
                }
                _ => {}
            }
        }
        this.entries.extend(this.is_program.then(|| header.e_entry(ENDIAN)));
        Ok(this)
    }

    fn read_sections(
        &mut self,
        table: &SectionTable<'d, Header>,
        data: &'d [u8],
    ) -> Result<(), Unreadable> {
        for header in table.iter() {
            let (start, flags) = (header.sh_addr(ENDIAN), header.sh_flags(ENDIAN) as u32);
            let bytes = header.data(ENDIAN, data)?;
            // Thread-local zeros share their addresses with the next section.
            let has_place = flags & elf::SHF_TLS == 0 || !bytes.is_empty();
            if flags & elf::SHF_ALLOC != 0 && has_place && header.sh_size(ENDIAN) > 0 {
                let name = String::from_utf8_lossy(table.section_name(ENDIAN, header)?);
                let end = start.checked_add(header.sh_size(ENDIAN)).ok_or(Unreadable::Format)?;
                self.sections.push(Section {
                    role: role(&name, header),
                    name,
                    range: start..end,
                    bytes,
                });
            }
        }
        self.sections.sort_by_key(|section| section.range.start);
        Ok(())
    }

    fn read_relocations(
        &mut self,
        table: &SectionTable<'d, Header>,
        data: &'d [u8],
    ) -> Result<(), Unreadable> {
        for header in table.iter().filter(|it| it.sh_flags(ENDIAN) as u32 & elf::SHF_ALLOC != 0) {
            for entry in header.rela(ENDIAN, data)?.into_iter().flat_map(|(entries, _)| entries) {
                let (index, addend) = (entry.r_sym(ENDIAN, false) as usize, entry.r_addend(ENDIAN));
                let relocation = match entry.r_type(ENDIAN, false) {
                    elf::R_X86_64_NONE => continue,
                    elf::R_X86_64_RELATIVE => Relocation::Address(addend as u64),
                    elf::R_X86_64_IRELATIVE => Relocation::Chosen(addend as u64),
                    kind => Relocation::Symbol { index, kind, addend },
                };
                self.relocations.push((entry.r_offset(ENDIAN), relocation));
            }
            for place in header.relr(ENDIAN, data)?.into_iter().flatten() {
                let address = self.word(place).ok_or(Unreadable::Format)?;
                self.relocations.push((place, Relocation::Address(address)));
            }
        }
        self.relocations.sort_by_key(|(place, _)| *place);
        Ok(())
    }

    fn read_dynamic(
        &mut self,
        table: &SectionTable<'d, Header>,
        data: &'d [u8],
    ) -> Result<(), Unreadable> {
        let Some((entries, link)) = table.dynamic(ENDIAN, data)? else { return Ok(()) };
        let strings = table.strings(ENDIAN, data, link)?;
        for entry in entries {
            let value = entry.d_val(ENDIAN);
            match entry.d_tag(ENDIAN) {
                elf::DT_NEEDED => self.needed.push(text(entry.string(ENDIAN, strings)?)?.into()),
                tag @ (elf::DT_RPATH | elf::DT_RUNPATH) => {
                    let folders = text(entry.string(ENDIAN, strings)?)?.split(':');
                    self.search_path.extend(folders.filter(|it| !it.is_empty()).map(str::to_owned));
                    self.settings.push(tag as u64);
                }
                elf::DT_INIT | elf::DT_FINI => self.entries.push(value),
                tag @ (elf::DT_FLAGS | elf::DT_FLAGS_1 | elf::DT_SYMBOLIC | elf::DT_BIND_NOW) => {
                    self.settings.extend([tag as u64, value])
                }
                _ => {}
            }
        }
        Ok(())
    }

    pub fn section(&self, address: u64) -> Option<&Section<'d>> {
        let index = self.sections.partition_point(|section| section.range.end <= address);
        self.sections.get(index).filter(|section| section.range.contains(&address))
    }

    pub fn section_named(&self, name: &str) -> Option<&Section<'d>> {
        self.sections.iter().find(|section| section.name == name)
    }

    /// The file's bytes in a range, as far as its section has any.
    pub fn bytes(&self, range: Range<u64>) -> &'d [u8] {
        let Some(section) = self.section(range.start) else { return &[] };
        let offset =
            |address: u64| section.bytes.len().min((address - section.range.start) as usize);
        &section.bytes[offset(range.start)..offset(range.end.max(range.start))]
    }

    pub fn word(&self, address: u64) -> Option<u64> {
        Some(u64::from_le_bytes(*self.bytes(address..u64::MAX).first_chunk()?))
    }

    pub fn relocations_in(&self, range: Range<u64>) -> &[(u64, Relocation)] {
        let index = |address| self.relocations.partition_point(|(place, _)| *place < address);
        &self.relocations[index(range.start)..index(range.end.max(range.start))]
    }

    /// Whether a number may be a pointer that has no relocation.
    pub fn may_be_pointer(&self, value: u64) -> bool {
        let is_in_use = |address| self.section(address).is_some_and(|it| it.role != Role::Table);
        self.is_fixed && (is_in_use(value) || is_in_use(value.wrapping_sub(1)))
    }

    pub fn extent(&self) -> Range<u64> {
        let ends = self.sections.first().zip(self.sections.last());
        ends.map_or(0..0, |(first, last)| first.range.start..last.range.end)
    }
}

fn symbols<'d>(
    table: &SectionTable<'d, Header>,
    data: &'d [u8],
) -> Result<Vec<Symbol<'d>>, Unreadable> {
    let (entries, mut file, mut found) =
        (table.symbols(ENDIAN, data, elf::SHT_SYMTAB)?, "", Vec::new());
    for entry in entries.iter() {
        let name = text(entries.symbol_name(ENDIAN, entry)?)?;
        match entry.st_type() {
            elf::STT_FILE => file = name.rsplit('/').next().unwrap_or(name),
            elf::STT_SECTION | elf::STT_TLS => {}
            _ if entry.is_undefined(ENDIAN) || entry.is_absolute(ENDIAN) || name.is_empty() => {}
            kind => found.push(Symbol {
                name: names::stable(name),
                // The linker makes a hidden symbol local, and lists it under any file.
                file: entry.is_local().then_some(match entry.st_visibility() {
                    elf::STV_HIDDEN => "",
                    _ => file,
                }),
                address: entry.st_value(ENDIAN),
                size: entry.st_size(ENDIAN),
                kind,
                is_weak: [elf::STB_WEAK, elf::STB_GNU_UNIQUE].contains(&entry.st_bind()),
            }),
        }
    }
    Ok(found)
}

fn dynamic_symbols<'d>(
    table: &SectionTable<'d, Header>,
    data: &'d [u8],
) -> Result<Vec<DynamicSymbol<'d>>, Unreadable> {
    let entries = table.symbols(ENDIAN, data, elf::SHT_DYNSYM)?;
    let versions = table.versions(ENDIAN, data)?.unwrap_or_default();
    let symbol = |(index, entry): (usize, &elf::Sym64<LittleEndian>)| {
        let version = versions.version(versions.version_index(ENDIAN, SymbolIndex(index)))?;
        let is_defined = !entry.is_undefined(ENDIAN);
        Ok(DynamicSymbol {
            name: text(entries.symbol_name(ENDIAN, entry)?)?,
            version: version.map_or(&[][..], |version| version.name()),
            is_defined,
            address: (is_defined && entry.st_type() != elf::STT_TLS)
                .then(|| entry.st_value(ENDIAN)),
            is_weak: [elf::STB_WEAK, elf::STB_GNU_UNIQUE].contains(&entry.st_bind()),
        })
    };
    entries.iter().enumerate().map(symbol).collect()
}
