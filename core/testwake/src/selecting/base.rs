//! Changes since a git merge base.

use rustc_hash::FxHashMap;

use super::change_set::ChangeSet;
use crate::git::{self, Diff, Failure, Side};
use crate::runners::{Change, ChangeKind};
use crate::sources::probes::{EXISTS, LISTING};
use crate::sources::relink::Texts;
use crate::sources::snapshot::{ChangedFile, Delta};
use crate::sources::tree::is_litter;
use crate::view::View;
use crate::{FallbackKind, Result, paths};

impl View<'_> {
    pub(super) fn changes_since_base(&self, base: &str, head: Option<&str>) -> Result<ChangeSet> {
        let attempt = || -> Result<Result<ChangeSet>, Failure> {
            let mut diff = git::diff(self.workspace.root(), base, head)?;
            diff.paths.retain(|path| !self.is_output(path) && !self.is_tool_cache(path));
            diff.opaque_folders.retain(|path| !self.is_output(path));
            let wanted = diff.paths.iter().map(String::as_str).filter(|_| self.traced.is_some());
            let wanted: Vec<&str> = wanted.filter(|path| !path.starts_with("../")).collect();
            let read = |side| Ok(wanted.iter().copied().zip(diff.read(side, &wanted)?).collect());
            let (old, new) = if wanted.is_empty() {
                Default::default()
            } else {
                (read(Side::Base)?, read(Side::Head)?)
            };
            let mut set = match self.changes_of(&diff, &old, &new) {
                Ok(set) => set,
                failed => return Ok(failed),
            };
            self.add_consequences(&mut set, &diff)
                .map_or_else(|error| Ok(Err(error)), |added| added.map(|()| Ok(set)))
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

    /// Whether a path is in a folder such as `__pycache__` that git was not told to ignore. Only a
    /// traced runner has its own way to see installed packages change.
    fn is_tool_cache(&self, path: &str) -> bool {
        let is_cache =
            |name: &str| is_litter(name) && (self.traced.is_some() || name != "node_modules");
        let in_cache = path.split('/').rev().skip(1).any(is_cache);
        in_cache && self.graph.find(path).is_ok_and(|it| it.is_none())
    }

    fn changes_of(&self, diff: &Diff, old: &Texts<'_>, new: &Texts<'_>) -> Result<ChangeSet> {
        let (mut set, mut delta) = (ChangeSet::default(), Delta::default());
        let both: FxHashMap<&str, bool> =
            old.iter().zip(new).map(|(a, b)| (a.0, a.1.is_some() && b.1.is_some())).collect();
        let is_source = |path: &str| {
            self.traced.as_ref().is_some_and(|it| it.present.language().is_source(path))
        };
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
        if let Some(traced) = self.traced.as_ref().filter(|_| !old.is_empty()) {
            self.workspace.add_revised_symbols(&mut delta, traced.present, old, new)?;
            traced.present.broken.iter().try_for_each(|path| self.add_whole(&mut delta, path))?;
        }
        set.absorb(self.change_set(delta)?);
        Ok(set)
    }

    /// What the build system knows of the change, beyond its graph.
    fn add_consequences(&self, set: &mut ChangeSet, diff: &Diff) -> Result<Result<(), Failure>> {
        let Some(built) = self.built.as_ref() else {
            return Ok(Ok(()));
        };
        let changed: Vec<&str> =
            set.paths.iter().map(String::as_str).filter(|it| !it.starts_with("../")).collect();
        let sides = diff
            .read(Side::Base, &changed)
            .and_then(|old| Ok((old, diff.read(Side::Head, &changed)?)));
        let (old, new) = match sides {
            Ok(sides) => sides,
            Err(failure) => return Ok(Err(failure)),
        };
        let kind = |(old, new): (&Option<_>, &Option<_>)| match (old, new) {
            (None, Some(_)) => ChangeKind::Added,
            (_, None) => ChangeKind::Deleted,
            _ => ChangeKind::Edited,
        };
        let paths: Vec<_> =
            changed.into_iter().map(str::to_owned).zip(old.iter().zip(&new).map(kind)).collect();
        set.widen(&built.consequences(&Change { paths: &paths, diff: Some(diff) })?);
        Ok(Ok(()))
    }
}
