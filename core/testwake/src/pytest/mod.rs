//! The pytest adapter: what the plugin asks before a run, and what it reports after one.
//!
//! This is the private interface between the Python package and the core. The two ship together,
//! so it is no stable API.

mod naming;
mod record;
mod report;
mod traces;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use testwake_scan::python::Watch;

use crate::present::Context;
use crate::runners::Orders;
use crate::sources::snapshot::differing;
use crate::traced::{self, Choice};
use crate::{Journal, Result, Runner, SelectRequest, Selection, Shard, Workspace};
pub use report::Report;

/// What the plugin knows before any of the project's code is loaded.
#[derive(Deserialize)]
pub struct Start {
    platform: String,
    search_path: Vec<String>,
    environment: BTreeMap<String, String>,
    /// The file of the request of `run` or the gate, if one of them started pytest.
    orders: Option<PathBuf>,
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
    /// Whether to run everything anyway, and judge the selection by the results.
    audit: bool,
}

/// What a run may leave out. Whatever it does not list must run.
#[derive(Serialize)]
pub struct Plan {
    selection: Selection,
    /// Files that need not be imported, each with the tests that it would have given.
    skip_files: BTreeMap<String, Vec<String>>,
    /// The tests to leave out, with their mean seconds.
    skip_tests: BTreeMap<String, f64>,
    /// It also leaves out each test that this shard does not take.
    shard: Option<Shard>,
    shard_plan: Option<PathBuf>,
}

/// Opens the run's journal, which acknowledges the request in the file `orders`.
pub fn journal(orders: Option<&Path>) -> Result<Journal> {
    Journal::new(orders.map(Orders::read).transpose()?.as_ref())
}

/// One run of pytest.
pub struct Run {
    traced: traced::Run,
    filter: String,
}

impl Run {
    /// Takes the snapshot that the run's passes will stand on.
    pub fn begin(workspace: Arc<Workspace>, start: Start) -> Result<(Self, Briefing)> {
        let Start { platform, search_path, environment, orders } = start;
        let update =
            |last| Context { platform: platform.clone(), search_path: search_path.clone(), ..last };
        let orders = orders.as_deref().map(Orders::read).transpose()?;
        let traced = traced::Run::begin(workspace, Runner::Pytest, environment, orders, update)?;
        let watched = traced.present.scan.files.iter().filter(|it| !it.watches.is_empty());
        let watches = watched.map(|it| (it.path.clone(), it.watches.clone())).collect();
        let this = Self { traced, filter: String::new() };
        let edited = this.traced.workspace.retrying(|| this.edited())?;
        Ok((this, Briefing { watches, edited }))
    }

    fn edited(&self) -> Result<BTreeSet<String>> {
        let (traced::Run { workspace, present, .. }, mut edited) = (&self.traced, BTreeSet::new());
        for snapshot in workspace.store()?.snapshots(&present.context.platform)? {
            let files = &present.files;
            let Some(old) = workspace.other_files(&workspace.page(snapshot)?, files)? else {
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
        let request = self.traced.prepare(asked.request, &asked.options, asked.audit)?;
        self.filter = asked.filter;
        self.traced.present.broken = asked.broken;
        self.traced.plan(&request, |choice| self.with_files(choice, &request))
    }

    /// Adds the files that need not be imported.
    fn with_files(&self, choice: Choice<'_>, request: &SelectRequest) -> Result<Plan> {
        let Choice { selected, evidence, everything, skipped: skip_tests } = choice;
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
            let members: Vec<String> = self.traced.workspace.page(collection.members)?;
            if members.iter().all(|id| skip_tests.contains_key(id)) {
                skip_files.insert(collection.file.clone(), members);
            }
        }
        Ok(Plan {
            selection: selected.selection,
            skip_files,
            skip_tests,
            shard: request.shard,
            shard_plan: request.shard_plan.clone(),
        })
    }

    /// Makes the tests that `journal` has chosen due until it is settled.
    pub fn begin_tests(&self, journal: &mut Journal) -> Result<()> {
        self.traced.begin_tests(journal)
    }

    /// Stores a failure at once, so that it holds even if the process dies before [`Self::record`].
    pub fn fail(&self, test: &str) -> Result<()> {
        let traced = &self.traced;
        traced.workspace.fail(&traced.present.context.platform, traced.number(), test)
    }
}
