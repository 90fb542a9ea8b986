//! What one process saw while tests ran. Paths are relative to the root, with `/`.
//!
//! Every field is required and no other is allowed, so a report that this version does not fully
//! understand is refused whole, and never reads as "used nothing".

use serde::{Deserialize, Serialize};
use testwake_model::Sense;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Report {
    pub items: Vec<Item>,
    /// Each scope, with the indexes of the items that were used in it.
    pub scopes: Vec<(Scope, Vec<u32>)>,
    pub results: Vec<TestResult>,
    pub collected: Vec<Collected>,
    /// Folders outside the project that modules were loaded from.
    pub found_path: Vec<String>,
    /// The project's modules that are loaded as plugins.
    pub plugins: Vec<String>,
    /// If the run looked for tests everywhere, the files that it took or left out as up to date.
    // Naming the function keeps serde from taking a missing field for `None`.
    #[serde(deserialize_with = "Option::deserialize")]
    pub candidates: Option<Vec<String>>,
    /// Whether it also holds all that the watcher saw.
    pub watched: bool,
    /// The tests whose outcome may be the watcher's doing, each with whether that would recur.
    pub disturbed: Vec<(String, bool)>,
}

impl Report {
    pub fn parse(json: &str) -> Result<Self, String> {
        let report: Self = serde_json::from_str(json).map_err(|error| error.to_string())?;
        let mut used = report.scopes.iter().flat_map(|(_, used)| used);
        match used.find(|&&item| item as usize >= report.items.len()) {
            Some(item) => Err(format!("it uses item {item}, which it does not list")),
            None => Ok(report),
        }
    }
}

/// A stretch of the run that work is credited to.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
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
    /// Calls of a function that a cache was seen to wrap, so that they are all that a later use sees.
    Cached(String, u32),
    /// Some of what a function's first call did: the function's file if it is the project's, its
    /// name, and a number that is unique in the report.
    FirstCall(String, String, u32),
    /// All that frameworks were told or loaded by themselves, and what ran as they started.
    Frameworks,
    /// Importing an installed package, or what it loads and keeps.
    Package(String),
}

impl Scope {
    /// The file that has been loaded whenever it is open; empty if there is none.
    pub fn file(&self) -> &str {
        match self {
            Self::Session | Self::Frameworks | Self::Package(_) => "",
            Self::Collection(id) | Self::Test(id) | Self::Fixture(id, _) => {
                testwake_graph::path_of(id)
            }
            Self::Statement(path, _) | Self::State(path, _) | Self::Held(path, ..) => path,
            Self::Cached(path, _) | Self::FirstCall(path, ..) => path,
        }
    }
}

/// Something that was used.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Item {
    /// The code object that starts on a line, and whether it is a lambda or a comprehension.
    Code(String, u32, bool),
    /// The signature of the function that starts on a line.
    Signature(String, u32),
    /// Its docstring.
    DocstringAt(String, u32),
    /// The docstring of the class that starts on a line.
    ClassDocstring(String, u32),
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
    /// The same, where only the module's effects matter, and not whether it can be imported.
    Effects(String),
    /// pytest read its own part of a file of settings.
    Settings(String),
    /// A module's top level ran in a process of its own, or as the main program.
    Program(String, bool),
    /// A module was loaded before tracing began.
    Untraced(String),
    Read(String),
    Exists(String),
    Listing(String),
    Env(String),
    Wrote(String),
    Distribution(String),
    /// Something that the tracer could not follow, such as a program that is not Python.
    Escaped(Sense),
    /// The tracer itself failed, so it may have missed anything.
    Lost,
    Scope(Scope),
    /// Something that the tracer kept for itself, and that nothing depends on.
    Remark,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct TestResult {
    pub id: String,
    pub failed: bool,
    /// The fixtures that it asked for, by name.
    pub fixtures: Vec<String>,
}

/// A test file that was collected whole, and without an error.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Collected {
    pub file: String,
    /// Its tests that pass the filter, and its others.
    pub members: Vec<String>,
    pub filtered: Vec<String>,
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::Report;

    const OBJECTS: [&str; 3] = ["", "/results/0", "/collected/0"];

    fn valid() -> Value {
        json!({
            "items": ["lost", {"read": "a.txt"}, {"escaped": "children"}],
            "scopes": [[{"test": "t.py::test"}, [1, 2]]],
            "results": [{"id": "t.py::test", "failed": false, "fixtures": []}],
            "collected": [{"file": "t.py", "members": ["t.py::test"], "filtered": []}],
            "found_path": [],
            "plugins": [],
            "candidates": null,
            "watched": false,
            "disturbed": [],
        })
    }

    /// Why the valid report is refused after an edit at `pointer`.
    fn refusal(pointer: &str, edit: impl FnOnce(&mut Value)) -> String {
        let mut report = valid();
        assert!(Report::parse(&report.to_string()).is_ok());
        edit(report.pointer_mut(pointer).unwrap());
        Report::parse(&report.to_string()).err().unwrap_or_else(|| panic!("accepted {report}"))
    }

    #[test]
    fn a_report_that_lacks_any_field_is_refused() {
        for pointer in OBJECTS {
            for field in valid().pointer(pointer).unwrap().as_object().unwrap().keys() {
                let why =
                    refusal(pointer, |object| _ = object.as_object_mut().unwrap().remove(field));
                assert!(why.contains(&format!("missing field `{field}`")), "{why}");
            }
        }
    }

    #[test]
    fn a_report_with_anything_unknown_is_refused() {
        for pointer in OBJECTS {
            let why = refusal(pointer, |object| object["sockets"] = json!([]));
            assert!(why.contains("unknown field `sockets`"), "{why}");
        }
        for (pointer, value, expected) in [
            ("/items/1", json!({"mapped": "a.txt"}), "unknown variant `mapped`"),
            ("/items/2", json!({"escaped": "clock"}), "unknown variant `clock`"),
            ("/scopes/0/0", json!({"thread": "main"}), "unknown variant `thread`"),
            ("/scopes/0/1/0", json!(3), "item 3"),
        ] {
            let why = refusal(pointer, |place| *place = value);
            assert!(why.contains(expected), "{why}");
        }
    }
}
