//! What a caller can ask. These types are also the JSON that the bindings send.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use testwake_model::{Error, Result};
use testwake_project::{Project, path_list, text};

pub use testwake_graph::{Ordering, SemiringKind as Semiring, Shard};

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

impl Changes {
    /// The entries in a file's content: paths or ids, or records of `git diff` or `git status`, each
    /// ended by a line break or a NUL. `name` says in an error where it came from.
    pub fn from_list(name: &str, bytes: &[u8]) -> Result<Self> {
        let unreadable = |problem| {
            Error::io(name)(std::io::Error::new(std::io::ErrorKind::InvalidData, problem))
        };
        Ok(Self::Files(path_list::entries(&text::decode(bytes).map_err(unreadable)?)))
    }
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
    /// The file of a `ShardPlan`, which then decides for the tests in it.
    pub shard_plan: Option<PathBuf>,
    /// Also finds each test's reason and the changed units that no test reaches.
    pub reasons: bool,
    /// Also counts the tests that each cause selects.
    pub causes: bool,
    /// Saves the selection, so that it can be explained later.
    pub save: bool,
    /// A manifest that must exist; if absent, `impacted_tests.json` in the root, if there is one.
    pub manifest: Option<PathBuf>,
    /// One of the manifest's suites; all of them if absent.
    pub suite: Option<String>,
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
            causes: false,
            save: true,
            manifest: None,
            suite: None,
        }
    }
}

impl SelectRequest {
    #[doc(hidden)]
    pub fn check(&self) -> Result<()> {
        let problem = match &self.changes {
            _ if self.budget.is_some_and(|it| !(it >= 0.0 && it.is_finite())) => {
                "the budget must be 0 seconds or more"
            }
            _ if self.shard_plan.is_some() && self.shard.is_none() => "a shard plan needs a shard",
            Changes::Files(ids) if ids.iter().any(|it| it.trim().is_empty()) => {
                "a changed file's name is empty"
            }
            _ => return Ok(()),
        };
        Err(Error::Usage(problem.into()))
    }

    /// Also refuses what a project in memory cannot answer. With no files to compare, every earlier
    /// pass would seem to hold.
    pub(crate) fn check_for(&self, project: &Project) -> Result<()> {
        self.check()?;
        match self.changes {
            _ if self.manifest.is_some() => project.need_files("read a manifest", "name none"),
            Changes::Files(_) | Changes::All => Ok(()),
            _ => project.need_files("see what changed", "list the changed files"),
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
    causes: bool,
    save: bool,
    manifest: Option<PathBuf>,
    suite: Option<String>,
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
            causes,
            save,
            manifest,
            suite,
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
            causes,
            save,
            manifest,
            suite,
        }
    }
}

impl TryFrom<FlatRequest> for SelectRequest {
    type Error = &'static str;

    fn try_from(flat: FlatRequest) -> Result<Self, Self::Error> {
        let FlatRequest {
            semiring, ordering, max_tests, budget, shard, reasons, causes, save, ..
        } = flat;
        let changes = match (flat.files, flat.base, flat.head, flat.all) {
            (None, None, None, false) => Changes::SinceLastPass,
            (None, Some(base), head, false) => Changes::Base { base, head },
            (Some(files), None, None, false) => Changes::Files(files),
            (None, None, None, true) => Changes::All,
            (_, None, Some(_), _) => return Err("`head` needs `base`"),
            (_, _, _, false) => return Err("give `files` or `base`, not both"),
            (_, _, _, true) => return Err("`all` takes no `files` or `base`"),
        };
        let (shard_plan, manifest, suite) = (flat.shard_plan, flat.manifest, flat.suite);
        Ok(Self {
            changes,
            semiring,
            ordering,
            max_tests,
            budget,
            shard,
            shard_plan,
            reasons,
            causes,
            save,
            manifest,
            suite,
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
