//! Evidence, staleness, selection, recording and explanation. Internal to testwake: only what the
//! `testwake` crate exports is a stable API. It names no language and no runner: all that it knows of
//! one comes through a [`GraphSource`](testwake_ecosystem::GraphSource).
//!
//! Each module uses only those in the rows above its own.
//!
//! | Modules | Job |
//! |---|---|
//! | [`request`], [`reply`], [`policy`], `misses` | What is asked and answered; the manifest, and what audits add |
//! | `snapshot`, `outputs`, [`state`] | What a pass stands on, and the project as it is now |
//! | `concealed`, `evidence`, [`rules`], [`saved`], [`sharding`] | The parts of a view, and a selection in the store |
//! | [`view`] | Everything that one selection reads |
//! | `built_base`, [`changes`], `staleness` | What changed, and which passes still hold |
//! | [`selecting`], [`explain`] | The selection, and the reason for each test |
//! | `inputs`, [`recording`], [`settling`], [`ingest`] | What a run showed, and what it proves |
//! | [`audit`], [`statistics`], [`report`], [`exchange`], [`plugin`] | What is built on those |

pub mod audit;
mod built_base;
pub mod changes;
mod concealed;
mod evidence;
pub mod exchange;
pub mod explain;
pub mod ingest;
mod inputs;
mod misses;
mod outputs;
pub mod plugin;
pub mod policy;
pub mod recording;
pub mod reply;
pub mod report;
pub mod request;
pub mod rules;
pub mod saved;
pub mod selecting;
pub mod settling;
pub mod sharding;
mod snapshot;
mod staleness;
mod stand_ins;
pub mod state;
pub mod statistics;
pub mod view;

pub use evidence::LAYER_HEAD;
pub use misses::MissedTest;
pub use outputs::OUTPUTS;
