//! What a team has reviewed, and what follows from it. Internal to testwake: nothing here is a
//! stable API.
//!
//! A [`Manifest`] is `impacted_tests.json`, and a [`Review`] is what it says of one changed path.
//! Everything is a pure function over data: the crate knows no file, process or graph.

mod findings;
mod flakes;
mod globs;
mod manifest;
pub mod near;
mod read;
mod review;
mod runner;
mod tier;
mod values;
mod weakening;

pub use findings::{Finding, are_new};
pub use flakes::{Attempt, Classification};
pub use globs::{PathGlob, PathGlobs, TestPattern};
pub use manifest::*;
pub use review::{Review, is_prose};
pub use runner::{Runner, RunnerSettings};
pub use tier::{StepKind, StepStatus, Tier};
pub use values::{Argv, Name, Percent, Seconds};
pub use weakening::Weakening;

/// The manifest's JSON Schema.
pub const SCHEMA: &str = include_str!("../impacted_tests.schema.json");
