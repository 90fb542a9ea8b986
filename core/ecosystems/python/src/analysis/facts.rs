//! What one file says, before any name in it is resolved.

use serde::{Deserialize, Serialize};

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Facts {
    /// Why the file could not be analysed. It then has no pieces.
    pub error: Option<String>,
    /// The hash of an opaque file's bytes.
    pub(crate) opaque_text: u64,
    /// In source order. Pieces with the same symbol and kind of unit form one unit.
    pub(crate) pieces: Vec<Piece>,
    pub(crate) imports: Vec<Import>,
    /// `__all__`, if it is one literal list.
    pub(crate) exports: Option<Vec<String>>,
}

impl Facts {
    /// A file that is one unit, which changes when `bytes` do.
    pub fn opaque(error: String, bytes: &[u8]) -> Self {
        Self {
            error: Some(error),
            opaque_text: xxhash_rust::xxh3::xxh3_64(bytes),
            ..Self::default()
        }
    }
}

/// A top-level statement, or the declaration or body of a function or method.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Piece {
    pub symbol: String,
    pub kind: Kind,
    /// The hash of its syntax tree.
    pub text: u64,
    /// First and last, from 1.
    pub lines: (u32, u32),
    pub refs: Vec<Ref>,
    /// Imports that run only when this piece does.
    pub lazy_imports: Vec<u32>,
    /// The piece that decides whether it runs.
    pub guard: Option<u32>,
    /// Whether running it at import could raise.
    pub fallible: bool,
    pub reflection: Reflection,
}

