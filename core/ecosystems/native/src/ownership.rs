//! Which files are a suite's own, so that other suites need not take them for unknown ones.

use testwake_ecosystem::Setup;
use testwake_ecosystem::describing::StoredGraph;
use testwake_policy::Runner;
use testwake_project::{Project, paths};

use crate::analysis::Dialect;
use crate::detection::{runner_of_tree, runners_of_sources, sources_of_tree};

pub(crate) fn owns(project: &Project, setup: &Setup, path: &str) -> bool {
    let (location, tree) = (paths::tidy(&setup.root.join(path)), paths::tidy(&setup.build_tree()));
    // A build among the sources shares its folder with files of any kind.
    let is_only_a_tree =
        || runner_of_tree(&tree).is_some() && runners_of_sources(&tree).next().is_none();
    let is_among_sources = || {
        let sources = sources_of_tree(&tree).unwrap_or_else(|| setup.working_folder());
        location.starts_with(&sources)
            && runners_of_sources(&sources).any(|kind| kind == setup.kind)
    };
    location.starts_with(&tree) && is_only_a_tree()
        || (Dialect::of(path).is_some() || is_build_file(setup.kind, path)) && is_among_sources()
        || StoredGraph::has_path(project, path)
}

fn is_build_file(kind: Runner, path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    match kind {
        Runner::Meson => ["meson.build", "meson.options", "meson_options.txt"].contains(&name),
        _ => ["CMakeLists.txt", "CMakePresets.json"].contains(&name) || name.ends_with(".cmake"),
    }
}
