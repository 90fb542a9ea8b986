//! What the core calls. Bazel is only asked again once something that it read has changed.

use std::cell::RefCell;

use serde::{Deserialize, Serialize};
use testwake_ecosystem::describing::{BuildGraph, Change, Describer, StoredGraph};
use testwake_ecosystem::{Adapter, BuildSource, GraphSource, Job, Ran, Setup, Stored};
use testwake_graph::{Digest, encode};
use testwake_model::{Error, Result, Widening, ids};
use testwake_project::{Project, Setting};

use crate::consequences::Comparison;
use crate::graph::{self, Described};
use crate::listing::{self, Listing, is_extension, is_package_file};
use crate::program::Program;
use crate::workspace::Workspace;
use crate::{outline, testing};

const LAST_QUERY: Setting = Setting::of_suite("bazel query");

pub(crate) struct BazelRunner {
    project: Project,
    setup: Setup,
    /// What finding the stamp has already described.
    described: RefCell<Option<BuildGraph>>,
}

/// What lets a selection do without Bazel while no build file changes.
#[derive(Serialize, Deserialize)]
struct LastQuery {
    /// Files and folders that Bazel read, besides those of a [`Listing`].
    watched: Vec<String>,
    inputs: Digest,
    graph: Digest,
}

impl BazelRunner {
    pub fn new(project: Project, setup: Setup) -> Self {
        Self { project, setup, described: RefCell::default() }
    }

    fn listing(&self) -> Listing {
        let workspace = Workspace::of(&self.setup);
        Listing::of(&workspace.folder, workspace.is_root())
    }

    fn inputs(&self, listing: &Listing, watched: &[String]) -> Result<Digest> {
        let program = Program(&self.setup);
        let watched = listing::digest_of_paths(&Workspace::of(&self.setup).folder, watched);
        Ok(Digest::of_value(&(listing, watched, program.identity(), graph::aspect_edges()?)))
    }

    /// The graph and its digest. `listing` dates from before the query, so that an edit made
    /// meanwhile is noticed next time.
    fn query(&self, listing: &Listing) -> Result<(BuildGraph, Digest)> {
        let Described { mut graph, notes, watched } = graph::describe(&self.setup, listing)?;
        outline::keep(&self.project, notes.key(listing), &notes.outline)?;
        Workspace::of(&self.setup).rebase(&mut graph);
        graph.notes = encode(&notes);
        let BuildGraph { tests, edges, known, definitions, outputs, notes, .. } = &graph;
        let digest = Digest::of_value(&(tests, edges, known, definitions, outputs, notes));
        let inputs = self.inputs(listing, &watched)?;
        self.project.set(LAST_QUERY, &Some(LastQuery { watched, inputs, graph: digest }))?;
        Ok((graph, digest))
    }
}

impl Adapter for BazelRunner {
    /// Only Bazel knows all that its repository rules read, so it is asked again.
    fn survey(&self) -> Result<()> {
        self.project.set(LAST_QUERY, &None::<LastQuery>)
    }

    fn graph_source(&self) -> Result<Box<dyn GraphSource>> {
        let describer = Self::new(self.project.clone(), self.setup.clone());
        BuildSource::read(&self.project, &self.setup, describer)
    }

    fn stored(&self) -> Result<Stored> {
        Stored::of_build(&self.project)
    }

    fn owns(&self, path: &str) -> bool {
        let is_inside = || !ids::is_outside(&Workspace::of(&self.setup).own_path(path));
        (is_package_file(path) || is_extension(path)) && is_inside()
            || StoredGraph::has_path(&self.project, path)
    }

    fn run(&self, job: &Job<'_>) -> Result<Ran> {
        testing::run(&self.setup, job)
    }

    fn are_harmless(&self, arguments: &[String]) -> bool {
        testing::OPTIONS.are_harmless(arguments)
    }
}

impl Describer for BazelRunner {
    fn stamp(&self) -> Result<Digest> {
        let listing = self.listing();
        if let Some(last) = self.project.setting::<Option<LastQuery>>(LAST_QUERY)?.flatten()
            && last.inputs == self.inputs(&listing, &last.watched)?
        {
            return Ok(last.graph);
        }
        self.project.progress("asking Bazel", 0, 0);
        let (graph, digest) = self.query(&listing)?;
        self.described.replace(Some(graph));
        Ok(digest)
    }

    fn describe(&self) -> Result<BuildGraph> {
        match self.described.take() {
            Some(graph) => Ok(graph),
            None => Ok(self.query(&self.listing())?.0),
        }
    }

    fn consequences(&self, notes: &[u8], change: &Change<'_>) -> Result<Widening> {
        let notes = postcard::from_bytes(notes).map_err(|_| {
            Error::Runner("the stored Bazel graph cannot be read; run `testwake scan`".into())
        })?;
        let (project, setup) = (&self.project, &self.setup);
        Comparison { project, setup, workspace: Workspace::of(setup), notes }.consequences(change)
    }
}
