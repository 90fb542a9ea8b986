//! Selects for `node --test`, runs it with the recorder in each of its processes, and records.
//!
//! It needs no npm package: the recorder's scripts are part of this program.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use testwake_ecosystem::plugin::PluginOptions;
use testwake_ecosystem::{Job, Ran, Setup, watching};
use testwake_model::{Error, Result};
use testwake_policy::Runner;
use testwake_project::process::Exit;
use testwake_project::{Project, paths, tree};

use super::arguments::Arguments;
use super::discovery::Survey;
use super::heard;
use crate::analysis::{Resolution, Settings};
use crate::plugin::{Plan, Run, Start};
use crate::scripts;

const DESTINATION: &str = "--test-reporter-destination";

const POLL: Duration = Duration::from_millis(300);

pub(super) fn run(project: &Project, setup: &Setup, job: &Job<'_>) -> Result<Ran> {
    let mut arguments = Arguments::parse(&setup.settings.args);
    arguments.take("--test");
    let mut written = BTreeSet::new();
    if arguments.take("--watch").is_empty() {
        return Attempt { setup, job, arguments, watch: None }.run(&mut written);
    }
    let mut runs = 0;
    loop {
        let before = tree::read(project)?;
        Attempt { setup, job, arguments: arguments.clone(), watch: Some(runs) }
            .run(&mut written)?;
        job.console.write(b"testwake: waiting for a change\n");
        runs += 1;
        // What a run writes must not start the next.
        let contents = |files: Vec<tree::TreeFile>| -> Vec<_> {
            let others = files.into_iter().filter(|file| !written.contains(&file.path));
            others.map(|file| (file.path, file.content)).collect()
        };
        let before = contents(before);
        while contents(tree::read(project)?) == before {
            std::thread::sleep(POLL);
        }
    }
}

struct Attempt<'a> {
    setup: &'a Setup,
    job: &'a Job<'a>,
    arguments: Arguments,
    /// In watch mode, how many runs came before.
    watch: Option<u32>,
}

