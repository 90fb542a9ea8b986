//! The files that a program may open although nothing declares them.
//!
//! A change to a file that the graph lacks runs everything, which is safer than any guess. So a
//! guess adds edges only to files that the graph has anyway, and to prose, which runs nothing.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use rustc_hash::{FxHashMap, FxHashSet};
use testwake_model::Result;
use testwake_policy::is_prose;

use super::commands::words;
use super::disk::{Disk, Place};
use super::graph::Grapher;
use super::steps::{Action, Steps, is_object, name_of};
use super::widening::Widened;

pub(super) enum Guess {
    /// A file of data with this name, or any in a folder with this name.
    Named(String),
    /// The files of data below a folder, and whether its sources and headers count too.
    Below(PathBuf, bool),
    /// The files beside a script, other than the scripts of other tests.
    Beside(PathBuf),
    /// Any file with this name, be it code: the original of a copy, or a source read as data.
    Original(String),
}

pub(super) struct Files {
    /// The project's files that git does not ignore.
    pub listed: BTreeSet<PathBuf>,
    /// What the build compiles or includes.
    code: FxHashSet<PathBuf>,
    code_names: FxHashSet<String>,
    /// The scripts that tests start with.
    pub scripts: FxHashSet<PathBuf>,
    /// The names of all other files, and of their folders.
    names: FxHashSet<String>,
    /// The steps that make a file, other than an object, by its name.
    pub made: FxHashMap<String, Vec<usize>>,
}

/// The name of the file that a word ends with, and the name of its folder.
fn last_names(word: &str) -> impl Iterator<Item = &str> {
    word.rsplit('/').filter(|name| !name.is_empty()).take(2)
}

impl Files {
    pub fn new(disk: &Disk, steps: &Steps, paths: Vec<String>) -> Self {
        let listed = paths.iter().map(|path| disk.root.join(path));
        let listed: BTreeSet<_> =
            listed.filter(|path| disk.place(path) == Place::Project).collect();
        let compiled = steps.list.iter().filter(|step| step.action == Action::Compile);
        let code: FxHashSet<_> = compiled.flat_map(|step| step.reads()).cloned().collect();
        let mut made: FxHashMap<String, Vec<usize>> = FxHashMap::default();
        for (index, step) in
            steps.list.iter().enumerate().filter(|(_, step)| step.action != Action::Alias)
        {
            for output in
                step.outputs.iter().filter(|output| !is_object(output) && !code.contains(*output))
            {
                made.entry(name_of(output).to_owned()).or_default().push(index);
            }
        }
        let data =
            listed.iter().filter(|path| !code.contains(*path)).flat_map(|path| path.ancestors());
        let names =
            data.filter(|path| path.starts_with(&disk.root)).map(|path| name_of(path).to_owned());
        let names = names.chain(made.keys().cloned()).collect();
        let own_code = listed.iter().filter(|path| code.contains(*path));
        let code_names = own_code.map(|path| name_of(path).to_owned()).collect();
        Self { listed, code, code_names, scripts: FxHashSet::default(), names, made }
    }

    pub fn is_listed(&self, path: &Path) -> bool {
        self.listed.contains(path)
    }

    pub fn is_code(&self, path: &Path) -> bool {
        self.code.contains(path)
    }

    pub fn below(&self, folder: &Path) -> Vec<PathBuf> {
        let after = self.listed.range(folder.to_owned()..);
        after.take_while(|path| path.starts_with(folder)).cloned().collect()
    }

    pub fn may_name(&self, word: &str) -> bool {
        self.may_name_data(word) || self.code_names.contains(name_of(word.as_ref()))
    }

    fn may_name_data(&self, word: &str) -> bool {
        // `__FILE__` names a source that is never opened.
        crate::analysis::Dialect::of(word)
            .is_none_or(|_| self.names.contains(name_of(word.as_ref())))
            && last_names(word).any(|name| self.names.contains(name))
    }
}

