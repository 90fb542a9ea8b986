//! Makes an [`Image`] of a file.

use std::collections::BTreeSet;

use iced_x86::FlowControl;
use memchr::memmem::Finder;
use object::elf::STT_GNU_IFUNC;
use rayon::prelude::*;

use crate::elf::{Elf, Relocation, Role, Unreadable};
use crate::fingerprints::{Context, FIRST_PIECE, Fingerprinter};
use crate::image::{Binding, Export, Image, Kind, Reference, Target, Unit};
use crate::instructions::{Access, Function};
use crate::literals::Literals;
use crate::pieces::{Piece, Pieces};
use crate::unwinding::{self, Frame};
use crate::{cases, lines, names, stubs};

/// GCC's start files have these for transactional memory. They only compare two marks of the linker,
/// which lie beside whatever variable comes first.
const IDLE: [&str; 2] = ["register_tm_clones", "deregister_tm_clones"];

/// Starts the symbols of the pointers that only the tables for exceptions use.
const UNWINDERS_POINTER: &str = "DW.ref.";

/// A unit, with what only the making of its image needs.
struct Draft {
    unit: Unit,
    labels: Vec<u64>,
    acts_unseen: bool,
}

impl Draft {
    fn new(mut fingerprinter: Fingerprinter<'_>, unit: Unit) -> Self {
        let fingerprint = fingerprinter.finish();
        let Fingerprinter { references, labels, acts_unseen, .. } = fingerprinter;
        Self { unit: Unit { fingerprint, references, ..unit }, labels, acts_unseen }
    }
}

impl Image {
    /// Where a path begins with one of `folders`, which are longest first, that part does not count.
    pub fn read(data: &[u8], folders: &[&str]) -> Result<Self, Unreadable> {
        let elf = Elf::read(data)?;
        if elf.symbols.is_empty() {
            return Err(Unreadable::Stripped);
        }
        let pieces = Pieces::new(&elf);
        let decode = |piece: &Piece<'_>| {
            let is_code = piece.role == Role::Code && !IDLE.contains(&piece.name());
            is_code.then(|| Function::decode(&elf, piece.range.clone()))
        };
        let functions: Vec<Option<Function>> = pieces.0.par_iter().map(decode).collect();
        check_addressing(&elf, &functions)?;
        let literals = Literals::new(&elf, &pieces, functions.iter().flatten());
        let exports = exports(&elf, &pieces);
        let context = Context {
            unreferred: unreferred(&pieces, &literals, &exports),
            folders: folders.iter().map(Finder::new).collect(),
            elf: &elf,
            pieces: &pieces,
            literals,
        };

        let frames = unwinding::frames(&elf)?;
        let of_piece = |index| draft(&context, index, functions[index].as_ref(), &frames);
        let mut drafts =
            vec![start_up(&context), Draft::new(Fingerprinter::new(&context), Unit::default())];
        drafts.par_extend((0..pieces.0.len()).into_par_iter().map(of_piece));
        let mut labels =
            Vec::from_iter(drafts.iter().flat_map(|draft| draft.labels.iter().copied()));
        let own_labels = pieces.0.iter().zip(&functions).filter_map(|(piece, function)| {
            Some(piece.range.start + function.as_ref()?.first_label?)
        });
        labels.extend(own_labels);
        labels.sort_unstable();
        let acts_unseen = Vec::from_iter(drafts.iter().map(|draft| draft.acts_unseen));

