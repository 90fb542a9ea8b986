//! Which runner a project uses, and how to call it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::manifest::{Argv, Seconds};

/// A test runner. The store numbers these, so variants only append.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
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

    /// Whether its edges come from sources and recorded runs, and not from a build system.
    #[doc(hidden)]
    pub fn is_traced(self) -> bool {
        matches!(self, Self::Pytest | Self::Jest | Self::Vitest | Self::Node)
    }
}

/// The manifest's `runner`.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "an object")]
pub struct RunnerSettings {
    pub kind: Option<Runner>,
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
    /// For CMake and Meson: the programs, files and folders of the tests that match each pattern.
    pub inputs: BTreeMap<String, Vec<String>>,
}
