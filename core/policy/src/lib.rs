//! What a team has reviewed, and what follows from it. Internal to testwake: nothing here is a
//! stable API.
//!
//! A [`Manifest`] is `impacted_tests.json`, and a [`Review`] is what it says of one changed path.
//! Everything is a pure function over data: the crate knows no file, process or graph.

mod globs;
mod manifest;
pub mod near;
mod read;
mod review;
mod runner;

pub use globs::{PathGlob, PathGlobs, TestPattern};
pub use manifest::*;
pub use review::Review;
pub use runner::{Runner, RunnerSettings};
