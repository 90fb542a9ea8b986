//! Turns each piece's references into edges, calls and writes.

mod changes;

use std::cell::LazyCell;

use super::classes::{EVERY_CLASS, may_keep_records};
use super::program::{At, Program, submodules};
use super::resolve::{Found, Target, Trail};
use super::units::{Key, Part};
use crate::analysis::extract::hash;
use crate::analysis::facts::{Escape, Kind, Ref, Root, Usage};
use crate::analysis::{ids, vocabulary};

#[derive(Default)]
pub(super) struct Links<'a> {
    pub edges: Vec<Key<'a>>,
    /// What only has to exist for the module to load.
    pub needs: Vec<Key<'a>>,
    /// The hash of how its module names resolved.
    pub resolution: u64,
    /// What an alias stands for.
    pub meanings: Vec<Found<'a>>,
    /// The bodies that it calls by name.
    pub calls: Vec<At>,
    /// The functions and classes that it is decorated with.
    pub decorators: Vec<At>,
    /// The functions that it mentions without calling them.
    pub mentions: Vec<At>,
    /// The bindings that it stores into or mutates.
    pub writes: Vec<Key<'a>>,
    /// Whether one of those writes is an assignment.
    pub stores: bool,
    /// Whether it hands one of those bindings to a function that keeps results in it.
    pub lends_cache: bool,
    /// The bindings that it may change, if it runs at import.
    pub touches: Vec<Key<'a>>,
    /// A binding that it passes to a body of the project.
    pub passes: Vec<(Key<'a>, At)>,
    /// The bindings that it reads to decide a branch.
    pub tests: Vec<Key<'a>>,
    /// The imported objects that it tests, and those that it fills, by their names.
    pub outside_tests: Vec<&'a str>,
    pub outside_fills: Vec<&'a str>,
    /// Whether it changes something outside the project, or something that analysis cannot name.
    pub escape: Escape,
    /// For a statement that only calls a method, whether that is a framework's.
    pub calls_framework: bool,
}

pub(super) struct FileLinks<'a> {
    pub pieces: Vec<Links<'a>>,
}

struct Linker<'a, 'p> {
    program: &'p Program<'a>,
    at: At,
    /// For each file, whether it is loaded whenever this one is.
    loaded: &'p dyn Fn() -> &'p [bool],
    links: Links<'a>,
}

impl<'a> Program<'a> {
    pub fn file_links(&self, file: u32) -> FileLinks<'a> {
        let loaded = LazyCell::new(|| self.loaded_with(file));
        let loaded = || loaded.as_slice();
        let link =
            |(at, _)| Linker { program: self, at, loaded: &loaded, links: Links::default() }.run();
        FileLinks { pieces: self.pieces(file).map(link).collect() }
    }

    /// The `<namespace>` units of a module, and of the submodules that its package imports.
    pub fn namespaces(&self, module: u32) -> Vec<Key<'a>> {
        let module = self.modules.get(module);
        let loads = module.package.map_or(&[][..], |file| &self.table(file).loads);
        let is_child = |&&file: &&u32| self.modules.parent_package(file) == module.package;
        let files = module.files.iter().chain(loads.iter().filter(is_child));
        files.map(|&file| Key::plain(file, ids::NAMESPACE)).collect()
    }
}

