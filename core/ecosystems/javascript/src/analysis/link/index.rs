//! What a link keeps of the whole project, so that a later one can look at only a few files.

use std::hash::Hash;

use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};
use testwake_ecosystem::hashing::hash;

use super::paths::SeenPaths;
use super::program::{Import, Program};
use crate::analysis::facts::{Kind, Outline, Path, Root, Value};

/// The first four lists have one item for each source.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Index {
    pub(super) imports: Vec<Vec<Neighbour>>,
    /// Files that import each other share a number, which is above those of what they import.
    pub(super) cycle_of: Vec<u32>,
    /// See [`Program::is_quiet`].
    pub(super) quiet: Vec<bool>,
    /// See [`Program::imports_unseen`].
    pub(super) imports_unseen: Vec<bool>,
    /// The hash of the paths of the files that declare types for all.
    pub(super) ambient: u64,
    /// Those files.
    pub(super) ambient_files: Vec<u32>,
    /// As of the last whole link.
    pub paths: SeenPaths,
}

impl Index {
    /// For each source, a hash of the `contents` of all sources that a type checker reads for it.
    pub fn hashes_for_types<T: Hash>(&self, contents: &[T]) -> Vec<u64> {
        let mut hashes = vec![0; self.imports.len()];
        for mut cycle in cycles(&self.imports, |_| true) {
            cycle.sort_unstable();
            let texts = Vec::from_iter(cycle.iter().map(|&file| &contents[file]));
            let imports = cycle.iter().flat_map(|&file| &self.imports[file]);
            let shared = hash(&(texts, Vec::from_iter(imports.map(|it| hashes[it.file as usize]))));
            cycle.iter().for_each(|&file| hashes[file] = shared);
        }
        let ambient = self.ambient_files.iter().map(|&file| hashes[file as usize]);
        let ambient = hash(&Vec::from_iter(ambient));
        hashes.iter().map(|own| hash(&(own, ambient))).collect()
    }

    /// For each source, whether it or one that it loads imports unseen code.
    pub(super) fn loads_unseen(&self) -> Vec<bool> {
        let cycle = |file: usize| self.cycle_of[file] as usize;
        let mut files = Vec::from_iter(0..self.imports.len());
        files.sort_unstable_by_key(|&file| cycle(file));
        let mut by_cycle = vec![false; files.len()];
        for file in files {
            let mut live = self.imports[file].iter().filter(|it| it.live);
            let is_reached = live.any(|it| by_cycle[cycle(it.file as usize)]);
            by_cycle[cycle(file)] |= is_reached || self.imports_unseen[file];
        }
        (0..self.imports.len()).map(|file| by_cycle[cycle(file)]).collect()
    }

    /// The same, with sources that import nothing at the places `added`, which are sorted.
    pub(super) fn with_room_for(&self, added: &[u32]) -> Self {
        let mut wider = self.clone();
        for &place in added {
            let imported = wider.imports.iter_mut().flatten().map(|import| &mut import.file);
            let later = imported.chain(&mut wider.ambient_files).filter(|file| **file >= place);
            later.for_each(|file| *file += 1);
            wider.imports.insert(place as usize, Vec::new());
            wider.quiet.insert(place as usize, false);
            wider.imports_unseen.insert(place as usize, false);
        }
        if !added.is_empty() {
            wider.cycle_of = number_cycles(&wider.imports);
        }
        wider
    }
}

/// A source that another one requests.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Neighbour {
    pub file: u32,
    /// Whether the import is still there when the importer runs.
    pub live: bool,
    /// Whether the importer's exports lead into it.
    pub passed_on: bool,
}

/// All that linking another file can read of a file's outline.
pub(super) struct Interface {
    pub hash: u64,
    /// The requests that its exports lead to.
    requests: FxHashSet<u32>,
}