impl Grapher<'_> {
    /// Adds the edges for the strings of an object.
    pub fn add_mentions(&mut self, unit: &str, step: usize) -> Result<()> {
        let object = self.object(step)?;
        for word in self.linker.objects.words_of(object).to_vec() {
            // `__FILE__` names only what the object was compiled from.
            let file = name_of(word.as_ref());
            if self.files.code_names.contains(file)
                && !self.step(step).reads().any(|path| name_of(path) == file)
            {
                self.guesses.push((unit.to_owned(), Guess::Original(file.to_owned())));
            }
            if !self.files.may_name_data(&word) {
                continue;
            }
            let mut names = last_names(&word);
            let Some(name) = names.find(|name| self.files.names.contains(*name)) else { continue };
            for made in self.files.made.get(name).cloned().unwrap_or_default() {
                if self.step(made).action == Action::Custom && self.step(made).ran.is_some() {
                    self.depend_on_step(unit, made);
                }
            }
            // The root's name is a project's name far more often than it is a path.
            if name != name_of(&self.disk.root) || word.contains('/') {
                self.guesses.push((unit.to_owned(), Guess::Named(name.to_owned())));
            }
        }
        Ok(())
    }

    /// Any test may read what a plain build generates and nothing is known to use.
    pub fn add_generated_data(&mut self) -> Result<()> {
        let mut usual = self.steps_behind(vec![self.disk.in_build("all")]);
        usual.retain(|index| {
            !self.needed.contains(index) && self.step(*index).action == Action::Custom
        });
        usual.retain(|&index| {
            !self.step(index).outputs.iter().any(|output| self.files.is_code(output))
        });
        let unit = self.widening_unit(Widened::GeneratedData);
        for step in usual.into_iter().map(|index| &self.steps.list[index]) {
            let named =
                words(self.disk, &step.command).into_iter().flat_map(|word| word.paths(self.disk));
            for path in step.reads().cloned().chain(named) {
                match self.file_maker(&path) {
                    Some(made) if self.step(made).makes_program() => {
                        self.depend_on_step(unit, made);
                    }
                    None if self.disk.place(&path) == Place::Project
                        && !self.disk.holds_project(&path) =>
                    {
                        self.guesses.push((unit.into(), Guess::Below(path, false)));
                    }
                    _ => {}
                }
            }
        }
        for test in self.graph.tests.clone() {
            self.edge(&test, unit);
        }
        self.follow_steps()
    }

    pub fn add_guesses(&mut self) {
        let build_files: FxHashSet<&PathBuf> = self.steps.build_files.iter().collect();
        let files: Vec<_> =
            self.known.iter().filter(|(path, _)| !build_files.contains(*path)).collect();
        let data: Vec<_> =
            files.iter().copied().filter(|(path, _)| !self.files.is_code(path)).collect();
        let folders = |path: &'_ Path, name: &str| {
            path.ancestors()
                .take_while(|above| above.starts_with(&self.disk.root))
                .any(|above| name_of(above) == name)
        };
        let unknown = self.files.listed.iter().filter(|path| !self.known.contains_key(*path));
        let with_unit = unknown.map(|path| (path, self.disk.unit(path)));
        let prose = Vec::from_iter(with_unit.filter(|(_, unit)| is_prose(unit)));
        for (from, guess) in &self.guesses {
            // All prose is in the root, which is too little reason to think that a test reads it.
            let is_narrow = match guess {
                Guess::Named(name) => name != name_of(&self.disk.root),
                Guess::Below(folder, _) | Guess::Beside(folder) => !self.disk.holds_project(folder),
                Guess::Original(_) => true,
            };
            let fits = |path: &Path| match guess {
                Guess::Named(name) => folders(path, name),
                Guess::Below(folder, _) => path.starts_with(folder),
                Guess::Beside(folder) => {
                    path.starts_with(folder) && !self.files.scripts.contains(path)
                }
                Guess::Original(name) => name_of(path) == name,
            };
            let with_code = matches!(guess, Guess::Below(_, true) | Guess::Original(_));
            let fitting =
                if with_code { &files } else { &data }.iter().filter(|(path, _)| fits(path));
            self.graph.edges.extend(fitting.map(|(_, unit)| (from.clone(), String::clone(unit))));
            let fitting = prose.iter().filter(|(path, _)| is_narrow && fits(path));
            self.graph.edges.extend(fitting.map(|(_, unit)| (from.clone(), unit.clone())));
        }
    }
}
