//! The steps of a Ninja build, as Ninja's own tools tell them.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Deserialize;
use testwake_graph::Digest;
use testwake_model::Result;
use testwake_project::process::capture;

use super::steps::{Action, Step, Steps, is_object};
use super::{Disk, parse_json};

pub(crate) const MANIFEST: &str = "build.ninja";

/// Few enough to fit on a command line.
const TARGETS_AT_ONCE: usize = 4000;

/// A target's rule, and its inputs as Ninja spells them.
#[derive(Default, PartialEq)]
struct Edge<'a> {
    rule: &'a str,
    inputs: Vec<&'a str>,
    after: Vec<&'a str>,
}

#[derive(Deserialize)]
struct Compilation {
    output: String,
    command: String,
}

fn read_log(tree: &Path) -> String {
    String::from_utf8_lossy(&std::fs::read(tree.join(".ninja_log")).unwrap_or_default())
        .into_owned()
}

/// The hash of the log, without CMake's checks of its globs.
pub(super) fn log_digest(tree: &Path) -> Digest {
    let log = read_log(tree);
    Digest::of_value(&Vec::from_iter(
        log.lines().filter(|line| !line.contains("cmake.verify_globs")),
    ))
}

/// `program` must be the one that builds the tree: another version may discard its logs.
pub(crate) fn read(disk: &Disk, program: &Path, manifest: &str) -> Result<Steps> {
    // As a dry run, no tool writes to the logs.
    let ninja = || {
        let mut command = Command::new(program);
        command.current_dir(&disk.build).args(["-n", "-f", manifest]);
        command
    };
    let tool = |name: &[&str], targets: &[&str]| -> Result<String> {
        Ok(String::from_utf8_lossy(&capture(ninja().arg("-t").args(name).args(targets))?).into())
    };
    [manifest, ".ninja_deps"].iter().for_each(|name| disk.watch(&disk.build.join(name)));
    let log = read_log(&disk.build);
    let listed = tool(&["targets", "all"], &[])?;
    let targets: Vec<&str> =
        listed.lines().filter_map(|line| Some(line.rsplit_once(": ")?.0)).collect();
    let answers = targets.chunks(TARGETS_AT_ONCE).map(|chunk| tool(&["query"], chunk));
    let answers: String = answers.collect::<Result<_>>()?;
    let compiled: Vec<Compilation> =
        parse_json(Path::new("`ninja -t compdb`"), tool(&["compdb", "-x"], &[])?.as_bytes())?;
    let mut commands: FxHashMap<_, _> =
        compiled.into_iter().map(|entry| (entry.output, entry.command)).collect();
    let deps = tool(&["deps"], &[])?;
    let (discovered, logged) = (blocks(&deps, ": #deps"), logged_times(&log));
    let explained =
        ninja().args(["-d", "explain"]).output().map(|output| output.stderr).unwrap_or_default();
    let explained = String::from_utf8_lossy(&explained);
    let outdated: FxHashSet<&str> = explained
        .lines()
        .filter_map(|line| Some(line.split_once("command line changed for ")?.1))
        .collect();

    let real =
        |names: &[&str]| -> Vec<PathBuf> { names.iter().map(|name| disk.in_build(name)).collect() };
    let (mut steps, answers, mut last) = (Steps::default(), blocks(&answers, ":"), None);
    for &target in &targets {
        let edge = edge(answers.get(target).map_or(&[], Vec::as_slice));
        let (output, mut command) = (disk.in_build(target), commands.remove(target));
        let ran = || {
            disk.modified(&output)
                .map(|modified| modified.max(*logged.get(target).unwrap_or(&modified)))
        };
        // A name with no inputs is a source that may be missing, or a file that never exists.
        let is_bare = edge.inputs.is_empty() && edge.after.is_empty();
        if target == MANIFEST {
            (steps.build_files, steps.configured) = (real(&edge.inputs), ran());
            continue;
        } else if edge.rule == "phony" && is_bare
            || target.ends_with(".util")
            // With several configurations, configuring writes a manifest for each.
            || target.ends_with(".ninja") && edge.rule == "RERUN_CMAKE"
        {
            continue;
        }
        // Only the first output of a step has its command, and only if the step has inputs.
        if command.is_none() && edge.rule != "phony" {
            let previous = steps.list.last_mut().filter(|_| last.as_ref() == Some(&edge));
            match previous.filter(|last| !edge.inputs.is_empty() || last.outputs.contains(&output))
            {
                Some(step) => {
                    step.outputs.push(output);
                    continue;
                }
                None => command = Some(tool(&["commands", "-s"], &[target])?),
            }
        }
        let action = action(edge.rule, &output);
        steps.list.push(Step {
            action,
            target: target.to_owned(),
            inputs: real(&edge.inputs),
            after: real(&edge.after),
            discovered: discovered.get(target).map(|names| real(names)),
            command: command.unwrap_or_default(),
            ran: if action == Action::Alias { None } else { ran() },
            outdated: outdated.contains(target),
            outputs: vec![output],
        });
        last = Some(edge);
    }
    Ok(steps)
}

/// The command of one target.
pub(crate) fn command_of(program: &Path, build: &Path, target: &str) -> Option<Vec<String>> {
    let mut command = Command::new(program);
    command.current_dir(build).args(["-t", "commands", "-s", target]);
    shlex::split(&String::from_utf8_lossy(&capture(&mut command).ok()?))
}

/// CMake and Meson both name their rules for what they do.
fn action(rule: &str, output: &Path) -> Action {
    match rule {
        "phony" => Action::Alias,
        _ if rule.contains("_LINKER") && !is_object(output) => Action::Link,
        _ if rule.contains("_COMPILER") || rule.contains("_PCH") => Action::Compile,
        _ => Action::Custom,
    }
}

/// The indented lines under each line that is not, by that line's text before `end`.
fn blocks<'a>(text: &'a str, end: &str) -> FxHashMap<&'a str, Vec<&'a str>> {
    let mut blocks: Vec<(&str, Vec<&str>)> = Vec::new();
    for line in text.lines() {
        match blocks.last_mut().filter(|_| line.starts_with(' ')) {
            Some(block) => block.1.push(line.strip_prefix("    ").unwrap_or(line)),
            None => blocks.extend(line.rsplit_once(end).map(|(name, _)| (name, Vec::new()))),
        }
    }
    blocks.into_iter().collect()
}

fn edge<'a>(lines: &[&'a str]) -> Edge<'a> {
    let Some(rule) = lines.first().and_then(|line| line.strip_prefix("  input: ")) else {
        return Edge::default();
    };
    let mut edge = Edge { rule, ..Edge::default() };
    for line in lines[1..].iter().take_while(|line| !line.starts_with("  ")) {
        match line.strip_prefix("|| ") {
            Some(name) => edge.after.push(name),
            None => edge.inputs.push(line.strip_prefix("| ").unwrap_or(line)),
        }
    }
    edge
}

/// A step that left its output as it was is only as new as the log says.
fn logged_times(log: &str) -> FxHashMap<&str, SystemTime> {
    let entries = log.lines().filter_map(|line| {
        let mut fields = line.split('\t').skip(2);
        let time = UNIX_EPOCH + Duration::from_nanos(fields.next()?.parse().ok()?);
        Some((fields.next()?, time))
    });
    entries.collect()
}
