//! A snapshot is what a pass stands on. Its pages are part of the store's format.

use serde::{Deserialize, Serialize};
use testwake_ecosystem::declared_platform;
use testwake_ecosystem::describing::BuiltCode;
use testwake_graph::{Digest, Page};
use testwake_model::Result;
use testwake_project::Project;
use testwake_project::probes::Salt;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileEntry {
    pub path: String,
    pub content: Digest,
    pub executable: bool,
    /// The page of a source's symbols.
    pub units: Option<Digest>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Snapshot {
    /// A page of sorted [`FileEntry`]s.
    pub files: Digest,
    pub salt: Salt,
    /// The inputs outside the tree that tests use, with salted hashes, sorted.
    pub probes: Vec<(String, u64)>,
    /// The roots of the imported layer and the build's. A change can take their edges away.
    pub layers: Vec<Digest>,
    /// A page of the build's sorted definitions.
    pub definitions: Option<Digest>,
    /// Files and units whose state during the run nobody knows.
    pub uncertain_files: Vec<String>,
    pub uncertain_units: Vec<String>,
    /// What the build's programs came out as.
    pub code: Option<BuiltCode>,
    /// Whether `files` has format 1's layout for declared tests, whose entries lack `units`.
    #[serde(skip)]
    pub(crate) has_short_entries: bool,
}

/// Starts a snapshot's page. The two layouts of format 1 start with a hash.
const MARK: Digest = Digest([0; 16]);

impl Snapshot {
    pub fn page(&self) -> Page {
        let children = self.layers.iter().copied().chain(self.definitions).chain([self.files]);
        let code = self.code.iter().flat_map(|code| [code.layer, code.fingerprints]);
        Page::encode(&(MARK, self), children.chain(code).collect())
    }

    /// Reads a snapshot of the evidence under the key `platform`.
    pub fn load(project: &Project, platform: &str, digest: Digest) -> Result<Self> {
        if project.page::<Digest>(digest)? == MARK {
            return Ok(project.page::<(Digest, Self)>(digest)?.1);
        }
        // Format 1 had one layout for declared tests, and another for traced ones.
        let kind = |key: &str| key.split(' ').next().map(str::to_owned);
        Ok(if kind(platform) == kind(&declared_platform()) {
            let (files, layers, definitions, uncertain_files, uncertain_units) =
                project.page(digest)?;
            let has_short_entries = true;
            Self {
                files,
                layers,
                definitions,
                uncertain_files,
                uncertain_units,
                has_short_entries,
                ..Self::default()
            }
        } else {
            let (files, salt, probes, uncertain_files) = project.page(digest)?;
            Self { files, salt, probes, uncertain_files, ..Self::default() }
        })
    }

    pub fn entries(&self, project: &Project) -> Result<Vec<FileEntry>> {
        if !self.has_short_entries {
            return project.page(self.files);
        }
        let entry =
            |(path, content, executable)| FileEntry { path, content, executable, units: None };
        Ok(project
            .page::<Vec<(String, Digest, bool)>>(self.files)?
            .into_iter()
            .map(entry)
            .collect())
    }
}
