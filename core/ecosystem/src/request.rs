//! What `run` and the gate tell a plugin, in place of the plugin's own options.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use testwake_model::{Error, Result};
use testwake_project::paths::RealPath;
use testwake_project::probes::Environment;

/// The variable that names the request's file, for a runner that takes no such option.
pub const REQUEST_VARIABLE: &str = "TESTWAKE_REQUEST";

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RunnerRequest {
    pub root: PathBuf,
    pub suite: Option<String>,
    /// The folder that the runner is started in.
    pub working_folder: PathBuf,
    /// The number to record the run under; if absent, the plugin takes one of its own.
    pub run: Option<i64>,
    /// The request to select by, as JSON. Only the engine reads it.
    pub select: serde_json::Value,
    /// Tests that run whatever the plugin selects.
    pub tests: Vec<String>,
    pub everything: bool,
    /// Where the plugin keeps its journal.
    pub journal_folder: PathBuf,
}

impl RunnerRequest {
    pub fn read(file: &Path) -> Result<Self> {
        let bytes = std::fs::read(file).map_err(Error::io(file))?;
        serde_json::from_slice(&bytes).map_err(|error| {
            Error::Runner(format!("the plugin and the program are of different versions: {error}"))
        })
    }

    /// The request in this process's environment. A test may start a runner on another project,
    /// which inherits a request that is not for it.
    pub fn in_environment(environment: &Environment) -> Option<Self> {
        let request = Self::read(Path::new(environment.get(REQUEST_VARIABLE)?)).ok()?;
        let here = Path::new(".").real_path().ok()?;
        (request.working_folder.real_path().ok()? == here).then_some(request)
    }
}
