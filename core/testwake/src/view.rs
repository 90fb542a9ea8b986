//! Everything that one selection reads: the graph, the manifest, the evidence, and under a traced
//! runner the project's present state.

use std::cell::OnceCell;
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use testwake_graph::{Graph, History, Layer};
use testwake_store::{Due, TestRow};

use crate::declared::{self, Built};
use crate::evidence::Evidence;
use crate::import_export::IMPORT_HEAD;
use crate::policy::Policy;
use crate::present::Present;
use crate::runners::Setup;
use crate::selecting::rules::Resolved;
use crate::traced::Revealed;
use crate::{Error, Result, Workspace};

/// The folder that the gate writes.
pub(crate) const REPORT_FOLDER: &str = "quality-report";

pub(crate) struct Traced<'p> {
    pub present: &'p Present,
    pub evidence: Evidence,
    pub revealed: Revealed,
}

pub(crate) struct View<'p> {
    pub workspace: &'p Workspace,
    pub graph: Graph,
    pub imported: Option<Arc<Layer>>,
    pub built: Option<Rc<Built<'p>>>,
    pub traced: Option<Rc<Traced<'p>>>,
    pub policy: Policy,
    pub resolved: Resolved,
    /// Whether any declared test has a result.
    has_results: bool,
    /// Their rows. A query that reaches few tests does without.
    rows: OnceCell<Vec<TestRow>>,
}

impl<'p> View<'p> {
    /// The same graph, with the results of declared tests as they are now.
    pub fn reread(&self) -> Self {
        Self {
            workspace: self.workspace,
            graph: self.graph.clone(),
            imported: self.imported.clone(),
            built: self.built.clone(),
            traced: self.traced.clone(),
            policy: self.policy.clone(),
            resolved: self.resolved.clone(),
            has_results: true,
            rows: OnceCell::new(),
        }
    }

    pub fn declared_layers(&self) -> impl Iterator<Item = &Arc<Layer>> {
        self.imported.iter().chain(self.built.as_ref().map(|it| &it.layer))
    }

    /// The rows of the declared tests that still exist, sorted by id.
    pub fn declared_rows(&self) -> Result<&[TestRow]> {
        if self.has_results && self.rows.get().is_none() {
            let mut rows = Vec::new();
            for row in self.workspace.store()?.tests(&declared::platform())? {
                rows.extend(self.is_declared(&row.id)?.then_some(row));
            }
            self.rows.get_or_init(|| rows);
        }
        Ok(self.rows.get().map_or(&[], Vec::as_slice))
    }

    pub fn declared_row(&self, id: &str) -> Result<Option<&TestRow>> {
        let rows = self.declared_rows()?;
        Ok(rows.binary_search_by(|it| it.id.as_str().cmp(id)).ok().map(|at| &rows[at]))
    }

    /// The declared tests that failed last time, or whose last run was not settled.
    pub fn declared_due(&self) -> Result<Vec<(&str, Due)>> {
        let mut tests = Vec::new();
        if self.has_results {
            for (id, due) in self.workspace.store()?.due(&declared::platform())? {
                if self.is_declared(&id)? {
                    tests.extend(self.graph.find(&id)?.map(|it| (it.id(), due)));
                }
            }
        }
        Ok(tests)
    }

    fn is_declared(&self, id: &str) -> Result<bool> {
        let traced = self.traced.as_ref().is_some_and(|it| it.evidence.test(id).is_some());
        Ok(!traced && self.graph.find(id)?.is_some_and(|it| it.is_test()))
    }

    /// History only ranks tests, so one that cannot be read counts as none.
    pub fn history(&self, test: &str) -> History {
        if let Some(row) = self.traced.as_ref().and_then(|it| it.evidence.test(test)) {
            return row.history;
        }
        let history = match self.rows.get() {
            _ if !self.has_results => None,
            Some(_) => self.declared_row(test).ok().flatten().map(|it| it.history),
            None => self
                .workspace
                .store()
                .ok()
                .and_then(|it| it.history(&declared::platform(), test).ok()),
        };
        history.unwrap_or_default()
    }

    pub fn durations(&self) -> Result<FxHashMap<String, f64>> {
        let tests =
            self.traced.iter().flat_map(|it| &it.evidence.tests).chain(self.declared_rows()?);
        Ok(tests.filter_map(|it| Some((it.id.clone(), it.history.mean_duration?))).collect())
    }

    pub fn tests_known(&self) -> Result<usize> {
        let counts = || self.graph.layers().iter().map(|layer| layer.size().tests);
        let overlap = counts().filter(|&count| count > 0).count() > 1;
        Ok(if overlap { self.graph.tests()?.len() } else { counts().sum() })
    }

