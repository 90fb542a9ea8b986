//! All files' facts, indexed for lookups.

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::Source;
use super::classes::Lineage;
use super::modules::{Imported, Modules};
use super::units::{Key, Part};
use crate::analysis::facts::{Binds, Facts, Kind, Piece};
use crate::analysis::vocabulary;

/// A piece, by file and index.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct At {
    pub file: u32,
    pub piece: u32,
}

impl At {
    /// The body that follows a declaration.
    pub fn body(self) -> Self {
        Self { piece: self.piece + 1, ..self }
    }

    pub fn declaration(self) -> Self {
        Self { piece: self.piece - 1, ..self }
    }
}

/// `a.b` and `a.b.c`, for `a.b.c`.
pub(super) fn submodules(dotted: &str) -> impl Iterator<Item = &str> {
    let ends = dotted.match_indices('.').map(|(end, _)| end).chain([dotted.len()]);
    ends.skip(1).map(|end| &dotted[..end])
}

#[derive(Default)]
pub(super) struct Table<'a> {
    /// Every piece but the bodies.
    pub by_symbol: FxHashMap<&'a str, Vec<u32>>,
    /// The names that star imports bring: the star's piece, and the file that each comes from.
    pub starred: FxHashMap<&'a str, Vec<(u32, u32)>>,
    /// Star imports whose names are not all known.
    pub open_stars: Vec<u32>,
    /// Whether the module can have names that no statement binds.
    pub open: bool,
    pub imports: Vec<Imported<'a>>,
    /// The files that its top level imports, in order.
    pub loads: Vec<u32>,
}

pub(super) struct Program<'a> {
    pub sources: &'a [Source<'a>],
    pub modules: Modules<'a>,
    pub tables: Vec<Table<'a>>,
    pub lineages: FxHashMap<At, Lineage>,
    /// For each submodule of a package outside the project, the files that import it.
    pub submodule_importers: FxHashMap<&'a str, Vec<u32>>,
}

