//! The engine's algebra, its agreement with an oracle, and what its queries cost.

mod damage;
mod laws;
mod layers;
mod locality;
mod ranking;
mod sharding;
mod size;
mod sketch;

use proptest::prelude::ProptestConfig;
use proptest::test_runner::RngSeed;

/// The same `cases` values in every run.
fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(0x7477_616b),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}
