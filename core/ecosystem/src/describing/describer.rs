//! What a build system implements.

use testwake_graph::Digest;
use testwake_model::{ChangedFile, OpaqueFile, Result, Widening};
use testwake_project::git::Diff;

/// Reads a build system's graph. An error from [`Self::stamp`] or [`Self::describe`] fails a scan,
/// and makes any selection run everything, with the error as the reason.
pub trait Describer {
    /// Cheap, and different whenever [`Self::describe`] could give something else.
    fn stamp(&self) -> Result<Digest>;

    fn describe(&self) -> Result<BuildGraph>;

    /// How the build tree lags behind the sources. `notes` are the graph's.
    fn staleness(&self, _notes: &[u8]) -> Result<Widening> {
        Ok(Widening::default())
    }

    /// The units that the edges of [`BuildGraph::by_code`] lead to.
    fn describe_code(&self, _notes: &[u8]) -> Result<CodeGraph> {
        Ok(CodeGraph::default())
    }

    /// Whether the build might read a file that its graph lacks. Only tests are watched. With
    /// `by_code`, all that the build has made of the file so far is being compared.
    fn may_build_from(&self, _notes: &[u8], _file: &ChangedFile, _by_code: bool) -> Result<bool> {
        Ok(false)
    }

    /// What a change from `--base` or `--files` does that today's graph cannot show, such as
    /// taking an edge away. Changes since a pass need none of this: the pass keeps its own graph.
    fn consequences(&self, _notes: &[u8], _change: &Change<'_>) -> Result<Widening> {
        Ok(Widening::default())
    }
}

/// Files are named by their path from the root, and all of `path` and `path::*` change with one.
#[derive(Default)]
pub struct BuildGraph {
    pub tests: Vec<String>,
    /// Static edges, dependent first. An id that is no test becomes a unit. A test whose inputs
    /// cannot be established depends on [`testwake_model::ids::ANY_FILE`].
    pub edges: Vec<(String, String)>,
    /// Further paths that the build knows, so that a change to one is no fallback.
    pub known: Vec<String>,
    /// Units that are no file of the tree, such as a compiler's flags, each with a hash. A pass is
    /// stale once one that it reaches differs.
    pub definitions: Vec<(String, u64)>,
    /// Units that stand for something that analysis cannot see through. A selection that reaches one gives its message.
    pub widenings: Vec<(String, String)>,
    /// The files and folders that the build writes, which never count as changes.
    pub outputs: Vec<String>,
    /// The number of source files, and those that could not be analysed.
    pub files: usize,
    pub opaque: Vec<OpaqueFile>,
    /// Whatever the describer wants back later.
    pub notes: Vec<u8>,
    pub by_code: Option<ByCode>,
}

/// The graph again, for a tree that is up to date. Its programs lead to the code that they came out as,
/// and no longer to their sources and flags.
#[derive(Default)]
pub struct ByCode {
    /// A test's edges that a trace replaces go through [`testwake_model::ids::UNTRACED`].
    pub edges: Vec<(String, String)>,
    pub widenings: Vec<(String, String)>,
    /// Different whenever [`Describer::describe_code`] could give something else.
    pub stamp: Digest,
}

/// The functions and data of the built programs.
#[derive(Default)]
pub struct CodeGraph {
    /// Each id once, with its fingerprint.
    pub units: Vec<(String, u64)>,
    /// Static edges, dependent first, by index. A unit's fingerprint changes if it loses one.
    pub edges: Vec<(u32, u32)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ChangeKind {
    Added,
    Deleted,
    /// Or named by `--files`, which does not say how it changed.
    Edited,
}

pub struct Change<'a> {
    pub paths: &'a [(String, ChangeKind)],
    /// Under `--base`, the way to each side's text.
    pub diff: Option<&'a Diff>,
}
