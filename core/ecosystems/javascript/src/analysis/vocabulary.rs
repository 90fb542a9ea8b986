//! The names that JavaScript and its tools give meaning to.

use serde::{Deserialize, Serialize};

/// How a source is parsed. Facts are cached by content and dialect.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Dialect {
    /// With JSX, as a module or as CommonJS.
    JavaScript,
    TypeScript,
    Tsx,
    /// A `.d.ts` file.
    Declarations,
}

impl Dialect {
    /// `None` if the file is no source.
    pub fn of(path: &str) -> Option<Self> {
        let (stem, extension) = path.rsplit_once('.')?;
        match extension {
            "js" | "jsx" | "mjs" | "cjs" => Some(Self::JavaScript),
            "ts" | "mts" | "cts" if stem.ends_with(".d") => Some(Self::Declarations),
            "ts" | "mts" | "cts" => Some(Self::TypeScript),
            "tsx" => Some(Self::Tsx),
            _ => None,
        }
    }
}

pub fn is_source(path: &str) -> bool {
    Dialect::of(path).is_some()
}

pub fn is_typescript(path: &str) -> bool {
    Dialect::of(path).is_some_and(|dialect| dialect != Dialect::JavaScript)
}

/// Whether the default patterns of Jest or Vitest take the file for a test.
pub fn is_test_file(path: &str) -> bool {
    let stem = path.rsplit_once('.').map_or(path, |it| it.0);
    let named = matches!(stem.rsplit(['.', '/']).next(), Some("test" | "spec"));
    Dialect::of(path).is_some_and(|it| it != Dialect::Declarations)
        && (named || path.split('/').any(|folder| folder == "__tests__"))
}

/// Whether resolving imports may need the file's text: package.json, and the JSON files with
/// `tsconfig` or `jsconfig` in their path.
pub fn is_manifest(path: &str) -> bool {
    path.rsplit('/').next() == Some("package.json")
        || path.ends_with(".json") && (path.contains("tsconfig") || path.contains("jsconfig"))
}

/// Globals that every runner has, and that a class can extend.
pub(super) const BASE_CLASSES: [&str; 12] = [
    "Array",
    "Date",
    "Error",
    "Map",
    "Object",
    "Promise",
    "RangeError",
    "RegExp",
    "Set",
    "SyntaxError",
    "TypeError",
    "WeakMap",
];

/// Other globals that every runner has.
pub(super) const GLOBALS: [&str; 10] = [
    "BigInt",
    "Boolean",
    "JSON",
    "Math",
    "Number",
    "String",
    "Symbol",
    "console",
    "globalThis",
    "process",
];

/// Methods that send a function's source to a browser, where no trace sees it run.
pub(super) const SERIALIZERS: [&str; 10] = [
    "$$eval",
    "$eval",
    "addInitScript",
    "evaluate",
    "evaluateAll",
    "evaluateHandle",
    "evaluateOnNewDocument",
    "executeAsyncScript",
    "executeScript",
    "waitForFunction",
];

/// Whether a file that is no source certainly imports no code.
pub fn is_inert_file(path: &str) -> bool {
    const EXTENSIONS: [&str; 21] = [
        "avif", "css", "csv", "gif", "html", "ico", "jpeg", "jpg", "json", "less", "png", "sass",
        "scss", "snap", "svg", "toml", "txt", "webp", "woff2", "yaml", "yml",
    ];
    path.rsplit_once('.').is_some_and(|(_, extension)| EXTENSIONS.contains(&extension))
}

/// The parameters of the function that Node or Jest wraps a module in.
const WRAPPER: [&str; 7] =
    ["exports", "require", "module", "__filename", "__dirname", "global", "jest"];

/// The exports that a loader itself looks at.
const READ_BY_LOADERS: [&str; 2] = ["then", "__esModule"];

/// Whether a top-level name can break a module that never uses it. The code that a compiler adds
/// relies on the language's globals.
pub(super) fn is_claimed_by_runners(name: &str) -> bool {
    [&WRAPPER[..], &READ_BY_LOADERS, &GLOBALS, &BASE_CLASSES]
        .iter()
        .any(|names| names.contains(&name))
}
