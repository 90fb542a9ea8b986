//! What linking needs to know besides the sources, as plain data.

use serde::{Deserialize, Serialize};

/// The files that imports are resolved among. Paths are relative to `root`, with `/`.
#[derive(Clone, Copy)]
pub struct Project<'a> {
    /// Absolute. It only gives meaning to absolute paths in the settings, and is in no fingerprint.
    pub root: &'a str,
    /// Every file of the tree, sources included.
    pub paths: &'a [&'a str],
    /// The path and text of each file for which [`is_manifest`](super::is_manifest) holds.
    pub manifests: &'a [(String, String)],
    /// Symbolic links into the tree, as link and target: `("node_modules/money", "packages/money")`.
    pub links: &'a [(String, String)],
    pub settings: &'a Settings,
}

/// How the runner treats sources.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Settings {
    /// One for each of the runner's projects; what any of them finds counts. None means defaults.
    pub resolutions: Vec<Resolution>,
    /// A type error fails the tests that load the file, as under ts-jest with diagnostics.
    pub checks_types: bool,
    /// What a TypeScript file is compiled to may depend on other files, as under ts-jest.
    pub compiles_together: bool,
    /// Decorators see types. `emitDecoratorMetadata` in a tsconfig file turns this on by itself.
    pub emits_types: bool,
    /// Some tests depend on [`TYPES`](super::ids::TYPES), as under Vitest's `typecheck`.
    pub type_tests: bool,
    /// Node links the modules itself: an unused import is loaded, and a missing name is an error.
    pub strict_imports: bool,
    /// Babel strips the types, and by default rejects a field with `declare`.
    pub uses_babel: bool,
    /// A module fails to load if an `import()` anywhere in it finds nothing, as under Vite.
    pub resolves_early: bool,
    /// The project's own code resolves imports, and may prefer `a.native.js` to `a.js`.
    pub own_resolver: bool,
}

/// How the runner finds a module. The `paths` and `baseUrl` of tsconfig files always apply.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Resolution {
    /// The first that matches applies.
    pub aliases: Vec<Alias>,
    /// For `exports` and `imports`, besides `import`, `require` and `default`. None means `node`.
    pub conditions: Vec<String>,
    /// In order, with or without the dot. None means those of JavaScript, TypeScript and JSON.
    pub extensions: Vec<String>,
    /// Jest's `moduleDirectories` (names) and `modulePaths` (absolute), besides `node_modules`.
    pub modules: Vec<String>,
    /// The fields of package.json that name the entry. None means `main`, and `module` too.
    pub main_fields: Vec<String>,
}

/// A replacement is an absolute path, a path relative to the importer, or a package's name.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Alias {
    /// Vite's alias with a string: the whole specifier, or its start up to a `/`.
    Prefix { find: String, replacement: String },
    /// Vite's alias with a regular expression: the match is replaced, and `$1` is a group.
    Pattern { source: String, flags: String, replacement: String },
    /// Jest's `moduleNameMapper`: the first replacement that resolves stands for the specifier.
    Mapper { source: String, replacements: Vec<String> },
}
