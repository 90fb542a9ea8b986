//! Finds and reads the manifest.

use std::collections::BTreeSet;
use std::io::ErrorKind;
use std::path::Path;
use std::sync::Arc;

use testwake_policy::{FILE_NAME, Manifest, Name, TestPattern};
use testwake_project::git::{Failure, History};
use testwake_project::{Project, paths, text};

const MAX_MEBIBYTES: u64 = 64;

/// Says whether a path is a source or a build input of another suite.
pub type OthersPaths = Arc<dyn Fn(&str) -> bool + Send + Sync>;

#[derive(Clone, Default)]
pub struct Policy {
    /// The manifest's path from the root, whether or not it is there.
    pub path: String,
    /// An empty one if there is none. Of an invalid one, only how to run.
    pub manifest: Manifest,
    /// The keys of an invalid one that cannot be read.
    pub lost: Vec<&'static str>,
    pub found: bool,
    /// Why it cannot be trusted. Everything then runs.
    pub problem: Option<String>,
    /// With several suites: the test patterns that name no suite, and that are known to match in none.
    pub unmatched: BTreeSet<String>,
    pub others_paths: Option<OthersPaths>,
}

impl Policy {
    /// The manifest that the caller names, which must exist, or else the usual one, if it does.
    pub fn read(project: &Project, named: Option<&Path>) -> Self {
        if project.is_in_memory() {
            return Self::default();
        }
        let location =
            named.map_or_else(|| project.root().join(FILE_NAME), |it| project.locate(it));
        let mut this = Self {
            path: paths::relative(project.root(), &location),
            found: true,
            ..Self::default()
        };
        let path = &this.path;
        match text::read_at_most(&location, MAX_MEBIBYTES) {
            Ok(bytes) => match text::decode(&bytes).and_then(|text| Manifest::parse(&text)) {
                Ok(manifest) => this.manifest = manifest,
                Err(problem) => {
                    let text =
                        text::decode(&bytes).unwrap_or_else(|_| String::from_utf8_lossy(&bytes));
                    (this.manifest, this.lost) = Manifest::salvage(&text);
                    this.problem = Some(format!("{path} is invalid: {problem}"));
                }
            },
            Err(error)
                if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
            {
                this.found = false;
                this.problem =
                    named.map(|_| format!("{path} is missing; `testwake init` writes one"));
            }
            Err(error) => this.problem = Some(format!("{path} cannot be read: {error}")),
        }
        this
    }

    /// The last valid version of the manifest that was committed, up to `commit`.
    pub fn committed(&self, history: &History, commit: &str) -> Result<Option<Manifest>, Failure> {
        let read = |bytes: &[u8]| Manifest::parse(&text::decode(bytes).ok()?).ok();
        history.latest_version(commit, &self.path, read)
    }

    /// Whether it is a fault that `pattern`, of an entry for `suite`, matches no test of the suite
    /// in view. One that names no suite may be meant for another.
    pub fn must_match(&self, suite: Option<&Name>, pattern: &TestPattern) -> bool {
        suite.is_some()
            || self.manifest.suites.is_empty()
            || self.unmatched.contains(pattern.as_str())
    }

    pub(crate) fn is_another_suites(&self, path: &str) -> bool {
        self.others_paths.as_ref().is_some_and(|is_theirs| is_theirs(path))
    }
}
