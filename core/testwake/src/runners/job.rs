//! One run of a runner: what it is asked for, and what came of it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Console, Exit};
use crate::reconciling::{Journal, Ran};
use crate::{Error, Result, SelectRequest, TestResult, Workspace, junit};

/// The variable that names the file of a run's [`Orders`], for a runner that takes no such option.
pub(crate) const ORDERS: &str = "TESTWAKE_ORDERS";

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

/// What `run` and the gate tell a plugin, in place of the plugin's own options.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Orders {
    root: PathBuf,
    pub run: i64,
    pub request: SelectRequest,
    /// Tests that run whatever the plugin selects.
    pub tests: Vec<String>,
    pub everything: bool,
    /// Where the plugin keeps its [`Journal`].
    pub folder: PathBuf,
}

impl Job<'_> {
    pub fn orders(&self, workspace: &Workspace) -> Orders {
        Orders {
            root: workspace.root().to_owned(),
            run: self.run,
            request: self.request.clone(),
            tests: self.tests.to_vec(),
            everything: self.everything,
            folder: self.folder.to_owned(),
        }
    }

    /// Writes the job for the plugin in the runner's process, and returns the file.
    pub fn write_orders(&self, workspace: &Workspace) -> Result<PathBuf> {
        let file = self.folder.join("orders.json");
        let json = serde_json::to_vec(&self.orders(workspace)).map_err(std::io::Error::other);
        json.and_then(|json| std::fs::write(&file, json)).map_err(Error::io(&file))?;
        Ok(file)
    }

    /// What the plugin told of a runner that has ended with `exit`.
    pub fn read_journal(&self, exit: Exit) -> Ran {
        Journal::read(self.folder, self.tests, exit)
    }

    /// The results in a JUnit XML file. A case that matches none of `known` goes under its own name.
    pub fn read_junit(&self, file: &Path, known: &[String]) -> Result<Vec<TestResult>> {
        let cases = junit::read(file)?.cases;
        let (mut results, unmatched) =
            junit::Matcher::new(known.iter().map(String::as_str)).results(&cases);
        // The brackets keep such a name from being taken for a test's id.
        let stray = |case: &junit::Case| {
            TestResult::new(format!("<{}>", case.label()), case.outcome, case.seconds)
        };
        results.extend(unmatched.into_iter().map(stray));
        Ok(results)
    }
}

impl Orders {
    /// The orders in a file that [`Job::write_orders`] wrote.
    pub fn read(file: &Path) -> Result<Self> {
        let bytes = std::fs::read(file).map_err(Error::io(file))?;
        serde_json::from_slice(&bytes).map_err(|error| {
            Error::Runner(format!("the plugin and the program are of different versions: {error}"))
        })
    }

    /// The orders in a plugin's environment. A test may start a runner on another project, which
    /// inherits orders that are not for it.
    pub fn of(workspace: &Workspace, environment: &BTreeMap<String, String>) -> Option<Self> {
        let orders = Self::read(Path::new(environment.get(ORDERS)?)).ok()?;
        (orders.root == workspace.root()).then_some(orders)
    }
}
