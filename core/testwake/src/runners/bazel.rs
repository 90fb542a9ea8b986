//! The Bazel adapter. It asks `bazel query`, so a workspace needs nothing of ours.
//!
//! A target's node is its label, and carries a hash of its definition. BUILD and `.bzl` files have
//! no edges: what an edit to one does is found by comparing definitions.

mod configuration;
mod consequences;
mod events;
mod graph;
mod labels;
mod listing;
mod outline;
mod overlay;
mod program;
mod targets;
mod testing;

use std::cell::RefCell;

use serde::{Deserialize, Serialize};
use testwake_graph::{Digest, encode};

use super::{Adapter, BuildGraph, Change, Describer, Job, Ran, Setup, Widening};
use crate::{Error, Result, Workspace};
use graph::Described;
use listing::Listing;
use program::Program;

const LAST_QUERY: &str = "bazel query";

pub(super) struct Bazel<'w> {
    workspace: &'w Workspace,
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

impl<'w> Bazel<'w> {
    pub fn new(workspace: &'w Workspace, setup: Setup) -> Self {
        Self { workspace, setup, described: RefCell::default() }
    }

    fn inputs(&self, listing: &Listing, watched: &[String]) -> Result<Digest> {
        let program = Program(&self.setup);
        let watched = listing::digest_of_paths(&self.setup.root, watched);
        Ok(Digest::of_value(&(listing, watched, program.identity(), graph::aspect_edges()?)))
    }

    /// The graph and its digest. `listing` dates from before the query, so that an edit made
    /// meanwhile is noticed next time.
    fn query(&self, listing: &Listing) -> Result<(BuildGraph, Digest)> {
        let Described { mut graph, notes, watched } = graph::describe(&self.setup, listing)?;
        self.keep_outline(notes.key(listing), &notes.outline)?;
        graph.notes = encode(&notes);
        let BuildGraph { tests, edges, known, definitions, outputs, notes, .. } = &graph;
        let digest = Digest::of_value(&(tests, edges, known, definitions, outputs, notes));
        let inputs = self.inputs(listing, &watched)?;
        self.workspace.set(LAST_QUERY, &Some(LastQuery { watched, inputs, graph: digest }))?;
        Ok((graph, digest))
    }
}

impl Adapter for Bazel<'_> {
    fn run(&self, job: &Job<'_>) -> Result<Ran> {
        self.test(job)
    }

    fn are_harmless(&self, arguments: &[String]) -> bool {
        testing::OPTIONS.are_harmless(arguments)
    }

    fn describer(&self) -> Option<&dyn Describer> {
        Some(self)
    }
}

impl Describer for Bazel<'_> {
    /// Only Bazel knows all that its repository rules read, so it is asked again.
    fn survey(&self) -> Result<()> {
        self.workspace.set(LAST_QUERY, &None::<LastQuery>)
    }

    fn stamp(&self) -> Result<Digest> {
        let listing = Listing::of(&self.setup.root);
        if let Some(last) = self.workspace.setting::<Option<LastQuery>>(LAST_QUERY)?.flatten()
            && last.inputs == self.inputs(&listing, &last.watched)?
        {
            return Ok(last.graph);
        }
        self.workspace.progress("asking Bazel", 0, 0);
        let (graph, digest) = self.query(&listing)?;
        self.described.replace(Some(graph));
        Ok(digest)
    }

    fn describe(&self) -> Result<BuildGraph> {
        match self.described.take() {
            Some(graph) => Ok(graph),
            None => Ok(self.query(&Listing::of(&self.setup.root))?.0),
        }
    }

    fn consequences(&self, notes: &[u8], change: &Change<'_>) -> Result<Widening> {
        let notes = postcard::from_bytes(notes).map_err(|_| {
            Error::Runner("the stored Bazel graph cannot be read; run `testwake scan`".into())
        })?;
        self.consequences_of(&notes, change)
    }
}
