//! Starts Jest, Vitest and `node:test`.

mod arguments;
mod bare;
mod builtin;
mod discovery;
mod heard;
mod plain;

use std::path::PathBuf;
use std::process::Command;

use testwake_ecosystem::{Adapter, GraphSource, Job, REQUEST_VARIABLE, Ran, Setup, Stored};
use testwake_model::Result;
use testwake_policy::Runner;
use testwake_project::Project;
use testwake_project::paths::RealPath;

use crate::analysis;
use crate::detection::configuration_file;
use crate::source::context::Context;
use crate::source::{self, NodeSource, configuration, test_files};
use crate::versions::unsupported;

/// Names the npm package's folder. Its program sets it.
const PACKAGE: &str = "TESTWAKE_NODE_PACKAGE";

pub struct NodeRunner {
    pub project: Project,
    pub setup: Setup,
}

impl Adapter for NodeRunner {
    fn graph_source(&self) -> Result<Box<dyn GraphSource>> {
        let Setup { kind, folder, .. } = &self.setup;
        let context = Context::last(&self.project, *kind)?.unwrap_or_default();
        Ok(Box::new(NodeSource::read(&self.project, *kind, folder.clone(), context)?))
    }

    fn stored(&self) -> Result<Stored> {
        source::stored(&self.project, self.setup.kind)
    }

    fn owns(&self, path: &str) -> bool {
        test_files::below(&self.setup.folder, path).is_some()
            && (analysis::is_source(path)
                || path.ends_with(".snap")
                || configuration::is_probed(path)
                || configuration::is_configuration(self.setup.kind, path))
    }

    fn run(&self, job: &Job<'_>) -> Result<Ran> {
        if self.setup.kind == Runner::Node {
            return builtin::run(&self.project, &self.setup, job);
        }
        let mut command = self.command(job);
        let Some(plugins) = self.plugins() else {
            job.console.write(
                b"testwake: every test runs, since the npm package is missing; `npm install -D testwake`\n",
            );
            return self.run_bare(job, command, &self.files_of_other_shards(job)?);
        };
        let manifest = self.installed(&format!("{}/package.json", self.setup.kind.as_str()));
        if let Some(refusal) = manifest.and_then(|file| unsupported(self.setup.kind, &file)) {
            job.console.write(format!("testwake: {refusal}\n").as_bytes());
            command.env("TESTWAKE_ENABLED", "0");
            return self.run_bare(job, command, &self.files_of_other_shards(job)?);
        }
        // Each of these brings the plugin in, and is harmless where the configuration has too.
        if self.setup.kind == Runner::Jest {
            command.arg("--testSequencer").arg(plugins.join("jest/sequencer.cjs"));
            command.arg("--passWithNoTests");
        } else if job.all_output || !self.configures_vitest() {
            command.args((!job.all_output).then_some("--reporter=default"));
            command.arg("--reporter").arg(plugins.join("vitest/reporter.mjs"));
        }
        command.env(REQUEST_VARIABLE, job.write_request()?);
        Ok(job.read_journal(job.console.run(&mut command)?))
    }

    fn run_plain(&self, job: &Job<'_>) -> Result<Ran> {
        if self.setup.kind == Runner::Node {
            return plain::run(&self.setup, job);
        }
        let mut command = self.command(job);
        command.env("TESTWAKE_ENABLED", "0").env_remove(REQUEST_VARIABLE);
        self.run_bare(job, command, &[])
    }

    fn has_plugin(&self) -> bool {
        true
    }
}

impl NodeRunner {
    fn installed(&self, path: &str) -> Option<PathBuf> {
        let folder = self.setup.working_folder();
        folder
            .ancestors()
            .map(|above| above.join("node_modules").join(path))
            .find(|place| place.exists())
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
        package?.join("bindings/node/lib").real_path().ok()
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
        let folder = self.setup.working_folder();
        let usual = || {
            configuration_file(&folder, "vitest").or_else(|| configuration_file(&folder, "vite"))
        };
        let text = named.map(|it| folder.join(it[1])).or_else(usual).map(std::fs::read_to_string);
        text.is_some_and(|it| it.is_ok_and(|it| it.contains("testwake/vitest")))
    }
}
