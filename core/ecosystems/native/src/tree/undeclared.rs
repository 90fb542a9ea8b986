//! The files that configuring or a generator may read, although the build system does not list them.
//!
//! Only tests are watched, so these are found by their names in the build's own texts. One that is
//! reached by a computed name shows in what it gives: a flag, a configured file or a generated one.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use testwake_model::ids::GENERATED;
use testwake_model::{ChangedFile, Error, Result};
use testwake_policy::is_prose;
use testwake_project::paths;
use testwake_project::tree::Stamp;

use super::commands::words;
use super::disk::{self, Place};
use super::graph::Grapher;
use super::notes::Notes;
use super::steps::{Action, has_extension, name_of};
use crate::analysis::Dialect;

/// A larger file is data, and names nothing.
const MAX_SCRIPT_BYTES: u64 = 1 << 20;

/// The words of a text that could be the name of a file or of a variable.
pub(super) fn names_in(text: &str) -> impl Iterator<Item = &str> {
    let is_in_name = |character: char| character.is_alphanumeric() || "._-+".contains(character);
    text.split(move |character| !is_in_name(character)).filter(|name| !name.is_empty())
}

/// Each command of a CMake file, in lower case, with the names among its arguments.
fn cmake_commands(text: &str) -> impl Iterator<Item = (String, Vec<&str>)> {
    text.match_indices('(').filter_map(|(open, _)| {
        let line = text[..open].rsplit('\n').next()?.trim();
        let mut depth = 0;
        let closes = |character: char| {
            depth += i32::from(character == '(') - i32::from(character == ')');
            depth == 0
        };
        let close = open + text[open..].find(closes)?;
        Some((line.to_ascii_lowercase(), names_in(&text[open..close]).collect()))
    })
}

/// The names that CMake's commands for reading a file or starting a program are given.
fn read_by_cmake(texts: &[String]) -> BTreeSet<&str> {
    let commands = Vec::from_iter(texts.iter().flat_map(|text| cmake_commands(text)));
    let reads = |command: &str, mode: Option<&&str>| match command {
        "file" => mode.is_some_and(|mode| {
            ["READ", "STRINGS", "SIZE", "MD5"].contains(mode) || mode.starts_with("SHA")
        }),
        other => ["execute_process", "try_compile", "try_run"].contains(&other),
    };
    let reading = commands.iter().filter(|(command, names)| reads(command, names.first()));
    let mut found: BTreeSet<&str> = reading.flat_map(|(_, names)| names).copied().collect();
    let is_given = |(command, names): &&(String, Vec<&str>)| {
        command == "set" && names.first().is_some_and(|variable| found.contains(variable))
    };
    let values = Vec::from_iter(commands.iter().filter(is_given).flat_map(|(_, names)| names));
    found.extend(values);
    found
}

impl Notes {
    /// A new source or build file may be found by a glob, and a new header may shadow another. The
    /// build lists those that it compiles or configures from, so an edit to any other can matter only
    /// to a generator. So can a new one that configuring has had its chance to find.
    ///
    /// With `by_code`, whatever configuring made of a change is being compared.
    pub fn may_build_from(&self, root: &Path, changed: &ChangedFile, by_code: bool) -> bool {
        let (path, came_or_went) = (&*changed.path, changed.came_or_went);
        let file = Path::new(path);
        let is_found_by_configuring =
            has_extension(file, &["c", "cc", "cpp", "cxx", "cmake", "s", "S", "asm"])
                || ["CMakeLists.txt", "meson.build"].contains(&name_of(file));
        let was_there = |(stamp, configured): (Stamp, _)| !stamp.changed_since(configured);
        // A file's going shows in the time of its folder.
        let last_change = root.join(path).ancestors().find_map(disk::stamp);
        let is_configured_from =
            if by_code && last_change.zip(self.configured).is_some_and(was_there) {
                false
            } else if is_found_by_configuring {
                came_or_went
                    && !disk::stamp(&root.join(path)).zip(self.configured).is_some_and(was_there)
            } else if Dialect::of(path).is_some() {
                came_or_went
            } else {
                has_extension(file, &["wrap"]) || self.mentioned.contains(name_of(file))
            };
        is_configured_from
            || self.given.contains(name_of(file))
            || paths::folders_of(path).any(|folder| self.given.contains(&format!("{folder}/")))
    }
}

