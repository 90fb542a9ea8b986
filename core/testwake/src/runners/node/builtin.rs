//! Selects for `node --test`, runs it with the recorder in each of its processes, and records.
//!
//! It needs no npm package: the recorder's scripts are part of this program.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use serde::Deserialize;
use testwake_scan::javascript::{Resolution, Settings};

use super::arguments::Arguments;
use super::discovery::test_files;
use crate::node::{self, Ending, Plan, Report, Run, Start, TestFile};
use crate::runners::{Exit, Job, Ran, Setup, capture};
use crate::{Error, Result, Runner, Workspace};

macro_rules! scripts {
    ($($name:literal),*) => {
        &[$(($name, include_str!(concat!("../../node/recorder/", $name)))),*]
    };
}

const SCRIPTS: &[(&str, &str)] = scripts![
    "callers.cjs",
    "children.cjs",
    "coverage.cjs",
    "files.cjs",
    "log.cjs",
    "ordered.cjs",
    "preload.cjs",
    "recorder.cjs",
    "reporter.cjs",
    "variables.cjs"
];

const FILTERS: [&str; 3] = ["--test-name-pattern", "--test-skip-pattern", "--test-only"];

/// The starts of the options that cannot change an outcome.
const HARMLESS: [&str; 6] = [
    "--test-reporter",
    "--test-concurrency",
    "--test-coverage",
    "--experimental-test-coverage",
    "--test-update-snapshots",
    "--inspect",
];

const LOADERS: [&str; 5] = ["-r", "--require", "--import", "--loader", "--experimental-loader"];

const DESTINATION: &str = "--test-reporter-destination";

const POLL: Duration = Duration::from_millis(300);

#[derive(Deserialize)]
struct Version {
    platform: String,
    full: String,
    typescript: bool,
}

pub(super) fn run(workspace: &Workspace, setup: &Setup, job: &Job<'_>) -> Result<Ran> {
    let mut arguments = Arguments::parse(&setup.settings.args);
    arguments.take("--test");
    if arguments.take("--watch").is_empty() {
        return Attempt { workspace, setup, job, arguments, first: true }.run();
    }
    let contents = || -> Result<Vec<_>> {
        let tree = workspace.tree()?.into_iter();
        Ok(tree.map(|it| (it.path, it.content)).collect())
    };
    let mut first = true;
    loop {
        let before = contents()?;
        Attempt { workspace, setup, job, arguments: arguments.clone(), first }.run()?;
        job.console.write(b"testwake: waiting for a change\n");
        first = false;
        let outputs = workspace.outputs()?;
        let inputs = |files: Vec<(String, _)>| -> Vec<_> {
            files.into_iter().filter(|it| !outputs.contains(&it.0)).collect()
        };
        let before = inputs(before);
        while inputs(contents()?) == before {
            std::thread::sleep(POLL);
        }
    }
}

struct Attempt<'a> {
    workspace: &'a Workspace,
    setup: &'a Setup,
    job: &'a Job<'a>,
    arguments: Arguments,
    /// The job's tests and number hold only for the first run of a watch.
    first: bool,
}

