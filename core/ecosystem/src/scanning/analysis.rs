//! What a scan needs of a language, and what it holds.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use testwake_graph::{Digest, Page};
use testwake_model::{Result, Units};
use testwake_project::Project;
use testwake_project::tree::TreeFile;

/// Analysis has two steps. Extraction reads one file, so its result is cached by content. Linking
/// joins the facts of all files into units and edges. Neither runs the code that it reads.
pub trait Analysis: Sync {
    type Facts: Serialize + DeserializeOwned + Send + Sync;
    /// What recording needs to know of a linked file.
    type Links: Serialize;

    /// Raise it when facts, fingerprints or edges change meaning. Stored scans are then dropped.
    const VERSION: u32;

    /// Whether [`Self::revision`] can succeed.
    const REVISES: bool = false;

    fn is_source(path: &str) -> bool;

    /// The hash of all that linking reads besides the sources.
    fn inputs(&self) -> Digest {
        Digest::default()
    }

    /// Whether the inputs differ from those of `scan` only by new files that its sources cannot
    /// have come upon.
    fn only_adds_files(&self, _project: &Project, _scan: &Scan) -> Result<bool> {
        Ok(false)
    }

    /// Files of one dialect and one content have the same facts.
    fn dialect(_path: &str) -> u8 {
        0
    }

    fn extract(path: &str, bytes: &[u8]) -> Self::Facts;

    /// The facts of a file that is one unit, because of `error`.
    fn opaque(error: String, bytes: &[u8]) -> Self::Facts;

    fn error(facts: &Self::Facts) -> Option<String>;

    fn link(&self, sources: &[(&str, &Self::Facts)]) -> Linked<Self::Links>;

    /// What new facts do to a scan with the same [`Self::inputs`], unless that takes a whole link.
    /// They include those of each source that [is new](SourceFile::is_new).
    fn revision(
        &self,
        _project: &Project,
        _scan: &Scan,
        _edits: &BTreeMap<u32, &Self::Facts>,
    ) -> Result<Option<Revision>> {
        Ok(None)
    }
}

pub struct Linked<L> {
    pub ids: Vec<String>,
    /// Dependent and dependency, as indexes into `ids`.
    pub edges: Vec<(u32, u32)>,
    /// One for each source, in order.
    pub files: Vec<LinkedFile<L>>,
    /// These three are as in [`Scan`].
    pub global_units: Units,
    pub packages: Vec<String>,
    pub index: Option<Page>,
}

pub struct LinkedFile<L> {
    pub units: Units,
    /// As in [`SourceFile`].
    pub notes: Vec<u8>,
    pub links: L,
}

/// What edits do to a scan. Sources go by their place in it.
pub struct Revision {
    pub units: BTreeMap<u32, Units>,
    /// `None` if only fingerprints change.
    pub relinked: Option<Relinked>,
}

pub struct Relinked {
    pub index: Page,
    pub links: Vec<(u32, Page)>,
    /// The ids of dependent and dependency.
    pub added: Vec<(String, String)>,
    pub removed: Vec<(String, String)>,
    pub packages: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SourceFile {
    pub path: String,
    pub content: Digest,
    /// A page of [`Analysis::Facts`].
    pub facts: Digest,
    /// A page of symbols and fingerprints, which snapshots share.
    pub units: Digest,
    /// A page of [`Analysis::Links`].
    pub links: Digest,
    /// What the analysis wants at hand for every file, without loading a page. Mostly empty.
    pub notes: Vec<u8>,
    pub error: Option<String>,
}

impl SourceFile {
    /// Whether it only holds the place of a source that a revision is adding. It has no pages yet.
    pub fn is_new(&self) -> bool {
        self.facts == Digest::default()
    }

    pub fn read_units(&self, project: &Project) -> Result<Units> {
        if self.is_new() { Ok(Units::new()) } else { project.page(self.units) }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Scan {
    /// Sorted by path.
    pub files: Vec<SourceFile>,
    /// The [`Analysis::inputs`] that it was linked with.
    pub inputs: Digest,
    pub layer: Digest,
    /// The ids and fingerprints of units that follow from the sources and belong to no one of them.
    pub global_units: Units,
    /// The installed packages that the sources name.
    pub packages: Vec<String>,
    /// A page with which the analysis can link a few files again.
    pub index: Option<Digest>,
    /// All the project's files, with each source as it was analysed.
    #[serde(skip)]
    pub tree: Vec<TreeFile>,
    /// The edges that a revision has added.
    #[serde(skip)]
    pub further_layer: Option<Digest>,
    /// How many files had to be parsed to bring it up to date.
    #[serde(skip)]
    pub parsed: usize,
    /// A page that keeps all of its pages.
    #[serde(skip)]
    pub page: Digest,
}

impl Scan {
    pub fn file(&self, path: &str) -> Option<&SourceFile> {
        self.place(path).map(|at| &self.files[at as usize])
    }

    pub fn place(&self, path: &str) -> Option<u32> {
        self.files.binary_search_by(|file| file.path.as_str().cmp(path)).ok().map(|at| at as u32)
    }
}
