//! The steps of CMake's Makefile generator. Make has no way to list them, so this reads the small
//! part of its language that CMake and compilers write.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;
use testwake_model::{Error, Result};

use super::Disk;
use super::steps::{Action, Step, Steps, has_extension, name_of};

/// The files that only tell Make when to run a step again.
const TRIGGERS: [&str; 5] =
    ["flags.make", "build.make", "link.txt", "compiler_depend.ts", "cmake_force"];

#[derive(Default)]
struct Rule {
    inputs: Vec<String>,
    recipe: Vec<String>,
}

#[derive(Default)]
struct Makefile {
    variables: FxHashMap<String, String>,
    rules: BTreeMap<String, Rule>,
}

/// The names in one side of a rule.
fn names(text: &str) -> Vec<String> {
    let text = text.replace("$$", "$").replace("$(EQUALS)", "=").replace("\\#", "#");
    let joined = text.replace("\\ ", "\0").replace("\\:", ":");
    joined.split_whitespace().map(|word| word.replace('\0', " ")).collect()
}

impl Makefile {
    fn parse(text: &str) -> Self {
        let (mut this, mut target) = (Self::default(), None);
        for line in text.replace("\\\n", " ").lines().filter(|line| !line.starts_with('#')) {
            let is_variable = |name: &str| !name.contains([' ', ':']);
            if let Some(command) = line.strip_prefix('\t') {
                let rule = target.as_ref().and_then(|name| this.rules.get_mut(name));
                rule.into_iter().for_each(|rule| rule.recipe.push(command.to_owned()));
            } else if let Some((name, value)) =
                line.split_once(" =").filter(|(name, _)| is_variable(name))
            {
                this.variables.insert(name.to_owned(), value.trim().to_owned());
            } else if let Some((targets, inputs)) =
                line.split_once(": ").or_else(|| Some((line.strip_suffix(':')?, "")))
            {
                for name in names(targets) {
                    this.rules.entry(name.clone()).or_default().inputs.extend(names(inputs));
                    target = Some(name);
                }
            }
        }
        this
    }

    fn read(disk: &Disk, files: &[PathBuf]) -> Result<Self> {
        let texts: Vec<_> = files.iter().map(|file| disk.text(file)).collect::<Result<_>>()?;
        Ok(Self::parse(&Vec::from_iter(texts.into_iter().flatten()).join("\n")))
    }

    fn expand(&self, line: &str) -> String {
        let mut parts = line.split("$(");
        let start = parts.next().unwrap_or_default().to_owned();
        parts.fold(start, |text, part| {
            match part
                .split_once(')')
                .and_then(|(name, rest)| Some((self.variables.get(name)?, rest)))
            {
                Some((value, rest)) => text + value + rest,
                None => text + "$(" + part,
            }
        })
    }
}

/// The lines of `set(NAME ...)` in one of CMake's lists, each as its words.
fn cmake_list(text: &str, name: &str) -> Vec<Vec<String>> {
    let start = format!("set({name}");
    let lines = text.lines().skip_while(|line| *line != start).skip(1);
    lines.take_while(|line| line.trim() != ")").filter_map(shlex::split).collect()
}

pub(crate) fn read(disk: &Disk) -> Result<Steps> {
    let required = |name: &str| {
        let missing = || format!("{name} is not in {}; configure it again", disk.build.display());
        disk.text(&disk.build.join(name))?.ok_or_else(|| Error::Runner(missing()))
    };
    let about = required("CMakeFiles/Makefile.cmake")?;
    let listed =
        |name| cmake_list(&about, name).concat().into_iter().map(|word| disk.in_build(&word));
    let mut steps = Steps {
        list: Vec::new(),
        build_files: listed("CMAKE_MAKEFILE_DEPENDS").collect(),
        configured: listed("CMAKE_MAKEFILE_OUTPUTS")
            .filter_map(|output| disk.modified(&output))
            .max(),
    };
    let order = Makefile::parse(&required("CMakeFiles/Makefile2")?);
    let is_group = |name: &str| name == "all" || name.ends_with("/all");
    let built = |name: &String| match name.strip_suffix(".dir/all") {
        Some(target) => disk.in_build(&format!("{target}.dir/build")),
        None => disk.in_build(name),
    };
    let mut before: FxHashMap<PathBuf, Vec<PathBuf>> = FxHashMap::default();
    for (name, rule) in order.rules.iter().filter(|(name, _)| is_group(name)) {
        let (output, inputs) = (built(name), rule.inputs.iter().map(built).collect());
        if name.ends_with(".dir/all") {
            before.insert(output, inputs);
        } else {
            steps.list.push(Step { outputs: vec![output], inputs, ..Step::default() });
        }
    }
    for information in listed("CMAKE_DEPEND_INFO_FILES") {
        let folder = information.parent().unwrap_or(&disk.build);
        let after = before.remove(&folder.join("build")).unwrap_or_default();
        steps.list.extend(target_steps(disk, folder, &after)?);
    }
    Ok(steps)
}

