//! The scripts in `recorder/`. The program carries them, and the npm package is given a copy when it
//! is built.

use std::path::Path;

use testwake_model::{Error, Result};

/// The name and the text of each file.
type Scripts<'a> = &'a [(&'a str, &'a str)];

macro_rules! scripts {
    ($($name:literal),*) => {
        &[$(($name, include_str!(concat!("../recorder/", $name)))),*]
    };
}

/// What traces a process, under any runner.
pub const RECORDER: Scripts<'_> = scripts![
    "callers.cjs",
    "children.cjs",
    "coverage.cjs",
    "files.cjs",
    "log.cjs",
    "preload.cjs",
    "quoting.cjs",
    "recorder.cjs",
    "scopes.cjs",
    "tally.cjs",
    "variables.cjs"
];
/// What `node:test` needs besides the recorder.
pub const NODE_TEST: Scripts<'_> = scripts!["ordered.cjs", "reporter.cjs"];
/// For Jest and Vitest without the npm package.
pub const BARE: Scripts<'_> = scripts!["bare-jest.cjs", "bare-vitest.mjs"];
pub const SURVEY: &str = include_str!("../recorder/survey.cjs");

pub fn write(folder: &Path, scripts: Scripts<'_>) -> Result<()> {
    let write = |(name, text): &(&str, &str)| std::fs::write(folder.join(name), text);
    scripts.iter().try_for_each(write).map_err(Error::io(folder))
}
