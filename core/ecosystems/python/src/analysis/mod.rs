//! Python, by symbol. [`extract`] gives a file's [`Facts`], and [`link`] joins them.

mod extract;
mod facts;
pub mod ids;
mod link;
mod lookup;
mod vocabulary;

pub use extract::extract;
pub use facts::Facts;
pub use link::{Linked, LinkedFile, Loading, Source, Watch, WatchKind, link};
pub use vocabulary::is_framework;
pub(crate) use vocabulary::{is_standard_library, is_test_file};
