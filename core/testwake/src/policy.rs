//! Finds and reads the manifest.

use std::io::ErrorKind;
use std::path::Path;

use testwake_policy::{FILE_NAME, Manifest};

use crate::git::{Failure, History};
use crate::{Workspace, paths, text};

const MAX_MEBIBYTES: u64 = 64;

#[derive(Clone)]
pub(crate) struct Policy {
    /// The manifest's path from the root, whether or not it is there.
    pub path: String,
    /// An empty one if there is none. Of an invalid one, only how to run.
    pub manifest: Manifest,
    /// The keys of an invalid one that cannot be read.
    pub lost: Vec<&'static str>,
    pub found: bool,
    /// Why it cannot be trusted. Everything then runs.
    pub problem: Option<String>,
}

impl Policy {
    /// The last valid version of the manifest that was committed, up to `commit`.
    pub fn committed(&self, history: &History, commit: &str) -> Result<Option<Manifest>, Failure> {
        let read = |bytes: &[u8]| Manifest::parse(&text::decode(bytes).ok()?).ok();
        history.latest_version(commit, &self.path, read)
    }
}

impl Workspace {
    /// The manifest that the caller names, which must exist, or else the usual one, if it does.
    pub(crate) fn policy(&self, named: Option<&Path>) -> Policy {
        if self.in_memory {
            let (path, manifest) = Default::default();
            return Policy { path, manifest, lost: Vec::new(), found: false, problem: None };
        }
        let location = named.map_or_else(|| self.root().join(FILE_NAME), |it| self.locate(it));
        let path = paths::relative(self.root(), &location);
        let mut salvaged = Default::default();
        let (found, read) = match text::read_at_most(&location, MAX_MEBIBYTES) {
            Ok(bytes) => {
                let text = text::decode(&bytes);
                let parsed = text.clone().and_then(|text| Manifest::parse(&text));
                if parsed.is_err() {
                    let text = text.unwrap_or_else(|_| String::from_utf8_lossy(&bytes));
                    salvaged = Manifest::salvage(&text);
                }
                (true, parsed.map_err(|problem| format!("{path} is invalid: {problem}")))
            }
            Err(error)
                if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
            {
                let missing = || format!("{path} is missing; `testwake init` writes one");
                (false, named.map_or_else(|| Ok(Manifest::default()), |_| Err(missing())))
            }
            Err(error) => (true, Err(format!("{path} cannot be read: {error}"))),
        };
        let (problem, (left, lost)) = (read.as_ref().err().cloned(), salvaged);
        Policy { path, manifest: read.unwrap_or(left), lost, found, problem }
    }
}
