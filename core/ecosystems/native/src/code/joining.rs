//! Joins the images' units into one graph, as the loader would join the images.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::Hash;
use std::path::Path;
use std::rc::Rc;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use testwake_binary::{Binding, Export, Image, Kind, Target, Unit, without_version};
use testwake_ecosystem::describing::CodeGraph;
use xxhash_rust::xxh3::{Xxh3Default, xxh3_64, xxh3_64_with_seed};

use super::outside::{LOOKUPS, Library, Outside};
use super::{ANY_CODE, CASES, EXPORTS, Images, Namer, START_UP};

struct Joiner<'i> {
    files: &'i Images,
    images: &'i [Image],
    graph: CodeGraph,
    /// The node of each unit of each image.
    nodes: Vec<Vec<u32>>,
    /// For each node, all that it refers to, also where a trace decides.
    references: Vec<Vec<u32>>,
    /// The images that export each symbol.
    exporters: FxHashMap<&'i str, Vec<(usize, &'i Export)>>,
    /// The symbols that any of the build's libraries asks for.
    asked_by_libraries: FxHashSet<&'i str>,
}

pub(crate) fn join(files: &Images, images: &[Image]) -> CodeGraph {
    let mut joiner = Joiner {
        files,
        images,
        graph: CodeGraph::default(),
        nodes: Vec::new(),
        references: Vec::new(),
        exporters: FxHashMap::default(),
        asked_by_libraries: FxHashSet::default(),
    };
    let all = 0..images.len();
    all.clone().for_each(|image| joiner.add_units(image));
    all.clone().for_each(|image| joiner.add_references(image));
    let (mut outside, exports) =
        (Outside::default(), Vec::from_iter(all.clone().map(|it| joiner.add_exports(it))));
    let names: FxHashSet<&str> = files.list.iter().map(|file| library_name(&file.label)).collect();
    let is_built = |name: &str| names.contains(library_name(name));
    let loaded =
        Vec::from_iter(all.clone().map(|it| outside.of(&files.list[it], &images[it], &is_built)));
    all.clone().for_each(|image| joiner.add_start_up(image, &exports, &loaded));
    let reaches: Vec<u64> =
        all.clone().into_par_iter().map(|image| joiner.reach(image, exports[image])).collect();
    let ids = files.list.iter().map(|file| file.id(ANY_CODE));
    joiner.graph.units.extend(ids.zip(reaches));
    joiner.graph
}

/// Whether `target` is static in a source other than that of `user`.
fn is_hidden(namer: &Namer<'_>, user: &Unit, target: &Unit) -> bool {
    matches!(&target.binding, Binding::Local { file, .. } if !file.is_empty())
        && namer.source(user).zip(namer.source(target)).is_some_and(|(own, other)| own != other)
}

fn library_name(path: &str) -> &str {
    without_version(Path::new(path).file_name().and_then(|name| name.to_str()).unwrap_or(path))
}

impl<'i> Joiner<'i> {
    fn node(&mut self, id: String) -> u32 {
        self.graph.units.push((id, 0));
        self.references.push(Vec::new());
        self.graph.units.len() as u32 - 1
    }

    /// Makes a value part of a node's fingerprint.
    fn mix(&mut self, node: u32, value: impl Hash) {
        let (fingerprint, mut hasher) =
            (&mut self.graph.units[node as usize].1, Xxh3Default::new());
        (*fingerprint, value).hash(&mut hasher);
        *fingerprint = hasher.digest();
    }

    /// An address of a traced function is no edge: the trace says whether anything called it.
    fn refer(&mut self, from: u32, image: usize, unit: u32, kind: Kind) {
        let (to, target) = (self.nodes[image][unit as usize], self.unit(image, unit));
        self.references[from as usize].push(to);
        if kind == Kind::Call || !target.is_traced {
            self.graph.edges.push((from, to));
        }
        // An edit may make a function long enough to trace. The edge then goes, and older traces lack it.
        if kind == Kind::Address && target.is_function && !target.is_traced {
            let fingerprint = &mut self.graph.units[from as usize].1;
            *fingerprint = fingerprint.wrapping_add(xxh3_64(target.name.as_bytes()));
        }
    }