        let mut image = Self {
            units: drafts.into_iter().map(|draft| draft.unit).collect(),
            imports: elf.dynamic_symbols.iter().map(|symbol| symbol.name.to_owned()).collect(),
            exports,
            needed: elf.needed.clone(),
            search_path: elf.search_path.clone(),
            files: Vec::new(),
            framework: None,
            patches: None,
        };
        image.add_early_calls(&choosers(&elf, &pieces), &acts_unseen);
        let mut is_wanted = image.may_be_entered_indirectly();
        image.add_constructors(&context, &acts_unseen, &mut is_wanted);
        let is_valid = |index: &usize| functions[*index].as_ref().is_some_and(|it| it.is_valid);
        let wanted = (0..pieces.0.len()).filter(|index| is_wanted[FIRST_PIECE + index]);
        image.patches = stubs::patches(&elf, &pieces, wanted.filter(is_valid), &labels);
        for &unit in image.patches.iter().flat_map(|patches| &patches.units) {
            image.units[unit as usize].is_traced = true;
        }
        image.drop_unused_imports();
        image.add_files(data, &pieces);
        Ok(image)
    }

    fn add_files(&mut self, data: &[u8], pieces: &Pieces<'_>) {
        let functions = pieces.0.iter().filter(|piece| piece.role == Role::Code);
        let mut files = lines::files(data, &functions.map(|piece| piece.range.start).collect());
        files.sort_unstable_by(|(a, _), (b, _)| a.as_os_str().cmp(b.as_os_str()));
        for same in files.chunk_by(|(a, _), (b, _)| a.as_os_str() == b.as_os_str()) {
            for piece in
                same.iter().flat_map(|(_, starts)| starts).filter_map(|&it| pieces.find(it).ok())
            {
                self.units[FIRST_PIECE + piece].file.get_or_insert(self.files.len() as u32);
            }
            self.files.push(same[0].0.to_string_lossy().into_owned());
        }
    }

    /// The loader calls the `choosers` before any trace begins. If they call a pointer, it may be any
    /// that they can reach.
    fn add_early_calls(&mut self, choosers: &[usize], acts_unseen: &[bool]) {
        let reach = |follows: &dyn Fn(Kind, &Unit) -> bool| {
            let (mut seen, mut pending) = (BTreeSet::new(), choosers.to_vec());
            while let Some(unit) = pending.pop() {
                for reference in
                    seen.insert(unit).then_some(&self.units[unit].references).into_iter().flatten()
                {
                    let Target::Unit(next) = reference.target else { continue };
                    pending.extend(
                        follows(reference.kind, &self.units[next as usize])
                            .then_some(next as usize),
                    );
                }
            }
            seen
        };
        let called = reach(&|kind, unit| kind == Kind::Call || !unit.is_function);
        let early =
            if called.iter().any(|&unit| acts_unseen[unit]) { reach(&|_, _| true) } else { called };
        let needs = |unit: usize| Reference { target: Target::Unit(unit as u32), kind: Kind::Call };
        self.units[Self::START_UP].references.extend(early.into_iter().map(needs));
    }

    /// For each unit, whether anything but a direct call may lead to it.
    fn may_be_entered_indirectly(&self) -> Vec<bool> {
        let (mut is_called, mut is_pointed_to) =
            (vec![false; self.units.len()], vec![false; self.units.len()]);
        for reference in self.units.iter().flat_map(|unit| &unit.references) {
            match (reference.target, reference.kind) {
                (Target::Unit(unit), Kind::Call) => is_called[unit as usize] = true,
                (Target::Unit(unit), _) => is_pointed_to[unit as usize] = true,
                (Target::Import(_), _) => {}
            }
        }
        for unit in self.exports.iter().filter_map(|export| export.unit) {
            is_pointed_to[unit as usize] = true;
        }
        is_called
            .into_iter()
            .zip(is_pointed_to)
            .map(|(called, pointed)| pointed || !called)
            .collect()
    }

    /// Gives each constructor to the start-up, or to the cases. Neither needs a trace.
    fn add_constructors(
        &mut self,
        context: &Context<'_>,
        acts_unseen: &[bool],
        is_wanted: &mut [bool],
    ) {
        let tables =
            context.elf.sections.iter().filter(|section| section.role == Role::Constructors);
        let constructor = |place| {
            let mut fingerprinter = Fingerprinter::new(context);
            fingerprinter.stored_pointer(place, Access::Branch);
            Draft::new(fingerprinter, Unit::default()).unit
        };
        let entries =
            Vec::from_iter(tables.flat_map(|it| it.range.clone().step_by(8)).map(constructor));
        let function = |entry: &Unit| match entry.references[..] {
            [Reference { target: Target::Unit(unit), .. }] => Some(unit as usize),
            _ => None,
        };
        let is_writable = |unit: usize| {
            unit >= FIRST_PIECE && context.pieces.0[unit - FIRST_PIECE].role == Role::Variables
        };
        let functions = Vec::from_iter(entries.iter().filter_map(function));
        let registrars = cases::set_apart(self, &functions, acts_unseen, &is_writable, is_wanted);
        for entry in entries {
            let own = function(&entry);
            let is_registrar = own.is_some_and(|unit| registrars.contains(&unit));
            let owner = &mut self.units[if is_registrar { Self::CASES } else { Self::START_UP }];
            let hashes = [owner.fingerprint, entry.fingerprint].map(u64::to_le_bytes);
            owner.fingerprint = xxhash_rust::xxh3::xxh3_64(hashes.as_flattened());
            owner.references.extend(entry.references);
        }
        registrars.into_iter().for_each(|unit| is_wanted[unit] = false);
    }

    /// Until now an import went by the index of its dynamic symbol.
    fn drop_unused_imports(&mut self) {
        let (all, mut numbers) =
            (std::mem::take(&mut self.imports), rustc_hash::FxHashMap::default());
        for reference in self.units.iter_mut().flat_map(|unit| &mut unit.references) {
            if let Target::Import(index) = &mut reference.target {
                *index = *numbers.entry(*index).or_insert_with(|| {
                    self.imports.push(all[*index as usize].clone());
                    self.imports.len() as u32 - 1
                });
            }
        }
    }
}

