//! What one process saw while tests ran. Paths are relative to the root, with `/`.

use serde::Deserialize;

#[derive(Deserialize)]
pub struct Report {
    pub(super) items: Vec<Item>,
    /// Each scope, with the indexes of the items that were used in it.
    pub(super) scopes: Vec<(Scope, Vec<u32>)>,
    pub(super) results: Vec<TestResult>,
    pub(super) collected: Vec<Collected>,
    /// The files that the run wrote.
    pub(super) written: Vec<String>,
    /// Folders outside the project that modules were loaded from.
    pub(super) found_path: Vec<String>,
    /// The project's modules that are loaded as plugins.
    pub(super) plugins: Vec<String>,
    /// If the run looked for tests everywhere, the files that it took or left out as up to date.
    pub(super) candidates: Option<Vec<String>>,
}

/// A stretch of the run that work is credited to.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Scope {
    /// Whatever happens outside the others. Every test depends on it.
    Session,
    /// Collecting a test file. Its tests depend on it.
    Collection(String),
    Test(String),
    /// Setting up or tearing down a fixture that outlives a test: where it is visible, and its name.
    Fixture(String, String),
    /// The top-level statement of a file that is on a line.
    Statement(String, u32),
    /// Calls of the watched function of a file that starts on a line.
    State(String, u32),
    /// Such calls on the objects that one scope, named last, was the first to use.
    Held(String, u32, String),
    /// Importing an installed package, or what it loads and keeps.
    Package(String),
}

impl Scope {
    /// The file that has been loaded whenever it is open; empty if there is none.
    pub fn file(&self) -> &str {
        match self {
            Self::Session | Self::Package(_) => "",
            Self::Collection(id) | Self::Test(id) | Self::Fixture(id, _) => {
                testwake_graph::path_of(id)
            }
            Self::Statement(path, _) | Self::State(path, _) | Self::Held(path, ..) => path,
        }
    }
}

/// Something that was used.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Item {
    /// The code object that starts on a line, and whether it is a lambda or a comprehension.
    Code(String, u32, bool),
    /// The declaration of the function that starts on a line, and whether it has annotations.
    Declaration(String, u32, bool),
    /// A name, or `Class.name`, in a module.
    Binding(String, String),
    /// The docstring of a name, or of `Class.name`, in a module.
    Docstring(String, String),
    /// All the names of a module.
    Namespace(String),
    /// An import statement in the first file asked for the second, and for these names in it.
    Import(String, String, Vec<String>),
    /// Code that analysis cannot see imported a module.
    Loaded(String),
    /// A module's top level ran in a process of its own, or as the main program.
    Program(String, bool),
    /// A module was loaded before tracing began.
    Untraced(String),
    Read(String),
    Exists(String),
    Listing(String),
    Env(String),
    Distribution(String),
    /// A program that could not be traced.
    Opaque,
    Scope(Scope),
    /// Something that the tracer kept for itself, and that nothing depends on.
    Remark,
}

#[derive(Deserialize)]
pub(super) struct TestResult {
    pub id: String,
    pub failed: bool,
    /// The fixtures that it asked for, by name.
    pub fixtures: Vec<String>,
}

/// A test file that was collected whole, and without an error.
#[derive(Deserialize)]
pub(super) struct Collected {
    pub file: String,
    /// Its tests that pass the filter, and its others.
    pub members: Vec<String>,
    pub filtered: Vec<String>,
}
