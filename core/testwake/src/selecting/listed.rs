//! Changes that the caller lists: paths, folders and symbols.

use std::collections::BTreeSet;

use testwake_graph::path_of;

use super::change_set::{ChangeSet, is_ignored};
use crate::runners::{Change, ChangeKind};
use crate::sources::probes::ANY_FILE;
use crate::sources::snapshot::{ChangedFile, Delta};
use crate::view::View;
use crate::{Changes, Fallback, FallbackKind, Result, SelectRequest};

impl View<'_> {
    pub(super) fn listed_changes(&self, typed: &[String]) -> Result<ChangeSet> {
        let (mut set, mut delta) = (ChangeSet::default(), Delta::default());
        let located = self.locate_entries(typed)?;
        for id in &located.ids {
            let path = path_of(id);
            if path == id {
                self.add_path_or_folder(&mut set, &mut delta, path)?;
            } else if !self.add_symbol(&mut set, id)? {
                if self.knows(path)? {
                    let message = format!(
                        "{path} has no symbol `{}`, so all of the file counts as changed",
                        &id[path.len() + 2..]
                    );
                    set.doubt(FallbackKind::UnknownSymbol, Some(id), message);
                }
                self.add_whole(&mut delta, path)?;
            }
        }
        set.absorb(self.change_set(delta)?);
        if let Some(built) = &self.built {
            let kind = |path: &String| match self.workspace.root().join(path).exists() {
                true => (path.clone(), ChangeKind::Edited),
                false => (path.clone(), ChangeKind::Deleted),
            };
            let paths: Vec<_> = set.paths.iter().map(kind).collect();
            set.widen(&built.consequences(&Change { paths: &paths, diff: None })?);
        }
        for path in &located.nowhere {
            self.doubt_absent(&mut set, path, located.asked_git);
        }
        Ok(set)
    }

    /// A path that exists nowhere may be a slip for any other, so no glob can vouch for it.
    ///
    /// Without git a deleted file leaves no trace. Such a path is then taken at its word if a rule
    /// or a component gives it tests, or if it is plainly prose.
    fn doubt_absent(&self, set: &mut ChangeSet, path: &str, asked_git: bool) {
        let manifest = &self.policy.manifest;
        let review = manifest.review(path);
        let is_mapped = review.rules.iter().any(|&rule| !manifest.rules[rule].tests.is_empty());
        let is_one_name = !path.contains(char::is_whitespace);
        let is_believed = is_one_name && (is_mapped || !review.settled || is_ignored(self, path));
        let is_doubted =
            |doubt: &Fallback| doubt.runs_everything() && doubt.path.as_deref() == Some(path);
        if is_believed && !asked_git || self.is_output(path) || set.fallbacks.iter().any(is_doubted)
        {
            return;
        }
        set.ignored.remove(path);
        let message = format!(
            "{path} is not on disk, in git or in the graph, so everything runs; check its spelling, and the form of the list"
        );
        set.doubt(FallbackKind::UnknownPath, Some(path), message);
    }

    /// The same request for a process that starts in the root.
    pub(crate) fn portable(&self, request: &SelectRequest) -> Result<SelectRequest> {
        let mut request = request.clone();
        if let Changes::Files(typed) = &mut request.changes {
            *typed = self.locate_entries(typed)?.ids;
        }
        Ok(request)
    }

    pub(super) fn knows(&self, path: &str) -> Result<bool> {
        for layer in self.graph.layers() {
            if !layer.ids_of_path(path)?.is_empty() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub(super) fn add_whole(&self, delta: &mut Delta, path: &str) -> Result<()> {
        match &self.traced {
            Some(traced) => delta.add_whole(self.workspace, &traced.present.scan, path)?,
            None => delta.files.push(ChangedFile {
                path: path.to_owned(),
                came_or_went: true,
                source: false,
            }),
        }
        Ok(())
    }

    fn add_path_or_folder(&self, set: &mut ChangeSet, delta: &mut Delta, path: &str) -> Result<()> {
        let mut is_unit = false;
        for layer in self.declared_layers() {
            is_unit |= !layer.ids_of_path(path)?.is_empty();
        }
        // Files beside the project count as they do under `--base`, but a folder there is not listed.
        let is_folder = || self.workspace.on_disk(path).is_some_and(|found| found.is_dir());
        let is_outside = !self.is_in_repository(path) || path.starts_with("../") && is_folder();
        if is_outside && !self.knows(path)? {
            let root = self.workspace.root().display();
            set.doubt(
                FallbackKind::UnknownPath,
                Some(path),
                format!("{path} is outside {root}, so everything runs"),
            );
        } else if is_unit
            || self.workspace.on_disk(path).is_some_and(|it| it.is_file())
            || !self.add_folder(delta, path)?
        {
            self.add_whole(delta, path)?;
        }
        Ok(())
    }

    /// Adds each file below `folder`, on disk or in a declared graph; false if there is none.
    pub(super) fn add_folder(&self, delta: &mut Delta, folder: &str) -> Result<bool> {
        let prefix = if folder == "." { String::new() } else { format!("{folder}/") };
        let on_disk = self.workspace.paths()?;
        let mut paths: BTreeSet<&str> =
            on_disk.iter().map(String::as_str).filter(|it| it.starts_with(&prefix)).collect();
        for layer in self.declared_layers() {
            paths.extend(layer.ids_with_prefix(&prefix)?.into_iter().map(path_of));
        }
        paths.iter().try_for_each(|path| self.add_whole(delta, path))?;
        Ok(!paths.is_empty())
    }

    /// Adds `path::symbol`, with the other units of a function of that name; false if unknown.
    fn add_symbol(&self, set: &mut ChangeSet, id: &str) -> Result<bool> {
        let mut found = false;
        for layer in self.declared_layers() {
            found |= layer.ids_of_path(path_of(id))?.contains(&id);
        }
        if let Some(traced) = &self.traced {
            let (path, symbol) = (path_of(id), &id[path_of(id).len() + 2..]);
            let units = self.workspace.units(traced.present.scan.file(path).map(|it| it.units))?;
            // pytest writes a method as `Class::name`.
            let symbol = symbol.replace("::", ".");
            let own = |name: &&String| {
                name.strip_prefix(&symbol)
                    .is_some_and(|rest| rest.is_empty() || rest.starts_with('('))
            };
            for name in units.iter().map(|(name, _)| name).filter(own) {
                found = true;
                set.seeds.insert(format!("{path}::{name}"));
            }
            if found {
                set.seeds.insert(path.to_owned());
            }
            found |= traced.evidence.test(id).is_some()
                || path.starts_with('<') && self.graph.find(id)?.is_some();
        }
        if found {
            set.add_unit(id);
            let path = path_of(id);
            if !path.starts_with('<') {
                set.paths.insert(path.to_owned());
                let settled = self.review(set, path).settled;
                set.seeds.extend((!settled).then(|| ANY_FILE.to_owned()));
            }
        }
        Ok(found)
    }
}
