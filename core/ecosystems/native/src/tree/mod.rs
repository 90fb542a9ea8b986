//! The graph of a C or C++ build tree, for CMake and Meson alike.
//!
//! A build system gives its [`Tree`]: steps and tests. From there on nothing knows which it was.

mod backdating;
mod building;
mod by_code;
mod commands;
mod configuring;
mod consequences;
mod disk;
mod graph;
mod linking;
pub(super) mod makefiles;
mod mentions;
pub(super) mod ninja;
mod notes;
mod products;
mod scripts;
mod staleness;
mod steps;
mod test_commands;
mod test_inputs;
mod undeclared;
mod widening;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use testwake_ecosystem::describing::{BuildGraph, Change, CodeGraph, Describer};
use testwake_ecosystem::{BuildSource, GraphSource, Setup};
use testwake_graph::Digest;
use testwake_model::{ChangedFile, Error, Result, Widening};
use testwake_project::tree::Stamp;
use testwake_project::{Project, Setting};

pub(super) use building::build_test_targets;
pub(super) use disk::Disk;
pub(super) use products::Products;
pub(super) use steps::{Steps, Test, Tree, is_shared_library};
pub(super) use test_commands::is_transparent;

use crate::code;
use notes::Notes;

const WATCHED: Setting = Setting::of_suite("native build files and log");

pub(super) trait BuildSystem: Clone + 'static {
    fn project(&self) -> &Project;

    fn setup(&self) -> &Setup;

    /// Which of the tree's configurations is meant, if any was chosen.
    fn configuration(&self) -> Result<Option<String>> {
        Ok(None)
    }

    /// The command that configures the tree again, with the options that it has.
    fn reconfigure(&self) -> Command;

    /// Reads the build tree, and builds nothing.
    fn read(&self, disk: &mut Disk) -> Result<Tree>;
}

/// All that the last description was made from.
#[derive(Default, Serialize, Deserialize)]
struct Watched {
    /// When one of the files was last found to have changed.
    renewed: Option<SystemTime>,
    /// Empty until the description that follows is done.
    files: Vec<(PathBuf, Option<Stamp>)>,
    /// What Ninja's log said. Its stamp changes with every build of a project that has globs.
    log: Digest,
}

struct TreeDescriber<T> {
    system: T,
}

pub(super) fn graph_source(system: &impl BuildSystem) -> Result<Box<dyn GraphSource>> {
    BuildSource::read(system.project(), system.setup(), TreeDescriber { system: system.clone() })
}

impl<T: BuildSystem> Describer for TreeDescriber<T> {
    fn stamp(&self) -> Result<Digest> {
        let project = self.system.project();
        let mut watched: Watched = project.setting(WATCHED)?.unwrap_or_default();
        let root = project.root();
        let holds = |(path, stamp): &(PathBuf, _)| disk::stamp(&root.join(path)) == *stamp;
        let log = ninja::log_digest(&self.system.setup().build_tree());
        if watched.files.is_empty() || log != watched.log || !watched.files.iter().all(holds) {
            watched = Watched { renewed: Some(SystemTime::now()), files: Vec::new(), log };
            project.set(WATCHED, &watched)?;
        }
        Ok(Digest::of_value(&(
            root.to_string_lossy(),
            watched.renewed,
            self.system.configuration()?,
        )))
    }

    fn describe(&self) -> Result<BuildGraph> {
        let (project, setup) = (self.system.project(), self.system.setup());
        let watched: Watched = project.setting(WATCHED)?.unwrap_or_default();
        let mut disk = Disk::new(setup);
        let tree = self.system.read(&mut disk)?;
        let graph = graph::describe(project, setup, &disk, &tree)?;
        project.set(WATCHED, &Watched { files: disk.into_watched(), ..watched })?;
        Ok(graph)
    }

    fn staleness(&self, notes: &[u8]) -> Result<Widening> {
        Ok(Notes::decode(notes)?.staleness(self.system.setup()))
    }

    fn describe_code(&self, notes: &[u8]) -> Result<CodeGraph> {
        let images = Notes::decode(notes)?.images;
        Ok(code::join(&images, &images.load(self.system.project())?))
    }

    fn may_build_from(&self, notes: &[u8], file: &ChangedFile, by_code: bool) -> Result<bool> {
        Ok(Notes::decode(notes)?.may_build_from(self.system.project().root(), file, by_code))
    }

    fn consequences(&self, notes: &[u8], change: &Change<'_>) -> Result<Widening> {
        Notes::decode(notes)?.consequences(self.system.project().root(), change)
    }
}

pub(super) fn not_configured(setup: &Setup, system: &str) -> Error {
    Error::Runner(format!(
        "{} is not a configured {system} build tree; build it with `testwake run`, or name the right one with --build-dir",
        setup.build_dir
    ))
}

pub(super) fn parse_json<T: serde::de::DeserializeOwned>(name: &Path, bytes: &[u8]) -> Result<T> {
    serde_json::from_str(&String::from_utf8_lossy(bytes))
        .map_err(|error| Error::Runner(format!("cannot understand {}: {error}", name.display())))
}

/// Whether a file is there, and may be started.
pub(super) fn is_program(path: &Path) -> bool {
    path.metadata().is_ok_and(|metadata| {
        metadata.is_file() && (cfg!(not(unix)) || Stamp::of(&metadata).executable)
    })
}

pub(super) fn on_path(program: &str) -> Option<PathBuf> {
    let folders = std::env::var_os("PATH")?;
    let name = [program, std::env::consts::EXE_SUFFIX].concat();
    std::env::split_paths(&folders).map(|folder| folder.join(&name)).find(|path| is_program(path))
}