/// The steps of the target whose files are in `folder`.
fn target_steps(disk: &Disk, folder: &Path, after: &[PathBuf]) -> Result<Vec<Step>> {
    let files = ["build.make", "flags.make", "depend.make"].map(|name| folder.join(name));
    let makefile = Makefile::read(disk, &files)?;
    let information = disk.text(&folder.join("DependInfo.cmake"))?.unwrap_or_default();
    let mut discovered: FxHashMap<PathBuf, Vec<PathBuf>> = FxHashMap::default();
    // A compiler's relative paths are from the folder that holds `CMakeFiles`.
    let own_folder = folder.ancestors().nth(2).unwrap_or(folder);
    for entry in cmake_list(&information, "CMAKE_DEPENDS_DEPENDENCY_FILES") {
        let [_, output, format, file] = &entry[..] else { continue };
        let from = if format == "custom" { &disk.build } else { own_folder };
        for rule in Makefile::read(disk, &[disk.in_build(file)])?.rules.into_values() {
            let paths = rule.inputs.iter().map(|input| disk.real(from, input));
            discovered.entry(disk.in_build(output)).or_default().extend(paths);
        }
    }
    let mut steps = Vec::new();
    for (name, rule) in makefile
        .rules
        .iter()
        .filter(|(name, _)| !name.starts_with(['.', '%', '$']) || name.starts_with(".."))
    {
        let is_on_request = rule.inputs.iter().any(|input| input == "cmake_force");
        let output = disk.in_build(name);
        if is_on_request || name.ends_with(".dir/clean") || name.ends_with(".dir/depend") {
            continue;
        }
        let (triggers, inputs): (Vec<_>, Vec<_>) = rule
            .inputs
            .iter()
            .map(|input| disk.in_build(input))
            .partition(|input| TRIGGERS.contains(&name_of(input)));
        let says = |words: &str| rule.recipe.iter().any(|line| line.contains(words));
        let action = match () {
            _ if rule.recipe.is_empty() => Action::Alias,
            _ if says("cmake_link_script") => Action::Link,
            _ if triggers.iter().any(|trigger| name_of(trigger) == "flags.make") => Action::Compile,
            _ => Action::Custom,
        };
        if action == Action::Alias && inputs.is_empty() {
            continue;
        }
        let mut lines = Vec::new();
        let is_chore =
            |line: &str| line.contains("cmake_echo_color") || line.contains("cmake_clean_target");
        for line in rule.recipe.iter().filter(|line| !is_chore(line)) {
            lines.push(command(disk, folder, makefile.expand(line.trim_start_matches('@')))?);
        }
        let mut ran = if action == Action::Alias { None } else { disk.modified(&output) };
        // `copy_if_different` leaves an output older than its input, and Make keeps no log.
        if action == Action::Custom && ran.is_some() && says("copy_if_different") {
            let copies = inputs.iter().filter(|input| disk.hash(input) == disk.hash(&output));
            ran = ran.max(copies.filter_map(|copy| disk.modified(copy)).max());
        }
        let flags = triggers
            .iter()
            .filter(|trigger| has_extension(trigger, &["txt"]) || name_of(trigger) == "flags.make");
        steps.push(Step {
            outdated: ran.is_some() && flags.filter_map(|file| disk.modified(file)).max() > ran,
            discovered: discovered.remove(&output),
            command: lines.join(&format!(" && cd {} && ", quoted(&disk.build))),
            after: if action == Action::Compile { Vec::new() } else { after.to_vec() },
            outputs: vec![output],
            target: name_of(folder).trim_end_matches(".dir").to_owned(),
            action,
            inputs,
            ran,
        });
    }
    Ok(steps)
}

fn quoted(path: &Path) -> String {
    format!("'{}'", path.to_string_lossy().replace('\'', r"'\''"))
}

/// A recipe's line, with a link script and its response files spelled out.
fn command(disk: &Disk, folder: &Path, line: String) -> Result<String> {
    if !line.contains("cmake_link_script") {
        return Ok(line);
    }
    let own_folder = folder.ancestors().nth(2).unwrap_or(folder);
    let script = disk.text(&folder.join("link.txt"))?.unwrap_or_default();
    let mut command =
        format!("cd {} && {}", quoted(own_folder), script.trim().replace('\n', " && "));
    for word in
        script.split_whitespace().filter(|word| word.starts_with('@') && word.ends_with(".rsp"))
    {
        let words = disk.text(&own_folder.join(&word[1..]))?.unwrap_or_default();
        command = command.replace(word, words.trim());
    }
    Ok(command)
}
