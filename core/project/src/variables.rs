//! The environment that a program inherits, and changes to it.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::process::Command;

/// A process's variables. A name in angle brackets is a runner's note of something else.
pub type Environment = BTreeMap<String, String>;

/// This process's variables.
pub fn environment() -> Environment {
    let lossy = |text: std::ffi::OsString| text.to_string_lossy().into_owned();
    std::env::vars_os().map(|(name, value)| (lossy(name), lossy(value))).collect()
}

/// A value of `NODE_PATH` without the folders of pnpm's store. pnpm adds other ones for each program
/// that it starts, and they only lead to installed packages.
pub fn without_pnpm_folders(node_path: &str) -> String {
    let own = std::env::split_paths(node_path)
        .filter(|folder| !folder.iter().any(|name| name == ".pnpm"));
    std::env::join_paths(own).map_or(node_path.into(), |it| it.to_string_lossy().into_owned())
}

/// Variables to set, and variables to remove.
#[derive(Clone, Debug, Default)]
pub struct Variables(BTreeMap<String, Option<OsString>>);

impl Variables {
    pub fn set(&mut self, name: &str, value: impl AsRef<OsStr>) {
        self.0.insert(name.to_owned(), Some(value.as_ref().to_owned()));
    }

    pub fn remove(&mut self, name: &str) {
        self.0.insert(name.to_owned(), None);
    }

    /// This process's environment, with these changes.
    pub fn environment(&self) -> Environment {
        let mut environment = environment();
        for (name, value) in &self.0 {
            match value {
                Some(value) => environment.insert(name.clone(), value.to_string_lossy().into()),
                None => environment.remove(name),
            };
        }
        environment
    }

    pub fn apply(&self, command: &mut Command) {
        for (name, value) in &self.0 {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
    }
}
