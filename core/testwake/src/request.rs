//! What a caller can ask. These types are also the JSON that the bindings send.

use serde::{Deserialize, Serialize};

pub use testwake_graph::{Ordering, SemiringKind as Semiring};

/// What counts as changed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
#[non_exhaustive]
pub enum Changes {
    /// What changed since each test last passed.
    #[default]
    SinceLastPass,
    /// That, and also what differs from the merge base of `base` and `head`.
    Base {
        /// A git ref. `NAME` is also looked for as `origin/NAME`.
        base: String,
        /// A git ref; the working tree if absent.
        head: Option<String>,
    },
    /// Exactly these paths, folders or `path::symbol` ids. A relative path is read from the
    /// folder that the workspace was opened in, or else from the project's root.
    Files(Vec<String>),
}

/// A request for the tests that a change can affect. Start from `default()` and set fields.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct SelectRequest {
    /// What counts as changed.
    pub changes: Changes,
    /// What each test's `value` holds.
    pub semiring: Semiring,
    /// The order of the reply's tests.
    pub ordering: Ordering,
    /// Keeps this many tests of a predictive ranking. Always-run tests stay even beyond it.
    pub max_tests: Option<usize>,
    /// Keeps the start of a predictive ranking that fits in this many seconds.
    pub budget: Option<f64>,
    /// Also finds each test's reason and the changed units that no test reaches.
    pub reasons: bool,
    /// Saves the selection, so that it can be explained later.
    pub save: bool,
}

impl Default for SelectRequest {
    fn default() -> Self {
        Self {
            changes: Changes::default(),
            semiring: Semiring::default(),
            ordering: Ordering::default(),
            max_tests: None,
            budget: None,
            reasons: false,
            save: true,
        }
    }
}

/// The selection that an explanation is about.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
#[non_exhaustive]
pub enum Subject {
    /// A selection made now, and not saved.
    Fresh(SelectRequest),
    /// A saved selection: its id, a prefix of it, or `last`.
    Saved(String),
}

/// A test runner whose projects `scan` can read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Runner {
    /// Python sources, tested by pytest.
    Pytest,
}

/// A request to bring the graph up to date from sources.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ScanRequest {
    /// The runner; if absent, the one remembered from before, or else the one detected.
    pub runner: Option<Runner>,
}
