//! Follows a path through imports, re-exports, namespaces and aliases to what it names.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use super::program::Program;
use super::unit::{Key, Unit};
use crate::analysis::facts::{Format, Kind, Path, Root, TOP, Value};

/// Aliases in a circle, or a longer chain than any real one, end in the namespaces on the way.
const MAX_STEPS: u32 = 256;

/// The files that give a module each name by `export *`.
pub(super) type Starred<'a> = FxHashMap<&'a str, Vec<u32>>;

/// What an exported name stands for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Export {
    Piece(u32, u32),
    Module(u32),
    /// Something of a request that is no source, or is not only one.
    Outside(u32, u32),
}

/// Where a path ends, with the properties that are still to be read.
pub(super) enum End<'a> {
    Piece {
        file: u32,
        piece: u32,
        rest: Vec<&'a str>,
    },
    /// A module's exports, as a value.
    Namespace(u32),
    /// In one of Node's modules.
    Builtin {
        rest: usize,
    },
    /// A name that is not there, or something that only loading can tell.
    Unknown,
}

/// One walk along a path. It leaves in `unit` the edges and the choices that led to its ends.
pub(super) struct Walk<'w, 'a> {
    program: &'a Program<'a>,
    unit: &'w mut Unit<'a>,
    ends: Vec<End<'a>>,
    steps: u32,
}

impl<'a> Program<'a> {
    fn starred(&self, file: u32) -> &Starred<'a> {
        self.known(file).starred.get_or_init(|| {
            let (mut names, mut seen) = (Starred::default(), FxHashSet::from_iter([file]));
            let mut stack = vec![file];
            while let Some(from) = stack.pop() {
                let stars = self.outline(from).stars.iter();
                for &source in stars.flat_map(|&it| &self.import(from, it).sources) {
                    if seen.insert(source) {
                        let exports = self.outline(source).exports.iter();
                        exports.for_each(|it| names.entry(&it.0).or_default().push(source));
                        stack.push(source);
                    }
                }
            }
            names
        })
    }

    /// The names that `export *` may give a module twice, which Babel's code for it fails on.
    pub fn clashing_stars(&self, file: u32) -> BTreeSet<&'a str> {
        let outline = self.outline(file);
        if outline.format != Format::Module || outline.stars.is_empty() {
            return BTreeSet::new();
        }
        let has_unknown_names = outline.stars.iter().any(|&star| {
            let sources = &self.import(file, star).sources;
            sources.is_empty() || sources.iter().any(|&it| self.outline(it).format == Format::Open)
        });
        let clashing = self.starred(file).iter().filter(|(name, owners)| {
            (owners.len() > 1 || has_unknown_names)
                && **name != "default"
                && outline.export(name).is_none()
        });
        clashing.map(|it| *it.0).collect()
    }

    /// All that `name` may be, and the re-exports on the way. There are several if stars clash.
    pub fn export(&self, file: u32, name: &'a str) -> (Vec<Export>, Vec<(u32, &'a Path)>) {
        let (mut found, mut way) = (Vec::new(), Vec::<(u32, &Path)>::new());
        let mut stack = vec![(file, name)];
        while let Some((file, name)) = stack.pop() {
            let outline = self.outline(file);
            let owners = match outline.format {
                Format::Open => Err(Export::Piece(file, TOP)),
                Format::CommonJs if name == "default" => Err(Export::Module(file)),
                _ if outline.export(name).is_some() => Ok(std::slice::from_ref(&file)),
                _ if name == "default" || outline.stars.is_empty() => continue,
                _ => Ok(self.starred(file).get(name).map_or(&[][..], Vec::as_slice)),
            };
            for &owner in owners.unwrap_or_else(|whole| (found.push(whole), &[][..]).1) {
                let Some(path) = self.outline(owner).export(name) else { continue };
                if way.iter().any(|it| std::ptr::eq(it.1, path) && it.0 == owner) {
                    continue;
                }
                way.push((owner, path));
                match path.root {
                    Root::Piece(piece) => found.push(Export::Piece(owner, piece)),
                    Root::Exports => found.push(Export::Module(owner)),
                    Root::Request(request) => {
                        let sources = &self.import(owner, request).sources;
                        if sources.is_empty() {
                            found.push(Export::Outside(owner, request));
                        }
                        for &source in sources {
                            match path.members.first() {
                                Some(name) => stack.push((source, name)),
                                None => found.push(Export::Module(source)),
                            }
                        }
                    }
                }
            }
        }
        found.dedup();
        (found, way)
    }

    /// The unit of a name that a module passes on or lacks. It changes when the name comes to
    /// stand for something else.
    pub fn export_unit(&'a self, file: u32, name: &'a str) -> Unit<'a> {
        let mut unit = Unit::new(Key::Export(file, name));
        let (found, way) = self.export(file, name);
        for export in found {
            match export {
                Export::Piece(file, piece) => unit.mix(self.identity(Key::Piece(file, piece))),
                Export::Module(file) => unit.mix(self.path(file)),
                Export::Outside(file, request) => unit.mix(self.import(file, request).identity),
            }
        }
        for (owner, path) in way {
            if matches!(path.root, Root::Request(it) if self.import(owner, it).sources.is_empty()) {
                unit.mix(&path.members);
            }
        }
        unit
    }

    pub fn follow(&'a self, file: u32, path: &'a Path, unit: &mut Unit<'a>) -> Vec<End<'a>> {
        let mut walk = Walk { program: self, unit, ends: Vec::new(), steps: 0 };
        walk.path(file, path, &[]);
        walk.ends
    }
}

