//! What one run of a runner is asked for.

use std::path::{Path, PathBuf};

use testwake_formats::junit;
use testwake_model::{Error, Result, TestResult};
use testwake_project::process::{Console, Exit};

use crate::plugin::Host;
use crate::reconciling::{Journal, Ran};
use crate::request::RunnerRequest;

pub struct Job<'a> {
    /// The tests to run, in order. Only an adapter that has a plugin is given none.
    pub tests: &'a [String],
    /// Whether the whole suite is to run, with any test that `tests` lacks.
    pub everything: bool,
    /// The same, for a plugin.
    pub request: &'a RunnerRequest,
    /// For an adapter that acts as its runner's plugin itself.
    pub host: &'a dyn Host,
    /// An empty folder for lists and results, deleted afterwards.
    pub folder: &'a Path,
    pub console: &'a Console,
    /// Whether the console must hold every test's output, passing ones too. It never holds a dump
    /// of the environment.
    pub all_output: bool,
}

impl Job<'_> {
    /// Writes the request for the plugin in the runner's process, and returns the file.
    pub fn write_request(&self) -> Result<PathBuf> {
        let file = self.folder.join("request.json");
        let json = serde_json::to_vec(self.request).map_err(std::io::Error::other);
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
