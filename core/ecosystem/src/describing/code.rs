//! The functions and data of a build's programs, as the store keeps them.

use serde::{Deserialize, Serialize};
use testwake_graph::{Builder, Digest, Label, Origin, Page};
use testwake_model::ids::DEFAULT_COMPONENT;
use testwake_model::{Result, Units, changed_symbols};
use testwake_project::Project;

use super::describer::CodeGraph;

const FAMILY: &str = "built code ";

/// The mean number of fingerprints in a page. Two builds share the pages in which nothing changed.
const UNITS_A_PAGE: u64 = 256;

/// What a snapshot keeps of the built code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct BuiltCode {
    /// The layer of [`super::ByCode::edges`].
    pub layer: Digest,
    /// A page of the pages that hold each unit's fingerprint, in order of id.
    pub fingerprints: Digest,
}

#[derive(Clone, Copy, Debug)]
pub struct Code {
    pub built: BuiltCode,
    /// The layer of the edges between the units.
    pub references: Digest,
}

impl Code {
    /// `describe` is called only if `stamp` is new.
    pub(super) fn read(
        project: &Project,
        layer: Digest,
        stamp: Digest,
        describe: impl FnOnce() -> Result<CodeGraph>,
    ) -> Result<Self> {
        let name = format!("{FAMILY}{} {stamp}", env!("CARGO_PKG_VERSION"));
        let root = match project.cached(&name)? {
            Some(root) => root,
            None => {
                project.progress("reading the built code", 0, 0);
                store(project, &name, &describe()?)?
            }
        };
        let [fingerprints, references] = project.page(root)?;
        Ok(Self { built: BuiltCode { layer, fingerprints }, references })
    }
}

fn store(project: &Project, name: &str, graph: &CodeGraph) -> Result<Digest> {
    let mut builder = Builder::default();
    let nodes =
        Vec::from_iter(graph.units.iter().map(|(id, _)| builder.unit(&**id, DEFAULT_COMPONENT)));
    for &(from, to) in graph.edges.iter().filter(|(from, to)| from != to) {
        builder.edge(nodes[from as usize], nodes[to as usize], Label::plain(Origin::Static));
    }
    let last = project.store()?.last_head(&project.key(FAMILY))?;
    let last = last.and_then(|root| project.page::<[Digest; 2]>(root).ok());
    let layer = project.finish_layer(builder, last.map(|[_, references]| references));

    let mut units = Vec::from_iter(&graph.units);
    units.sort_unstable();
    let ends_page = |(id, _): &&(String, u64)| {
        xxhash_rust::xxh3::xxh3_64(id.as_bytes()).is_multiple_of(UNITS_A_PAGE)
    };
    let pages = Vec::from_iter(
        units.split_inclusive(ends_page).map(|some| Page::encode(&some, Vec::new())),
    );
    let digests = Vec::from_iter(pages.iter().map(|page| page.digest));
    let list = Page::encode(&digests, digests.clone());
    let parts = [list.digest, layer.root];
    let root = Page::encode(&parts, parts.into());
    project.cache(
        FAMILY,
        name,
        root.digest,
        layer.pages.iter().chain(&pages).chain([&list, &root]),
    )?;
    Ok(root.digest)
}

impl BuiltCode {
    /// The units that came, went or came out different since `old`.
    pub fn changed_since(self, project: &Project, old: Self) -> Result<Vec<String>> {
        let before: Vec<Digest> = project.page(old.fingerprints)?;
        let after: Vec<Digest> = project.page(self.fingerprints)?;
        let only_in = |pages: &[Digest], others: &[Digest]| -> Result<Units> {
            let others = rustc_hash::FxHashSet::from_iter(others);
            let own = pages.iter().filter(|page| !others.contains(page));
            Ok(own.map(|&page| project.units(Some(page))).collect::<Result<Vec<_>>>()?.concat())
        };
        let (before, after) = (only_in(&before, &after)?, only_in(&after, &before)?);
        Ok(changed_symbols(&before, &after).map(str::to_owned).collect())
    }
}
