//! Runs `meson test`, and reads its JSON log. Its JUnit file lacks a TAP test's exit status.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde::Deserialize;

use super::Meson;
use super::introspection::Entry;
use crate::runners::native::{Disk, is_program, parse_json};
use crate::runners::{Exit, Job, Ran, capture};
use crate::{Error, Outcome, Result, TestResult};

/// Starts the names of the logs. A test setup or a wrapper adds its own name.
const LOG: &str = "testwake";

/// The first version that reads a test's name as a glob, and refuses one that matches nothing.
const GLOBS_SINCE: (u32, u32) = (1, 2);

/// A line of the log, without its copy of the environment.
#[derive(Deserialize)]
struct Logged {
    name: String,
    result: String,
    duration: Option<f64>,
    stdout: Option<String>,
    stderr: Option<String>,
}

/// The id for each name that some version's logs give a test.
fn logged_names(entries: &[Entry]) -> BTreeMap<String, String> {
    let all_suites: BTreeSet<&String> = entries.iter().flat_map(|it| &it.suite).collect();
    let mut ids = BTreeMap::new();
    for entry in entries {
        let (project, name) = (entry.short_project(), &entry.name);
        let suites: Vec<&str> =
            entry.suite.iter().map(|it| it.split_once(':').map_or("", |it| it.1)).collect();
        let old = match suites.join("+") {
            _ if all_suites.len() == 1 => name.clone(),
            joined if joined.is_empty() => format!("{project} / {name}"),
            joined => format!("{project}:{joined} / {name}"),
        };
        let new = match Vec::from_iter(suites.into_iter().filter(|it| !it.is_empty())).join("+") {
            joined if joined.is_empty() => format!("{project}:{name}"),
            joined => format!("{joined} - {project}:{name}"),
        };
        ids.extend([old, new].map(|it| (it, entry.id())));
    }
    ids
}

fn interpreter_of(script: &Path) -> Option<PathBuf> {
    let mut start = Vec::new();
    File::open(script).ok()?.take(256).read_to_end(&mut start).ok()?;
    Some(String::from_utf8_lossy(start.strip_prefix(b"#!")?).split_whitespace().next()?.into())
}

/// Why a test cannot start. Meson would give up on the whole run.
fn obstacle(entry: &Entry) -> Option<String> {
    let program = entry.cmd.first().map(Path::new).filter(|it| it.is_absolute());
    let interpreter = program.and_then(interpreter_of);
    if let Some(program) =
        program.into_iter().chain(interpreter.as_deref()).find(|it| !is_program(it))
    {
        return Some(format!("{} is missing or not executable", program.display()));
    }
    let folder = entry.workdir.as_ref().filter(|it| !Path::new(it).is_dir());
    folder.map(|it| format!("its folder {it} is missing"))
}

fn escape_glob(id: &str) -> String {
    id.chars().map(|it| if "*?[".contains(it) { format!("[{it}]") } else { it.into() }).collect()
}

fn logs(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let is_log = |name: &str| name.starts_with(LOG) && name.ends_with(".json");
    entries.filter(move |it| is_log(&it.file_name().to_string_lossy())).map(|it| it.path())
}

impl Meson<'_> {
    fn meson_test(&self) -> Command {
        let mut command = self.meson();
        command.args(["test", "--no-rebuild", "-C"]).arg(self.setup.build_tree());
        command.args(&self.setup.settings.args);
        command
    }

    /// Drops the tests that the arguments or a test setup rule out.
    fn keep_suitable(
        &self,
        disk: &Disk,
        names: &BTreeMap<String, String>,
        ids: &mut BTreeSet<String>,
    ) -> Result<()> {
        // No introspection tells of test setups, but the class is named in Meson's own state.
        let state = disk.read(&disk.build.join("meson-private/build.dat"))?.unwrap_or_default();
        if !self.setup.settings.args.is_empty() || state.windows(9).any(|it| it == b"TestSetup") {
            // If this fails, so does the run, in the console.
            let Ok(listed) = capture(self.meson_test().arg("--list")) else { return Ok(()) };
            let listed = String::from_utf8_lossy(&listed);
            let suitable: BTreeSet<&String> =
                listed.lines().filter_map(|it| names.get(it)).collect();
            ids.retain(|it| suitable.contains(it));
        }
        Ok(())
    }

    pub(super) fn test(&self, job: &Job<'_>) -> Result<Ran> {
        let disk = Disk::new(&self.setup);
        let (version, entries) = (self.about(&disk)?.meson_version, self.entries(&disk)?);
        let (names, mut results) = (logged_names(&entries), Vec::new());
        let mut ids: BTreeSet<String> = entries.iter().map(Entry::id).collect();
        if !job.everything {
            ids = job.tests.iter().filter(|it| ids.contains(*it)).cloned().collect();
        }
        for entry in &entries {
            if let Some(why) = obstacle(entry).filter(|_| ids.remove(&entry.id())) {
                job.console.write(format!("{} cannot start: {why}\n", entry.id()).as_bytes());
                results.push(TestResult::new(entry.id(), Outcome::Failed, 0.0));
            }
        }
        let by_name = !job.everything || !results.is_empty();
        let has_globs = (version.major, version.minor) >= GLOBS_SINCE;
        if by_name {
            self.keep_suitable(&disk, &names, &mut ids)?;
        }
        let unless_failed =
            |exit| if exit == Exit::Success && !results.is_empty() { Exit::Code(1) } else { exit };
        // With no names, Meson would run everything.
        if ids.is_empty() {
            return Ok(Ran::new(unless_failed(Exit::Success), Ok(results)));
        }

        // The logs hold the environment, so a run that keeps its own record leaves none behind.
        let folder =
            if job.all_output { job.folder.to_owned() } else { disk.build.join("meson-logs") };
        logs(&folder).try_for_each(|it| std::fs::remove_file(&it).map_err(Error::io(it)))?;
        let mut command = self.meson_test();
        command.arg("--logbase").arg(folder.join(LOG));
        command.args((!job.all_output).then_some("--print-errorlogs"));
        if by_name {
            command
                .arg("--")
                .args(ids.iter().map(|it| if has_globs { escape_glob(it) } else { it.clone() }));
        }
        let exit = unless_failed(job.console.run(&mut command)?);
        let problem = read_log(job, &folder, &names, &mut results).err().map(|it| it.to_string());
        Ok(Ran { problems: Vec::from_iter(problem), ..Ran::new(exit, Ok(results)) })
    }
}

fn read_log(
    job: &Job<'_>,
    folder: &Path,
    names: &BTreeMap<String, String>,
    results: &mut Vec<TestResult>,
) -> Result<()> {
    let file =
        logs(folder).next().ok_or_else(|| Error::Runner("`meson test` wrote no log".into()))?;
    let bytes = std::fs::read(&file).map_err(Error::io(&file))?;
    for line in bytes.split(|&it| it == b'\n').filter(|it| !it.is_empty()) {
        let logged: Logged = parse_json(&file, line)?;
        let unknown =
            || Error::Runner(format!("Meson's log has the unknown test {:?}", logged.name));
        let id = names.get(&logged.name).ok_or_else(unknown)?;
        if job.all_output {
            let output =
                [&logged.stdout, &logged.stderr].map(|it| it.as_deref().unwrap_or_default());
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
