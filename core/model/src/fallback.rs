//! What makes a selection wider than its edges do.

use serde::{Deserialize, Serialize};

/// Why a selection falls back on more tests.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum FallbackKind {
    /// A changed path that the graph does not know. Everything runs.
    UnknownPath,
    /// A symbol that its file does not have. The whole file counts as changed.
    UnknownSymbol,
    /// Git could not say what changed. Everything runs.
    Git,
    /// The manifest is invalid, missing or changed, or names no test. Everything runs.
    Manifest,
    /// A changed path under a fallback glob that no rule matches. Everything runs.
    Unreviewed,
    /// A changed path that the graph does not know, in a component. That component's tests run.
    Component,
    /// The build tree is missing or out of date, or its definition changed. Everything runs.
    Build,
    /// Something that analysis cannot see through. The tests behind it run.
    Widened,
    /// A changed unit that tests depended on when they passed, and do not now. They run.
    LostEdge,
    /// The request asked for every test.
    Requested,
    /// The store cannot be used. Everything runs, and nothing is recorded.
    Store,
    /// A changed path that no watched test used. The tests that were not watched run.
    Unobserved,
}

/// Something unknown that widened a selection.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Fallback {
    /// Its kind.
    pub kind: FallbackKind,
    /// The path or id that it is about, if there is one.
    pub path: Option<String>,
    /// What happened, and how to get a narrower selection.
    pub message: String,
}

impl Fallback {
    #[doc(hidden)]
    pub fn new(kind: FallbackKind, path: Option<&str>, message: String) -> Self {
        Self { kind, path: path.map(str::to_owned), message }
    }

    #[doc(hidden)]
    pub fn runs_everything(&self) -> bool {
        use FallbackKind::{Component, LostEdge, UnknownSymbol, Unobserved, Widened};
        !matches!(self.kind, UnknownSymbol | Component | Widened | LostEdge | Unobserved)
    }

    /// Whether it selects tests by itself, and not by making a unit count as changed.
    #[doc(hidden)]
    pub fn names_tests(&self) -> bool {
        !matches!(self.kind, FallbackKind::UnknownSymbol | FallbackKind::Widened)
    }
}

/// What a build system knows of a change, beyond its graph.
#[derive(Clone, Default)]
pub struct Widening {
    /// Units and tests that also count as changed.
    pub changed: Vec<String>,
    /// Changed paths that the graph lacks, and whose whole effect is in `changed`.
    pub explained: Vec<String>,
    /// Of kind `Build` if everything runs, and `Widened` if only what `changed` reaches does.
    pub fallbacks: Vec<Fallback>,
}

impl Widening {
    /// The message says what happened, that everything runs, and the fix.
    pub fn everything(path: Option<&str>, message: String) -> Self {
        Self {
            fallbacks: vec![Fallback::new(FallbackKind::Build, path, message)],
            ..Self::default()
        }
    }
}
