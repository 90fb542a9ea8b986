//! The names of Python units. Stored traces hold them, so they are part of the store's format.
//!
//! `path` alone is a file's bytes. `path::name` is a function's body, a class's shape or another
//! top-level binding. The other units are a name with a suffix, or a name in angle brackets.

pub use testwake_model::ids::PACKAGE;

/// A function's parameters, annotations and decorators, and its defaults that are no literals.
pub const DECLARATION: &str = "(declaration)";
/// What else reflection finds in a declaration: literal defaults, and what annotations name.
pub const SIGNATURE: &str = "(signature)";
pub const DOCSTRING: &str = "(docstring)";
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
/// What loading it tells a framework, such as its models and routes.
pub const SET_UP: &str = "<framework set-up>";
/// What loading a test file does to the whole process, and so to the tests of other files.
pub const SHARED_EFFECTS: &str = "<shared effects>";
/// The module's own top-level statements that could fail.
pub const TOP_LEVEL: &str = "<top level>";
/// All that could make importing the module fail, in it or in what it imports.
pub const IMPORT: &str = "<import>";
/// The module's list of names, and every binding.
pub const NAMESPACE: &str = "<namespace>";
/// The block under `if __name__ == "__main__"`.
pub const MAIN: &str = "<main>";

/// All that the loaded modules have told a framework.
pub const FRAMEWORKS: &str = "<frameworks>";
/// The session-wide hooks that `conftest.py` files define, and which test files have shared effects.
pub const HOOKS: &str = "<pytest hooks>";
/// The compiled modules that are imported in place of sources.
pub const COMPILED: &str = "<compiled modules>";
/// Follows the path of a file of settings, for the part that pytest reads.
pub const SETTINGS: &str = "::<pytest settings>";
/// Starts the id of an installed distribution's version; `*` stands for all that is installed.
pub const DISTRIBUTION: &str = "<distribution>::";

pub fn unit(path: &str, symbol: &str, suffix: &str) -> String {
    [path, "::", symbol, suffix].concat()
}

/// Whether a symbol is bookkeeping, which a list of changes for people can leave out when it
/// shows something else of the same file.
pub fn is_derived(symbol: &str) -> bool {
    [TOP_LEVEL, IMPORT, NAMESPACE, SET_UP, SHARED_EFFECTS].contains(&symbol)
        || [STATE, INITIAL, FIXTURE, CONTENTS, SIGNATURE]
            .iter()
            .any(|suffix| symbol.ends_with(suffix))
}