/// Ways in which code looks at itself.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Reflection {
    /// `globals()`, `eval` and the like.
    pub own_names: bool,
    /// Line numbers, which even a comment can move.
    pub line_numbers: bool,
    /// `__subclasses__()` of a class that analysis cannot name.
    pub any_subclasses: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Kind {
    Declaration(Declaration),
    Body(Body),
    /// A part that matters only to reflection: a function's signature, or a docstring.
    Reflected,
    Class(Class),
    Value(Value),
    /// A name that an import binds.
    Alias(u32),
    /// `from module import *`.
    Star(u32),
    /// The head of `if`, `try`, `with`, `for`, `while` or `match`, and the pieces below it whose
    /// outcome decides what else runs.
    Guard(Vec<u32>),
    /// A statement that stores into, or mutates, something that it names.
    Write,
    /// `assert` or `raise`, which can only make the import fail.
    Check,
    /// Any other statement.
    Effect,
    Main,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Declaration {
    /// The top-level class that it is in.
    pub owner: Option<String>,
    /// The name under which it is a pytest fixture.
    pub fixture: Option<String>,
    pub autouse: bool,
    /// Whether that is certain, so that only pytest calls it.
    pub only_for_pytest: bool,
    /// Whether it is a context manager, which undoes what it stores.
    pub temporary: bool,
    /// Whether it has a decorator that could read the declaration.
    pub decorated: bool,
    /// Whether it is a test method of a test class, which the class's shape leaves out.
    pub test_method: bool,
    /// Whether it has parameters other than a method's first.
    pub takes_arguments: bool,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Body {
    pub owner: Option<String>,
    /// The first parameter of an instance method.
    pub receiver: Option<String>,
    /// The line of its first statement.
    pub start: u32,
    /// Whether all that it does is write to globals, so nothing that it reads gets out otherwise.
    pub only_writes: bool,
    /// Whether, used as a decorator, it would cache what it wraps.
    pub memoizes: bool,
    /// Whether it stores into an argument, or into a variable of its closure.
    pub fills_arguments: bool,
    /// Whether it keeps results in an argument.
    pub caches_in_argument: bool,
    /// Itself, then the functions nested in it.
    pub functions: Vec<Function>,
}

/// One code object of a body.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Function {
    /// The line of its first decorator, or of `def`.
    pub line: u32,
    pub branches: bool,
    /// Whether it stores into something that has a global name.
    pub writes_globals: bool,
    /// Whether it calls a function that was passed to one around it.
    pub wraps: bool,
    pub keeps: Option<Keeps>,
}

/// Where a function keeps a result that a later call can use without computing it again.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Keeps {
    /// On objects that its parameters lead to, as dotted paths with spaces between. A later use
    /// calls the function again.
    OnParameter(String),
    /// On the object in this parameter, where a later use finds it with no call.
    Hidden(String),
    /// In a closure, a mutable default or `globals()`.
    Privately,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Class {
    /// Attributes that hold a container, which all instances share.
    pub containers: Vec<String>,
    /// The hash of the test methods' names.
    pub test_methods: u64,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Value {
    pub shape: Shape,
    /// The value is just another name, as in `name = module.other`.
    pub renames: bool,
    /// The top-level module of the imported function or class whose result it is.
    pub maker: Option<String>,
    /// It is the result of a call named like a fixture.
    pub fixture: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Shape {
    Immutable,
    /// A plain dict, list or set: calling its methods changes nothing else.
    Container,
    Logger,
    Unknown,
}

/// Who can tell what a statement did, beyond the readers of the bindings that it changes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Escape {
    #[default]
    Nowhere,
    /// The users of a framework.
    Frameworks,
    Anywhere,
}

impl Escape {
    pub fn widen(&mut self, to: Self) {
        *self = to.max(*self);
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Import {
    /// The number of leading dots.
    pub level: u32,
    pub module: String,
    pub binds: Binds,
    /// False under `if TYPE_CHECKING`.
    pub runs: bool,
}

#[derive(Clone, Debug, PartialEq, Hash, Serialize, Deserialize)]
pub(crate) enum Binds {
    /// `import a.b` binds `a`.
    Top,
    /// `import a.b as c`, or a star.
    Module,
    /// `from a import b`.
    Member(String),
}

/// A use of a dotted name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Ref {
    pub root: Root,
    pub path: String,
    pub usage: Usage,
}

/// Where a reference's path starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Root {
    /// In the module's names.
    Global,
    /// At what an import inside a function binds.
    Import(u32),
    /// At the method's class, through `cls` or `type(self)`.
    Class,
    /// At `self`.
    Instance,
    /// At the top of the module tree: the path is a string literal.
    Text,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Usage {
    /// Mentioned, and not going to be called through this mention.
    Name,
    /// Read within a function, which may go on to call it.
    Read,
    /// Read in a way that can decide a branch. It comes with a `Read` or a `Call`.
    Test,
    Call,
    Decorate,
    Subclass,
    Metaclass,
    /// In the annotation of an undecorated function, which matters only if evaluating it fails.
    Annotation,
    /// Its `__subclasses__()` are listed.
    Subclasses,
    /// The function returns it.
    Return,
    /// The path's last name is assigned or deleted.
    Store,
    /// An item of it is assigned or deleted.
    StoreItem,
    /// A mutating method of it is called.
    Mutate,
    /// It is called, and the result is mutated.
    MutateResult,
    /// It is called and the result is dropped, so the call must change something.
    Touch,
    /// It is called at import for its result, and may change its receiver too.
    TouchForValue,
    /// It is called, and a method of the result may change that.
    TouchResult,
    /// It is passed to a call, which may change it. The path goes on with a space and
    /// the callee's, which is empty if the call is made for its effect or has no name.
    Pass,
}

impl Usage {
    pub fn writes(self) -> bool {
        matches!(self, Self::Store | Self::StoreItem | Self::Mutate | Self::MutateResult)
    }
}

impl Piece {
    /// The top-level class that a method's piece is in.
    pub fn owner(&self) -> Option<&str> {
        match &self.kind {
            Kind::Declaration(it) => it.owner.as_deref(),
            Kind::Body(it) => it.owner.as_deref(),
            _ => None,
        }
    }

    /// The last part of its symbol.
    pub fn name(&self) -> &str {
        self.symbol.rsplit('.').next().unwrap_or_default()
    }

    pub fn covers(&self, line: u32) -> bool {
        (self.lines.0..=self.lines.1).contains(&line)
    }
}
