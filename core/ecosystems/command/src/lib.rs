//! Any runner that the manifest describes by two commands: one lists tests, and one runs a list
//! and writes JUnit XML. Internal to testwake: nothing here is a stable API.
//!
//! A test's id is the line that the first command prints, whatever folder the commands start in.

use std::collections::BTreeSet;

use testwake_ecosystem::describing::{BuildGraph, Describer, StoredGraph};
use testwake_ecosystem::{Adapter, BuildSource, Ecosystem, GraphSource, Job, Ran, Setup, Stored};
use testwake_graph::{Digest, Graph};
use testwake_model::ids::ANY_FILE;
use testwake_model::{Error, Result};
use testwake_policy::Argv;
use testwake_project::process::{TOO_LONG, capture};
use testwake_project::{Project, Setting, paths, text};

const LISTED: Setting = Setting::of_suite("listed tests");
const UNKNOWN_INPUTS: &str = "<unknown inputs>";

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

struct ListAndRun<'a> {
    list: &'a Argv,
    run: &'a Argv,
}

impl CommandRunner {
    fn commands(&self) -> Result<ListAndRun<'_>> {
        let settings = &self.setup.settings;
        let Some((list, run)) = settings.list.as_ref().zip(settings.run.as_ref()) else {
            let place =
                if self.project.suite().is_some() { "in its suite" } else { r#"under "runner""# };
            return Err(Error::Runner(format!(
                r#"the command runner needs a valid manifest with "list" and "run" {place}"#
            )));
        };
        Ok(ListAndRun { list, run })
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
        let (list, report) = (job.folder.join("tests.txt"), job.folder.join("junit.xml"));
        std::fs::write(&list, job.tests.join("\n") + "\n").map_err(Error::io(&list))?;
        let fill = |word: &String| match word.as_str() {
            "{tests}" => job.tests.to_vec(),
            _ => vec![
                word.replace("{list}", &list.to_string_lossy())
                    .replace("{junit}", &report.to_string_lossy()),
            ],
        };
        let words = self.commands()?.run.0.iter().chain(&self.setup.settings.args);
        let mut command = self.setup.command(&Argv(words.flat_map(fill).collect()));
        command.env("TESTWAKE_LIST", &list).env("TESTWAKE_JUNIT", &report);
        let exit = job.console.run(&mut command).map_err(|error| match error {
            Error::Runner(why) if why.contains(TOO_LONG) => Error::Runner(format!(
                "{why}; {} tests do not fit in {{tests}}, so pass them in the file {{list}}",
                job.tests.len()
            )),
            other => other,
        })?;
        Ok(Ran::new(exit, job.read_junit(&report, &Vec::from_iter(self.listed()?))))
    }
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
            if !imported.find(test)?.is_some_and(|node| node.has_edges()) {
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
