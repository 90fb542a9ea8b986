//! The state of reading one file, and the names that its expressions start from.

use oxc_ast::ast::*;
use oxc_semantic::{Scoping, SymbolId};
use oxc_span::GetSpan;
use rustc_hash::{FxHashMap, FxHashSet};
use testwake_ecosystem::hashing::hash;

use super::functions::Hint;
use super::source::{self, Positions};
use super::text::Text;
use crate::analysis::facts::{
    Extent, Facts, Format, Kind, Outline, Path, Piece, Presence, Ref, Request, Root, TOP, Usage,
    Value,
};
use crate::analysis::{Dialect, ids};

/// Syntax that parses here, but that a runner may reject wherever in the file it is.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct Syntax {
    pub jsx: bool,
    pub decorators: bool,
    pub import_meta: bool,
    pub using: bool,
    /// `require` in a module, or `await import()` at the top level.
    pub foreign_loads: bool,
    /// Enums, namespaces, parameter properties and `<T>x`, which cannot be merely stripped.
    pub compiled_types: bool,
}

pub(super) struct File<'s> {
    pub scoping: &'s Scoping,
    pub source: &'s str,
    pub typescript: bool,
    pub outline: Outline,
    pub texts: Vec<u64>,
    /// The statements of [`TOP`].
    pub top: Text,
    pub extents: Vec<Extent<u32>>,
    pub syntax: Syntax,
    /// The names in mistakes that parse here, and that a compiler may reject.
    pub doubts: Vec<String>,
    /// The bindings that an `export { … }` lists.
    pub listed: Vec<u32>,
    /// What each top-level name stands for.
    pub names: FxHashMap<SymbolId, Path>,
    /// The names that JSX may call without saying so.
    pub factories: Vec<SymbolId>,
    /// The piece that is being read.
    pub piece: u32,
    pub hint: Option<Hint>,
    /// The local variables that were given a function.
    pub inner_functions: FxHashSet<SymbolId>,
    pub depth: u32,
    pub too_deep: bool,
    /// How many classes are around what is being read.
    pub classes: u32,
    /// Whether `module.exports` may be replaced in a way that analysis does not follow.
    pub replaces_exports: bool,
    /// Whether `module.exports = {}` has been read, and the names that CommonJS has exported.
    pub assigned_exports: bool,
    pub exported: FxHashSet<String>,
    /// Where the top-level statement starts that is being read.
    pub statement: u32,
    /// The statement of each exported name, and of each specifier that a star takes names from.
    pub export_places: Vec<(u32, String)>,
    /// From where a method's parameters start to where its modifiers and name do.
    pub method_starts: FxHashMap<u32, u32>,
    symbols: FxHashMap<String, u32>,
    requests: FxHashMap<String, u32>,
    seen: FxHashSet<(u32, Option<SymbolId>, Ref)>,
}

/// An expression that is a path.
#[derive(Clone)]
pub(super) struct Chain {
    pub path: Path,
    /// The name that it starts with. Without one, a request is loaded on the spot.
    pub symbol: Option<SymbolId>,
}

impl Chain {
    pub fn unnamed(root: Root) -> Self {
        Self { path: Path::of(root), symbol: None }
    }

    pub fn member(self, name: &str) -> Self {
        Self { path: self.path.member(name), ..self }
    }

    pub fn loads(&self) -> Option<u32> {
        match self.path.root {
            Root::Request(request) if self.symbol.is_none() => Some(request),
            _ => None,
        }
    }
}

impl<'s> File<'s> {
    pub fn read(
        program: &Program<'s>,
        scoping: &'s Scoping,
        dialect: Dialect,
    ) -> Result<Facts, String> {
        let is_module = program.body.iter().any(Statement::is_module_declaration);
        let format = if is_module { Format::Module } else { Format::CommonJs };
        let mut file = Self::with_format(program, scoping, format);
        if file.replaces_exports {
            file = Self::with_format(program, scoping, Format::Open);
        }
        if file.too_deep {
            return Err("it nests too deeply to analyse".into());
        }
        file.read_types(program);
        file.outline.ambient |= dialect == Dialect::Declarations || file.typescript && !is_module;
        Ok(file.finish(program))
    }

