//! What each program is linked from, and its edges to the objects that it uses.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use rustc_hash::FxHashMap;
use testwake_model::Result;

use super::commands::{Word, words};
use super::disk::Place;
use super::graph::Grapher;
use super::on_path;
use super::steps::{Action, has_extension, is_archive, is_object, is_shared_library, name_of};
use super::widening::Widened;
use crate::analysis::{Dialect, Link, ObjectId, Objects, Symbol};

/// Stands for all of a program or library. What links it depends on this, and this on no object.
pub(super) const TARGET: &str = "<target>";

const SYSTEM_LIBRARIES: [&str; 3] = ["/usr/local/lib", "/usr/lib64", "/usr/lib"];

/// What one link step names.
#[derive(Default)]
pub(super) struct Parts {
    pub objects: Vec<usize>,
    /// Each archive or shared library, and whether it is taken whole.
    libraries: Vec<(usize, bool)>,
    /// The folders of the shared libraries from outside the build.
    pub outside_folders: Vec<PathBuf>,
    wanted: Vec<Symbol>,
    opaque: bool,
}

#[derive(Default)]
pub(super) struct Linker {
    pub objects: Objects,
    /// The object of each step that was read, and the way back.
    pub read: FxHashMap<usize, ObjectId>,
    makers: FxHashMap<ObjectId, usize>,
    pub parts: FxHashMap<usize, Rc<Parts>>,
    imports: FxHashMap<PathBuf, Vec<Symbol>>,
    /// The programs that have their edges, and whether each starts others.
    programs: FxHashMap<usize, bool>,
    /// The shared libraries that each of those is linked with, as units.
    pub libraries: BTreeMap<String, BTreeSet<String>>,
}

/// The file that `-lNAME` stands for.
fn library(name: &str, folders: &[PathBuf], exists: impl Fn(&Path) -> bool) -> Option<PathBuf> {
    let names = match name.strip_prefix(':') {
        Some(exact) => vec![exact.to_owned()],
        None => vec![format!("lib{name}.so"), format!("lib{name}.a")],
    };
    let multiarch = PathBuf::from(format!("/usr/lib/{}-linux-gnu", std::env::consts::ARCH));
    let folders =
        folders.iter().cloned().chain([multiarch]).chain(SYSTEM_LIBRARIES.map(PathBuf::from));
    folders
        .flat_map(|folder| names.iter().map(move |name| folder.join(name)))
        .find(|path| exists(path))
}

/// The linker's own options, however the compiler was asked to pass them on.
fn linker_options(words: &[Word]) -> Vec<(&str, &Word)> {
    let mut options = Vec::new();
    for word in words.iter().filter(|word| word.text != "-Xlinker") {
        match word.text.strip_prefix("-Wl,") {
            Some(list) => options.extend(list.split(',').map(|option| (option, word))),
            None => options.push((word.text.as_str(), word)),
        }
    }
    options
}