impl Grapher<'_> {
    fn script_text(&self, path: &Path) -> Result<Option<String>> {
        let is_small = path.metadata().is_ok_and(|it| it.is_file() && it.len() < MAX_SCRIPT_BYTES);
        if !is_small || self.disk.place(path) != Place::Project {
            return Ok(None);
        } else if !self.files.is_code(path) {
            return self.disk.text(path);
        }
        // An edit to a source must not renew the description, which knows the text that was built.
        let bytes = std::fs::read(path).map_err(Error::io(path))?;
        Ok(Some(String::from_utf8_lossy(&bytes).into_owned()))
    }

    /// Meson lists each shared library's symbols only to know when to link again.
    pub fn is_generator(&self, index: usize) -> bool {
        let step = self.step(index);
        step.action == Action::Custom && !has_extension(step.output(), &["symbols"])
    }

    /// The sources and headers that configuring reads too, as for a version number. A change to one
    /// would otherwise select only the tests that are compiled from it.
    pub fn code_read_by_configuring(&self) -> Result<Vec<PathBuf>> {
        let texts = self.steps.build_files.iter().map(|path| self.script_text(path));
        let texts: Vec<String> = texts.filter_map(Result::transpose).collect::<Result<_>>()?;
        let names = read_by_cmake(&texts);
        let is_read = |path: &&PathBuf| self.files.is_code(path) && names.contains(name_of(path));
        Ok(self.files.listed.iter().filter(is_read).cloned().collect())
    }

    /// The names in the `pending` files, in the generators, and in the other files that those name.
    /// A folder that a generator is given goes by its path, with a slash at the end.
    pub fn mentioned_from(&self, mut pending: Vec<PathBuf>) -> Result<BTreeSet<String>> {
        let mut names = BTreeSet::new();
        let is_generator = |&&index: &&usize| self.is_generator(index);
        let usual = self.steps_behind(vec![self.disk.in_build("all")]);
        let mut inputs = Vec::new();
        for step in usual.union(&self.needed).filter(is_generator).map(|&index| self.step(index)) {
            names.extend(names_in(&step.command).map(str::to_owned));
            let words = words(self.disk, &step.command);
            inputs.extend(
                step.reads().cloned().chain(words.iter().flat_map(|word| word.paths(self.disk))),
            );
        }
        let folders = inputs.iter().filter(|path| path.is_dir() && !self.disk.holds_project(path));
        names.extend(folders.map(|folder| self.disk.path_from_root(folder) + "/"));
        let behind = self.steps_behind(inputs.clone()).into_iter();
        pending.extend(behind.flat_map(|index| self.step(index).reads().cloned()).chain(inputs));
        let mut seen = BTreeSet::new();
        while !pending.is_empty() {
            for path in pending.drain(..).filter(|path| seen.insert(path.clone())) {
                names.extend(
                    self.script_text(&path)?
                        .iter()
                        .flat_map(|text| names_in(text))
                        .map(str::to_owned),
                );
            }
            let is_next = |path: &&PathBuf| {
                names.contains(name_of(path))
                    && !seen.contains(*path)
                    && !self.known.contains_key(*path)
                    && !is_prose(&self.disk.path_from_root(path))
            };
            pending.extend(self.files.listed.iter().filter(is_next).cloned());
        }
        Ok(names)
    }

    /// Makes each generated file that a test needs depend on its own content.
    pub fn add_generated_contents(&mut self) {
        for index in self.needed.clone() {
            let step = self.step(index);
            if self.is_generator(index) && step.ran.is_some() {
                let files = step.outputs.iter().filter(|output| output.is_file());
                let hashes = Vec::from_iter(files.map(|output| self.disk.hash(output)));
                let content = [GENERATED, &self.disk.path_from_build(step.output())].concat();
                self.define(&self.disk.unit(step.output()), content, &hashes);
            }
        }
    }
}
