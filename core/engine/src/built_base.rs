//! Finds what a git merge base was built into, among the snapshots that the store has.

use std::collections::BTreeSet;

use testwake_graph::{Digest, Page};
use testwake_model::{Result, differing};
use testwake_project::Project;
use testwake_project::git::{self, Diff, Side};
use testwake_store::{WriteResult, Writer};

use crate::snapshot::{FileEntry, Snapshot};
use crate::view::View;

/// The heads that keep the last snapshots of built code, also once every pass has moved on.
const HEAD: &str = "built snapshot ";
const KEPT: u32 = 8;

pub(crate) fn keep(project: &Project, writer: &Writer<'_>, snapshot: &Page) -> WriteResult {
    let family = project.key(HEAD);
    writer.set_head(&format!("{family}{}", snapshot.digest), snapshot.digest)?;
    writer.drop_heads(&family, KEPT)
}

/// A snapshot whose build had the very files that the merge base has, as far as a build names them.
pub(crate) fn find(view: &View<'_>, base: &str) -> Result<Option<Snapshot>> {
    let (project, own) = (view.project, &view.own);
    let passes = own.latest().chain(own.earlier.iter().map(|(_, pass)| *pass));
    let in_use: BTreeSet<Digest> = passes.map(|pass| pass.snapshot).collect();
    let diff = (!in_use.is_empty()).then(|| git::diff(project.root(), base, None).ok());
    let Some(diff) = diff.flatten() else { return Ok(None) };
    let kept = project.store()?.heads(&project.key(HEAD))?;
    let mut tried = BTreeSet::new();
    for digest in kept.into_iter().chain(in_use) {
        let snapshot = Snapshot::load(project, &own.platform, digest)?;
        let is_sure = snapshot.code.is_some() && snapshot.uncertain_files.is_empty();
        if is_sure && tried.insert(snapshot.files) && is_of_base(view, &snapshot, &diff)? {
            return Ok(Some(snapshot));
        }
    }
    Ok(None)
}

fn is_of_base(view: &View<'_>, snapshot: &Snapshot, diff: &Diff) -> Result<bool> {
    let (project, today) = (view.project, view.files()?);
    let entries = snapshot.entries(project)?;
    let roots = snapshot.layers.iter().chain(&today.layers);
    let layers = roots.map(|&root| project.layer(root)).collect::<Result<Vec<_>>>()?;
    // Any other file is the same in the snapshot, today and at the base.
    let changed = differing(&entries, &today.entries, |entry| &entry.path);
    let changed = changed.filter_map(|(old, new)| old.or(new)).map(|entry| &entry.path);
    let mut paths = Vec::new();
    for path in changed.chain(&diff.paths).collect::<BTreeSet<_>>() {
        let mut is_named = false;
        for layer in &layers {
            is_named |= !layer.ids_of_path(path)?.is_empty();
        }
        paths.extend(is_named.then_some(path.as_str()));
    }
    let Ok(texts) = diff.read(Side::Base, &paths) else { return Ok(false) };
    let content = |path: &str| {
        let index = entries.binary_search_by(|entry: &FileEntry| entry.path.as_str().cmp(path));
        index.ok().map(|index| entries[index].content)
    };
    Ok(paths.iter().zip(texts).all(|(path, text)| content(path) == text.map(|it| Digest::of(&it))))
}
