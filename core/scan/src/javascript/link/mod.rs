//! Joins the facts of all files into units, fingerprints and static edges.
//!
//! A diff of fingerprints must be complete on today's edges alone. So whatever can take an edge
//! away, such as an import that finds another file, is mixed into a fingerprint on its way.

mod disk;
mod loading;
mod names;
mod program;
mod references;
mod resolver;
mod unit;

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::vocabulary::is_inert_file;
use super::{Facts, Project, ids};
use crate::hashing::hash;
use program::Program;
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
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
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
    let program = &Program::new(sources, project);
    let quiet = program.quiet_files();
    let typed = project.settings.checks_types || project.settings.type_tests;
    let ambient: Vec<u32> = program.files().filter(|&it| program.outline(it).ambient).collect();
    let ambient_paths = hash(&ambient.iter().map(|&it| program.path(it)).collect::<Vec<_>>());
    let of_file = |file: u32| {
        let pieces = 0..program.outline(file).pieces.len() as u32;
        let mut units: Vec<Unit<'_>> = pieces.map(|it| program.piece_unit(file, it)).collect();
        program.add_loading(file, &quiet, &mut units);
        units.extend([program.namespace_unit(file), program.code_unit(file)]);
        units.push(program.untraced_unit(file));
        units.extend(typed.then(|| program.types_unit(file, ambient_paths)));
        units
    };
    let mut units: Vec<Unit<'_>> = program.files().into_par_iter().flat_map_iter(of_file).collect();
    if typed {
        let mut unit = Unit::new(Key::Ambient);
        unit.dependencies.extend(ambient.into_iter().map(Key::types));
        units.push(unit);
    }
    assemble(program, units)
}

/// Numbers the units, and adds those that exist only because something depends on them.
fn assemble<'a>(program: &'a Program<'a>, mut units: Vec<Unit<'a>>) -> Linked {
    let mut numbers: FxHashMap<Key<'_>, u32> = units.iter().map(|it| it.key).zip(0..).collect();
    let files = program.files().into_par_iter().map(|file| linked_file(program, file)).collect();
    let mut linked = Linked { files, ..Linked::default() };
    for from in 0..units.len() {
        let mut dependencies = std::mem::take(&mut units[from].dependencies);
        dependencies.sort_unstable();
        dependencies.dedup();
        for key in dependencies {
            let to = *numbers.entry(key).or_insert_with(|| {
                units.push(match key {
                    Key::Export(file, name) => program.export_unit(file, name),
                    other => Unit::new(other),
                });
                units.len() as u32 - 1
            });
            linked.edges.extend((to != from as u32).then_some((from as u32, to)));
        }
    }
    for unit in &units {
        let id = program.id(unit.key);
        match program.locate(unit.key) {
            Some((file, symbol, suffix)) => {
                let symbol = [symbol, suffix].concat();
                linked.files[file as usize].units.push((symbol, unit.fingerprint()));
            }
            None => linked.packages.extend(id.strip_prefix(ids::PACKAGE).map(str::to_owned)),
        }
        linked.ids.push(id);
    }
    linked.files.iter_mut().for_each(|file| file.units.sort_unstable());
    linked.packages = sorted(linked.packages);
    linked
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
        if import.missing || import.files.iter().any(|it| !is_inert_file(it)) {
            computed.push(String::new());
        }
    }
    let [imports, packages, computed] = [imports, packages, computed].map(sorted);
    LinkedFile { units: Vec::new(), imports, packages, computed }
}

/// Spares linking again after most edits. If `new` differs from `old` in nothing that another unit
/// or an edge depends on, this makes the file's `units` what [`link`] would give, and returns true.
pub fn revise(old: &Facts, new: &Facts, units: &mut [(String, u64)]) -> bool {
    if old.outline != new.outline {
        return false;
    }
    let symbols = new.outline.pieces.iter().map(|it| it.symbol.as_str());
    let texts = symbols.zip(old.texts.iter().zip(&new.texts));
    for (symbol, (&before, &after)) in texts.chain([(ids::TYPES, (&old.typed, &new.typed))]) {
        if let Ok(at) = units.binary_search_by(|it| it.0.as_str().cmp(symbol)) {
            units[at].1 = units[at].1.wrapping_sub(before).wrapping_add(after);
        }
    }
    true
}