    /// The tests that the runner itself knows, sorted. An imported graph may name others.
    pub fn runnable(&self) -> Result<Vec<String>> {
        let built = self.built.as_ref().map(|it| it.layer.tests()).transpose()?.unwrap_or_default();
        let traced = self.traced.iter().flat_map(|it| &it.evidence.tests).map(|it| it.id.clone());
        Ok(built.into_iter().map(|it| it.0.to_owned()).chain(traced).collect())
    }

    /// Whether the build or the gate writes this path, so that it is never a change.
    pub fn is_output(&self, path: &str) -> bool {
        path.strip_prefix(REPORT_FOLDER).is_some_and(|rest| rest.starts_with('/'))
            || self.built.as_ref().is_some_and(|it| it.is_output(path))
    }
}

impl Workspace {
    /// The view from inside a traced runner.
    pub(crate) fn traced_view<'p>(
        &'p self,
        present: &'p Present,
        manifest: Option<&Path>,
    ) -> Result<View<'p>> {
        self.view(self.policy(manifest), Some(present), None)
    }

    fn view<'p>(
        &'p self,
        policy: Policy,
        present: Option<&'p Present>,
        built: Option<Built<'p>>,
    ) -> Result<View<'p>> {
        let store = self.store()?;
        let imported = store.head(IMPORT_HEAD)?.map(|root| self.layer(root)).transpose()?;
        let mut layers = Vec::from_iter(imported.clone());
        layers.extend(built.as_ref().map(|it| it.layer.clone()));
        let has_results = !layers.is_empty() && store.has_tests(&declared::platform())?;
        let mut traced = None;
        if let Some(present) = present {
            let (evidence, its_layers) = self.traced_layers(present)?;
            let revealed = Revealed::new(present, &its_layers)?;
            layers.extend(its_layers);
            traced = Some(Rc::new(Traced { present, evidence, revealed }));
        }
        if layers.is_empty() {
            return Err(self.no_graph());
        }
        let graph = Graph::new(layers);
        let (resolved, built, rows) = (
            Resolved::new(&policy, &graph, self.missed_tests()?)?,
            built.map(Rc::new),
            OnceCell::new(),
        );
        Ok(View {
            workspace: self,
            graph,
            imported,
            built,
            traced,
            policy,
            resolved,
            has_results,
            rows,
        })
    }

    pub(crate) fn has_import(&self) -> Result<bool> {
        Ok(self.has_store() && self.store()?.head(IMPORT_HEAD)?.is_some())
    }

    /// Refreshes what is stale, as seen from outside the runner, and gives `work` the result.
    pub(crate) fn with_view<T>(
        &self,
        manifest: Option<&Path>,
        work: impl Fn(&View<'_>) -> Result<T>,
    ) -> Result<T> {
        let policy = self.policy(manifest);
        let mut setup = self.evident_setup(&policy)?;
        if setup.is_none() && self.stand_in.is_some() && !self.has_store() {
            setup = Some(self.setup(&policy, None, None)?);
        }
        if setup.is_none() && !self.has_import()? {
            // An invalid manifest may be why no runner is known.
            let problem = policy.problem.filter(|_| policy.found);
            return Err(problem.map_or_else(|| self.no_graph(), Error::InvalidManifest));
        }
        self.with_setup(&policy, setup.as_ref(), work)
    }

    /// Like [`Self::with_view`], with the runner detected if there is no graph yet. A build tree
    /// that cannot be read is an error.
    pub(crate) fn with_detected<T>(
        &self,
        policy: &Policy,
        work: impl Fn(&View<'_>) -> Result<T>,
    ) -> Result<T> {
        let mut setup = self.known_setup(policy)?;
        if setup.is_none() && !self.has_import()? {
            setup = Some(self.setup(policy, None, None)?);
        }
        self.with_setup(policy, setup.as_ref(), |view| {
            match view.built.as_ref().and_then(|it| it.failure.clone()) {
                Some(failure) => Err(Error::Runner(failure)),
                None => work(view),
            }
        })
    }

    pub(crate) fn with_setup<T>(
        &self,
        policy: &Policy,
        setup: Option<&Setup>,
        work: impl Fn(&View<'_>) -> Result<T>,
    ) -> Result<T> {
        self.retrying(|| {
            let of_kind = |traced| setup.filter(|it| it.kind.is_traced() == traced);
            let present = of_kind(true).map(|it| self.present_from_outside(it.kind)).transpose()?;
            let built = of_kind(false).map(|it| self.built(it)).transpose()?;
            work(&self.view(policy.clone(), present.as_ref(), built)?)
        })
    }
}
