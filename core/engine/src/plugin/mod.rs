//! Selects and records for a plugin, whatever its runner.

mod summary;

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant, SystemTime};

use rustc_hash::FxHashSet;
use testwake_ecosystem::plugin::{Choice, Narrowing, Plan, PluginOptions, RunId, Session, Summary};
use testwake_ecosystem::reconciling::{Event, Journal};
use testwake_ecosystem::{GraphSource, RunnerRequest, watching};
use testwake_model::{Error, Result, TestResult, Traces, differing};
use testwake_policy::Runner;
use testwake_project::Project;
use testwake_project::probes::{self, Environment};
use testwake_project::process::Exit;

use crate::audit::Auditor;
use crate::policy::Policy;
use crate::recording::{Recorder, run_number};
use crate::request::{Changes, Ordering, SelectRequest};
use crate::selecting::{self, Selected};
use crate::settling;
use crate::sharding::ShardFilter;
use crate::snapshot::Snapshot;
use crate::view::View;
use summary::Planned;

/// What a plugin's run is to do, from its options or from the request of `run` or the gate.
pub struct Task {
    pub select: SelectRequest,
    /// Tests that run whatever is selected.
    required: FxHashSet<String>,
    /// Whether no test may be left out.
    everything: bool,
    audit: bool,
    why: bool,
    run: i64,
}

impl Task {
    pub fn new(options: PluginOptions, request: Option<RunnerRequest>) -> Result<Self> {
        let PluginOptions { select, all, audit, why } = options;
        let json = request.as_ref().map_or(select.into(), |request| request.select.clone());
        let mut select: SelectRequest =
            serde_json::from_value(json).map_err(|error| Error::Usage(error.to_string()))?;
        select.check()?;
        (select.reasons, select.causes) = (select.reasons || why, true);
        let Some(RunnerRequest { suite, run, tests, everything, .. }) = request else {
            if audit {
                Auditor::check(&select)?;
            } else if all {
                // This is no selection to ask about later, unless it is a shard's.
                select.save = select.shard.is_some();
                // A predictive order starts with what the change affects, so it needs that change.
                if select.shard.is_some() || select.ordering != Ordering::Predictive {
                    select.changes = Changes::All;
                }
            }
            let required = FxHashSet::default();
            let everything = audit || all && select.shard.is_none();
            return Ok(Self { select, required, everything, audit, why, run: run_number() });
        };
        select.suite = suite;
        let (required, run) = (tests.into_iter().collect(), run.unwrap_or_else(run_number));
        Ok(Self { select, required, everything, audit: false, why, run })
    }
}

pub struct PluginSession {
    project: Project,
    policy: Policy,
    runner: Runner,
    task: Task,
    shard: Option<ShardFilter>,
    started: SystemTime,
    /// The time that selecting and recording have taken.
    spent: Duration,
    recorder: Option<Recorder>,
    planned: Option<Planned>,
    auditor: Option<Auditor>,
}

fn not_begun() -> Error {
    Error::Usage("the run has not begun".into())
}

impl PluginSession {
    pub fn new(project: Project, policy: Policy, runner: Runner, task: Task) -> Result<Self> {
        Ok(Self {
            shard: ShardFilter::of(&project, &task.select)?,
            project,
            policy,
            runner,
            task,
            started: SystemTime::now(),
            spent: Duration::ZERO,
            recorder: None,
            planned: None,
            auditor: None,
        })
    }

    fn recorder(&self) -> Result<&Recorder> {
        self.recorder.as_ref().ok_or_else(not_begun)
    }

    fn plan_of(&self, view: &View<'_>, selected: &Selected, narrowing: &Narrowing) -> Result<Plan> {
        let chosen: FxHashSet<&str> =
            selected.selection.tests.iter().map(|test| &*test.id).collect();
        let must_run = |id: &str| {
            self.task.everything
                || chosen.contains(id)
                || self.task.required.contains(id)
                || narrowing.remembered_failures.contains(id)
        };
        let skip_tests: BTreeSet<String> =
            view.own_tests().filter(|id| !must_run(id)).map(str::to_owned).collect();
        let mut skip_files = BTreeMap::new();
        let failed_files: FxHashSet<&str> =
            narrowing.remembered_failures.iter().map(|id| testwake_graph::path_of(id)).collect();
        // A collection under this very filter sorts after an unfiltered one, and lists fewer tests.
        for (index, collection) in view.own.collections.iter().enumerate().rev() {
            let applies = collection.filter.is_empty() || collection.filter == narrowing.filter;
            if applies
                && !self.task.everything
                && !selected.stale_collections.contains(&index)
                && !failed_files.contains(collection.file.as_str())
                && !skip_files.contains_key(&collection.file)
            {
                let members: Vec<String> = self.project.page(collection.members)?;
                if members.iter().all(|id| skip_tests.contains(id)) {
                    skip_files.insert(collection.file.clone(), members);
                }
            }
        }
        let ranked = selected.selection.tests.iter().map(|test| test.id.clone());
        let others = view.own_tests().filter(|id| !chosen.contains(id)).map(str::to_owned);
        let is_ordered = self.task.select.ordering != Ordering::Deterministic;
        Ok(Plan {
            skip_tests,
            skip_files,
            order: is_ordered.then(|| ranked.chain(others).collect()),
        })
    }
}

impl Session for PluginSession {
    fn project(&self) -> &Project {
        &self.project
    }

    fn may_watch(&self) -> bool {
        let manifest = &self.policy.manifest;
        let own = manifest.suites.iter().find(|suite| suite.suite_name() == self.project.suite());
        watching::is_wanted(own.unwrap_or(&manifest.runner), &probes::environment())
    }

