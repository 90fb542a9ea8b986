//! Everything that one selection reads: the graph, the manifest, the evidence and the project's state.

use std::cell::OnceCell;
use std::path::Path;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use testwake_ecosystem::describing::Code;
use testwake_ecosystem::{GraphSource, declared_platform};
use testwake_graph::{Graph, History, Layer, Provenance};
use testwake_model::{ChangedFile, Result, Sense, ids};
use testwake_project::{Project, paths};
use testwake_store::Due;

use crate::concealed::Revealed;
use crate::evidence::{Evidence, empty_trace};
use crate::policy::Policy;
use crate::rules::Resolved;
use crate::stand_ins;
use crate::state::{Files, State, Surroundings, is_generated};

/// What may have used a file that nothing is known to use.
pub(crate) struct Unobserved {
    /// The tests whose files or services were not all observed.
    pub tests: Vec<String>,
    /// Those, and the units through which they depend on what was not observed.
    pub nodes: FxHashSet<String>,
}

pub struct View<'a> {
    pub project: &'a Project,
    pub source: &'a dyn GraphSource,
    pub policy: &'a Policy,
    pub(crate) state: &'a State,
    pub graph: Graph,
    pub(crate) imported: Option<Arc<Layer>>,
    /// The evidence of the suite's own tests.
    pub(crate) own: Evidence,
    /// The built code, if the graph leads to that in place of the sources that it is made from.
    pub(crate) code: Option<Code>,
    /// Whether the graph has a layer of runtime edges.
    pub(crate) has_traces: bool,
    pub(crate) rules: Resolved,
    pub(crate) revealed: Revealed,
    /// Whether any test that only the imported graph has may have a result.
    has_imported_results: bool,
    /// The evidence of those tests. There can be very many, so most selections never load it.
    imported_evidence: OnceCell<Evidence>,
    unobserved: OnceCell<Unobserved>,
    built_by_others: OnceCell<Vec<String>>,
    repository_top: OnceCell<Option<&'a Path>>,
}

impl<'a> View<'a> {
    pub fn new(
        project: &'a Project,
        source: &'a dyn GraphSource,
        policy: &'a Policy,
        state: &'a State,
    ) -> Result<Self> {
        Self::of_code(project, source, policy, state, None)
    }

    /// The finer view, in which a source matters only through what was built from it. There is one for
    /// a build that is up to date, once a test of it has passed.
    pub(crate) fn by_code(&self) -> Result<Option<Self>> {
        if self.source.build().is_none() || self.own.latest().next().is_none() {
            return Ok(None);
        }
        let Self { project, source, policy, state, .. } = *self;
        let view = |code| Self::of_code(project, source, policy, state, Some(code));
        self.files()?.code.map(view).transpose()
    }

    fn of_code(
        project: &'a Project,
        source: &'a dyn GraphSource,
        policy: &'a Policy,
        state: &'a State,
        code: Option<Code>,
    ) -> Result<Self> {
        let imported = project.imported_layer()?;
        let mut layers = Vec::from_iter(imported.clone());
        let own = Evidence::of_suite(project, source, state)?;
        if let Some(code) = code {
            let layer = project.layer(code.built.layer)?;
            layers.push(stand_ins::without_traced(project, &layer, &own, stand_ins::BY_CODE)?);
            layers.push(project.layer(code.references)?);
        } else if let Some(build) = source.build() {
            layers.push(stand_ins::without_traced(project, &build.layer, &own, stand_ins::TODAY)?);
        }
        let has_traces = source.scan().is_some() || own.has_traces();
        let mut revealed = Revealed::default();
        if let Some(scan) = source.scan() {
            for root in [scan.layer].into_iter().chain(scan.further_layer) {
                layers.push(project.layer(root)?);
            }
        }
        if has_traces {
            let traces = project.layer(own.layer(project)?)?;
            revealed = Revealed::new(&state.surroundings(project)?.prober.concealer, &traces)?;
            layers.push(traces);
        }
        if layers.is_empty() {
            return Err(project.no_graph());
        }
        let graph = Graph::new(layers);
        Ok(Self {
            project,
            source,
            policy,
            state,
            rules: Resolved::new(project, policy, &graph)?,
            graph,
            has_imported_results: imported.is_some()
                && project.store()?.has_tests(&declared_platform())?,
            imported,
            own,
            code,
            has_traces,
            revealed,
            imported_evidence: OnceCell::new(),
            unobserved: OnceCell::new(),
            built_by_others: OnceCell::new(),
            repository_top: OnceCell::new(),
        })
    }

