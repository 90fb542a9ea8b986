//! The units of one file, but for what loading it adds.

use super::names::End;
use super::program::Program;
use super::unit::{Key, Unit};
use crate::analysis::facts::{Format, Kind, Path, Root, TOP, Usage, Value};

impl<'a> Program<'a> {
    pub fn piece_unit(&'a self, file: u32, index: u32) -> Unit<'a> {
        let (piece, mut unit) = (self.piece(file, index), Unit::new(Key::Piece(file, index)));
        unit.text = self.facts(file).texts[index as usize];
        match &piece.kind {
            // Its free names mean what the code around it says.
            &Kind::Function { parent } => {
                unit.mix(&self.piece(file, parent).symbol);
                unit.depend(Key::Piece(file, parent));
            }
            // What is done with an alias is up to those that use it.
            Kind::Binding { value: Value::Alias(path), .. } => {
                drop(self.follow(file, path, &mut unit))
            }
            _ => {}
        }
        let in_function = matches!(piece.kind, Kind::Function { .. });
        for reference in &piece.refs {
            // A function that code mentions may be called by it. A table of functions calls none.
            let usage = match reference.usage {
                Usage::Read if in_function => Usage::Call,
                usage => usage,
            };
            self.refer(file, &reference.path, usage, &mut unit);
        }
        for start in &piece.computed {
            let start = self.computed(file, start);
            if !start.is_empty() {
                unit.mix(self.paths_under(&start));
            }
        }
        unit.depend_if(piece.quotes, Key::code(file));
        unit.depend_if(piece.evaluates, Key::untraced(file));
        unit
    }

    pub fn refer(&'a self, file: u32, path: &'a Path, usage: Usage, unit: &mut Unit<'a>) {
        match (usage, path.root) {
            (Usage::Metadata, _) if !self.tree.emits_types => return,
            (Usage::Load, Root::Request(request)) => return self.load(file, request, unit),
            (Usage::Locate, Root::Request(request)) => {
                return unit.mix(self.import(file, request).identity);
            }
            // A mock that appears changes what `jest.mock()` does.
            (_, Root::Request(request)) if path.members.is_empty() => {
                unit.mix(self.import(file, request).identity);
            }
            _ => {}
        }
        for end in self.follow(file, path, unit) {
            // A name that is no value is a type. A compiler that sees all files emits what it means.
            if let (End::Unknown, Usage::Metadata, Root::Request(request)) =
                (&end, usage, path.root)
            {
                let sources = self.import(file, request).sources.iter();
                unit.dependencies.extend(sources.map(|&it| Key::types(it)));
            }
            match end {
                End::Namespace(module) => unit.depend(Key::namespace(module)),
                End::Piece { file, piece, rest } => self.reach(file, piece, &rest, usage, unit),
                End::Builtin { .. } | End::Unknown => {}
            }
        }
    }

    /// Adds the function that using a binding runs, if its name tells.
    fn reach(&self, file: u32, binding: u32, rest: &[&str], usage: Usage, unit: &mut Unit<'a>) {
        let binding = self.piece(file, binding);
        let Kind::Binding { value, .. } = &binding.kind else { return };
        let member = match (value, rest.first()) {
            (Value::Function { .. } | Value::Class { .. }, Some(&"toString")) => {
                return unit.depend(Key::code(file));
            }
            _ if usage != Usage::Call => return,
            (Value::Function { .. }, None | Some(&("call" | "apply" | "bind"))) => None,
            (Value::Class { .. }, None) => Some("constructor"),
            (Value::Class { .. } | Value::Object { .. }, Some(&member)) => Some(member),
            _ => return,
        };
        let body = match member {
            Some(member) => self.piece_named(file, &format!("{}.{member}", binding.name())),
            None => self.piece_named(file, binding.name()),
        };
        unit.dependencies.extend(body.map(|body| Key::Piece(file, body)));
    }

    /// Makes `unit` depend on loading a request, and on what the request finds.
    pub fn load(&'a self, file: u32, request: u32, unit: &mut Unit<'a>) {
        let import = self.import(file, request);
        unit.mix(import.identity);
        unit.depend_on_outside(import);
        unit.dependencies.extend(import.sources.iter().map(|&it| Key::Piece(it, TOP)));
    }

    pub fn namespace_unit(&'a self, file: u32) -> Unit<'a> {
        let (outline, mut unit) = (self.outline(file), Unit::new(Key::namespace(file)));
        unit.mix(outline.format);
        unit.depend_if(outline.format == Format::Open, Key::Piece(file, TOP));
        for (name, path) in &outline.exports {
            unit.mix(name);
            self.refer(file, path, Usage::Read, &mut unit);
        }
        // Most runners make an object of a module, whose names keep the order in which they were set.
        unit.mix(outline.export_order);
        for &star in &outline.stars {
            let import = self.import(file, star);
            unit.mix(import.identity);
            unit.depend_on_outside(import);
            unit.dependencies.extend(import.sources.iter().map(|&it| Key::namespace(it)));
        }
        unit
    }

    pub fn code_unit(&self, file: u32) -> Unit<'a> {
        let mut unit = Unit::new(Key::code(file));
        for (index, piece) in (0..).zip(&self.outline(file).pieces) {
            unit.mix(&piece.symbol);
            unit.depend(Key::Piece(file, index));
        }
        unit
    }

    pub fn untraced_unit(&'a self, file: u32) -> Unit<'a> {
        let mut unit = Unit::new(Key::untraced(file));
        unit.dependencies.extend([Key::code(file), Key::namespace(file)]);
        for import in self.live_imports(file).filter(|it| !it.builtin) {
            unit.mix(import.identity);
            unit.depend_on_outside(import);
            unit.dependencies.extend(import.sources.iter().map(|&it| Key::untraced(it)));
        }
        for start in self.computed_starts(file).iter().filter(|it| !it.is_empty()) {
            let key = |&path| self.number(path).map_or(Key::Bytes(path), Key::untraced);
            unit.dependencies.extend(self.paths_under(start).iter().map(key));
        }
        unit
    }

    /// `ambient` is the hash of the paths of the files that declare types for all.
    pub fn types_unit(&'a self, file: u32, ambient: u64) -> Unit<'a> {
        let mut unit = Unit::new(Key::types(file));
        unit.text = self.facts(file).typed;
        unit.mix(ambient);
        unit.depend(Key::Ambient);
        for import in self.imports(file) {
            unit.mix(import.identity);
            unit.depend_on_outside(import);
            unit.dependencies.extend(import.sources.iter().map(|&it| Key::types(it)));
            unit.dependencies.extend(import.packages.iter().map(|it| Key::Declarations(it)));
            unit.depend_if(import.builtin, Key::Declarations("node"));
        }
        unit
    }

    /// How the paths start that a file may import out of sight, sorted.
    pub fn computed_starts(&self, file: u32) -> Vec<String> {
        let pieces = &self.outline(file).pieces;
        let computed = pieces.iter().flat_map(|it| &it.computed);
        let mut starts: Vec<String> = computed.map(|it| self.computed(file, it)).collect();
        starts.extend(pieces.iter().any(|it| it.evaluates).then(String::new));
        starts.sort_unstable();
        starts.dedup();
        starts
    }
}
