//! JavaScript and TypeScript under Jest, Vitest and `node:test`. Internal to testwake: nothing here
//! is a stable API.
//!
//! Each module uses only those in the rows above its own.
//!
//! | Module | Job |
//! |---|---|
//! | [`analysis`] | Source text to units, fingerprints and static edges, with no I/O |
//! | `scripts` | The JavaScript in `recorder/`, which runs inside the tests' processes |
//! | `source` | The graph source: the scan, installed packages, configuration and test files |
//! | `tracer` | What the recorder wrote, as observations |
//! | [`plugin`] | One run of a runner: plan, record, settle |
//! | `detection` | Which runner a folder uses |
//! | `adapter` | Starts each runner for `testwake run` and the gate |

mod adapter;
pub mod analysis;
mod detection;
pub mod plugin;
mod scripts;
mod source;
mod tracer;
mod versions;

use std::path::Path;

use testwake_ecosystem::{Adapter, Detected, Ecosystem, Setup};
use testwake_model::Result;
use testwake_project::{Project, Setting, paths};

pub struct JavaScript;

impl Ecosystem for JavaScript {
    fn adapter(&self, project: Project, setup: Setup) -> Box<dyn Adapter> {
        Box::new(adapter::NodeRunner { project, setup })
    }

    fn detect(&self, project: &Project, folder: &str) -> Result<Option<Detected>> {
        Ok(detection::detect(&paths::tidy(&project.root().join(folder))))
    }

    fn project_top<'f>(&self, folders: &[&'f Path]) -> Option<&'f Path> {
        folders.first().copied().filter(|folder| detection::is_package(folder))
    }

    fn hints_at_project(&self, folder: &Path) -> bool {
        folder.join(source::configuration::MANIFEST).is_file()
    }

    fn merged_settings(&self) -> &'static [Setting] {
        &source::settings::ALL
    }
}
