//! Turns steps into edges, from the tests down to the files.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{Hash, Hasher};
use std::ops::Range;
use std::path::{Path, PathBuf};

use rustc_hash::{FxHashMap, FxHashSet, FxHasher};
use serde::Serialize;
use testwake_ecosystem::Setup;
use testwake_ecosystem::describing::BuildGraph;
use testwake_graph::Digest;
use testwake_model::Result;
use testwake_model::ids::ANY_FILE;
use testwake_project::Project;
use testwake_project::paths::RealPath;

use super::commands::words;
use super::disk::{Disk, Place};
use super::linking::Linker;
use super::mentions::{Files, Guess};
use super::notes::Notes;
use super::steps::{Action, Step, Steps, Tree, has_extension, is_object};
use super::widening::Widened;
use super::{is_program, on_path};

pub(super) struct Grapher<'a> {
    pub disk: &'a Disk,
    pub steps: &'a Steps,
    by_output: FxHashMap<&'a Path, usize>,
    pub files: Files,
    pub linker: Linker,
    pub graph: BuildGraph,
    /// The steps that some test needs.
    pub needed: BTreeSet<usize>,
    /// The steps that a test asks the build tool for, maybe to see them fail.
    pub built_by_tests: BTreeSet<usize>,
    queued: FxHashSet<usize>,
    queue: Vec<usize>,
    /// The project's files that the graph has, each with its id.
    pub known: BTreeMap<PathBuf, String>,
    /// The files that configuring wrote.
    pub configured: BTreeSet<PathBuf>,
    pub guesses: Vec<(String, Guess)>,
    /// The folders that tests name, and the paths that they name in vain, from the root.
    pub folders: BTreeSet<String>,
    /// The stretches of the graph's edges that lead to files which something only names.
    pub mention_edges: Vec<Range<usize>>,
    widened: BTreeSet<Widened>,
}

pub(super) fn describe(
    project: &Project,
    setup: &Setup,
    disk: &Disk,
    tree: &Tree,
) -> Result<BuildGraph> {
    let none = Steps::default();
    let steps = tree.steps.as_ref().unwrap_or(&none);
    let outputs = steps.list.iter().enumerate().rev();
    let mut grapher = Grapher {
        disk,
        steps,
        by_output: outputs
            .flat_map(|(at, step)| step.outputs.iter().map(move |output| (&**output, at)))
            .collect(),
        files: Files::new(disk, steps, testwake_project::tree::paths(project)?),
        linker: Linker::default(),
        graph: BuildGraph::default(),
        needed: BTreeSet::new(),
        built_by_tests: BTreeSet::new(),
        queued: FxHashSet::default(),
        queue: Vec::new(),
        known: BTreeMap::new(),
        configured: BTreeSet::new(),
        guesses: Vec::new(),
        folders: BTreeSet::new(),
        mention_edges: Vec::new(),
        widened: BTreeSet::new(),
    };
    let unstartable = grapher.add_tests(tree, &setup.settings.inputs)?;
    grapher.follow_steps()?;
    grapher.add_generated_data()?;
    let (images, image_steps) = grapher.add_images()?;
    grapher.add_generated_contents();
    let build_files = grapher.add_build_files(tree)?;
    for step in steps.list.iter().filter(|step| step.action == Action::Compile) {
        for path in step.reads().filter(|path| disk.place(path) == Place::Project) {
            grapher.know(path);
        }
    }
    let start = grapher.graph.edges.len();
    grapher.add_guesses();
    grapher.mention_edges.push(start..grapher.graph.edges.len());
    let by_code = grapher.by_code(&images, &image_steps, tree.test_settings.is_none());
    let notes = Notes { images, ..grapher.notes(project, build_files, unstartable)? };
    let outputs = grapher.outputs(setup, tree);
    let widenings = grapher.widenings(|_| true);
    let Grapher { graph, known, .. } = grapher;
    Ok(BuildGraph {
        files: known.len(),
        known: known.into_values().collect(),
        widenings,
        by_code,
        outputs,
        notes: testwake_graph::encode(&notes),
        ..graph
    })
}

