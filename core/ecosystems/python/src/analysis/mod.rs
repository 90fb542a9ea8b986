//! Python, by symbol. [`extract`] gives a file's [`Facts`], and [`link`] joins them.

mod extract;
mod facts;
pub mod ids;
mod link;
mod lookup;
mod vocabulary;

pub use extract::extract;
pub use facts::Facts;
pub use link::{Linked, LinkedFile, Source, Watch, WatchKind, link};
pub(crate) use vocabulary::{is_standard_library, is_test_file};
