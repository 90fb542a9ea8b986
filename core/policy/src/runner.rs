//! Which runner a project uses, and how to call it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use strum::VariantArray;

use crate::values::{Argv, Name, Seconds};

/// A test runner. The store numbers these, so variants only append.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, VariantArray)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Runner {
    /// Python sources, tested by pytest.
    Pytest,
    /// JavaScript and TypeScript, tested by Jest.
    Jest,
    /// JavaScript and TypeScript, tested by Vitest.
    Vitest,
    /// JavaScript and TypeScript, tested by `node:test`.
    Node,
    /// A CMake build tree.
    Ctest,
    /// A Meson build tree.
    Meson,
    /// A Bazel workspace.
    Bazel,
    /// Any program that lists tests and writes JUnit XML, as the manifest describes it.
    Command,
}

impl Runner {
    /// Its name in flags and in JSON.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Pytest => "pytest",
            Self::Jest => "jest",
            Self::Vitest => "vitest",
            Self::Node => "node",
            Self::Ctest => "ctest",
            Self::Meson => "meson",
            Self::Bazel => "bazel",
            Self::Command => "command",
        }
    }

    #[doc(hidden)]
    pub const ALL: &[Self] = Self::VARIANTS;

    /// All the names, for a message.
    #[doc(hidden)]
    pub fn choices() -> String {
        let names = Vec::from_iter(Self::ALL.iter().map(|runner| runner.as_str()));
        let (others, last) = names.split_at(names.len() - 1);
        format!("{} or {}", others.join(", "), last[0])
    }
}

/// The manifest's `runner`, or one of its `suites`.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "an object")]
pub struct RunnerSettings {
    /// Only a suite has one.
    pub name: Option<Name>,
    pub kind: Option<Runner>,
    /// The folder that the runner is started in, from the root.
    pub dir: Option<String>,
    pub build_dir: Option<String>,
    /// Replaces the runner's program, as in `["uv", "run", "pytest"]`.
    pub program: Option<Argv>,
    /// Added to each command that runs tests.
    pub args: Vec<String>,
    /// The longest that a build, an attempt or a step of the gate may take.
    pub timeout: Option<Seconds>,
    /// Replaces the runner's own way to build.
    pub build: Option<Argv>,
    /// For `command`: prints one test id a line.
    pub list: Option<Argv>,
    /// For `command`: runs tests and writes JUnit XML.
    pub run: Option<Argv>,
    /// For `command`, in place of `run`: runs the one test `{test}`, which passes if this exits 0.
    pub each: Option<Argv>,
    /// Whether the tests' processes are watched, where that is possible. They are by default.
    pub watch: Option<bool>,
    /// For CMake and Meson: the programs, files and folders of the tests that match each pattern.
    pub inputs: BTreeMap<String, Vec<String>>,
}

impl RunnerSettings {
    pub fn suite_name(&self) -> Option<&str> {
        self.name.as_ref().map(|name| name.0.as_str())
    }
}