    fn depend(&mut self, from: u32, to: u32) {
        self.references[from as usize].push(to);
        self.graph.edges.push((from, to));
    }

    /// Units that share an id, as a class's several constructors do, become one.
    fn add_units(&mut self, index: usize) {
        let (image, file, namer) = (
            &self.images[index],
            &self.files.list[index],
            Namer::new(self.files, index, &self.images[index]),
        );
        let mut ids = vec![file.id(START_UP), file.id(CASES)];
        ids.par_extend(image.units[ids.len()..].par_iter().map(|unit| namer.id(unit)));
        let mut firsts = FxHashMap::default();
        let firsts = Vec::from_iter(
            ids.iter().enumerate().map(|(place, id)| *firsts.entry(id).or_insert(place)),
        );
        let mut nodes = Vec::new();
        for ((id, first), unit) in ids.into_iter().zip(firsts).zip(&image.units) {
            let node = nodes.get(first).copied().unwrap_or_else(|| self.node(id));
            let fingerprint = &mut self.graph.units[node as usize].1;
            *fingerprint = xxh3_64_with_seed(&unit.fingerprint.to_le_bytes(), *fingerprint);
            // No symbol tells its own alignment.
            let source = if unit.is_function { None } else { namer.source(unit) };
            *fingerprint ^= source.and_then(|it| self.files.alignments.get(&it)).unwrap_or(&0);
            nodes.push(node);
        }
        self.nodes.push(nodes);
        for export in &image.exports {
            self.exporters.entry(&export.name).or_default().push((index, export));
        }
        if !file.is_program {
            self.asked_by_libraries.extend(image.imports.iter().map(String::as_str));
        }
    }

