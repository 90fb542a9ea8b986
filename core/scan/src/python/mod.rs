//! Python, by symbol. [`extract`] gives a file's [`Facts`], and [`link`] joins them.

mod extract;
mod facts;
pub mod ids;
mod link;
mod lookup;
mod vocabulary;

pub use extract::{STACK_BYTES, extract};
pub use facts::Facts;
pub use link::{Linked, LinkedFile, Source, Watch, WatchKind, link};
pub use vocabulary::{is_standard_library, is_test_file};

/// Rises whenever facts, fingerprints or edges change meaning, so that caches are not reused.
pub const ANALYSIS: u32 = 3;