    fn with_format(program: &Program<'s>, scoping: &'s Scoping, format: Format) -> Self {
        let mut file = Self {
            scoping,
            source: program.source_text,
            typescript: program.source_type.is_typescript(),
            outline: Outline { format, ..Outline::default() },
            texts: Vec::new(),
            top: Text::default(),
            extents: Vec::new(),
            syntax: Syntax::default(),
            doubts: Vec::new(),
            listed: Vec::new(),
            names: FxHashMap::default(),
            factories: Vec::new(),
            piece: TOP,
            hint: None,
            inner_functions: FxHashSet::default(),
            depth: 0,
            too_deep: false,
            classes: 0,
            replaces_exports: false,
            assigned_exports: false,
            exported: FxHashSet::default(),
            statement: 0,
            export_places: Vec::new(),
            method_starts: FxHashMap::default(),
            symbols: FxHashMap::default(),
            requests: FxHashMap::default(),
            seen: FxHashSet::default(),
        };
        file.add_piece(ids::MODULE.to_owned(), Kind::Top);
        file.read_statements(program);
        file
    }

    fn finish(mut self, program: &Program<'s>) -> Facts {
        self.texts[TOP as usize] = self.top.finish();
        self.finish_exports();
        let directives: Vec<&str> = program.directives.iter().map(|it| &*it.directive).collect();
        let (pragmas, hashbang) = (source::pragmas(program), program.hashbang.as_ref());
        self.outline.plain =
            pragmas.is_empty() && self.syntax == Syntax::default() && self.doubts.is_empty();
        self.outline.pragmas =
            hash(&(directives, pragmas, hashbang.map(|it| &*it.value), self.syntax, &self.doubts));
        self.extents.sort_by_key(|it| it.start);
        let mut facts = Facts {
            outline: self.outline,
            texts: self.texts,
            typed: source::typed(program),
            ..Facts::default()
        };
        let statements = || program.body.iter().map(GetSpan::span);
        let offsets = (self.extents.iter().flat_map(|it| [it.start, it.head, it.end]))
            .chain(statements().flat_map(|it| [it.start, it.end]));
        if let Some(positions) = Positions::of(self.source, offsets.collect()) {
            let at = |offset| positions.at(offset);
            let place = |&Extent { piece, start, head, end, leads }: &Extent<u32>| Extent {
                piece,
                start: at(start),
                head: at(head),
                end: at(end),
                leads,
            };
            facts.extents = self.extents.iter().map(place).collect();
            facts.statements = statements().map(|it| (at(it.start), at(it.end))).collect();
        }
        facts
    }

    pub fn reserve(&mut self, name: &str) {
        self.symbols.entry(name.to_owned()).or_insert(1);
    }

    pub fn is_taken(&self, name: &str) -> bool {
        self.symbols.contains_key(name)
    }

    /// `name`, with a number if it is taken.
    pub fn unique(&mut self, name: &str) -> String {
        let count = self.symbols.entry(name.to_owned()).or_default();
        *count += 1;
        match *count {
            1 => name.to_owned(),
            count => self.unique(&format!("{name}#{count}")),
        }
    }

    pub fn add_piece(&mut self, symbol: String, kind: Kind) -> u32 {
        self.outline.pieces.push(Piece::new(symbol, kind));
        self.texts.push(0);
        self.texts.len() as u32 - 1
    }

    pub fn current(&mut self) -> &mut Piece {
        &mut self.outline.pieces[self.piece as usize]
    }

    pub fn request(&mut self, specifier: &str, presence: Presence) -> u32 {
        let requests = &mut self.outline.requests;
        let index = *self.requests.entry(specifier.to_owned()).or_insert_with(|| {
            requests.push(Request { specifier: specifier.to_owned(), presence });
            requests.len() as u32 - 1
        });
        let known = &mut requests[index as usize].presence;
        *known = presence.max(*known);
        index
    }