    fn is_in_shard(&self, test: &str) -> bool {
        self.shard.as_ref().is_none_or(|shard| shard.takes(test))
    }

    fn begin(&mut self, source: &dyn GraphSource, environment: Environment) -> Result<()> {
        self.recorder =
            Some(Recorder::begin(&self.project, source, Some(environment), self.started)?);
        self.spent = self.started.elapsed().unwrap_or_default();
        Ok(())
    }

    fn edited_sources(&self, source: &dyn GraphSource) -> Result<BTreeSet<String>> {
        let (project, platform) = (&self.project, self.project.key(&source.platform()));
        let files = self.recorder()?.state().files(project, source)?;
        project.retrying(|| {
            let mut edited = BTreeSet::new();
            for digest in project.store()?.snapshots(&platform)? {
                let snapshot = Snapshot::load(project, &platform, digest)?;
                let Some(entries) = files.others_of(project, &snapshot)? else { continue };
                for pair in differing(&entries, &files.entries, |entry| &entry.path) {
                    if let (Some(old), Some(new)) = pair
                        && new.units.is_some()
                        && old.content != new.content
                    {
                        edited.insert(new.path.clone());
                    }
                }
            }
            Ok(edited)
        })
    }

    fn is_idle(&self, source: &dyn GraphSource) -> Result<bool> {
        if self.task.everything || !self.task.required.is_empty() {
            return Ok(false);
        }
        let selected = self.project.retrying(|| {
            selecting::select(&self.recorder()?.view(source, &self.policy)?, &self.task.select)
        });
        // The runner has yet to load the project's configuration, which may change what they read.
        self.forget_probes(&|_| true);
        selected.map(|it| it.selection.tests.is_empty() && it.stale_collections.is_empty())
    }

    fn plan(&mut self, source: &dyn GraphSource, narrowing: &Narrowing) -> Result<Plan> {
        let start = Instant::now();
        let (plan, planned, auditor) = self.project.retrying(|| {
            let view = self.recorder()?.view(source, &self.policy)?;
            let selected = selecting::select(&view, &self.task.select)?;
            if self.task.select.save {
                selected.save(&self.project)?;
            }
            let plan = self.plan_of(&view, &selected, narrowing)?;
            let auditor = self.task.audit.then(|| Auditor::new(&selected, view.own_tests()));
            let planned = Planned {
                runner: self.runner,
                selection: selected.selection,
                is_saved: self.task.select.save,
                durations: view.durations()?,
                remembered_failures: narrowing.remembered_failures.clone(),
                otherwise: match (self.task.audit, self.task.everything) {
                    (true, _) => "the audit runs it",
                    (false, true) => "every test was asked for",
                    (false, false) => "it is new",
                },
            };
            Ok((plan, planned, auditor))
        })?;
        (self.planned, self.auditor) = (Some(planned), auditor);
        self.spent += start.elapsed();
        Ok(plan)
    }

    fn summary(&self, choice: &Choice<'_>) -> Summary {
        let summary = |planned: &Planned| planned.summary(choice, self.spent, self.task.why);
        self.planned.as_ref().map(summary).unwrap_or_default()
    }

    fn begin_tests(&self, source: &dyn GraphSource, journal: &mut Journal) -> Result<()> {
        // Without a plan, the options that the passes would stand on are not known.
        self.planned.as_ref().ok_or_else(not_begun)?;
        let (project, run) = (self.project.clone(), self.task.run);
        let platform = project.key(&source.platform());
        settling::begin_run(&project, &platform, run, &journal.chosen())?;
        journal.begin(
            platform,
            Box::new(move |attempt| settling::settle_run(&project, run, &[attempt])),
        );
        Ok(())
    }

    fn run_id(&self, source: &dyn GraphSource) -> RunId {
        let (root, platform) =
            (self.project.root().to_owned(), self.project.key(&source.platform()));
        RunId { root, platform, number: self.task.run }
    }

    fn forget_probes(&self, is_stale: &dyn Fn(&str) -> bool) {
        let surroundings = self.recorder.as_ref().map(|it| it.state().surroundings(&self.project));
        if let Some(Ok(surroundings)) = surroundings {
            surroundings.prober.forget(is_stale);
        }
    }

    fn record(
        &mut self,
        source: &dyn GraphSource,
        traces: &Traces,
        journal: &mut Journal,
    ) -> Result<()> {
        self.planned.as_ref().ok_or_else(not_begun)?;
        let (reconciled, has_begun) =
            (journal.reconciled(self.runner, Exit::Success), journal.has_begun());
        let traced = traces.tests.keys().map(String::as_str);
        let passed: Vec<&str> =
            traced.filter(|test| has_begun && reconciled.proves(test)).collect();
        let start = Instant::now();
        self.recorder.as_mut().ok_or_else(not_begun)?.record(
            source,
            &self.policy,
            traces,
            &passed,
        )?;
        self.spent += start.elapsed();
        journal.add(Event::Recorded(passed.into_iter().map(str::to_owned).collect()));
        Ok(())
    }

    fn audit(&mut self, results: &[TestResult]) -> Vec<String> {
        let Some(auditor) = self.auditor.take() else { return Vec::new() };
        let (audit, warning) = auditor.judge(&self.project, results);
        let misses = audit.misses.iter().map(|test| format!("missed: {test}"));
        [format!("audit: {audit}")].into_iter().chain(misses).chain(warning).collect()
    }
}
