//! Replies as text. Names in text for people are escaped; JSON and piped test ids are exact.

mod explanation;
mod json;
mod results;
mod selection;
mod store;
pub mod words;

pub use explanation::explanation;
pub use json::{agent, json};
pub use results::{ingested, ran};
pub use selection::{cap_warning, summary, tests};
pub use store::{imported, scanned, status};
