//! Help with writing and reviewing the manifest: `init`, `policy check` and `policy suggest`.

mod check;
mod ignoring;
mod init;
mod losses;
mod suggest;

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use testwake_policy::Runner;

pub use check::{check, findings};
pub use init::init;
pub use suggest::suggest;

/// The JSON Schema of `impacted_tests.json`.
pub const MANIFEST_SCHEMA: &str = testwake_policy::SCHEMA;

/// What `init` wrote.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Initialized {
    /// [`REPLY_VERSION`](crate::REPLY_VERSION).
    pub version: u32,
    /// Where the manifest is.
    pub manifest: PathBuf,
    /// The runner that it names, or its first suite's.
    pub runner: Runner,
    /// The names of its suites, if it has several.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub suites: Vec<String>,
    /// The housekeeping files that it takes no test to need. A person must review them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ignore_globs: Vec<String>,
}

/// What is wrong with a manifest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum PolicyFindingKind {
    /// A rule or an unconditional test has no rationale.
    NoRationale,
    /// A glob matches no file.
    UnusedGlob,
    /// A test does not exist.
    UnknownTest,
    /// The tests cannot be listed, so their names were not checked.
    TestsUnchecked,
    /// Only a fallback glob covers a new path.
    OnlyFallback,
    /// A test is no longer unconditional, and no rule names it.
    UnconditionalRemoved,
    /// Paths are no longer under a fallback glob, and no rule matches them.
    FallbackRemoved,
    /// The gate does less in some other way, as when a check is dropped or a floor is lowered.
    GateWeakened,
}

/// One thing for a reviewer to look at.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PolicyFinding {
    /// What it is.
    pub kind: PolicyFindingKind,
    /// The rule, glob, test or path that it is about.
    pub subject: String,
    /// The manifest's line that has the subject, if one does.
    pub line: Option<usize>,
    /// What is wrong, and the fix.
    pub message: String,
}

/// What `policy check` found.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PolicyCheck {
    /// [`REPLY_VERSION`](crate::REPLY_VERSION).
    pub version: u32,
    /// The manifest's path from the root.
    pub manifest: String,
    /// Empty if all is well.
    pub findings: Vec<PolicyFinding>,
}

/// A rule for a reviewer to accept, in the manifest's own form.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct DraftRule {
    /// Its id.
    pub id: String,
    /// The paths.
    pub globs: Vec<String>,
    /// The tests that depend on any of them.
    pub tests: Vec<String>,
    /// Their suite, if the manifest has several.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub suite: Option<String>,
    /// The evidence, to be replaced by a reason.
    pub rationale: String,
}

/// What `policy suggest` drafted. As JSON it is a valid manifest.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct DraftRules {
    /// The manifest's version.
    pub version: u32,
    /// One for each folder whose files some test depends on and no rule matches.
    pub rules: Vec<DraftRule>,
    /// The files that no test touched, if all were watched; otherwise the usual housekeeping files.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ignore_globs: Vec<String>,
}
