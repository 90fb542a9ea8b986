//! Works out which paths and ids the entries of a caller's list stand for.

use std::path::Path;

use testwake_graph::path_of;

use crate::git::History;
use crate::view::View;
use crate::{Result, path_list, paths, root};

#[derive(Default)]
pub(super) struct Located {
    /// From the root.
    pub ids: Vec<String>,
    /// The paths among them that neither the disk, nor the graph, nor git has.
    pub nowhere: Vec<String>,
    /// Whether git was there to tell a deleted file from one that never was.
    pub asked_git: bool,
}

impl View<'_> {
    pub(super) fn locate_entries(&self, entries: &[String]) -> Result<Located> {
        let mut names = Vec::new();
        self.add_names(entries, &mut names)?;
        let (mut located, mut absent) = (Located::default(), Vec::new());
        for name in &names {
            match self.existing_readings(name)? {
                found if found.is_empty() => absent.push(self.all_readings(name)),
                found => located.ids.extend(found),
            }
        }
        if absent.is_empty() {
            return Ok(located);
        }
        let history = (!self.workspace.in_memory).then(|| History::of(self.workspace.root()).ok());
        let history = history.flatten();
        located.asked_git = history.is_some();
        let paths: Vec<&str> = absent.iter().flatten().map(|id| path_of(id)).collect();
        let mut unknown =
            history.and_then(|history| history.never_had(&paths).ok()).unwrap_or(paths);
        unknown.sort_unstable();
        for readings in &absent {
            let is_deleted = |id: &&String| unknown.binary_search(&path_of(id)).is_err();
            let deleted: Vec<String> = readings.iter().filter(is_deleted).cloned().collect();
            if deleted.is_empty() {
                located.nowhere.push(path_of(&readings[0]).to_owned());
                located.ids.push(readings[0].clone());
            }
            located.ids.extend(deleted);
        }
        Ok(located)
    }

    /// An entry is a name if something has that name. If not, it may be a record of git's, or a
    /// whole list.
    fn add_names(&self, entries: &[String], names: &mut Vec<String>) -> Result<()> {
        for (place, entry) in entries.iter().enumerate() {
            if self.is_name(entry)? {
                names.push(entry.clone());
            } else if path_list::is_marker(entry) && place + 1 < entries.len() {
                continue;
            } else if entry.contains(['\n', '\r', '\0']) {
                self.add_names(&path_list::entries(entry), names)?;
            } else {
                let unquoted = || vec![path_list::unquoted(entry)];
                for text in path_list::paths_of_record(entry).unwrap_or_else(unquoted) {
                    self.add_name_or_words(text, names)?;
                }
            }
        }
        Ok(())
    }

    /// Text is a list of words, as `xargs` makes one, if it names nothing and one of its words does.
    fn add_name_or_words(&self, text: String, names: &mut Vec<String>) -> Result<()> {
        if !self.is_name(&text)? {
            let words: Vec<String> = text.split_whitespace().map(path_list::unquoted).collect();
            for word in &words {
                if self.is_name(word)? {
                    return self.add_names(&words, names);
                }
            }
        }
        names.push(text);
        Ok(())
    }

    fn is_name(&self, text: &str) -> Result<bool> {
        Ok(!self.existing_readings(text)?.is_empty())
    }

    /// The first reading that exists. Git writes paths from the repository's top wherever it runs,
    /// so if a file of the project is there too, both count.
    fn existing_readings(&self, name: &str) -> Result<Vec<String>> {
        let mut found = Vec::new();
        for reading in self.all_readings(name) {
            if self.exists(path_of(&reading))? {
                found.push(reading);
                break;
            }
        }
        if let Some(other) = self.reading_from_top(name).filter(|other| !found.contains(other)) {
            let is_file = || self.workspace.on_disk(&other).is_some_and(|found| found.is_file());
            if self.knows(&other)? || !other.starts_with("../") && is_file() {
                found.push(other);
            }
        }
        Ok(found)
    }

    fn all_readings(&self, name: &str) -> Vec<String> {
        let mut readings = self.workspace.readings(name);
        // A shell passes on what an editor leaves around the names of a list.
        let bare = name.trim_start_matches('\u{feff}').trim();
        if bare != name && !bare.is_empty() {
            readings.extend(self.workspace.readings(bare));
        }
        readings.extend(self.reading_from_top(bare));
        readings
    }

    fn reading_from_top(&self, name: &str) -> Option<String> {
        let is_not_from_git = name.is_empty() || name.starts_with("./") || name.contains("::");
        if self.workspace.in_memory || is_not_from_git || name.starts_with("../") {
            return None;
        }
        let root = self.workspace.root();
        Some(paths::relative(root, &paths::tidy(&root::repository_top(root)?.join(name))))
    }

    fn exists(&self, path: &str) -> Result<bool> {
        let is_ours = !Path::new(path).is_absolute() && self.is_in_repository(path);
        let on_disk = || self.workspace.root().join(path).symlink_metadata().is_ok();
        if self.knows(path)? || !self.workspace.in_memory && is_ours && on_disk() {
            return Ok(true);
        }
        for layer in self.declared_layers() {
            if !layer.ids_with_prefix(&format!("{path}/"))?.is_empty() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether a path is in the project, or beside it in the same repository.
    pub(super) fn is_in_repository(&self, path: &str) -> bool {
        let root = self.workspace.root();
        let is_beside = |top: &Path| {
            let place = paths::tidy(&root.join(path));
            place.starts_with(top) && !root.starts_with(place)
        };
        !(path == ".." || path.starts_with("../"))
            || !self.workspace.in_memory && root::repository_top(root).is_some_and(is_beside)
    }
}