    fn unit(&self, image: usize, unit: u32) -> &'i Unit {
        &self.images[image].units[unit as usize]
    }

    /// The units of other libraries that an import may be bound to, and a hash of the linked ones.
    /// Whichever function it turns out to be, a trace shows; so only data must be looked for everywhere.
    fn providers(&self, importer: usize, name: &str) -> (Vec<(usize, u32)>, u64) {
        let exporters = self.exporters.get(name).into_iter().flatten();
        let others = exporters
            .filter(|(image, _)| *image != importer && !self.files.list[*image].is_program);
        let mut units =
            Vec::from_iter(others.filter_map(|(image, export)| Some((*image, export.unit?))));
        let is_linked = |image: &usize| self.files.list[importer].libraries.contains(image);
        let linked =
            self.exporters.get(name).into_iter().flatten().filter(|(image, _)| is_linked(image));
        let linked = linked.fold(0_u64, |sum, (_, export)| sum.wrapping_add(export.identity));
        // A program's symbols are bound among its own libraries alone.
        let is_open = !self.files.list[importer].is_program;
        units.retain(|&(image, unit)| {
            is_linked(&image) || is_open && !self.unit(image, unit).is_traced
        });
        (units, linked)
    }

    fn add_references(&mut self, index: usize) {
        let image = &self.images[index];
        let namer = Namer::new(self.files, index, image);
        let providers =
            Vec::from_iter(image.imports.iter().map(|name| self.providers(index, name)));
        for (unit, node) in image.units.iter().zip(self.nodes[index].clone()) {
            let mut linked = 0_u64;
            for reference in &unit.references {
                match reference.target {
                    Target::Unit(target)
                        if reference.kind == Kind::Nearby
                            && is_hidden(&namer, unit, self.unit(index, target)) => {}
                    Target::Unit(target) => self.refer(node, index, target, reference.kind),
                    Target::Import(import) => {
                        let (units, hash) = &providers[import as usize];
                        units.iter().for_each(|&(image, unit)| {
                            self.refer(node, image, unit, reference.kind)
                        });
                        linked = linked.wrapping_add(*hash);
                    }
                }
            }
            // A library that drops a symbol, or makes it a name for something else, takes the edge with it.
            let fingerprint = &mut self.graph.units[node as usize].1;
            *fingerprint = fingerprint.wrapping_add(linked);
        }
    }

    fn add_exports(&mut self, index: usize) -> u32 {
        let (image, node) = (&self.images[index], self.node(self.files.list[index].id(EXPORTS)));
        self.mix(node, Vec::from_iter(image.exports.iter().map(|it| (&it.name, it.identity))));
        // Loading it fails if one of these is nowhere to be found.
        self.mix(node, BTreeSet::from_iter(&image.imports));
        for unit in image.exports.iter().filter_map(|export| export.unit) {
            self.refer(node, index, unit, Kind::Address);
        }
        node
    }

    /// Adds what an image's start-up has to do with the other images of its process.
    fn add_start_up(
        &mut self,
        index: usize,
        exports: &[u32],
        loaded: &[BTreeMap<String, Rc<Library>>],
    ) {
        let (file, node) = (&self.files.list[index], self.nodes[index][Image::START_UP]);
        self.mix(node, Vec::from_iter(loaded[index].values().map(|library| library.hash)));
        let process = Vec::from_iter([index].into_iter().chain(file.libraries.iter().copied()));
        let outside: BTreeMap<_, _> = process.iter().flat_map(|&image| &loaded[image]).collect();
        let mut imports = process.iter().flat_map(|&image| &self.images[image].imports);
        let looks_up = outside.values().any(|library| library.looks_up)
            || imports.any(|name| LOOKUPS.contains(&&**name));
        if file.is_program {
            // It may fail to load for want of one of these, whether or not a test would use it.
            let is_defined = |name: &String| {
                self.exporters
                    .get(&**name)
                    .into_iter()
                    .flatten()
                    .any(|(image, _)| process.contains(image))
                    || outside.values().any(|library| library.symbols.contains(name))
            };
            let imports = process.iter().flat_map(|&image| &self.images[image].imports);
            self.mix(node, BTreeSet::from_iter(imports.filter(|name| !is_defined(name))));
        }
        for &image in &process {
            self.depend(node, self.nodes[image][Image::START_UP]);
            if looks_up {
                self.depend(node, exports[image]);
            }
            for export in &self.images[image].exports {
                let mut others =
                    self.exporters[&*export.name].iter().filter(|(other, _)| *other != image);
                let is_twice = others.any(|(other, _)| process.contains(other));
                let is_shared =
                    outside.values().any(|library| library.symbols.contains(&export.name))
                        || self.files.list[image].is_program
                            && self.asked_by_libraries.contains(&*export.name);
                // A new definition can take the place of one that a test used, and change no unit of its trace.
                if !export.is_weak && (is_twice || is_shared) {
                    self.mix(node, (&self.files.list[image].label, &export.name, export.identity));
                }
                // Weak ones that two images have are copies of one source, and the other's has the edges.
                let is_unseen =
                    if export.is_weak { is_shared && !is_twice } else { is_shared || is_twice };
                if let Some(unit) = export.unit.filter(|_| is_unseen) {
                    self.refer(node, image, unit, Kind::Address);
                }
            }
        }
    }

    /// The hash of all that a process could reach in and from an image.
    fn reach(&self, index: usize, exports: u32) -> u64 {
        let mut pending = Vec::from(&self.nodes[index][..=Image::CASES]);
        pending.extend((!self.files.list[index].is_program).then_some(exports));
        let libraries = self.files.list[index].libraries.iter();
        pending.extend(libraries.map(|&library| self.nodes[library][Image::CASES]));
        let (mut seen, mut sum) = (FxHashSet::default(), 0_u64);
        while let Some(node) = pending.pop() {
            if seen.insert(node) {
                let (id, fingerprint) = &self.graph.units[node as usize];
                sum = sum.wrapping_add(xxh3_64_with_seed(id.as_bytes(), *fingerprint));
                pending.extend(&self.references[node as usize]);
            }
        }
        sum
    }
}