impl Interface {
    pub fn of(outline: &Outline) -> Self {
        let mut this = Self { hash: hash(&outline.format), requests: FxHashSet::default() };
        for &star in &outline.stars {
            this.follow(outline, &Path::of(Root::Request(star)), &mut FxHashSet::default());
        }
        let mut seen = FxHashSet::default();
        for (name, path) in &outline.exports {
            this.mix(name);
            this.follow(outline, path, &mut seen);
        }
        // A call reaches the function that is named after an exported binding, or after its member.
        let names: FxHashSet<&str> =
            seen.iter().map(|&it| outline.pieces[it as usize].name()).collect();
        let has_members = |&piece: &u32| {
            let kind = &outline.pieces[piece as usize].kind;
            matches!(kind, Kind::Binding { value: Value::Class { .. } | Value::Object { .. }, .. })
        };
        let owners = seen.iter().filter(|it| has_members(it));
        let owners: FxHashSet<&str> =
            owners.map(|&it| outline.pieces[it as usize].name()).collect();
        for symbol in outline.pieces.iter().map(|it| it.symbol.as_str()) {
            let mut starts = symbol.match_indices('.').map(|it| &symbol[..it.0]);
            if names.contains(symbol) || starts.any(|it| owners.contains(it)) {
                this.mix(symbol);
            }
        }
        this
    }

    fn mix(&mut self, value: impl Hash) {
        self.hash = hash(&(self.hash, value));
    }

    /// Pieces and requests count by name, since an edit may number them anew.
    fn follow<'a>(&mut self, outline: &'a Outline, mut path: &'a Path, seen: &mut FxHashSet<u32>) {
        loop {
            self.mix((std::mem::discriminant(&path.root), &path.members));
            let number = match path.root {
                Root::Piece(number) => number,
                Root::Exports => return,
                Root::Request(request) => {
                    self.requests.insert(request);
                    return self.mix(&outline.requests[request as usize].specifier);
                }
            };
            let piece = &outline.pieces[number as usize];
            self.mix(&piece.symbol);
            match &piece.kind {
                _ if !seen.insert(number) => return,
                Kind::Binding { value: Value::Alias(next), fixed } => {
                    self.mix(fixed);
                    path = next;
                }
                Kind::Binding { value, fixed } => return self.mix((value, fixed)),
                other => return self.mix(std::mem::discriminant(other)),
            }
        }
    }
}

impl Program<'_> {
    /// Whether a file has a computed import, or one of code that is not analysed.
    pub fn imports_unseen(&self, file: u32) -> bool {
        self.live_imports(file).any(Import::is_unseen) || !self.computed_starts(file).is_empty()
    }

    /// Learns from `index` which cycles there are, and where there may be unseen ones.
    pub fn take_cycles(&mut self, index: &Index) {
        (self.cycle_of, self.loads_unseen) = (index.cycle_of.clone(), index.loads_unseen());
    }

    pub fn neighbours(&self, file: u32) -> Vec<Neighbour> {
        let (outline, mut found) = (self.outline(file), Vec::new());
        let passed_on = Interface::of(outline).requests;
        for (number, request) in (0..).zip(&outline.requests) {
            let (live, passed_on) =
                (self.survives(file, request.presence), passed_on.contains(&number));
            let sources = self.import(file, number).sources.iter();
            found.extend(sources.map(|&file| Neighbour { file, live, passed_on }));
        }
        found
    }
}

/// The groups of files that lead to each other by the imports that count. Each comes after those
/// that it imports.
fn cycles(imports: &[Vec<Neighbour>], counts: fn(&&Neighbour) -> bool) -> Vec<Vec<usize>> {
    let mut graph: DiGraph<(), ()> = DiGraph::with_capacity(imports.len(), 0);
    imports.iter().for_each(|_| _ = graph.add_node(()));
    for (file, neighbours) in (0..).zip(imports) {
        graph.extend_with_edges(neighbours.iter().filter(counts).map(|it| (file, it.file)));
    }
    let groups = kosaraju_scc(&graph).into_iter();
    groups.map(|cycle| cycle.into_iter().map(|file| file.index()).collect()).collect()
}

/// The [`Index::cycle_of`] of some imports.
pub(super) fn number_cycles(imports: &[Vec<Neighbour>]) -> Vec<u32> {
    let mut cycle_of = vec![0; imports.len()];
    for (number, cycle) in (0..).zip(cycles(imports, |import| import.live)) {
        cycle.iter().for_each(|&file| cycle_of[file] = number);
    }
    cycle_of
}
