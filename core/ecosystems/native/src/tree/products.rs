//! Leads from the built files that a test was seen to use to what they are made from.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;
use testwake_ecosystem::describing::StoredGraph;
use testwake_graph::Graph;
use testwake_model::ids::ANY_FILE;
use testwake_model::{Observation, Result};
use testwake_project::paths::RealPath;

use super::BuildSystem;
use super::commands::words;
use super::disk::{Disk, Place};
use super::notes::Notes;
use super::steps::{Action, Steps};
use crate::code::Images;

pub(crate) struct Products<'s, T> {
    system: &'s T,
    disk: Disk,
    graph: Graph,
    /// The shared libraries of each program in the graph, as units.
    libraries: BTreeMap<String, BTreeSet<String>>,
    images: Images,
    /// Read only once a test has used a built file that the graph lacks.
    makers: Option<Makers>,
}

struct Makers {
    /// `None` if the generator's files cannot be read.
    steps: Option<Steps>,
    by_output: FxHashMap<PathBuf, usize>,
}

impl<'s, T: BuildSystem> Products<'s, T> {
    /// `None` if the build has no graph.
    pub fn read(system: &'s T) -> Result<Option<Self>> {
        let project = system.project();
        let Some(stored) = StoredGraph::last(project)? else { return Ok(None) };
        let Ok(notes) = Notes::decode(&stored.notes) else { return Ok(None) };
        Ok(Some(Self {
            system,
            disk: Disk::new(system.setup()),
            graph: Graph::new(vec![project.layer(stored.layer)?]),
            libraries: notes.libraries,
            images: notes.images,
            makers: None,
        }))
    }

    /// The programs and libraries whose functions can be traced. Only the first call has any.
    pub fn take_images(&mut self) -> Images {
        std::mem::take(&mut self.images)
    }

    /// Whether a path is a shared library of the build that a program of the graph is linked with.
    pub fn links(&self, program: &Path, path: &Path) -> bool {
        self.libraries.get(&self.disk.unit(program)).is_some_and(|libraries| {
            path.real_path().is_ok_and(|real| libraries.contains(&self.disk.unit(&real)))
        })
    }

    /// Whether a path is the project's own, and cannot be the build's.
    pub fn is_source(&self, path: &Path) -> bool {
        self.disk.place(path) == Place::Project
            && !(self.disk.is_in_source()
                && StoredGraph::has_path(self.system.project(), &self.disk.unit(path)))
    }

    /// The same observations, with the sources of each built file that was read.
    pub fn trace_to_sources(&mut self, observations: Vec<Observation>) -> Result<Vec<Observation>> {
        // Configuring or the build may have made the folder that a test writes into.
        let written: BTreeSet<&Path> = (observations.iter())
            .filter_map(|seen| {
                if let Observation::Wrote(path) = seen { Some(Path::new(path)) } else { None }
            })
            .collect();
        let folders = BTreeSet::from_iter(written.iter().filter_map(|path| path.parent()));
        let is_given = |folder: &&Path| {
            folder.parent().is_some_and(|above| above.starts_with(&self.disk.build))
                && !folder.ancestors().any(|place| written.contains(place))
        };
        let given = folders.into_iter().filter(is_given);
        let mut traced = Vec::from_iter(
            given.map(|it| Observation::LookedFor(it.to_string_lossy().into_owned())),
        );
        for seen in observations {
            match &seen {
                Observation::Read(path) if Path::new(path).starts_with(&self.disk.build) => {
                    let real = Path::new(path).real_path().unwrap_or_else(|_| path.into());
                    match self.unit_with_edges(&real)? {
                        // Its bytes may differ from one build to the next, and its edges do not.
                        Some(unit) => traced.push(Observation::Ran(unit)),
                        None => traced.extend(self.sources_of(&real)?.into_iter().chain([seen])),
                    }
                }
                _ => traced.push(seen),
            }
        }
        Ok(traced)
    }

    fn unit_with_edges(&self, path: &Path) -> Result<Option<String>> {
        let unit = self.disk.unit(path);
        let has_edges =
            self.graph.find(&unit)?.is_some_and(|node| node.has_edges() && !node.is_test());
        Ok(has_edges.then_some(unit))
    }

    /// What a file is made from that no test is declared to need.
    fn sources_of(&mut self, product: &Path) -> Result<Vec<Observation>> {
        if self.makers.is_none() {
            let steps = self.system.read(&mut self.disk)?.steps;
            let numbered = steps.iter().flat_map(|steps| steps.list.iter().enumerate().rev());
            let by_output = numbered
                .flat_map(|(index, step)| {
                    step.outputs.iter().map(move |path| (path.clone(), index))
                })
                .collect();
            self.makers = Some(Makers { steps, by_output });
        }
        let Some(Makers { steps: Some(steps), by_output }) = &self.makers else {
            return Ok(vec![Observation::Ran(ANY_FILE.into())]);
        };
        let (mut pending, mut seen) = (vec![product.to_owned()], BTreeSet::new());
        let mut sources = Vec::new();
        while let Some(path) = pending.pop() {
            if !seen.insert(path.clone()) {
                continue;
            } else if let Some(step) = by_output.get(&path).map(|&index| &steps.list[index]) {
                pending.extend(step.reads().cloned());
                if step.action != Action::Compile {
                    let words = words(&self.disk, &step.command);
                    let named = words.iter().flat_map(|word| word.paths(&self.disk));
                    pending.extend(named.filter(|path| path.is_file()));
                } else if step.discovered.is_none() {
                    sources.push(Observation::Ran(ANY_FILE.into()));
                }
            } else if self.disk.place(&path) == Place::Project && path != product {
                sources.push(Observation::Read(path.to_string_lossy().into_owned()));
            }
        }
        Ok(sources)
    }
}
