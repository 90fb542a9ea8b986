//! The units that stand for loading a module: its effects, its ways to fail, and its names.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::program::{At, Program};
use super::references::{FileLinks, Links};
use super::resolve::{Found, Target, Trail};
use super::state::{Reach, links_of};
use super::units::{Key, Part, Units};
use super::{LinkedFile, Loading};
use crate::analysis::extract::hash;
use crate::analysis::facts::{Binds, Declaration, Escape, Kind, Piece, Root};
use crate::analysis::{ids, vocabulary};

/// For each file, the statements whose effect cannot be pinned on a binding.
pub(super) type Effects = Vec<Vec<At>>;

fn declarations<'a>(program: &Program<'a>, found: &[Found<'a>]) -> Vec<&'a Declaration> {
    let declaration = |found: &Found<'a>| match found.target {
        Target::Piece(at) => match &program.piece(at).kind {
            Kind::Declaration(it) => Some(it),
            _ => None,
        },
        _ => None,
    };
    found.iter().filter_map(declaration).collect()
}

pub(super) fn effects<'a>(
    program: &Program<'a>,
    links: &[FileLinks<'a>],
    reach: &Reach<'a>,
) -> Effects {
    let of_file = |file| {
        let roots = program.pieces(file).flat_map(|(_, piece)| &piece.refs);
        let globals = roots.filter(|it| it.root == Root::Global);
        let used: FxHashSet<&str> =
            globals.filter_map(|it| it.path.split(['.', ' ']).next()).collect();
        let is_effect = |&at: &At| {
            let (piece, own) = (program.piece(at), links_of(links, at));
            match &piece.kind {
                Kind::Body(_) | Kind::Reflected | Kind::Main | Kind::Check => false,
                Kind::Effect => piece.symbol != ids::MODULE,
                _ if vocabulary::is_runner_name(&piece.symbol) => true,
                Kind::Alias(import) => {
                    let for_effect = program.facts(file).imports[*import as usize].binds
                        == Binds::Top
                        && !used.contains(piece.symbol.as_str())
                        && program.table(file).imports[*import as usize].package().is_some();
                    for_effect
                        && own.meanings.iter().all(|it| matches!(it.target, Target::Outside(_)))
                        || declarations(program, &own.meanings).iter().any(|it| it.autouse)
                }
                Kind::Declaration(it) if it.autouse => it.owner.is_none(),
                _ => reach.of(at).escape != Escape::Nowhere && !program.is_test(at),
            }
        };
        program.pieces(file).map(|(at, _)| at).filter(is_effect).collect()
    };
    program.files().map(of_file).collect()
}

/// For each file, whether importing it changes anything beyond its own names.
fn has_effects<'a>(program: &Program<'a>, effects: &Effects, reach: &Reach<'a>) -> Vec<bool> {
    let own = |file: u32| {
        let acts = |(at, piece): (At, &Piece)| match piece.kind {
            Kind::Effect => true,
            Kind::Body(_) | Kind::Reflected | Kind::Main => false,
            Kind::Alias(import) | Kind::Star(import) => installed(program, file, import).is_some(),
            Kind::Class(_) if program.lineages[&at].bases.iter().any(|base| base.file != file) => {
                true
            }
            _ => reach.of(at).bindings.iter().any(|key| key.file != file),
        };
        program.facts(file).error.is_some()
            || !effects[file as usize].is_empty()
            || program.pieces(file).any(acts)
    };
    let mut importers = vec![Vec::new(); program.sources.len()];
    for file in program.files() {
        program.table(file).loads.iter().for_each(|&it| importers[it as usize].push(file));
    }
    let mut effectful = vec![false; program.sources.len()];
    let mut stack: Vec<u32> = program.files().filter(|&file| own(file)).collect();
    while let Some(file) = stack.pop() {
        if !std::mem::replace(&mut effectful[file as usize], true) {
            stack.extend(&importers[file as usize]);
        }
    }
    effectful
}

/// The package that an import runs, if it is not in the project and could do anything.
fn installed<'a>(program: &Program<'a>, file: u32, import: u32) -> Option<&'a str> {
    let imported = &program.table(file).imports[import as usize];
    let runs = program.facts(file).imports[import as usize].runs && imported.modules.is_empty();
    imported.package().filter(|it| runs && !vocabulary::is_self_contained(it))
}

/// Whether an import certainly fails.
fn is_broken(program: &Program<'_>, file: u32, import: u32, links: &Links<'_>) -> bool {
    let imported = &program.table(file).imports[import as usize];
    let mut files = imported.modules.iter().flat_map(|&it| &program.modules.get(it).files);
    let open = files.any(|&it| program.table(it).open || !program.table(it).open_stars.is_empty());
    links.meanings.is_empty() && !open
}

