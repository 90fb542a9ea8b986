//! Starts Jest, Vitest and `node:test`.

mod arguments;
mod builtin;
mod discovery;

use std::path::{Path, PathBuf};
use std::process::Command;

use serde::Deserialize;
use serde_json::Value;

use super::{Adapter, Job, Ran, Setup};
use crate::{Error, Outcome, Result, Runner, TestResult, Workspace, node};
pub(crate) use discovery::is_test_file;

/// Names the npm package's folder. Its program sets it.
const PACKAGE: &str = "TESTWAKE_NODE_PACKAGE";

pub(super) struct Node<'w> {
    pub workspace: &'w Workspace,
    pub setup: Setup,
}

/// What `jest --json` and Vitest's JSON reporter write.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Summary {
    test_results: Vec<FileSummary>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct FileSummary {
    name: PathBuf,
    status: String,
    start_time: f64,
    end_time: f64,
    assertion_results: Vec<Value>,
}

impl Adapter for Node<'_> {
    fn run(&self, job: &Job<'_>) -> Result<Ran> {
        if self.setup.kind == Runner::Node {
            return builtin::run(self.workspace, &self.setup, job);
        }
        let mut command = self.command(job);
        let Some(plugins) = self.plugins() else { return self.run_bare(job, command) };
        // Each of these brings the plugin in, and is harmless where the configuration has too.
        if self.setup.kind == Runner::Jest {
            command.arg("--testSequencer").arg(plugins.join("jest/sequencer.cjs"));
            command.arg("--passWithNoTests");
        } else if job.all_output || !self.configures_vitest() {
            command.args((!job.all_output).then_some("--reporter=default"));
            command.arg("--reporter").arg(plugins.join("vitest/reporter.mjs"));
        }
        command.env(super::ORDERS, job.write_orders(self.workspace)?);
        Ok(job.read_journal(job.console.run(&mut command)?))
    }

    fn selects_itself(&self) -> bool {
        true
    }
}

impl Node<'_> {
    fn installed(&self, path: &str) -> Option<PathBuf> {
        let places = self.workspace.root().ancestors().map(|it| it.join("node_modules").join(path));
        places.into_iter().find(|it| it.exists())
    }

    fn command(&self, job: &Job<'_>) -> Command {
        let name = self.setup.kind.as_str();
        let script =
            if cfg!(windows) { format!(".bin/{name}.cmd") } else { format!(".bin/{name}") };
        let local = self.installed(&script).map(|it| it.to_string_lossy().into_owned());
        let mut command = self.setup.program(&[local.as_deref().unwrap_or(name)]);
        command.args(&self.setup.settings.args);
        let watches = self.setup.settings.args.iter().any(|it| it == "--watch");
        match self.setup.kind {
            Runner::Jest if job.all_output => {
                command.args(["--verbose", "--silent=false", "--reporters=default"])
            }
            Runner::Jest => &mut command,
            _ => command
                .args((!watches).then_some("--run"))
                .args(["--silent=false", "--reporter=verbose"].iter().filter(|_| job.all_output)),
        };
        command
    }

    /// The npm package's plugins: those that the project's configuration would load, or else ours.
    fn plugins(&self) -> Option<PathBuf> {
        let package =
            self.installed("testwake").or_else(|| Some(std::env::var_os(PACKAGE)?.into()));
        package?.join("bindings/node/lib").canonicalize().ok()
    }

    /// Whether Vitest's configuration has the plugin, so that its reporters can be left alone.
    fn configures_vitest(&self) -> bool {
        let args = self
            .setup
            .settings
            .args
            .iter()
            .chain(self.setup.settings.program.iter().flat_map(|it| &it.0));
        let args: Vec<&str> = args.flat_map(|it| it.splitn(2, '=')).collect();
        let named = args.windows(2).find(|it| ["-c", "--config"].contains(&it[0]));
        let root = self.workspace.root();
        let usual = || configuration(root, "vitest").or_else(|| configuration(root, "vite"));
        let text = named.map(|it| root.join(it[1])).or_else(usual).map(std::fs::read_to_string);
        text.is_some_and(|it| it.is_ok_and(|it| it.contains("testwake/vitest")))
    }

    /// With no plugin there is no evidence, so every test is due.
    fn run_bare(&self, job: &Job<'_>, mut command: Command) -> Result<Ran> {
        job.console.write(
            b"testwake: every test runs, since the npm package is missing; `npm install -D testwake`\n",
        );
        let (file, root) = (job.folder.join("summary.json"), self.workspace.root());
        match self.setup.kind {
            Runner::Jest => command.arg("--json").arg(format!("--outputFile={}", file.display())),
            _ => command
                .args((!job.all_output).then_some("--reporter=default"))
                .args(["--reporter=json", &format!("--outputFile.json={}", file.display())]),
        };
        let exit = job.console.run(&mut command)?;
        let summary = std::fs::read(&file).ok().and_then(|it| serde_json::from_slice(&it).ok());
        let Some(Summary { test_results }) = summary else {
            let problem = format!("{} wrote no results", self.setup.kind.as_str());
            return Ok(Ran::new(exit, Err(Error::Runner(problem))));
        };
        let result = |file: &FileSummary| {
            let retried = |it: &Value| {
                it["invocations"].as_u64() > Some(1) || it["failureMessages"].get(0).is_some()
            };
            let failed = file.status == "failed" || file.assertion_results.iter().any(retried);
            let outcome = if failed { Outcome::Failed } else { Outcome::Passed };
            let seconds = (file.end_time - file.start_time).max(0.0) / 1000.0;
            TestResult::new(node::id_of(root, &file.name), outcome, seconds)
        };
        let results: Vec<TestResult> = test_results.iter().map(result).collect();
        let platform = self.workspace.last_context(self.setup.kind)?.unwrap_or_default().platform;
        self.workspace.store()?.write(|writer| {
            results
                .iter()
                .try_for_each(|it| writer.add_outcome(&platform, &it.id, it.stored(job.run)))
        })?;
        Ok(Ran::new(exit, Ok(results)))
    }
}

/// The file `NAME.config.*` in `root`.
fn configuration(root: &Path, name: &str) -> Option<PathBuf> {
    let extensions = ["ts", "mts", "cts", "js", "mjs", "cjs", "json"];
    extensions.iter().map(|it| root.join(format!("{name}.config.{it}"))).find(|it| it.is_file())
}

/// The Node runner that the project in `root` uses.
pub(super) fn detect(root: &Path) -> Option<Runner> {
    let manifest: Value =
        serde_json::from_slice(&std::fs::read(root.join("package.json")).ok()?).ok()?;
    let script: Vec<&str> =
        manifest["scripts"]["test"].as_str().unwrap_or_default().split([' ', '/', '=']).collect();
    let both = || [Runner::Vitest, Runner::Jest].into_iter();
    let configured = |it: &Runner| {
        configuration(root, it.as_str()).is_some() || manifest.get(it.as_str()).is_some()
    };
    let required = |it: &Runner| {
        ["devDependencies", "dependencies"]
            .iter()
            .any(|key| manifest[key].get(it.as_str()).is_some())
    };
    (both().find(|it| script.contains(&it.as_str())))
        .or(script.contains(&"--test").then_some(Runner::Node))
        .or_else(|| both().find(configured))
        .or_else(|| both().find(required))
        .or_else(|| discovery::uses_node_test(root).then_some(Runner::Node))
}
