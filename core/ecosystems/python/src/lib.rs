//! Python and pytest. Internal to testwake: nothing here is a stable API.
//!
//! Each module uses only those above it.
//!
//! | Module | Job |
//! |---|---|
//! | [`analysis`] | Source text to units, fingerprints and static edges. It does no I/O. |
//! | `scanning` | That analysis in the form that a cached scan needs |
//! | `packages` | Fingerprints of what is installed |
//! | `overrides` | Files that change what is imported by being there |
//! | `settings` | pytest's own part of `pyproject.toml`, `setup.cfg` and `tox.ini` |
//! | `context` | What only pytest's process knows, kept for callers outside it |
//! | `discovery` | Tests that pytest has not seen yet |
//! | `source` | The suite's graph as it is now |
//! | `plain` | Runs pytest with the plugin off |
//! | `adapter` | Detects pytest, and starts it |
//! | [`plugin`] | The core's side of the pytest plugin |

mod adapter;
pub mod analysis;
mod context;
mod discovery;
mod overrides;
mod packages;
mod plain;
pub mod plugin;
mod scanning;
mod settings;
mod source;

pub use adapter::Python;
