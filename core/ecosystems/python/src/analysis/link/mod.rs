//! Joins the facts of all files into units, fingerprints and static edges.
//!
//! Two rules keep a diff of fingerprints complete on today's edges alone. A lookup that finds
//! nothing has an edge to the absent name, so a deleted or newly shadowing binding is reached. And
//! whatever else can take an edge away (a module that moved, a writer that left) is mixed into the
//! fingerprint of the unit that had the edge.

mod classes;
mod loading;
mod modules;
mod program;
mod references;
mod resolve;
mod state;
mod units;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::facts::Facts;
use program::Program;
use units::Units;

pub struct Source<'a> {
    /// Relative to the project's root, with `/`.
    pub path: &'a str,
    pub facts: &'a Facts,
}

#[derive(Default)]
pub struct Linked {
    /// Every unit, and every absent name that a unit depends on.
    pub ids: Vec<String>,
    /// Dependent and dependency, as indexes into `ids`.
    pub edges: Vec<(u32, u32)>,
    /// One for each source, in order.
    pub files: Vec<LinkedFile>,
    /// The fingerprint of [`ids::HOOKS`](super::ids::HOOKS).
    pub hooks: u64,
    /// The top-level modules that are imported and could be installed ones, sorted.
    pub packages: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct LinkedFile {
    /// Symbols and fingerprints, sorted.
    pub units: Vec<(String, u64)>,
    pub watches: Vec<Watch>,
    pub loading: Loading,
    /// For each function that may change a binding, the ids of those bindings.
    pub writers: Vec<(String, Vec<String>)>,
    /// The functions that change something outside the project, other than a framework.
    pub escaping: Vec<String>,
    /// Its bindings that something writes to, each of which has an `(initial)` unit too.
    pub written: Vec<String>,
    /// The files that its import statements are known to load.
    pub imports: Vec<String>,
    /// Those that importing it loads at once, and its package.
    pub loads: Vec<String>,
}

/// What importing a test file does to the tests of other files.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Loading {
    #[default]
    Private,
    /// It changes a binding of another module, or a framework, whose users have edges to that statement.
    ChangesModules,
    /// It changes something outside the project, such as a variable, which any test may notice.
    ChangesProcess,
}

/// A function whose calls a tracer must delimit, because what runs during one may be kept for
/// later tests.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Watch {
    /// The first line of its code object.
    pub line: u32,
    pub kind: WatchKind,
    /// For `Lazy` and `Kept`, the objects that keep the result: dotted paths from its parameters,
    /// with spaces between.
    pub holder: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WatchKind {
    /// It keeps its result where any test can find it.
    Shared,
    /// So does a decorator for it.
    Memoized,
    /// It is such a decorator's wrapper: what runs in a `Memoized` call is that function's alone.
    Wrapper,
    /// It keeps its result on an object, which matters if another test calls it on the same one.
    Lazy,
    /// It keeps its result on an object and is not called again, which matters if the object
    /// outlives the test.
    Kept,
}

pub fn link(sources: &[Source<'_>]) -> Linked {
    let program = Program::new(sources);
    let links: Vec<_> =
        (0..sources.len() as u32).into_par_iter().map(|file| program.file_links(file)).collect();
    let mut units = Units::new(&program);
    let mut files = vec![LinkedFile::default(); sources.len()];
    let reach = state::Reach::new(&program, &links);
    let effects = loading::effects(&program, &links, &reach);
    units.add_pieces(&links);
    loading::add_units(&program, &links, &effects, &reach, &mut units, &mut files);
    classes::add_subclass_units(&program, &links, &mut units);
    state::add_writes(&program, &links, &reach, &mut units, &mut files);
    units.give_frameworks_to_functions();
    Linked { hooks: loading::hooks(&program, &files), ..units.finish(files) }
}
