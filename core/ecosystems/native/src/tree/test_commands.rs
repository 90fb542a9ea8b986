//! Finds what a test runs and reads, from its command, its scripts and the manifest.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use testwake_model::{OpaqueFile, Result};
use testwake_project::paths::RealPath;

use super::commands::paths_in;
use super::disk::Place;
use super::graph::Grapher;
use super::scripts::{Script, is_shell, is_shell_script};
use super::steps::{Test, name_of};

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
pub(super) enum FoundBy {
    Command,
    Manifest,
    Script,
    /// They were not, so the test is opaque.
    Nothing,
}

#[derive(Default)]
pub(super) struct Inputs {
    /// The paths in its command, and those in its environment.
    pub arguments: Vec<PathBuf>,
    pub variables: Vec<PathBuf>,
    /// Those that are declared, mapped, or named by its scripts.
    pub others: Vec<PathBuf>,
    pub scripts: Vec<PathBuf>,
}

impl Inputs {
    pub fn all(&self) -> impl Iterator<Item = &PathBuf> {
        self.arguments.iter().chain(&self.variables).chain(&self.others)
    }
}

pub(crate) fn is_transparent(program: &Path) -> bool {
    TRANSPARENT.contains(&name_of(program))
}

/// The words of a command from the first that is more than a launcher or a launcher's option.
fn launched(command: &[String]) -> &[String] {
    let name = |at: usize| command.get(at).map_or("", |word| name_of(Path::new(word)));
    let skipped = match (name(0), name(1), name(2)) {
        ("cmake", "-E", "env") => 3,
        ("cmake", "-E", "compare_files" | "echo" | "true" | "false") => return &[],
        ("true" | "false" | "cmp" | "diff", ..) => return &[],
        (first, ..) if TRANSPARENT.contains(&first) || first.starts_with("qemu-") => 1,
        _ => return command,
    };
    let is_option =
        |word: &&String| word.starts_with('-') || word.contains('=') || word.parse::<f64>().is_ok();
    launched(&command[skipped + command[skipped..].iter().take_while(is_option).count()..])
}

pub(super) fn starts_a_build(command: &[String]) -> bool {
    let [program, rest @ ..] = launched(command) else { return false };
    match name_of(Path::new(program)) {
        "cmake" => rest.first().is_some_and(|word| word == "--build"),
        "meson" => rest.first().is_some_and(|word| word == "compile"),
        name => ["make", "gmake", "ninja"].contains(&name),
    }
}

