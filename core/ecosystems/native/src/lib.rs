//! C and C++ under CMake and Meson. Internal to testwake: nothing here is a stable API.
//!
//! | Module | Job |
//! |---|---|
//! | `ctest`, `meson` | The two adapters: each reads its own build tree, builds it and runs its tests |
//! | `tree` | Turns the steps and tests of either tree into a graph |
//! | `code` | Joins the functions of the built programs and libraries into a graph |
//! | `analysis` | Reads object files and source text |
//! | `watching`, `tracing` | Tells the tests' processes apart, what each used, and which functions it entered |
//! | `detection` | Finds projects and their build trees |
//! | `presets` | Reads CMake's presets |
//! | `ownership` | Which files are a suite's own |

mod analysis;
mod code;
mod ctest;
mod detection;
mod meson;
mod ownership;
mod presets;
mod tracing;
mod tree;
mod watching;

use std::path::{Path, PathBuf};

use testwake_ecosystem::{Adapter, Detected, Ecosystem, Setup};
use testwake_model::Result;
use testwake_policy::Runner;
use testwake_project::Project;

pub struct Native;

impl Ecosystem for Native {
    fn adapter(&self, project: Project, setup: Setup) -> Box<dyn Adapter> {
        match setup.kind {
            Runner::Meson => Box::new(meson::Meson { project, setup }),
            _ => Box::new(ctest::Ctest { project, setup }),
        }
    }

    fn detect(&self, project: &Project, folder: &str) -> Result<Option<Detected>> {
        Ok(detection::detect(project, folder))
    }

    fn project_top<'f>(&self, folders: &[&'f Path]) -> Option<&'f Path> {
        detection::project_top(folders)
    }

    fn hints_at_project(&self, folder: &Path) -> bool {
        detection::runners_of_sources(folder).next().is_some()
    }

    fn runner_of_tree(&self, folder: &Path) -> Option<Runner> {
        detection::runner_of_tree(folder)
    }

    fn sources_of_tree(&self, folder: &Path) -> Option<PathBuf> {
        detection::sources_of_tree(folder)
    }

    fn build_dir(&self, project: &Project, kind: Runner, folder: &str) -> Option<String> {
        Some(detection::build_dir(project, kind, folder))
    }

    fn build_dir_named_by(
        &self,
        project: &Project,
        folder: &str,
        arguments: &[String],
    ) -> Option<String> {
        let tree = ctest::tree_of_preset(&project.root().join(folder), arguments)?;
        Some(testwake_project::paths::relative(project.root(), &tree))
    }
}
