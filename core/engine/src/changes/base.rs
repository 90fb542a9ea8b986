//! Changes since a git merge base.

use rustc_hash::FxHashMap;
use testwake_ecosystem::describing::{Change, ChangeKind};
use testwake_model::ids::{self, EXISTS, LISTING};
use testwake_model::{ChangedFile, Error, FallbackKind, Result};
use testwake_project::git::{self, Diff, Failure, Side};
use testwake_project::paths;
use testwake_project::tree::{is_installed, is_litter};

use super::files::change_set;
use super::passes::of_difference;
use super::set::ChangeSet;
use crate::snapshot::Snapshot;
use crate::state::Difference;
use crate::view::View;

/// A view by code needs `built`, the snapshot of the merge base's build.
pub fn since_base(
    view: &View<'_>,
    base: &str,
    head: Option<&str>,
    built: Option<&Snapshot>,
) -> Result<ChangeSet> {
    let diff = git::diff(view.project.root(), base, head).map_err(git_error);
    match diff.and_then(|diff| changes_of(view, diff, built)) {
        Err(Error::Git(failure)) => {
            let (mut set, message) = (
                ChangeSet::default(),
                format!("git cannot say what changed, so everything runs: {failure}"),
            );
            set.fall_back(FallbackKind::Git, None, message);
            Ok(set)
        }
        result => result,
    }
}

fn git_error(Failure(message): Failure) -> Error {
    Error::Git(message)
}

/// Whether a path is in a tool's cache that git was not told to ignore. Only a scanned suite has its
/// own way to see installed packages change.
fn is_tool_cache(view: &View<'_>, path: &str) -> bool {
    let is_cache =
        |name: &str| is_litter(name) && (view.source.scan().is_some() || !is_installed(name));
    path.split('/').rev().skip(1).any(is_cache)
        && view.graph.find(path).is_ok_and(|node| node.is_none())
}

fn changes_of(view: &View<'_>, mut diff: Diff, built: Option<&Snapshot>) -> Result<ChangeSet> {
    let (project, source) = (view.project, view.source);
    diff.paths.retain(|path| !view.is_generated(path) && !is_tool_cache(view, path));
    let needs_texts = view.has_traces || source.build().is_some();
    let inside: Vec<&str> = diff
        .paths
        .iter()
        .map(String::as_str)
        .filter(|path| needs_texts && !ids::is_outside(path))
        .collect();
    let read = |side| -> Result<Vec<_>> {
        let texts = if inside.is_empty() {
            Vec::new()
        } else {
            diff.read(side, &inside).map_err(git_error)?
        };
        Ok(inside.iter().copied().zip(texts).collect())
    };
    let (old, new) = (read(Side::Base)?, read(Side::Head)?);
    let kinds: FxHashMap<&str, ChangeKind> = (old.iter().zip(&new))
        .map(|((path, old), (_, new))| match (old, new) {
            (None, Some(_)) => (*path, ChangeKind::Added),
            (_, None) => (*path, ChangeKind::Deleted),
            _ => (*path, ChangeKind::Edited),
        })
        .collect();

    let (mut set, mut difference) = (ChangeSet::default(), Difference::default());
    for path in &diff.paths {
        let (location, kind) = (project.root().join(path), kinds.get(path.as_str()));
        let came_or_went = kind != Some(&ChangeKind::Edited);
        if location.is_symlink() {
            difference.add_whole(project, source, path)?;
        } else if !location.is_dir() || view.graph.find(path)?.is_some() {
            let is_analysed = kind.is_some() && source.is_source(path);
            difference.files.push(ChangedFile { path: path.clone(), came_or_went, is_analysed });
        }
        // The folders that hold a new or deleted file may have come or gone with it.
        for folder in
            paths::folders_of(path).filter(|_| view.has_traces && kind.is_some() && came_or_went)
        {
            set.seeds.insert([folder, LISTING].concat());
            set.seeds.extend((folder != ".").then(|| [folder, EXISTS].concat()));
        }
    }
    for folder in diff
        .opaque_folders
        .iter()
        .filter(|folder| !ids::is_outside(folder) && !view.is_generated(folder))
    {
        let message = format!(
            "git cannot say what changed in {folder}, so everything runs; if it is a submodule, run `git submodule update --init` and fetch its history"
        );
        set.fall_back(FallbackKind::Git, Some(folder), message);
    }
    if !old.is_empty() {
        difference.units.extend(source.changed_between(&old, &new)?);
        source
            .broken_sources()
            .iter()
            .try_for_each(|path| difference.add_whole(project, source, path))?;
    }
    if let Some(built) = built {
        difference.units.extend(view.files()?.changed_definitions(project, built)?);
        set.absorb(of_difference(view, built, difference)?);
        return Ok(set);
    }
    set.absorb(change_set(view, difference)?);

    let with_kind = |path: &String| Some((path.clone(), *kinds.get(path.as_str())?));
    let paths: Vec<_> = set.paths.iter().filter_map(with_kind).collect();
    set.widen(&source.consequences(&Change { paths: &paths, diff: Some(&diff) })?);
    Ok(set)
}
