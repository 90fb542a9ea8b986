//! Which runner and build tree a command is about: as told, as the manifest says, as remembered,
//! or as detected.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde::{Deserialize, Serialize};
use testwake_policy::{Argv, RunnerSettings};
use testwake_scan::python;

use crate::policy::Policy;
use crate::{Error, Result, Runner, Workspace, paths};

pub(crate) const REMEMBERED: &str = "runner";
const USUAL_BUILD_DIR: &str = "build";

/// What marks a runner's build tree, and its project's root.
const BUILD_SYSTEMS: [(Runner, &str, &str); 2] = [
    (Runner::Meson, "meson-private", "meson.build"),
    (Runner::Ctest, "CMakeCache.txt", "CMakeLists.txt"),
];
pub(super) const BAZEL_MARKERS: [&str; 4] =
    ["MODULE.bazel", "REPO.bazel", "WORKSPACE", "WORKSPACE.bazel"];

#[derive(Clone, Debug)]
pub(crate) struct Setup {
    pub kind: Runner,
    pub root: PathBuf,
    /// The build tree of CMake or Meson, from the root. It may not exist.
    pub build_dir: String,
    /// The manifest's settings, with the command line's arguments after its own.
    pub settings: RunnerSettings,
    /// How many of those arguments are the command line's.
    added_args: usize,
}

#[derive(Serialize, Deserialize)]
struct Remembered {
    kind: Runner,
    build_dir: String,
    /// The manifest's runner at the time. Once that changes, this is forgotten.
    manifest: (Option<Runner>, Option<String>),
}

fn stated(policy: &Policy) -> (Option<Runner>, Option<String>) {
    (policy.manifest.runner.kind, policy.manifest.runner.build_dir.clone())
}

impl Setup {
    pub fn with_args(mut self, args: &[String]) -> Self {
        self.settings.args.extend_from_slice(args);
        self.added_args += args.len();
        self
    }

    /// The manifest's arguments alone.
    pub fn usual_args(&self) -> &[String] {
        &self.settings.args[..self.settings.args.len() - self.added_args]
    }

    pub fn usual_settings(&self) -> RunnerSettings {
        RunnerSettings { args: self.usual_args().to_vec(), ..self.settings.clone() }
    }

    pub fn build_tree(&self) -> PathBuf {
        self.root.join(&self.build_dir)
    }

    /// The runner's program, or the manifest's replacement for it, to be started in the root.
    pub fn program(&self, usual: &[&str]) -> Command {
        let usual = || Argv(usual.iter().map(|&it| it.to_owned()).collect());
        self.command(&self.settings.program.clone().unwrap_or_else(usual))
    }

    pub fn command(&self, argv: &Argv) -> Command {
        command_in(&self.root, argv)
    }
}

/// A command of the manifest, whose program may be a path from the root.
pub(crate) fn command_in(root: &Path, argv: &Argv) -> Command {
    let program = Path::new(&argv.0[0]);
    let is_path = program.components().count() > 1;
    let mut command = Command::new(if is_path { root.join(program) } else { program.into() });
    command.args(&argv.0[1..]).current_dir(root);
    command
}

impl Workspace {
    /// The manifest's runner. What is remembered only fills in what the manifest leaves open.
    pub(crate) fn known_setup(&self, policy: &Policy) -> Result<Option<Setup>> {
        let remembered: Option<Remembered> =
            if self.has_store() { self.setting(REMEMBERED)? } else { None };
        let (kind, build_dir) = stated(policy);
        let is_current = |remembered: &Remembered| {
            kind.is_none() && build_dir.is_none() || remembered.manifest == stated(policy)
        };
        let kind = self.stated_runner(policy);
        let agrees = |remembered: &Remembered| match kind {
            Some(kind) => remembered.kind == kind,
            None => build_dir.is_none() || BUILD_SYSTEMS.iter().any(|it| it.0 == remembered.kind),
        };
        Ok(match remembered.filter(is_current).filter(agrees) {
            Some(Remembered { kind, build_dir: folder, .. }) => {
                Some(self.setup_of(policy, kind, build_dir.is_none().then_some(folder)))
            }
            None => kind.map(|kind| self.setup_of(policy, kind, None)),
        })
    }

    fn stated_runner(&self, policy: &Policy) -> Option<Runner> {
        let runner = &policy.manifest.runner;
        runner.kind.or_else(|| self.runner_of_tree(runner.build_dir.as_deref()?))
    }

    /// The known runner, or else a build system whose graph is there to be read. An imported graph
    /// needs neither.
    pub(crate) fn evident_setup(&self, policy: &Policy) -> Result<Option<Setup>> {
        let known = self.known_setup(policy)?;
        if known.is_some() || self.in_memory || self.has_import()? {
            return Ok(known);
        }
        Ok(self.detect_build_system().map(|kind| self.setup_of(policy, kind, None)))
    }

    /// Like [`Self::setup`], but a remembered runner comes after a detected one: which tests a gate
    /// runs must not depend on what last ran on its store.
    pub(crate) fn gate_setup(
        &self,
        policy: &Policy,
        kind: Option<Runner>,
        build_dir: Option<&Path>,
    ) -> Result<Setup> {
        let told = || self.runner_of_tree(&paths::relative(self.root(), &self.locate(build_dir?)));
        let kind = kind.or_else(told).or_else(|| self.stated_runner(policy));
        self.setup(policy, kind.or_else(|| self.detect_runner(policy).ok()), build_dir)
    }

