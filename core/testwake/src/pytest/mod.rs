//! The pytest adapter: what the plugin asks before a run, and what it reports after one.
//!
//! This is the private interface between the Python package and the core. The two ship together,
//! so it is no stable API.

mod naming;
mod record;
mod report;
mod traces;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};
use testwake_graph::Digest;
use testwake_scan::python::Watch;
use testwake_store::Outcome;

use crate::present::{CONTEXT, Context, Present};
use crate::runners::Orders;
use crate::sources::probes;
use crate::sources::snapshot::differing;
use crate::{Result, Runner, SelectRequest, Selection, Workspace};
pub use report::Report;

/// The heads that keep the pages of runs in progress from being swept.
const RUN_HEAD: &str = "run ";
const RUNS_PINNED: u32 = 32;

/// What the plugin knows before any of the project's code is loaded.
#[derive(Deserialize)]
pub struct Start {
    platform: String,
    search_path: Vec<String>,
    environment: BTreeMap<String, String>,
}

/// What the tracer needs from the start.
#[derive(Serialize)]
pub struct Briefing {
    watches: BTreeMap<String, Vec<Watch>>,
    /// Sources whose text is not what some pass stands on.
    edited: BTreeSet<String>,
}

#[derive(Deserialize)]
pub struct PlanRequest {
    request: SelectRequest,
    /// The options and plugins that can change an outcome, as text.
    options: String,
    /// The `-m` expression.
    filter: String,
    /// The edited sources that the interpreter cannot compile.
    broken: Vec<String>,
}

/// What a run may leave out. Whatever it does not list must run.
#[derive(Serialize)]
pub struct Plan {
    selection: Selection,
    /// Files that need not be imported, each with the tests that it would have given.
    skip_files: BTreeMap<String, Vec<String>>,
    /// The tests to leave out, with their mean seconds.
    skip_tests: BTreeMap<String, f64>,
}

/// One run of pytest.
pub struct Run {
    workspace: Arc<Workspace>,
    started: SystemTime,
    present: Present,
    filter: String,
    manifest: Option<PathBuf>,
    /// What `run` or the gate asks for, if one of them started pytest.
    orders: Option<Orders>,
}

impl Run {
    /// Takes the snapshot that the run's passes will stand on.
    pub fn begin(workspace: Arc<Workspace>, start: Start) -> Result<(Self, Briefing)> {
        let started = SystemTime::now();
        let Start { platform, search_path, environment } = start;
        let present = workspace.retrying(|| {
            let last: Context = workspace.setting(CONTEXT)?.unwrap_or_default();
            let context =
                Context { platform: platform.clone(), search_path: search_path.clone(), ..last };
            let present = workspace.present(context, environment.clone())?;
            // Each is set again, so that it is among the newest for as long as runs use it.
            workspace.store()?.write(|writer| {
                writer.put([&present.files.page])?;
                writer.set_head(
                    &format!("{RUN_HEAD}{}", present.files.page.digest),
                    present.files.page.digest,
                )?;
                writer.set_head(&format!("{RUN_HEAD}{}", present.scan.page), present.scan.page)?;
                writer.drop_heads(RUN_HEAD, RUNS_PINNED)
            })?;
            Ok(present)
        })?;
        workspace.remember_runner(Runner::Pytest)?;
        let orders = Orders::of(&workspace, &environment);
        let this =
            Self { workspace, started, present, filter: String::new(), manifest: None, orders };
        let watched = this.present.scan.files.iter().filter(|it| !it.watches.is_empty());
        let watches = watched.map(|it| (it.path.clone(), it.watches.clone())).collect();
        let edited = this.workspace.retrying(|| this.edited())?;
        Ok((this, Briefing { watches, edited }))
    }

    fn edited(&self) -> Result<BTreeSet<String>> {
        let mut edited = BTreeSet::new();
        for snapshot in self.workspace.store()?.snapshots(&self.present.context.platform)? {
            let files = &self.present.files;
            let Some(old) = self.workspace.other_files(&self.workspace.page(snapshot)?, files)?
            else {
                continue;
            };
            for (old, new) in differing(&old, &files.entries, |entry| &entry.path) {
                let new = new.filter(|new| {
                    new.units.is_some() && old.is_some_and(|old| old.content != new.content)
                });
                edited.extend(new.map(|it| it.path.clone()));
            }
        }
        Ok(edited)
    }

    pub fn plan(&mut self, asked: PlanRequest) -> Result<Plan> {
        asked.request.check()?;
        self.filter = asked.filter;
        self.present.broken = asked.broken;
        self.present.context.options = Digest::of(asked.options.as_bytes());
        self.present.prober.give(probes::OPTIONS, self.present.context.options);
        let request = self.orders.as_ref().map_or(asked.request, |it| it.request.clone());
        self.manifest = request.manifest.clone();
        self.workspace.retrying(|| self.try_plan(&request))
    }

    fn try_plan(&self, request: &SelectRequest) -> Result<Plan> {
        let view = self.workspace.traced_view(&self.present, self.manifest.as_deref())?;
        let selected = view.select_and_save(request)?;
        let evidence = &view.traced.as_ref().ok_or_else(|| self.workspace.no_graph())?.evidence;
        let ordered = self.orders.iter().flat_map(|it| &it.tests);
        let chosen: FxHashSet<&String> =
            selected.selection.tests.iter().map(|it| &it.id).chain(ordered).collect();
        let everything = self.orders.as_ref().is_some_and(|it| it.everything);
        let skipped = evidence.tests.iter().filter(|it| !everything && !chosen.contains(&it.id));
        let skip_tests: BTreeMap<String, f64> = skipped
            .map(|it| (it.id.clone(), it.history.mean_duration.unwrap_or_default()))
            .collect();
        let mut skip_files = BTreeMap::new();
        // A collection under this very filter sorts after an unfiltered one, and lists fewer tests.
        for (index, collection) in evidence.collections.iter().enumerate().rev() {
            let applies = collection.filter.is_empty() || collection.filter == self.filter;
            if !applies
                || everything
                || selected.stale_collections.contains(&index)
                || skip_files.contains_key(&collection.file)
            {
                continue;
            }
            let members: Vec<String> = self.workspace.page(collection.members)?;
            if members.iter().all(|id| skip_tests.contains_key(id)) {
                skip_files.insert(collection.file.clone(), members);
            }
        }
        Ok(Plan { selection: selected.selection, skip_files, skip_tests })
    }

    /// Stores a failure at once, so that it holds even if the process dies before [`Self::record`].
    pub fn fail(&self, test: &str) -> Result<()> {
        let platform = &self.present.context.platform;
        Ok(self
            .workspace
            .store()?
            .write(|writer| writer.add_outcome(platform, test, self.outcome(true, 0.0)))?)
    }

    fn number(&self) -> i64 {
        let own = self.started.duration_since(UNIX_EPOCH).unwrap_or_default().as_micros() as i64;
        self.orders.as_ref().map_or(own, |it| it.run)
    }

    fn outcome(&self, failed: bool, seconds: f32) -> Outcome {
        Outcome { run: self.number(), failed, seconds }
    }
}
