//! Finds a repository and runs git in it, read-only and offline.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use super::Failure;
use super::names::{self, Prefix};
use crate::paths::RealPath;

/// Git exports these to hooks, relative to a folder and a repository that need not be ours.
const INHERITED: [&str; 11] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_PREFIX",
    "GIT_LITERAL_PATHSPECS",
    "GIT_GLOB_PATHSPECS",
    "GIT_NOGLOB_PATHSPECS",
    "GIT_ICASE_PATHSPECS",
];

const ENVIRONMENT: [(&str, &str); 4] = [
    ("GIT_OPTIONAL_LOCKS", "0"),
    ("GIT_NO_LAZY_FETCH", "1"),
    // Stops the lazy fetch of a git that is too old for the variable above.
    ("GIT_ALLOW_PROTOCOL", "none"),
    ("LC_ALL", "C"),
];

/// Turns off the shortcuts by which git can overlook an edit.
const SETTINGS: [&str; 4] = [
    "core.fsmonitor=",
    "core.untrackedCache=false",
    "core.trustctime=true",
    "core.checkStat=default",
];

/// A working tree and its history.
#[derive(Debug)]
pub(super) struct Repository {
    top: PathBuf,
    pub shallow: bool,
}

impl Repository {
    /// The repository that `root` lies in, and where in it.
    pub fn enclosing(root: &Path) -> Result<(Self, Prefix), Failure> {
        let folder = root.real_path().map_err(|error| unreadable(root, &error))?;
        let (repository, prefix) = Self::discover(&folder)?;
        if prefix.depth() > 0 && ask(&folder, &["check-ignore", "--quiet", "--", "."])?.is_some() {
            return Err(Failure(format!(
                "the git repository at {} ignores {}, so git sees no change in it; remove it from \
                 .gitignore, or give it a repository of its own with `git init`",
                repository.top.display(),
                root.display()
            )));
        }
        Ok((repository, prefix))
    }

    /// The one whose top is `top`, or is about to be.
    pub fn at(top: &Path) -> Self {
        Self { top: top.into(), shallow: false }
    }

    /// The submodule at `name`, if it is checked out.
    pub fn submodule(&self, name: &[u8]) -> Option<Self> {
        let folder = self.file(name);
        if !folder.join(".git").exists() {
            return None;
        }
        // Git passes over a damaged `.git` folder and answers for the repository around it.
        let (repository, prefix) = Self::discover(&folder).ok()?;
        (prefix.depth() == 0).then_some(repository)
    }

    fn discover(folder: &Path) -> Result<(Self, Prefix), Failure> {
        let arguments =
            ["rev-parse", "--is-inside-work-tree", "--is-shallow-repository", "--show-prefix"];
        let output = execute(folder, &arguments, &[])?;
        if output.stderr.starts_with(b"fatal: not a git repository (or any") {
            return Err(Failure(format!(
                "{} is not in a git repository; use a clone, run `git init` and commit, or leave \
                 out `--base`",
                folder.display()
            )));
        }
        let reply = succeeded(folder, &arguments, output)?;
        let lines: Vec<_> = reply.splitn(3, |&byte| byte == b'\n').collect();
        let [b"true", shallow, prefix] = lines[..] else {
            return Err(Failure(format!(
                "{} is not in a git working tree; use a clone that has its files checked out",
                folder.display()
            )));
        };
        let prefix = Prefix::new(prefix.strip_suffix(b"\n").unwrap_or(prefix));
        let top = folder.ancestors().nth(prefix.depth()).ok_or_else(|| garbled("rev-parse"))?;
        Ok((Self { top: top.into(), shallow: shallow == b"true" }, prefix))
    }

    /// Where `name` is on disk.
    pub fn file(&self, name: &[u8]) -> PathBuf {
        self.top.join(names::to_path(name))
    }

    /// The output of a command that must succeed.
    pub fn run(&self, arguments: &[&str], input: &[u8]) -> Result<Vec<u8>, Failure> {
        succeeded(&self.top, arguments, execute(&self.top, arguments, input)?)
    }

    /// The output of a command that says "no" by exiting with 1.
    pub fn ask(&self, arguments: &[&str]) -> Result<Option<Vec<u8>>, Failure> {
        ask(&self.top, arguments)
    }
}