    pub(crate) fn setup(
        &self,
        policy: &Policy,
        kind: Option<Runner>,
        build_dir: Option<&Path>,
    ) -> Result<Setup> {
        self.need_files("scan or run", "import a graph")?;
        let build_dir = build_dir.map(|it| paths::relative(self.root(), &self.locate(it)));
        let known = self.known_setup(policy)?;
        let kind = kind.or_else(|| self.runner_of_tree(build_dir.as_deref()?));
        let kind = match kind.or(known.as_ref().map(|it| it.kind)) {
            Some(kind) => kind,
            None => self.detect_runner(policy)?,
        };
        let build_dir = build_dir.or(known.filter(|it| it.kind == kind).map(|it| it.build_dir));
        Ok(self.setup_of(policy, kind, build_dir))
    }

    /// Makes later commands use this runner, unless the manifest names another.
    pub(crate) fn remember(&self, setup: &Setup, policy: &Policy) -> Result<()> {
        let (kind, build_dir) = (setup.kind, setup.build_dir.clone());
        if self.stated_runner(policy).is_none_or(|stated| stated == kind) {
            self.set(REMEMBERED, &Remembered { kind, build_dir, manifest: stated(policy) })?;
        }
        self.prune_if_due()
    }

    /// What a plugin calls, so that the program then speaks of the same runner.
    pub(crate) fn remember_runner(&self, kind: Runner) -> Result<()> {
        let policy = self.policy(None);
        self.remember(&self.setup_of(&policy, kind, None), &policy)
    }

    fn setup_of(&self, policy: &Policy, kind: Runner, build_dir: Option<String>) -> Setup {
        let mut settings = policy.manifest.runner.clone();
        if settings.kind.is_some_and(|it| it != kind) {
            settings = RunnerSettings { timeout: settings.timeout, ..RunnerSettings::default() };
        }
        let tidied = |it: &String| {
            paths::relative(self.root(), &paths::tidy(&self.root().join(it.replace('\\', "/"))))
        };
        let build_dir = build_dir.or_else(|| settings.build_dir.as_ref().map(tidied));
        let found = || self.build_trees().into_iter().find(|it| it.0 == kind).map(|it| it.1);
        let build_dir = build_dir.or_else(|| (!kind.is_traced()).then(found)?);
        let build_dir = build_dir.unwrap_or_else(|| USUAL_BUILD_DIR.into());
        Setup { kind, root: self.root().to_owned(), build_dir, settings, added_args: 0 }
    }

    fn runner_of_tree(&self, folder: &str) -> Option<Runner> {
        let folder = self.root().join(folder);
        BUILD_SYSTEMS.iter().find(|it| folder.join(it.1).exists()).map(|it| it.0)
    }

    /// The build trees around the current folder, then the usual one, then those near the root.
    fn build_trees(&self) -> Vec<(Runner, String)> {
        let below = |folder: &str| -> Vec<String> {
            let entries = self.root().join(folder).read_dir().into_iter().flatten().flatten();
            let folders = entries.filter(|it| it.path().is_dir());
            let mut names: Vec<_> =
                folders.map(|it| paths::join(folder, &it.file_name().to_string_lossy())).collect();
            names.sort_unstable();
            names
        };
        let around = crate::root::build_tree_around(&self.folder).filter(|it| it.1 == self.root());
        let mut folders = Vec::from_iter(around.map(|it| paths::relative(self.root(), it.0)));
        folders.extend([USUAL_BUILD_DIR, "."].map(str::to_owned));
        folders.extend(below("."));
        folders.extend([USUAL_BUILD_DIR, "out", "out/build"].into_iter().flat_map(below));
        folders.into_iter().filter_map(|it| Some((self.runner_of_tree(&it)?, it))).collect()
    }

    /// CMake or Meson with a build tree, or Bazel.
    fn detect_build_system(&self) -> Option<Runner> {
        let has = |name: &str| self.root().join(name).is_file();
        let own_tree = |kind: &Runner| BUILD_SYSTEMS.iter().any(|it| it.0 == *kind && has(it.2));
        let built = self.build_trees().into_iter().map(|it| it.0).find(own_tree);
        built.or(BAZEL_MARKERS.into_iter().any(has).then_some(Runner::Bazel))
    }

    fn detect_runner(&self, policy: &Policy) -> Result<Runner> {
        let has = |name: &str| self.root().join(name).is_file();
        if let Some(kind) = self.detect_build_system().or_else(|| super::node::detect(self.root()))
        {
            return Ok(kind);
        }
        let unbuilt = BUILD_SYSTEMS.iter().find(|it| has(it.2)).map(|it| it.0);
        // A Python package may have an extension to build, and a C project may test with scripts.
        let is_python =
            unbuilt.is_none() || ["pyproject.toml", "pytest.ini", "setup.py"].into_iter().any(has);
        if is_python && self.paths()?.iter().any(|path| python::is_test_file(path)) {
            return Ok(Runner::Pytest);
        }
        unbuilt.ok_or_else(|| match &policy.problem {
            Some(problem) if policy.found => Error::Runner(format!("no runner is known, and {problem}")),
            _ => Error::Usage(format!(
                "no test runner was found in {}; name one with --runner (pytest, jest, vitest, node, ctest, meson, bazel or command); to only select, an imported graph will do",
                self.root().display()
            )),
        })
    }
}
