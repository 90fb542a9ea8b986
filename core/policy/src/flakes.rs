//! What repeated attempts say of one test.

use serde::{Deserialize, Serialize};

/// How a test ended in one attempt.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Attempt {
    /// It passed.
    Pass,
    /// It failed.
    Fail,
    /// It was skipped.
    Skip,
    /// The runner gave no result for it, or none that can be trusted.
    Missing,
}

/// What all of a test's attempts add up to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Classification {
    /// It passed each time.
    StablePass,
    /// It failed each time.
    StableFail,
    /// It was skipped each time.
    StableSkip,
    /// It both passed and failed.
    Flaky,
    /// It was missing in some attempt, or skipped in only some.
    Inconsistent,
}

impl Classification {
    /// The class of a test with these attempts, in any order.
    #[doc(hidden)]
    pub fn of(attempts: &[Attempt]) -> Self {
        let always = |it| !attempts.is_empty() && attempts.iter().all(|&other| other == it);
        match attempts {
            _ if always(Attempt::Pass) => Self::StablePass,
            _ if always(Attempt::Fail) => Self::StableFail,
            _ if always(Attempt::Skip) => Self::StableSkip,
            _ if attempts.contains(&Attempt::Pass) && attempts.contains(&Attempt::Fail) => {
                Self::Flaky
            }
            _ => Self::Inconsistent,
        }
    }

    /// Whether the gate accepts it.
    pub fn passes(self) -> bool {
        matches!(self, Self::StablePass | Self::StableSkip)
    }
}

#[cfg(test)]
mod tests {
    use super::Attempt::*;
    use super::Classification::{self, *};

    #[test]
    fn only_stable_passes_and_skips_pass() {
        for (attempts, expected, passes) in [
            (&[Pass, Pass][..], StablePass, true),
            (&[Skip, Skip], StableSkip, true),
            (&[Fail], StableFail, false),
            (&[Fail, Pass, Pass], Flaky, false),
            (&[Pass, Skip, Fail], Flaky, false),
            (&[Pass, Skip], Inconsistent, false),
            (&[Skip, Fail], Inconsistent, false),
            (&[Pass, Missing], Inconsistent, false),
            (&[Missing], Inconsistent, false),
            (&[], Inconsistent, false),
        ] {
            assert_eq!(Classification::of(attempts), expected, "{attempts:?}");
            assert_eq!(expected.passes(), passes);
        }
    }
}
