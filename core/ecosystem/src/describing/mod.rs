//! The graph that a build system declares. It needs no history.
//!
//! A build system implements [`Describer`]. [`Build`] keeps its graph in the store.

mod build;
mod describer;

pub use build::{Build, StoredGraph};
pub use describer::{BuildGraph, Change, ChangeKind, Describer};
