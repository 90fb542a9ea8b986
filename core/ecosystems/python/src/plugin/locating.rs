//! Finds the project and the suite of a pytest that the user started.

use std::path::{Path, PathBuf};

use testwake_policy::{FILE_NAME, Manifest, Runner, RunnerSettings};
use testwake_project::{paths, text};

pub(super) struct Located {
    pub root: PathBuf,
    pub suite: Option<String>,
    /// The folder that the suite is usually started in.
    pub folder: PathBuf,
}

/// The root is pytest's `rootdir`, unless a manifest there or above has this run as one of its suites.
/// Both folders have their links resolved.
pub(super) fn locate(rootdir: &Path, current: &Path, suite: Option<&str>) -> Located {
    let own = || Located {
        root: rootdir.to_owned(),
        suite: suite.map(str::to_owned),
        folder: rootdir.to_owned(),
    };
    let mut above = paths::within_checkout(rootdir).into_iter();
    let Some(top) = above.find(|folder| folder.join(FILE_NAME).is_file()) else { return own() };
    // The engine reports a manifest that it cannot read, and runs everything.
    let Some(manifest) = read_manifest(&top.join(FILE_NAME)) else { return own() };
    let located = |settings: &RunnerSettings| Located {
        root: top.to_owned(),
        suite: settings.suite_name().map(str::to_owned),
        folder: paths::tidy(&top.join(settings.dir.as_deref().unwrap_or("."))),
    };
    let entries = manifest.suites.iter().chain([&manifest.runner]);
    let mut suites = entries.filter(|settings| settings.kind == Some(Runner::Pytest)).map(located);
    if let Some(name) = suite {
        // The engine refuses a name that the manifest lacks, and lists those that it has.
        let named = suites.find(|located| located.suite.as_deref() == suite);
        return named.unwrap_or_else(|| Located {
            root: top.to_owned(),
            suite: Some(name.to_owned()),
            ..own()
        });
    }
    // A rootdir below a suite's folder is a project of its own, such as an example that a test runs.
    let is_this_run = |located: &Located| {
        located.folder == rootdir
            || located.folder.starts_with(rootdir) && current.starts_with(&located.folder)
    };
    let nearness = |located: &Located| std::cmp::Reverse(located.folder.components().count());
    suites.filter(is_this_run).min_by_key(nearness).unwrap_or_else(own)
}

fn read_manifest(file: &Path) -> Option<Manifest> {
    Manifest::parse(&text::decode(&std::fs::read(file).ok()?).ok()?).ok()
}