impl<'a> Linker<'a, '_> {
    fn run(mut self) -> Links<'a> {
        let (program, at) = (self.program, self.at);
        let piece = program.piece(at);
        piece.refs.iter().for_each(|it| self.reference(it));
        for &import in &piece.lazy_imports {
            self.import(import);
            self.lazy_load(import);
        }
        let own = |symbol, part| Key { file: at.file, symbol, part };
        let reflected = [
            (piece.reflection.own_names, own(ids::NAMESPACE, Part::Plain)),
            (piece.reflection.line_numbers, own("", Part::Plain)),
            (piece.reflection.any_subclasses, own(EVERY_CLASS, Part::Subclasses)),
        ];
        self.links.edges.extend(reflected.iter().filter(|(used, _)| *used).map(|(_, key)| key));
        self.links.edges.extend(piece.guard.map(|piece| program.key(At { piece, ..at })));
        match &piece.kind {
            Kind::Alias(import) | Kind::Star(import) => self.links.meanings = self.import(*import),
            Kind::Body(body) => {
                self.links
                    .edges
                    .extend([program.key(at.declaration()), own(ids::MODULE, Part::Plain)]);
                for class in program.owners(at) {
                    self.links.edges.push(program.key(class));
                    // The instance may have been made in an earlier test, and cached out of sight.
                    let made = body.receiver.iter().flat_map(|_| program.constructors(class));
                    self.links.edges.extend(made.map(|it| program.key(it.body())));
                }
            }
            Kind::Class(_) => {
                program.definers(at).into_iter().for_each(|it| self.call(it));
                self.links.escape.widen(program.lineages[&at].escape);
            }
            Kind::Guard(below) => {
                let statements = below.iter().map(|&piece| At { piece, ..at });
                let run_here = statements.filter(|&it| {
                    !matches!(program.piece(it).kind, Kind::Body(_) | Kind::Reflected)
                });
                let keys: Vec<_> = run_here.map(|it| program.key(it)).collect();
                self.mix(&keys.iter().map(|key| key.symbol).collect::<Vec<_>>());
                self.links.edges.extend(keys);
            }
            Kind::Write if self.links.writes.is_empty() && self.links.escape == Escape::Nowhere => {
                self.links.escape = Escape::Anywhere;
            }
            _ => {}
        }
        let Links { edges, writes, touches, tests, needs, .. } = &mut self.links;
        for keys in [edges, writes, touches, tests, needs] {
            keys.sort_unstable();
            keys.dedup();
        }
        self.links
    }

    fn at_import(&self) -> bool {
        !matches!(self.program.piece(self.at).kind, Kind::Body(_) | Kind::Main | Kind::Reflected)
    }

    fn mix(&mut self, value: &impl std::hash::Hash) {
        self.links.resolution = hash(&(self.links.resolution, value));
    }

    fn keep(&mut self, trail: Trail<'a>) {
        let program = self.program;
        self.links.edges.extend(trail.keys);
        if !trail.modules.is_empty() {
            // `package.sub` works only while something imports it.
            let loaded: Vec<bool> =
                trail.implicit.iter().map(|&it| (self.loaded)()[it as usize]).collect();
            self.mix(&(
                trail.modules.iter().map(|&it| program.path(it)).collect::<Vec<_>>(),
                loaded,
            ));
        }
        for hook in trail.fallbacks {
            self.links.edges.push(program.key(hook));
            if matches!(program.piece(hook).kind, Kind::Declaration(_)) {
                self.call(hook);
            }
        }
    }

    fn import(&mut self, import: u32) -> Vec<Found<'a>> {
        let (program, file) = (self.program, self.at.file);
        let (mut trail, mut found) = (Trail::default(), Vec::new());
        program.import(file, import, &mut trail, &mut found);
        let imported = &program.table(file).imports[import as usize];
        trail.modules.extend(program.loaded_by(file, import, imported));
        trail.keys.extend(imported.package().map(Key::package));
        // Any installed package may lead to a framework, as a factory of models does.
        if imported.modules.is_empty() && imported.package().is_some_and(may_keep_records) {
            trail.keys.push(Key::FRAMEWORKS);
        }
        self.keep(trail);
        found
    }

    /// No test file's import shows that a module loaded only by a function is broken.
    fn lazy_load(&mut self, import: u32) {
        let (program, file) = (self.program, self.at.file);
        for target in program.loaded_by(file, import, &program.table(file).imports[import as usize])
        {
            self.links.edges.push(Key::plain(target, ids::MODULE));
            if !(self.loaded)()[target as usize] {
                let mut loaded = (self.loaded)().to_vec();
                program.load(target, &mut loaded, |it| {
                    self.links.edges.push(Key::plain(it, ids::TOP_LEVEL))
                });
            }
        }
    }

    fn call(&mut self, declaration: At) {
        self.links.edges.push(self.program.key(declaration.body()));
        self.links.calls.push(declaration.body());
    }

    fn reference(&mut self, it: &'a Ref) {
        if matches!(it.root, Root::Class | Root::Instance) {
            return self.own_reference(it);
        }
        if it.usage == Usage::Pass {
            return self.pass(&it.path);
        }
        let program = self.program;
        let mut trail = Trail::default();
        let found = program.resolve(self.at.file, it.root, &it.path, &mut trail);
        if found.iter().any(|found| matches!(found.target, Target::Outside(_))) {
            let object = it.path.rsplit_once('.').map_or("", |(object, _)| object);
            match it.usage {
                Usage::Test => self.links.outside_tests.extend([object, &it.path]),
                Usage::Mutate | Usage::StoreItem => self.links.outside_fills.push(&it.path),
                _ => {}
            }
        }
        match it.usage {
            Usage::Return => {}
            Usage::Annotation => {
                self.links
                    .needs
                    .extend(trail.keys.into_iter().filter(|&key| key != Key::FRAMEWORKS));
            }
            Usage::TouchResult => {
                let held = Vec::from_iter(found.iter().flat_map(|found| self.returned_by(found)));
                self.links.touches.extend(held);
            }
            Usage::Test => self
                .links
                .tests
                .extend(self.holders(&found).chain(self.rebound(it)).collect::<Vec<_>>()),
            Usage::Touch | Usage::TouchForValue => self.touch(it, &found),
            usage if usage.writes() => self.write(it, &found, trail),
            usage => {
                self.keep(trail);
                found.iter().for_each(|&found| self.reach(found, usage, it.root));
                if found.iter().any(|found| matches!(found.target, Target::Outside(_))) {
                    self.mix_importers(&it.path);
                }
            }
        }
    }

    /// After a bare `import xml`, `xml.dom` works only while another file imports that.
    fn mix_importers(&mut self, path: &str) {
        let (program, own) = (self.program, self.at.file);
        let importers = submodules(path).filter_map(|name| program.submodule_importers.get(name));
        for files in importers.filter(|files| !files.contains(&own)) {
            self.mix(&Vec::from_iter(files.iter().map(|&file| program.path(file))));
        }
    }

    /// What a use reaches beyond the bindings on its trail.
    fn reach(&mut self, found: Found<'a>, usage: Usage, root: Root) {
        let program = self.program;
        let at = match found.target {
            Target::Module(module) if root != Root::Text || usage == Usage::Read => {
                return self.links.edges.extend(program.namespaces(module));
            }
            Target::Outside(package) => {
                if usage == Usage::Decorate && self.at_import() && may_keep_records(package) {
                    self.links.escape.widen(vocabulary::escape_into(package));
                }
                return;
            }
            Target::Piece(at) if !found.within => at,
            _ => return,
        };
        let runs = matches!(usage, Usage::Call | Usage::Decorate | Usage::Read);
        if usage == Usage::Decorate {
            self.links.decorators.push(at);
        }
        match program.piece(at).kind {
            Kind::Declaration(_) if runs => self.call(at),
            Kind::Declaration(_) => self.links.mentions.push(at),
            Kind::Class(_) if runs => {
                program.constructors(at).into_iter().for_each(|it| self.call(it))
            }
            Kind::Class(_) if usage == Usage::Subclasses => {
                self.links.edges.push(Key { part: Part::Subclasses, ..program.key(at) });
            }
            // A base class or decorator that was computed may record what it is applied to.
            Kind::Value(_) if self.at_import() && !program.is_test(self.at) => {
                if matches!(usage, Usage::Subclass | Usage::Decorate) {
                    self.links.touches.push(program.key(at));
                    self.links.escape.widen(self.escape_through(found.target));
                }
            }
            _ => {}
        }
    }
}
