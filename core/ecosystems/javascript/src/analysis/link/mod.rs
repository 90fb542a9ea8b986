//! Joins the facts of all files into units, fingerprints and static edges.
//!
//! A diff of fingerprints must be complete on today's edges alone. So whatever can take an edge
//! away, such as an import that finds another file, is mixed into a fingerprint on its way.

mod disk;
mod index;
mod loading;
mod names;
mod paths;
mod program;
mod reading;
mod references;
mod resolver;
mod revision;
mod unit;

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::{Facts, Project, ids};
pub use index::Index;
use index::number_cycles;
use paths::SeenPaths;
use program::{Program, Tree};
pub(crate) use resolver::{package_name, package_named};
pub use revision::{Earlier, Relinked, relink, revise};
use testwake_ecosystem::hashing::hash;
use unit::{Key, Unit};

pub struct Source<'a> {
    /// Relative to the project's root, with `/`.
    pub path: &'a str,
    pub facts: &'a Facts,
}

#[derive(Default)]
pub struct Linked {
    /// Every unit, and the other files and the packages that units depend on.
    pub ids: Vec<String>,
    /// Dependent and dependency, as indexes into `ids`.
    pub edges: Vec<(u32, u32)>,
    /// One for each source, in order.
    pub files: Vec<LinkedFile>,
    /// The imported packages that are not in the tree, such as `zod` or `@scope/name`, sorted.
    /// Each has the id [`PACKAGE`](super::ids::PACKAGE) and its name.
    pub packages: Vec<String>,
    /// For [`relink`].
    pub index: Index,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct LinkedFile {
    /// Symbols and fingerprints, sorted.
    pub units: Vec<(String, u64)>,
    /// The files of the tree that it is known to import, at once or later, sorted.
    pub imports: Vec<String>,
    /// The packages that it imports, sorted.
    pub packages: Vec<String>,
    /// How the paths start that it may import besides. An empty one stands for any file.
    pub computed: Vec<String>,
}

/// The result depends on the sources, and on every part of `project` but its root.
pub fn link(sources: &[Source<'_>], project: &Project<'_>) -> Linked {
    let paths: Vec<&str> = sources.iter().map(|it| it.path).collect();
    let (tree, facts) = (Tree::new(&paths, project), |file: u32| sources[file as usize].facts);
    let mut program = Program::new(&tree, &facts);
    let mut files = Vec::from_iter(0..sources.len() as u32);
    let imports: Vec<_> = files.par_iter().map(|&it| program.neighbours(it)).collect();
    let imports_unseen = files.iter().map(|&it| program.imports_unseen(it)).collect();
    let ambient_files =
        Vec::from_iter(files.iter().copied().filter(|&it| program.outline(it).ambient));
    let ambient = hash(&Vec::from_iter(ambient_files.iter().map(|&it| program.path(it))));
    let (cycle_of, quiet, paths) =
        (number_cycles(&imports), vec![false; files.len()], SeenPaths::default());
    let mut index =
        Index { imports, cycle_of, quiet, imports_unseen, ambient, ambient_files, paths };
    program.take_cycles(&index);

    files.sort_by_key(|&it| index.cycle_of[it as usize]);
    for &file in &files {
        index.quiet[file as usize] =
            program.is_quiet(file, &index.imports[file as usize], &index.quiet);
    }
    files.sort_unstable();
    let further = Vec::from_iter(program.is_typed().then_some(Key::Ambient));
    let Assembled { linked, .. } = assemble(&program, &index, &files, further);
    let paths = SeenPaths::new(project.paths, &tree.sought);
    Linked { index: Index { paths, ..index }, ..linked }
}

/// The link of some files.
struct Assembled {
    linked: Linked,
    /// The file, symbol and fingerprint of each other file's export that they depend on.
    exports: Vec<(u32, String, u64)>,
}

impl<'a> Program<'a> {
    fn is_typed(&self) -> bool {
        self.tree.settings.checks_types || self.tree.settings.type_tests || self.tree.emits_types
    }

    fn units_of(&'a self, file: u32, index: &Index) -> Vec<Unit<'a>> {
        let pieces = 0..self.outline(file).pieces.len() as u32;
        let mut units: Vec<Unit<'_>> = pieces.map(|it| self.piece_unit(file, it)).collect();
        self.add_loading(file, &index.quiet, &mut units);
        units.extend([self.namespace_unit(file), self.code_unit(file), self.untraced_unit(file)]);
        units.push(self.imports_unit(file));
        units.extend(self.is_typed().then(|| self.types_unit(file, index.ambient)));
        units
    }

    /// A unit that none of the linked files always has. `files` are those.
    fn further_unit(&'a self, key: Key<'a>, files: &[u32]) -> Unit<'a> {
        let mut unit = Unit::new(key);
        match key {
            Key::Export(file, name) => return self.export_unit(file, name),
            Key::Ambient => {
                let ambient = files.iter().copied().filter(|&it| self.outline(it).ambient);
                unit.dependencies.extend(ambient.map(Key::types));
            }
            _ => {}
        }
        unit
    }
}

/// Makes and numbers the units of `files`, which are sorted, the `further` ones, and those that
/// exist only because something depends on them.
fn assemble<'a>(
    program: &'a Program<'a>,
    index: &Index,
    files: &[u32],
    further: Vec<Key<'a>>,
) -> Assembled {
    let mut units: Vec<Unit<'_>> =
        files.par_iter().flat_map_iter(|&it| program.units_of(it, index)).collect();
    units.extend(further.into_iter().map(|key| program.further_unit(key, files)));
    let mut numbers: FxHashMap<Key<'_>, u32> = units.iter().map(|it| it.key).zip(0..).collect();
    let linked_files = files.par_iter().map(|&file| linked_file(program, file)).collect();
    let (mut linked, mut exports) = (Linked { files: linked_files, ..Linked::default() }, vec![]);
    let mut from = 0;
    while let Some(unit) = units.get_mut(from) {
        let mut dependencies = std::mem::take(&mut unit.dependencies);
        dependencies.sort_unstable();
        dependencies.dedup();
        for key in dependencies {
            let to = *numbers.entry(key).or_insert_with(|| {
                units.push(program.further_unit(key, files));
                units.len() as u32 - 1
            });
            linked.edges.extend((to != from as u32).then_some((from as u32, to)));
        }
        from += 1;
    }
    for unit in &units {
        let id = program.id(unit.key);
        match program.locate(unit.key) {
            Some((file, symbol, suffix)) => {
                let (symbol, fingerprint) = ([symbol, suffix].concat(), unit.fingerprint());
                match files.binary_search(&file) {
                    Ok(at) => linked.files[at].units.push((symbol, fingerprint)),
                    Err(_) if suffix == ids::EXPORT => exports.push((file, symbol, fingerprint)),
                    Err(_) => {}
                }
            }
            None => linked.packages.extend(id.strip_prefix(ids::PACKAGE).map(str::to_owned)),
        }
        linked.ids.push(id);
    }
    linked.files.iter_mut().for_each(|file| file.units.sort_unstable());
    linked.packages = sorted(linked.packages);
    Assembled { linked, exports }
}

fn sorted(mut names: Vec<String>) -> Vec<String> {
    names.sort_unstable();
    names.dedup();
    names
}

fn linked_file(program: &Program<'_>, file: u32) -> LinkedFile {
    let (mut imports, mut packages) = (Vec::new(), Vec::new());
    let mut computed = program.computed_starts(file);
    for import in program.live_imports(file) {
        imports.extend(import.sources.iter().map(|&it| program.path(it).to_owned()));
        imports.extend(import.files.iter().cloned());
        packages.extend(import.packages.iter().cloned());
        computed.extend(import.missing.then(String::new));
    }
    let [imports, packages, computed] = [imports, packages, computed].map(sorted);
    LinkedFile { units: Vec::new(), imports, packages, computed }
}