impl<'a> Program<'a> {
    pub fn new(sources: &'a [Source<'a>]) -> Self {
        let modules = Modules::new(sources.iter().map(|source| source.path));
        let (lineages, submodule_importers) = Default::default();
        let mut this = Self { sources, modules, tables: Vec::new(), lineages, submodule_importers };
        this.tables =
            (0..sources.len() as u32).into_par_iter().map(|file| this.index(file)).collect();
        this.expand_stars();
        this.submodule_importers = this.find_submodule_importers();
        this.lineages = this.trace_lineages();
        this
    }

    pub fn files(&self) -> std::ops::Range<u32> {
        0..self.sources.len() as u32
    }

    pub fn path(&self, file: u32) -> &'a str {
        self.sources[file as usize].path
    }

    pub fn facts(&self, file: u32) -> &'a Facts {
        self.sources[file as usize].facts
    }

    pub fn table(&self, file: u32) -> &Table<'a> {
        &self.tables[file as usize]
    }

    pub fn piece(&self, at: At) -> &'a Piece {
        &self.facts(at.file).pieces[at.piece as usize]
    }

    pub fn pieces(&self, file: u32) -> impl Iterator<Item = (At, &'a Piece)> + use<'a> {
        (0..).zip(&self.facts(file).pieces).map(move |(piece, it)| (At { file, piece }, it))
    }

    pub fn named(&self, file: u32, symbol: &str) -> impl Iterator<Item = At> + use<'_> {
        let pieces = self.table(file).by_symbol.get(symbol).into_iter().flatten();
        pieces.map(move |&piece| At { file, piece })
    }

    /// The unit that a piece belongs to.
    pub fn key(&self, at: At) -> Key<'a> {
        let piece = self.piece(at);
        let part = if matches!(piece.kind, Kind::Declaration(_)) {
            Part::Declaration
        } else {
            Part::Plain
        };
        Key { file: at.file, symbol: &piece.symbol, part }
    }

    /// The definitions of the class that a method is in.
    pub fn owners(&self, method: At) -> impl Iterator<Item = At> {
        let named =
            self.piece(method).owner().into_iter().flat_map(move |it| self.named(method.file, it));
        named.filter(|&at| matches!(self.piece(at).kind, Kind::Class(_)))
    }

    /// Whether a piece is a test, a test class or a fixture, which only pytest uses.
    pub fn is_test(&self, at: At) -> bool {
        let piece = self.piece(at);
        let named = piece.name().starts_with("test") || piece.name().starts_with("Test");
        named && vocabulary::is_test_file(self.path(at.file))
            || matches!(&piece.kind, Kind::Declaration(it) if it.only_for_pytest || it.test_method)
    }

    /// The files that running an import statement loads, besides their parent packages.
    pub fn loaded_by(&self, file: u32, import: u32, imported: &Imported<'_>) -> Vec<u32> {
        let mut modules = imported.modules.clone();
        if let Binds::Member(name) = &self.facts(file).imports[import as usize].binds {
            let child = |&module: &u32| self.modules.get(module).children.get(name.as_str());
            modules.extend(imported.modules.iter().filter_map(child));
        }
        modules.iter().flat_map(|&module| &self.modules.get(module).files).copied().collect()
    }

    /// For each file, whether pytest or an import statement loads it.
    pub fn imported_files(&self) -> Vec<bool> {
        let by_pytest = |path| {
            vocabulary::is_test_file(path)
                || matches!(vocabulary::file_name(path), "conftest.py" | "__init__.py")
        };
        let mut imported: Vec<bool> = self.sources.iter().map(|it| by_pytest(it.path)).collect();
        self.files()
            .flat_map(|file| self.imports(file))
            .for_each(|it| imported[it as usize] = true);
        imported
    }

    /// The files that any import statement of `file` loads, besides their parent packages.
    pub fn imports(&self, file: u32) -> impl Iterator<Item = u32> {
        (0..)
            .zip(&self.table(file).imports)
            .flat_map(move |(number, it)| self.loaded_by(file, number, it))
    }

    /// For each file, whether it has been loaded once `file` has.
    pub fn loaded_with(&self, file: u32) -> Vec<bool> {
        let mut loaded = vec![false; self.sources.len()];
        self.load(file, &mut loaded, |_| {});
        loaded
    }

    /// Calls `each` for every file that importing `file` adds to `loaded`.
    pub fn load(&self, file: u32, loaded: &mut [bool], mut each: impl FnMut(u32)) {
        let mut stack = vec![file];
        while let Some(file) = stack.pop() {
            if !std::mem::replace(&mut loaded[file as usize], true) {
                each(file);
                stack.extend(self.table(file).loads.iter().filter(|&&it| !loaded[it as usize]));
            }
        }
    }

    fn find_submodule_importers(&self) -> FxHashMap<&'a str, Vec<u32>> {
        let mut importers: FxHashMap<&str, Vec<u32>> = FxHashMap::default();
        for file in self.files() {
            for (import, imported) in self.facts(file).imports.iter().zip(&self.table(file).imports)
            {
                // `os` always brings its `path`.
                if import.runs && imported.modules.is_empty() && import.module != "os.path" {
                    submodules(&import.module)
                        .for_each(|name| importers.entry(name).or_default().push(file));
                }
            }
        }
        importers
    }

    fn index(&self, file: u32) -> Table<'a> {
        let facts = self.facts(file);
        let imports = facts.imports.iter().map(|it| self.modules.resolve(file, it)).collect();
        let mut table = Table { imports, open: facts.error.is_some(), ..Table::default() };
        table.loads.extend(self.modules.parent_package(file));
        for (at, piece) in self.pieces(file) {
            table.open |= piece.reflection.own_names || piece.symbol == "__getattr__";
            let mut imports = &piece.lazy_imports[..];
            match &piece.kind {
                Kind::Body(_) | Kind::Main => imports = &[],
                Kind::Alias(import) | Kind::Star(import) => imports = std::slice::from_ref(import),
                _ => {}
            }
            for &import in imports.iter().filter(|&&it| facts.imports[it as usize].runs) {
                table.loads.extend(self.loaded_by(file, import, &table.imports[import as usize]));
            }
            if !matches!(piece.kind, Kind::Body(_) | Kind::Reflected) {
                table.by_symbol.entry(&piece.symbol).or_default().push(at.piece);
            }
        }
        table
    }

    /// The names that a module binds at its top level, sorted.
    pub fn names(&self, file: u32) -> Vec<&'a str> {
        let table = self.table(file);
        let own = table.by_symbol.keys().filter(|name| !name.contains(['<', '.', '(']));
        let mut names: Vec<&str> = own.chain(table.starred.keys()).copied().collect();
        names.sort_unstable();
        names.dedup();
        names
    }

    /// Repeats until nothing grows, since a star can bring names that another star brought.
    fn expand_stars(&mut self) {
        let mut stars = Vec::new();
        for file in self.files() {
            for (at, piece) in self.pieces(file) {
                let Kind::Star(import) = piece.kind else { continue };
                let from = self.loaded_by(file, import, &self.table(file).imports[import as usize]);
                if from.is_empty() {
                    self.tables[file as usize].open_stars.push(at.piece);
                }
                stars.extend(from.into_iter().map(|from| (at, from)));
            }
        }
        let mut grew = true;
        while std::mem::take(&mut grew) {
            for &(star, from) in &stars {
                let source = self.table(from);
                let listed = self.facts(from).exports.as_ref();
                let open = listed.is_none() && (source.open || !source.open_stars.is_empty());
                let names: Vec<&str> = match listed {
                    Some(listed) => listed.iter().map(String::as_str).collect(),
                    None if source.by_symbol.contains_key("__all__") => self.names(from),
                    None => {
                        self.names(from).into_iter().filter(|it| !it.starts_with('_')).collect()
                    }
                };
                let table = &mut self.tables[star.file as usize];
                if open && !table.open_stars.contains(&star.piece) {
                    table.open_stars.push(star.piece);
                    grew = true;
                }
                for name in
                    names.into_iter().filter(|name| !name.starts_with("__") || listed.is_some())
                {
                    let sources = table.starred.entry(name).or_default();
                    if !sources.contains(&(star.piece, from)) {
                        sources.push((star.piece, from));
                        grew = true;
                    }
                }
            }
        }
    }
}
