//! Starts Jest, Vitest and `node:test`.

/// The names and texts of scripts in the recorder's folder.
macro_rules! scripts {
    ($($name:literal),*) => {
        &[$(($name, include_str!(concat!("../../node/recorder/", $name)))),*]
    };
}

mod arguments;
mod bare;
mod builtin;
mod discovery;
mod heard;

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use super::{Adapter, Job, Ran, Setup};
use crate::{Error, Result, Runner, Workspace};
pub(crate) use discovery::is_test_file;

/// Names the npm package's folder. Its program sets it.
const PACKAGE: &str = "TESTWAKE_NODE_PACKAGE";

pub(super) struct Node<'w> {
    pub workspace: &'w Workspace,
    pub setup: Setup,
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
}

/// Puts scripts that are part of this program into a folder, each under its name.
fn write_scripts(folder: &Path, scripts: &[(&str, &str)]) -> Result<()> {
    let write = |(name, text): &(&str, &str)| std::fs::write(folder.join(name), text);
    scripts.iter().try_for_each(write).map_err(Error::io(folder))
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
