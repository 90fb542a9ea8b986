//! What one file says, whatever its path and neighbours.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Facts {
    /// Why the file is one opaque unit, if it is.
    pub error: Option<String>,
}

impl Facts {
    /// The facts of a file that cannot be analysed. They change with `bytes`.
    pub fn opaque(error: String, _bytes: &[u8]) -> Self {
        Self { error: Some(error) }
    }
}
