//! Reads one file into its facts.

use super::{Dialect, Facts};

/// The stack that [`extract`] needs for the deepest nesting that it accepts.
pub const STACK_BYTES: usize = 256 << 20;

/// Never fails: a file that cannot be analysed has facts that say why.
pub fn extract(bytes: &[u8], _dialect: Dialect) -> Facts {
    Facts::opaque("it was not parsed".into(), bytes)
}
