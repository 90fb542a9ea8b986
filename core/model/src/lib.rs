//! The words that all parts of testwake share. Internal: nothing here is a stable API, apart from
//! what the `testwake` crate exports. It does no I/O, and names no language or runner.
//!
//! - [`ids`]: how units are spelled.
//! - [`Observation`] and [`Traces`]: what a tracer saw, and the [`Sense`]s that it covered.
//! - [`ChangedFile`], [`Fallback`] and [`Widening`]: what changed, and what makes a selection wider.
//! - [`TestResult`] and [`Error`].

mod changes;
mod error;
mod fallback;
pub mod ids;
mod observation;
mod results;
pub mod words;

pub use changes::{ChangedFile, Units, changed_symbols, differing};
pub use error::{Error, MEMORY_ROOT, Result};
pub use fallback::{Fallback, FallbackKind, Widening};
pub use observation::{Collected, Observation, Sense, Traces};
pub use results::{OpaqueFile, Outcome, TestResult};

/// The `version` of every JSON reply.
pub const REPLY_VERSION: u32 = 1;
