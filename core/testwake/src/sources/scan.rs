//! Analyses the project's sources into a layer of static edges, reusing what is unchanged.

use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use testwake_graph::{Builder, Built, Digest, Label, Layer, Origin, Page};
use testwake_scan::javascript;
use testwake_scan::python::{self, Watch};

use super::language::{Analysis, Language, LinkedFile};
use super::tree::TreeFile;
use crate::workspace::DEFAULT_COMPONENT;
use crate::{Error, Result, Runner, Workspace};

/// Runs `work` on threads whose stacks fit the deepest source that analysis accepts. They end with
/// it, so a host that forks later has none of ours.
pub(crate) fn in_parallel<T: Send>(work: impl FnOnce() -> T + Send) -> Result<T> {
    let stack = python::STACK_BYTES.max(javascript::STACK_BYTES);
    let pool = rayon::ThreadPoolBuilder::new().stack_size(stack);
    pool.build_scoped(|thread| thread.run(), |pool| pool.install(work))
        .map_err(|error| Error::io("a worker thread")(std::io::Error::other(error)))
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct SourceFile {
    pub path: String,
    pub content: Digest,
    /// A page of [`Analysis::Facts`].
    pub facts: Digest,
    /// A page of symbols and fingerprints, which snapshots share.
    pub units: Digest,
    /// A page of [`Analysis::Links`].
    pub links: Digest,
    pub watches: Vec<Watch>,
    pub error: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Scan {
    /// Sorted by path.
    pub files: Vec<SourceFile>,
    /// The [`Analysis::inputs`] that it was linked with.
    pub inputs: Digest,
    pub layer: Digest,
    pub hooks: u64,
    pub packages: Vec<String>,
    /// A page with which the analysis can link a few files again.
    pub index: Option<Digest>,
    /// The edges that a revision has added.
    #[serde(skip)]
    pub further_layer: Option<Digest>,
    /// How many files had to be parsed to bring it up to date.
    #[serde(skip)]
    pub parsed: usize,
    /// A page that keeps all of its pages.
    #[serde(skip)]
    pub page: Digest,
}

/// A source with its facts, and their page if they are new.
pub(super) struct Analysed<F> {
    path: String,
    pub content: Digest,
    pub facts: F,
    pub digest: Digest,
    pub page: Option<Page>,
}

impl Scan {
    pub fn file(&self, path: &str) -> Option<&SourceFile> {
        self.place(path).map(|at| &self.files[at as usize])
    }

    pub fn place(&self, path: &str) -> Option<u32> {
        self.files.binary_search_by(|it| it.path.as_str().cmp(path)).ok().map(|at| at as u32)
    }
}

/// The start of the names of a runner's heads, and the name of its scan's.
pub(super) fn head(runner: Runner) -> (String, String) {
    let prefix = format!("{} scan ", runner.as_str());
    (prefix.clone(), format!("{prefix}{}", Language::of(runner).analysis()))
}

fn sources_in(runner: Runner, tree: &mut [TreeFile]) -> Vec<&mut TreeFile> {
    tree.iter_mut().filter(|it| Language::of(runner).is_source(&it.path)).collect()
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

impl Workspace {
    /// The runner's last scan, which may be stale.
    pub(crate) fn last_scan(&self, runner: Runner) -> Result<Option<Scan>> {
        let page = self.store()?.head(&head(runner).1)?;
        page.map(|page| Ok(Scan { page, ..self.page(page)? })).transpose()
    }

    /// The scan of `tree`. A source that is edited meanwhile is updated in `tree` to the text
    /// that was analysed.
    pub(crate) fn scan_tree<A: Analysis>(
        &self,
        runner: Runner,
        analysis: &A,
        tree: &mut [TreeFile],
    ) -> Result<Scan> {
        let mut sources = sources_in(runner, tree);
        let paths = || sources.iter().map(|it| &it.path);
        let mut last = self.last_scan(runner)?;
        if let Some(scan) = &mut last
            && scan.inputs == analysis.inputs()
            && paths().eq(scan.files.iter().map(|it| &it.path))
            && self.revise(runner, analysis, scan, &mut sources)?
        {
            return Ok(std::mem::take(scan));
        }
        self.link_tree(runner, analysis, tree, last.as_ref())
    }

    /// Links all of `tree`, and stores that. It parses the sources that `last` does not have.
    pub(crate) fn link_tree<A: Analysis>(
        &self,
        runner: Runner,
        analysis: &A,
        tree: &mut [TreeFile],
        last: Option<&Scan>,
    ) -> Result<Scan> {
        let mut sources = sources_in(runner, tree);
        let known = last.iter().flat_map(|it| &it.files);
        let cached: FxHashMap<_, _> =
            known.map(|it| ((it.content, A::dialect(&it.path)), it.facts)).collect();
        let (done, total) = (AtomicUsize::new(0), sources.len());
        let (mut scan, pages) = in_parallel(|| -> Result<_> {
            let analyse = |file: &mut &mut TreeFile| {
                self.progress("parsing sources", done.fetch_add(1, Ordering::Relaxed), total);
                let cached = cached.get(&(file.content, A::dialect(&file.path))).copied();
                self.analyse::<A>(file, cached)
            };
            let analysed = sources.par_iter_mut().map(analyse).collect::<Result<Vec<_>>>()?;
            self.progress("linking sources", 0, 0);
            let replaced = last.and_then(|it| self.layer(it.layer).ok());
            Ok(assemble(analysis, analysed, replaced.as_deref()))
        })??;
        self.keep(runner, &mut scan, &pages)?;
        Ok(scan)
    }

    pub(super) fn keep(&self, runner: Runner, scan: &mut Scan, pages: &[Page]) -> Result<()> {
        let children = scan.files.iter().flat_map(|it| [it.facts, it.units, it.links]);
        let (root, (prefix, name)) = (
            Page::encode(scan, children.chain([scan.layer]).chain(scan.index).collect()),
            head(runner),
        );
        scan.page = root.digest;
        Ok(self.store()?.write(|writer| {
            writer.put(pages.iter().chain([&root]))?;
            writer.drop_heads(&prefix, 0)?;
            writer.set_head(&name, root.digest)
        })?)
    }

    pub(super) fn analyse<A: Analysis>(
        &self,
        file: &mut TreeFile,
        cached: Option<Digest>,
    ) -> Result<Analysed<A::Facts>> {
        let path = file.path.clone();
        if let Some(digest) = cached {
            return Ok(Analysed {
                path,
                content: file.content,
                facts: self.page(digest)?,
                digest,
                page: None,
            });
        }
        let facts = match std::fs::read(self.root().join(&path)) {
            Ok(bytes) => {
                file.content = Digest::of(&bytes);
                A::extract(&path, &bytes)
            }
            Err(error) => A::opaque(format!("it cannot be read: {error}"), &file.content.0),
        };
        let page = Page::encode(&facts, Vec::new());
        Ok(Analysed { path, content: file.content, facts, digest: page.digest, page: Some(page) })
    }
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
        hooks: linked.hooks,
        packages: linked.packages,
        index,
        ..Scan::default()
    };
    for (source, LinkedFile { units, watches, links }) in analysed.into_iter().zip(linked.files) {
        let (units, links) = (Page::encode(&units, Vec::new()), Page::encode(&links, Vec::new()));
        scan.parsed += usize::from(source.page.is_some());
        scan.files.push(SourceFile {
            path: source.path,
            content: source.content,
            facts: source.digest,
            units: units.digest,
            links: links.digest,
            watches,
            error: A::error(&source.facts),
        });
        pages.extend([units, links].into_iter().chain(source.page));
    }
    (scan, pages)
}