impl Attempt<'_> {
    fn say(&self, lines: &[String]) {
        lines.iter().for_each(|it| self.job.console.write(format!("testwake: {it}\n").as_bytes()));
    }

    /// Adds the paths that the run writes to `written`.
    fn run(mut self, written: &mut BTreeSet<String>) -> Result<Ran> {
        let folder = self.setup.working_folder();
        let survey = Survey::new(&folder, self.setup, &self.arguments)?;
        let start = self.start(&survey)?;
        let mut files = start.files.clone();
        let mut request = self.job.request.clone();
        request.everything |= self.arguments.has(&["--test-update-snapshots"]);
        let (mut run, plan) = Run::plan_for(self.job.host, Some(request), start)?;
        self.say(&plan.summary);
        let skipped: BTreeSet<&PathBuf> = plan.skip.iter().collect();
        files.retain(|file| !skipped.contains(file));
        if let Some(order) = &plan.order {
            files.sort_by_cached_key(|file| order.iter().position(|it| it == file));
        }
        let outputs = self.arguments.values(&[DESTINATION]);
        self.say(&run.begin(&files));
        // Given no files, Node would run them all.
        let (folder_of_run, arguments) = (&plan.ticket.folder, self.arguments.clone());
        let mut exit = Exit::Success;
        if !files.is_empty() {
            exit = self.start_node(&mut run, &survey, &plan, &files)?;
        }
        let mut report = heard::report(folder_of_run, &files, &self.arguments, exit);
        if run.may_have_disturbed(&report) {
            self.say(&[
                "a failure may be the watcher's doing, so the files run again without it".into()
            ]);
            run.stop_watching();
            for entry in folder_of_run.read_dir().map_err(Error::io(folder_of_run))?.flatten() {
                std::fs::remove_file(entry.path()).map_err(Error::io(entry.path()))?;
            }
            self.arguments = arguments;
            exit = self.start_node(&mut run, &survey, &plan, &files)?;
            report = heard::report(folder_of_run, &files, &self.arguments, exit);
        }
        report.outputs =
            outputs.iter().map(|path| folder.join(path)).filter(|file| file.is_file()).collect();
        self.say(&run.record(&report));
        written.append(&mut run.written);
        let status = match exit {
            Exit::Success => 0,
            Exit::Code(code) => code,
            Exit::Killed | Exit::TimedOut => i32::MAX,
        };
        let settled = run.settle(status, Vec::new());
        self.say(&[settled.objections, settled.notes].concat());
        Ok(self.job.read_journal(exit))
    }

    fn start_node(
        &mut self,
        run: &mut Run,
        survey: &Survey,
        plan: &Plan,
        files: &[PathBuf],
    ) -> Result<Exit> {
        let mut command = self.command(survey, plan, files)?;
        if !run.is_watched() {
            return self.job.console.run(&mut command);
        }
        let options = watching::options(&self.setup.root);
        let (exit, watched) = self.job.console.run_watched(command, &options)?;
        self.say(&run.take_watched(watched));
        Ok(exit)
    }

    fn start(&mut self, survey: &Survey) -> Result<Start> {
        let (folder, shard) = (self.setup.working_folder(), self.arguments.take("--test-shard"));
        let arguments = &self.arguments;
        let (mut files, unmatched) = survey.files(&folder, &arguments.patterns)?;
        let warn = |pattern: &String| format!("warning: `{pattern}` matches no test file");
        self.say(&Vec::from_iter(unmatched.iter().map(warn)));
        let found = files.len();
        if files.is_empty() {
            return Err(Error::Runner(format!(
                "found no test files for node:test in {}; name them after `--`, or in `runner.args`",
                folder.display()
            )));
        }
        // Each shard must cut the same list, whatever its store lets it skip.
        if let Some(shard) = shard.last() {
            let parts = shard.split_once('/').and_then(|(i, n)| i.parse().ok().zip(n.parse().ok()));
            let (index, count): (usize, usize) = (parts.filter(|&(i, n)| 1 <= i && i <= n))
                .ok_or_else(|| Error::Usage(format!("--test-shard takes I/N, not `{shard}`")))?;
            files = files.into_iter().skip(index - 1).step_by(count).collect();
        }
        let program = self.setup.settings.program.as_ref().map(|it| &it.0);
        let mut conditions = arguments.values(&["-C", "--conditions"]);
        conditions.push("node".into());
        let resolution =
            Resolution { conditions, main_fields: vec!["main".into()], ..Resolution::default() };
        let checks_types = arguments.loaders().iter().any(|it| it.contains("ts-node"));
        let why =
            std::env::var_os("TESTWAKE_WHY").is_some_and(|value| !value.is_empty() && value != "0");
        Ok(Start {
            runner: Runner::Node,
            platform: survey.platform.clone(),
            environment: self.setup.variables.environment(),
            options: serde_json::json!([survey.version, program, arguments.counted()]).to_string(),
            settings: Settings {
                resolutions: vec![resolution],
                strict_imports: true,
                checks_types,
                ..Settings::default()
            },
            files: files.iter().map(|file| paths::tidy(&folder.join(file))).collect(),
            folder,
            complete: shard.is_empty()
                && arguments.patterns == Arguments::parse(self.setup.usual_args()).patterns,
            asked: PluginOptions { why, ..PluginOptions::default() },
            watch: self.watch,
            elsewhere: found - files.len(),
        })
    }

    fn command(&mut self, survey: &Survey, plan: &Plan, files: &[PathBuf]) -> Result<Command> {
        let (here, folder) = (self.setup.working_folder(), &plan.ticket.folder);
        scripts::write(folder, &[scripts::RECORDER, scripts::NODE_TEST].concat())?;
        let text = |path: PathBuf| path.to_string_lossy().into_owned();
        let arguments = &mut self.arguments;
        let (mut reporters, mut destinations) =
            (arguments.take("--test-reporter"), arguments.take(DESTINATION));
        reporters.extend(reporters.is_empty().then(|| "spec".into()));
        destinations.resize(reporters.len(), "stdout".into());
        reporters.push(text(folder.join("reporter.cjs")));
        destinations.push(text(folder.join("unused")));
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
        let tracing = serde_json::json!({ "folder": folder, "nodeOptions": usual });
        // Under another node:test, Node would take itself for one of that run's files.
        command.env("TESTWAKE_TRACE", tracing.to_string()).env_remove("NODE_TEST_CONTEXT");
        let files = files.iter().map(|file| crate::plugin::id_of(&here, file));
        if plan.order.is_some() && arguments.allow_ordering() {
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
            command.args(arguments.spelled()).arg("--test");
            command.args(files.map(|file| survey.argument(&file)));
        }
        Ok(command)
    }
}
