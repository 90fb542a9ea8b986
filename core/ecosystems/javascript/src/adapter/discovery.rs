//! Finds test files as `node --test` does.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use globset::GlobBuilder;
use serde::Deserialize;
use testwake_ecosystem::Setup;
use testwake_model::{Error, Result};
use testwake_project::paths;
use testwake_project::process::capture;

use super::arguments::Arguments;
use crate::scripts;
use crate::source::test_files::files_below;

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
    pub fn new(folder: &Path, setup: &Setup, arguments: &Arguments) -> Result<Self> {
        let mut node = setup.program(&["node"]);
        // Whether Node strips types decides which files it looks for.
        let strips =
            arguments.has(&["--experimental-strip-types", "--experimental-transform-types"]);
        let switches = ["--strip-types", "--no-strip-types", "--no-experimental-strip-types"];
        node.args(switches.iter().filter(|name| arguments.has(&[name])));
        let has_loader = arguments.loaders().iter().any(|name| !folder.join(name).is_file());
        let question = serde_json::json!({ "patterns": arguments.patterns, "typescript": strips || has_loader });
        node.args(["-e", scripts::SURVEY, &question.to_string()]);
        // A wrapper may print lines of its own.
        let answer = capture(&mut node)?;
        let mut lines = answer.split(|&byte| byte == b'\n');
        let survey = lines.find_map(|line| serde_json::from_slice(line).ok());
        survey
            .ok_or_else(|| Error::Runner("the runner's program did not answer as Node does".into()))
    }

    /// The test files from Node's `folder`, sorted, and the patterns that match nothing.
    pub fn files(&self, folder: &Path, patterns: &[String]) -> Result<(Vec<String>, Vec<String>)> {
        let id = |file: &PathBuf| paths::relative(folder, &paths::tidy(&folder.join(file)));
        let mut files: BTreeSet<String> = self.found.iter().flatten().map(id).collect();
        let mut unmatched = Vec::new();
        for (pattern, _) in patterns.iter().zip(&self.found).filter(|(_, found)| found.is_empty()) {
            if self.has_globs || folder.join(pattern).exists() {
                unmatched.push(pattern.clone());
                continue;
            }
            let found = expand(folder, pattern)?;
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
fn expand(folder: &Path, pattern: &str) -> Result<Vec<String>> {
    let pattern = paths::relative(folder, &paths::tidy(&folder.join(pattern)));
    let glob = GlobBuilder::new(&pattern).literal_separator(true).build();
    let glob =
        glob.map_err(|error| Error::Usage(format!("a pattern of test files is invalid: {error}")))?;
    let glob = glob.compile_matcher();
    let plain: PathBuf =
        pattern.split('/').take_while(|part| !part.contains(['*', '?', '[', '{'])).collect();
    Ok(files_below(folder, &folder.join(plain)).filter(|path| glob.is_match(path)).collect())
}
