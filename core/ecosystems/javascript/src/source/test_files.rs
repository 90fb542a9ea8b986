//! Tells test files by their names, for as long as the runner has not seen them.

use std::path::Path;

use rustc_hash::FxHashSet;
use testwake_ecosystem::scanning::Scan;
use testwake_policy::Runner;
use testwake_project::paths;

use crate::analysis::{self, Dialect};

/// `path` from `folder`, if it is in there. Both are from the root.
pub fn below<'p>(folder: &str, path: &'p str) -> Option<&'p str> {
    if folder == "." { Some(path) } else { path.strip_prefix(folder)?.strip_prefix('/') }
}

/// Whether the runner's default patterns take the file.
pub fn is_test_file(runner: Runner, path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
    match runner {
        Runner::Jest => analysis::is_test_file(path),
        Runner::Vitest => {
            [".test", ".spec"].iter().any(|it| stem.ends_with(it)) && analysis::is_source(path)
        }
        _ => {
            let named = stem == "test"
                || stem.starts_with("test-")
                || [".test", "-test", "_test"].iter().any(|it| stem.ends_with(it));
            (named || path.split('/').any(|folder| folder == "test"))
                && Dialect::of(path).is_some_and(|it| it != Dialect::Declarations)
                && !name.ends_with('x')
        }
    }
}

/// What follows the first dot of a name such as `cart.check.js`.
fn double_extension(path: &str) -> Option<&str> {
    let (_, rest) = path.rsplit('/').next()?.split_once('.')?;
    rest.contains('.').then_some(rest)
}

/// The sources in `folder` that the runner's default patterns take, or that are named as `known`
/// tests are.
pub fn look_like_tests<'s>(
    runner: Runner,
    scan: &'s Scan,
    folder: &str,
    known: &FxHashSet<&str>,
) -> Vec<&'s str> {
    let endings: FxHashSet<&str> = known.iter().filter_map(|path| double_extension(path)).collect();
    let is_named = |path: &str| {
        is_test_file(runner, path)
            || double_extension(path).is_some_and(|ending| endings.contains(ending))
    };
    let sources = scan.files.iter().map(|file| file.path.as_str());
    sources.filter(|path| below(folder, path).is_some_and(is_named)).collect()
}

/// The files below `folder`, from `base`. Unlike the tree, this has what git ignores, such as
/// compiled tests.
pub fn files_below<'r>(base: &'r Path, folder: &Path) -> impl Iterator<Item = String> + use<'r> {
    let mut walk = ignore::WalkBuilder::new(folder);
    walk.standard_filters(false).hidden(true).filter_entry(|it| it.file_name() != "node_modules");
    let files = walk.build().flatten().filter(|it| it.path().is_file());
    files.map(|it| paths::relative(base, it.path()))
}