/// Refuses code whose addresses are not in its instructions.
fn check_addressing(elf: &Elf<'_>, functions: &[Option<Function>]) -> Result<(), Unreadable> {
    let is_in_code = |place: u64| elf.section(place).is_some_and(|it| it.role == Role::Code);
    let table = elf.symbols.iter().find(|symbol| symbol.name == "_GLOBAL_OFFSET_TABLE_");
    let table =
        table.map(|symbol| symbol.address).filter(|&it| elf.relocations_in(it..it + 1).is_empty());
    let counts_from_table = |function: &Function| {
        let pointers = function.operands.iter().filter(|operand| operand.access == Access::Pointer);
        let mut bases = pointers.map(|operand| &operand.address).chain(&function.computed);
        bases.any(|&base| Some(base) == table)
    };
    let is_patched = elf.relocations.iter().any(|(place, _)| is_in_code(*place));
    if is_patched || !elf.is_fixed && functions.iter().flatten().any(counts_from_table) {
        return Err(Unreadable::Addressing);
    }
    Ok(())
}

fn exports(elf: &Elf<'_>, pieces: &Pieces<'_>) -> Vec<Export> {
    let defined = elf.dynamic_symbols.iter().filter(|symbol| symbol.is_defined);
    // A program's copy of a library's variable is no definition of its own.
    let own = defined.filter(|symbol| !symbol.address.is_some_and(|it| is_copy(elf, it)));
    let mut exports = Vec::from_iter(own.map(|symbol| {
        let piece = symbol.address.and_then(|address| pieces.find(address).ok());
        let unit = piece.map(|piece| (FIRST_PIECE + piece) as u32);
        let place = |(piece, address): (usize, u64)| {
            pieces.0[piece].identity.wrapping_add(address - pieces.0[piece].range.start)
        };
        let identity = piece.zip(symbol.address).map_or(0, place);
        Export { name: symbol.name.to_owned(), unit, identity, is_weak: symbol.is_weak }
    }));
    exports.sort_by(|a, b| a.name.cmp(&b.name));
    exports
}

fn is_copy(elf: &Elf<'_>, address: u64) -> bool {
    matches!(
        elf.relocations_in(address..address.saturating_add(1)),
        [(_, Relocation::Symbol { kind: object::elf::R_X86_64_COPY, .. })]
    )
}

