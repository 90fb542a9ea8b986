//! The shape of `impacted_tests.json`.

use std::collections::BTreeMap;
use std::num::NonZeroU32;

use serde::Deserialize;

use crate::{Argv, Name, PathGlobs, Percent, RunnerSettings, TestPattern};

/// The manifest's usual name, in the project's root.
pub const FILE_NAME: &str = "impacted_tests.json";

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object")]
pub struct Manifest {
    /// For editors.
    #[serde(rename = "$schema")]
    pub schema: Option<String>,
    pub version: Version,
    #[serde(default)]
    pub runner: RunnerSettings,
    /// In place of `runner`, for a project that has several.
    #[serde(default)]
    pub suites: Vec<RunnerSettings>,
    #[serde(default)]
    pub unconditional: Vec<Unconditional>,
    #[serde(default)]
    pub rules: Vec<Rule>,
    pub fallback_globs: Option<PathGlobs>,
    #[serde(default)]
    pub ignore_globs: PathGlobs,
    #[serde(default)]
    pub components: BTreeMap<String, PathGlobs>,
    #[serde(default)]
    pub checks: Vec<Step>,
    #[serde(default)]
    pub scans: Vec<Step>,
    pub coverage: Option<Coverage>,
    #[serde(default)]
    pub smoke: Vec<Argv>,
    #[serde(default)]
    pub tiers: Tiers,
}

impl Manifest {
    /// Each pattern of tests in a rule or an unconditional entry, with the suite that it names.
    pub fn patterns(&self) -> impl Iterator<Item = (Option<&Name>, &TestPattern)> {
        let ruled = self
            .rules
            .iter()
            .flat_map(|rule| rule.tests.iter().map(|test| (rule.suite.as_ref(), test)));
        ruled.chain(self.unconditional.iter().map(|entry| (entry.suite.as_ref(), &entry.test)))
    }
}

/// Whether an entry that names the suite `named`, or none, concerns the suite in view.
pub fn is_for(named: Option<&Name>, suite: Option<&str>) -> bool {
    named.is_none_or(|name| Some(name.0.as_str()) == suite)
}

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(try_from = "u64")]
pub struct Version;

impl TryFrom<u64> for Version {
    type Error = String;

    fn try_from(version: u64) -> Result<Self, String> {
        let unknown = || format!("this testwake reads version 1, not {version}");
        (version == 1).then_some(Self).ok_or_else(unknown)
    }
}

/// A test that runs on every change.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with \"test\" and \"rationale\"")]
pub struct Unconditional {
    pub test: TestPattern,
    /// The suite that it is for; any, if absent.
    pub suite: Option<Name>,
    #[serde(default)]
    pub rationale: String,
}

/// Tests that a change to some paths selects. With no tests, it hands the paths to the graph.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with \"id\" and \"globs\"")]
pub struct Rule {
    pub id: Name,
    pub globs: PathGlobs,
    #[serde(default)]
    pub tests: Vec<TestPattern>,
    /// The suite that it is for; any, if absent.
    pub suite: Option<Name>,
    #[serde(default)]
    pub rationale: String,
}

/// A check or a scan.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with \"id\" and \"run\"")]
pub struct Step {
    pub id: Name,
    pub run: Argv,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with \"report\"")]
pub struct Coverage {
    /// Writes the report; without it, the tests must.
    pub run: Option<Argv>,
    pub report: String,
    #[serde(default)]
    pub line_floor: Percent,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "an object")]
pub struct Tiers {
    pub pr: TierSettings,
    pub nightly: TierSettings,
    pub release: TierSettings,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "an object")]
pub struct TierSettings {
    pub repetitions: Option<NonZeroU32>,
}
