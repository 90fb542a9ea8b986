//! Where a suite's workspace is. Bazel names files from there, and the core from the project's root.

use std::path::{Path, PathBuf};

use testwake_ecosystem::Setup;
use testwake_ecosystem::describing::BuildGraph;
use testwake_project::paths::{self, RealPath};

const MARKERS: [&str; 4] = ["MODULE.bazel", "REPO.bazel", "WORKSPACE", "WORKSPACE.bazel"];

pub(crate) fn is_workspace(folder: &Path) -> bool {
    MARKERS.iter().any(|name| folder.join(name).is_file())
}

pub(crate) struct Workspace {
    root: PathBuf,
    /// With its links resolved, as Bazel reports it.
    pub folder: PathBuf,
}

impl Workspace {
    pub fn of(setup: &Setup) -> Self {
        let folder = setup.working_folder();
        Self { root: setup.root.clone(), folder: folder.real_path().unwrap_or(folder) }
    }

    pub fn is_root(&self) -> bool {
        self.folder == self.root
    }

    /// A path from the root, as a path from the workspace.
    pub fn own_path(&self, path: &str) -> String {
        paths::relative(&self.folder, &paths::tidy(&self.root.join(path)))
    }

    /// A path from the workspace, as a path from the root.
    pub fn path_from_root(&self, path: &str) -> String {
        paths::relative(&self.root, &paths::tidy(&self.folder.join(path)))
    }

    /// Names a graph's files from the root. Labels, and the units in angle brackets, stay.
    pub fn rebase(&self, graph: &mut BuildGraph) {
        if self.is_root() {
            return;
        }
        let is_path = |id: &str| !(id.contains("//") || id.starts_with('<') && id.ends_with('>'));
        let ends = graph.edges.iter_mut().flat_map(|(from, to)| [from, to]);
        for id in ends.chain(&mut graph.known).chain(&mut graph.outputs).filter(|id| is_path(id)) {
            *id = self.path_from_root(id);
        }
    }
}
