//! Detects pytest, and starts it. Its plugin then selects and records.

use std::ffi::OsString;
use std::path::Path;

use testwake_ecosystem::scanning::{Analysis, last_scan};
use testwake_ecosystem::{
    Adapter, Certainty, Detected, Ecosystem, GraphSource, Job, Ran, Setup, Stored,
};
use testwake_model::Result;
use testwake_policy::Runner;
use testwake_project::concealing::Concealer;
use testwake_project::{Project, Setting, paths, tree};

use crate::analysis::is_test_file;
use crate::context::{CONTEXT, Context};
use crate::discovery::{UNCOLLECTED, is_within};
use crate::scanning::PythonAnalysis;
use crate::source::PythonSource;

/// Files that only the top of a Python project has.
const MARKERS: [&str; 3] = ["pyproject.toml", "pytest.ini", "setup.py"];
/// Files that mark a project's top too, and that a project in another language may have for its linters.
const SHARED_MARKERS: [&str; 2] = ["setup.cfg", "tox.ini"];

fn markers() -> impl Iterator<Item = &'static str> {
    MARKERS.into_iter().chain(SHARED_MARKERS)
}

/// The ecosystem of Python and pytest.
pub struct Python;

impl Ecosystem for Python {
    fn adapter(&self, project: Project, setup: Setup) -> Box<dyn Adapter> {
        Box::new(Pytest { project, setup })
    }

    fn detect(&self, project: &Project, folder: &str) -> Result<Option<Detected>> {
        let files = tree::paths(project)?;
        let has_tests = files.iter().any(|path| is_test_file(path) && is_within(folder, path));
        // A Python package may have an extension to build, and a C project may test with scripts.
        let is_marked = MARKERS.iter().any(|name| project.root().join(folder).join(name).is_file());
        let certainty = if is_marked { Certainty::Likely } else { Certainty::Possible };
        Ok(has_tests.then(|| Detected::new(Runner::Pytest, certainty)))
    }

    fn project_top<'f>(&self, folders: &[&'f Path]) -> Option<&'f Path> {
        folders.first().copied().filter(|folder| markers().any(|name| folder.join(name).is_file()))
    }

    fn read_only_variables(&self) -> &'static [(&'static str, &'static str)] {
        &[("PYTHONDONTWRITEBYTECODE", "1")]
    }

    fn merged_settings(&self) -> &'static [Setting] {
        &[CONTEXT, UNCOLLECTED]
    }
}

struct Pytest {
    project: Project,
    setup: Setup,
}

impl Adapter for Pytest {
    fn graph_source(&self) -> Result<Box<dyn GraphSource>> {
        let concealer = Concealer::new(self.project.root(), &self.project.environment());
        let context = Context::load(&self.project, &concealer)?;
        Ok(Box::new(PythonSource::read(&self.project, &self.setup.folder, context)?))
    }

    fn stored(&self) -> Result<Stored> {
        let context: Option<Context> = self.project.setting(CONTEXT)?;
        let scan = last_scan::<PythonAnalysis>(&self.project, Runner::Pytest.as_str())?;
        Ok(Stored {
            platform: context.map(|context| context.platform),
            layer: scan.map(|scan| scan.layer),
        })
    }

    fn owns(&self, path: &str) -> bool {
        let folder = &self.setup.folder;
        PythonAnalysis::is_source(path) && is_within(folder, path)
            || markers().any(|name| path == paths::join(folder, name))
    }

    fn run(&self, job: &Job<'_>) -> Result<Ran> {
        // An option gets through a wrapper that filters the environment, as tox does.
        let mut request = OsString::from("--testwake-request=");
        request.push(job.write_request()?);
        let mut command = self.setup.program(&["pytest"]);
        command.arg("--testwake").arg(request);
        // In a subfolder pytest finds its own rootdir, which is what `testpaths` are relative to.
        if self.setup.folder == "." {
            command.arg("--rootdir").arg(self.project.root());
        }
        command.args(&self.setup.settings.args).args(job.all_output.then_some("-rA"));
        Ok(job.read_journal(job.console.run(&mut command)?))
    }

    fn run_plain(&self, job: &Job<'_>) -> Result<Ran> {
        let mut command = self.setup.program(&["pytest"]);
        if self.setup.folder == "." {
            command.arg("--rootdir").arg(self.project.root());
        }
        command.args(&self.setup.settings.args);
        crate::plain::run(command, &self.setup.folder, job)
    }

    fn has_plugin(&self) -> bool {
        true
    }
}
