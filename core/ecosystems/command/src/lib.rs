//! Any runner that the manifest describes by two commands: one lists tests, and one runs a list
//! and writes JUnit XML, or runs a single test. Internal to testwake: nothing here is a stable API.
//!
//! A test's id is the line that the first command prints, whatever folder the commands start in.

mod running;

use std::collections::BTreeSet;

use testwake_ecosystem::describing::{BuildGraph, Describer, StoredGraph};
use testwake_ecosystem::{Adapter, BuildSource, Ecosystem, GraphSource, Job, Ran, Setup, Stored};
use testwake_graph::{Digest, Graph};
use testwake_model::ids::{ANY_FILE, UNKNOWN_INPUTS};
use testwake_model::{Error, Result};
use testwake_policy::Argv;
use testwake_project::process::capture;
use testwake_project::{Project, Setting, paths, text};

const LISTED: Setting = Setting::of_suite("listed tests");

pub struct Commands;

impl Ecosystem for Commands {
    fn adapter(&self, project: Project, setup: Setup) -> Box<dyn Adapter> {
        Box::new(CommandRunner { project, setup })
    }

    fn starter_keys(&self) -> &'static str {
        r#""list": ["./list-tests"], "run": ["./run-tests", "{list}", "{junit}"]"#
    }

    fn merged_settings(&self) -> &'static [Setting] {
        &[LISTED]
    }
}

#[derive(Clone)]
struct CommandRunner {
    project: Project,
    setup: Setup,
}

/// How the manifest starts tests.
enum Start<'a> {
    Together(&'a Argv),
    Each(&'a Argv),
}

struct ListAndStart<'a> {
    list: &'a Argv,
    start: Start<'a>,
}

impl CommandRunner {
    fn commands(&self) -> Result<ListAndStart<'_>> {
        let settings = &self.setup.settings;
        let place =
            if self.project.suite().is_some() { "in its suite" } else { r#"under "runner""# };
        match (&settings.list, &settings.run, &settings.each) {
            (Some(list), Some(run), None) => Ok(ListAndStart { list, start: Start::Together(run) }),
            (Some(list), None, Some(each)) => Ok(ListAndStart { list, start: Start::Each(each) }),
            (_, Some(_), Some(_)) => Err(Error::Runner(format!(
                r#"the command runner takes "run" or "each" {place}, and not both"#
            ))),
            _ => Err(Error::Runner(format!(
                r#"the command runner needs a valid manifest with "list" and "run" {place}, or "each" in place of "run""#
            ))),
        }
    }

    fn listed(&self) -> Result<BTreeSet<String>> {
        if self.project.setting::<BTreeSet<String>>(LISTED)?.is_none() {
            self.survey()?;
        }
        Ok(self.project.setting(LISTED)?.unwrap_or_default())
    }
}

impl Adapter for CommandRunner {
    fn survey(&self) -> Result<()> {
        let output = capture(&mut self.setup.command(self.commands()?.list))?;
        let unreadable = |problem| Error::Runner(format!("the list of tests: {problem}"));
        let text = text::decode(&output).map_err(unreadable)?;
        let ids: BTreeSet<&str> = text.lines().map(str::trim).filter(|id| !id.is_empty()).collect();
        self.project.set(LISTED, &ids)
    }

    fn graph_source(&self) -> Result<Box<dyn GraphSource>> {
        BuildSource::read(&self.project, &self.setup, self.clone())
    }

    fn stored(&self) -> Result<Stored> {
        Stored::of_build(&self.project)
    }

    /// Only a file that is itself listed as a test is known to be this suite's.
    fn owns(&self, path: &str) -> bool {
        let as_listed = paths::relative(&self.setup.working_folder(), &self.setup.root.join(path));
        StoredGraph::has_path(&self.project, &as_listed)
    }

    fn run(&self, job: &Job<'_>) -> Result<Ran> {
        match self.commands()?.start {
            Start::Together(run) => self.run_together(job, run),
            Start::Each(each) => self.run_each(job, each),
        }
    }
}

fn has_edges(imported: &Graph, test: &str) -> Result<bool> {
    Ok(imported.find(test)?.is_some_and(|node| node.has_edges()))
}

impl Describer for CommandRunner {
    fn stamp(&self) -> Result<Digest> {
        let imported = self.project.imported_layer()?.map(|layer| layer.digest());
        Ok(Digest::of_value(&(self.listed()?, imported)))
    }

    /// Edges come from the imported graph and the manifest's rules.
    fn describe(&self) -> Result<BuildGraph> {
        let imported = Graph::new(Vec::from_iter(self.project.imported_layer()?));
        let mut graph =
            BuildGraph { tests: Vec::from_iter(self.listed()?), ..BuildGraph::default() };
        for test in &graph.tests {
            if !has_edges(&imported, test)? {
                graph.edges.push((test.clone(), UNKNOWN_INPUTS.into()));
            }
        }
        if !graph.edges.is_empty() {
            graph.edges.push((UNKNOWN_INPUTS.into(), ANY_FILE.into()));
            let message = "tests with no edges run on any change; import edges for them, or map the changed paths with a rule";
            graph.widenings.push((UNKNOWN_INPUTS.into(), message.into()));
        }
        Ok(graph)
    }
}
