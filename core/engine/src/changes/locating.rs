//! Works out which paths and ids the entries of a caller's list stand for.

use std::path::Path;

use testwake_graph::path_of;
use testwake_model::{Result, ids};
use testwake_project::git::History;
use testwake_project::{path_list, paths};

use crate::view::View;

#[derive(Default)]
pub(super) struct Located {
    /// From the root.
    pub ids: Vec<String>,
    /// The paths among them that neither the disk, nor the graph, nor git has.
    pub nowhere: Vec<String>,
    /// Whether git was there to tell a deleted file from one that never was.
    pub asked_git: bool,
}

pub(super) fn locate_entries(view: &View<'_>, entries: &[String]) -> Result<Located> {
    let mut names = Vec::new();
    add_names(view, entries, &mut names)?;
    let (mut located, mut absent) = (Located::default(), Vec::new());
    for name in &names {
        match existing_readings(view, name)? {
            found if found.is_empty() => absent.push(all_readings(view, name)),
            found => located.ids.extend(found),
        }
    }
    if absent.is_empty() {
        return Ok(located);
    }
    // Starting git only to hear that there is no repository would take as long as the selection.
    let may_have_git = !view.project.is_in_memory() && view.repository_top().is_some();
    let history = may_have_git.then(|| History::of(view.project.root()).ok()).flatten();
    located.asked_git = history.is_some();
    let paths: Vec<&str> = absent.iter().flatten().map(|id| path_of(id)).collect();
    let mut unknown = history.and_then(|history| history.never_had(&paths).ok()).unwrap_or(paths);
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
fn add_names(view: &View<'_>, entries: &[String], names: &mut Vec<String>) -> Result<()> {
    for (place, entry) in entries.iter().enumerate() {
        if is_name(view, entry)? {
            names.push(entry.clone());
        } else if path_list::is_marker(entry) && place + 1 < entries.len() {
            continue;
        } else if entry.contains(['\n', '\r', '\0']) {
            add_names(view, &path_list::entries(entry), names)?;
        } else {
            let unquoted = || vec![path_list::unquoted(entry)];
            for text in path_list::paths_of_record(entry).unwrap_or_else(unquoted) {
                add_name_or_words(view, text, names)?;
            }
        }
    }
    Ok(())
}

/// Text is a list of words, as `xargs` makes one, if it names nothing and one of its words does.
fn add_name_or_words(view: &View<'_>, text: String, names: &mut Vec<String>) -> Result<()> {
    if !is_name(view, &text)? {
        let words: Vec<String> = text.split_whitespace().map(path_list::unquoted).collect();
        for word in &words {
            if is_name(view, word)? {
                return add_names(view, &words, names);
            }
        }
    }
    names.push(text);
    Ok(())
}

fn is_name(view: &View<'_>, text: &str) -> Result<bool> {
    Ok(!existing_readings(view, text)?.is_empty())
}

/// The first reading that exists. Git writes paths from the repository's top wherever it runs,
/// so if a file of the project is there too, both count.
fn existing_readings(view: &View<'_>, name: &str) -> Result<Vec<String>> {
    let mut found = Vec::new();
    // Most names are spelled as the graph spells them, which takes no look at the disk.
    let is_plain = view.project.folder() == view.project.root()
        && name.split('/').all(|part| !matches!(part, "" | "." | "..") && !part.contains('\\'))
        && knows(view, path_of(name))?;
    for reading in if is_plain { vec![name.to_owned()] } else { all_readings(view, name) } {
        if exists(view, path_of(&reading))? {
            found.push(reading);
            break;
        }
    }
    if let Some(other) = reading_from_top(view, name).filter(|other| !found.contains(other)) {
        let is_file = || view.project.on_disk(&other).is_some_and(|found| found.is_file());
        if knows(view, &other)? || !other.starts_with("../") && is_file() {
            found.push(other);
        }
    }
    Ok(found)
}

fn all_readings(view: &View<'_>, name: &str) -> Vec<String> {
    let mut readings = view.project.readings(name);
    // A shell passes on what an editor leaves around the names of a list.
    let bare = name.trim_start_matches('\u{feff}').trim();
    if bare != name && !bare.is_empty() {
        readings.extend(view.project.readings(bare));
    }
    readings.extend(reading_from_top(view, bare));
    readings
}

fn reading_from_top(view: &View<'_>, name: &str) -> Option<String> {
    let is_not_from_git = name.is_empty() || name.starts_with("./") || name.contains("::");
    if view.project.is_in_memory() || is_not_from_git || name.starts_with("../") {
        return None;
    }
    let root = view.project.root();
    Some(paths::relative(root, &paths::tidy(&view.repository_top()?.join(name))))
}

/// Whether the graph has any unit of a file.
pub(super) fn knows(view: &View<'_>, path: &str) -> Result<bool> {
    for layer in view.graph.layers() {
        if !layer.ids_of_path(path)?.is_empty() {
            return Ok(true);
        }
    }
    Ok(false)
}

fn exists(view: &View<'_>, path: &str) -> Result<bool> {
    if knows(view, path)? {
        return Ok(true);
    }
    let is_ours = !Path::new(path).is_absolute() && is_in_repository(view, path);
    let on_disk = || view.project.root().join(path).symlink_metadata().is_ok();
    if !view.project.is_in_memory() && is_ours && on_disk() {
        return Ok(true);
    }
    for layer in view.declared_layers() {
        if !layer.ids_with_prefix(&format!("{path}/"))?.is_empty() {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Whether a path is in the project, or beside it in the same repository.
pub(super) fn is_in_repository(view: &View<'_>, path: &str) -> bool {
    let root = view.project.root();
    let is_beside = |top: &Path| {
        let place = paths::tidy(&root.join(path));
        place.starts_with(top) && !root.starts_with(place)
    };
    !ids::is_outside(path)
        || !view.project.is_in_memory() && view.repository_top().is_some_and(is_beside)
}
