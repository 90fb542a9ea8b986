//! A scan of a project's sources, kept in the store so that only what is edited is analysed again.
//!
//! A language implements [`Analysis`]. [`scan`] gives the [`Scan`] of a tree, [`changed_between`]
//! compares two git revisions, and [`Naming`] finds the units that a trace stands for.

mod analysis;
mod comparing;
mod linking;
mod naming;
mod revising;

use testwake_model::Result;
use testwake_project::Project;
use testwake_project::tree::TreeFile;

pub use analysis::{Analysis, Linked, LinkedFile, Relinked, Revision, Scan, SourceFile};
pub use comparing::{Texts, changed_between};
pub use linking::{last_scan, link_tree};
pub use naming::{Naming, Source};

/// The scan of `tree`, for the runner that is called `runner`.
pub fn scan<A: Analysis>(
    project: &Project,
    runner: &str,
    analysis: &A,
    mut tree: Vec<TreeFile>,
) -> Result<Scan> {
    let mut sources = linking::sources_in::<A>(&mut tree);
    let (mut last, inputs) = (last_scan::<A>(project, runner)?, analysis.inputs());
    if let Some(scan) = &mut last
        && (scan.inputs == inputs || analysis.only_adds_files(project, scan)?)
        && revising::make_room::<A>(scan, &sources)
        && revising::revise(project, runner, analysis, scan, &mut sources)?
    {
        return Ok(Scan { tree, inputs, ..std::mem::take(scan) });
    }
    link_tree(project, runner, analysis, tree, last.as_ref())
}