impl Grapher<'_> {
    pub fn object(&mut self, step: usize) -> Result<ObjectId> {
        if let Some(&object) = self.linker.read.get(&step) {
            return Ok(object);
        }
        let source =
            self.step(step).inputs.first().filter(|_| self.step(step).action == Action::Compile);
        // Other languages share more than symbols and headers.
        let is_c = source.is_none_or(|source| {
            Dialect::of(name_of(source)).is_some() || has_extension(source, &["s", "S", "asm"])
        });
        let bytes = self.disk.read(self.step(step).output())?.filter(|_| is_c).unwrap_or_default();
        let object = self.linker.objects.add(&bytes, &|word| self.files.may_name(word));
        self.linker.read.insert(step, object);
        self.linker.makers.insert(object, step);
        Ok(object)
    }

    /// The paths of a link, each with whether it is taken whole. Its options go into `parts`.
    fn link_paths(&mut self, index: usize, parts: &mut Parts) -> Vec<(PathBuf, bool)> {
        let (step, disk) = (self.step(index), self.disk);
        let words = words(disk, &step.command);
        let options = linker_options(&words);
        let searched = options
            .iter()
            .filter_map(|(option, word)| Some(disk.real(&word.folder, option.strip_prefix("-L")?)));
        let (searched, mut whole, mut paths) = (Vec::from_iter(searched), false, Vec::new());
        for (at, &(option, word)) in options.iter().enumerate() {
            let next = options.get(at + 1).map_or("", |(option, _)| *option);
            let (name, value) = option.split_once('=').unwrap_or((option, next));
            match name.trim_start_matches('-') {
                _ if word.is_program && !option.contains('/') => {
                    paths.extend(on_path(option).map(|tool| (tool, false)))
                }
                _ if !name.starts_with('-') => {}
                "whole-archive" => whole = true,
                "no-whole-archive" | "pop-state" => whole = false,
                "u" | "undefined" | "require-defined" | "e" | "entry" | "init" | "fini" => {
                    parts.wanted.push(self.linker.objects.symbol(value));
                }
                "wrap" => parts.wanted.push(self.linker.objects.symbol(&format!("__wrap_{value}"))),
                "defsym" | "script" => parts.opaque = true,
                _ if name.starts_with("-T") => parts.opaque = true,
                _ if name.starts_with("-u") => {
                    parts.wanted.push(self.linker.objects.symbol(&name[2..]))
                }
                _ => {}
            }
            let exists = |path: &Path| path.exists() || self.file_maker(path).is_some();
            let found = option.strip_prefix("-l").and_then(|name| library(name, &searched, exists));
            let named = super::commands::paths_in(disk, &word.folder, option);
            paths.extend(found.into_iter().chain(named).map(|path| (path, whole)));
        }
        // Meson links against a library, and depends on the list of its symbols.
        let declared = step.inputs.iter().filter(|input| !has_extension(input, &["symbols"]));
        paths.extend(declared.map(|input| (input.clone(), false)));
        paths.retain(|(path, _)| !step.outputs.contains(path));
        paths.sort_unstable();
        paths.dedup();
        paths
    }

    /// Reads a link step, and gives its target's unit all of its edges.
    fn parts(&mut self, index: usize) -> Result<Rc<Parts>> {
        if let Some(parts) = self.linker.parts.get(&index) {
            return Ok(Rc::clone(parts));
        }
        self.needed.insert(index);
        let (step, unit) = (self.step(index), self.aspect(TARGET, index));
        let (mut parts, mut tools) = (Parts::default(), BTreeSet::new());
        for (path, whole) in self.link_paths(index, &mut parts) {
            let is_linkable = is_object(&path) || is_archive(&path) || is_shared_library(&path);
            match self.file_maker(&path) {
                Some(own) if own == index => {}
                Some(made) if is_object(&path) => parts.objects.push(made),
                Some(made)
                    if self.step(made).action == Action::Link
                        && !self.step(made).makes_program() =>
                {
                    parts.libraries.push((made, whole));
                }
                None if is_linkable && path.is_file() => {
                    parts.wanted.extend(self.imports(&path)?);
                    let folder = path.parent().filter(|_| is_shared_library(&path));
                    parts.outside_folders.extend(folder.map(Path::to_owned));
                    tools.extend(self.depend(&unit, &path));
                }
                // What the linker itself writes.
                _ if has_extension(&path, &["d"]) => {}
                made => {
                    parts.opaque |= is_linkable && made.is_some();
                    tools.extend(self.depend_on_named(&unit, &path));
                }
            }
        }
        if step.makes_program() {
            self.add_prerequisites(&unit, index, &parts)?;
        }
        let scripts =
            step.discovered.iter().flatten().filter(|path| self.disk.place(path) == Place::Project);
        for path in scripts.filter(|path| self.maker(path).is_none()).collect::<Vec<_>>() {
            self.depend(&unit, path);
        }
        let command = (self.disk.portable(&step.command), tools);
        self.define_flags(&unit, self.aspect("<command>", index), &command);
        self.needed.extend(&parts.objects);
        Ok(Rc::clone(self.linker.parts.entry(index).or_insert(Rc::new(parts))))
    }

    /// A program may be built after what it needs in order to run.
    fn add_prerequisites(&mut self, unit: &str, program: usize, parts: &Parts) -> Result<()> {
        let mut seen = BTreeSet::new();
        for &(library, _) in &parts.libraries {
            seen.extend(self.link(library)?.1);
        }
        let mut pending = Vec::from_iter(&self.step(program).after);
        while let Some(path) = pending.pop() {
            let Some(made) = self.maker(path).filter(|&made| seen.insert(made)) else { continue };
            let step = self.step(made);
            if step.action == Action::Alias {
                pending.extend(&step.inputs);
            } else if !(step.makes_archive() || is_object(path) || self.files.is_code(path)) {
                self.depend_on_step(unit, made);
            }
        }
        Ok(())
    }

    fn imports(&mut self, library: &Path) -> Result<Vec<Symbol>> {
        if !self.linker.imports.contains_key(library) {
            let bytes = self.disk.read(library)?.unwrap_or_default();
            let imports = self.linker.objects.imports(&bytes);
            self.linker.imports.insert(library.to_owned(), imports);
        }
        Ok(self.linker.imports[library].clone())
    }

    /// All that a program or library is linked from, and the steps that link it.
    pub fn link(&mut self, top: usize) -> Result<(Link, BTreeSet<usize>)> {
        let (mut link, mut seen) = (Link::default(), BTreeSet::new());
        let mut pending = vec![(top, false, false)];
        while let Some((index, whole, in_shared)) = pending.pop() {
            if !seen.insert((index, whole, in_shared)) {
                continue;
            }
            let (parts, is_archive) = (self.parts(index)?, self.step(index).makes_archive());
            let list = match () {
                _ if index == top => &mut link.own,
                _ if !is_archive => &mut link.shared,
                _ if whole => &mut link.whole,
                _ if in_shared => &mut link.shared_members,
                _ => &mut link.members,
            };
            for &step in &parts.objects {
                list.push(self.object(step)?);
            }
            link.wanted.extend(&parts.wanted);
            link.opaque |= parts.opaque;
            let in_shared = in_shared || index != top && !is_archive;
            pending.extend(
                parts.libraries.iter().map(|(library, is_whole)| (*library, *is_whole, in_shared)),
            );
        }
        Ok((link, seen.into_iter().map(|(step, ..)| step).collect()))
    }

    pub fn add_linked(&mut self, index: usize) -> Result<()> {
        if self.step(index).makes_program() {
            return self.add_program(index).map(drop);
        }
        // Whatever names a library itself may use any part of it.
        let (unit, link) = self.add_targets(index)?;
        link.candidates()
            .for_each(|object| self.depend_on_step(&unit, self.linker.makers[&object]));
        Ok(())
    }

    fn add_targets(&mut self, index: usize) -> Result<(String, Link)> {
        let (unit, (link, targets)) =
            (self.disk.unit(self.step(index).output()), self.link(index)?);
        targets.into_iter().for_each(|target| self.edge(&unit, &self.aspect(TARGET, target)));
        Ok((unit, link))
    }

    /// Gives a program its edges, once. Returns whether it starts other programs.
    pub fn add_program(&mut self, index: usize) -> Result<bool> {
        if let Some(&starts) = self.linker.programs.get(&index) {
            return Ok(starts);
        }
        let (unit, link) = self.add_targets(index)?;
        let linked = self.link(index)?.1.into_iter().map(|step| self.step(step));
        let shared = linked.filter(|step| step.makes_shared_library());
        let libraries = shared.map(|step| self.disk.unit(step.output())).collect();
        self.linker.libraries.insert(unit.clone(), libraries);
        let closure = self.linker.objects.closure(&link);
        let mut widenings = BTreeSet::new();
        for (object, reason) in &closure.objects {
            let kind = Widened::of(*reason);
            let from = kind.map_or_else(|| unit.clone(), |kind| self.aspect(kind.unit(), index));
            self.depend_on_step(&from, self.linker.makers[object]);
            widenings.extend(kind);
        }
        if closure.loads_code {
            let from = self.aspect(Widened::LoadedCode.unit(), index);
            let libraries = (0..self.steps.list.len()).filter(|&step| self.is_built_library(step));
            libraries
                .collect::<Vec<_>>()
                .into_iter()
                .for_each(|library| self.depend_on_step(&from, library));
            widenings.insert(Widened::LoadedCode);
        }
        for kind in widenings {
            let (own, widening) = (self.aspect(kind.unit(), index), self.widening_unit(kind));
            self.edge(&unit, &own);
            self.edge(widening, &own);
        }
        // GoogleTest starts only the program itself, for its death tests.
        let is_framework = |object: &ObjectId| {
            name_of(self.step(self.linker.makers[object]).output()).contains("gtest-")
        };
        let starts = !closure.starters.iter().all(is_framework);
        self.linker.programs.insert(index, starts);
        Ok(starts)
    }

    pub fn is_built_library(&self, index: usize) -> bool {
        self.step(index).makes_shared_library() && self.step(index).ran.is_some()
    }

    pub fn is_built_program(&self, index: usize) -> bool {
        self.step(index).makes_program() && self.step(index).ran.is_some()
    }
}
