//! Everything that one selection reads: the graph, and under a traced runner the project's present
//! state and its evidence.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use testwake_graph::{Digest, Graph, History, Layer};
use testwake_scan::python::ids;

use crate::evidence::Evidence;
use crate::import_export::IMPORT_HEAD;
use crate::sources::probes::{self, Prober};
use crate::sources::scan::Scan;
use crate::sources::snapshot::Files;
use crate::sources::tree::TreeFile;
use crate::{Result, Runner, Workspace};

pub(crate) const RUNNER: &str = "runner";
pub(crate) const CONTEXT: &str = "context";
pub(crate) const OUTPUTS: &str = "outputs";

/// What only the runner's process knows. The last one is stored, for front ends outside it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Context {
    /// The interpreter and platform. Evidence from one says nothing of another.
    pub platform: String,
    /// The hash of the options and plugins that can change an outcome.
    pub options: Digest,
    /// The interpreter's folders for imports, other than the project's own.
    pub search_path: Vec<String>,
    /// Further folders that modules were loaded from.
    pub found_path: Vec<String>,
}

impl Context {
    pub fn folders(&self) -> Vec<String> {
        let further = self.found_path.iter().filter(|it| !self.search_path.contains(it));
        self.search_path.iter().chain(further).cloned().collect()
    }
}

/// The project now.
pub(crate) struct Present {
    pub context: Context,
    pub tree: Vec<TreeFile>,
    pub scan: Scan,
    pub files: Files,
    pub prober: Prober,
    /// Sources that the interpreter cannot compile, though they parse.
    pub broken: Vec<String>,
}

pub(crate) struct Traced<'p> {
    pub present: &'p Present,
    pub evidence: Evidence,
}

pub(crate) struct View<'p> {
    pub workspace: &'p Workspace,
    pub graph: Graph,
    pub imported: Option<Arc<Layer>>,
    pub traced: Option<Traced<'p>>,
}

impl View<'_> {
    pub fn history(&self, test: &str) -> History {
        let row = self.traced.as_ref().and_then(|it| it.evidence.test(test));
        row.map(|it| it.history).unwrap_or_default()
    }

    pub fn durations(&self) -> FxHashMap<String, f64> {
        let tests = self.traced.iter().flat_map(|it| &it.evidence.tests);
        tests.filter_map(|it| Some((it.id.clone(), it.history.mean_duration?))).collect()
    }

    pub fn tests_known(&self) -> Result<usize> {
        Ok(match (&self.imported, &self.traced) {
            (Some(_), Some(_)) => self.graph.tests()?.len(),
            _ => self.graph.layers().iter().map(|layer| layer.size().tests).sum(),
        })
    }
}

impl Workspace {
    pub(crate) fn present(
        &self,
        context: Context,
        environment: BTreeMap<String, String>,
    ) -> Result<Present> {
        let mut tree = self.tree()?;
        let scan = self.scan_tree(&mut tree)?;
        let outputs: Vec<String> = self.setting(OUTPUTS)?.unwrap_or_default();
        let packages = self.packages(&context.folders())?;
        let prober = Prober::new(self.root(), environment, outputs.into_iter().collect(), packages);
        prober.give(probes::OPTIONS, context.options);
        prober.give(ids::HOOKS, Digest::of_value(&scan.hooks));
        Ok(Present {
            context,
            files: Files::new(&tree, &scan),
            tree,
            scan,
            prober,
            broken: Vec::new(),
        })
    }

    pub(crate) fn view<'p>(&'p self, present: Option<&'p Present>) -> Result<View<'p>> {
        let imported = self.store()?.head(IMPORT_HEAD)?.map(|root| self.layer(root)).transpose()?;
        let mut layers = Vec::from_iter(imported.clone());
        let mut traced = None;
        if let Some(present) = present {
            let evidence =
                self.evidence(&present.context.platform, &present.files, &present.scan)?;
            layers.extend([
                self.layer(present.scan.layer)?,
                self.layer(self.evidence_layer(&evidence)?)?,
            ]);
            traced = Some(Traced { present, evidence });
        }
        if layers.is_empty() {
            return Err(self.no_graph());
        }
        Ok(View { workspace: self, graph: Graph::new(layers), imported, traced })
    }

    /// Refreshes what is stale, as seen from outside the runner, and gives `work` the result.
    pub(crate) fn with_view<T>(&self, work: impl Fn(&View<'_>) -> Result<T>) -> Result<T> {
        if !self.has_store() {
            return Err(self.no_graph());
        }
        self.retrying(|| {
            let present = self.setting::<Runner>(RUNNER)?.map(|_| {
                let lossy = |text: std::ffi::OsString| text.to_string_lossy().into_owned();
                let environment =
                    std::env::vars_os().map(|(name, value)| (lossy(name), lossy(value)));
                self.present(self.setting(CONTEXT)?.unwrap_or_default(), environment.collect())
            });
            work(&self.view(present.transpose()?.as_ref())?)
        })
    }
}
