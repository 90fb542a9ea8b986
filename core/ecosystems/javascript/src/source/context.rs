//! What only the runner's process knows. That of the last run is stored, so that the program can
//! select without starting the runner.

use std::path::Path;

use serde::{Deserialize, Serialize};
use testwake_graph::Digest;
use testwake_model::Result;
use testwake_policy::Runner;
use testwake_project::Project;
use testwake_project::concealing::Concealer;
use testwake_project::probes::{self, Environment, OwnProbes};

use super::settings;
use crate::analysis::Settings;

/// Stands for the project's root in what is stored, so that a checkout can move.
const ROOT: &str = "<root>";

/// Its layout is part of the store's format.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Context {
    /// The runner, Node's version and the platform. Evidence from one says nothing of another.
    pub platform: String,
    /// The hash of the options that can change an outcome.
    pub options: Digest,
    /// Two lists that the layout has, and that no Node runner fills.
    unused: [Vec<String>; 2],
    /// [`Settings`], as JSON.
    settings: String,
}

/// The root as JSON spells it.
fn in_json(root: &Path) -> String {
    serde_json::Value::from(root.to_string_lossy()).to_string().trim_matches('"').to_owned()
}

impl Context {
    pub fn new(root: &Path, platform: String, options: &str, settings: &Settings) -> Self {
        let root = in_json(root);
        let settings = serde_json::to_string(settings).expect("settings are plain data");
        Self {
            platform,
            options: Digest::of(options.replace(&root, ROOT).as_bytes()),
            unused: Default::default(),
            settings: settings.replace(&root, ROOT),
        }
    }

    /// That of the runner's last run, with this process's values for the variables in it.
    pub fn last(project: &Project, runner: Runner) -> Result<Option<Self>> {
        Ok(project.setting(settings::context(runner))?.map(|stored: Self| {
            let concealer = Concealer::new(project.root(), &project.environment());
            Self {
                settings: concealer.reveal(&stored.settings).unwrap_or(stored.settings),
                ..stored
            }
        }))
    }

    /// Stores it, with the names of variables in place of the paths that they hold.
    pub fn store(
        &self,
        project: &Project,
        runner: Runner,
        environment: &Environment,
        own: &dyn OwnProbes,
    ) -> Result<()> {
        let root = project.root();
        let leads_outside = |name: &str| {
            let value = environment.get(name).map(Path::new);
            value.is_some_and(|path| path.is_absolute() && !path.starts_with(root))
        };
        let is_a_place = |name: &str| probes::is_steady(name, own) && leads_outside(name);
        let settings = Concealer::new(root, environment).conceal(&self.settings, 0, is_a_place);
        project.set(settings::context(runner), &Self { settings, ..self.clone() })
    }

    /// The defaults, if the runner has never run.
    pub fn settings(&self, root: &Path) -> Settings {
        serde_json::from_str(&self.settings.replace(ROOT, &in_json(root))).unwrap_or_default()
    }
}
