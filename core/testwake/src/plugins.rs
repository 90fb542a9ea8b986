//! The private interface between the core and the plugins of the Python and npm packages. They ship
//! together, so it is no stable API.

use std::path::Path;

use testwake_ecosystem::RunnerRequest;
use testwake_ecosystem::plugin::{Host, Location, PluginOptions, RunId, Session};
pub use testwake_ecosystem::reconciling::{Event, Journal};
pub use testwake_ecosystem_javascript::plugin as node;
pub use testwake_ecosystem_python::plugin as pytest;
use testwake_engine::plugin::{PluginSession, Task};
use testwake_engine::policy::Policy;
use testwake_model::Result;
use testwake_policy::{Runner, RunnerSettings};
use testwake_project::{Project, paths};

use crate::setups::Setups;
use crate::suites::{self, Suite};
use crate::{pruning, root};

/// What a plugin connects to.
pub struct Core;

impl Host for Core {
    fn store_failure(&self, run: &RunId, test: &str) -> Result<()> {
        testwake_engine::settling::store_failure(
            &Project::open(&run.root)?,
            &run.platform,
            run.number,
            test,
        )
    }

    fn connect(
        &self,
        runner: Runner,
        location: Location,
        options: PluginOptions,
        request: Option<RunnerRequest>,
    ) -> Result<Box<dyn Session>> {
        crate::logging::start();
        let (Location::Root(folder) | Location::Around(folder)) = &location;
        let folder = paths::real_folder(folder)?;
        let root = match (&request, location) {
            (Some(request), _) => request.root.clone(),
            (None, Location::Root(_)) => folder.clone(),
            (None, Location::Around(_)) => root::find(&folder),
        };
        let (project, is_requested) = (Project::open(&root)?, request.is_some());
        let task = Task::new(options, request)?;
        let policy = Policy::read(&project, task.select.manifest.as_deref());
        let name = match &task.select.suite {
            // The gate may follow another version of the manifest than the one on disk.
            name if is_requested => name.clone(),
            Some(name) => suites::check_name(&policy, name).map(|()| Some(name.clone()))?,
            None => nearest_suite(&project, &policy, runner, &folder),
        };
        let project = project.for_suite(name.as_deref());
        let setup =
            Setups { project: &project, policy: &policy, settings: &policy.manifest.runner }
                .of(runner, None);
        let suite = Suite::with_setup(project, &policy, Some(setup));
        let session =
            PluginSession::new(suite.project.clone(), suite.policy.clone(), runner, task)?;
        if !is_requested {
            // So that the program then speaks of the same runner. A store that fails is reported when
            // the run begins.
            let _ = suite.remember().and_then(|()| pruning::prune_if_due(&suite.project));
        }
        Ok(Box::new(session))
    }
}

/// Of the manifest's suites for this runner, the first of those whose folder is nearest above `folder`.
fn nearest_suite(
    project: &Project,
    policy: &Policy,
    runner: Runner,
    folder: &Path,
) -> Option<String> {
    let distance = |settings: &RunnerSettings| {
        let own = paths::tidy(&project.root().join(settings.dir.as_deref().unwrap_or(".")));
        folder.ancestors().position(|above| above == own).unwrap_or(usize::MAX)
    };
    let of_runner = policy.manifest.suites.iter().filter(|settings| settings.kind == Some(runner));
    of_runner.min_by_key(|settings| distance(settings))?.suite_name().map(str::to_owned)
}