pub(super) fn add_units<'a>(
    program: &Program<'a>,
    links: &[FileLinks<'a>],
    effects: &Effects,
    reach: &Reach<'a>,
    units: &mut Units<'a, '_>,
    files: &mut [LinkedFile],
) {
    let effectful = has_effects(program, effects, reach);
    for file in program.files() {
        let table = program.table(file);
        let [module, top_level, import, namespace] =
            [ids::MODULE, ids::TOP_LEVEL, ids::IMPORT, ids::NAMESPACE]
                .map(|it| Key::plain(file, it));
        for key in [module, top_level, import, namespace] {
            units.mix(key, program.facts(file).opaque_text);
        }
        units.depend(top_level, module);
        units.depend(namespace, module);
        units.depend(import, top_level);
        for &at in &effects[file as usize] {
            let is_set_up = only_sets_up_framework(program, links, reach, at);
            let owner = if is_set_up { Key::plain(file, ids::SET_UP) } else { module };
            units.depend_and_mix(owner, program.key(at));
        }
        files[file as usize].loading = add_shared_effects(program, reach, file, units);
        let mut seen = FxHashSet::from_iter([file]);
        for &loaded in table.loads.iter().filter(|&&it| seen.insert(it)) {
            units.depend_and_mix(import, Key::plain(loaded, ids::IMPORT));
            // A trace can find effects that analysis did not, so the edge is always there.
            if effectful[loaded as usize] {
                units.depend_and_mix(module, Key::plain(loaded, ids::MODULE));
            } else {
                units.depend(module, Key::plain(loaded, ids::MODULE));
            }
        }
        add_statements(program, links, file, units);
        add_names(program, links, file, units);

        let with_parents =
            |it| std::iter::successors(Some(it), |&it| program.modules.parent_package(it));
        let imports = program.imports(file).chain([file]).flat_map(with_parents);
        files[file as usize].imports = paths(program, imports);
        files[file as usize].loads = paths(program, table.loads.iter().copied());
    }
}

fn only_sets_up_framework<'a>(
    program: &Program<'a>,
    links: &[FileLinks<'a>],
    reach: &Reach<'a>,
    at: At,
) -> bool {
    let (piece, escape) = (program.piece(at), reach.of(at).escape);
    let is_contained = match &piece.kind {
        Kind::Effect => links_of(links, at).calls_framework && escape != Escape::Anywhere,
        Kind::Declaration(declaration) if declaration.autouse => false,
        _ => escape == Escape::Frameworks && !vocabulary::is_runner_name(&piece.symbol),
    };
    is_contained && !vocabulary::is_test_file(program.path(at.file))
}

