//! Source text to units, fingerprints and references. Internal to testwake: nothing here is a
//! stable API.
//!
//! Analysis has two steps. Extraction reads one file and knows nothing of its path or neighbours,
//! so its result is cached by content. Linking joins all files' facts into units and edges. Neither
//! does I/O or runs the code that it reads, and a file that does not parse is one opaque unit.

mod hashing;
pub mod javascript;
pub mod native;
pub mod python;
