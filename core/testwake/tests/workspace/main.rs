//! Where a workspace is, and the ways to use one without files.

mod calls;
mod memory;
mod roots;
