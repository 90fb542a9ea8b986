//! Runs `meson test`, and reads its JSON log. Its JUnit file lacks a TAP test's exit status.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde::Deserialize;
use testwake_ecosystem::{Job, NONE_ADMITTED, Ran, namesakes};
use testwake_model::{Error, Outcome, Result, TestResult};
use testwake_project::process::{Exit, capture};

use super::arguments::Arguments;
use super::introspection::Entry;
use super::{Meson, has_default_setup};
use crate::tree::{Disk, is_program, parse_json};
use crate::watching::Launches;

/// Starts the names of the logs. A test setup or a wrapper adds its own name.
const LOG: &str = "testwake";

/// The first version that reads a test's name as a glob, and refuses one that matches nothing.
const GLOBS_SINCE: (u32, u32) = (1, 2);

/// What `--list` says, with a status of failure, if the filters leave no test.
const NONE_SUITABLE: &str = "No suitable tests defined.";

/// A line of the log, without its copy of the environment.
#[derive(Deserialize)]
struct Logged {
    name: String,
    result: String,
    duration: Option<f64>,
    stdout: Option<String>,
    stderr: Option<String>,
}

/// For each name that some version's logs and lists give tests, their indices.
type Names = BTreeMap<String, BTreeSet<usize>>;

fn logged_names(entries: &[Entry]) -> Names {
    let all_suites: BTreeSet<&String> = entries.iter().flat_map(|entry| &entry.suite).collect();
    let mut names = Names::new();
    for (index, entry) in entries.iter().enumerate() {
        let (project, name) = (entry.short_project(), &entry.name);
        let suites: Vec<&str> = entry
            .suite
            .iter()
            .map(|suite| suite.split_once(':').map_or("", |(_, name)| name))
            .collect();
        let old = match suites.join("+") {
            _ if all_suites.len() == 1 => name.clone(),
            joined if joined.is_empty() => format!("{project} / {name}"),
            joined => format!("{project}:{joined} / {name}"),
        };
        let new =
            match Vec::from_iter(suites.into_iter().filter(|suite| !suite.is_empty())).join("+") {
                joined if joined.is_empty() => format!("{project}:{name}"),
                joined => format!("{joined} - {project}:{name}"),
            };
        for name in [old, new] {
            names.entry(name).or_default().insert(index);
        }
    }
    names
}

fn interpreter_of(script: &Path) -> Option<PathBuf> {
    let mut start = Vec::new();
    File::open(script).ok()?.take(256).read_to_end(&mut start).ok()?;
    Some(String::from_utf8_lossy(start.strip_prefix(b"#!")?).split_whitespace().next()?.into())
}

/// Why a test cannot start. Meson would give up on the whole run.
fn obstacle(entry: &Entry) -> Option<String> {
    let program = entry.cmd.first().map(Path::new).filter(|path| path.is_absolute());
    let interpreter = program.and_then(interpreter_of);
    if let Some(program) =
        program.into_iter().chain(interpreter.as_deref()).find(|path| !is_program(path))
    {
        return Some(format!("{} is missing or not executable", program.display()));
    }
    let folder = entry.workdir.as_ref().filter(|folder| !Path::new(folder).is_dir());
    folder.map(|folder| format!("its folder {folder} is missing"))
}

fn escape_glob(id: &str) -> String {
    id.chars()
        .map(
            |character| {
                if "*?[".contains(character) { format!("[{character}]") } else { character.into() }
            },
        )
        .collect()
}

fn logs(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let is_log = |name: &str| name.starts_with(LOG) && name.ends_with(".json");
    entries
        .filter(move |entry| is_log(&entry.file_name().to_string_lossy()))
        .map(|entry| entry.path())
}

impl Meson {
    fn meson_test(&self) -> Command {
        let mut command = self.meson();
        command.args(["test", "--no-rebuild", "-C"]).arg(self.setup.build_tree());
        command
    }

    /// The tests that Meson would run with these arguments and its test setups, by index. `None` if
    /// nothing filters them, or if it does not say.
    fn admitted(
        &self,
        disk: &Disk,
        names: &Names,
        arguments: &[String],
    ) -> Result<Option<BTreeSet<usize>>> {
        if arguments.is_empty() && !has_default_setup(disk)? {
            return Ok(None);
        }
        let listed = match capture(self.meson_test().arg("--list").args(arguments)) {
            Ok(listed) => listed,
            Err(error) if error.to_string().contains(NONE_SUITABLE) => Vec::from(NONE_SUITABLE),
            Err(error) => return Err(error),
        };
        let (listed, mut admitted) = (String::from_utf8_lossy(&listed), BTreeSet::new());
        for line in listed.lines().filter(|line| *line != NONE_SUITABLE) {
            // It may be any test, under a name that we cannot tell.
            let Some(indices) = names.get(line) else { return Ok(None) };
            admitted.extend(indices);
        }
        Ok((!listed.is_empty()).then_some(admitted))
    }

