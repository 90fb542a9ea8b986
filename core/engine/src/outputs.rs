//! The files that test runs write. Such a file is no change, for as long as it is as a run left it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use testwake_graph::Digest;
use testwake_model::{Result, ids};
use testwake_project::concealing::Concealer;
use testwake_project::tree::{self, hash_file};
use testwake_project::{Project, Setting};

pub const OUTPUTS: Setting = Setting::of_project("outputs and hashes");
const KEPT: usize = 10_000;

/// Each output's path, with its hash. One that the runner writes after the run is recorded has none,
/// and nor has one that git ignores, whose content is no change anyway.
#[derive(Default)]
pub struct Outputs(BTreeMap<String, Option<Digest>>);

impl Outputs {
    pub fn load(project: &Project, concealer: &Concealer) -> Result<Self> {
        let stored: Vec<(String, Option<Digest>)> = project.setting(OUTPUTS)?.unwrap_or_default();
        let reveal = |(path, hash): (String, _)| Some((concealer.reveal(&path)?, hash));
        Ok(Self(stored.into_iter().filter_map(reveal).collect()))
    }

    pub fn paths(&self) -> impl Iterator<Item = &String> {
        self.0.keys()
    }

    /// Whether a changed file is a run's doing. Someone may since have edited it.
    pub fn excuses(&self, project: &Project, path: &str) -> bool {
        let location = project.root().join(path);
        let is_as_left = |hash: Digest| !location.exists() || hash_file(&location) == hash;
        self.0.get(path).is_some_and(|hash| hash.is_none_or(is_as_left))
    }

    /// Adds what a run has `written`, and what it will write `later`, to the stored outputs.
    /// `was_in_tree` says which files the run found there, and may have removed.
    pub fn store(
        project: &Project,
        concealer: &Concealer,
        written: &BTreeSet<String>,
        later: &BTreeSet<String>,
        was_in_tree: impl Fn(&str) -> bool,
    ) -> Result<Self> {
        let Self(mut outputs) = Self::load(project, concealer)?;
        if outputs.is_empty() && written.is_empty() && later.is_empty() {
            return Ok(Self(outputs));
        }
        let in_tree: BTreeSet<String> = tree::paths(project)?.into_iter().collect();
        for path in written.iter().filter(|path| !ids::is_outside(path)) {
            let is_seen = in_tree.contains(path) || was_in_tree(path);
            outputs.insert(path.clone(), is_seen.then(|| hash_file(&project.root().join(path))));
        }
        let is_there = |location: PathBuf| location.is_file() || location.is_symlink();
        // The tree lists a link to a folder with a slash at the end.
        let was_there = |path: &str| was_in_tree(path) || was_in_tree(&format!("{path}/"));
        outputs.retain(|path, _| was_there(path) || is_there(project.root().join(path)));
        let later = later.iter().filter(|path| !ids::is_outside(path));
        outputs.extend(later.map(|path| (path.clone(), None)));
        let outputs: BTreeMap<_, _> = outputs.into_iter().take(KEPT).collect();
        // The tree's names are stored anyway, and must still be known when a variable changes.
        let conceal = |(path, hash): (&String, &Option<Digest>)| {
            let public = if in_tree.contains(path) { path.len() } else { 0 };
            (concealer.conceal(path, public, |_| true), *hash)
        };
        project.set(OUTPUTS, &Vec::from_iter(outputs.iter().map(conceal)))?;
        Ok(Self(outputs))
    }
}
