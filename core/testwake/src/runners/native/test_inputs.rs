//! What a test runs and reads: the programs, files and folders that it names.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use testwake_graph::Digest;
use testwake_policy::TestPattern;

use super::commands::paths_in;
use super::disk::Place;
use super::doubts::Widened;
use super::graph::Grapher;
use super::mentions::Guess;
use super::scripts::{Script, is_shell, is_shell_script};
use super::tree::{Action, Test, Tree, name_of};
use crate::sources::probes::ANY_FILE;
use crate::{Error, OpaqueFile, Result};

/// Starts the id of the unit that stands for all files of a folder.
pub(super) const FOLDER: &str = "<folder>::";

/// Programs that start or read only what their arguments name.
const TRANSPARENT: [&str; 13] = [
    "env",
    "valgrind",
    "timeout",
    "nice",
    "stdbuf",
    "setarch",
    "xvfb-run",
    "dbus-run-session",
    "wine",
    "true",
    "false",
    "cmp",
    "diff",
];
const LIBRARY_PATHS: [&str; 2] = ["LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH"];

/// How a test's programs were found.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Sight {
    Direct,
    Manifest,
    Script,
    Opaque,
}

#[derive(Default)]
struct Inputs {
    /// The paths in its command, and those in its environment.
    arguments: Vec<PathBuf>,
    variables: Vec<PathBuf>,
    /// Those that are declared, mapped, or named by its scripts.
    others: Vec<PathBuf>,
    scripts: Vec<PathBuf>,
}

impl Inputs {
    fn all(&self) -> impl Iterator<Item = &PathBuf> {
        self.arguments.iter().chain(&self.variables).chain(&self.others)
    }
}

