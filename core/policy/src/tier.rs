//! What each tier of the gate does, and when it passes.

use serde::{Deserialize, Serialize};

use crate::Manifest;

/// How thorough the gate is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Tier {
    /// New scan findings, the impacted tests once, and the checks.
    #[default]
    Pr,
    /// Every test three times, and the checks.
    Nightly,
    /// Every test, the checks, the coverage floor and the smoke commands.
    Release,
}

/// A part of the gate besides its tests.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum StepKind {
    /// A program that writes SARIF.
    Scan,
    /// A program that must exit 0.
    Check,
    /// The floor on line coverage.
    Coverage,
    /// A built program that must exit 0.
    Smoke,
}

/// How a step ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum StepStatus {
    /// It ran and succeeded.
    Pass,
    /// It failed, or could not run.
    Fail,
    /// The tier needs it, and the manifest lacks it.
    NotConfigured,
}

impl Tier {
    /// Its steps, in order.
    #[doc(hidden)]
    pub fn steps(self) -> &'static [StepKind] {
        match self {
            Self::Pr => &[StepKind::Scan, StepKind::Check],
            Self::Nightly => &[StepKind::Check],
            Self::Release => &[StepKind::Check, StepKind::Coverage, StepKind::Smoke],
        }
    }

    /// Whether a step that ended so lets the gate pass.
    #[doc(hidden)]
    pub fn accepts(self, status: StepStatus) -> bool {
        status == StepStatus::Pass || status == StepStatus::NotConfigured && self != Self::Release
    }
}

impl Manifest {
    pub fn repetitions(&self, tier: Tier) -> u32 {
        let (settings, usual) = match tier {
            Tier::Pr => (&self.tiers.pr, 1),
            Tier::Nightly => (&self.tiers.nightly, 3),
            Tier::Release => (&self.tiers.release, 1),
        };
        settings.repetitions.map_or(usual, u32::from)
    }
}
