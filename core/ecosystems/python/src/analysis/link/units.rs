//! Collects units, their fingerprints and their edges.

use std::hash::Hash;

use rustc_hash::FxHashMap;

use super::program::Program;
use super::references::FileLinks;
use super::state::links_of;
use super::{Linked, LinkedFile};
use crate::analysis::extract::hash;
use crate::analysis::facts::Kind;
use crate::analysis::ids;

/// A unit's id, in pieces. An empty symbol means the file's bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Key<'a> {
    pub file: u32,
    pub symbol: &'a str,
    pub part: Part,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Part {
    Plain,
    Declaration,
    State,
    Initial,
    Fixture,
    Contents,
    Subclasses,
}

const NO_FILE: u32 = u32::MAX;

impl<'a> Key<'a> {
    pub const FRAMEWORKS: Self =
        Self { file: NO_FILE - 1, symbol: ids::FRAMEWORKS, part: Part::Plain };

    pub fn plain(file: u32, symbol: &'a str) -> Self {
        Self { file, symbol, part: Part::Plain }
    }

    pub fn package(name: &'a str) -> Self {
        Self::plain(NO_FILE, name)
    }

    pub fn is_package(self) -> bool {
        self.file == NO_FILE
    }

    /// The binding without what others write into it.
    pub fn initial(self) -> Self {
        if self.part == Part::Plain { Self { part: Part::Initial, ..self } } else { self }
    }

    fn suffix(self) -> &'static str {
        match self.part {
            Part::Plain => "",
            Part::Declaration => ids::DECLARATION,
            Part::State => ids::STATE,
            Part::Initial => ids::INITIAL,
            Part::Fixture => ids::FIXTURE,
            Part::Contents => ids::CONTENTS,
            Part::Subclasses => ids::SUBCLASSES,
        }
    }
}

struct Unit<'a> {
    key: Key<'a>,
    /// `None` for an absent name.
    fingerprint: Option<u64>,
    dependencies: Vec<u32>,
}

pub(super) struct Units<'a, 'p> {
    program: &'p Program<'a>,
    numbers: FxHashMap<Key<'a>, u32>,
    units: Vec<Unit<'a>>,
}

impl<'a, 'p> Units<'a, 'p> {
    pub fn new(program: &'p Program<'a>) -> Self {
        Self { program, numbers: FxHashMap::default(), units: Vec::new() }
    }

    pub fn id(&self, key: Key<'_>) -> String {
        match key.symbol {
            name if key.is_package() => [ids::PACKAGE, name].concat(),
            name if key == Key::FRAMEWORKS => name.to_owned(),
            "" => self.program.path(key.file).to_owned(),
            symbol => ids::unit(self.program.path(key.file), symbol, key.suffix()),
        }
    }

    /// Makes `key` a unit, whose fingerprint changes when `value` does.
    pub fn mix(&mut self, key: Key<'a>, value: impl Hash) {
        let number = self.number(key);
        let fingerprint = &mut self.units[number as usize].fingerprint;
        *fingerprint = Some(hash(&(*fingerprint, value)));
    }

    pub fn depend(&mut self, from: Key<'a>, to: Key<'a>) {
        let (from, to) = (self.number(from), self.number(to));
        self.units[from as usize].dependencies.push(to);
    }

    /// An edge whose coming or going changes `from`.
    pub fn depend_and_mix(&mut self, from: Key<'a>, to: Key<'a>) {
        self.depend(from, to);
        let path = if to.is_package() { "" } else { self.program.path(to.file) };
        self.mix(from, (path, to.symbol, to.suffix()));
    }

    /// Copies a binding as it stands, before write edges are added to it.
    pub fn keep_initial(&mut self, key: Key<'a>) {
        let (from, to) = (self.number(key) as usize, self.number(key.initial()) as usize);
        self.units[to].fingerprint = self.units[from].fingerprint;
        self.units[to].dependencies = self.units[from].dependencies.clone();
        // Whether its own statement fails does not depend on what is written to it afterwards.
        let top_level = self.number(Key::plain(key.file, ids::TOP_LEVEL)) as usize;
        let uses = self.units[top_level].dependencies.iter_mut();
        uses.filter(|it| **it == from as u32).for_each(|it| *it = to as u32);
    }

    pub fn add_pieces(&mut self, links: &[FileLinks<'a>]) {
        let program = self.program;
        for (at, piece) in program.files().flat_map(|file| program.pieces(file)) {
            let (key, own) = (program.key(at), links_of(links, at));
            self.mix(key, (piece.text, own.resolution));
            let only_writes = matches!(&piece.kind, Kind::Body(body) if body.only_writes);
            let from = self.number(key) as usize;
            for &edge in &own.edges {
                let to = self.number(if only_writes && own.writes.contains(&edge) {
                    edge.initial()
                } else {
                    edge
                });
                self.units[from].dependencies.push(to);
            }
            if matches!(&piece.kind, Kind::Declaration(it) if it.decorated && !it.test_method) {
                program.owners(at).for_each(|class| self.depend(program.key(class), key));
            }
        }
    }

    /// Moves the edges to `<frameworks>` from imports to the functions that can get at what those
    /// import. An effect such as `load_dotenv()` names a package too, and every test depends on it.
    pub fn give_frameworks_to_functions(&mut self) {
        let Some(&frameworks) = self.numbers.get(&Key::FRAMEWORKS) else { return };
        let program = self.program;
        let mut is_function = vec![false; self.units.len()];
        for (at, piece) in program.files().flat_map(|file| program.pieces(file)) {
            if matches!(piece.kind, Kind::Body(_) | Kind::Main) {
                is_function[self.numbers[&program.key(at)] as usize] = true;
            }
        }
        let mut dependents = vec![Vec::new(); self.units.len()];
        for (from, unit) in self.units.iter_mut().enumerate() {
            unit.dependencies.iter().for_each(|&to| dependents[to as usize].push(from));
            unit.dependencies.retain(|&to| to != frameworks);
        }
        let mut pending = std::mem::take(&mut dependents[frameworks as usize]);
        let mut is_reached = vec![false; self.units.len()];
        while let Some(number) = pending.pop() {
            let unit = &mut self.units[number];
            let is_loading = [ids::MODULE, ids::TOP_LEVEL, ids::SET_UP].contains(&unit.key.symbol);
            if std::mem::replace(&mut is_reached[number], true) || is_loading {
            } else if is_function[number] {
                unit.dependencies.push(frameworks);
            } else {
                pending.append(&mut dependents[number]);
            }
        }
    }

    pub fn finish(self, mut files: Vec<LinkedFile>) -> Linked {
        let mut linked = Linked::default();
        for (from, unit) in (0..).zip(&self.units) {
            linked.ids.push(self.id(unit.key));
            linked
                .edges
                .extend(unit.dependencies.iter().filter(|&&to| to != from).map(|&to| (from, to)));
            if unit.key.is_package() {
                linked.packages.push(unit.key.symbol.to_owned());
            } else if let Some(fingerprint) = unit.fingerprint {
                let symbol = [unit.key.symbol, unit.key.suffix()].concat();
                files[unit.key.file as usize].units.push((symbol, fingerprint));
            }
        }
        files.iter_mut().for_each(|file| file.units.sort_unstable());
        linked.packages.sort_unstable();
        Linked { files, ..linked }
    }

    fn number(&mut self, key: Key<'a>) -> u32 {
        *self.numbers.entry(key).or_insert_with(|| {
            self.units.push(Unit { key, fingerprint: None, dependencies: Vec::new() });
            self.units.len() as u32 - 1
        })
    }
}