fn unreferred(pieces: &Pieces<'_>, literals: &Literals<'_>, exports: &[Export]) -> Vec<usize> {
    let exported: rustc_hash::FxHashSet<u32> = exports.iter().filter_map(|it| it.unit).collect();
    let is_unreferred = |(index, piece): &(usize, &Piece<'_>)| {
        piece.role != Role::Code
            && !piece.name().starts_with(UNWINDERS_POINTER)
            && !literals.is_referred(&piece.range)
            && !exported.contains(&((FIRST_PIECE + index) as u32))
    };
    pieces.0.iter().enumerate().filter(is_unreferred).map(|(index, _)| index).collect()
}

fn draft(
    context: &Context<'_>,
    index: usize,
    function: Option<&Function>,
    frames: &[Frame],
) -> Draft {
    let (piece, mut fingerprinter) = (&context.pieces.0[index], Fingerprinter::new(context));
    if let Some(function) = function {
        let first = |address| frames.partition_point(|frame| frame.function < address);
        fingerprinter.function(function, &frames[first(piece.range.start)..first(piece.range.end)]);
        // Assembly may run on into the next label. A compiler ends on a call only if that never returns.
        if function.last == Some(FlowControl::Call) && piece.is_label()
            || matches!(function.last, Some(FlowControl::Next | FlowControl::ConditionalBranch))
        {
            fingerprinter.address(piece.range.end, Access::Branch);
        }
    } else if piece.role != Role::Code {
        fingerprinter.number(piece.range.end - piece.range.start);
        fingerprinter.number((piece.role == Role::Variables).into());
        fingerprinter.data(piece.range.clone());
        // A label does not end a table in assembly.
        let next =
            context.pieces.0.get(index + 1).filter(|next| next.range.start == piece.range.end);
        if piece.is_label() && next.is_some_and(Piece::is_label) {
            fingerprinter.refer(index + 1, Kind::Address);
        }
    }
    let symbol = piece.name().to_owned();
    let binding = match piece.symbol.map(|symbol| (symbol.file, symbol.is_weak)) {
        Some((Some(file), _)) => Binding::Local { symbol, file: file.to_owned() },
        Some((None, true)) => Binding::Weak,
        Some((None, false)) | None => Binding::Global { symbol },
    };
    let (name, is_function) = (names::readable(piece.name()), piece.role == Role::Code);
    Draft::new(fingerprinter, Unit { name, binding, is_function, ..Unit::default() })
}

/// The units of the functions that choose among implementations of another.
fn choosers(elf: &Elf<'_>, pieces: &Pieces<'_>) -> Vec<usize> {
    let named = elf.symbols.iter().filter(|symbol| symbol.kind == STT_GNU_IFUNC);
    let used = elf.relocations.iter().filter_map(|(_, relocation)| match relocation {
        Relocation::Chosen(chooser) => Some(*chooser),
        _ => None,
    });
    let addresses = named.map(|symbol| symbol.address).chain(used);
    addresses.filter_map(|address| Some(FIRST_PIECE + pieces.find(address).ok()?)).collect()
}

/// All that loading an image does, but for its constructors and choosers.
fn start_up(context: &Context<'_>) -> Draft {
    let (elf, mut fingerprinter) = (context.elf, Fingerprinter::new(context));
    elf.settings.iter().for_each(|&setting| fingerprinter.number(setting));
    let libraries = elf.needed.iter().map(|name| names::without_version(name));
    for name in libraries.chain(elf.search_path.iter().map(String::as_str)) {
        fingerprinter.text(name.as_bytes());
        fingerprinter.number(0);
    }
    elf.entries.iter().for_each(|&entry| fingerprinter.address(entry, Access::Branch));
    for section in elf.sections.iter().filter(|section| section.role == Role::Whole) {
        fingerprinter.text(section.name.as_bytes());
        fingerprinter.number(section.range.end - section.range.start);
        match &*section.name {
            ".preinit_array" => (section.range.clone().step_by(8))
                .for_each(|place| fingerprinter.stored_pointer(place, Access::Branch)),
            _ => fingerprinter.data(section.range.clone()),
        }
    }
    Draft::new(fingerprinter, Unit::default())
}
