//! The names of JavaScript units. Stored traces hold them, so they are part of the store's format.
//!
//! `path` alone is a file's bytes. `path::name` is a function's body, a class's shape or another
//! top-level binding, and `path::name.inner` a function within it.

pub use testwake_model::ids::PACKAGE;

/// Follows a function's name: its signature, and that it is defined.
pub const DECLARATION: &str = "(declaration)";
/// Loading the module.
pub const MODULE: &str = "<module>";
/// The module's list of names, and every binding.
pub const NAMESPACE: &str = "<namespace>";

/// What an exported name stands for, where that is not the module's binding of the same name.
pub const EXPORT: &str = "(export)";

/// Every function and binding of the file, and its effects.
pub const CODE: &str = "<code>";
/// The [`CODE`] and the exports of the file and of all that it may import.
pub const UNTRACED: &str = "<untraced>";
/// What the file imports, and what it reads of that while it loads. Under a mock, either may fail.
pub const IMPORTS: &str = "<imports>";
/// All that a type checker reads for the file. It exists only if the settings say that types count.
pub const TYPES: &str = "<types>";

/// The declarations that every file sees. It has no fingerprint of its own.
pub(super) const AMBIENT: &str = "<ambient types>";

pub fn unit(path: &str, symbol: &str, suffix: &str) -> String {
    [path, "::", symbol, suffix].concat()
}

/// The unit of which files there are that an import could take for `path`: those with its name,
/// whatever their folder and extension. An index file goes by the name of its folder.
pub fn modules_named_like(path: &str) -> String {
    let mut names = path.rsplit('/');
    let stem = names.next().map(|name| name.rsplit_once('.').map_or(name, |it| it.0));
    let name = stem.into_iter().chain(names).find(|name| *name != "index");
    ["<modules named>::", name.unwrap_or("index")].concat()
}

/// Text from a source, made fit for a symbol: short, on one line, and with no `::`.
pub(super) fn spelled(text: &str) -> String {
    let fit = |it: char| if it == ':' || it.is_control() || it.is_whitespace() { ' ' } else { it };
    text.chars().take(60).map(fit).collect::<String>().trim().to_owned()
}

/// Whether a symbol is bookkeeping, which a list of changes for people can leave out when it
/// shows something else of the same file.
pub fn is_derived(symbol: &str) -> bool {
    [NAMESPACE, CODE, UNTRACED, IMPORTS, TYPES].contains(&symbol)
}

#[cfg(test)]
mod tests {
    #[test]
    fn files_that_one_import_could_find_have_one_name() {
        let name = super::modules_named_like;
        for path in ["user.store.ts", "lib/user.store.js", "src/user.store/index.ts"] {
            assert_eq!(name(path), "<modules named>::user.store");
        }
        assert_ne!(name("user.store.test.ts"), name("user.store.ts"));
    }
}