/// pytest imports every test file before it runs any test, so one can change the tests of another.
fn add_shared_effects<'a>(
    program: &Program<'a>,
    reach: &Reach<'a>,
    file: u32,
    units: &mut Units<'a, '_>,
) -> Loading {
    let mut loading = Loading::Private;
    if !vocabulary::is_test_file(program.path(file)) {
        return loading;
    }
    let tests = program.pieces(file).filter(|(_, piece)| piece.name().starts_with("test"));
    let with_tests = FxHashSet::from_iter(tests.filter_map(|(_, piece)| piece.owner()));
    for (at, piece) in program.pieces(file) {
        let is_statement = matches!(piece.kind, Kind::Effect | Kind::Write);
        let is_definition = matches!(piece.kind, Kind::Declaration(_) | Kind::Class(_))
            && !program.is_test(at)
            && !with_tests.contains(piece.owner().unwrap_or(&piece.symbol));
        if !is_statement && !is_definition {
            continue;
        }
        // An unknown object that the file itself made, such as a mock, is its own business.
        let (changes, is_own) = (reach.of(at), |key: &Key<'a>| key.file == file);
        if changes.escape == Escape::Frameworks {
            let set_up = Key::plain(file, ids::SET_UP);
            units.depend_and_mix(set_up, program.key(at));
            units.depend(Key::FRAMEWORKS, set_up);
            loading = loading.max(Loading::ChangesModules);
        } else if is_statement
            && changes.escape == Escape::Anywhere
            && !changes.bindings.iter().any(is_own)
        {
            units.depend_and_mix(Key::plain(file, ids::SHARED_EFFECTS), program.key(at));
            loading = Loading::ChangesProcess;
        } else if !changes.bindings.iter().all(is_own) {
            loading = loading.max(Loading::ChangesModules);
        }
    }
    loading
}

fn paths(program: &Program<'_>, files: impl Iterator<Item = u32>) -> Vec<String> {
    let sorted: BTreeSet<&str> = files.map(|file| program.path(file)).collect();
    sorted.into_iter().map(str::to_owned).collect()
}

fn add_statements<'a>(
    program: &Program<'a>,
    links: &[FileLinks<'a>],
    file: u32,
    units: &mut Units<'a, '_>,
) {
    let (module, top_level) = (Key::plain(file, ids::MODULE), Key::plain(file, ids::TOP_LEVEL));
    let mut packages = Vec::new();
    for (at, piece) in program.pieces(file).filter(|(_, piece)| piece.fallible) {
        let own = links_of(links, at);
        match &piece.kind {
            Kind::Body(_) | Kind::Check => {}
            Kind::Effect if piece.symbol == ids::MODULE => {}
            // Only the existence of what it names can make an import fail.
            Kind::Alias(import) | Kind::Star(import) => {
                let broken = is_broken(program, file, *import, own);
                units.mix(top_level, (piece.text, own.resolution, broken, own.meanings.is_empty()));
                own.edges
                    .iter()
                    .filter(|it| it.is_package())
                    .for_each(|&it| units.depend(top_level, it));
                if broken && piece.guard.is_none() {
                    units.mix(module, piece.text);
                }
                packages.extend(installed(program, file, *import));
            }
            kind => {
                units.depend_and_mix(top_level, program.key(at));
                own.needs.iter().for_each(|&it| units.depend(top_level, it));
                if let Kind::Class(class) = kind {
                    units.mix(top_level, class.test_methods);
                }
            }
        }
    }
    packages.sort_unstable();
    packages.dedup();
    units.mix(module, packages);
}

fn add_names<'a>(
    program: &Program<'a>,
    links: &[FileLinks<'a>],
    file: u32,
    units: &mut Units<'a, '_>,
) {
    let (namespace, table) = (Key::plain(file, ids::NAMESPACE), program.table(file));
    table
        .open_stars
        .iter()
        .for_each(|&piece| units.depend_and_mix(namespace, program.key(At { file, piece })));
    for name in program.names(file) {
        let mut meanings = Vec::new();
        for at in program.named(file, name) {
            units.depend_and_mix(namespace, program.key(at));
            match &program.piece(at).kind {
                Kind::Alias(_) => meanings.extend(&links_of(links, at).meanings),
                Kind::Value(value) if value.fixture => {
                    units.mix(Key { file, symbol: name, part: Part::Fixture }, 0)
                }
                _ => meanings.push(Found { target: Target::Piece(at), within: false }),
            }
        }
        if let Some(stars) = table.starred.get(name) {
            meanings.extend(add_starred(program, Key::plain(file, name), stars, units));
        }
        for fixture in
            declarations(program, &meanings).iter().filter_map(|it| it.fixture.as_deref())
        {
            [name, fixture]
                .iter()
                .for_each(|symbol| units.mix(Key { file, symbol, part: Part::Fixture }, 0));
            units.depend(
                Key { file, symbol: name, part: Part::Fixture },
                Key::plain(file, ids::MODULE),
            );
        }
        let contents = Key { file, symbol: name, part: Part::Contents };
        for found in meanings {
            if let Target::Module(module) = found.target {
                program
                    .namespaces(module)
                    .into_iter()
                    .for_each(|it| units.depend_and_mix(contents, it));
                units.depend(namespace, contents);
            }
        }
    }
}

/// Gives a name that a star import brings a unit of its own, as an explicit import would have.
fn add_starred<'a>(
    program: &Program<'a>,
    key: Key<'a>,
    stars: &[(u32, u32)],
    units: &mut Units<'a, '_>,
) -> Vec<Found<'a>> {
    let (mut trail, mut found) = (Trail::default(), Vec::new());
    program.lookup(key.file, key.symbol, &mut trail, &mut found);
    trail.keys.into_iter().for_each(|it| units.depend(key, it));
    for &(piece, from) in stars {
        units.depend_and_mix(key, program.key(At { file: key.file, piece }));
        if program.facts(from).exports.is_none() {
            units.depend(key, Key::plain(from, "__all__"));
        }
    }
    units.depend_and_mix(Key::plain(key.file, ids::NAMESPACE), key);
    // A star fails on a name in `__all__` that is missing, and can bring tests.
    if found.is_empty() || key.symbol.to_ascii_lowercase().starts_with("test") {
        units.mix(Key::plain(key.file, ids::TOP_LEVEL), key.symbol);
    }
    if vocabulary::is_runner_name(key.symbol)
        || declarations(program, &found).iter().any(|it| it.autouse)
    {
        units.depend_and_mix(Key::plain(key.file, ids::MODULE), key);
    }
    found
}

/// A hook in any `conftest.py` can act on tests in other folders, before a trace has seen it.
/// So can a test file with shared effects.
pub(super) fn hooks(program: &Program<'_>, files: &[LinkedFile]) -> u64 {
    let conftests =
        program.files().filter(|&it| vocabulary::file_name(program.path(it)) == "conftest.py");
    let hooks =
        conftests.flat_map(|file| program.names(file).into_iter().map(move |name| (file, name)));
    let wide =
        hooks.filter(|(_, name)| name.starts_with("pytest_") && !vocabulary::is_local_hook(name));
    let sharing =
        program.files().filter(|&file| files[file as usize].loading == Loading::ChangesProcess);
    let all = wide.chain(sharing.map(|file| (file, ids::SHARED_EFFECTS)));
    hash(&all.map(|(file, name)| (program.path(file), name)).collect::<Vec<_>>())
}
