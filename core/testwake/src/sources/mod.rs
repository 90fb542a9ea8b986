//! The project as it is now, and how that differs from a snapshot.

pub(crate) mod concealing;
pub(crate) mod language;
pub(crate) mod packages;
pub(crate) mod probes;
pub(crate) mod relink;
pub(crate) mod revision;
pub(crate) mod scan;
pub(crate) mod snapshot;
pub(crate) mod tree;
