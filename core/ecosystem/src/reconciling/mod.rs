//! How every run ends: what was asked for is reconciled with what the runner reported.
//!
//! A runner's adapter, or its plugin's [`Journal`], gives a [`Ran`]. [`reconcile`] turns that into
//! a [`Reconciled`], which alone says whether the run is green and which passes count as evidence.
//! A [`Settlement`] is what all the attempts of a run say of one test.

mod journal;
mod ran;
mod settlement;

pub use journal::{Event, Journal};
pub use ran::{Ran, Reconciled, reconcile};
pub use settlement::Settlement;
