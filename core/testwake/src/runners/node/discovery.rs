//! Finds test files as `node --test` does.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use globset::GlobBuilder;
use serde::Deserialize;
use testwake_scan::javascript::{self, Dialect};

use super::arguments::Arguments;
use crate::runners::{Setup, capture};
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
fn files_below<'r>(root: &'r Path, folder: &Path) -> impl Iterator<Item = String> + use<'r> {
    let mut walk = ignore::WalkBuilder::new(folder);
    walk.standard_filters(false).hidden(true).filter_entry(|it| it.file_name() != "node_modules");
    let files = walk.build().flatten().filter(|it| it.path().is_file());
    files.map(|it| paths::relative(root, it.path()))
}

pub(super) fn uses_node_test(root: &Path) -> bool {
    let text = |path: String| std::fs::read_to_string(root.join(path)).unwrap_or_default();
    let tests = files_below(root, root).filter(|it| is_test_file(Runner::Node, it));
    tests.take(SAMPLED).any(|path| text(path).contains("node:test"))
}

/// What the project's Node says of itself, and of the patterns.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Survey {
    pub version: String,
    major: u32,
    pub platform: String,
    has_globs: bool,
    /// The files of each pattern, or of the usual search if there is none.
    found: Vec<Vec<PathBuf>>,
}

impl Survey {
    pub fn new(root: &Path, setup: &Setup, arguments: &Arguments) -> Result<Self> {
        let mut node = setup.program(&["node"]);
        // Whether Node strips types decides which files it looks for.
        let strips =
            arguments.has(&["--experimental-strip-types", "--experimental-transform-types"]);
        let switches = ["--strip-types", "--no-strip-types", "--no-experimental-strip-types"];
        node.args(switches.iter().filter(|name| arguments.has(&[name])));
        let has_loader = arguments.loaders().iter().any(|name| !root.join(name).is_file());
        let question = serde_json::json!({ "patterns": arguments.patterns, "typescript": strips || has_loader });
        node.args(["-e", include_str!("../../node/recorder/survey.cjs"), &question.to_string()]);
        // A wrapper may print lines of its own.
        let answer = capture(&mut node)?;
        let mut lines = answer.split(|&byte| byte == b'\n');
        let survey = lines.find_map(|line| serde_json::from_slice(line).ok());
        survey
            .ok_or_else(|| Error::Runner("the runner's program did not answer as Node does".into()))
    }

    /// The ids of the test files, sorted, and the patterns that match nothing.
    pub fn files(&self, root: &Path, patterns: &[String]) -> Result<(Vec<String>, Vec<String>)> {
        let id = |file: &PathBuf| paths::relative(root, &paths::tidy(&root.join(file)));
        let mut files: BTreeSet<String> = self.found.iter().flatten().map(id).collect();
        let mut unmatched = Vec::new();
        for (pattern, _) in patterns.iter().zip(&self.found).filter(|(_, found)| found.is_empty()) {
            if self.has_globs || root.join(pattern).exists() {
                unmatched.push(pattern.clone());
                continue;
            }
            let found = expand(root, pattern)?;
            if found.is_empty() {
                // As this Node would.
                return Err(Error::Usage(format!("`{pattern}` matches no file")));
            }
            files.extend(found);
        }
        Ok((Vec::from_iter(files), unmatched))
    }

    /// The argument by which `node --test` runs this file and no other.
    pub fn argument(&self, file: &str) -> String {
        // From Node 21 on it is a glob, in which a backslash is no escape.
        let escape = |letter: char| match letter {
            _ if self.major < 21 => letter.to_string(),
            '[' | '*' | '?' | '(' => format!("[{letter}]"),
            // Braces are expanded even within brackets, so this names all other letters.
            '{' => "[^ -z|-\u{ffff}]".into(),
            _ => letter.to_string(),
        };
        let start = if file.starts_with('-') { "./" } else { "" };
        format!("{start}{}", file.chars().map(escape).collect::<String>())
    }
}

/// The files of a glob, for a Node that leaves globs to the shell.
fn expand(root: &Path, pattern: &str) -> Result<Vec<String>> {
    let pattern = paths::relative(root, &paths::tidy(&root.join(pattern)));
    let glob = GlobBuilder::new(&pattern).literal_separator(true).build();
    let glob =
        glob.map_err(|error| Error::Usage(format!("a pattern of test files is invalid: {error}")))?;
    let glob = glob.compile_matcher();
    let plain: PathBuf =
        pattern.split('/').take_while(|part| !part.contains(['*', '?', '[', '{'])).collect();
    Ok(files_below(root, &root.join(plain)).filter(|path| glob.is_match(path)).collect())
}
