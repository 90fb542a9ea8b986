//! Inputs that are not in the tree, each read when a snapshot names it.
//!
//! A probe's id says how to read it, so ids are part of the store's format.

use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHashSet};
use testwake_graph::Digest;
use testwake_model::ids::{CONCEALED, ENVIRONMENT, EXISTS, LISTING, OPTIONS, PACKAGE};

use crate::concealing::Concealer;
use crate::paths;
use crate::tree::{Stamp, hash_file, hash_link, is_litter};
pub use crate::variables::{Environment, environment};

/// Keeps a stored hash of a secret from being looked up in a table.
pub type Salt = [u8; 16];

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

/// The probes that only an ecosystem can read, such as its installed packages and its runner's options.
pub trait OwnProbes {
    /// The value of one of its probes, or `None` if the id is not one. The prober caches it.
    fn probe(&self, _id: &str) -> Option<Digest> {
        None
    }

    /// Whether an id that [`is_probe`] does not know is one of its probes.
    fn is_probe(&self, _id: &str) -> bool {
        false
    }

    /// Whether its package manager sets this variable for the programs that it starts.
    fn sets_variable(&self, _name: &str) -> bool {
        false
    }
}

/// Whether a variable can be expected to be the same in the next shell.
pub fn is_steady(name: &str, own: &dyn OwnProbes) -> bool {
    !is_volatile(name) && !own.sets_variable(name)
}

/// Reads each probe once, so that one run sees one value.
pub struct Prober {
    root: PathBuf,
    environment: Environment,
    pub concealer: Concealer,
    /// Files that test runs write, which listings leave out.
    pub unlisted: FxHashSet<String>,
    values: Mutex<FxHashMap<String, Digest>>,
}

impl Prober {
    pub fn new(root: &Path, environment: Environment) -> Self {
        let (concealer, unlisted, values) =
            (Concealer::new(root, &environment), FxHashSet::default(), Mutex::default());
        Self { root: root.to_owned(), environment, concealer, unlisted, values }
    }

    /// Reads the probes whose ids pass `is_stale` afresh next time.
    pub fn forget(&self, is_stale: impl Fn(&str) -> bool) {
        self.values.lock().retain(|id, _| !is_stale(id));
    }

    pub fn hash(&self, id: &str, salt: Salt, own: &dyn OwnProbes) -> u64 {
        let read = |id: &str| own.probe(id).unwrap_or_else(|| self.read(id, own));
        let value_of =
            |id: &str| *self.values.lock().entry(id.to_owned()).or_insert_with(|| read(id));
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

    fn read(&self, id: &str, own: &dyn OwnProbes) -> Digest {
        if let Some(name) = id.strip_prefix(ENVIRONMENT) {
            let is_wanted = |key: &str| match name.strip_suffix('*') {
                Some(start) => is_steady(key, own) && key.to_ascii_uppercase().starts_with(start),
                None => key == name,
            };
            Digest::of_value(&Vec::from_iter(
                self.environment.iter().filter(|(key, _)| is_wanted(key)),
            ))
        } else if let Some(folder) = id.strip_suffix(LISTING) {
            Digest::of_value(&self.listing(folder))
        } else {
            let (path, content) = id.strip_suffix(EXISTS).map_or((id, true), |path| (path, false));
            let path = self.root.join(path);
            match path.metadata() {
                Ok(found) if content && found.is_file() && Stamp::of(&found).executable => {
                    Digest::of_value(&("executable", hash_file(&path)))
                }
                Ok(found) if content && found.is_file() => hash_file(&path),
                Ok(_) if content && path.is_symlink() => hash_link(&self.root, &path),
                found => Digest::of_value(&found.ok().map(|found| found.is_dir())),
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
                !is_litter(name) && !self.unlisted.contains(&paths::join(folder, name))
            })
            .collect();
        names.sort_unstable();
        Some(names)
    }
}

/// Whether an id is read by a [`Prober`] whatever the tree holds.
pub fn is_probe(id: &str) -> bool {
    [ENVIRONMENT, PACKAGE].iter().any(|prefix| id.starts_with(prefix))
        || [LISTING, EXISTS].iter().any(|suffix| id.ends_with(suffix))
        || id == OPTIONS
}
