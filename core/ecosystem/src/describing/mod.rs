//! The graph that a build system declares. It needs no history.
//!
//! A build system implements [`Describer`]. [`Build`] keeps its graph in the store, and [`Code`]
//! what its programs came out as.

mod build;
mod code;
mod describer;

pub use build::{Build, StoredGraph};
pub use code::{BuiltCode, Code};
pub use describer::{BuildGraph, ByCode, Change, ChangeKind, CodeGraph, Describer};
