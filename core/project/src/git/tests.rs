//! Runs against real repositories. This file holds the fixture.

mod failures;
mod files;
mod submodules;

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;

use super::{Diff, Side, diff};

/// Keeps the configuration of whoever runs the tests away from a git process.
pub(super) fn isolate(command: &mut Command) {
    command.env("GIT_CONFIG_GLOBAL", "/dev/null").env("GIT_CONFIG_NOSYSTEM", "1");
    command.env("XDG_CONFIG_HOME", "/dev/null");
    command.env_remove("GIT_CONFIG_COUNT").env_remove("GIT_CONFIG_PARAMETERS");
}

struct Repo {
    top: PathBuf,
    _folder: TempDir,
}

impl Repo {
    fn folder() -> Self {
        let folder = TempDir::new().unwrap();
        Self { top: folder.path().into(), _folder: folder }
    }

    /// A repository on branch `topic`, whose `main` has these files, each holding its own name.
    fn with(files: &[&str]) -> Self {
        let repo = Self::folder();
        repo.git("init -b main");
        for file in files {
            repo.write(file, file);
        }
        repo.commit();
        repo.git("checkout -b topic");
        repo
    }

    fn cloned(&self, options: &str) -> Self {
        let clone = Self::folder();
        clone.git(&format!("clone {options} {} .", self.url()));
        clone
    }

    fn url(&self) -> String {
        format!("file://{}", self.top.display()).replace(' ', "%20")
    }

    fn try_git(&self, arguments: &str) -> std::process::Output {
        let mut command = Command::new("git");
        command.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        isolate(&mut command);
        for setting in [
            "user.name=Test",
            "user.email=test@example.com",
            "protocol.file.allow=always",
            "maintenance.auto=false",
        ] {
            command.args(["-c", setting]);
        }
        command.current_dir(&self.top).args(arguments.split(' ').filter(|word| !word.is_empty()));
        command.output().unwrap()
    }

    #[track_caller]
    fn git(&self, arguments: &str) {
        let output = self.try_git(arguments);
        assert!(output.status.success(), "git {arguments}: {output:?}");
    }

    fn commit(&self) {
        self.git("add --all");
        self.git("commit --allow-empty -m change");
    }

    fn write(&self, name: &str, content: &str) {
        let file = self.top.join(name);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, content).unwrap();
    }

    fn remove(&self, name: &str) {
        fs::remove_file(self.top.join(name)).unwrap();
    }

    #[track_caller]
    fn check(&self, head: Option<&str>, paths: &[&str], opaque_folders: &[&str]) -> Diff {
        let diff = diff(&self.top, "main", head).unwrap();
        assert_eq!(diff.paths, paths);
        assert_eq!(diff.opaque_folders, opaque_folders);
        diff
    }
}

/// The text of each path, with `-` for an absent one.
fn texts(diff: &Diff, side: Side, paths: &[&str]) -> Vec<String> {
    let text = |content: Option<Vec<u8>>| String::from_utf8(content.unwrap_or("-".into())).unwrap();
    diff.read(side, paths).unwrap().into_iter().map(text).collect()
}
