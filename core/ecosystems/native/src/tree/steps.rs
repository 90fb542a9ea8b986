//! A build tree, as any build system can tell it. Every path has been through [`super::Disk::real`].

use std::path::{Path, PathBuf};
use std::time::SystemTime;

pub(crate) struct Tree {
    /// `None` if the generator is one whose files cannot be read.
    pub steps: Option<Steps>,
    pub tests: Vec<Test>,
    /// The options that the tree was configured with, as text.
    pub options: String,
    /// What the runner reads for all tests, besides their list, as text. `None` if it cannot be read.
    pub test_settings: Option<String>,
    /// What the build system writes into a folder of sources, besides the steps' outputs.
    pub litter: Vec<String>,
}

#[derive(Default)]
pub(crate) struct Steps {
    pub list: Vec<Step>,
    /// What configuring read, and when it last ended.
    pub build_files: Vec<PathBuf>,
    pub configured: Option<SystemTime>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Action {
    /// A name for its inputs.
    #[default]
    Alias,
    Compile,
    /// Makes a program, a shared library or an archive.
    Link,
    Custom,
}

#[derive(Default)]
pub(crate) struct Step {
    pub action: Action,
    /// What to ask the build tool for, to have it run.
    pub target: String,
    /// Never empty.
    pub outputs: Vec<PathBuf>,
    pub inputs: Vec<PathBuf>,
    /// What must be built before it.
    pub after: Vec<PathBuf>,
    /// What its command reported reading, such as headers.
    pub discovered: Option<Vec<PathBuf>>,
    /// For the shell, in the top of the build tree.
    pub command: String,
    /// When it last ran, if its output is there.
    pub ran: Option<SystemTime>,
    /// Whether it last ran with another command.
    pub outdated: bool,
}

#[derive(Default)]
pub(crate) struct Test {
    /// Several tests may share one, and then run together.
    pub id: String,
    pub name: String,
    /// Empty if its program is not there.
    pub command: Vec<String>,
    pub environment: Vec<(String, String)>,
    pub folder: PathBuf,
    /// The files and targets that it declares.
    pub needs: Vec<PathBuf>,
    /// The tests that run before it.
    pub follows: Vec<String>,
    pub disabled: bool,
    /// All that the runner knows of it, as text.
    pub definition: String,
}

pub(super) fn name_of(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

pub(super) fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|extension| extensions.iter().any(|&wanted| extension == wanted))
}

pub(super) fn is_object(path: &Path) -> bool {
    has_extension(path, &["o", "obj"])
}

pub(super) fn is_archive(path: &Path) -> bool {
    has_extension(path, &["a", "lib"])
}

pub(crate) fn is_shared_library(path: &Path) -> bool {
    let is_version =
        |text: &str| text.chars().all(|character| character == '.' || character.is_ascii_digit());
    has_extension(path, &["so", "dylib", "dll"])
        || name_of(path).split_once(".so.").is_some_and(|(_, version)| is_version(version))
}

impl Step {
    pub fn output(&self) -> &Path {
        &self.outputs[0]
    }

    pub fn makes_archive(&self) -> bool {
        self.action == Action::Link && is_archive(self.output())
    }

    pub fn makes_shared_library(&self) -> bool {
        self.action == Action::Link
            && (is_shared_library(self.output()) || self.command.contains(" -shared "))
    }

    pub fn makes_program(&self) -> bool {
        self.action == Action::Link && !self.makes_archive() && !self.makes_shared_library()
    }

    pub fn reads(&self) -> impl Iterator<Item = &PathBuf> {
        self.inputs.iter().chain(self.discovered.iter().flatten())
    }
}