    pub(crate) fn files(&self) -> Result<&'a Files> {
        self.state.files(self.project, self.source)
    }

    pub(crate) fn repository_top(&self) -> Option<&'a Path> {
        *self.repository_top.get_or_init(|| paths::repository_top(self.project.root()))
    }

    pub(crate) fn surroundings(&self) -> Result<&'a Surroundings> {
        self.state.surroundings(self.project)
    }

    /// The layers in which a file's units all change with the file: the imported one and the build's.
    pub(crate) fn declared_layers(&self) -> impl Iterator<Item = &Arc<Layer>> {
        self.imported.iter().chain(self.source.build().map(|build| &build.layer))
    }

    pub(crate) fn is_generated(&self, path: &str) -> bool {
        is_generated(self.source, path)
    }

    /// The evidence of the tests that only the imported graph has.
    pub(crate) fn imported_evidence(&self) -> Result<&Evidence> {
        if let Some(evidence) = self.imported_evidence.get() {
            return Ok(evidence);
        }
        let listed = self.imported.as_ref().map(|layer| layer.tests()).transpose()?;
        let tests = listed.into_iter().flatten().map(|(id, _)| id).filter(|id| !self.has_own(id));
        let evidence = Evidence::of_declared(self.project, declared_platform(), tests)?;
        Ok(self.imported_evidence.get_or_init(|| evidence))
    }

    /// Each body of evidence that may hold a pass. The suite's own is first.
    pub(crate) fn all_evidence(&self) -> Result<Vec<&Evidence>> {
        let imported = self.has_imported_results.then(|| self.imported_evidence()).transpose()?;
        Ok([&self.own].into_iter().chain(imported).collect())
    }

    /// The tests of the imported graph that are due whatever changed. It reads no others.
    pub(crate) fn imported_due(&self) -> Result<Vec<(&str, Due)>> {
        let mut tests = Vec::new();
        if self.has_imported_results {
            for (id, due) in self.project.store()?.due(&declared_platform())? {
                let node =
                    self.graph.find(&id)?.filter(|node| node.is_test() && !self.has_own(&id));
                tests.extend(node.map(|node| (node.id(), due)));
            }
        }
        Ok(tests)
    }

    /// History only ranks tests, so one that cannot be read counts as none.
    pub(crate) fn history(&self, test: &str) -> History {
        let stored = || self.project.store().ok()?.history(&declared_platform(), test).ok();
        let history = match (self.own.test(test), self.imported_evidence.get()) {
            (Some(row), _) => Some(row.history),
            _ if !self.has_imported_results => None,
            (None, Some(evidence)) => evidence.test(test).map(|row| row.history),
            (None, None) => stored(),
        };
        history.unwrap_or_default()
    }

    /// A test's mean seconds, or else those that the graph declares.
    pub fn duration(&self, test: &str) -> Result<Option<f64>> {
        let declared = self.graph.find(test)?.and_then(|node| node.duration());
        Ok(self.history(test).mean_duration.or(declared))
    }

    /// The mean seconds of each test that has run.
    pub fn durations(&self) -> Result<FxHashMap<String, f64>> {
        let tests = self.all_evidence()?.into_iter().flat_map(|evidence| &evidence.tests);
        Ok(tests.filter_map(|test| Some((test.id.clone(), test.history.mean_duration?))).collect())
    }

    pub fn tests_known(&self) -> Result<usize> {
        Ok(match &self.imported {
            None => self.own.tests.len(),
            Some(layer) if self.own.tests.is_empty() => layer.size().tests,
            Some(_) => self.graph.tests()?.len(),
        })
    }

    /// The tests that the suite's runner has, sorted. An imported graph may name others.
    pub fn own_tests(&self) -> impl Iterator<Item = &str> {
        self.own.tests.iter().map(|test| test.id.as_str())
    }

    pub fn has_own(&self, test: &str) -> bool {
        self.own.test(test).is_some()
    }

    pub(crate) fn unobserved(&self) -> Result<&Unobserved> {
        if let Some(unobserved) = self.unobserved.get() {
            return Ok(unobserved);
        }
        let senses = [Sense::Files, Sense::Services].map(Sense::unobserved);
        let reached = Provenance::derive(&self.graph, &senses)?;
        let mut nodes: FxHashSet<String> = senses.iter().cloned().collect();
        nodes.extend(reached.nodes().iter().map(|node| node.id().to_owned()));
        let empty = empty_trace();
        let is_observed = |id: &str| {
            let pass = self.own.test(id).and_then(|test| test.pass);
            pass.is_some_and(|pass| pass.trace != empty) && !nodes.contains(id)
        };
        let all = self.graph.tests()?.into_iter().map(|(id, _)| id);
        let tests = all.filter(|id| !is_observed(id)).map(str::to_owned).collect();
        Ok(self.unobserved.get_or_init(|| Unobserved { tests, nodes }))
    }

    /// The files that this suite's tests have used, and that another suite builds.
    pub(crate) fn built_by_others(&self) -> Result<&[String]> {
        if let Some(files) = self.built_by_others.get() {
            return Ok(files);
        }
        let mut built = Vec::new();
        if let Some(traces) = self.graph.layers().last().filter(|_| self.has_traces) {
            let tree = self.files()?;
            let is_file =
                |id: &&str| ids::has_path(id) && ids::path_of(id) == *id && !self.has_own(id);
            let files = traces.ids_with_prefix("")?.into_iter().filter(is_file);
            let theirs =
                files.filter(|path| !tree.contains(path) && self.policy.is_another_suites(path));
            built.extend(theirs.map(str::to_owned));
        }
        Ok(self.built_by_others.get_or_init(|| built))
    }

    /// Whether a change to a file is known to select nothing, since every test was watched and none
    /// touched it.
    pub fn is_untouched(&self, path: &str) -> Result<bool> {
        let mut is_unknown = !self.source.is_source(path)
            && !self.source.is_probed(path)
            && !self.is_generated(path);
        for layer in self.graph.layers() {
            is_unknown &= layer.ids_of_path(path)?.is_empty();
        }
        let file = ChangedFile { path: path.to_owned(), came_or_went: true, is_analysed: false };
        Ok(is_unknown
            && self.observes_files()?
            && self.unobserved()?.tests.is_empty()
            && !self.source.may_build_from(&file, false)?)
    }

    /// Whether the files of any test were all observed.
    pub(crate) fn observes_files(&self) -> Result<bool> {
        Ok(self.has_traces && self.unobserved()?.tests.len() < self.tests_known()?)
    }
}
