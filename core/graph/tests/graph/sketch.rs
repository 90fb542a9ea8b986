//! Builds graphs from ids, and reads them through a source that remembers what was loaded.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use testwake_graph::{
    Builder, Built, Cap, Digest, Graph, History, Label, Layer, MemoryPages, Ordering, Origin,
    PageError, PageSource, Pick, Provenance, Query, SemiringKind, TestSpec, Wave, select,
};

pub const STATIC: Label = Label::plain(Origin::Static);

/// An id's component is its first folder, and it is a test if it holds "test".
#[derive(Default)]
pub struct Sketch(pub Builder<'static>);

impl Sketch {
    pub fn node(&mut self, id: &str) -> u32 {
        let component = id.split_once('/').map_or("default", |(folder, _)| folder);
        if id.contains("test") {
            self.0.test(id.to_owned(), component, TestSpec::default())
        } else {
            self.0.unit(id.to_owned(), component)
        }
    }

    pub fn edge(&mut self, from: &str, to: &str, label: Label) {
        let (from, to) = (self.node(from), self.node(to));
        self.0.edge(from, to, label);
    }

    pub fn finish(self) -> Built {
        self.0.finish()
    }
}

pub struct CountingPages {
    pages: MemoryPages,
    loaded: Mutex<Vec<Digest>>,
}

impl CountingPages {
    pub fn loaded(&self) -> Vec<Digest> {
        self.loaded.lock().unwrap().clone()
    }
}

impl PageSource for CountingPages {
    fn load(&self, digest: Digest) -> Result<Vec<u8>, PageError> {
        self.loaded.lock().unwrap().push(digest);
        self.pages.load(digest)
    }
}

pub fn open(layers: &[&Built]) -> (Graph, Arc<CountingPages>) {
    let pages = layers.iter().flat_map(|it| it.pages.clone()).collect();
    let source = Arc::new(CountingPages { pages, loaded: Mutex::default() });
    let layers = layers.iter().map(|it| Arc::new(Layer::open(source.clone(), it.root).unwrap()));
    (Graph::new(layers.collect()), source)
}

fn children(built: &Built, digest: Digest) -> &[Digest] {
    &built.pages.iter().find(|page| page.digest == digest).unwrap().children
}

/// The pages of the component that is `number`th by name.
pub fn component_pages(built: &Built, number: usize) -> BTreeSet<Digest> {
    let component = children(built, built.root)[..built.size.components][number];
    children(built, component).iter().copied().chain([component]).collect()
}

pub fn route_pages(built: &Built) -> &[Digest] {
    &children(built, built.root)[built.size.components..]
}

pub fn query(semiring: SemiringKind) -> Query<'static> {
    Query {
        semiring,
        ordering: Ordering::Deterministic,
        cap: Cap::default(),
        always_run: &[],
        in_shard: None,
        fallback: &[],
        everything: false,
        history: &|_| History::default(),
    }
}

pub fn picks<'a>(
    graph: &'a Graph,
    changed: &[impl AsRef<str>],
    query: &Query<'a>,
) -> Vec<Pick<'a>> {
    let wave = Wave::new(Provenance::derive(graph, changed).unwrap(), |_| true);
    select(graph, &mut [wave], query).unwrap().tests
}

pub fn selected<'a>(graph: &'a Graph, changed: &str) -> Vec<&'a str> {
    picks(graph, &[changed], &query(SemiringKind::Boolean)).iter().map(|pick| pick.id).collect()
}
