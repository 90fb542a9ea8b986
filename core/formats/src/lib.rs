//! The file formats that other tools write. Internal to testwake: only what the `testwake` crate
//! exports is a stable API. Each module reads one format, and knows nothing of the others.

pub mod coverage;
pub mod graph_file;
pub mod junit;
pub mod sarif;
