//! Changes that the caller lists: paths, folders and symbols.

use std::collections::BTreeSet;

use testwake_graph::path_of;

use super::change_set::ChangeSet;
use crate::runners::{Change, ChangeKind};
use crate::sources::probes::ANY_FILE;
use crate::sources::snapshot::{ChangedFile, Delta};
use crate::view::View;
use crate::{Changes, FallbackKind, Result, SelectRequest};

impl View<'_> {
    pub(super) fn listed_changes(&self, typed: &[String]) -> Result<ChangeSet> {
        let (mut set, mut delta) = (ChangeSet::default(), Delta::default());
        for typed in typed {
            let id = self.best_reading(typed)?;
            let path = path_of(&id);
            if path == id {
                self.add_path_or_folder(&mut set, &mut delta, path)?;
            } else if !self.add_symbol(&mut set, &id)? {
                if self.knows(path)? {
                    let message = format!(
                        "{path} has no symbol `{}`, so all of the file counts as changed",
                        &id[path.len() + 2..]
                    );
                    set.doubt(FallbackKind::UnknownSymbol, Some(&id), message);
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
        Ok(set)
    }

    /// The same request for a process that starts in the root.
    pub(crate) fn portable(&self, request: &SelectRequest) -> Result<SelectRequest> {
        let mut request = request.clone();
        if let Changes::Files(typed) = &mut request.changes {
            *typed = typed.iter().map(|it| self.best_reading(it)).collect::<Result<_>>()?;
        }
        Ok(request)
    }

    /// The first reading that exists on disk or in the graph.
    fn best_reading(&self, typed: &str) -> Result<String> {
        let mut readings = self.workspace.readings(typed);
        // A shell passes on what an editor leaves around the names of a list.
        let bare = typed.trim_start_matches('\u{feff}').trim();
        readings.extend(if bare == typed || bare.is_empty() {
            Vec::new()
        } else {
            self.workspace.readings(bare)
        });
        for reading in &readings {
            if self.knows(path_of(reading))? {
                return Ok(reading.clone());
            }
            if !reading.starts_with("../") && self.workspace.on_disk(path_of(reading)).is_some() {
                return Ok(reading.clone());
            }
        }
        Ok(readings.swap_remove(0))
    }

    fn knows(&self, path: &str) -> Result<bool> {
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
        if path.starts_with("../") && !self.knows(path)? {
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
