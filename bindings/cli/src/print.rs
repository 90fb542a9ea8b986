//! Replies as text. Names in text for people are escaped; JSON and piped test ids are exact.

mod drawing;
mod explanation;
mod json;
mod results;
mod selection;
mod store;
mod upkeep;
pub mod words;

pub use drawing::{dot, mermaid};
pub use explanation::explanation;
pub use json::{agent, json};
pub use results::{audit, ingested, ran};
pub use selection::{cap_warning, summary, tests};
pub use store::{imported, scanned, status};
pub use upkeep::{merged, pruned, statistics};