/// The words of a command from the first that is more than a launcher or a launcher's option.
fn launched(command: &[String]) -> &[String] {
    let name = |at: usize| command.get(at).map_or("", |it| name_of(Path::new(it)));
    let skipped = match (name(0), name(1), name(2)) {
        ("cmake", "-E", "env") => 3,
        ("cmake", "-E", "compare_files" | "echo" | "true" | "false") => return &[],
        ("true" | "false" | "cmp" | "diff", ..) => return &[],
        (first, ..) if TRANSPARENT.contains(&first) || first.starts_with("qemu-") => 1,
        _ => return command,
    };
    let is_option =
        |it: &&String| it.starts_with('-') || it.contains('=') || it.parse::<f64>().is_ok();
    launched(&command[skipped + command[skipped..].iter().take_while(is_option).count()..])
}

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

    fn note_opaque(&mut self, test: &Test, why: &str) {
        let message = format!("{why}, so the test runs on any change");
        self.graph.opaque.push(OpaqueFile { path: test.id.clone(), message });
    }

    fn made_as(&self, name: &str) -> Vec<PathBuf> {
        let steps = self.files.made.get(name).into_iter().flatten();
        steps.map(|&it| self.step(it).output().to_owned()).collect()
    }

    fn inputs(&mut self, test: &Test, mapped: &[&Vec<String>]) -> Result<(Sight, Inputs)> {
        let paths = |text: &String| paths_in(self.disk, &test.folder, text);
        let variables = test.environment.iter().filter(|it| !LIBRARY_PATHS.contains(&&*it.0));
        let mut inputs = Inputs {
            arguments: test.command.iter().flat_map(paths).collect(),
            variables: variables.flat_map(|it| paths(&it.1)).collect(),
            others: test.needs.clone(),
            scripts: Vec::new(),
        };
        let sight = self.look_at_command(test, &mut inputs)?;
        for entry in mapped.iter().copied().flatten() {
            let name = entry.replace("{name}", &test.name);
            let (mut paths, path) = (self.made_as(&name), self.disk.real(&self.disk.root, &name));
            paths.extend(
                [self.disk.in_build(&name)].into_iter().filter(|it| self.file_maker(it).is_some()),
            );
            self.disk.watch(&path);
            paths.extend(path.exists().then_some(path));
            if paths.is_empty() {
                self.note_opaque(
                    test,
                    &format!("`runner.inputs` names {name}, which is no program, file or folder"),
                );
                return Ok((Sight::Opaque, inputs));
            }
            inputs.arguments.extend(paths);
        }
        if !mapped.is_empty() && !test.command.is_empty() {
            return Ok((Sight::Manifest, inputs));
        } else if let Err(why) = &sight {
            self.note_opaque(test, why);
        }
        Ok((sight.unwrap_or(Sight::Opaque), inputs))
    }

    /// The inner error says why the test is opaque.
    fn look_at_command(
        &mut self,
        test: &Test,
        inputs: &mut Inputs,
    ) -> Result<Result<Sight, String>> {
        let disk = self.disk;
        let (program, rest) = match launched(&test.command) {
            _ if test.command.is_empty() && !test.disabled => {
                return Ok(Err("its program is not built".into()));
            }
            [] => return Ok(Ok(Sight::Direct)),
            [program, rest @ ..] => (program, rest),
        };
        let path = disk.real(&test.folder, program);
        if self.file_maker(&path).is_some_and(|it| self.step(it).makes_program()) {
            return Ok(Ok(Sight::Direct));
        }
        let mut script = Script::default();
        rest.iter().for_each(|it| script.add(it));
        let unclear =
            |what: &Path| format!("the inputs of {} cannot be established", name_of(what));
        let first = match rest.iter().find(|it| !it.starts_with('-')) {
            _ if !is_shell(program) => Some(path.clone()),
            _ if rest.iter().any(|it| it.starts_with('-') && it.ends_with('c')) => None,
            file => file.map(|it| disk.real(&test.folder, it)),
        };
        let (mut pending, mut seen) = (Vec::from_iter(first.clone()), BTreeSet::new());
        self.files.scripts.extend(first.clone());
        inputs.scripts.extend(first.clone());
        let mut foreign = None;
        loop {
            for file in std::mem::take(&mut pending) {
                let is_readable = disk.place(&file) != Place::System && file.is_file();
                let text =
                    if is_readable { disk.text(&file)?.unwrap_or_default() } else { String::new() };
                let is_first = Some(&file) == first.as_ref();
                if is_shell_script(&text)
                    || is_readable
                        && (name_of(&file).ends_with(".sh") || is_first && is_shell(program))
                {
                    script.add(&text);
                    inputs.scripts.extend(file.canonicalize());
                } else if is_first || text.starts_with("#!") {
                    foreign = Some(file);
                }
            }
            let named = self.files.listed.iter().filter(|it| script.names.contains(name_of(it)));
            let passed = inputs
                .arguments
                .iter()
                .chain(&inputs.variables)
                .filter(|it| self.files.is_listed(it));
            pending.extend(named.chain(passed).filter(|&it| seen.insert(it.clone())).cloned());
            if pending.is_empty() || foreign.is_some() {
                break;
            }
        }
        if let Some(file) = foreign {
            return Ok(Err(unclear(&file)));
        }
        // A script is taken to wrap a program that it is given, or that has its name or the test's.
        let stem = first.as_deref().and_then(Path::file_stem).and_then(|it| it.to_str());
        let namesakes = stem.into_iter().chain([&*test.name]).flat_map(|it| self.made_as(it));
        let given = inputs.arguments.iter().chain(&inputs.variables).cloned();
        let is_program =
            |it: &PathBuf| self.file_maker(it).is_some_and(|it| self.step(it).makes_program());
        let wrapped: Vec<_> = namesakes.chain(given).filter(is_program).collect();
        let made =
            self.files.made.keys().filter(|it| script.mentions(it)).flat_map(|it| self.made_as(it));
        let made = made.filter(|it| it.exists());
        let wraps = !wrapped.is_empty() && !script.explores;
        inputs.others.extend(wrapped.into_iter().chain(made).chain(seen));
        inputs.others.sort_unstable();
        Ok(if wraps { Ok(Sight::Script) } else { Err(unclear(first.as_ref().unwrap_or(&path))) })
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
                Place::Project if path.is_dir() && (is_argument || sight != Sight::Direct) => {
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
            return self.edge(test, ANY_FILE);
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
