//! Changes that the caller lists: paths, folders and symbols.

use std::collections::BTreeSet;

use testwake_ecosystem::describing::{Change, ChangeKind};
use testwake_model::ids::{self, ANY_FILE, path_of};
use testwake_model::{Fallback, FallbackKind, Result};
use testwake_policy::is_prose;
use testwake_project::tree;

use super::files::{add_review, change_set};
use super::locating::{is_in_repository, knows, locate_entries};
use super::set::ChangeSet;
use crate::request::{Changes, SelectRequest};
use crate::state::Difference;
use crate::view::View;

pub fn listed(view: &View<'_>, typed: &[String]) -> Result<ChangeSet> {
    let (mut set, mut difference) = (ChangeSet::default(), Difference::default());
    let located = locate_entries(view, typed)?;
    for id in &located.ids {
        let path = path_of(id);
        if path == id {
            add_path_or_folder(view, &mut set, &mut difference, path)?;
        } else if !add_symbol(view, &mut set, id)? {
            if knows(view, path)? {
                let message = format!(
                    "{path} has no symbol `{}`, so all of the file counts as changed",
                    &id[path.len() + 2..]
                );
                set.fall_back(FallbackKind::UnknownSymbol, Some(id), message);
            }
            difference.add_whole(view.project, view.source, path)?;
        }
    }
    set.absorb(change_set(view, difference)?);
    let kind = |path: &String| match view.project.on_disk(path) {
        Some(_) => (path.clone(), ChangeKind::Edited),
        None => (path.clone(), ChangeKind::Deleted),
    };
    if view.source.build().is_some() {
        let paths: Vec<_> = set.paths.iter().map(kind).collect();
        set.widen(&view.source.consequences(&Change { paths: &paths, diff: None })?);
    }
    for path in &located.nowhere {
        fall_back_on_absent(view, &mut set, path, located.asked_git);
    }
    Ok(set)
}

/// A path that exists nowhere may be a slip for any other, so no glob can vouch for it.
///
/// Without git a deleted file leaves no trace. Such a path is then taken at its word if a rule
/// or a component gives it tests, or if it is plainly prose.
fn fall_back_on_absent(view: &View<'_>, set: &mut ChangeSet, path: &str, asked_git: bool) {
    let manifest = &view.policy.manifest;
    let review = manifest.review(path);
    let is_mapped = review.rules.iter().any(|&rule| !manifest.rules[rule].tests.is_empty());
    let is_one_name = !path.contains(char::is_whitespace);
    let is_believed = is_one_name && (is_mapped || !review.is_covered || is_prose(path));
    let is_reported =
        |fallback: &Fallback| fallback.runs_everything() && fallback.path.as_deref() == Some(path);
    if is_believed && !asked_git || view.is_generated(path) || set.fallbacks.iter().any(is_reported)
    {
        return;
    }
    set.ignored.remove(path);
    let message = format!(
        "{path} is not on disk, in git or in the graph, so everything runs; check its spelling, and the form of the list"
    );
    set.fall_back(FallbackKind::UnknownPath, Some(path), message);
}

/// The same request for a process that starts in the root.
pub fn portable(view: &View<'_>, request: &SelectRequest) -> Result<SelectRequest> {
    let mut request = request.clone();
    if let Changes::Files(typed) = &mut request.changes {
        *typed = locate_entries(view, typed)?.ids;
    }
    Ok(request)
}

fn add_path_or_folder(
    view: &View<'_>,
    set: &mut ChangeSet,
    difference: &mut Difference,
    path: &str,
) -> Result<()> {
    let mut is_unit = false;
    for layer in view.declared_layers() {
        is_unit |= !layer.ids_of_path(path)?.is_empty();
    }
    // Files beside the project count as they do under `--base`, but a folder there is not listed.
    let is_folder = || view.project.on_disk(path).is_some_and(|found| found.is_dir());
    let is_outside = !is_in_repository(view, path) || path.starts_with("../") && is_folder();
    if is_outside && !knows(view, path)? {
        let root = view.project.root().display();
        set.fall_back(
            FallbackKind::UnknownPath,
            Some(path),
            format!("{path} is outside {root}, so everything runs"),
        );
    } else if is_unit
        || view.project.on_disk(path).is_some_and(|it| it.is_file())
        || !add_folder(view, difference, path)?
    {
        difference.add_whole(view.project, view.source, path)?;
    }
    Ok(())
}

/// Adds each file below `folder`, on disk or in a declared graph; false if there is none.
fn add_folder(view: &View<'_>, difference: &mut Difference, folder: &str) -> Result<bool> {
    let prefix = if folder == "." { String::new() } else { format!("{folder}/") };
    let on_disk = tree::paths(view.project)?;
    let mut paths: BTreeSet<&str> =
        on_disk.iter().map(String::as_str).filter(|it| it.starts_with(&prefix)).collect();
    for layer in view.declared_layers() {
        paths.extend(layer.ids_with_prefix(&prefix)?.into_iter().map(path_of));
    }
    paths.iter().try_for_each(|path| difference.add_whole(view.project, view.source, path))?;
    Ok(!paths.is_empty())
}

/// Adds `path::symbol`, with the other units of a function of that name; false if unknown.
fn add_symbol(view: &View<'_>, set: &mut ChangeSet, id: &str) -> Result<bool> {
    let mut found = false;
    for layer in view.declared_layers() {
        found |= layer.ids_of_path(path_of(id))?.contains(&id);
    }
    let (path, typed) = (path_of(id), ids::symbol_of(id));
    if let Some(scan) = view.source.scan() {
        let units = view.project.units(scan.file(path).map(|file| file.units))?;
        for (symbol, _) in units.iter().filter(|(symbol, _)| view.source.is_named_by(symbol, typed))
        {
            found = true;
            set.seeds.insert(ids::unit(path, symbol));
        }
        if found {
            set.seeds.insert(path.to_owned());
        }
        found |= view.has_own(id);
    }
    found |= view.has_traces && !ids::has_path(id) && view.graph.find(id)?.is_some();
    if found {
        set.add_unit(id);
        if ids::has_path(id) {
            set.paths.insert(path.to_owned());
            let is_covered = add_review(view, set, path).is_covered;
            set.seeds.extend((!is_covered).then(|| ANY_FILE.to_owned()));
        }
    }
    Ok(found)
}
