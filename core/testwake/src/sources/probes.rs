//! Inputs that are not in the tree, each read when a snapshot names it.
//!
//! A probe's id says how to read it, so ids are part of the store's format.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHashSet};
use testwake_graph::Digest;
use testwake_scan::python::ids;

use super::concealing::Concealer;
use super::tree::{hash_file, is_litter};
use crate::node::configuration::{self, FIELDS};
use crate::paths;

/// Starts the id of an environment variable; `*` stands for all of them, and `A*` for those whose
/// names start so, in either case.
pub(crate) const ENVIRONMENT: &str = "<env>::";
/// Starts the id of an installed distribution's version; `*` stands for all that is installed.
pub(crate) const DISTRIBUTION: &str = "<distribution>::";
/// Ends the id of a folder's list of names.
pub(crate) const LISTING: &str = "::<listing>";
/// Ends the id of whether a path is a file, a folder or absent.
pub(crate) const EXISTS: &str = "::<exists>";
/// Starts an id that holds the value of an environment variable, as [`Concealer`] rewrites it.
pub(crate) const CONCEALED: &str = "<from env>::";
/// The runner's options and plugins.
pub(crate) const OPTIONS: &str = "<runner options>";
/// Changes with any file. It is what a program that cannot be traced depends on.
pub(crate) const ANY_FILE: &str = "<any file>";

/// Keeps a stored hash of a secret from being looked up in a table.
pub(crate) type Salt = [u8; 16];

/// Variables that differ between shells, terminals and CI runs. They count only when read by name.
fn is_volatile(name: &str) -> bool {
    const NAMES: [&str; 9] =
        ["_", "PWD", "OLDPWD", "SHLVL", "WINDOWID", "HOSTNAME", "COLUMNS", "LINES", "STY"];
    const PREFIXES: [&str; 15] = [
        "PYTEST_",
        "TESTWAKE_",
        "COV_CORE_",
        "SSH_",
        "TMUX",
        "TERM_",
        "ITERM_",
        "VSCODE_",
        "GITHUB_",
        "RUNNER_",
        "ACTIONS_",
        "CI_",
        "BUILDKITE_",
        "CIRCLE_",
        "MAKE",
    ];
    // A name in angle brackets is the runner's note of something else, such as its folder.
    NAMES.contains(&name)
        || name.starts_with('<')
        || PREFIXES.iter().any(|prefix| name.starts_with(prefix))
}

/// The packages of one language that are installed for the project.
pub(crate) trait Installed: Send + Sync {
    /// The fingerprint of all that importing `name` could find outside the project.
    fn module(&self, name: &str) -> Digest;

    /// The fingerprint of what a Python distribution installed.
    fn distribution(&self, _name: &str) -> Digest {
        Digest::default()
    }

    /// Where each copy of an npm package really is.
    fn folders(&self, _name: &str) -> Vec<PathBuf> {
        Vec::new()
    }

    /// Whether the package manager sets this variable for the programs that it starts.
    fn sets_variable(&self, _name: &str) -> bool {
        false
    }
}

/// Reads each probe once, so that one run sees one value.
pub(crate) struct Prober {
    root: PathBuf,
    environment: BTreeMap<String, String>,
    pub concealer: Concealer,
    /// Files that test runs write, which listings leave out.
    pub outputs: FxHashSet<String>,
    pub packages: Box<dyn Installed>,
    values: Mutex<FxHashMap<String, Digest>>,
}

impl Prober {
    pub fn new(
        root: &Path,
        environment: BTreeMap<String, String>,
        outputs: FxHashSet<String>,
        packages: Box<dyn Installed>,
    ) -> Self {
        let (concealer, values) = (Concealer::new(root, &environment), Mutex::default());
        Self { root: root.to_owned(), environment, concealer, outputs, packages, values }
    }

    /// Whether a variable can be expected to be the same in the next shell.
    pub fn is_steady(&self, name: &str) -> bool {
        !is_volatile(name) && !self.packages.sets_variable(name)
    }

    /// Whether a variable names one place outside the project.
    pub fn leads_outside(&self, name: &str) -> bool {
        let value = self.environment.get(name).map(Path::new);
        value.is_some_and(|path| path.is_absolute() && !path.starts_with(&self.root))
    }

    /// Gives the value of a probe that only the caller can read.
    pub fn give(&self, id: &str, value: Digest) {
        self.values.lock().insert(id.to_owned(), value);
    }

    /// Reads the probes whose ids pass `stale` afresh next time.
    pub fn forget(&self, stale: impl Fn(&str) -> bool) {
        self.values.lock().retain(|id, _| !stale(id));
    }

    pub fn hash(&self, id: &str, salt: Salt) -> u64 {
        let value_of =
            |id: &str| *self.values.lock().entry(id.to_owned()).or_insert_with(|| self.read(id));
        let value = match id.strip_prefix(CONCEALED) {
            // A test may have used the path without the variable. It must then run again as soon
            // as the variable leads elsewhere, so where it leads is part of the value.
            Some(concealed) => {
                Digest::of_value(&self.concealer.reveal(concealed).map(|id| (value_of(&id), id)))
            }
            None => value_of(id),
        };
        let salted = Digest::of_value(&(salt, id, value)).0;
        u64::from_le_bytes(std::array::from_fn(|index| salted[index]))
    }

    fn read(&self, id: &str) -> Digest {
        if let Some(name) = id.strip_prefix(ENVIRONMENT) {
            let wanted = |key: &str| match name.strip_suffix('*') {
                Some(start) => self.is_steady(key) && key.to_ascii_uppercase().starts_with(start),
                None => key == name,
            };
            Digest::of_value(
                &self.environment.iter().filter(|(key, _)| wanted(key)).collect::<Vec<_>>(),
            )
        } else if let Some(name) = id.strip_prefix(ids::PACKAGE) {
            self.packages.module(name)
        } else if let Some(name) = id.strip_prefix(DISTRIBUTION) {
            self.packages.distribution(name)
        } else if let Some(path) = id.strip_suffix(FIELDS) {
            configuration::fields(&self.root.join(path))
        } else if let Some(folder) = id.strip_suffix(LISTING) {
            Digest::of_value(&self.listing(folder))
        } else {
            let (path, content) = id.strip_suffix(EXISTS).map_or((id, true), |path| (path, false));
            let path = self.root.join(path);
            match path.metadata() {
                Ok(it) if content && it.is_file() => hash_file(&path),
                found => Digest::of_value(&found.ok().map(|it| it.is_dir())),
            }
        }
    }

    fn listing(&self, folder: &str) -> Option<Vec<(String, bool)>> {
        let entries = self.root.join(folder).read_dir().ok()?.flatten();
        let mut names: Vec<_> = entries
            .map(|it| {
                (
                    it.file_name().to_string_lossy().into_owned(),
                    it.file_type().is_ok_and(|it| it.is_dir()),
                )
            })
            .filter(|(name, _)| {
                !is_litter(name) && !self.outputs.contains(&paths::join(folder, name))
            })
            .collect();
        names.sort_unstable();
        Some(names)
    }
}

/// Whether an id is read by a [`Prober`] whatever the tree holds.
pub(crate) fn is_probe(id: &str) -> bool {
    [ENVIRONMENT, DISTRIBUTION, ids::PACKAGE].iter().any(|prefix| id.starts_with(prefix))
        || [LISTING, EXISTS, FIELDS].iter().any(|suffix| id.ends_with(suffix))
        || [OPTIONS, ids::HOOKS].contains(&id)
}
