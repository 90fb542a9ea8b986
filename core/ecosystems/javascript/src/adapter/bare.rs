//! Runs Jest or Vitest without the npm package. There is no evidence then, so every test is due.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde::Deserialize;
use serde_json::json;
use testwake_ecosystem::plugin::{Location, PluginOptions};
use testwake_ecosystem::{Job, Ran};
use testwake_model::{Error, Outcome, Result, TestResult};
use testwake_policy::Runner;
use testwake_project::tree;

use super::NodeRunner;
use crate::plugin::id_of;
use crate::scripts;
use crate::source::context::Context;
use crate::tracer::trace::read;

/// What `jest --json` and Vitest's JSON reporter write.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Summary {
    success: bool,
    /// Jest counts files here, and Vitest `describe` blocks too.
    num_total_test_suites: usize,
    test_results: Vec<FileSummary>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct FileSummary {
    name: PathBuf,
    status: String,
    start_time: f64,
    end_time: f64,
    assertion_results: Vec<TestSummary>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct TestSummary {
    status: String,
    invocations: Option<u32>,
    failure_messages: Option<Vec<serde_json::Value>>,
}

/// What our script has seen the runner choose.
#[derive(Default, Deserialize)]
struct Chosen {
    files: Vec<PathBuf>,
    elsewhere: usize,
}

impl FileSummary {
    /// None if a test never ended, which Vitest calls pending. Jest means skipped by that.
    fn result(&self, runner: Runner, root: &Path) -> Option<TestResult> {
        let any = |status: &str| self.assertion_results.iter().any(|test| test.status == status);
        let was_retried = |test: &TestSummary| {
            test.invocations > Some(1) || test.failure_messages.iter().flatten().next().is_some()
        };
        let outcome = if self.status == "failed" || self.assertion_results.iter().any(was_retried) {
            Outcome::Failed
        } else if runner == Runner::Vitest && any("pending") {
            return None;
        } else if any("passed") {
            Outcome::Passed
        } else {
            Outcome::Skipped
        };
        let seconds = (self.end_time - self.start_time).max(0.0) / 1000.0;
        Some(TestResult::new(id_of(root, &self.name), outcome, seconds))
    }
}

impl NodeRunner {
    /// `others` are the files to leave to other shards.
    pub(super) fn run_bare(
        &self,
        job: &Job<'_>,
        mut command: Command,
        others: &[PathBuf],
    ) -> Result<Ran> {
        let (runner, root) = (self.setup.kind, self.project.root());
        scripts::write(
            job.folder,
            &[scripts::BARE, &[("others.json", &json!(others).to_string())]].concat(),
        )?;
        let file = job.folder.join("summary.json");
        if runner == Runner::Jest {
            command.arg("--json").arg(format!("--outputFile={}", file.display()));
            if !others.is_empty() {
                command.arg("--testSequencer").arg(job.folder.join("bare-jest.cjs"));
                command.arg("--passWithNoTests");
            }
        } else {
            command.args((!job.all_output).then_some("--reporter=default"));
            command.args(["--reporter=json", &format!("--outputFile.json={}", file.display())]);
            command.arg("--reporter").arg(job.folder.join("bare-vitest.mjs"));
        }
        let exit = job.console.run(&mut command)?;
        let Some(summary) = read::<Summary>(&file) else {
            let problem = format!("{} wrote no results", runner.as_str());
            return Ok(Ran::new(exit, Err(Error::Runner(problem))));
        };

        let files = &summary.test_results;
        let results = files.iter().filter_map(|file| file.result(runner, root)).collect();
        let mut ran = Ran::new(exit, Ok(results));
        let chosen: Chosen = read(&job.folder.join("chosen.json")).unwrap_or_default();
        let meant = chosen.files.iter().chain(files.iter().map(|file| &file.name));
        ran.added = meant.map(|file| id_of(root, file)).collect();
        ran.added.sort_unstable();
        ran.added.dedup();
        ran.passed_over = chosen.elsewhere;
        if !ran.results.iter().any(|result| result.outcome == Outcome::Failed) {
            if runner == Runner::Jest && files.len() < summary.num_total_test_suites {
                let (given, meant) = (files.len(), summary.num_total_test_suites);
                ran.problems.push(format!("jest gave results for {given} of its {meant} files"));
            } else if !summary.success && !files.is_empty() {
                ran.problems.push(format!("{} failed outside any test", runner.as_str()));
            }
        }
        // We only guess at its files, and it knows.
        let is_unknown = |test: &&String| ran.added.binary_search(test).is_err();
        ran.left_out = job.tests.iter().filter(is_unknown).cloned().collect();

        // A pass with no trace must not revive one that the plugin stored earlier.
        let context = Context::last(&self.project, runner).ok().flatten();
        if context.is_some() {
            ran.unproven = ran.added.clone();
        }
        ran.begun
            .push((self.project.key(&context.unwrap_or_default().platform), ran.added.clone()));
        Ok(ran)
    }

    /// A test file that git ignores is not among them, so each shard runs it.
    pub(super) fn files_of_other_shards(&self, job: &Job<'_>) -> Result<Vec<PathBuf>> {
        let root = self.project.root();
        let (location, request) = (Location::Root(root.to_owned()), Some(job.request.clone()));
        let session =
            job.host.connect(self.setup.kind, location, PluginOptions::default(), request)?;
        let others =
            tree::paths(&self.project)?.into_iter().filter(|path| !session.is_in_shard(path));
        Ok(others.map(|path| root.join(path)).collect())
    }
}
