//! All sources, with their imports resolved.

use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;
use testwake_ecosystem::hashing::hash;

use super::names::Starred;
use super::paths::Sought;
use super::resolver::{Found, Resolver, is_relative};
use crate::analysis::facts::{Outline, Piece, Presence, Request};
use crate::analysis::{Facts, Project, Settings, is_inert_file, is_typescript};

/// What one request of one file stands for.
#[derive(Default)]
pub(super) struct Import {
    pub sources: Vec<u32>,
    /// Files that count by their bytes.
    pub files: Vec<String>,
    pub packages: Vec<String>,
    /// Whether it is one of Node's modules, with no mock in the project.
    pub builtin: bool,
    pub missing: bool,
    /// Whether a `__mocks__` folder has a stand-in for it.
    pub mocked: bool,
    /// Changes when the specifier does, or what it finds.
    pub identity: u64,
}

impl Import {
    /// Whether it may be code whose imports are unknown, such as a component.
    pub fn is_unseen(&self) -> bool {
        self.missing || self.files.iter().any(|path| !is_inert_file(path))
    }
}

/// What holds of the project whatever its sources say.
pub(super) struct Tree<'a> {
    pub settings: &'a Settings,
    /// Whether imports whose names are unused, or only types, are loaded all the same.
    keeps_unused: bool,
    pub emits_types: bool,
    sources: &'a [&'a str],
    numbers: FxHashMap<&'a str, u32>,
    /// Sorted.
    paths: Vec<&'a str>,
    /// The `type` of each folder's package.json.
    package_types: FxHashMap<&'a str, Option<String>>,
    resolver: Resolver<'a>,
    mocks: FxHashMap<String, Vec<&'a str>>,
    pub sought: Arc<Sought>,
}

/// It looks at a source only when something asks about that one.
pub(super) struct Program<'a> {
    pub tree: &'a Tree<'a>,
    facts: &'a (dyn Fn(u32) -> &'a Facts + Sync),
    pub cycle_of: Vec<u32>,
    /// Whether loading each source may load code out of sight, which could import any other.
    pub loads_unseen: Vec<bool>,
    known: Vec<OnceLock<Box<Known<'a>>>>,
}

/// What has been worked out of one source.
pub(super) struct Known<'a> {
    facts: &'a Facts,
    /// For each of its requests.
    imports: OnceLock<Vec<Import>>,
    pub starred: OnceLock<Starred<'a>>,
    symbols: OnceLock<FxHashMap<&'a str, u32>>,
}

fn folder_of(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |it| it.0)
}

fn without_extension(path: &str) -> &str {
    path.rsplit_once('.').filter(|it| !it.1.contains('/')).map_or(path, |it| it.0)
}

/// The path that a relative specifier spells, keeping a final `/`. `None` outside the root.
pub(super) fn joined(importer: &str, specifier: &str) -> Option<String> {
    let mut names: Vec<&str> = importer.split('/').collect();
    names.pop();
    for name in specifier.split('/') {
        match name {
            "." => {}
            ".." => drop(names.pop()?),
            name => names.push(name),
        }
    }
    Some(names.join("/"))
}

/// The files in `__mocks__` folders, by the package or the path that each stands in for.
fn mocks<'a>(paths: &[&'a str]) -> FxHashMap<String, Vec<&'a str>> {
    let mut mocks: FxHashMap<String, Vec<&str>> = FxHashMap::default();
    for &path in paths {
        if let Some((folder, name)) = without_extension(path).rsplit_once("__mocks__/") {
            let name = name.strip_suffix("/index").unwrap_or(name);
            mocks.entry(name.to_owned()).or_default().push(path);
            mocks.entry(format!("/{folder}{name}")).or_default().push(path);
        }
    }
    mocks
}

fn package_type(text: &str) -> Option<String> {
    match serde_json::from_str::<serde_json::Value>(text.trim_start_matches('\u{feff}')) {
        Ok(manifest) => manifest.get("type").map(ToString::to_string),
        Err(_) => Some("invalid".to_owned()),
    }
}