fn ask(folder: &Path, arguments: &[&str]) -> Result<Option<Vec<u8>>, Failure> {
    let output = execute(folder, arguments, &[])?;
    if output.status.code() == Some(1) && !output.stderr.starts_with(b"error:") {
        return Ok(None);
    }
    succeeded(folder, arguments, output).map(Some)
}

fn execute(folder: &Path, arguments: &[&str], input: &[u8]) -> Result<Output, Failure> {
    let mut command = Command::new("git");
    command.arg("-C").arg(folder).envs(ENVIRONMENT);
    for name in INHERITED {
        command.env_remove(name);
    }
    for setting in SETTINGS {
        command.args(["-c", setting]);
    }
    #[cfg(test)]
    super::tests::isolate(&mut command);
    communicate(command.args(arguments), input)
}

/// Feeds a process while reading from it, so that neither pipe can fill up and stall the other.
pub(super) fn communicate(command: &mut Command, input: &[u8]) -> Result<Output, Failure> {
    let output = std::thread::scope(|scope| {
        if input.is_empty() {
            return command.stdin(Stdio::null()).output();
        }
        let (mut reader, mut writer) = io::pipe()?;
        command.stdin(reader.try_clone()?);
        scope.spawn(move || writer.write_all(input));
        let output = command.output();
        // If git quits early, a write to a closed pipe would kill a host that heeds SIGPIPE.
        io::copy(&mut reader, &mut io::sink())?;
        output
    });
    output.map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => {
            Failure("git is not installed or not on PATH; install it, or leave out `--base`".into())
        }
        _ => Failure(format!("cannot run git: {error}; check that `git --version` works")),
    })
}

fn succeeded(folder: &Path, arguments: &[&str], output: Output) -> Result<Vec<u8>, Failure> {
    if output.status.success() {
        return Ok(output.stdout);
    }
    let said = String::from_utf8_lossy(&output.stderr);
    let fix = if said.contains("safe.directory") {
        "run that command if you trust the repository"
    } else if said.contains("promisor") || said.contains("lazy fetching") {
        FETCH_EVERYTHING
    } else {
        "repair what git reports, or leave out `--base`"
    };
    Err(Failure(format!(
        "`git {}` failed in {} ({}): \"{}\"; {fix}",
        arguments[0],
        folder.display(),
        output.status,
        said.lines().map(str::trim).filter(|line| !line.is_empty()).collect::<Vec<_>>().join(" ")
    )))
}

/// The fix for a partial clone.
pub(super) const FETCH_EVERYTHING: &str = "testwake fetches nothing, so clone without `--filter`, \
    or run `git fetch --refetch --no-filter`";

pub(super) fn unreadable(path: &Path, error: &io::Error) -> Failure {
    Failure(format!("cannot read {}: {error}; check the path and its permissions", path.display()))
}

/// Output that cannot be parsed might hold a change, so none of it is trusted.
pub(super) fn garbled(command: &str) -> Failure {
    Failure(format!("cannot understand the output of `git {command}`; install git 2.30 or later"))
}

/// The records of `-z` output.
pub(super) fn records(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|&byte| byte == 0).filter(|record| !record.is_empty())
}

/// Exactly `N` fields, separated by spaces.
pub(super) fn fields<const N: usize>(text: &[u8]) -> Option<[&str; N]> {
    let mut words = str::from_utf8(text).ok()?.split(' ');
    let mut fields = [""; N];
    for field in &mut fields {
        *field = words.next()?;
    }
    words.next().is_none().then_some(fields)
}

/// A record of `N` fields, a tab and a name.
pub(super) fn fields_and_name<const N: usize>(record: &[u8]) -> Option<([&str; N], &[u8])> {
    let tab = record.iter().position(|&byte| byte == b'\t')?;
    Some((fields(&record[..tab])?, &record[tab + 1..]))
}

/// Git's modes for the entries that are not plain files.
pub(super) mod mode {
    pub const EXECUTABLE: &str = "100755";
    pub const LINK: &str = "120000";
    pub const SUBMODULE: &str = "160000";
}
