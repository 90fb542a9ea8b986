//! Analyses the project's sources into a layer of static edges, reusing what is unchanged.

use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use testwake_graph::{Builder, Built, Digest, Label, Layer, Origin, Page};
use testwake_model::Result;
use testwake_model::ids::DEFAULT_COMPONENT;
use testwake_project::Project;
use testwake_project::parallel::in_parallel;
use testwake_project::tree::TreeFile;

use super::analysis::{Analysis, LinkedFile, Scan, SourceFile};

/// A source with its facts, and their page if they are new.
pub(super) struct Analysed<F> {
    path: String,
    pub content: Digest,
    pub facts: F,
    pub digest: Digest,
    pub page: Option<Page>,
}

/// The start of the names of a runner's heads, and the name of its scan's.
pub(super) fn head<A: Analysis>(runner: &str) -> (String, String) {
    (format!("{runner} scan "), format!("{runner} scan {}", A::VERSION))
}

pub(super) fn sources_in<A: Analysis>(tree: &mut [TreeFile]) -> Vec<&mut TreeFile> {
    tree.iter_mut().filter(|file| A::is_source(&file.path)).collect()
}

/// A layer of static edges, each as dependent and dependency.
pub(super) fn static_layer<'a>(
    units: impl IntoIterator<Item = &'a str>,
    edges: impl IntoIterator<Item = (u32, u32)>,
    replaced: Option<&Layer>,
) -> Built {
    let mut builder = Builder::default();
    let nodes: Vec<u32> = units.into_iter().map(|id| builder.unit(id, DEFAULT_COMPONENT)).collect();
    for (from, to) in edges {
        builder.edge(nodes[from as usize], nodes[to as usize], Label::plain(Origin::Static));
    }
    builder.finish_after(replaced)
}

/// The runner's last scan, which may be stale.
pub fn last_scan<A: Analysis>(project: &Project, runner: &str) -> Result<Option<Scan>> {
    let page = project.cached(&head::<A>(runner).1)?;
    page.map(|page| Ok(Scan { page, ..project.page(page)? })).transpose()
}

/// Links all of `tree`, and stores that. It parses the sources that `last` does not have. A source
/// that is edited meanwhile is updated in the tree to the text that was analysed.
pub fn link_tree<A: Analysis>(
    project: &Project,
    runner: &str,
    analysis: &A,
    mut tree: Vec<TreeFile>,
    last: Option<&Scan>,
) -> Result<Scan> {
    let mut sources = sources_in::<A>(&mut tree);
    let known = last.iter().flat_map(|it| &it.files);
    let cached: FxHashMap<_, _> =
        known.map(|it| ((it.content, A::dialect(&it.path)), it.facts)).collect();
    let (done, total) = (AtomicUsize::new(0), sources.len());
    let (mut scan, pages) = in_parallel(|| -> Result<_> {
        let analyse = |file: &mut &mut TreeFile| {
            project.progress("parsing sources", done.fetch_add(1, Ordering::Relaxed), total);
            let cached = cached.get(&(file.content, A::dialect(&file.path))).copied();
            analyse::<A>(project, file, cached)
        };
        let analysed = sources.par_iter_mut().map(analyse).collect::<Result<Vec<_>>>()?;
        project.progress("linking sources", 0, 0);
        let replaced = last.and_then(|it| project.layer(it.layer).ok());
        Ok(assemble(analysis, analysed, replaced.as_deref()))
    })??;
    keep::<A>(project, runner, &mut scan, &pages)?;
    Ok(Scan { tree, ..scan })
}

pub(super) fn keep<A: Analysis>(
    project: &Project,
    runner: &str,
    scan: &mut Scan,
    pages: &[Page],
) -> Result<()> {
    let children = scan.files.iter().flat_map(|it| [it.facts, it.units, it.links]);
    let root = Page::encode(scan, children.chain([scan.layer]).chain(scan.index).collect());
    let (family, name) = head::<A>(runner);
    scan.page = root.digest;
    project.cache(&family, &name, root.digest, pages.iter().chain([&root]))
}

pub(super) fn analyse<A: Analysis>(
    project: &Project,
    file: &mut TreeFile,
    cached: Option<Digest>,
) -> Result<Analysed<A::Facts>> {
    let path = file.path.clone();
    if let Some(digest) = cached {
        return Ok(Analysed {
            path,
            content: file.content,
            facts: project.page(digest)?,
            digest,
            page: None,
        });
    }
    let facts = match std::fs::read(project.root().join(&path)) {
        Ok(bytes) => {
            file.content = Digest::of(&bytes);
            A::extract(&path, &bytes)
        }
        Err(error) => A::opaque(format!("it cannot be read: {error}"), &file.content.0),
    };
    let page = Page::encode(&facts, Vec::new());
    Ok(Analysed { path, content: file.content, facts, digest: page.digest, page: Some(page) })
}

/// Links the sources, and returns the scan with the pages that it names.
fn assemble<A: Analysis>(
    analysis: &A,
    analysed: Vec<Analysed<A::Facts>>,
    replaced: Option<&Layer>,
) -> (Scan, Vec<Page>) {
    let sources: Vec<_> = analysed.iter().map(|it| (it.path.as_str(), &it.facts)).collect();
    let linked = analysis.link(&sources);
    let built = static_layer(linked.ids.iter().map(String::as_str), linked.edges, replaced);
    let (mut pages, index) = (built.pages, linked.index.as_ref().map(|it| it.digest));
    pages.extend(linked.index);
    let mut scan = Scan {
        inputs: analysis.inputs(),
        layer: built.root,
        global_units: linked.global_units,
        packages: linked.packages,
        index,
        ..Scan::default()
    };
    for (source, LinkedFile { units, notes, links }) in analysed.into_iter().zip(linked.files) {
        let (units, links) = (Page::encode(&units, Vec::new()), Page::encode(&links, Vec::new()));
        scan.parsed += usize::from(source.page.is_some());
        scan.files.push(SourceFile {
            path: source.path,
            content: source.content,
            facts: source.digest,
            units: units.digest,
            links: links.digest,
            notes,
            error: A::error(&source.facts),
        });
        pages.extend([units, links].into_iter().chain(source.page));
    }
    (scan, pages)
}
