//! What an ecosystem implements, and the parts that ecosystems share. Internal to testwake: nothing
//! here is a stable API. It names no language or runner, and knows nothing of the engine.
//!
//! | Trait | Implemented by | Gives |
//! |---|---|---|
//! | [`Ecosystem`] | Each ecosystem, once | Detection, and an adapter for each of its runners |
//! | [`Adapter`] | Each runner | Its graph source, and runs of it as a [`Ran`] |
//! | [`GraphSource`] | Each ecosystem | Units, fingerprints and static edges, as they are now |
//! | [`plugin::Host`], [`plugin::Session`] | The core | Selecting and recording, inside a runner's process |
//!
//! A graph source is mostly one of two ready parts: [`scanning`] caches the analysis of sources, and
//! [`describing`] the graph of a build system. [`watching`] turns what processes did into
//! observations. Every run ends in [`reconciling`].

mod adapter;
pub mod describing;
mod detection;
pub mod hashing;
mod job;
pub mod namesakes;
pub mod options;
pub mod plugin;
pub mod reconciling;
mod request;
pub mod scanning;
mod setup;
mod source;
pub mod watched_run;
pub mod watching;

pub use adapter::{Adapter, Ecosystem, NONE_ADMITTED, Stored};
pub use detection::{Certainty, Detected};
pub use job::Job;
pub use reconciling::Ran;
pub use request::{REQUEST_VARIABLE, RunnerRequest};
pub use setup::{Setup, command_in};
pub use source::{
    BuildSource, CollectedFile, Discovered, GraphSource, NewTest, NoSource, PackagePlace, Recorded,
    declared_platform,
};
