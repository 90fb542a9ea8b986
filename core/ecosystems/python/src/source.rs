//! The graph of a pytest suite as it is now.

use testwake_ecosystem::scanning::{self, Analysis, Scan, Texts};
use testwake_ecosystem::{Discovered, GraphSource, PackagePlace, Recorded};
use testwake_graph::Digest;
use testwake_model::ids::{OPTIONS, SESSION};
use testwake_model::{ChangedFile, Result};
use testwake_policy::Runner;
use testwake_project::probes::OwnProbes;
use testwake_project::{Project, tree};

use crate::analysis::ids::{self, COMPILED, DISTRIBUTION, HOOKS, PACKAGE, SETTINGS};
use crate::context::Context;
use crate::packages::Packages;
use crate::scanning::PythonAnalysis;
use crate::{discovery, overrides, settings};

pub struct PythonSource {
    project: Project,
    /// The folder that pytest is started in, from the root.
    folder: String,
    pub context: Context,
    /// It covers the whole project, since a suite may import from outside its folder.
    pub scan: Scan,
    pub packages: Packages,
    /// The sources that parse, and that the interpreter cannot compile.
    pub broken: Vec<String>,
}

impl PythonSource {
    pub fn read(project: &Project, folder: &str, context: Context) -> Result<Self> {
        let tree = tree::read(project)?;
        Ok(Self {
            project: project.clone(),
            folder: folder.to_owned(),
            scan: scanning::scan(project, Runner::Pytest.as_str(), &PythonAnalysis, tree)?,
            packages: Packages::read(project, &context.folders())?,
            context,
            broken: Vec::new(),
        })
    }
}

impl OwnProbes for PythonSource {
    fn probe(&self, id: &str) -> Option<Digest> {
        if let Some(path) = id.strip_suffix(SETTINGS) {
            let bytes = std::fs::read(self.project.root().join(path)).ok();
            return Some(settings::fingerprint(path, bytes.as_deref()));
        }
        match id {
            OPTIONS => Some(self.context.options),
            HOOKS => Some(Digest::of_value(&self.scan.global_units)),
            COMPILED => Some(overrides::compiled_modules(self.project.root(), &self.scan)),
            _ => (id.strip_prefix(PACKAGE).map(|name| self.packages.module(name)))
                .or_else(|| Some(self.packages.distribution(id.strip_prefix(DISTRIBUTION)?))),
        }
    }

    fn is_probe(&self, id: &str) -> bool {
        id == HOOKS || id == COMPILED || id.starts_with(DISTRIBUTION) || id.ends_with(SETTINGS)
    }
}

impl GraphSource for PythonSource {
    fn platform(&self) -> String {
        self.context.platform.clone()
    }

    fn scan(&self) -> Option<&Scan> {
        Some(&self.scan)
    }

    fn discover(&self, recorded: &Recorded<'_>) -> Result<Discovered> {
        discovery::discover(&self.project, &self.scan, &self.folder, recorded)
    }

    fn is_source(&self, path: &str) -> bool {
        PythonAnalysis::is_source(path)
    }

    fn places_of(&self, id: &str) -> Vec<PackagePlace> {
        let found =
            id.strip_prefix(PACKAGE).into_iter().flat_map(|name| self.packages.places(name));
        found.map(|path| PackagePlace { path, search_variable: "PYTHONPATH" }).collect()
    }

    fn configured_by(&self, file: &ChangedFile) -> Option<String> {
        // A file from a caller's list counts as having come or gone, since its old text is unknown.
        if file.came_or_went && settings::is_shared(&file.path) {
            return Some([&file.path, SETTINGS].concat());
        }
        overrides::redirects_imports(file).then(|| SESSION.to_owned())
    }

    fn broken_sources(&self) -> &[String] {
        &self.broken
    }

    fn is_derived(&self, symbol: &str) -> bool {
        ids::is_derived(symbol)
    }

    /// A function's name also means its other units, such as `f(declaration)`.
    fn is_named_by(&self, symbol: &str, typed: &str) -> bool {
        // pytest writes a method as `Class::name`.
        let suffix = symbol.strip_prefix(&typed.replace("::", "."));
        suffix.is_some_and(|suffix| suffix.is_empty() || suffix.starts_with('('))
    }

    fn changed_between(&self, old: &Texts<'_>, new: &Texts<'_>) -> Result<Vec<String>> {
        let mut changed = Vec::new();
        for ((path, before), (_, after)) in old.iter().zip(new) {
            let own = |text: &Option<Vec<u8>>| settings::fingerprint(path, text.as_deref());
            if settings::is_shared(path) && own(before) != own(after) {
                changed.push([path, SETTINGS].concat());
            }
        }
        if old.iter().any(|(path, _)| self.is_source(path)) {
            let sides = [(PythonAnalysis, old), (PythonAnalysis, new)];
            changed.extend(scanning::changed_between(&self.project, &self.scan, sides)?);
        }
        Ok(changed)
    }
}