impl Attempt<'_> {
    fn run(mut self) -> Result<Ran> {
        let (start, console) = (self.start()?, self.job.console);
        let mut files = start.files.clone();
        let mut orders = self.job.orders(self.workspace);
        if !self.first {
            (orders.tests, orders.everything) = (Vec::new(), false);
            orders.run = crate::results::run_number();
        }
        orders.everything |= self.arguments.has(&["--test-update-snapshots"]);
        let (mut run, plan) =
            Run::plan_in(Workspace::open(self.workspace.root())?, Some(orders), start)?;
        let say = |lines: &[String]| {
            lines.iter().for_each(|it| console.write(format!("testwake: {it}\n").as_bytes()));
        };
        say(&plan.summary);
        files.retain(|it| {
            plan.skip.binary_search_by(|other| other.as_os_str().cmp(it.as_os_str())).is_err()
        });
        if let Some(order) = &plan.order {
            files.sort_by_cached_key(|file| order.iter().position(|it| it == file));
        }
        // Given no files, Node would run them all.
        let exit = match files.is_empty() {
            true => Exit::Success,
            false => console.run(&mut self.command(&plan, &files)?)?,
        };
        let recorded = run.record(&self.report(&plan, files, exit))?;
        say(&recorded.notes);
        Ok(self.job.read_journal(exit))
    }

    fn start(&mut self) -> Result<Start> {
        const ASK: &str = "JSON.stringify({ full: process.version, \
            typescript: !!process.features.typescript, platform: \
            `${process.versions.node.split('.')[0]} ${process.platform} ${process.arch}` })";
        let mut node = self.setup.program(&["node"]);
        let version: Version =
            serde_json::from_slice(&capture(node.args(["-p", ASK]))?).map_err(|_| {
                Error::Runner("the runner's program did not answer as Node does".into())
            })?;
        let (root, shard) = (self.workspace.root(), self.arguments.take("--test-shard"));
        let arguments = &self.arguments;
        let strips = ["--experimental-strip-types", "--experimental-transform-types"];
        let has_loader = arguments.values(&LOADERS).iter().any(|it| !root.join(it).is_file());
        let typescript = version.typescript || arguments.has(&strips) || has_loader;
        let mut files = test_files(root, &arguments.patterns, typescript)?;
        if files.is_empty() {
            return Err(Error::Runner(format!(
                "found no test files for node:test in {}; name them after `--`, or in `runner.args`",
                root.display()
            )));
        }
        // Each shard must cut the same list, whatever its store lets it skip.
        if let Some(shard) = shard.last() {
            let parts = shard.split_once('/').and_then(|(i, n)| i.parse().ok().zip(n.parse().ok()));
            let (index, count): (usize, usize) = (parts.filter(|&(i, n)| 1 <= i && i <= n))
                .ok_or_else(|| Error::Usage(format!("--test-shard takes I/N, not `{shard}`")))?;
            files = files.into_iter().skip(index - 1).step_by(count).collect();
        }
        let stated = self
            .workspace
            .policy(self.job.request.manifest.as_deref())
            .manifest
            .runner
            .args
            .clone();
        let counts = |name: &str| !HARMLESS.iter().chain(&FILTERS).any(|it| name.starts_with(it));
        let options: Vec<_> = arguments.options.iter().filter(|it| counts(&it.0)).collect();
        let program = self.setup.settings.program.as_ref().map(|it| &it.0);
        let mut conditions = arguments.values(&["-C", "--conditions"]);
        conditions.push("node".into());
        let resolution =
            Resolution { conditions, main_fields: vec!["main".into()], ..Resolution::default() };
        let checks_types = arguments.values(&LOADERS).iter().any(|it| it.contains("ts-node"));
        Ok(Start {
            runner: Runner::Node,
            folder: root.to_owned(),
            platform: version.platform,
            environment: crate::present::environment(),
            options: serde_json::json!([version.full, program, options]).to_string(),
            settings: Settings {
                resolutions: vec![resolution],
                strict_imports: true,
                checks_types,
                ..Settings::default()
            },
            files: files.iter().map(|it| root.join(it)).collect(),
            complete: shard.is_empty() && arguments.patterns == Arguments::parse(&stated).patterns,
            request: self.job.request.clone(),
            audit: false,
            why: std::env::var_os("TESTWAKE_WHY").is_some_and(|it| !it.is_empty() && it != "0"),
        })
    }

    fn command(&mut self, plan: &Plan, files: &[PathBuf]) -> Result<Command> {
        let (root, folder) = (self.workspace.root(), &plan.ticket.folder);
        for (name, text) in SCRIPTS {
            std::fs::write(folder.join(name), text).map_err(Error::io(folder))?;
        }
        let text = |path: PathBuf| path.to_string_lossy().into_owned();
        let arguments = &mut self.arguments;
        let (mut reporters, mut destinations) =
            (arguments.take("--test-reporter"), arguments.take(DESTINATION));
        reporters.extend(reporters.is_empty().then(|| "spec".into()));
        destinations.resize(reporters.len(), "stdout".into());
        reporters.push(text(folder.join("reporter.cjs")));
        destinations.push(text(folder.join("heard")));
        if !plan.skip.is_empty() {
            // The totals are partial.
            for kind in ["lines", "branches", "functions"] {
                arguments.take(&format!("--test-coverage-{kind}"));
            }
        }

        let mut command = self.setup.program(&["node"]);
        let usual = std::env::var("NODE_OPTIONS").ok();
        let preload = serde_json::Value::from(text(folder.join("preload.cjs")));
        command.env(
            "NODE_OPTIONS",
            format!("--require {preload} {}", usual.as_deref().unwrap_or_default()),
        );
        let orders = serde_json::json!({ "folder": folder, "nodeOptions": usual });
        // Under another node:test, Node would take itself for one of that run's files.
        command.env("TESTWAKE_TRACE", orders.to_string()).env_remove("NODE_TEST_CONTEXT");
        let files = files.iter().map(|it| node::id_of(root, it));
        if plan.order.is_some() && !arguments.has(&["--experimental-test-coverage"]) {
            // `node --test` sorts its files.
            let (concurrency, timeout) = (
                arguments.take("--test-concurrency").pop(),
                arguments.take("--test-timeout").pop(),
            );
            let job = serde_json::json!({ "files": Vec::from_iter(files), "reporters": reporters,
                "destinations": destinations, "concurrency": concurrency, "timeout": timeout });
            let file = folder.join("ordered.json");
            std::fs::write(&file, job.to_string()).map_err(Error::io(file))?;
            command.args(arguments.spelled()).arg(folder.join("ordered.cjs"));
        } else {
            for (reporter, destination) in reporters.iter().zip(&destinations) {
                command.arg(format!("--test-reporter={reporter}"));
                command.arg(format!("{DESTINATION}={destination}"));
            }
            command.args(arguments.spelled()).arg("--test").args(files);
        }
        Ok(command)
    }

    fn report(&self, plan: &Plan, files: Vec<PathBuf>, exit: Exit) -> Report {
        let heard = std::fs::read(plan.ticket.folder.join("heard")).ok();
        let heard: Option<BTreeMap<PathBuf, Ending>> =
            heard.and_then(|it| serde_json::from_slice(&it).ok());
        // Node may name only the helper that defined a test, and any file may have called that.
        let is_unplaced = |(path, it): (&PathBuf, &Ending)| it.failed && !files.contains(path);
        let is_doubtful = heard.as_ref().is_none_or(|it| it.iter().any(is_unplaced));
        let file = |path: &PathBuf| {
            let ending = heard.as_ref().and_then(|it| it.get(path)).copied();
            let endings = Vec::from_iter(ending.or((exit == Exit::Success).then(Ending::default)));
            TestFile { path: path.clone(), traces: 1, endings, types: None }
        };
        let outputs = Arguments::parse(&self.setup.settings.args).values(&[DESTINATION]);
        let outputs = outputs.iter().map(|it| self.workspace.root().join(it));
        Report {
            files: files.iter().map(file).collect(),
            session: None,
            outputs: outputs.filter(|it| it.is_file()).collect(),
            partial: is_doubtful || self.arguments.has(&FILTERS),
        }
    }
}
