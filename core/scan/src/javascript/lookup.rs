//! Answers which units the observations of a trace stand for.

use serde::{Deserialize, Serialize};

use super::{Facts, LinkedFile};

/// A place in the original source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Position {
    /// From 1.
    pub line: u32,
    /// From 0, in UTF-16 code units.
    pub column: u32,
}

impl Facts {
    /// The symbols of the units that own the function that starts at `at`, as V8 or a source map
    /// gives it. A position that is slightly off gives the functions around it too. `None` if
    /// there is no telling: the test then depends on [`CODE`](super::ids::CODE).
    ///
    /// Do not ask for a module's own wrapper, or for generated code that maps to nothing.
    pub fn code_at(&self, _at: Position) -> Option<Vec<&str>> {
        None
    }
}

/// Those of the files that one test loaded which something may have imported out of analysis's
/// sight, so that any of their exports may be in use. `loaded` has all of the project's files that
/// it loaded, with the links of those that are sources. `is_installed` knows packages by name.
pub fn unseen_loads<'a>(
    loaded: &[(&'a str, Option<&LinkedFile>)],
    _is_installed: impl Fn(&str) -> bool,
) -> Vec<&'a str> {
    loaded.iter().map(|it| it.0).collect()
}
