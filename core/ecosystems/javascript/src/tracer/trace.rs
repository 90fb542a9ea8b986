//! What one process says of itself. Paths are absolute.
//!
//! Every field of a trace is required, and no other is allowed: a list that is missing or misnamed
//! must never read as an empty one.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::DeserializeOwned;
use testwake_model::{Outcome, Sense};

/// `None` unless the file is there, and is exactly a `T`.
pub fn read<T: DeserializeOwned>(file: &Path) -> Option<T> {
    let parsed = serde_json::from_slice(&std::fs::read(file).ok()?);
    parsed.inspect_err(|error| tracing::warn!(?file, %error, "a report cannot be read")).ok()
}

/// How one project's run of a test file ended.
#[derive(Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Ending {
    /// A test that passed only when it was retried has failed.
    pub(crate) failed: bool,
    /// The tests that were skipped, each as its title after those of its suites.
    #[serde(default)]
    pub(crate) skipped: Vec<Vec<String>>,
    /// Whether none of its tests ran.
    #[serde(default)]
    pub(crate) idle: bool,
    /// Whether a filter or an interruption may have kept some from running.
    #[serde(default)]
    pub(crate) partial: bool,
    /// Whether its process ended while some still had no result.
    #[serde(default)]
    pub(crate) unfinished: bool,
    #[serde(default)]
    pub(crate) seconds: f32,
}

impl Ending {
    pub(crate) fn outcome(&self) -> Outcome {
        match self {
            Self { failed: true, .. } => Outcome::Failed,
            Self { idle: true, .. } => Outcome::Skipped,
            _ => Outcome::Passed,
        }
    }
}

/// Which type errors fail a test of types.
#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Types {
    Own,
    Any,
}

/// What one process saw, for one test file or as a child. `recorder/log.cjs` writes it.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Trace {
    #[serde(deserialize_with = "Option::deserialize")]
    pub test: Option<PathBuf>,
    #[serde(deserialize_with = "Option::deserialize")]
    pub ending: Option<Ending>,
    /// The name under which a process watcher knows it, if one has answered.
    #[serde(deserialize_with = "Option::deserialize")]
    pub scope: Option<String>,
    pub in_thread: bool,
    /// The modules whose functions were followed, and the others.
    pub scripts: Vec<Script>,
    pub loaded: Vec<PathBuf>,
    /// Those of `read` that the runner opened for it, as for an import with `?raw`.
    pub served: Vec<PathBuf>,
    /// Which modules imported which, if the runner tells.
    pub imports: Vec<(PathBuf, Vec<PathBuf>)>,
    /// Whether code that is in no file may have imported any of them.
    pub evaluates: bool,
    /// Setup files.
    pub entries: Vec<PathBuf>,
    /// Modules that ran out of sight, for this test file and for all.
    pub programs: Vec<PathBuf>,
    pub tools: Vec<PathBuf>,
    pub read: Vec<PathBuf>,
    /// Files that a compiler in the runner's process opened for their types.
    pub typed: Vec<PathBuf>,
    /// Paths whose existence was tested.
    pub probed: Vec<PathBuf>,
    /// Folders that were listed, and that were listed with all below them.
    pub listed: Vec<PathBuf>,
    pub walked: Vec<PathBuf>,
    pub written: Vec<PathBuf>,
    pub variables: Vec<String>,
    pub packages: Vec<String>,
    /// The names of its children's traces. A child that left none could have read anything.
    pub children: Vec<String>,
    /// Whether it started a program that only the process watcher can follow.
    pub starts_programs: bool,
    /// The senses in which the recorder could not follow it.
    pub escaped: Vec<Sense>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Script {
    pub path: PathBuf,
    /// The length of the code that ran, in UTF-16 units, as all offsets are.
    pub length: u32,
    /// The name of its [`Layout`]; none if it ran as it is written.
    #[serde(deserialize_with = "Option::deserialize")]
    pub layout: Option<String>,
    /// Where each function that ran starts and ends.
    pub functions: Vec<(u32, u32)>,
}

/// How generated code relates to its source.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Layout {
    /// The length of each line, without its end.
    pub lines: Vec<u32>,
    /// A source map.
    pub map: String,
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn parses(trace: &Value) -> bool {
        Trace::deserialize(trace).is_ok()
    }

    #[test]
    fn a_trace_with_a_missing_or_unknown_field_is_refused() {
        let whole = json!({
            "test": null, "ending": null, "loaded": [], "imports": [], "evaluates": false,
            "scripts": [{ "path": "/a.js", "length": 9, "layout": null, "functions": [] }],
            "entries": [], "programs": [], "tools": [], "read": [], "probed": [], "listed": [],
            "walked": [], "written": [], "variables": [], "packages": [], "children": [],
            "escaped": ["children"], "scope": null, "in_thread": false, "served": [],
            "starts_programs": false, "typed": [],
        });
        assert!(parses(&whole));
        for place in ["", "/scripts/0"] {
            let fields = whole.pointer(place).unwrap().as_object().unwrap();
            for name in fields.keys() {
                let mut lacking = whole.clone();
                lacking.pointer_mut(place).unwrap().as_object_mut().unwrap().remove(name);
                assert!(!parses(&lacking), "{name}");
            }
            let mut extended = whole.clone();
            extended.pointer_mut(place).unwrap()["mapped"] = json!([]);
            assert!(!parses(&extended), "{place}");
        }
    }
}
