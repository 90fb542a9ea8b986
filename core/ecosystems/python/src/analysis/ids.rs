//! The names of Python units. Stored traces hold them, so they are part of the store's format.
//!
//! `path` alone is a file's bytes. `path::name` is a function's body, a class's shape or another
//! top-level binding. The other units are a name with a suffix, or a name in angle brackets.

pub use testwake_model::ids::PACKAGE;

/// A function's signature, decorators, defaults and docstring.
pub const DECLARATION: &str = "(declaration)";
/// What a function stores for later calls: its text, and what ran while it produced the value.
pub const STATE: &str = "(state)";
/// A binding as first defined, without what others write into it.
pub const INITIAL: &str = "(initial)";
/// That a name is a pytest fixture.
pub const FIXTURE: &str = "(fixture)";
/// All that can be reached through a name that holds a module.
pub const CONTENTS: &str = "(contents)";
/// The subclasses of a class.
pub const SUBCLASSES: &str = "(subclasses)";

/// The effects of loading a module that belong to no binding, and those of its imports.
pub const MODULE: &str = "<module>";
/// The module's own top-level statements that could fail.
pub const TOP_LEVEL: &str = "<top level>";
/// All that could make importing the module fail, in it or in what it imports.
pub const IMPORT: &str = "<import>";
/// The module's list of names, and every binding.
pub const NAMESPACE: &str = "<namespace>";
/// The block under `if __name__ == "__main__"`.
pub const MAIN: &str = "<main>";

/// The session-wide hooks that `conftest.py` files define.
pub const HOOKS: &str = "<pytest hooks>";
/// The compiled modules that are imported in place of sources.
pub const COMPILED: &str = "<compiled modules>";
/// Starts the id of an installed distribution's version; `*` stands for all that is installed.
pub const DISTRIBUTION: &str = "<distribution>::";

pub fn unit(path: &str, symbol: &str, suffix: &str) -> String {
    [path, "::", symbol, suffix].concat()
}

/// Whether a symbol is bookkeeping, which a list of changes for people can leave out when it
/// shows something else of the same file.
pub fn is_derived(symbol: &str) -> bool {
    [TOP_LEVEL, IMPORT, NAMESPACE].contains(&symbol)
        || [STATE, INITIAL, FIXTURE, CONTENTS].iter().any(|suffix| symbol.ends_with(suffix))
}
