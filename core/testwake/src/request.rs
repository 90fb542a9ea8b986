//! What a caller can ask. These types are also the JSON that the bindings send.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

pub use testwake_graph::{Ordering, SemiringKind as Semiring, Shard};
pub use testwake_policy::Runner;

/// What counts as changed.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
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
    /// Nothing in particular: every test is selected.
    All,
}

/// A request for the tests that a change can affect. Start from `default()` and set fields.
///
/// In JSON, the keys `files`, or `base` and `head`, or `all` stand in place of `changes`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "FlatRequest", into = "FlatRequest")]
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
    /// Keeps the part of the selection that one shard runs. A test's id decides its shard.
    pub shard: Option<Shard>,
    /// The file of a [`ShardPlan`](crate::ShardPlan), which then decides for the tests in it.
    pub shard_plan: Option<PathBuf>,
    /// Also finds each test's reason and the changed units that no test reaches.
    pub reasons: bool,
    /// Saves the selection, so that it can be explained later.
    pub save: bool,
    /// A manifest that must exist; if absent, `impacted_tests.json` in the root, if there is one.
    pub manifest: Option<PathBuf>,
}

impl Default for SelectRequest {
    fn default() -> Self {
        Self {
            changes: Changes::default(),
            semiring: Semiring::default(),
            ordering: Ordering::default(),
            max_tests: None,
            budget: None,
            shard: None,
            shard_plan: None,
            reasons: false,
            save: true,
            manifest: None,
        }
    }
}

/// A [`SelectRequest`] with the names of the program's flags.
#[derive(Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "an object of options")]
struct FlatRequest {
    files: Option<Vec<String>>,
    base: Option<String>,
    head: Option<String>,
    all: bool,
    semiring: Semiring,
    ordering: Ordering,
    max_tests: Option<usize>,
    budget: Option<f64>,
    shard: Option<Shard>,
    shard_plan: Option<PathBuf>,
    reasons: bool,
    save: bool,
    manifest: Option<PathBuf>,
}

impl Default for FlatRequest {
    fn default() -> Self {
        SelectRequest::default().into()
    }
}

impl From<SelectRequest> for FlatRequest {
    fn from(request: SelectRequest) -> Self {
        let SelectRequest {
            changes,
            semiring,
            ordering,
            max_tests,
            budget,
            shard,
            shard_plan,
            reasons,
            save,
            manifest,
        } = request;
        let (files, base, head, all) = match changes {
            Changes::SinceLastPass => (None, None, None, false),
            Changes::Base { base, head } => (None, Some(base), head, false),
            Changes::Files(files) => (Some(files), None, None, false),
            Changes::All => (None, None, None, true),
        };
        Self {
            files,
            base,
            head,
            all,
            semiring,
            ordering,
            max_tests,
            budget,
            shard,
            shard_plan,
            reasons,
            save,
            manifest,
        }
    }
}

impl TryFrom<FlatRequest> for SelectRequest {
    type Error = &'static str;

    fn try_from(flat: FlatRequest) -> Result<Self, Self::Error> {
        let FlatRequest { semiring, ordering, max_tests, budget, shard, reasons, save, .. } = flat;
        let changes = match (flat.files, flat.base, flat.head, flat.all) {
            (None, None, None, false) => Changes::SinceLastPass,
            (None, Some(base), head, false) => Changes::Base { base, head },
            (Some(files), None, None, false) => Changes::Files(files),
            (None, None, None, true) => Changes::All,
            (_, None, Some(_), _) => return Err("`head` needs `base`"),
            (_, _, _, false) => return Err("give `files` or `base`, not both"),
            (_, _, _, true) => return Err("`all` takes no `files` or `base`"),
        };
        let (shard_plan, manifest) = (flat.shard_plan, flat.manifest);
        Ok(Self {
            changes,
            semiring,
            ordering,
            max_tests,
            budget,
            shard,
            shard_plan,
            reasons,
            save,
            manifest,
        })
    }
}

/// The selection that an explanation is about.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Subject {
    /// A selection made now, and not saved.
    Fresh(SelectRequest),
    /// A saved selection: its id, a prefix of it, or `last`.
    Saved(String),
}

/// A request to bring the graph up to date from sources or a build tree.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ScanRequest {
    /// The runner; if absent, the one remembered, in the manifest, or detected.
    pub runner: Option<Runner>,
    /// The build tree of CMake or Meson; if absent, found in the same way.
    pub build_dir: Option<PathBuf>,
    /// As in [`SelectRequest`].
    pub manifest: Option<PathBuf>,
}

/// A request to build, select and run. Start from `default()` and set fields.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct RunRequest {
    /// The tests to run.
    pub select: SelectRequest,
    /// As in [`ScanRequest`].
    pub runner: Option<Runner>,
    /// As in [`ScanRequest`].
    pub build_dir: Option<PathBuf>,
    /// Whether to build first.
    pub build: bool,
    /// Runs every test anyway, and reports the failures that the selection would have skipped.
    pub audit: bool,
    /// Further arguments for the runner.
    pub args: Vec<String>,
    /// Sends all of the runner's output to standard error.
    pub quiet_stdout: bool,
}

impl Default for RunRequest {
    fn default() -> Self {
        let (select, runner, build_dir, args) = Default::default();
        Self { select, runner, build_dir, build: true, audit: false, args, quiet_stdout: false }
    }
}
