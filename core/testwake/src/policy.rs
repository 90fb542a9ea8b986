//! Finds and reads the manifest.

use std::io::ErrorKind;
use std::path::Path;

use testwake_policy::{FILE_NAME, Manifest};

use crate::{Workspace, paths, text};

const MAX_MEBIBYTES: u64 = 64;

#[derive(Clone)]
pub(crate) struct Policy {
    /// The manifest's path from the root, whether or not it is there.
    pub path: String,
    /// An empty one if there is none, or if it is invalid.
    pub manifest: Manifest,
    pub found: bool,
    /// Why it cannot be trusted. Everything then runs.
    pub problem: Option<String>,
}

impl Workspace {
    /// The manifest that the caller names, which must exist, or else the usual one, if it does.
    pub(crate) fn policy(&self, named: Option<&Path>) -> Policy {
        if self.in_memory {
            let (path, manifest) = Default::default();
            return Policy { path, manifest, found: false, problem: None };
        }
        let location = named.map_or_else(|| self.root().join(FILE_NAME), |it| self.locate(it));
        let path = paths::relative(self.root(), &location);
        let (found, read) = match text::read_at_most(&location, MAX_MEBIBYTES) {
            Ok(bytes) => {
                let parsed = text::decode(&bytes).and_then(|text| Manifest::parse(&text));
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
        match read {
            Ok(manifest) => Policy { path, manifest, found, problem: None },
            Err(it) => Policy { path, manifest: Manifest::default(), found, problem: Some(it) },
        }
    }
}
