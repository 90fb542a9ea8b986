//! Vite transforms modules in the runner's process, so what it reads meanwhile counts for every test.
//! If only known plugins are at work, two kinds of use can be put down to the modules that they were for.

use testwake_model::Observation;
use testwake_project::paths;

use super::Tracer;
use crate::analysis::{self, Dialect, LinkedFile};
use crate::source::NodeSource;

/// Observations of the runner that count only for some modules.
#[derive(Default)]
pub(super) struct Served {
    /// How the paths start that any source's computed imports stand for, once a listing has asked.
    starts: Option<Vec<String>>,
    /// The files that Vue's compiler may have taken the types of props from.
    types: Vec<u32>,
    /// The folders that were listed for an `import.meta.glob`, each with a final `/`.
    listings: Vec<(String, u32)>,
}

fn is_component(id: &str) -> bool {
    match Dialect::of(id) {
        Some(_) => id.ends_with('x'),
        None => !analysis::is_inert_file(id),
    }
}

/// Leaves out a start that is unknown or cannot be read, so that its listings count for every test.
fn computed_starts(source: &NodeSource) -> Vec<String> {
    let links = source.scan.files.iter().flat_map(|it| source.project.page::<LinkedFile>(it.links));
    links.flat_map(|links| links.computed).filter(|start| !start.is_empty()).collect()
}

fn may_glob(starts: &[String], folder: &str) -> bool {
    starts.iter().any(|start| folder.starts_with(start))
}

impl Served {
    /// Whether some source would take a listing of `folder` as its own.
    fn is_claimed(&mut self, source: &NodeSource, folder: &str) -> bool {
        may_glob(self.starts.get_or_insert_with(|| computed_starts(source)), folder)
    }

    /// Those for the module `id`, whose computed imports have the `starts`.
    pub fn units_for(&self, id: &str, starts: &[String]) -> Vec<u32> {
        let listings = self.listings.iter().filter(|(folder, _)| may_glob(starts, folder));
        let types = self.types.iter().filter(|_| is_component(id));
        listings.map(|(_, unit)| unit).chain(types).copied().collect()
    }
}

impl Tracer<'_> {
    /// Those of the runner's `observations` that count for every test. It keeps the others.
    pub(super) fn set_served_aside(&mut self, observations: &[Observation]) -> Vec<Observation> {
        let Some(mut served) = self.served.take() else { return observations.to_vec() };
        let (root, mut rest) = (self.root, Vec::new());
        let folder = |path: &str| paths::relative(root, path.as_ref()) + "/";
        for observation in observations {
            match observation {
                Observation::Read(path) if analysis::is_typescript(path) => {
                    served.types.extend(self.path(path.as_ref(), Observation::Read));
                }
                Observation::Listed(path) if served.is_claimed(self.source, &folder(path)) => {
                    let unit = self.path(path.as_ref(), Observation::Listed);
                    served.listings.extend(unit.map(|unit| (folder(path), unit)));
                }
                other => rest.push(other.clone()),
            }
        }
        self.served = Some(served);
        rest
    }
}
