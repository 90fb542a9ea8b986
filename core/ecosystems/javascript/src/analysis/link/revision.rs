//! Links again only the files that some edits can affect.
//!
//! Of other files, a file's units depend on four things: their [`Interface`], whether they are
//! quiet, whether they load unseen code, and which of them share a cycle. An edit that changes a
//! cycle needs a whole link.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};

use super::index::{Index, Interface, Neighbour, number_cycles};
use super::program::{Program, Tree};
use super::unit::Key;
use super::{Assembled, LinkedFile, assemble};
use crate::analysis::{Facts, Project, ids};

/// With more files to link than this, linking all and keeping the result soon costs less.
const MAX_FILES: usize = 256;

/// An earlier link. Sources are numbered as they are now.
pub trait Earlier: Sync {
    /// Whether the source has been added since. It then has no units, and no facts to ask for.
    fn lacks(&self, file: u32) -> bool;
    fn facts(&self, file: u32) -> &Facts;
    fn units(&self, file: u32) -> &[(String, u64)];
}

/// How a new link would differ from the earlier one, except that a unit which exists only while
/// something depends on it is not taken away.
pub struct Relinked {
    pub index: Index,
    /// The files that were linked again.
    pub files: BTreeMap<u32, LinkedFile>,
    /// The units of other files that those depend on, and that may be new.
    pub exports: Vec<(u32, String, u64)>,
    /// The ids of dependent and dependency.
    pub added: Vec<(String, String)>,
    pub removed: Vec<(String, String)>,
    /// Those that the files import.
    pub packages: Vec<String>,
}

/// If `new` differs from `old` in nothing that another unit or an edge depends on, this makes the
/// file's `units` what [`link`](super::link) would give, and returns true.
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

/// `sources` and `project` are those of the earlier link, which left `index`, and may also have new
/// files that it would not have noticed. New sources are among the `edits`. `None` if those need a
/// whole link.
pub fn relink(
    sources: &[&str],
    project: &Project<'_>,
    index: &Index,
    earlier: &dyn Earlier,
    edits: &BTreeMap<u32, &Facts>,
) -> Option<Relinked> {
    let (added, edited): (Vec<u32>, Vec<u32>) = edits.keys().partition(|&&it| earlier.lacks(it));
    let outlines =
        || edited.iter().map(|&it| (it, &earlier.facts(it).outline, &edits[&it].outline));
    if edits.len() > MAX_FILES
        || outlines().any(|(_, old, new)| old.ambient != new.ambient)
        || added.iter().any(|file| edits[file].outline.ambient)
    {
        return None;
    }
    let index = &index.with_room_for(&added);
    let tree = Tree::new(sources, project);
    let old_facts = |file| earlier.facts(file);
    let new_facts = |file| edits.get(&file).copied().unwrap_or_else(|| earlier.facts(file));
    let mut program = Program::new(&tree, &new_facts);

    let mut next = index.clone();
    for &file in edits.keys() {
        next.imports[file as usize] = program.neighbours(file);
        next.imports_unseen[file as usize] = program.imports_unseen(file);
    }
    if next.imports != index.imports {
        next.cycle_of = number_cycles(&next.imports);
        same_cycles(&index.cycle_of, &next.cycle_of).then_some(())?;
    }
    program.take_cycles(&next);
    let mut before = Program::new(&tree, &old_facts);
    before.take_cycles(index);

    let mut files: BTreeSet<u32> = edits.keys().copied().collect();
    let differs =
        |file: u32| before.loads_unseen[file as usize] != program.loads_unseen[file as usize];
    let importing =
        (0..).zip(&next.imports).filter(|(_, its)| its.iter().any(|it| differs(it.file)));
    files.extend(importing.map(|it| it.0));
    let reshaped = outlines().filter(|it| Interface::of(it.1).hash != Interface::of(it.2).hash);
    add_readers(&next.imports, reshaped.map(|it| it.0).collect(), &mut files)?;
    settle_quiet(&program, &mut next, &mut files)?;

    let files = Vec::from_iter(files);
    let exported = files.iter().flat_map(|&file| {
        let is_export = |symbol: &&str| before.piece_named(file, symbol).is_none();
        let symbols = earlier.units(file).iter().map(|it| it.0.as_str()).filter(is_export);
        let names = symbols.filter_map(|it| it.strip_suffix(ids::EXPORT));
        names.map(|name| Key::Export(file, name)).collect::<Vec<_>>()
    });
    let old_files = Vec::from_iter(files.iter().copied().filter(|&file| !earlier.lacks(file)));
    let old = assemble(&before, index, &old_files, Vec::new());
    let new = assemble(&program, &next, &files, exported.collect());
    let (old_edges, new_edges) = (named_edges(&old), named_edges(&new));
    let only_in = |these: &BTreeSet<(&str, &str)>, others| {
        these.difference(others).map(|it| (it.0.to_owned(), it.1.to_owned())).collect()
    };
    let (added, removed) = (only_in(&new_edges, &old_edges), only_in(&old_edges, &new_edges));
    let Assembled { linked, exports } = new;
    let (files, packages) = (files.into_iter().zip(linked.files).collect(), linked.packages);
    Some(Relinked { index: next, files, exports, added, removed, packages })
}

fn named_edges(Assembled { linked, .. }: &Assembled) -> BTreeSet<(&str, &str)> {
    let id = |number: u32| linked.ids[number as usize].as_str();
    linked.edges.iter().map(|&(from, to)| (id(from), id(to))).collect()
}

fn same_cycles(old: &[u32], new: &[u32]) -> bool {
    let mut renumbered = FxHashMap::default();
    old.iter().max() == new.iter().max()
        && old.iter().zip(new).all(|(old, new)| *renumbered.entry(old).or_insert(new) == new)
}

fn importers(imports: &[Vec<Neighbour>], of: u32) -> impl Iterator<Item = (u32, Neighbour)> {
    let all = (0..).zip(imports).flat_map(|(file, its)| its.iter().map(move |&it| (file, it)));
    all.filter(move |it| it.1.file == of)
}

/// Adds the files from which a name can be followed into one of `reshaped`.
fn add_readers(
    imports: &[Vec<Neighbour>],
    mut reshaped: Vec<u32>,
    files: &mut BTreeSet<u32>,
) -> Option<()> {
    let mut seen: FxHashSet<u32> = reshaped.iter().copied().collect();
    while let Some(file) = reshaped.pop() {
        for (importer, import) in importers(imports, file) {
            files.insert(importer);
            reshaped.extend((import.passed_on && seen.insert(importer)).then_some(importer));
        }
        (files.len() <= MAX_FILES).then_some(())?;
    }
    Some(())
}

/// Decides again which of `files` are quiet, and adds the importers of those that changed.
fn settle_quiet<'a>(
    program: &'a Program<'a>,
    index: &mut Index,
    files: &mut BTreeSet<u32>,
) -> Option<()> {
    let Index { imports, cycle_of, quiet, .. } = index;
    let in_order = |file: u32| (cycle_of[file as usize], file);
    let mut waiting: BTreeSet<_> = files.iter().map(|&it| in_order(it)).collect();
    while let Some((_, file)) = waiting.pop_first() {
        let now = program.is_quiet(file, &imports[file as usize], quiet);
        if std::mem::replace(&mut quiet[file as usize], now) != now {
            for (importer, _) in importers(imports, file) {
                files.insert(importer);
                waiting.insert(in_order(importer));
            }
        }
        (files.len() <= MAX_FILES).then_some(())?;
    }
    Some(())
}
