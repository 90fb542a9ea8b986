//! What an ecosystem makes of a folder.

use testwake_policy::Runner;

/// How sure an ecosystem is that a folder has a suite, surest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Certainty {
    /// A build system's graph is there to be read, with no run and no scan.
    Ready,
    /// The project's configuration names the runner.
    Configured,
    /// It has test files, and the files that mark such a project.
    Likely,
    /// It has build files, and no build tree yet.
    Unbuilt,
    /// It has files that are named like tests, which another runner may start.
    Possible,
}

#[derive(Clone, Debug)]
pub struct Detected {
    pub kind: Runner,
    pub certainty: Certainty,
    /// From the root.
    pub build_dir: Option<String>,
    /// Whether this runner tests every language, so that the folder has no other suite.
    pub is_exclusive: bool,
}

impl Detected {
    pub fn new(kind: Runner, certainty: Certainty) -> Self {
        Self { kind, certainty, build_dir: None, is_exclusive: false }
    }
}
