//! What one file says, whatever its path and neighbours.

use serde::{Deserialize, Serialize};
use testwake_ecosystem::hashing::hash;

use super::{Position, ids};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Facts {
    /// Why the file is one opaque unit, if it is.
    pub error: Option<String>,
    pub(super) outline: Outline,
    /// The hash of each piece's syntax, without types or the insides of its functions.
    pub(super) texts: Vec<u64>,
    /// The hash of all that a type checker reads.
    pub(super) typed: u64,
    /// Sorted by start.
    pub(super) extents: Vec<Extent>,
    /// Where each top-level statement starts and ends.
    pub(super) statements: Vec<(Position, Position)>,
}

impl Facts {
    pub fn has_functions(&self) -> bool {
        self.outline.pieces.iter().any(|piece| matches!(piece.kind, Kind::Function { .. }))
    }

    /// What it imports, as it spells that.
    pub fn specifiers(&self) -> impl Iterator<Item = &str> {
        self.outline.requests.iter().map(|request| request.specifier.as_str())
    }
}

/// All that edges, and the fingerprints of other units, are made from.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Outline {
    /// [`TOP`], the top-level bindings in order, and then the functions.
    pub pieces: Vec<Piece>,
    pub requests: Vec<Request>,
    /// What loading the module does, in order.
    pub steps: Vec<Step>,
    pub format: Format,
    /// Sorted by name.
    pub exports: Vec<(String, Path)>,
    /// The hash of the order in which it gives them, and its stars.
    pub export_order: u64,
    /// The requests whose exports are this module's too.
    pub stars: Vec<u32>,
    /// The hash of its directives, its pragmas and the syntax that a runner may reject.
    pub pragmas: u64,
    /// Whether it has no pragmas and no such syntax.
    pub plain: bool,
    /// The hash of the types that decorators can see, if it has decorators.
    pub metadata: Option<u64>,
    /// Whether a class has a field with `declare`.
    pub declares_fields: bool,
    /// Whether it declares types that other files see without importing it.
    pub ambient: bool,
}

/// The piece of the top-level statements that bind no name of their own.
pub(super) const TOP: u32 = 0;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) enum Format {
    Module,
    /// CommonJS that only fills its `exports` object with names.
    CommonJs,
    /// Its exports are unknown, so whatever makes them is an effect of loading it.
    #[default]
    Open,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Piece {
    pub symbol: String,
    pub kind: Kind,
    /// In the order of their first use.
    pub refs: Vec<Ref>,
    /// How the specifiers start that it computes.
    pub computed: Vec<String>,
    /// Whether it calls `eval`, which can name anything.
    pub evaluates: bool,
    /// Whether it takes the source of one of the file's functions, to run it somewhere else.
    pub quotes: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Kind {
    Top,
    Function {
        parent: u32,
    },
    /// `fixed` if it is never assigned again.
    Binding {
        value: Value,
        fixed: bool,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) enum Value {
    Function {
        hoisted: bool,
    },
    /// `plain` if reading a property of it runs no code.
    Class {
        plain: bool,
    },
    /// A string, number or boolean.
    Literal,
    /// An object that has no getters. `flat` if it holds only strings, numbers and booleans.
    Object {
        flat: bool,
    },
    /// Another name for what the path leads to.
    Alias(Path),
    Other,
}

/// A name and the properties that are read from it, as in `z.locales.ja`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct Path {
    pub root: Root,
    pub members: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) enum Root {
    Piece(u32),
    /// The exports of a requested module.
    Request(u32),
    /// This module's exports.
    Exports,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct Ref {
    pub path: Path,
    pub usage: Usage,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) enum Usage {
    Read,
    Call,
    Extend,
    /// It is made a number or a string, which fails for a symbol, and often for a BigInt.
    Convert,
    /// The module is loaded here.
    Load,
    /// Only where the module is matters.
    Locate,
    /// In a type that a decorator can see.
    Metadata,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Request {
    pub specifier: String,
    pub presence: Presence,
}

/// Whether an import is still there when types are erased.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum Presence {
    Erased,
    /// No name of it is used as a value, so most compilers drop it.
    Unused,
    Kept,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Step {
    /// `names` must be exported, and `attributes` is the hash of a `with` clause, or 0.
    Load { request: u32, presence: Presence, names: Vec<String>, attributes: u64 },
    /// A statement that may fail or have an effect.
    Run(u32),
    /// A binding whose value can be made with no effect, provided that it can read `needs`.
    /// `timely` if it also reads global state.
    Bind { piece: u32, needs: Vec<Ref>, timely: bool },
}

/// Where a function is, or the part of a class that an engine reports as one.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Extent<At = Position> {
    pub piece: u32,
    pub start: At,
    /// The end of its name and parameters.
    pub head: At,
    pub end: At,
    /// Whether it starts its line, where a map without columns points.
    pub leads: bool,
}

impl Piece {
    pub fn new(symbol: String, kind: Kind) -> Self {
        let (refs, computed, evaluates, quotes) = Default::default();
        Self { symbol, kind, refs, computed, evaluates, quotes }
    }

    /// The name that it binds, which is also how the symbols of its functions start.
    pub fn name(&self) -> &str {
        self.symbol.strip_suffix(ids::DECLARATION).unwrap_or(&self.symbol)
    }
}

impl Path {
    pub fn of(root: Root) -> Self {
        Self { root, members: Vec::new() }
    }

    pub fn member(mut self, name: &str) -> Self {
        self.members.push(name.to_owned());
        self
    }
}

impl Step {
    pub fn required(request: u32) -> Self {
        Self::Load { request, presence: Presence::Kept, names: Vec::new(), attributes: 0 }
    }
}

impl Outline {
    pub fn export(&self, name: &str) -> Option<&Path> {
        let at = self.exports.binary_search_by(|it| it.0.as_str().cmp(name)).ok()?;
        Some(&self.exports[at].1)
    }
}

impl Facts {
    /// The facts of a file that cannot be analysed. They change with `bytes`.
    pub fn opaque(error: String, bytes: &[u8]) -> Self {
        let mut top = Piece::new(ids::MODULE.to_owned(), Kind::Top);
        top.computed.push(String::new());
        let outline =
            Outline { pieces: vec![top], steps: vec![Step::Run(TOP)], ..Outline::default() };
        let text = hash(&bytes);
        Self { error: Some(error), outline, texts: vec![text], typed: text, ..Self::default() }
    }
}
