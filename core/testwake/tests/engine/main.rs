//! Holds the engine, through the public API, to an independent oracle on seeded random graphs.

mod already_passed;
mod case;
mod explanations;
mod expressions;
mod oracle;
mod project;
mod ranking;
mod reproducibility;
mod selections;

use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestRunner};

/// Checks `property` on the same `cases` values in every run, and shrinks one that panics.
fn check<S: Strategy>(cases: u32, strategy: S, property: impl Fn(S::Value)) {
    let config = ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(0x7477_616b),
        failure_persistence: None,
        ..ProptestConfig::default()
    };
    let outcome = TestRunner::new(config).run(&strategy, |value| {
        property(value);
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
}
