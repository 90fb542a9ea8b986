//! The table of ecosystems. Nothing else in the core knows which there are.

use testwake_ecosystem::Ecosystem;
use testwake_ecosystem_bazel::Bazel;
use testwake_ecosystem_command::Commands;
use testwake_ecosystem_javascript::JavaScript;
use testwake_ecosystem_native::Native;
use testwake_ecosystem_python::Python;
use testwake_policy::Runner;

/// One row for each ecosystem, with its runners. If two are as sure of a folder, the earlier wins.
const TABLE: &[(&dyn Ecosystem, &[Runner])] = &[
    (&Native, &[Runner::Ctest, Runner::Meson]),
    (&Bazel, &[Runner::Bazel]),
    (&JavaScript, &[Runner::Jest, Runner::Vitest, Runner::Node]),
    (&Python, &[Runner::Pytest]),
    (&Commands, &[Runner::Command]),
];

// A runner with no row does not compile.
const _: () = {
    let mut runner = 0;
    while runner < Runner::ALL.len() {
        of(Runner::ALL[runner]);
        runner += 1;
    }
};

pub const fn of(runner: Runner) -> &'static dyn Ecosystem {
    let mut row = 0;
    while row < TABLE.len() {
        let (ecosystem, runners) = TABLE[row];
        let mut place = 0;
        while place < runners.len() {
            if runners[place] as u8 == runner as u8 {
                return ecosystem;
            }
            place += 1;
        }
        row += 1;
    }
    panic!("each runner needs a row in the table of ecosystems")
}

pub fn all() -> impl Iterator<Item = &'static dyn Ecosystem> {
    TABLE.iter().map(|(ecosystem, _)| *ecosystem)
}

/// Whether two runners are of one ecosystem.
pub fn are_one(first: Runner, second: Runner) -> bool {
    TABLE.iter().any(|(_, runners)| runners.contains(&first) && runners.contains(&second))
}