    pub fn refer(&mut self, chain: Chain, usage: Usage) {
        if let Some(request) = chain.loads() {
            self.refer_to_module(request, Usage::Load);
        }
        self.add_ref(chain.symbol, Ref { path: chain.path, usage });
    }

    pub fn refer_to_module(&mut self, request: u32, usage: Usage) {
        self.add_ref(None, Ref { path: Path::of(Root::Request(request)), usage });
    }

    /// Two names for one thing stay two references, so that the list tells which name is which.
    fn add_ref(&mut self, symbol: Option<SymbolId>, reference: Ref) {
        if self.seen.insert((self.piece, symbol, reference.clone())) {
            self.current().refs.push(reference);
        }
    }

    /// `None` for a global, which a `declare` does not change.
    pub fn symbol(&self, name: &IdentifierReference<'_>) -> Option<SymbolId> {
        let symbol = self.scoping.get_reference(name.reference_id.get()?).symbol_id()?;
        (!self.scoping.symbol_flags(symbol).is_ambient() || self.names.contains_key(&symbol))
            .then_some(symbol)
    }

    pub fn is_global(&self, expression: &Expression<'_>, name: &str) -> bool {
        matches!(expression.get_inner_expression(),
            Expression::Identifier(it) if it.name == name && self.symbol(it).is_none())
    }

    /// `None` for a name that is not at the top level.
    pub fn named(&self, symbol: SymbolId) -> Option<Chain> {
        let at_top = self.scoping.symbol_scope_id(symbol) == self.scoping.root_scope_id();
        let path = self.names.get(&symbol).cloned().or(at_top.then(|| Path::of(Root::Piece(TOP))));
        Some(Chain { path: path?, symbol: Some(symbol) })
    }

    pub fn chain(&mut self, expression: &Expression<'_>) -> Option<Chain> {
        let unnamed = |root| Some(Chain::unnamed(root));
        let expression = expression.get_inner_expression();
        if self.is_exports(expression) {
            return unnamed(Root::Exports);
        }
        match expression {
            Expression::Identifier(name) => self.named(self.symbol(name)?),
            // A call of `exports.f()` has the exports for `this`.
            Expression::ThisExpression(_) if self.may_be_called_on_exports() => {
                unnamed(Root::Exports)
            }
            Expression::CallExpression(_) | Expression::AwaitExpression(_) => {
                unnamed(Root::Request(self.loaded_by(expression)?))
            }
            other => self.member_chain(other.as_member_expression()?),
        }
    }

    /// Whether `this` may be the exports here. In an ES module that takes a top-level function.
    fn may_be_called_on_exports(&self) -> bool {
        let kind = |piece: u32| &self.outline.pieces[piece as usize].kind;
        let mut around = std::iter::successors(Some(kind(self.piece)), |inner| match inner {
            Kind::Function { parent } => Some(kind(*parent)),
            _ => None,
        });
        self.classes == 0
            && (self.outline.format == Format::CommonJs
                || around
                    .any(|it| matches!(it, Kind::Binding { value: Value::Function { .. }, .. })))
    }

    pub fn member_chain(&mut self, member: &MemberExpression<'_>) -> Option<Chain> {
        let name = member.static_property_name()?;
        Some(self.chain(member.object())?.member(name))
    }

    /// The names and keys of a pattern such as `{ a, b: c }`, if it does no more.
    pub fn destructured<'p, 'a>(
        pattern: &'p BindingPattern<'a>,
    ) -> Option<Vec<(&'p BindingIdentifier<'a>, String)>> {
        let BindingPattern::ObjectPattern(object) = pattern else { return None };
        if object.rest.is_some() || object.properties.is_empty() {
            return None;
        }
        let taken = object.properties.iter().map(|property| match &property.value {
            BindingPattern::BindingIdentifier(name) => {
                Some((&**name, property.key.static_name()?.into_owned()))
            }
            _ => None,
        });
        taken.collect()
    }
}
