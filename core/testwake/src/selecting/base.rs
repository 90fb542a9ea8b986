//! Changes since a git merge base. Sources are analysed on both sides, so that only the symbols
//! that differ count.

use std::collections::BTreeMap;

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use testwake_scan::python::{self, Facts, Linked, ids};

use super::change_set::ChangeSet;
use crate::git::{self, Diff, Failure, Side};
use crate::sources::probes::{EXISTS, LISTING};
use crate::sources::scan::{self, Scan, in_parallel, is_source};
use crate::sources::snapshot::{ChangedFile, Delta};
use crate::view::View;
use crate::{FallbackKind, Result, paths};

/// The content of each changed path on one side, or `None` where it is absent.
type Texts<'d> = Vec<(&'d str, Option<Vec<u8>>)>;

impl View<'_> {
    pub(super) fn changes_since_base(&self, base: &str, head: Option<&str>) -> Result<ChangeSet> {
        let attempt = || -> Result<Result<ChangeSet>, Failure> {
            let diff = git::diff(self.workspace.root(), base, head)?;
            let wanted = diff.paths.iter().map(String::as_str).filter(|_| self.traced.is_some());
            let wanted: Vec<&str> = wanted.filter(|path| !path.starts_with("../")).collect();
            let read = |side| Ok(wanted.iter().copied().zip(diff.read(side, &wanted)?).collect());
            let (old, new) = if wanted.is_empty() {
                Default::default()
            } else {
                (read(Side::Base)?, read(Side::Head)?)
            };
            Ok(self.changes_of(&diff, &old, &new))
        };
        attempt().unwrap_or_else(|failure| {
            let mut set = ChangeSet::default();
            set.doubt(
                FallbackKind::Git,
                None,
                format!("git cannot say what changed, so everything runs: {failure}"),
            );
            Ok(set)
        })
    }

    fn changes_of(&self, diff: &Diff, old: &Texts<'_>, new: &Texts<'_>) -> Result<ChangeSet> {
        let (mut set, mut delta) = (ChangeSet::default(), Delta::default());
        let both: FxHashMap<&str, bool> =
            old.iter().zip(new).map(|(a, b)| (a.0, a.1.is_some() && b.1.is_some())).collect();
        for path in &diff.paths {
            let location = self.workspace.root().join(path);
            let on_both_sides = both.get(path.as_str());
            if location.is_symlink() {
                self.add_whole(&mut delta, path)?;
            } else if !location.is_dir() || self.graph.find(path)?.is_some() {
                let (came_or_went, source) =
                    (on_both_sides != Some(&true), on_both_sides.is_some() && is_source(path));
                delta.files.push(ChangedFile { path: path.clone(), came_or_went, source });
            }
            // The folders that hold a new or deleted file may have come or gone with it.
            for folder in paths::folders_of(path).filter(|_| on_both_sides == Some(&false)) {
                set.seeds.insert([folder, LISTING].concat());
                set.seeds.extend((folder != ".").then(|| [folder, EXISTS].concat()));
            }
        }
        for folder in diff.opaque_folders.iter().filter(|it| !it.starts_with("../")) {
            let message = format!(
                "git cannot say what changed in {folder}, so everything runs; if it is a submodule, run `git submodule update --init` and fetch its history"
            );
            set.doubt(FallbackKind::Git, Some(folder), message);
        }
        if let Some(traced) = self.traced.as_ref().filter(|_| old.iter().any(|it| is_source(it.0)))
        {
            self.add_symbols(&mut delta, &traced.present.scan, old, new)?;
            traced.present.broken.iter().try_for_each(|path| self.add_whole(&mut delta, path))?;
        }
        set.absorb(self.change_set(delta)?);
        Ok(set)
    }

    /// Links the working tree twice, with the changed files as each side has them.
    fn add_symbols(
        &self,
        delta: &mut Delta,
        scan: &Scan,
        old: &Texts<'_>,
        new: &Texts<'_>,
    ) -> Result<()> {
        let workspace = self.workspace;
        in_parallel(|| {
            let load = |it: &'_ scan::SourceFile| Ok((it.path.clone(), workspace.page(it.facts)?));
            let today: BTreeMap<String, Facts> =
                scan.files.par_iter().map(load).collect::<Result<_>>()?;
            let [(old_paths, old), (new_paths, new)] =
                [old, new].map(|texts| link_with(&today, texts));
            let units = |paths: &[String], linked: &'_ Linked, path: &String| {
                paths
                    .binary_search(path)
                    .map(|at| linked.files[at].units.clone())
                    .unwrap_or_default()
            };
            for path in new_paths
                .iter()
                .chain(old_paths.iter().filter(|it| new_paths.binary_search(it).is_err()))
            {
                delta.add_symbols(
                    path,
                    &units(&old_paths, &old, path),
                    &units(&new_paths, &new, path),
                );
            }
            delta.units.extend((old.hooks != new.hooks).then(|| ids::HOOKS.to_owned()));
            Ok(())
        })?
    }
}

fn link_with(today: &BTreeMap<String, Facts>, texts: &Texts<'_>) -> (Vec<String>, Linked) {
    let sources = texts.par_iter().filter(|(path, _)| is_source(path));
    let replaced: Vec<_> =
        sources.map(|(path, text)| (*path, text.as_deref().map(python::extract))).collect();
    let mut files: BTreeMap<&str, &Facts> =
        today.iter().map(|(path, facts)| (path.as_str(), facts)).collect();
    for (path, facts) in &replaced {
        match facts {
            Some(facts) => files.insert(path, facts),
            None => files.remove(path),
        };
    }
    (files.keys().map(|&path| path.to_owned()).collect(), scan::link(files.into_iter()))
}
