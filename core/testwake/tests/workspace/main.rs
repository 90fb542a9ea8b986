//! Where a workspace is, and the ways to use one without files.

mod calls;
mod conformance;
mod memory;
mod roots;
