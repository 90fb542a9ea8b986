//! JavaScript and TypeScript, by symbol. [`extract`] gives a file's [`Facts`], and [`link`] joins
//! them.
//!
//! The model rests on one assumption: a test file's trace holds every function that ran for it, at
//! import or in a test. Static edges supply what a trace cannot see. A runner that shares modules
//! between test files must give each file the traces of those that ran before it.
//!
//! | Observation | The test depends on |
//! |---|---|
//! | The function at a position ran | [`Facts::code_at`], or [`ids::CODE`] if that does not know |
//! | Functions ran, but their positions cannot be mapped | [`ids::CODE`] |
//! | A source was loaded | [`ids::MODULE`] |
//! | It is among the [`unseen_loads`], or an installed package loaded it | also [`ids::NAMESPACE`] |
//! | The test replaces any module with a mock | also [`ids::IMPORTS`] |
//! | A function's text was taken | [`ids::CODE`] |
//! | It is the test file or a setup file | [`ids::CODE`] |
//! | It ran with no trace: configuration, global setup, a child process | [`ids::UNTRACED`] |
//! | It is a test of types | [`ids::TYPES`] |
//! | Any other file was loaded, or a source was read as data | its path |
//!
//! Every source has those units, even one that does not parse.

mod extract;
mod facts;
pub mod ids;
mod link;
mod lookup;
mod project;
mod skips;
mod vocabulary;

pub use extract::{STACK_BYTES, extract};
pub use facts::Facts;
pub use link::{Earlier, Index, Linked, LinkedFile, Relinked, Source, link, relink, revise};
pub(crate) use link::{package_name, package_named};
pub use lookup::{Position, unseen_loads};
pub use project::{Alias, Project, Resolution, Settings};
pub use skips::LiteralSkips;
pub use vocabulary::{Dialect, is_inert_file, is_manifest, is_source, is_test_file, is_typescript};
