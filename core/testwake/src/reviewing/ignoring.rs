//! Drafts `ignore_globs`, for a person to review.

use std::collections::BTreeSet;

use testwake_policy::PathGlob;
use testwake_project::paths;

/// The files of CI services, editors, formatters and code hosts, at a project's root.
const HOUSEKEEPING: [&str; 36] = [
    ".appveyor.yml",
    ".buildkite/**",
    ".circleci/**",
    ".cirrus.yml",
    ".clang-format",
    ".clang-tidy",
    ".cmake-format.yaml",
    ".codecov.yml",
    ".devcontainer/**",
    ".editorconfig",
    ".git-blame-ignore-revs",
    ".github/**",
    ".gitlab-ci.yml",
    ".gitlab/**",
    ".husky/**",
    ".mailmap",
    ".pre-commit-config.yaml",
    ".prettierignore",
    ".prettierrc",
    ".prettierrc.json",
    ".readthedocs.yaml",
    ".readthedocs.yml",
    ".travis.yml",
    ".vscode/**",
    "CITATION.cff",
    "CODEOWNERS",
    "Doxyfile",
    "Jenkinsfile",
    "appveyor.yml",
    "azure-pipelines.yml",
    "bitbucket-pipelines.yml",
    "codecov.yml",
    "dependabot.yml",
    "renovate.json",
    "renovate.json5",
    "sonar-project.properties",
];

/// The globs of the housekeeping files that are among `files`.
pub fn housekeeping(files: &[String]) -> Vec<String> {
    let is_there = |text: &String| {
        PathGlob::try_from(text.clone())
            .is_ok_and(|glob| files.iter().any(|file| glob.matches(file)))
    };
    HOUSEKEEPING.into_iter().map(str::to_owned).filter(is_there).collect()
}

/// Globs for the `untouched` files: the outermost folder that holds none of the `needed` ones, or
/// else the file itself.
pub fn covering<'f>(
    untouched: impl Iterator<Item = &'f String>,
    needed: impl Iterator<Item = &'f String>,
) -> Vec<String> {
    let needed: BTreeSet<&str> =
        needed.flat_map(|file| paths::folders_of(file)).chain(["."]).collect();
    let glob = |file: &String| match paths::folders_of(file)
        .take_while(|folder| !needed.contains(folder))
        .last()
    {
        Some(folder) => format!("{}/**", globset::escape(folder)),
        None => globset::escape(file),
    };
    Vec::from_iter(untouched.map(glob).collect::<BTreeSet<_>>())
}
