//! What only pytest's process knows. The last run's is stored, for callers outside that process.

use serde::{Deserialize, Serialize};
use testwake_ecosystem::NoSource;
use testwake_graph::Digest;
use testwake_model::Result;
use testwake_project::concealing::Concealer;
use testwake_project::probes::is_steady;
use testwake_project::{Project, Setting};

pub const CONTEXT: Setting = Setting::of_suite("pytest context");

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Context {
    /// The interpreter and platform. Evidence from one says nothing of another.
    pub platform: String,
    /// The hash of the options and plugins that can change an outcome.
    pub options: Digest,
    /// The interpreter's folders for imports, other than the project's own.
    pub search_path: Vec<String>,
    /// Further folders that modules were loaded from.
    pub found_path: Vec<String>,
}

impl Context {
    /// The last run's, with today's values of the variables in its folders. A folder whose variable
    /// is not set is left out, so what was found there counts as changed.
    pub fn load(project: &Project, concealer: &Concealer) -> Result<Self> {
        let stored: Self = project.setting(CONTEXT)?.unwrap_or_default();
        let reveal = |folders: &[String]| {
            folders.iter().filter_map(|folder| concealer.reveal(folder)).collect()
        };
        Ok(Self {
            search_path: reveal(&stored.search_path),
            found_path: reveal(&stored.found_path),
            ..stored
        })
    }

    /// Stores it with markers in place of the values of environment variables.
    pub fn store(&self, project: &Project, concealer: &Concealer) -> Result<()> {
        let conceal = |folders: &[String], is_wanted: &dyn Fn(&str) -> bool| {
            folders.iter().map(|folder| concealer.conceal(folder, 0, is_wanted)).collect()
        };
        let concealed = Self {
            // The interpreter's own folders must be found with no virtual environment active.
            search_path: conceal(&self.search_path, &|name| name.starts_with("PYTHON")),
            found_path: conceal(&self.found_path, &|name| is_steady(name, &NoSource)),
            ..self.clone()
        };
        project.set(CONTEXT, &concealed)
    }

    /// All the folders outside the project's sources that imports are found in.
    pub fn folders(&self) -> Vec<String> {
        let further = self.found_path.iter().filter(|folder| !self.search_path.contains(folder));
        self.search_path.iter().chain(further).cloned().collect()
    }
}
