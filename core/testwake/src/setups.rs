//! Which runner and build tree a suite has: as told, as the manifest says, as remembered, or as detected.

use std::path::Path;

use serde::{Deserialize, Serialize};
use testwake_ecosystem::{Certainty, Detected, Ecosystem, Setup};
use testwake_engine::policy::Policy;
use testwake_model::{Error, Result};
use testwake_policy::{Runner, RunnerSettings};
use testwake_project::{Project, Setting, paths};

use crate::ecosystems;

pub const REMEMBERED: Setting = Setting::of_project("runner");

#[derive(Serialize, Deserialize)]
struct Remembered {
    kind: Runner,
    build_dir: String,
    /// The manifest's runner at the time. Once that changes, this is forgotten.
    manifest: (Option<Runner>, Option<String>),
}

/// What each ecosystem makes of a folder, surest first.
pub fn detect_in(project: &Project, folder: &str) -> Result<Vec<Detected>> {
    let mut found = Vec::new();
    for ecosystem in ecosystems::all() {
        found.extend(ecosystem.detect(project, folder)?);
    }
    found.sort_by_key(|detected| detected.certainty);
    Ok(found)
}

/// Works out the setup of one entry of a manifest: its `runner`, or one of its `suites`.
pub struct Setups<'a> {
    pub project: &'a Project,
    pub policy: &'a Policy,
    pub settings: &'a RunnerSettings,
}

impl Setups<'_> {
    fn stated(&self) -> (Option<Runner>, Option<String>) {
        let RunnerSettings { kind, build_dir, args, .. } = self.settings;
        let named = |it: &dyn Ecosystem| it.build_dir_named_by(self.project, &self.folder(), args);
        (*kind, build_dir.clone().or_else(|| ecosystems::all().find_map(named)))
    }

    fn runner_of_tree(&self, build_dir: &str) -> Option<Runner> {
        ecosystems::all().find_map(|it| it.runner_of_tree(&self.project.root().join(build_dir)))
    }

    pub fn stated_runner(&self) -> Option<Runner> {
        self.settings.kind.or_else(|| self.runner_of_tree(self.settings.build_dir.as_deref()?))
    }

    fn tidied(&self, path: &str) -> String {
        let root = self.project.root();
        paths::relative(root, &paths::tidy(&root.join(path.replace('\\', "/"))))
    }

    fn folder(&self) -> String {
        self.tidied(self.settings.dir.as_deref().unwrap_or("."))
    }

    pub fn of(&self, kind: Runner, build_dir: Option<String>) -> Setup {
        let (mut settings, (_, mut stated)) = (self.settings.clone(), self.stated());
        if settings.kind.is_some_and(|stated| stated != kind) {
            stated = None;
            settings = RunnerSettings { timeout: settings.timeout, ..RunnerSettings::default() };
        }
        let folder = self.tidied(settings.dir.as_deref().unwrap_or("."));
        let build_dir = (build_dir.or_else(|| stated.map(|it| self.tidied(&it))))
            .or_else(|| ecosystems::of(kind).build_dir(self.project, kind, &folder));
        Setup::new(kind, self.project.root(), folder, build_dir, settings)
    }

    /// The manifest's runner. What is remembered only fills in what the manifest leaves open.
    pub fn known(&self) -> Result<Option<Setup>> {
        let can_remember = self.project.has_store() && self.project.suite().is_none();
        let remembered: Option<Remembered> =
            if can_remember { self.project.setting(REMEMBERED)? } else { None };
        let (kind, build_dir) = (self.stated_runner(), self.stated().1);
        let is_current =
            |it: &Remembered| self.stated() == (None, None) || it.manifest == self.stated();
        let has_tree = |kind| ecosystems::of(kind).build_dir(self.project, kind, ".").is_some();
        let agrees = |it: &Remembered| match kind {
            Some(kind) => it.kind == kind,
            None => build_dir.is_none() || has_tree(it.kind),
        };
        Ok(match remembered.filter(is_current).filter(agrees) {
            Some(it) => Some(self.of(it.kind, build_dir.is_none().then_some(it.build_dir))),
            None => kind.map(|kind| self.of(kind, None)),
        })
    }

    /// The known runner, or else a build system whose graph is there to be read. An imported graph
    /// needs neither.
    pub fn evident(&self) -> Result<Option<Setup>> {
        let known = self.known()?;
        if known.is_some()
            || self.project.is_in_memory()
            || self.project.imported_layer()?.is_some()
        {
            return Ok(known);
        }
        let detected = detect_in(self.project, &self.folder())?.into_iter().next();
        Ok(detected.filter(|it| it.certainty == Certainty::Ready).map(|it| self.of(it.kind, None)))
    }

    /// The runner that the caller names, or else the known one, or else the one that is detected.
    pub fn required(&self, kind: Option<Runner>, build_dir: Option<&Path>) -> Result<Setup> {
        self.project.need_files("scan or run", "import a graph")?;
        let build_dir =
            build_dir.map(|it| paths::relative(self.project.root(), &self.project.locate(it)));
        let known = self.known()?;
        let kind = kind.or_else(|| self.runner_of_tree(build_dir.as_deref()?));
        let kind = kind.or(known.as_ref().map(|it| it.kind)).map_or_else(|| self.detect(), Ok)?;
        Ok(self.of(kind, build_dir.or(known.filter(|it| it.kind == kind).map(|it| it.build_dir))))
    }

    /// Like [`Self::required`], but a remembered runner comes after a detected one: which tests a gate
    /// runs must not depend on what last ran on its store.
    pub fn reviewed(&self, kind: Option<Runner>, build_dir: Option<&Path>) -> Result<Setup> {
        let told = || {
            self.runner_of_tree(&paths::relative(
                self.project.root(),
                &self.project.locate(build_dir?),
            ))
        };
        let kind = kind.or_else(told).or_else(|| self.stated_runner());
        self.required(kind.or_else(|| self.detect().ok()), build_dir)
    }

    /// Makes later commands use this runner, unless the manifest names another or has suites.
    pub fn remember(&self, setup: &Setup) -> Result<()> {
        if !self.policy.manifest.suites.is_empty()
            || self.stated_runner().is_some_and(|it| it != setup.kind)
        {
            return Ok(());
        }
        let (kind, build_dir) = (setup.kind, setup.build_dir.clone());
        self.project.set(REMEMBERED, &Remembered { kind, build_dir, manifest: self.stated() })
    }

    fn detect(&self) -> Result<Runner> {
        let folder = self.folder();
        let detected = detect_in(self.project, &folder)?.into_iter().next();
        detected.map(|it| it.kind).ok_or_else(|| match &self.policy.problem {
            Some(problem) if self.policy.found => Error::Runner(format!("no runner is known, and {problem}")),
            _ => Error::Usage(format!(
                "no test runner was found in {}; name one with --runner ({}); to only select, an imported graph will do",
                paths::tidy(&self.project.root().join(folder)).display(),
                Runner::choices()
            )),
        })
    }
}
