//! Joins the facts of all files into units, fingerprints and static edges.

use serde::{Deserialize, Serialize};

use super::{Facts, Project};

pub struct Source<'a> {
    /// Relative to the project's root, with `/`.
    pub path: &'a str,
    pub facts: &'a Facts,
}

#[derive(Default)]
pub struct Linked {
    /// Every unit, and the other files and the packages that units depend on.
    pub ids: Vec<String>,
    /// Dependent and dependency, as indexes into `ids`.
    pub edges: Vec<(u32, u32)>,
    /// One for each source, in order.
    pub files: Vec<LinkedFile>,
    /// The imported packages that are not in the tree, such as `zod` or `@scope/name`, sorted.
    /// Each has the id [`PACKAGE`](super::ids::PACKAGE) and its name.
    pub packages: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct LinkedFile {
    /// Symbols and fingerprints, sorted.
    pub units: Vec<(String, u64)>,
    /// The files of the tree that it is known to import, at once or later, sorted.
    pub imports: Vec<String>,
    /// The packages that it imports, sorted.
    pub packages: Vec<String>,
    /// How the paths start that it may import besides. An empty one stands for any file.
    pub computed: Vec<String>,
}

/// The result depends on the sources, and on every part of `project` but its root.
pub fn link(sources: &[Source<'_>], _project: &Project<'_>) -> Linked {
    Linked { files: vec![LinkedFile::default(); sources.len()], ..Linked::default() }
}

/// Spares linking again after most edits. If `new` differs from `old` in nothing that another unit
/// or an edge depends on, this makes the file's `units` what [`link`] would give, and returns true.
pub fn revise(_old: &Facts, _new: &Facts, _units: &mut [(String, u64)]) -> bool {
    false
}
