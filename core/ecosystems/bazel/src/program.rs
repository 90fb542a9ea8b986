//! The questions that we ask the `bazel` program.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufReader, Read, Seek};
use std::path::{Path, PathBuf};
use std::process::Command;

use testwake_ecosystem::Setup;
use testwake_graph::Digest;
use testwake_model::{Error, Result};
use testwake_project::paths::RealPath;
use testwake_project::process::{Console, Exit, Sink};
use testwake_project::tree::{Stamp, hash_file};

use crate::configuration::outside_rc_files;
use crate::targets::Targets;
use crate::workspace::Workspace;

// No argument holds a space, since some wrapper scripts split theirs.
const MAIN_REPOSITORY: &str = "//...:all-targets";
const WITH_DEPENDENCIES: &str = "deps(//...:all-targets)";

/// Each is stated, because a bazelrc may say otherwise.
const QUERY_FLAGS: [&str; 12] = [
    "--output=streamed_jsonproto",
    "--order_output=no",
    "--consistent_labels",
    "--implicit_deps",
    "--tool_deps",
    "--aspect_deps=conservative",
    "--norelative_locations",
    "--proto:locations",
    "--proto:default_values",
    "--proto:output_rule_attrs=all",
    "--proto:rule_inputs_and_outputs",
    "--noproto:flatten_selects",
];

/// How `query --keep_going` says that its answer lacks what could not be loaded.
const PARTIAL: Exit = Exit::Code(3);
const QUOTED_LINES: usize = 12;

pub(crate) struct Program<'a>(pub &'a Setup);

pub(crate) struct Installation {
    pub release: String,
    /// The folder that holds external repositories.
    pub external: PathBuf,
    /// The folders that Bazel fills itself.
    own: Vec<PathBuf>,
}

impl Installation {
    /// Where `path` really is, if that is a file of the user's and not a download.
    pub fn local(&self, path: &Path) -> Option<PathBuf> {
        path.real_path().ok().filter(|real| !self.own.iter().any(|folder| real.starts_with(folder)))
    }
}

struct Answer {
    exit: Exit,
    output: File,
    log: String,
}

impl Answer {
    fn checked(self, command: &str) -> Result<File> {
        if self.exit == Exit::Success {
            return Ok(self.output);
        }
        let mut lines: Vec<&str> =
            self.log.lines().filter(|line| !line.trim().is_empty()).collect();
        let last = lines.len().saturating_sub(QUOTED_LINES);
        lines.drain(..lines.iter().position(|line| line.starts_with("ERROR")).unwrap_or(last));
        lines.truncate(QUOTED_LINES);
        let said: String = lines.iter().map(|line| format!("\n  {line}")).collect();
        Err(Error::Runner(format!(
            "`bazel {command}` {}; testwake needs Bazel 7 or later, and a workspace that loads{said}",
            self.exit
        )))
    }
}

impl Program<'_> {
    pub fn command(&self) -> Command {
        self.0.program(&["bazel"])
    }

    /// Differs when another Bazel would start, or with other options. It starts none.
    pub fn identity(&self) -> Digest {
        let program = PathBuf::from(self.command().get_program());
        let search_path = std::env::var_os("PATH").unwrap_or_default();
        let found = std::env::split_paths(&search_path).find_map(|folder| {
            folder.join(&program).metadata().ok().filter(|found| found.is_file())
        });
        let version = std::env::var("USE_BAZEL_VERSION").ok();
        let settings = format!("{:?}", self.0.usual_settings());
        Digest::of_value(&(found.as_ref().map(Stamp::of), version, settings, self.user_options()))
    }

    /// The bazelrc files of the user and of the system.
    pub fn user_options(&self) -> Digest {
        Digest::of_value(&Vec::from_iter(
            outside_rc_files(self.0).iter().map(|file| hash_file(file)),
        ))
    }

    fn ask(&self, command: &mut Command) -> Result<Answer> {
        let failed = || Error::io(std::env::temp_dir());
        let scratch = || {
            tempfile::tempfile().and_then(|file| Ok((file.try_clone()?, file))).map_err(failed())
        };
        let ((output_end, mut output), (log_end, mut log)) = (scratch()?, scratch()?);
        let console =
            Console::new(Sink::Log(log_end), self.0.settings.timeout.map(|seconds| seconds.0));
        command.args(["--color=no", "--curses=no", "--noshow_progress"]);
        let exit = console.run_into(command, Some(output_end))?;
        let mut said = Vec::new();
        (output.rewind().and(log.rewind()).and_then(|()| log.read_to_end(&mut said)))
            .map_err(failed())?;
        Ok(Answer { exit, output, log: String::from_utf8_lossy(&said).into_owned() })
    }

    pub fn installation(&self) -> Result<Installation> {
        const FOLDERS: [&str; 3] = ["output_base", "install_base", "repository_cache"];
        let mut command = self.command();
        command.args(["info", "release", "workspace"]).args(FOLDERS);
        let text = std::io::read_to_string(self.ask(&mut command)?.checked("info")?);
        let text = text.map_err(Error::io("the output of `bazel info`"))?;
        let facts: BTreeMap<&str, &str> =
            text.lines().flat_map(|line| line.split_once(": ")).collect();
        let fact = |key: &str| {
            let missing = || format!("`bazel info` gave no {key}; check that the program is Bazel");
            facts.get(key).copied().ok_or_else(|| Error::Runner(missing()))
        };
        let folder = |key| fact(key).map(|path| Path::new(path).real_path().unwrap_or(path.into()));
        let (workspace, root) = (folder("workspace")?, Workspace::of(self.0).folder);
        if workspace != root {
            return Err(Error::Runner(format!(
                "Bazel's workspace is {}, not {}; run testwake there, or make it the suite's `dir`",
                workspace.display(),
                root.display()
            )));
        }
        let own = FOLDERS.into_iter().flat_map(folder).filter(|folder| folder.is_absolute());
        Ok(Installation {
            release: fact("release")?.to_owned(),
            external: folder("output_base")?.join("external"),
            own: own.collect(),
        })
    }

    /// The targets of the main repository in which `command` starts.
    pub fn main_targets(&self, mut command: Command, flags: Vec<String>) -> Result<Targets> {
        command.args(["query", MAIN_REPOSITORY, "--nokeep_going"]).args(QUERY_FLAGS).args(flags);
        let answer = self.ask(&mut command)?;
        Targets::read(BufReader::new(answer.checked("query")?))
    }

    /// The main repository's targets, and all that they depend on that can be loaded. A branch of
    /// a `select` for another platform often cannot.
    pub fn targets(&self) -> Result<Targets> {
        let mut command = self.command();
        command.args(["query", WITH_DEPENDENCIES, "--keep_going"]).args(QUERY_FLAGS);
        let mut answer = self.ask(&mut command)?;
        if answer.exit == PARTIAL {
            // A broken package of the main repository would hide its tests.
            self.main_targets(self.command(), Vec::new())?;
            answer.exit = Exit::Success;
        }
        Targets::read(BufReader::new(answer.checked("query")?))
    }
}