    pub(super) fn test(&self, job: &Job<'_>) -> Result<Ran> {
        let disk = Disk::new(&self.setup);
        let entries = self.entries(&disk)?;
        let (names, ids) = (logged_names(&entries), Vec::from_iter(entries.iter().map(Entry::id)));
        let (given, usual) = (&self.setup.settings.args[..], self.setup.usual_args());
        let admitted = self.admitted(&disk, &names, given)?;
        let asked: BTreeSet<&String> = job.tests.iter().collect();
        let (chosen, others): (Vec<usize>, Vec<usize>) = (0..entries.len())
            .filter(|&index| job.everything || asked.contains(&ids[index]))
            .partition(|index| admitted.as_ref().is_none_or(|admitted| admitted.contains(index)));
        let running: BTreeSet<&String> = chosen.iter().map(|&index| &ids[index]).collect();

        let (mut startable, mut failures) = (running.clone(), Vec::new());
        for &index in &chosen {
            let id = &ids[index];
            if let Some(why) = obstacle(&entries[index]).filter(|_| startable.remove(id)) {
                job.console.write(format!("{id} cannot start: {why}\n").as_bytes());
                failures.push(TestResult::new(id, Outcome::Failed, 0.0));
            }
        }
        let arguments = Arguments::new(given);
        let mut ran = Ran::new(Exit::Success, Ok(failures));
        // With no names, Meson runs everything.
        if !startable.is_empty() {
            let is_whole = startable.len() == BTreeSet::from_iter(&ids).len();
            let listed = if is_whole { BTreeSet::new() } else { startable };
            let (command, folder) = self.command_for(job, &disk, &arguments, &listed)?;
            let launches = Launches::new(chosen.iter().map(|&index| entries[index].launch(&disk)));
            let watched;
            (ran.exit, watched) = launches.run(self, job, command)?;
            let read = read_log(job, &folder, &names, &ids, &mut ran.results);
            ran.problems.extend(read.err().map(|error| error.to_string()));
            watched.map_or(Ok(()), |watched| launches.trace(self, &mut ran, watched))?;
        }
        let tries = |&index: &usize| std::iter::repeat_n(ids[index].as_str(), arguments.repeats);
        namesakes::require_each(&mut ran, chosen.iter().flat_map(tries));

        ran.added = running.difference(&asked).map(|&id| id.clone()).collect();
        ran.problems.extend(admitted.filter(BTreeSet::is_empty).map(|_| NONE_ADMITTED.to_owned()));
        let (in_part, left_out): (Vec<_>, Vec<_>) =
            others.into_iter().partition(|&index| running.contains(&ids[index]));
        ran.left_out = left_out.into_iter().map(|index| ids[index].clone()).collect();
        // An id has not passed if a test of its name, which usually runs, did not.
        if !in_part.is_empty() {
            let usually = self.admitted(&disk, &names, usual)?;
            let is_usual =
                |index: &usize| usually.as_ref().is_none_or(|usually| usually.contains(index));
            ran.unproven
                .extend(in_part.into_iter().filter(is_usual).map(|index| ids[index].clone()));
        }
        Ok(ran)
    }

    /// The command that runs these tests, and the folder of its logs.
    fn command_for(
        &self,
        job: &Job<'_>,
        disk: &Disk,
        arguments: &Arguments<'_>,
        ids: &BTreeSet<&String>,
    ) -> Result<(Command, PathBuf)> {
        let version = self.about(disk)?.meson_version;
        let has_globs = (version.major, version.minor) >= GLOBS_SINCE;
        // The logs hold the environment, so a run that keeps its own record leaves none behind.
        let folder =
            if job.all_output { job.folder.to_owned() } else { disk.build.join("meson-logs") };
        logs(&folder).try_for_each(|log| std::fs::remove_file(&log).map_err(Error::io(log)))?;
        let mut command = self.meson_test();
        command.args(&arguments.for_running).arg("--logbase").arg(folder.join(LOG));
        command.args((!job.all_output).then_some("--print-errorlogs"));
        command.args((!ids.is_empty()).then_some("--"));
        command.args(ids.iter().map(|&id| if has_globs { escape_glob(id) } else { id.clone() }));
        Ok((command, folder))
    }
}

fn read_log(
    job: &Job<'_>,
    folder: &Path,
    names: &Names,
    ids: &[String],
    results: &mut Vec<TestResult>,
) -> Result<()> {
    let file =
        logs(folder).next().ok_or_else(|| Error::Runner("`meson test` wrote no log".into()))?;
    let bytes = std::fs::read(&file).map_err(Error::io(&file))?;
    for line in bytes.split(|&byte| byte == b'\n').filter(|line| !line.is_empty()) {
        let logged: Logged = parse_json(&file, line)?;
        let known = names.get(&logged.name).and_then(BTreeSet::first);
        // The brackets keep an unknown name from being taken for a test's id.
        let id = known.map_or_else(|| format!("<{}>", logged.name), |&index| ids[index].clone());
        if job.all_output {
            let output = [&logged.stdout, &logged.stderr]
                .map(|stream| stream.as_deref().unwrap_or_default());
            job.console
                .write(format!("\n==== {id}: {}\n{}", logged.result, output.concat()).as_bytes());
        }
        let outcome = match logged.result.as_str() {
            "OK" | "EXPECTEDFAIL" => Outcome::Passed,
            "SKIP" => Outcome::Skipped,
            // Meson ended it, or did not look at its output.
            "INTERRUPT" | "IGNORED" => continue,
            _ => Outcome::Failed,
        };
        results.push(TestResult::new(id, outcome, logged.duration.unwrap_or_default()));
    }
    Ok(())
}
