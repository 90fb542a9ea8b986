//! A program or shared library as units.

use serde::{Deserialize, Serialize};

#[derive(Default, Serialize, Deserialize)]
pub struct Image {
    /// The first two are [`Self::START_UP`] and [`Self::CASES`].
    pub units: Vec<Unit>,
    pub files: Vec<String>,
    /// The symbols that the loader looks up for it.
    pub imports: Vec<String>,
    pub exports: Vec<Export>,
    /// The libraries that it asks the loader for, and its own folders to find them in.
    pub needed: Vec<String>,
    pub search_path: Vec<String>,
    /// Whose cases the constructors of [`Self::CASES`] register.
    pub framework: Option<Framework>,
    /// `None` if it cannot be traced.
    pub patches: Option<Patches>,
}

impl Image {
    /// The unit for all that loading it does: its headers, constructors and thread-local data.
    pub const START_UP: usize = 0;
    /// The unit for the constructors that only register test cases, which `START_UP` leaves out.
    pub const CASES: usize = 1;
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Framework {
    GoogleTest,
    Catch,
    Doctest,
}

/// A function or a named piece of data.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Unit {
    /// Demangled. Several units may share one.
    pub name: String,
    pub binding: Binding,
    /// Where debug information says that it is written, as an index into [`Image::files`].
    pub file: Option<u32>,
    pub is_function: bool,
    /// Whether a trace tells if it was entered through a pointer.
    pub is_traced: bool,
    /// Whether it belongs to the test cases of one source file.
    pub is_of_case: bool,
    pub fingerprint: u64,
    pub references: Vec<Reference>,
}

/// What tells which source a unit is from.
#[derive(Clone, Default, Serialize, Deserialize)]
pub enum Binding {
    Global {
        symbol: String,
    },
    /// The file has no folder, and may be empty.
    Local {
        symbol: String,
        file: String,
    },
    /// An inline function, a template's instance or a default. Any source may have supplied it.
    #[default]
    Weak,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Reference {
    pub target: Target,
    pub kind: Kind,
}

/// An index into [`Image::units`] or [`Image::imports`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Target {
    Unit(u32),
    Import(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Kind {
    /// It calls the target, or needs it in another way that no trace would show.
    Call,
    /// It holds the target's address, or reads or writes it.
    Address,
    /// It holds an address near the target, which the compiler may have meant for it.
    Nearby,
}

#[derive(Serialize, Deserialize)]
pub struct Export {
    pub name: String,
    /// `None` for a symbol that is no function or object, such as thread-local data.
    pub unit: Option<u32>,
    /// The hash of which unit that is, and of the place in it. Several symbols may name one unit.
    pub identity: u64,
    pub is_weak: bool,
}

/// What the tracer does to a loaded image. Addresses are from the image's base.
#[derive(Default, Serialize, Deserialize)]
pub struct Patches {
    /// The unit of each patched function, in the order of [`crate::Entries`].
    pub units: Vec<u32>,
    /// Where its dynamic section is, which tells it from most other images.
    pub(crate) dynamic: u64,
    pub(crate) extent: (u64, u64),
    /// A `struct site` of tracer.c for each function.
    pub(crate) sites: Vec<u8>,
    pub(crate) stubs: Vec<u8>,
    /// The places in `stubs` that hold a distance to the image, as if the two began at one address.
    pub(crate) distances: Vec<u32>,
}
