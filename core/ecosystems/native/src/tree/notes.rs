//! What a description keeps beside its graph, to judge staleness and changes without the build tree.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use testwake_graph::Digest;
use testwake_model::{Error, Result};
use testwake_project::tree::Stamp;
use testwake_project::{Project, Setting};

use super::backdating::Contents;
use super::disk::{self, Place};
use super::graph::Grapher;
use super::linking::TARGET;
use super::steps::{Action, is_shared_library, name_of};
use super::undeclared::names_in;
use crate::analysis::{Dialect, Macros, Outline};
use crate::code::Images;

/// For each object, the symbols that it defined at the last description, and those it had lost.
const SYMBOLS: Setting = Setting::of_suite("native symbols");
type Symbols = BTreeMap<String, (BTreeSet<String>, Vec<String>)>;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Notes {
    /// The project's files that were built or configured from, by path.
    pub files: BTreeMap<String, File>,
    /// The objects that a test's program could link.
    pub objects: Vec<Object>,
    /// The objects that need each symbol.
    pub users: BTreeMap<String, Vec<usize>>,
    pub macros: Macros,
    pub build_files: Vec<String>,
    pub folders: BTreeSet<String>,
    /// What tests need and is missing or out of date, each with the units that count as changed for it.
    pub unbuilt: Vec<(String, Vec<String>)>,
    /// The targets that tests need besides those of a plain build.
    pub test_targets: Vec<String>,
    /// The shared libraries of each program that has edges, as units.
    pub libraries: BTreeMap<String, BTreeSet<String>>,
    /// The names that the build's own texts hold. It may read a file of such a name.
    pub mentioned: BTreeSet<String>,
    /// The names that a generator or the assembler is given.
    pub given: BTreeSet<String>,
    /// When the tree was last configured.
    pub configured: Option<SystemTime>,
    pub images: Images,
    /// Why no part of the tree can be trusted.
    pub unusable: Option<String>,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct File {
    /// When the oldest thing was made from it.
    pub built: Option<SystemTime>,
    /// Its content and its outline at that time, if it had not changed since.
    pub then: Option<(Digest, Option<u64>)>,
    /// Its stamp when it was described.
    pub stamp: Option<Stamp>,
    pub configures: bool,
    pub objects: Vec<usize>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Object {
    pub unit: String,
    /// The units of the libraries and programs that hold it.
    pub targets: Vec<String>,
    pub defines: BTreeSet<String>,
    /// The symbols that it defined until its list of symbols last changed.
    pub lost: Vec<String>,
    /// Whether it is C++, and has no constructor.
    pub is_idle: bool,
    /// Whether it is idle, and any edit to its files may yet have taken a constructor away or give it one.
    pub may_construct: bool,
}

pub(super) fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().and_then(|metadata| metadata.modified()).ok()
}

impl Notes {
    pub fn decode(bytes: &[u8]) -> Result<Self> {
        postcard::from_bytes(bytes).map_err(|_| {
            Error::Runner("the stored build graph is unreadable; delete .testwake".into())
        })
    }

    /// Those of some objects that may have, or may have had, a constructor that the build does not show.
    pub fn may_construct(&self, objects: &[usize]) -> Vec<usize> {
        objects.iter().copied().filter(|&object| self.objects[object].may_construct).collect()
    }

    pub fn targets_of(&self, objects: &[usize]) -> impl Iterator<Item = String> {
        objects.iter().flat_map(|&object| self.objects[object].targets.iter().cloned())
    }
}

impl Grapher<'_> {
    pub fn notes(
        &self,
        project: &Project,
        build_files: Vec<String>,
        unstartable: Vec<String>,
    ) -> Result<Notes> {
        let mut notes = Notes { build_files, folders: self.folders.clone(), ..Notes::default() };
        notes.configured = self.steps.configured;
        notes.test_targets = self.test_targets();
        notes.libraries = self.linker.libraries.clone();
        notes.mentioned = self.mentioned_from(self.steps.build_files.clone())?;
        notes.given = self.mentioned_from(Vec::new())?;
        let numbers = self.note_objects(project, &mut notes)?;
        notes.unbuilt.extend(
            unstartable.into_iter().map(|test| (format!("the program of {test}"), vec![test])),
        );
        self.note_steps(&numbers, &mut notes);
        for path in &self.steps.build_files {
            if self.disk.place(path) == Place::Project {
                let file = notes.files.entry(self.disk.unit(path)).or_default();
                file.configures = true;
                file.built = [file.built, self.steps.configured].into_iter().flatten().min();
            } else if self.disk.place(path) == Place::Build
                && self.disk.modified(path) > self.steps.configured
            {
                notes.unusable = Some("its options changed after it was generated".into());
            }
        }
        let objects = self.steps.list.iter().filter(|step| step.action == Action::Compile);
        if objects.map(|step| step.ran).max() == Some(None) {
            notes.unusable = Some("it has not been built".into());
        }
        let (mut outlines, mut contents) = (Vec::new(), Contents::load(project, self.steps)?);
        for (path, file) in &mut notes.files {
            let location = self.disk.root.join(path);
            file.stamp = disk::stamp(&location);
            let Ok(text) = std::fs::read(&location) else { continue };
            // No compiler reports what the assembler includes.
            for line in
                String::from_utf8_lossy(&text).lines().filter(|line| line.contains(".incbin"))
            {
                notes.given.extend(names_in(line).map(str::to_owned));
            }
            let outline = Dialect::of(path).map(|dialect| Outline::new(&text, dialect));
            let content = Digest::of(&text);
            if modified(&location) <= file.built && contents.was_built_from(path, file, content) {
                file.then = Some((content, outline.as_ref().map(Outline::fingerprint)));
            }
            if outline.as_ref().is_some_and(Outline::may_construct) {
                for &object in &file.objects {
                    notes.objects[object].may_construct = notes.objects[object].is_idle;
                }
            }
            outlines.extend(outline);
        }
        contents.save(project)?;
        notes.macros = Macros::new(outlines.iter());
        Ok(notes)
    }

    /// Returns the number of each step's object.
    fn note_objects(&self, project: &Project, notes: &mut Notes) -> Result<BTreeMap<usize, usize>> {
        let mut holders: BTreeMap<usize, BTreeSet<String>> = BTreeMap::new();
        for (&target, parts) in &self.linker.parts {
            for &object in &parts.objects {
                holders.entry(object).or_default().insert(self.aspect(TARGET, target));
            }
        }
        let mut earlier: Symbols = project.setting(SYMBOLS)?.unwrap_or_default();
        let (mut numbers, mut symbols) = (BTreeMap::new(), Symbols::new());
        for (step, targets) in holders {
            let Some(&object) = self.linker.read.get(&step) else { continue };
            let (unit, number) = (self.disk.unit(self.step(step).output()), notes.objects.len());
            let defines: BTreeSet<_> =
                self.linker.objects.defined_by(object).map(str::to_owned).collect();
            let (before, lost) = match earlier.remove(&unit) {
                Some(same) if same.0 == defines || self.step(step).ran.is_none() => same,
                Some((before, _)) => {
                    (defines.clone(), before.difference(&defines).cloned().collect())
                }
                None => (defines.clone(), Vec::new()),
            };
            for symbol in self.linker.objects.needed_by(object) {
                notes.users.entry(symbol.to_owned()).or_default().push(number);
            }
            symbols.insert(unit.clone(), (before, lost.clone()));
            let source = self.step(step).inputs.first().and_then(|path| Dialect::of(name_of(path)));
            let is_idle = source == Some(Dialect::Cxx) && !self.linker.objects.is_active(object);
            let targets = Vec::from_iter(targets);
            notes.objects.push(Object {
                unit,
                targets,
                defines,
                lost,
                is_idle,
                may_construct: false,
            });
            numbers.insert(step, number);
        }
        project.set(SYMBOLS, &symbols)?;
        Ok(numbers)
    }

    fn note_steps(&self, numbers: &BTreeMap<usize, usize>, notes: &mut Notes) {
        let disk = self.disk;
        for &index in self.needed.iter().filter(|&&index| self.step(index).action != Action::Alias)
        {
            let (step, number) = (self.step(index), numbers.get(&index).copied());
            // A custom step may have no file to show for itself.
            let mut is_stale = step.outdated || step.ran.is_none() && step.action != Action::Custom;
            for path in step.reads() {
                let made = self.maker(path).map(|index| self.step(index));
                match disk.place(path) {
                    Place::Project if made.is_none() => {
                        let file = notes.files.entry(disk.unit(path)).or_default();
                        file.built = [file.built, step.ran].into_iter().flatten().min();
                        file.objects.extend(number);
                    }
                    // A program need not be linked again when a shared library is.
                    _ if is_shared_library(path)
                        || made.is_some_and(|maker| maker.action == Action::Alias) => {}
                    _ => {
                        is_stale |=
                            step.ran.is_some() && path.is_file() && disk.modified(path) > step.ran
                    }
                }
            }
            if is_stale {
                let mut units = vec![disk.unit(step.output())];
                units.extend(notes.targets_of(number.as_slice()));
                units.extend((step.action == Action::Link).then(|| self.aspect(TARGET, index)));
                notes.unbuilt.push((disk.path_from_root(step.output()), units));
            }
        }
    }
}
