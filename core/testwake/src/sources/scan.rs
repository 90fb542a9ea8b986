//! Analyses the project's Python sources into a layer of static edges, reusing what is unchanged.

use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use testwake_graph::{Builder, Digest, Label, Origin, Page};
use testwake_scan::python::{self, Facts, Linked, Watch};

use super::tree::TreeFile;
use crate::workspace::DEFAULT_COMPONENT;
use crate::{Error, Result, Workspace};

/// Runs `work` on threads whose stacks fit the deepest source that analysis accepts. They end with
/// it, so a host that forks later has none of ours.
pub(crate) fn in_parallel<T: Send>(work: impl FnOnce() -> T + Send) -> Result<T> {
    let pool = rayon::ThreadPoolBuilder::new().stack_size(python::STACK_BYTES);
    pool.build_scoped(|thread| thread.run(), |pool| pool.install(work))
        .map_err(|error| Error::io("a worker thread")(std::io::Error::other(error)))
}

pub(crate) fn is_source(path: &str) -> bool {
    path.ends_with(".py")
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct SourceFile {
    pub path: String,
    pub content: Digest,
    /// A page of [`Facts`].
    pub facts: Digest,
    /// A page of symbols and fingerprints, which snapshots share.
    pub units: Digest,
    /// A page of the rest of its [`python::LinkedFile`].
    pub links: Digest,
    pub watches: Vec<Watch>,
    pub error: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Scan {
    /// Sorted by path.
    pub files: Vec<SourceFile>,
    pub layer: Digest,
    pub hooks: u64,
    pub packages: Vec<String>,
    /// How many files had to be parsed to bring it up to date.
    #[serde(skip)]
    pub parsed: usize,
    /// The page that holds it.
    #[serde(skip)]
    pub page: Digest,
}

/// A source with its facts, and their page if they are new.
struct Analysed {
    path: String,
    content: Digest,
    facts: Facts,
    digest: Digest,
    page: Option<Page>,
}

impl Scan {
    pub fn file(&self, path: &str) -> Option<&SourceFile> {
        self.files.binary_search_by(|it| it.path.as_str().cmp(path)).ok().map(|at| &self.files[at])
    }
}

pub(crate) fn link<'a>(files: impl Iterator<Item = (&'a str, &'a Facts)>) -> Linked {
    python::link(&files.map(|(path, facts)| python::Source { path, facts }).collect::<Vec<_>>())
}

fn head() -> String {
    format!("scan {}", python::ANALYSIS)
}

impl Workspace {
    /// The last scan, which may be stale.
    pub(crate) fn last_scan(&self) -> Result<Option<Scan>> {
        self.store()?.head(&head())?.map(|page| Ok(Scan { page, ..self.page(page)? })).transpose()
    }

    /// The scan of `tree`. A source that is edited meanwhile is updated in `tree` to the text
    /// that was analysed.
    pub(crate) fn scan_tree(&self, tree: &mut [TreeFile]) -> Result<Scan> {
        let last = self.last_scan()?;
        let mut sources: Vec<&mut TreeFile> =
            tree.iter_mut().filter(|it| is_source(&it.path)).collect();
        let now = sources.iter().map(|it| (&it.path, it.content));
        let last = match last {
            Some(last) if now.eq(last.files.iter().map(|it| (&it.path, it.content))) => {
                return Ok(last);
            }
            last => last.unwrap_or_default(),
        };
        let cached: rustc_hash::FxHashMap<_, _> =
            last.files.iter().map(|it| (it.content, it.facts)).collect();
        let (done, total) = (AtomicUsize::new(0), sources.len());
        let (scan, pages) = in_parallel(|| -> Result<_> {
            let analyse = |file: &mut &mut TreeFile| {
                self.progress("parsing sources", done.fetch_add(1, Ordering::Relaxed), total);
                self.analyse(file, cached.get(&file.content).copied())
            };
            let analysed = sources.par_iter_mut().map(analyse).collect::<Result<Vec<_>>>()?;
            self.progress("linking sources", 0, 0);
            Ok(assemble(analysed))
        })??;
        let children = scan.files.iter().flat_map(|it| [it.facts, it.units, it.links]);
        let root = Page::encode(&scan, children.chain([scan.layer]).collect());
        self.store()?.write(|writer| {
            writer.put(pages.iter().chain([&root]))?;
            writer.drop_heads("scan ", 0)?;
            writer.set_head(&head(), root.digest)
        })?;
        Ok(Scan { page: root.digest, ..scan })
    }

    fn analyse(&self, file: &mut TreeFile, cached: Option<Digest>) -> Result<Analysed> {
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
                python::extract(&bytes)
            }
            Err(error) => Facts::opaque(format!("it cannot be read: {error}"), &file.content.0),
        };
        let page = Page::encode(&facts, Vec::new());
        Ok(Analysed { path, content: file.content, facts, digest: page.digest, page: Some(page) })
    }
}

/// Links the sources, and returns the scan with the pages that it names.
fn assemble(analysed: Vec<Analysed>) -> (Scan, Vec<Page>) {
    let linked = link(analysed.iter().map(|it| (it.path.as_str(), &it.facts)));
    let mut builder = Builder::default();
    let nodes: Vec<u32> = linked.ids.iter().map(|id| builder.unit(id, DEFAULT_COMPONENT)).collect();
    for &(from, to) in &linked.edges {
        builder.edge(nodes[from as usize], nodes[to as usize], Label::plain(Origin::Static));
    }
    let built = builder.finish();
    let mut pages = built.pages;
    let mut scan = Scan {
        layer: built.root,
        hooks: linked.hooks,
        packages: linked.packages,
        ..Scan::default()
    };
    for (source, mut file) in analysed.into_iter().zip(linked.files) {
        let units = Page::encode(&std::mem::take(&mut file.units), Vec::new());
        let watches = std::mem::take(&mut file.watches);
        let links = Page::encode(&file, Vec::new());
        scan.parsed += usize::from(source.page.is_some());
        scan.files.push(SourceFile {
            path: source.path,
            content: source.content,
            facts: source.digest,
            units: units.digest,
            links: links.digest,
            watches,
            error: source.facts.error,
        });
        pages.extend([units, links].into_iter().chain(source.page));
    }
    (scan, pages)
}
