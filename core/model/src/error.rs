//! The one error type, with the code that each front end shows for it.

use std::path::PathBuf;

/// The root of a project that has no folder.
pub const MEMORY_ROOT: &str = ":memory:";

/// The result of any call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong. The message says what happened, to what, and what to do next.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The request contradicts itself or holds a value out of range.
    #[error("{0}")]
    Usage(String),

    /// A graph file is malformed. The previous import stays.
    #[error("nothing was imported: {name}: {problem}")]
    InvalidGraph {
        /// The file.
        name: String,
        /// The place in it, and what is wrong there.
        problem: String,
    },

    /// A file of results is malformed. Nothing was recorded.
    #[error("{name}: {problem}")]
    InvalidResults {
        /// The file.
        name: String,
        /// The place in it, and what is wrong there.
        problem: String,
    },

    /// The manifest is missing or invalid. A selection runs everything instead of giving this.
    #[error("{0}")]
    InvalidManifest(String),

    /// Git cannot say what changed. A selection runs everything instead of giving this.
    #[error("{0}")]
    Git(String),

    /// A runner or build tool cannot be started, or its files cannot be understood.
    #[error("{0}")]
    Runner(String),

    /// There is nothing to select from.
    #[error("no graph in {}; {} first", root.display(), first_step(root))]
    NoGraph {
        /// The project's root.
        root: PathBuf,
    },

    /// The selection knows no test with this id.
    #[error("unknown test `{test}`{}", suggestions(near))]
    UnknownTest {
        /// The id that was asked for.
        test: String,
        /// Known ids that resemble it.
        near: Vec<String>,
    },

    /// No saved selection has this id.
    #[error("no saved selection `{0}`; `testwake status` lists the recent ones")]
    UnknownSelection(String),

    /// The store cannot be read or written.
    #[error("{0}")]
    Store(String),

    /// A file or folder cannot be read or written.
    #[error("{}: {source}", path.display())]
    Io {
        /// The file or folder.
        path: PathBuf,
        /// The system's error.
        source: std::io::Error,
    },
}

impl Error {
    /// A stable name for the kind of error.
    pub fn code(&self) -> &'static str {
        match self {
            Self::Usage(_) => "usage",
            Self::InvalidGraph { .. } => "invalid_graph",
            Self::InvalidResults { .. } => "invalid_results",
            Self::InvalidManifest(_) => "invalid_manifest",
            Self::Git(_) => "git",
            Self::Runner(_) => "runner",
            Self::NoGraph { .. } => "no_graph",
            Self::UnknownTest { .. } => "unknown_test",
            Self::UnknownSelection(_) => "unknown_selection",
            Self::Store(_) => "store",
            Self::Io { .. } => "io",
        }
    }

    #[doc(hidden)]
    pub fn io(path: impl Into<PathBuf>) -> impl FnOnce(std::io::Error) -> Self {
        |source| Self::Io { path: path.into(), source }
    }
}

fn first_step(root: &std::path::Path) -> &'static str {
    match root.as_os_str() == MEMORY_ROOT {
        true => "import one",
        false => "run your tests with testwake's plugin, `testwake scan` or `testwake import FILE`",
    }
}

fn suggestions(near: &[String]) -> String {
    if near.is_empty() {
        return "; `testwake export` lists the known tests".into();
    }
    format!("; did you mean:\n  {}", near.join("\n  "))
}

impl From<testwake_graph::PageError> for Error {
    fn from(error: testwake_graph::PageError) -> Self {
        Self::Store(error.to_string())
    }
}
