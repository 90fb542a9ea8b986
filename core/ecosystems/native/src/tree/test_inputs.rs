//! A test's edges: to what it names, and to what it may use without naming it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use testwake_graph::Digest;
use testwake_model::ids::ANY_FILE;
use testwake_model::{Error, Result};
use testwake_policy::TestPattern;

use super::disk::Place;
use super::graph::Grapher;
use super::mentions::Guess;
use super::steps::{Action, Test, Tree, name_of};
use super::test_commands::{FoundBy, Inputs, starts_a_build};
use super::widening::Widened;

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
            let entries = mapped
                .iter()
                .filter(|(pattern, _)| pattern.matches(&test.id))
                .map(|(_, names)| *names);
            let (mut found_by, inputs) = self.inputs(test, &Vec::from_iter(entries))?;
            if tree.steps.is_none() {
                self.note_opaque(test, "only the Ninja and Unix Makefiles generators can be read");
                found_by = FoundBy::Nothing;
            } else if tree.test_settings.is_none() && found_by != FoundBy::Manifest {
                self.note_opaque(
                    test,
                    "nothing tells what the test setup's wrapper and variables name",
                );
                found_by = FoundBy::Nothing;
            }
            found.push((test, found_by, inputs));
        }
        let claimed: BTreeSet<usize> =
            found.iter().flat_map(|(.., inputs)| self.programs(inputs)).collect();
        // A program that another test runs cannot wait for the test that builds it.
        for (_, _, inputs) in found.iter().filter(|(test, ..)| !starts_a_build(&test.command)) {
            self.programs(inputs)
                .iter()
                .for_each(|program| _ = self.built_by_tests.remove(program));
        }
        let mut definitions: BTreeMap<&str, Vec<_>> = BTreeMap::new();
        for (test, found_by, inputs) in &found {
            let system = self.add_named(test, *found_by, inputs)?;
            self.add_unnamed(test, *found_by, inputs, &claimed)?;
            definitions
                .entry(&test.id)
                .or_default()
                .push((self.disk.portable(&test.definition), system));
            test.follows.iter().for_each(|earlier| self.edge(&test.id, earlier));
        }
        for (id, definition) in definitions {
            self.graph.tests.push(id.to_owned());
            self.define_flags(id, format!("<test command>::{id}"), &definition);
        }
        self.graph.opaque.dedup();
        let unstartable =
            tree.tests.iter().filter(|test| test.command.is_empty() && !test.disabled);
        Ok(unstartable.map(|test| test.id.clone()).collect())
    }

    fn programs(&self, inputs: &Inputs) -> Vec<usize> {
        let made = inputs.all().filter_map(|path| self.file_maker(path));
        made.filter(|&step| self.step(step).makes_program()).collect()
    }

    /// Returns the hashes of the system's files that the test names.
    fn add_named(
        &mut self,
        test: &Test,
        found_by: FoundBy,
        inputs: &Inputs,
    ) -> Result<BTreeSet<Digest>> {
        let (id, disk, mut system) = (test.id.as_str(), self.disk, BTreeSet::new());
        let mut linked = BTreeSet::new();
        for program in self.programs(inputs) {
            linked.extend(self.link(program)?.1.into_iter().filter(|&step| step != program));
        }
        for path in inputs.all() {
            let is_argument = inputs.arguments.contains(path);
            // A variable often names the folder of a test's sources, for the data beside them.
            let has_code = |folder: &Path| {
                self.files.below(folder).iter().any(|file| self.files.is_code(file))
            };
            // Meson lists the libraries of a test's program among its needs.
            if test.needs.contains(path)
                && !is_argument
                && self.maker(path).is_some_and(|step| linked.contains(&step))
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
                        && (is_argument || found_by != FoundBy::Command || !has_code(path)) =>
                {
                    self.add_folder(id, path)
                }
                Place::Project if path.is_dir() => {
                    self.guesses.push((id.into(), Guess::Below(path.clone(), false)))
                }
                Place::Build if path.is_dir() => self.add_build_folder(id, path, found_by),
                _ => system.extend(self.depend_on_named(id, path)),
            }
        }
        Ok(system)
    }

    fn add_folder(&mut self, test: &str, folder: &Path) {
        // All of the project is too much to take for known: another test may read any of it.
        if self.disk.holds_project(folder) {
            let widening = self.widening_unit(Widened::WholeProject);
            self.edge(test, widening);
            return self.edge(widening, ANY_FILE);
        }
        let name = self.disk.path_from_root(folder);
        let unit = [FOLDER, &name].concat();
        self.edge(test, &unit);
        if self.folders.insert(name) {
            self.disk.watch(folder);
            for file in self.files.below(folder) {
                file.ancestors()
                    .skip(1)
                    .take_while(|above| *above != folder)
                    .for_each(|above| self.disk.watch(above));
                self.depend(&unit, &file);
            }
        }
    }

    fn add_build_folder(&mut self, test: &str, folder: &Path, found_by: FoundBy) {
        for (index, step) in
            self.steps.list.iter().enumerate().filter(|(_, step)| step.ran.is_some())
        {
            let is_data = step.action == Action::Custom
                && !self.files.is_code(step.output())
                && !step.output().is_symlink()
                && !name_of(step.output()).ends_with(".symbols");
            let is_plugin = step.makes_shared_library() && !step.command.contains("soname");
            let may_start = found_by == FoundBy::Script && step.makes_program();
            if (is_data || is_plugin || may_start) && step.output().starts_with(folder) {
                self.depend_on_step(test, index);
            }
        }
    }

    /// Adds what a test may use without naming it.
    fn add_unnamed(
        &mut self,
        test: &Test,
        found_by: FoundBy,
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
            (0..self.steps.list.len()).filter(|&step| self.is_built_program(step)).collect();
        if found_by == FoundBy::Nothing {
            let widening = self.widening_unit(Widened::OpaqueTests);
            self.edge(id, widening);
            self.edge(widening, ANY_FILE);
            self.edge(id, Widened::Flags.unit());
            // Any program may be one of its own, so each must be known, and be up to date.
            built.iter().for_each(|&program| self.depend_on_step("<programs>", program));
        } else if starts && found_by != FoundBy::Manifest {
            let widening = self.widening_unit(Widened::StartedPrograms);
            self.edge(id, widening);
            built.iter().for_each(|&program| self.depend_on_step(widening, program));
        }
        if found_by == FoundBy::Script {
            let folders = inputs.scripts.iter().filter_map(|script| script.parent());
            self.guesses
                .extend(folders.map(|folder| (id.into(), Guess::Beside(folder.to_owned()))));
            let folder = |step: usize| self.step(step).output().parent();
            let is_near = |step: usize| {
                folder(step) == Some(&test.folder)
                    || programs.iter().any(|&own| folder(own) == folder(step))
            };
            let others: Vec<usize> = built
                .into_iter()
                .filter(|&step| !claimed.contains(&step) && is_near(step))
                .collect();
            for other in others {
                let (widening, unit) = (
                    self.widening_unit(Widened::ScriptPrograms),
                    self.aspect(Widened::ScriptPrograms.unit(), other),
                );
                self.edge(id, &unit);
                self.edge(widening, &unit);
                self.depend_on_step(&unit, other);
            }
        }
        Ok(())
    }
}
