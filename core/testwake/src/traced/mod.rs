//! One run of a traced runner, whatever its language: the plan before it and the record after it.
//!
//! `pytest` and `node` turn their tracers' observations into units, and leave the rest to this.

mod concealed;
mod naming;
mod record;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use parking_lot::Mutex;
use rustc_hash::FxHashSet;
use testwake_graph::Digest;
use testwake_store::Outcome;

use crate::audit::Auditor;
use crate::evidence::Evidence;
use crate::present::{Context, Present};
use crate::reconciling::Journal;
use crate::runners::Orders;
use crate::selecting::Selected;
use crate::sources::probes;
use crate::{Result, Runner, SelectRequest, TestResult, Workspace};
pub(crate) use concealed::Revealed;
pub(crate) use naming::{Naming, Source};
pub(crate) use record::{Collected, Findings};

/// The heads that keep the pages of runs in progress from being swept.
const RUN_HEAD: &str = "run ";
const RUNS_PINNED: u32 = 32;

/// Starts the names of one run's heads. They go when it is recorded, or else as others follow.
fn pins(started: SystemTime) -> String {
    let micros = started.duration_since(UNIX_EPOCH).unwrap_or_default().as_micros();
    format!("{RUN_HEAD}{micros} {} ", std::process::id())
}

pub(crate) struct Run {
    pub workspace: Arc<Workspace>,
    pub present: Present,
    /// What `run` or the gate asks for, if one of them started the runner.
    pub orders: Option<Orders>,
    started: SystemTime,
    manifest: Option<PathBuf>,
    audits: bool,
    auditor: Mutex<Option<Auditor>>,
}

/// What a run may leave out. Whatever it does not list must run.
pub(crate) struct Choice<'a> {
    pub selected: Selected,
    pub evidence: &'a Evidence,
    /// Whether the orders, or an audit, allow nothing to be left out.
    pub everything: bool,
    /// The tests to leave out, with their mean seconds.
    pub skipped: BTreeMap<String, f64>,
}

impl Run {
    /// Takes the snapshot that the run's passes will stand on. `update` puts what the runner knows
    /// of itself into the context of its last run.
    pub fn begin(
        workspace: Arc<Workspace>,
        runner: Runner,
        environment: BTreeMap<String, String>,
        orders: Option<Orders>,
        update: impl Fn(Context) -> Context,
    ) -> Result<Self> {
        let started = SystemTime::now();
        let present = workspace.retrying(|| {
            let context = update(workspace.last_context_under(runner, &environment)?);
            let present = workspace.present(runner, context, environment.clone())?;
            workspace.store()?.write(|writer| {
                writer.put([&present.files.page])?;
                writer.set_head(&format!("{}files", pins(started)), present.files.page.digest)?;
                writer.set_head(&format!("{}scan", pins(started)), present.scan.page)?;
                writer.drop_heads(RUN_HEAD, RUNS_PINNED)
            })?;
            Ok(present)
        })?;
        workspace.remember_runner(runner)?;
        Ok(Self {
            workspace,
            present,
            orders,
            started,
            manifest: None,
            audits: false,
            auditor: Mutex::default(),
        })
    }

    /// Takes the options that can change an outcome, as text. Returns the request to plan by:
    /// the plugin's own, unless there are orders.
    pub fn prepare(
        &mut self,
        own: SelectRequest,
        options: &str,
        audit: bool,
    ) -> Result<SelectRequest> {
        own.check()?;
        self.audits = audit && self.orders.is_none();
        if self.audits {
            Auditor::check(&own)?;
        }
        self.present.context.options = Digest::of(options.as_bytes());
        self.present.prober.give(probes::OPTIONS, self.present.context.options);
        let request = self.orders.as_ref().map_or(own, |it| it.request.clone());
        self.manifest = request.manifest.clone();
        Ok(request)
    }

    /// Selects, and has `finish` put the choice in its runner's terms.
    pub fn plan<T>(
        &self,
        request: &SelectRequest,
        finish: impl Fn(Choice<'_>) -> Result<T>,
    ) -> Result<T> {
        self.workspace.retrying(|| {
            let view = self.workspace.traced_view(&self.present, self.manifest.as_deref())?;
            let selected = view.select_and_save(request)?;
            let evidence = &view.traced.as_ref().ok_or_else(|| self.workspace.no_graph())?.evidence;
            let ordered = self.orders.iter().flat_map(|it| &it.tests);
            let chosen: FxHashSet<&String> =
                selected.selection.tests.iter().map(|it| &it.id).chain(ordered).collect();
            let everything = self.audits || self.orders.as_ref().is_some_and(|it| it.everything);
            let known = || evidence.tests.iter().map(|it| it.id.clone());
            *self.auditor.lock() = self.audits.then(|| Auditor::new(&selected, known()));
            let skipped = (evidence.tests.iter())
                .filter(|it| !everything && !chosen.contains(&it.id))
                .map(|it| (it.id.clone(), it.history.mean_duration.unwrap_or_default()))
                .collect();
            finish(Choice { selected, evidence, everything, skipped })
        })
    }

    /// Makes the tests that `journal` has chosen due until it is settled. Call it before any starts.
    pub fn begin_tests(&self, journal: &mut Journal) -> Result<()> {
        journal.begin(&self.workspace, &self.present.context.platform, self.number())
    }

    /// What the audit finds, if this is one, as lines for the user.
    pub fn audit(&self, results: &[TestResult]) -> Vec<String> {
        let Some(auditor) = self.auditor.lock().take() else { return Vec::new() };
        let (audit, warning) = auditor.judge(&self.workspace, results);
        let misses = audit.misses.iter().map(|test| format!("missed: {test}"));
        [format!("audit: {audit}")].into_iter().chain(misses).chain(warning).collect()
    }

    /// The number that the run's outcomes are recorded under.
    pub fn number(&self) -> i64 {
        let own = self.started.duration_since(UNIX_EPOCH).unwrap_or_default().as_micros() as i64;
        self.orders.as_ref().map_or(own, |it| it.run)
    }
}

impl Workspace {
    /// Stores a failure at once, so that it holds even if the run dies before it is recorded.
    pub(crate) fn fail(&self, platform: &str, run: i64, test: &str) -> Result<()> {
        let outcome = Outcome { run, failed: true, seconds: 0.0 };
        Ok(self.store()?.write(|writer| writer.add_outcome(platform, test, outcome))?)
    }
}
