//! Starts the tests, together or one by one, and says what each was seen to use.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::Instant;

use testwake_ecosystem::watched_run::{WatchedRun, add_traces, all_variables};
use testwake_ecosystem::watching::observe;
use testwake_ecosystem::watching::watch::{Action, Report, Service};
use testwake_ecosystem::{Job, Ran};
use testwake_graph::Graph;
use testwake_model::ids::ANY_FILE;
use testwake_model::{Error, Observation, Outcome, Result, TestResult};
use testwake_policy::Argv;
use testwake_project::process::{Exit, TOO_LONG};
use testwake_project::{paths, tree};

use crate::{CommandRunner, has_edges};

/// The reports of several watches as one, so that a file which one test wrote for another is seen.
#[derive(Default)]
struct Reports<'t> {
    joined: Report,
    /// Each test, by the lowest number of its processes.
    tests: BTreeMap<u32, &'t String>,
    next_process: u32,
}

impl<'t> Reports<'t> {
    fn add(&mut self, test: &'t String, mut report: Report) {
        let first = self.next_process;
        self.tests.insert(first, test);
        for event in &mut report.events {
            event.process.0 += first;
            self.next_process = self.next_process.max(event.process.0 + 1);
            if let Action::Connected { service: Service::Run(server), .. } = &mut event.action {
                server.0 += first;
            }
        }
        report.processes.clear();
        self.joined.extend(report);
    }

    fn by_test(&self) -> BTreeMap<String, Vec<Observation>> {
        let test_of =
            |process: u32| self.tests.range(..=process).next_back().map(|(_, test)| *test);
        let watched = observe(&self.joined, |event| test_of(event.process.0));
        let all = watched.into_iter().flatten();
        all.filter_map(|(test, watched)| Some((test?.clone(), watched.observations))).collect()
    }
}

impl CommandRunner {
    pub(crate) fn run_together(&self, job: &Job<'_>, run: &Argv) -> Result<Ran> {
        let (list, junit) = (job.folder.join("tests.txt"), job.folder.join("junit.xml"));
        std::fs::write(&list, job.tests.join("\n") + "\n").map_err(Error::io(&list))?;
        let fill = |word: &String| match word.as_str() {
            "{tests}" => job.tests.to_vec(),
            _ => vec![
                word.replace("{list}", &list.to_string_lossy())
                    .replace("{junit}", &junit.to_string_lossy()),
            ],
        };
        let words = run.0.iter().chain(&self.setup.settings.args);
        let mut command = self.setup.command(&Argv(words.flat_map(fill).collect()));
        command.env("TESTWAKE_LIST", &list).env("TESTWAKE_JUNIT", &junit);
        // An imported graph tells the tests apart, and what the whole run used would blur that.
        let mut setup = self.setup.clone();
        if self.project.imported_layer()?.is_some() {
            setup.settings.watch = Some(false);
        }
        let mut watched = WatchedRun::new(&self.project, &setup, job.console);
        let (exit, report) = watched.run(command).map_err(|error| match error {
            Error::Runner(why) if why.contains(TOO_LONG) => Error::Runner(format!(
                "{why}; {} tests do not fit in {{tests}}, so pass them in the file {{list}}",
                job.tests.len()
            )),
            other => other,
        })?;
        let mut ran = Ran::new(exit, job.read_junit(&junit, &Vec::from_iter(self.listed()?)));
        if let Some(report) = report {
            // Nothing tells whose an event is.
            let all = observe(&report, |_| ()).and_then(|mut watched| watched.remove(&()));
            let of_test = |test: &String| Some((test.clone(), all.as_ref()?.observations.clone()));
            self.add_traces(&mut ran, &report, job.tests.iter().filter_map(of_test).collect())?;
        }
        Ok(ran)
    }

    pub(crate) fn run_each(&self, job: &Job<'_>, each: &Argv) -> Result<Ran> {
        let mut watched = WatchedRun::new(&self.project, &self.setup, job.console);
        let (mut ran, mut reports) = (Ran::new(Exit::Success, Ok(Vec::new())), Reports::default());
        for test in job.tests {
            let words = each.0.iter().chain(&self.setup.settings.args);
            let argv = Argv(words.map(|word| word.replace("{test}", test)).collect());
            job.console.write(format!("==== {test}\n").as_bytes());
            let started = Instant::now();
            let failure = match watched.run(self.setup.command(&argv)) {
                Ok((exit, report)) => {
                    report.into_iter().for_each(|report| reports.add(test, report));
                    (exit != Exit::Success).then(|| exit.to_string())
                }
                Err(Error::Runner(why)) => Some(format!("cannot start: {why}")),
                Err(other) => return Err(other),
            };
            let outcome = if failure.is_some() { Outcome::Failed } else { Outcome::Passed };
            ran.results.push(TestResult::new(test, outcome, started.elapsed().as_secs_f64()));
            if let Some(failure) = failure {
                job.console.write(format!("==== {test} {failure}\n").as_bytes());
                ran.exit = Exit::Code(1);
            }
        }
        self.add_traces(&mut ran, &reports.joined, reports.by_test())?;
        Ok(ran)
    }

    fn add_traces(
        &self,
        ran: &mut Ran,
        report: &Report,
        mut tests: BTreeMap<String, Vec<Observation>>,
    ) -> Result<()> {
        // Nothing says what the manifest's `build` makes its files from, unless a graph was imported.
        let has_build = self.setup.settings.build.is_some();
        let sources =
            BTreeSet::from_iter(if has_build { tree::paths(&self.project)? } else { vec![] });
        let root = &self.setup.root;
        let may_be_built = |seen: &Observation| {
            matches!(seen, Observation::Read(path) if Path::new(path).starts_with(root)
                && !sources.contains(&paths::relative(root, Path::new(path))))
        };
        let imported = Graph::new(Vec::from_iter(self.project.imported_layer()?));
        for (test, observations) in &mut tests {
            if has_build && !has_edges(&imported, test)? && observations.iter().any(may_be_built) {
                observations.push(Observation::Ran(ANY_FILE.into()));
            }
            observations.push(all_variables());
        }
        add_traces(ran, report, tests);
        Ok(())
    }
}