impl<'a> Walk<'_, 'a> {
    fn rely_on(&mut self, key: Key<'a>) {
        self.unit.mix(self.program.identity(key));
        self.unit.depend(key);
    }

    fn path(&mut self, file: u32, path: &'a Path, then: &[&'a str]) {
        let rest: Vec<&str> =
            path.members.iter().map(String::as_str).chain(then.to_vec()).collect();
        match path.root {
            Root::Piece(piece) => {
                self.rely_on(Key::Piece(file, piece));
                self.piece(file, piece, &rest);
            }
            Root::Exports => self.module(file, &rest),
            Root::Request(request) => {
                let import = self.program.import(file, request);
                import.sources.iter().for_each(|&source| self.module(source, &rest));
                if import.sources.is_empty() || !import.files.is_empty() {
                    self.unit.mix((import.identity, &path.members));
                    self.outside(file, request, rest.len());
                }
            }
        }
    }

    fn outside(&mut self, file: u32, request: u32, rest: usize) {
        let import = self.program.import(file, request);
        self.unit.depend_on_outside(import);
        self.ends.push(if import.builtin { End::Builtin { rest } } else { End::Unknown });
    }

    fn piece(&mut self, file: u32, piece: u32, rest: &[&'a str]) {
        self.steps += 1;
        match &self.program.piece(file, piece).kind {
            Kind::Binding { value: Value::Alias(path), .. } if self.steps < MAX_STEPS => {
                self.path(file, path, rest);
            }
            Kind::Binding { value: Value::Alias(_), .. } => {
                self.unit.depend(Key::untraced(file));
                self.ends.push(End::Unknown);
            }
            _ => self.ends.push(End::Piece { file, piece, rest: rest.to_vec() }),
        }
    }

    fn module(&mut self, file: u32, members: &[&'a str]) {
        let (program, format) = (self.program, self.program.outline(file).format);
        let Some((&name, rest)) = members.split_first().filter(|_| format != Format::Open) else {
            self.unit.mix((program.path(file), members.first()));
            self.unit.depend_if(format == Format::Open, Key::Piece(file, TOP));
            return self.ends.push(if members.is_empty() {
                End::Namespace(file)
            } else {
                End::Unknown
            });
        };
        let (found, _) = program.export(file, name);
        match found[..] {
            [Export::Piece(owner, piece)]
                if owner == file && program.piece(file, piece).name() == name =>
            {
                self.rely_on(Key::Piece(file, piece));
            }
            _ => self.rely_on(Key::Export(file, name)),
        }
        if found.is_empty() {
            self.ends.push(End::Unknown);
            // A method of every object, such as `hasOwnProperty`, sees all the names.
            if name == "hasOwnProperty" || name == "propertyIsEnumerable" || name == "valueOf" {
                self.ends.push(End::Namespace(file));
            }
        }
        for export in found {
            match export {
                Export::Piece(owner, piece) => {
                    self.unit.depend(Key::Piece(owner, piece));
                    self.piece(owner, piece, rest);
                }
                Export::Module(module) => self.module(module, rest),
                Export::Outside(owner, request) => self.outside(owner, request, rest.len() + 1),
            }
        }
    }
}