impl<'a> Tree<'a> {
    pub fn new(sources: &'a [&'a str], project: &Project<'a>) -> Self {
        let mentions = |option: &str| {
            let is_on = |rest: &str| !rest.trim_start_matches(['"', ':', ' ']).starts_with("false");
            project.manifests.iter().any(|it| it.1.split(option).skip(1).any(is_on))
        };
        let manifests = project.manifests.iter();
        let packages = manifests.filter(|it| it.0.rsplit('/').next() == Some("package.json"));
        let mut paths = project.paths.to_vec();
        paths.sort_unstable();
        let sought = Arc::<Sought>::default();
        Self {
            sources,
            settings: project.settings,
            keeps_unused: project.settings.strict_imports
                || mentions("verbatimModuleSyntax")
                || mentions("preserveValueImports"),
            emits_types: project.settings.emits_types || mentions("emitDecoratorMetadata"),
            numbers: sources.iter().copied().zip(0..).collect(),
            package_types: packages.map(|it| (folder_of(&it.0), package_type(&it.1))).collect(),
            resolver: Resolver::new(project, sought.clone()),
            mocks: mocks(&paths),
            paths,
            sought,
        }
    }

    fn resolve(&self, importer: &str, request: &Request) -> Import {
        let Self { resolver, mocks, .. } = self;
        // With a query, such as Vite's `?raw`, a source is data too.
        let (specifier, query) = match request.specifier.split_once('?') {
            Some((specifier, _)) => (specifier, true),
            None => (request.specifier.as_str(), false),
        };
        let found = resolver.resolve(importer, specifier);
        let (mut import, mut mocked) = (Import::default(), Vec::new());
        mocked.extend(mocks.get(specifier.strip_prefix("node:").unwrap_or(specifier)));
        for it in &found {
            match it {
                Found::File(path) => {
                    if !mocks.is_empty() {
                        let name = without_extension(path);
                        mocked.extend(mocks.get(&format!("/{name}")));
                    }
                    let source = self.numbers.get(path.as_str());
                    import.sources.extend(source);
                    import.files.extend((query || source.is_none()).then(|| path.clone()));
                }
                Found::Package(name) => import.packages.push(name.clone()),
                Found::Builtin => import.builtin = found.len() == 1 && mocked.is_empty(),
                Found::Missing => import.missing = true,
            }
        }
        import.mocked = !mocked.is_empty();
        Import { identity: hash(&(&request.specifier, found, mocked)), ..import }
    }
}

impl<'a> Program<'a> {
    pub fn new(tree: &'a Tree<'a>, facts: &'a (dyn Fn(u32) -> &'a Facts + Sync)) -> Self {
        let known = tree.sources.iter().map(|_| OnceLock::new()).collect();
        Self { tree, facts, cycle_of: Vec::new(), loads_unseen: Vec::new(), known }
    }

    pub fn known(&self, file: u32) -> &Known<'a> {
        self.known[file as usize].get_or_init(|| {
            let (imports, starred, symbols) = Default::default();
            Box::new(Known { facts: (self.facts)(file), imports, starred, symbols })
        })
    }

    pub fn path(&self, file: u32) -> &'a str {
        self.tree.sources[file as usize]
    }

    pub fn facts(&self, file: u32) -> &'a Facts {
        self.known(file).facts
    }

    pub fn outline(&self, file: u32) -> &'a Outline {
        &self.facts(file).outline
    }

    /// One for each of its requests.
    pub fn imports(&self, file: u32) -> &[Import] {
        let requests = self.outline(file).requests.iter();
        let resolve = || requests.map(|it| self.tree.resolve(self.path(file), it)).collect();
        self.known(file).imports.get_or_init(resolve)
    }

    pub fn piece(&self, file: u32, piece: u32) -> &'a Piece {
        &self.outline(file).pieces[piece as usize]
    }

    pub fn piece_named(&self, file: u32, symbol: &str) -> Option<u32> {
        let symbols = || self.outline(file).pieces.iter().map(|it| &*it.symbol).zip(0..).collect();
        self.known(file).symbols.get_or_init(symbols).get(symbol).copied()
    }

    pub fn import(&self, file: u32, request: u32) -> &Import {
        &self.imports(file)[request as usize]
    }

    pub fn is_typescript(&self, file: u32) -> bool {
        is_typescript(self.path(file))
    }

    /// Whether an import of this file is still there when it runs.
    pub fn survives(&self, file: u32, presence: Presence) -> bool {
        let emitted = self.tree.emits_types && self.outline(file).metadata.is_some();
        presence == Presence::Kept
            || presence == Presence::Unused && (self.tree.keeps_unused || emitted)
    }

    pub fn live_imports(&self, file: u32) -> impl Iterator<Item = &Import> {
        let requests = self.outline(file).requests.iter().zip(self.imports(file));
        requests.filter(move |(request, _)| self.survives(file, request.presence)).map(|it| it.1)
    }

    /// The `type` of the package that a file is in.
    pub fn package_type(&self, file: u32) -> Option<&str> {
        let folders = std::iter::successors(Some(folder_of(self.path(file))), |folder| {
            (!folder.is_empty()).then(|| folder_of(folder))
        });
        folders.into_iter().find_map(|folder| self.tree.package_types.get(folder))?.as_deref()
    }

    /// How the paths start that a computed specifier may stand for. Empty if there is no telling.
    pub fn computed(&self, file: u32, start: &str) -> String {
        let start = start.split(['?', '#']).next().unwrap_or(start);
        joined(self.path(file), start).filter(|_| is_relative(start)).unwrap_or_default()
    }

    pub fn paths_under(&self, start: &str) -> &[&'a str] {
        self.tree.sought.note_start(start);
        let paths = &self.tree.paths;
        let rest = &paths[paths.partition_point(|path| *path < start)..];
        &rest[..rest.partition_point(|path| path.starts_with(start))]
    }

    pub fn number(&self, path: &str) -> Option<u32> {
        self.tree.numbers.get(path).copied()
    }
}
