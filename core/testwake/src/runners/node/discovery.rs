//! Finds test files as `node --test` does.

use std::path::Path;

use globset::{GlobBuilder, GlobSetBuilder};
use testwake_scan::javascript::{self, Dialect};

use crate::{Error, Result, Runner, paths};

/// How many test files are read to tell whether they are for `node:test`.
const SAMPLED: usize = 20;

/// Whether the runner's default patterns take the file.
pub(crate) fn is_test_file(runner: Runner, path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    let stem = name.rsplit_once('.').map_or(name, |it| it.0);
    match runner {
        Runner::Jest => javascript::is_test_file(path),
        Runner::Vitest => {
            [".test", ".spec"].iter().any(|it| stem.ends_with(it)) && javascript::is_source(path)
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

/// Unlike the tree, this has what git ignores, such as compiled tests.
fn files_below(root: &Path) -> impl Iterator<Item = String> {
    let mut walk = ignore::WalkBuilder::new(root);
    walk.standard_filters(false).hidden(true).filter_entry(|it| it.file_name() != "node_modules");
    let files = walk.build().flatten().filter(|it| it.path().is_file());
    files.map(|it| paths::relative(root, it.path()))
}

pub(super) fn uses_node_test(root: &Path) -> bool {
    let text = |path: String| std::fs::read_to_string(root.join(path)).unwrap_or_default();
    let tests = files_below(root).filter(|it| is_test_file(Runner::Node, it));
    tests.take(SAMPLED).any(|path| text(path).contains("node:test"))
}

/// The files that `patterns` name, each a file, a folder or a glob; or those that Node would find.
pub(super) fn test_files(
    root: &Path,
    patterns: &[String],
    typescript: bool,
) -> Result<Vec<String>> {
    let (mut found, mut folders, mut globs) = (Vec::new(), Vec::new(), GlobSetBuilder::new());
    let invalid = |error| Error::Usage(format!("a pattern of test files is invalid: {error}"));
    for pattern in patterns {
        let location = paths::tidy(&root.join(pattern));
        let path = paths::relative(root, &location);
        if location.is_file() {
            found.push(path);
        } else if location.is_dir() {
            folders.push(path);
        } else {
            globs.add(GlobBuilder::new(&path).literal_separator(true).build().map_err(invalid)?);
        }
    }
    let globs = globs.build().map_err(invalid)?;
    let is_usual = |path: &str| {
        is_test_file(Runner::Node, path)
            && (typescript || Dialect::of(path) == Some(Dialect::JavaScript))
            && (patterns.is_empty()
                || paths::folders_of(path).any(|it| folders.iter().any(|f| f == it)))
    };
    found.extend(files_below(root).filter(|path| globs.is_match(path) || is_usual(path)));
    found.sort_unstable();
    found.dedup();
    Ok(found)
}
