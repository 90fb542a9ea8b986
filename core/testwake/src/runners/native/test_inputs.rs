//! A test's edges: to what it names, and to what it may use without naming it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use testwake_graph::Digest;
use testwake_policy::TestPattern;

use super::disk::Place;
use super::doubts::Widened;
use super::graph::Grapher;
use super::mentions::Guess;
use super::test_commands::{Inputs, Sight, starts_a_build};
use super::tree::{Action, Test, Tree, name_of};
use crate::sources::probes::ANY_FILE;
use crate::{Error, Result};

/// Starts the id of the unit that stands for all files of a folder.
pub(super) const FOLDER: &str = "<folder>::";

impl Grapher<'_> {
    /// Returns the tests whose program is not there.
    pub fn add_tests(
        &mut self,
        tree: &Tree,
        mapped: &BTreeMap<String, Vec<String>>,
    ) -> Result<Vec<String>> {
        let pattern = |(key, names): (&String, _)| Ok((TestPattern::try_from(key.clone())?, names));
        let mapped: Vec<_> =
            mapped.iter().map(pattern).collect::<Result<_, _>>().map_err(Error::Runner)?;
        let mut found = Vec::new();
        for test in &tree.tests {
            let entries = mapped.iter().filter(|it| it.0.matches(&test.id)).map(|it| it.1);
            let (mut sight, inputs) = self.inputs(test, &Vec::from_iter(entries))?;
            if tree.steps.is_none() {
                self.note_opaque(test, "only the Ninja and Unix Makefiles generators can be read");
                sight = Sight::Opaque;
            }
            found.push((test, sight, inputs));
        }
        let claimed: BTreeSet<usize> = found.iter().flat_map(|it| self.programs(&it.2)).collect();
        // A program that another test runs cannot wait for the test that builds it.
        for (_, _, inputs) in found.iter().filter(|(test, ..)| !starts_a_build(&test.command)) {
            self.programs(inputs).iter().for_each(|it| _ = self.built_by_tests.remove(it));
        }
        let mut definitions: BTreeMap<&str, Vec<_>> = BTreeMap::new();
        for (test, sight, inputs) in &found {
            let system = self.add_named(test, *sight, inputs)?;
            self.add_unnamed(test, *sight, inputs, &claimed)?;
            definitions
                .entry(&test.id)
                .or_default()
                .push((self.disk.portable(&test.definition), system));
            test.follows.iter().for_each(|it| self.edge(&test.id, it));
        }
        for (id, definition) in definitions {
            self.graph.tests.push(id.to_owned());
            self.define_flags(id, format!("<test command>::{id}"), &definition);
        }
        self.graph.opaque.dedup();
        let unstartable = tree.tests.iter().filter(|it| it.command.is_empty() && !it.disabled);
        Ok(unstartable.map(|it| it.id.clone()).collect())
    }

    fn programs(&self, inputs: &Inputs) -> Vec<usize> {
        let made = inputs.all().filter_map(|it| self.file_maker(it));
        made.filter(|&it| self.step(it).makes_program()).collect()
    }

    /// Returns the hashes of the system's files that the test names.
    fn add_named(
        &mut self,
        test: &Test,
        sight: Sight,
        inputs: &Inputs,
    ) -> Result<BTreeSet<Digest>> {
        let (id, disk, mut system) = (test.id.as_str(), self.disk, BTreeSet::new());
        let mut linked = BTreeSet::new();
        for program in self.programs(inputs) {
            linked.extend(self.link(program)?.1.into_iter().filter(|&it| it != program));
        }
        for path in inputs.all() {
            let is_argument = inputs.arguments.contains(path);
            // A variable often names the folder of a test's sources, for the data beside them.
            let has_code =
                |folder: &Path| self.files.below(folder).iter().any(|it| self.files.is_code(it));
            // Meson lists the libraries of a test's program among its needs.
            if test.needs.contains(path)
                && !is_argument
                && self.maker(path).is_some_and(|it| linked.contains(&it))
            {
                continue;
            }
            match disk.place(path) {
                // A test may write a file of the system, as in /tmp.
                Place::System if !super::is_program(path) => {}
                // It may have been deleted. An edge to the path would take it for known.
                Place::Project if !path.exists() && disk.place(&test.folder) == Place::Build => {
                    self.add_folder(id, path)
                }
                Place::Project
                    if path.is_dir()
                        && (is_argument || sight != Sight::Direct || !has_code(path)) =>
                {
                    self.add_folder(id, path)
                }
                Place::Project if path.is_dir() => {
                    self.guesses.push((id.into(), Guess::Below(path.clone(), false)))
                }
                Place::Build if path.is_dir() => self.add_build_folder(id, path, sight),
                _ => system.extend(self.depend_on_named(id, path)),
            }
        }
        Ok(system)
    }

    fn add_folder(&mut self, test: &str, folder: &Path) {
        // All of the project is too much to take for known: another test may read any of it.
        if self.disk.root.starts_with(folder) {
            let doubt = self.doubt(Widened::WholeProject);
            self.edge(test, doubt);
            return self.edge(doubt, ANY_FILE);
        }
        let name = self.disk.path_from_root(folder);
        let unit = [FOLDER, &name].concat();
        self.edge(test, &unit);
        if self.folders.insert(name) {
            self.disk.watch(folder);
            for file in self.files.below(folder) {
                file.ancestors()
                    .skip(1)
                    .take_while(|it| *it != folder)
                    .for_each(|it| self.disk.watch(it));
                self.depend(&unit, &file);
            }
        }
    }

    fn add_build_folder(&mut self, test: &str, folder: &Path, sight: Sight) {
        for (index, step) in self.steps.list.iter().enumerate().filter(|it| it.1.ran.is_some()) {
            let is_data = step.action == Action::Custom
                && !self.files.is_code(step.output())
                && !step.output().is_symlink()
                && !name_of(step.output()).ends_with(".symbols");
            let is_plugin = step.makes_shared_library() && !step.command.contains("soname");
            let may_start = sight == Sight::Script && step.makes_program();
            if (is_data || is_plugin || may_start) && step.output().starts_with(folder) {
                self.depend_on_step(test, index);
            }
        }
    }

    /// Adds what a test may use without naming it.
    fn add_unnamed(
        &mut self,
        test: &Test,
        sight: Sight,
        inputs: &Inputs,
        claimed: &BTreeSet<usize>,
    ) -> Result<()> {
        let (id, programs) = (test.id.as_str(), self.programs(inputs));
        if self.disk.place(&test.folder) == Place::Project {
            self.guesses.push((id.into(), Guess::Below(test.folder.clone(), false)));
        }
        let mut starts = false;
        for &program in &programs {
            starts |= self.add_program(program)?;
        }
        let built: Vec<usize> =
            (0..self.steps.list.len()).filter(|&it| self.is_built_program(it)).collect();
        if sight == Sight::Opaque {
            let doubt = self.doubt(Widened::OpaqueTests);
            self.edge(id, doubt);
            self.edge(doubt, ANY_FILE);
            self.edge(id, Widened::Flags.unit());
            // Any program may be one of its own, so each must be known, and be up to date.
            built.iter().for_each(|&it| self.depend_on_step("<programs>", it));
        } else if starts && sight != Sight::Manifest {
            let doubt = self.doubt(Widened::StartedPrograms);
            self.edge(id, doubt);
            built.iter().for_each(|&it| self.depend_on_step(doubt, it));
        }
        if sight == Sight::Script {
            let folders = inputs.scripts.iter().filter_map(|it| it.parent());
            self.guesses.extend(folders.map(|it| (id.into(), Guess::Beside(it.to_owned()))));
            let folder = |it: usize| self.step(it).output().parent();
            let is_near = |it: usize| {
                folder(it) == Some(&test.folder)
                    || programs.iter().any(|&own| folder(own) == folder(it))
            };
            let others: Vec<usize> =
                built.into_iter().filter(|&it| !claimed.contains(&it) && is_near(it)).collect();
            for other in others {
                let (doubt, unit) = (
                    self.doubt(Widened::ScriptPrograms),
                    self.aspect(Widened::ScriptPrograms.unit(), other),
                );
                self.edge(id, &unit);
                self.edge(doubt, &unit);
                self.depend_on_step(&unit, other);
            }
        }
        Ok(())
    }
}
