//! Any runner that the manifest describes by two commands: one lists tests, and one runs a list
//! and writes JUnit XML.

use std::collections::BTreeSet;

use testwake_graph::{Digest, Graph};
use testwake_policy::Argv;

use super::console::TOO_LONG;
use super::{Adapter, BuildGraph, Describer, Job, Ran, Setup, capture};
use crate::import_export::IMPORT_HEAD;
use crate::sources::probes::ANY_FILE;
use crate::{Error, Result, Workspace, text};

pub(crate) const LISTED: &str = "listed tests";
const UNKNOWN_INPUTS: &str = "<unknown inputs>";

pub(super) struct Custom<'w> {
    pub workspace: &'w Workspace,
    pub setup: Setup,
}

impl Custom<'_> {
    fn commands(&self) -> Result<(&Argv, &Argv)> {
        let settings = &self.setup.settings;
        settings.list.as_ref().zip(settings.run.as_ref()).ok_or_else(|| {
            Error::Runner(
                r#"the command runner needs a valid manifest with "list" and "run" under "runner""#
                    .into(),
            )
        })
    }

    fn listed(&self) -> Result<BTreeSet<String>> {
        if self.workspace.setting::<BTreeSet<String>>(LISTED)?.is_none() {
            self.survey()?;
        }
        Ok(self.workspace.setting(LISTED)?.unwrap_or_default())
    }
}

impl Adapter for Custom<'_> {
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
        let words = self.commands()?.1.0.iter().chain(&self.setup.settings.args);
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

    fn describer(&self) -> Option<&dyn Describer> {
        Some(self)
    }
}

impl Describer for Custom<'_> {
    fn survey(&self) -> Result<()> {
        let output = capture(&mut self.setup.command(self.commands()?.0))?;
        let unreadable = |problem| Error::Runner(format!("the list of tests: {problem}"));
        let text = text::decode(&output).map_err(unreadable)?;
        let ids: BTreeSet<&str> = text.lines().map(str::trim).filter(|it| !it.is_empty()).collect();
        self.workspace.set(LISTED, &ids)
    }

    fn stamp(&self) -> Result<Digest> {
        Ok(Digest::of_value(&(self.listed()?, self.workspace.store()?.head(IMPORT_HEAD)?)))
    }

    /// Edges come from the imported graph and the manifest's rules.
    fn describe(&self) -> Result<BuildGraph> {
        let imported = self.workspace.store()?.head(IMPORT_HEAD)?;
        let imported = imported.map(|root| self.workspace.layer(root)).transpose()?;
        let imported = Graph::new(Vec::from_iter(imported));
        let mut graph =
            BuildGraph { tests: Vec::from_iter(self.listed()?), ..BuildGraph::default() };
        for test in &graph.tests {
            if !imported.find(test)?.is_some_and(|it| it.has_edges()) {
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
