//! One run of a runner: what it is asked for, and what came of it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde::{Deserialize, Serialize};

use super::{Console, Exit};
use crate::{Error, Outcome, Result, Runner, SelectRequest, TestResult, Workspace, junit};

/// Names the file that holds a run's [`Orders`].
const ORDERS: &str = "TESTWAKE_ORDERS";
const UNFINISHED: &str = "unfinished.json";
const ANSWER: &str = "answer.json";

pub(crate) struct Job<'a> {
    /// The tests to run, in order. Only an adapter that selects itself is given none.
    pub tests: &'a [String],
    /// Whether the whole suite is to run, with any test that `tests` lacks.
    pub everything: bool,
    /// What the tests were selected by.
    pub request: &'a SelectRequest,
    /// The number that outcomes are recorded under. The attempts of a gate share one.
    pub run: i64,
    /// An empty folder for lists and results, deleted afterwards.
    pub folder: &'a Path,
    pub console: &'a Console,
    /// Whether the console must hold every test's output, passing ones too. It never holds a dump
    /// of the environment.
    pub all_output: bool,
}

pub(crate) struct Ran {
    pub exit: Exit,
    /// One for each time that a test ran, under the graph's id. A test that could not be started
    /// has failed; one that the runner ignored has no result.
    pub results: Vec<TestResult>,
    /// Why the results are missing or cannot be trusted.
    pub malformed: Option<String>,
    /// Tests that a plugin had chosen, and that did not run to a result.
    pub unfinished: Vec<String>,
}

impl Ran {
    /// What went wrong, other than that a test failed.
    pub fn problems(&self, runner: Runner) -> Vec<String> {
        let failed = self.results.iter().any(|it| it.outcome == Outcome::Failed);
        let explained = self.exit == Exit::Success || failed && matches!(self.exit, Exit::Code(_));
        let exit = (!explained).then(|| format!("the {} runner {}", runner.as_str(), self.exit));
        exit.into_iter().chain(self.malformed.clone()).collect()
    }

    pub fn new(exit: Exit, results: Result<Vec<TestResult>>) -> Self {
        match results {
            Ok(results) => Self { exit, results, malformed: None, unfinished: Vec::new() },
            Err(error) => Self {
                exit,
                results: Vec::new(),
                malformed: Some(error.to_string()),
                unfinished: Vec::new(),
            },
        }
    }
}

/// What `run` and the gate tell a plugin, in place of the plugin's own options.
#[derive(Serialize, Deserialize)]
pub(crate) struct Orders {
    root: PathBuf,
    pub run: i64,
    pub request: SelectRequest,
    /// Tests that run whatever the plugin selects.
    pub tests: Vec<String>,
    pub everything: bool,
    /// Where a plugin that knows its results writes them.
    answer: PathBuf,
}

impl Job<'_> {
    pub fn orders(&self, workspace: &Workspace) -> Orders {
        Orders {
            root: workspace.root().to_owned(),
            run: self.run,
            request: self.request.clone(),
            tests: self.tests.to_vec(),
            everything: self.everything,
            answer: self.folder.join(ANSWER),
        }
    }

    /// The results that the plugin gave to [`Orders::answer`].
    pub fn answer(&self) -> Result<Vec<TestResult>> {
        let bytes = std::fs::read(self.folder.join(ANSWER)).unwrap_or_default();
        serde_json::from_slice(&bytes)
            .map_err(|_| Error::Runner("the runner ended without giving its results".into()))
    }

    /// What the plugin gave to [`Orders::leave_unfinished`].
    pub fn unfinished(&self) -> Vec<String> {
        let bytes = std::fs::read(self.folder.join(UNFINISHED)).unwrap_or_default();
        serde_json::from_slice(&bytes).unwrap_or_default()
    }

    /// Hands the job to the plugin in the process that `command` starts.
    pub fn give_orders(&self, workspace: &Workspace, command: &mut Command) -> Result<()> {
        let orders = self.orders(workspace);
        let file = self.folder.join("orders.json");
        let json = serde_json::to_vec(&orders).map_err(std::io::Error::other);
        json.and_then(|json| std::fs::write(&file, json)).map_err(Error::io(&file))?;
        command.env(ORDERS, file);
        Ok(())
    }

    /// The results in a JUnit XML file, for the cases that match one of `known`.
    pub fn read_junit(&self, file: &Path, known: &[String]) -> Result<Vec<TestResult>> {
        let cases = junit::read(file)?.cases;
        Ok(junit::Matcher::new(known.iter().map(String::as_str)).results(&cases).0)
    }
}

impl Orders {
    pub fn answer(&self, results: &[TestResult]) -> Result<()> {
        let json = serde_json::to_vec(results).map_err(std::io::Error::other);
        json.and_then(|json| std::fs::write(&self.answer, json)).map_err(Error::io(&self.answer))
    }

    pub fn leave_unfinished(&self, tests: &[String]) -> Result<()> {
        let file = self.answer.with_file_name(UNFINISHED);
        std::fs::write(&file, serde_json::Value::from(tests).to_string()).map_err(Error::io(file))
    }

    /// The orders in a plugin's environment. A test may start a runner on another project, which
    /// inherits orders that are not for it.
    pub fn of(workspace: &Workspace, environment: &BTreeMap<String, String>) -> Option<Self> {
        let bytes = std::fs::read(environment.get(ORDERS)?).ok()?;
        serde_json::from_slice(&bytes).ok().filter(|it: &Self| it.root == workspace.root())
    }
}
