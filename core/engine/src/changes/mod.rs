//! Turns what changed into the units that a traversal starts from, and into fallbacks.
//!
//! There are three ways to say what changed: [`since_snapshot`] for a pass, [`since_base`] for git,
//! and [`listed`] for a caller's list. All three end in `files`, which judges each changed file.

mod base;
mod files;
mod listed;
mod locating;
mod passes;
mod set;

pub(crate) use base::since_base;
pub(crate) use listed::listed;
pub use listed::portable;
pub(crate) use passes::since_snapshot;
pub(crate) use set::ChangeSet;