impl<'a> Grapher<'a> {
    pub fn step(&self, index: usize) -> &'a Step {
        &self.steps.list[index]
    }

    /// The step that makes a file, or the file that it is a link to.
    pub fn maker(&self, path: &Path) -> Option<usize> {
        let own = self.by_output.get(path).copied();
        let is_made = own.is_some_and(|index| self.step(index).action != Action::Custom);
        let target = (!is_made && path.is_symlink()).then(|| path.real_path().ok()).flatten();
        target.and_then(|target| self.by_output.get(&*target).copied()).or(own)
    }

    /// Like [`Self::maker`], for a word that may only happen to be a target's name.
    pub fn file_maker(&self, path: &Path) -> Option<usize> {
        self.maker(path).filter(|&index| self.step(index).action != Action::Alias)
    }

    /// A unit that stands for one aspect of a step.
    pub fn aspect(&self, kind: &str, step: usize) -> String {
        format!("{kind}::{}", self.disk.path_from_build(self.step(step).output()))
    }

    pub fn edge(&mut self, from: &str, to: &str) {
        self.graph.edges.push((from.to_owned(), to.to_owned()));
    }

    /// The unit that stands for a widening. Any selection that reaches it says so.
    pub fn widening_unit(&mut self, kind: Widened) -> &'static str {
        self.widened.insert(kind);
        kind.unit()
    }

    /// The units and messages of the widenings that the graph has.
    pub fn widenings(&self, keep: impl Fn(Widened) -> bool) -> Vec<(String, String)> {
        let words = self.widened.iter().filter(|&&kind| keep(kind)).map(|kind| kind.words());
        words.map(|(unit, message)| (unit.into(), message.into())).collect()
    }

    /// Makes `from` depend on a value that is no file.
    pub fn define(&mut self, from: &str, unit: String, value: &impl Serialize) {
        let mut hasher = FxHasher::default();
        Digest::of_value(value).to_string().hash(&mut hasher);
        self.edge(from, &unit);
        self.graph.definitions.push((unit, hasher.finish()));
    }

    /// Like [`Self::define`], for a value whose change deserves a word.
    pub fn define_flags(&mut self, from: &str, unit: String, value: &impl Serialize) {
        let flags = self.widening_unit(Widened::Flags);
        self.edge(flags, &unit);
        self.define(from, unit, value);
    }

    /// Whether git ignores a file of the project. Nothing tells that of one outside the root.
    pub fn is_ignored(&self, path: &Path) -> bool {
        path.starts_with(&self.disk.root) && !self.files.is_listed(path)
    }

    fn know(&mut self, path: &Path) -> String {
        if !self.known.contains_key(path) {
            self.known.insert(path.to_owned(), self.disk.unit(path));
        }
        self.known[path].clone()
    }

    pub fn depend_on_step(&mut self, from: &str, step: usize) {
        self.edge(from, &self.disk.unit(self.step(step).output()));
        self.needed.insert(step);
        if self.queued.insert(step) {
            self.queue.push(step);
        }
    }

    /// Adds an edge to a file. One of the system has no unit, so this gives its hash.
    pub fn depend(&mut self, from: &str, path: &Path) -> Option<Digest> {
        let (step, place) = (self.maker(path), self.disk.place(path));
        step.into_iter().for_each(|step| self.depend_on_step(from, step));
        let is_file = step.is_none_or(|index| self.step(index).action != Action::Alias);
        match place {
            Place::Project if is_file => {
                let unit = self.know(path);
                self.edge(from, &unit);
            }
            Place::Build if step.is_none() && path.is_file() => {
                self.edge(from, &self.disk.unit(path));
                self.configured.insert(path.to_owned());
            }
            Place::System if step.is_none() => return Some(self.disk.hash(path)),
            _ => {}
        }
        let target =
            (step.is_none() && path.is_symlink()).then(|| path.real_path().ok()).flatten()?;
        self.depend(from, &target)
    }

    /// Like [`Self::depend`], for a word of a command, which need not be an input or even a path.
    pub fn depend_on_named(&mut self, from: &str, path: &Path) -> Option<Digest> {
        let is_input = match self.disk.place(path) {
            _ if self.file_maker(path).is_some() => true,
            _ if !path.is_file() => false,
            // A later file is something that the command writes.
            Place::Build => {
                path.metadata().and_then(|metadata| metadata.modified()).ok()
                    <= self.steps.configured
            }
            Place::Project if !self.is_ignored(path) || !is_program(path) => true,
            // A tool that git ignores, as in a virtual environment.
            Place::Project => return Some(self.disk.hash(path)),
            Place::System => !path.starts_with("/proc") && !path.starts_with("/sys"),
        };
        if is_input { self.depend(from, path) } else { None }
    }

    pub fn follow_steps(&mut self) -> Result<()> {
        while let Some(index) = self.queue.pop() {
            let step = self.step(index);
            let unit = self.disk.unit(step.output());
            match step.action {
                Action::Link => self.add_linked(index)?,
                Action::Alias => {
                    step.inputs
                        .iter()
                        .chain(&step.after)
                        .for_each(|input| _ = self.depend(&unit, input));
                }
                Action::Compile | Action::Custom => self.add_command(&unit, index)?,
            }
        }
        Ok(())
    }

    fn add_command(&mut self, unit: &str, index: usize) -> Result<()> {
        let (step, disk) = (self.step(index), self.disk);
        let compiles = step.action == Action::Compile;
        let unread = compiles && step.discovered.is_none();
        let after = step.after.iter().filter(|_| !compiles || unread);
        let system: Vec<_> =
            step.reads().chain(after).filter_map(|input| self.depend(unit, input)).collect();
        if !system.is_empty() {
            self.define(unit, self.aspect("<system files>", index), &system);
        }
        let is_assembly = step.inputs.iter().any(|input| has_extension(input, &["s", "asm"]));
        if unread && step.ran.is_some() && !is_assembly {
            let widening = self.widening_unit(Widened::UnknownHeaders);
            self.edge(unit, widening);
            self.edge(widening, ANY_FILE);
        }
        let mut tools = Vec::new();
        for word in words(disk, &step.command) {
            let is_bare = word.is_program && !word.text.contains('/');
            tools.extend(
                is_bare.then(|| on_path(&word.text)).flatten().map(|tool| disk.hash(&tool)),
            );
            // A compiler reports what it reads, except for files such as profiles.
            let is_option = word.text.starts_with('@') || word.text.contains('=');
            if compiles && !word.is_program && (!is_option || word.text.starts_with("-D")) {
                continue;
            }
            for path in word.paths(disk).iter().filter(|path| !step.outputs.contains(path)) {
                tools.extend(self.depend_on_named(unit, path));
                if !compiles && disk.place(path) == Place::Project && path.is_dir() {
                    let with_code = !disk.holds_project(path);
                    self.guesses.push((unit.into(), Guess::Below(path.clone(), with_code)));
                }
            }
        }
        let command = (disk.portable(&step.command), tools);
        self.define_flags(unit, self.aspect("<command>", index), &command);
        if is_object(step.output()) {
            let start = self.graph.edges.len();
            self.add_mentions(unit, index)?;
            self.mention_edges.push(start..self.graph.edges.len());
        }
        Ok(())
    }
}
