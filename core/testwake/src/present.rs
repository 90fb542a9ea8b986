//! The project now, as a traced runner sees it.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};
use testwake_graph::{Digest, Layer};
use testwake_scan::python::ids;

use crate::evidence::Evidence;
use crate::node::JavaScript;
use crate::sources::concealing::Concealer;
use crate::sources::language::{Language, Python};
use crate::sources::probes::{self, Installed, Prober};
use crate::sources::scan::Scan;
use crate::sources::snapshot::Files;
use crate::sources::tree::TreeFile;
use crate::{Result, Runner, Workspace};

pub(crate) const OUTPUTS: &str = "outputs";

/// What only the runner's process knows. Each runner's last one is stored, for
/// front ends outside it.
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
    /// How a Node runner resolves and transforms sources, as JSON.
    pub settings: String,
}

impl Context {
    pub fn folders(&self) -> Vec<String> {
        let further = self.found_path.iter().filter(|it| !self.search_path.contains(it));
        self.search_path.iter().chain(further).cloned().collect()
    }
}

/// The project now.
pub(crate) struct Present {
    pub runner: Runner,
    pub context: Context,
    pub tree: Vec<TreeFile>,
    pub scan: Scan,
    pub files: Files,
    pub prober: Prober,
    /// Sources that the interpreter cannot compile, though they parse.
    pub broken: Vec<String>,
    /// The test files that a Node runner has found.
    pub candidates: Vec<String>,
}

impl Present {
    pub fn language(&self) -> Language {
        Language::of(self.runner)
    }
}

/// This process's variables.
pub(crate) fn environment() -> BTreeMap<String, String> {
    let lossy = |text: std::ffi::OsString| text.to_string_lossy().into_owned();
    std::env::vars_os().map(|(name, value)| (lossy(name), lossy(value))).collect()
}

fn context_key(runner: Runner) -> String {
    format!("{} context", runner.as_str())
}

impl Workspace {
    pub(crate) fn present(
        &self,
        runner: Runner,
        context: Context,
        environment: BTreeMap<String, String>,
    ) -> Result<Present> {
        let mut tree = self.tree()?;
        let (scan, packages): (_, Box<dyn Installed>) = match Language::of(runner) {
            Language::Python => {
                (self.scan_tree(runner, &Python, &mut tree)?, self.packages(&context.folders())?)
            }
            Language::JavaScript => {
                let (analysis, modules) = JavaScript::new(self.root(), &tree, &context);
                (self.scan_tree(runner, &analysis, &mut tree)?, Box::new(modules))
            }
        };
        let outputs = self.outputs_under(&environment)?;
        let prober = Prober::new(self.root(), environment, outputs, packages);
        prober.give(probes::OPTIONS, context.options);
        prober.give(ids::HOOKS, Digest::of_value(&scan.hooks));
        let (files, broken, candidates) = (Files::new(&tree, &scan), Vec::new(), Vec::new());
        Ok(Present { runner, context, files, tree, scan, prober, broken, candidates })
    }

    /// The one layer that holds all static edges of the present, which is stored if it was not.
    pub(crate) fn whole_layer(&self, present: &Present) -> Result<Digest> {
        let Present { runner, context, tree, scan, .. } = present;
        if scan.further_layer.is_none() {
            return Ok(scan.layer);
        }
        let (analysis, _) = JavaScript::new(self.root(), tree, context);
        Ok(self.link_tree(*runner, &analysis, &mut tree.clone(), Some(scan))?.layer)
    }

    /// The present with this process's environment, and the context of the runner's last run.
    pub(crate) fn present_from_outside(&self, runner: Runner) -> Result<Present> {
        let environment = environment();
        self.present(runner, self.last_context_under(runner, &environment)?, environment)
    }

    /// The files that test runs have written.
    pub(crate) fn outputs(&self) -> Result<FxHashSet<String>> {
        self.outputs_under(&environment())
    }

    fn outputs_under(&self, environment: &BTreeMap<String, String>) -> Result<FxHashSet<String>> {
        let concealer = Concealer::new(self.root(), environment);
        let stored: Vec<String> = self.setting(OUTPUTS)?.unwrap_or_default();
        Ok(stored.iter().filter_map(|path| concealer.reveal(path)).collect())
    }

    /// The context as it is stored, with markers for the values of environment variables.
    pub(crate) fn last_context(&self, runner: Runner) -> Result<Option<Context>> {
        self.setting(&context_key(runner))
    }

    /// The last context with this environment's values. A folder that it cannot give is left out, so
    /// what was found there counts as changed.
    pub(crate) fn last_context_under(
        &self,
        runner: Runner,
        environment: &BTreeMap<String, String>,
    ) -> Result<Context> {
        let concealer = Concealer::new(self.root(), environment);
        let stored = self.last_context(runner)?.unwrap_or_default();
        let reveal = |folders: &[String]| {
            folders.iter().filter_map(|folder| concealer.reveal(folder)).collect()
        };
        Ok(Context {
            search_path: reveal(&stored.search_path),
            found_path: reveal(&stored.found_path),
            settings: concealer.reveal(&stored.settings).unwrap_or_else(|| stored.settings.clone()),
            ..stored
        })
    }

    pub(crate) fn remember_context(&self, present: &Present) -> Result<()> {
        let Present { runner, context, prober, .. } = present;
        let conceal = |folders: &[String], is_wanted: &dyn Fn(&str) -> bool| {
            folders.iter().map(|folder| prober.concealer.conceal(folder, 0, is_wanted)).collect()
        };
        let is_a_place = |name: &str| prober.is_steady(name) && prober.leads_outside(name);
        let concealed = Context {
            // The interpreter's own folders must be found with no virtual environment active.
            search_path: conceal(&context.search_path, &|name| name.starts_with("PYTHON")),
            found_path: conceal(&context.found_path, &|name| prober.is_steady(name)),
            settings: prober.concealer.conceal(&context.settings, 0, is_a_place),
            ..context.clone()
        };
        self.set(&context_key(*runner), &concealed)
    }

    /// The key of the evidence of the current runner's last run, if it has run.
    pub(crate) fn last_platform(&self) -> Result<Option<String>> {
        let Some(setup) = self.known_setup(&self.policy(None))? else { return Ok(None) };
        Ok(self.last_context(setup.kind)?.map(|it| it.platform))
    }

    /// The evidence, with the layers of static and of runtime edges.
    pub(crate) fn traced_layers(&self, present: &Present) -> Result<(Evidence, Vec<Arc<Layer>>)> {
        let evidence = self.evidence(present)?;
        let Scan { layer, further_layer, .. } = present.scan;
        let roots = [Some(layer), further_layer, Some(self.evidence_layer(&evidence)?)];
        let layers = roots.into_iter().flatten().map(|it| self.layer(it)).collect::<Result<_>>()?;
        Ok((evidence, layers))
    }
}
