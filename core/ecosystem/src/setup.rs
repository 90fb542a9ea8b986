//! How one suite's runner is called.

use std::path::{Path, PathBuf};
use std::process::Command;

use testwake_policy::{Argv, Runner, RunnerSettings};
use testwake_project::{Variables, paths};

#[derive(Clone, Debug)]
pub struct Setup {
    pub kind: Runner,
    pub root: PathBuf,
    /// Where the runner is started, from the root; "." for the root itself. Ids are from the root
    /// all the same.
    pub folder: String,
    /// The build tree, from the root, for a runner that has one. It may not exist.
    pub build_dir: String,
    /// The manifest's settings, with the command line's arguments after its own.
    pub settings: RunnerSettings,
    /// How many of those arguments are the command line's.
    added_args: usize,
    /// Changes to the environment of its commands.
    pub variables: Variables,
}

impl Setup {
    pub fn new(
        kind: Runner,
        root: &Path,
        folder: String,
        build_dir: Option<String>,
        settings: RunnerSettings,
    ) -> Self {
        let build_dir = build_dir.unwrap_or_else(|| paths::join(&folder, "build"));
        let variables = Variables::default();
        Self { kind, root: root.to_owned(), folder, build_dir, settings, added_args: 0, variables }
    }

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

    pub fn working_folder(&self) -> PathBuf {
        paths::tidy(&self.root.join(&self.folder))
    }

    pub fn build_tree(&self) -> PathBuf {
        self.root.join(&self.build_dir)
    }

    /// The runner's program, or the manifest's replacement for it.
    pub fn program(&self, usual: &[&str]) -> Command {
        let usual = || Argv(usual.iter().map(|&word| word.to_owned()).collect());
        self.command(&self.settings.program.clone().unwrap_or_else(usual))
    }

    pub fn command(&self, argv: &Argv) -> Command {
        let mut command = command_in(&self.working_folder(), argv);
        self.variables.apply(&mut command);
        command
    }
}

/// A command of the manifest, to be started in `folder`. Its program may be a path from there.
pub fn command_in(folder: &Path, argv: &Argv) -> Command {
    let program = Path::new(&argv.0[0]);
    let is_path = program.components().count() > 1;
    let mut command = Command::new(if is_path { folder.join(program) } else { program.into() });
    command.args(&argv.0[1..]).current_dir(folder);
    command
}
