//! Turns the refs that the user named into commits.

use super::Failure;
use super::repository::{Repository, fields, garbled};

pub(super) const UNSHALLOW: &str =
    "run `git fetch --unshallow`, or set `fetch-depth: 0` on GitHub Actions' checkout step";

pub(super) fn merge_base_and_head(
    repository: &Repository,
    base: &str,
    head: Option<&str>,
) -> Result<(String, String), Failure> {
    let head = head.unwrap_or("HEAD");
    let mut local = commits(repository, &[head, base])?.into_iter();
    let mut resolve = |name| or_on_a_remote(repository, name, local.next().flatten());
    let (head_commit, base_commit) = (resolve(head)?, resolve(base)?);

    // Of several merge bases any will do: each is a state that the base has been in.
    match repository.ask(&["merge-base", "--end-of-options", &base_commit, &head_commit])? {
        Some(commit) => Ok((String::from_utf8_lossy(&commit).trim().into(), head_commit)),
        None if repository.shallow => Err(Failure(format!(
            "this shallow clone holds no merge base of `{base}` and `{head}`; {UNSHALLOW}"
        ))),
        None => Err(Failure(format!(
            "`{base}` and `{head}` have unrelated histories; give `--base` a ref that `{head}` \
             branched from"
        ))),
    }
}

pub(super) fn commit(repository: &Repository, name: &str) -> Result<String, Failure> {
    or_on_a_remote(repository, name, commits(repository, &[name])?.pop().flatten())
}

fn or_on_a_remote(
    repository: &Repository,
    name: &str,
    local: Option<String>,
) -> Result<String, Failure> {
    match local {
        Some(commit) => Ok(commit),
        None => on_a_remote(repository, name)?.ok_or_else(|| unknown(repository, name)),
    }
}

/// The commit of each name. Names travel on standard input, where none can pass for an option.
fn commits(repository: &Repository, names: &[&str]) -> Result<Vec<Option<String>>, Failure> {
    let mut input = String::new();
    for &name in names {
        // No ref holds a control character, and a line break would ask two questions.
        input += if name.contains(char::is_control) { "" } else { name };
        input += "^{commit}\n";
    }
    let output = repository.run(&["cat-file", "--batch-check"], input.as_bytes())?;
    let commits: Vec<_> = String::from_utf8_lossy(&output)
        .lines()
        .map(|line| match fields(line.as_bytes()) {
            Some([commit, "commit", size]) if size.parse::<u64>().is_ok() => Some(commit.into()),
            _ => None,
        })
        .collect();
    if commits.len() == names.len() { Ok(commits) } else { Err(garbled("cat-file")) }
}

/// The branch that `name` may stand for. `HEAD~2` must never come to mean `origin/HEAD~2`.
fn branch(name: &str) -> Option<&str> {
    let name = name.strip_prefix("refs/heads/").unwrap_or(name);
    let is_expression = name.contains(['~', '^', ':', ' ']) || name.contains("@{");
    let is_no_name = name.starts_with('-') || name.contains(char::is_control);
    (!is_expression && !is_no_name && !matches!(name, "" | "@" | "HEAD")).then_some(name)
}

pub(super) fn on_a_remote(repository: &Repository, name: &str) -> Result<Option<String>, Failure> {
    let Some(branch) = branch(name) else { return Ok(None) };
    let format = "--format=%(objectname) %(refname:lstrip=2)";
    let output = repository.run(&["for-each-ref", format, "refs/remotes/"], &[])?;
    let output = String::from_utf8_lossy(&output);
    let found: Vec<(&str, &str)> = output
        .lines()
        .filter_map(|line| line.split_once(' '))
        .filter(|(_, name)| name.split_once('/').is_some_and(|(_, its)| its == branch))
        .collect();

    if let Some((commit, _)) = found.iter().find(|(_, name)| name.starts_with("origin/")) {
        return Ok(Some((*commit).into()));
    }
    if found.windows(2).any(|pair| pair[0].0 != pair[1].0) {
        let names: Vec<_> = found.iter().map(|(_, name)| *name).collect();
        return Err(Failure(format!(
            "`{name}` is a different commit on each remote; name one of {}",
            names.join(", ")
        )));
    }
    Ok(found.first().map(|(commit, _)| (*commit).into()))
}

fn unknown(repository: &Repository, name: &str) -> Failure {
    if name == "HEAD" {
        return Failure(
            "the current git branch has no commits yet; run `git commit`, or leave out `--base`"
                .into(),
        );
    }
    let mut message = format!("git knows no commit `{}`; check the name", name.escape_debug());
    if let Some(branch) = branch(name) {
        let branch = branch.strip_prefix("origin/").unwrap_or(branch);
        // A single-branch clone keeps no ref for a branch that is fetched by its bare name.
        message += &format!(", or run `git fetch origin {branch}:refs/remotes/origin/{branch}`");
    }
    if repository.shallow {
        message += &format!("; this clone is shallow, so also {UNSHALLOW}");
    }
    Failure(message)
}