impl Grapher<'_> {
    pub fn note_opaque(&mut self, test: &Test, why: &str) {
        let message = format!("{why}, so the test runs on any change");
        self.graph.opaque.push(OpaqueFile::new(&test.id, message));
    }

    fn made_as(&self, name: &str) -> Vec<PathBuf> {
        let steps = self.files.made.get(name).into_iter().flatten();
        steps.map(|&step| self.step(step).output().to_owned()).collect()
    }

    pub fn inputs(&mut self, test: &Test, mapped: &[&Vec<String>]) -> Result<(FoundBy, Inputs)> {
        let paths = |text: &String| paths_in(self.disk, &test.folder, text);
        let variables =
            test.environment.iter().filter(|(name, _)| !LIBRARY_PATHS.contains(&name.as_str()));
        let mut inputs = Inputs {
            arguments: test.command.iter().flat_map(paths).collect(),
            variables: variables.flat_map(|(_, value)| paths(value)).collect(),
            others: test.needs.clone(),
            scripts: Vec::new(),
        };
        if starts_a_build(&test.command) {
            let targets =
                Vec::from_iter(inputs.arguments.iter().filter_map(|path| self.file_maker(path)));
            self.built_by_tests.extend(targets);
            // It runs on any change, and a target that it builds need not be there beforehand.
            if mapped.is_empty() {
                inputs.arguments.retain(|path| self.file_maker(path).is_none());
            }
        }
        let found_by = self.look_at_command(test, &mut inputs)?;
        for entry in mapped.iter().copied().flatten() {
            let name = entry.replace("{name}", &test.name);
            let (mut paths, path) = (self.made_as(&name), self.disk.real(&self.disk.root, &name));
            paths.extend(
                [self.disk.in_build(&name)]
                    .into_iter()
                    .filter(|path| self.file_maker(path).is_some()),
            );
            self.disk.watch(&path);
            paths.extend(path.exists().then_some(path));
            if paths.is_empty() {
                self.note_opaque(
                    test,
                    &format!("`runner.inputs` names {name}, which is no program, file or folder"),
                );
                return Ok((FoundBy::Nothing, inputs));
            }
            inputs.arguments.extend(paths);
        }
        if !mapped.is_empty() && !test.command.is_empty() {
            return Ok((FoundBy::Manifest, inputs));
        } else if let Err(why) = &found_by {
            self.note_opaque(test, why);
        }
        Ok((found_by.unwrap_or(FoundBy::Nothing), inputs))
    }

    fn is_made_program(&self, path: &Path) -> bool {
        self.file_maker(path).is_some_and(|step| self.step(step).makes_program())
    }

    /// The inner error says why the test is opaque.
    fn look_at_command(
        &mut self,
        test: &Test,
        inputs: &mut Inputs,
    ) -> Result<Result<FoundBy, String>> {
        let (program, rest) = match launched(&test.command) {
            _ if test.command.is_empty() && !test.disabled => {
                return Ok(Err("its program is not built".into()));
            }
            [] => return Ok(Ok(FoundBy::Command)),
            [program, rest @ ..] => (program, rest),
        };
        let path = self.disk.real(&test.folder, program);
        if self.is_made_program(&path) {
            return Ok(Ok(FoundBy::Command));
        }
        let mut script = Script::default();
        rest.iter().for_each(|word| script.add(word));
        let first = match rest.iter().find(|word| !word.starts_with('-')) {
            _ if !is_shell(program) => Some(path.clone()),
            _ if rest.iter().any(|word| word.starts_with('-') && word.ends_with('c')) => None,
            file => file.map(|file| self.disk.real(&test.folder, file)),
        };
        self.files.scripts.extend(first.clone());
        inputs.scripts.extend(first.clone());
        let unclear =
            |what: &Path| Ok(Err(format!("the inputs of {} cannot be established", name_of(what))));
        if let Some(file) =
            self.read_scripts(first.as_deref(), is_shell(program), &mut script, inputs)?
        {
            return unclear(&file);
        }
        // A script is taken to wrap a program that it is given, or that has its name or the test's.
        let stem = first.as_deref().and_then(Path::file_stem).and_then(|stem| stem.to_str());
        let namesakes = stem.into_iter().chain([&*test.name]).flat_map(|name| self.made_as(name));
        let given = inputs.arguments.iter().chain(&inputs.variables).cloned();
        let wrapped: Vec<_> =
            namesakes.chain(given).filter(|path| self.is_made_program(path)).collect();
        let wraps = !wrapped.is_empty() && !script.explores;
        let made = self.files.made.keys().filter(|name| script.mentions(name));
        inputs.others.extend(
            made.flat_map(|name| self.made_as(name)).filter(|path| path.exists()).chain(wrapped),
        );
        inputs.others.sort_unstable();
        if wraps { Ok(Ok(FoundBy::Script)) } else { unclear(first.as_ref().unwrap_or(&path)) }
    }

    /// Reads the first script and all that it leads to. Returns a program among them that is not
    /// a shell script.
    fn read_scripts(
        &self,
        first: Option<&Path>,
        by_shell: bool,
        script: &mut Script,
        inputs: &mut Inputs,
    ) -> Result<Option<PathBuf>> {
        let (mut pending, mut seen) = (Vec::from_iter(first.map(Path::to_owned)), BTreeSet::new());
        loop {
            for file in pending.drain(..) {
                let is_ours = self.disk.place(&file) != Place::System && file.is_file();
                let text = if is_ours {
                    self.disk.text(&file)?.unwrap_or_default()
                } else {
                    String::new()
                };
                let is_first = Some(&*file) == first;
                if is_shell_script(&text)
                    || is_ours && (name_of(&file).ends_with(".sh") || is_first && by_shell)
                {
                    script.add(&text);
                    inputs.scripts.extend(file.real_path());
                } else if is_first || text.starts_with("#!") {
                    return Ok(Some(file));
                }
            }
            let named =
                self.files.listed.iter().filter(|path| script.names.contains(name_of(path)));
            let given = inputs
                .arguments
                .iter()
                .chain(&inputs.variables)
                .filter(|path| self.files.is_listed(path));
            pending.extend(named.chain(given).filter(|&path| seen.insert(path.clone())).cloned());
            inputs.others.extend(pending.iter().cloned());
            if pending.is_empty() {
                return Ok(None);
            }
        }
    }
}
