//! Reads ELF objects into sections, symbols and the relocations between them.

use object::elf::{SHF_ALLOC, SHF_EXECINSTR, SHF_GROUP};
use object::read::archive::ArchiveFile;
use object::{
    BinaryFormat, File, Object as _, ObjectSection, ObjectSymbol, RelocationTarget, SectionFlags,
    SectionKind,
};
use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::xxh3_64;

use super::Reason;
use super::closure::{LOADS_CODE, STARTS_PROGRAMS};

/// The sections that matter only when something refers to them. The loader, a linker script or a
/// `__start_` symbol may find any other.
const PASSIVE: [&str; 17] = [
    ".text",
    ".data",
    ".rodata",
    ".bss",
    ".tdata",
    ".tbss",
    ".sdata",
    ".sbss",
    ".srodata",
    ".ldata",
    ".lrodata",
    ".lbss",
    ".note",
    ".eh_frame",
    ".sframe",
    ".gcc_except_table",
    ".tm_clone_table",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ObjectId(pub(super) usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Symbol(usize);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Binding {
    Strong,
    Weak,
    /// One of many copies that ought to be equal, with the hash of its bytes.
    Inline(u64),
}

#[derive(Clone, Copy)]
pub(super) struct Definition {
    pub object: ObjectId,
    /// 0, the null section, for a common or absolute symbol.
    pub section: usize,
    pub binding: Binding,
}

#[derive(Clone, Default)]
pub(super) struct Section {
    pub sections: Vec<usize>,
    pub symbols: Vec<Symbol>,
    /// Whether it takes effect by being linked, as a constructor does.
    pub active: bool,
}

#[derive(Default)]
pub(super) struct Object {
    pub sections: Vec<Section>,
    pub defines: Vec<(Symbol, Binding)>,
    pub needs: Vec<Symbol>,
    /// Those of `needs` that may stay undefined.
    pub optional: Vec<Symbol>,
    /// Whether some of its code shares one section.
    pub undivided: bool,
    /// Why its symbols are not known.
    pub opaque: Option<Reason>,
    /// The greatest that any of its data asks for.
    alignment: u64,
    words: Vec<String>,
}

/// The objects of one build, with one table of symbols.
#[derive(Default)]
pub struct Objects {
    pub(super) objects: Vec<Object>,
    symbols: FxHashMap<Box<str>, Symbol>,
    names: Vec<Box<str>>,
    definitions: Vec<Vec<Definition>>,
}

fn flags<'d>(section: &impl ObjectSection<'d>) -> u32 {
    match section.flags() {
        SectionFlags::Elf { sh_flags } => sh_flags as u32,
        _ => 0,
    }
}

/// The words of a section's strings. A short run of printable bytes is more likely a number.
fn words_in(bytes: &[u8]) -> impl Iterator<Item = &str> {
    let ends_word = |byte: &u8| *byte <= b' ' || b"\"'=;:|&<>".contains(byte);
    bytes
        .split(ends_word)
        .filter(|word| word.len() > 1)
        .filter_map(|word| str::from_utf8(word).ok())
}

impl Objects {
    /// Reads an object, and keeps the words of its strings that are `wanted`. One that cannot be
    /// read is opaque.
    pub fn add(&mut self, bytes: &[u8], wanted: &dyn Fn(&str) -> bool) -> ObjectId {
        let id = ObjectId(self.objects.len());
        let file = File::parse(bytes).ok().filter(|file| file.format() == BinaryFormat::Elf);
        let is_lto = bytes.starts_with(b"BC\xc0\xde")
            || file.iter().flat_map(|file| file.sections()).any(|section| {
                section
                    .name()
                    .is_ok_and(|name| name.starts_with(".gnu.lto_") || name == ".llvm.lto")
            });
        let object = match file.as_ref().filter(|_| !is_lto) {
            Some(file) => self.read(id, file, wanted),
            None => {
                // Every format spells the names of its symbols out, and GCC has a table of them.
                let mut sections = file.iter().flat_map(|file| file.sections());
                let table = sections.find(|section| {
                    section.name().is_ok_and(|name| name.starts_with(".gnu.lto_.symtab"))
                });
                let (text, end) = table
                    .and_then(|section| section.data().ok())
                    .map_or((bytes, ""), |table| (table, "\0"));
                let named = |name: &&&str| {
                    let name = [name, end].concat();
                    text.windows(name.len()).any(|window| window == name.as_bytes())
                };
                let calls = LOADS_CODE.iter().chain(&STARTS_PROGRAMS).filter(named);
                Object {
                    needs: calls.map(|name| self.symbol(name)).collect(),
                    opaque: Some(if is_lto { Reason::Lto } else { Reason::Unreadable }),
                    ..Object::default()
                }
            }
        };
        self.objects.push(object);
        id
    }

    fn read(&mut self, id: ObjectId, file: &File<'_>, wanted: &dyn Fn(&str) -> bool) -> Object {
        let count = file.sections().map(|section| section.index().0 + 1).max().unwrap_or(1);
        let mut object = Object { sections: vec![Section::default(); count], ..Object::default() };
        let mut globals = FxHashMap::default();
        for entry in file.symbols().filter(|entry| !entry.is_local()) {
            let symbol = self.symbol(&String::from_utf8_lossy(entry.name_bytes().unwrap_or(b"")));
            globals.insert(entry.index(), symbol);
            if entry.is_undefined() {
                object.needs.push(symbol);
                object.optional.extend(entry.is_weak().then_some(symbol));
                continue;
            }
            let section = entry.section_index().and_then(|index| file.section_by_index(index).ok());
            let binding = match &section {
                Some(group) if flags(group) & SHF_GROUP != 0 => {
                    Binding::Inline(xxh3_64(group.data().unwrap_or_default()))
                }
                _ if entry.is_weak() => Binding::Weak,
                _ => Binding::Strong,
            };
            let section = section.map_or(0, |section| section.index().0);
            object.defines.push((symbol, binding));
            self.definitions[symbol.0].push(Definition { object: id, section, binding });
        }
        let is_code = |index| {
            file.section_by_index(index).is_ok_and(|section| flags(&section) & SHF_EXECINSTR != 0)
        };
        let frames = file.section_by_name(".eh_frame").map(|section| section.index());
        for section in file.sections().filter(|section| flags(section) & SHF_ALLOC != 0) {
            let name = section.name().unwrap_or_default();
            let own = &mut object.sections[section.index().0];
            own.active = !PASSIVE.iter().any(|prefix| {
                name.strip_prefix(prefix)
                    .is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
            });
            // The unwinder's table names every function, and is what leads to their handlers.
            own.sections.extend(frames.filter(|_| is_code(section.index())).map(|index| index.0));
            let is_frames = Some(section.index()) == frames;
            for (_, relocation) in section.relocations() {
                let RelocationTarget::Symbol(target) = relocation.target() else { continue };
                let home =
                    file.symbol_by_index(target).ok().and_then(|symbol| symbol.section_index());
                match globals.get(&target) {
                    _ if is_frames && home.is_some_and(is_code) => {}
                    Some(&symbol) => own.symbols.push(symbol),
                    None => own
                        .sections
                        .extend(home.map(|index| index.0).filter(|&index| index < count)),
                }
            }
            own.sections.sort_unstable();
            own.sections.dedup();
            own.symbols.sort_unstable();
            own.symbols.dedup();
            object.undivided |= name == ".text" && section.size() > 0;
            if !matches!(section.kind(), SectionKind::Text | SectionKind::Note) && !is_frames {
                object.alignment = object.alignment.max(section.align());
                let words = words_in(section.data().unwrap_or_default());
                object.words.extend(words.filter(|word| wanted(word)).map(str::to_owned));
            }
        }
        object.words.sort_unstable();
        object.words.dedup();
        object
    }

    /// The symbols that a ready-made archive, object or shared library asks of a program.
    pub fn imports(&mut self, bytes: &[u8]) -> Vec<Symbol> {
        let parts = match ArchiveFile::parse(bytes) {
            Ok(archive) => {
                archive.members().filter_map(|member| member.ok()?.data(bytes).ok()).collect()
            }
            Err(_) => vec![bytes],
        };
        let mut imports = Vec::new();
        for file in parts.into_iter().filter_map(|part| File::parse(part).ok()) {
            let undefined =
                file.symbols().chain(file.dynamic_symbols()).filter(|entry| entry.is_undefined());
            imports.extend(
                undefined.filter_map(|entry| entry.name().ok()).map(|name| self.symbol(name)),
            );
        }
        imports.sort_unstable();
        imports.dedup();
        imports
    }

    /// The symbol that a name leads to, whatever its version, and through `--wrap`.
    pub fn symbol(&mut self, name: &str) -> Symbol {
        let name = name.split('@').next().unwrap_or(name);
        let name = name.strip_prefix("__real_").unwrap_or(name);
        if let Some(&symbol) = self.symbols.get(name) {
            return symbol;
        }
        let symbol = Symbol(self.names.len());
        self.symbols.insert(name.into(), symbol);
        self.names.push(name.into());
        self.definitions.push(Vec::new());
        symbol
    }

    pub(super) fn name(&self, symbol: Symbol) -> &str {
        &self.names[symbol.0]
    }

    pub(super) fn definitions(&self, symbol: Symbol) -> &[Definition] {
        &self.definitions[symbol.0]
    }

    /// The symbols that an object defines outright.
    pub fn defined_by(&self, object: ObjectId) -> impl Iterator<Item = &str> {
        let strong = self.objects[object.0]
            .defines
            .iter()
            .filter(|(_, binding, ..)| *binding == Binding::Strong);
        strong.map(|(symbol, ..)| self.name(*symbol))
    }

    pub fn alignment(&self, object: ObjectId) -> u64 {
        self.objects[object.0].alignment
    }

    /// Whether an object takes effect by being linked, or may.
    pub fn is_active(&self, object: ObjectId) -> bool {
        let object = &self.objects[object.0];
        object.opaque.is_some() || object.sections.iter().any(|section| section.active)
    }

    pub fn needed_by(&self, object: ObjectId) -> impl Iterator<Item = &str> {
        self.objects[object.0].needs.iter().map(|&symbol| self.name(symbol))
    }

    /// The wanted words of an object's strings.
    pub fn words_of(&self, object: ObjectId) -> &[String] {
        &self.objects[object.0].words
    }
}
