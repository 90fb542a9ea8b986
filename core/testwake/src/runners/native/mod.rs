//! The graph of a C or C++ build tree, for CMake and Meson alike.
//!
//! A build system gives its [`Tree`]: steps and tests. From there on nothing knows which it was.

mod building;
mod commands;
mod consequences;
mod disk;
mod doubts;
mod graph;
mod linking;
pub(super) mod makefiles;
mod mentions;
pub(super) mod ninja;
mod notes;
mod scripts;
mod staleness;
mod test_commands;
mod test_inputs;
mod tree;

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use testwake_graph::Digest;

pub(super) use building::build_test_targets;
pub(super) use disk::Disk;
pub(super) use tree::{Steps, Test, Tree};

use super::{BuildGraph, Change, Describer, Setup, Widening};
use crate::results::run_number;
use crate::sources::tree::Stamp;
use crate::{Error, Result, Workspace};
use notes::Notes;

const WATCHED: &str = "native build files";

pub(super) trait BuildSystem {
    fn workspace(&self) -> &Workspace;

    fn setup(&self) -> &Setup;

    /// Which of the tree's configurations is meant, if any was chosen.
    fn configuration(&self) -> Result<Option<String>> {
        Ok(None)
    }

    /// Reads the build tree, and builds nothing.
    fn read(&self, disk: &mut Disk) -> Result<Tree>;
}

/// All that the last description was made from.
#[derive(Default, Serialize, Deserialize)]
struct Watched {
    /// A new number whenever one of the files changes.
    generation: i64,
    /// Empty until the description of this generation is done.
    files: Vec<(PathBuf, Option<Stamp>)>,
}

impl<T: BuildSystem> Describer for T {
    fn stamp(&self) -> Result<Digest> {
        let mut watched: Watched = self.workspace().setting(WATCHED)?.unwrap_or_default();
        let root = self.workspace().root();
        let holds = |(path, stamp): &(PathBuf, _)| disk::stamp(&root.join(path)) == *stamp;
        if watched.files.is_empty() || !watched.files.iter().all(holds) {
            watched = Watched { generation: run_number(), files: Vec::new() };
            self.workspace().set(WATCHED, &watched)?;
        }
        Ok(Digest::of_value(&(root.to_string_lossy(), watched.generation, self.configuration()?)))
    }

    fn describe(&self) -> Result<BuildGraph> {
        let workspace = self.workspace();
        let watched: Watched = workspace.setting(WATCHED)?.unwrap_or_default();
        let mut disk = Disk::new(self.setup());
        let tree = self.read(&mut disk)?;
        let graph = graph::describe(workspace, self.setup(), &disk, &tree)?;
        workspace.set(WATCHED, &Watched { files: disk.into_watched(), ..watched })?;
        Ok(graph)
    }

    fn staleness(&self, notes: &[u8]) -> Result<Widening> {
        Ok(Notes::decode(notes)?.staleness(self.setup()))
    }

    fn consequences(&self, notes: &[u8], change: &Change<'_>) -> Result<Widening> {
        Notes::decode(notes)?.consequences(&self.setup().root, change)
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
    path.metadata().is_ok_and(|it| it.is_file() && (cfg!(not(unix)) || Stamp::of(&it).executable))
}

pub(super) fn on_path(program: &str) -> Option<PathBuf> {
    let folders = std::env::var_os("PATH")?;
    let name = [program, std::env::consts::EXE_SUFFIX].concat();
    std::env::split_paths(&folders).map(|it| it.join(&name)).find(|it| is_program(it))
}
