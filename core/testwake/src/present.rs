//! The project now, as a traced runner sees it.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use testwake_graph::{Digest, Layer};
use testwake_scan::python::ids;

use crate::evidence::Evidence;
use crate::sources::probes::{self, Prober};
use crate::sources::scan::Scan;
use crate::sources::snapshot::Files;
use crate::sources::tree::TreeFile;
use crate::{Result, Runner, Workspace};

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

    /// The present with this process's environment, and the context of the runner's last run.
    pub(crate) fn present_from_outside(&self, _runner: Runner) -> Result<Present> {
        let lossy = |text: std::ffi::OsString| text.to_string_lossy().into_owned();
        let environment = std::env::vars_os().map(|(name, value)| (lossy(name), lossy(value)));
        self.present(self.setting(CONTEXT)?.unwrap_or_default(), environment.collect())
    }

    /// The key of the evidence of the runner's last run, if it has run.
    pub(crate) fn last_platform(&self) -> Result<Option<String>> {
        Ok(self.setting::<Context>(CONTEXT)?.map(|it| it.platform))
    }

    /// The evidence, with the layers of static and of runtime edges.
    pub(crate) fn traced_layers(&self, present: &Present) -> Result<(Evidence, [Arc<Layer>; 2])> {
        let evidence = self.evidence(&present.context.platform, &present.files, &present.scan)?;
        let layers =
            [self.layer(present.scan.layer)?, self.layer(self.evidence_layer(&evidence)?)?];
        Ok((evidence, layers))
    }
}
