//! All sources, with their imports resolved.

use std::sync::OnceLock;

use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::Source;
use super::names::Starred;
use super::resolver::{Found, Resolver, is_relative};
use crate::hashing::hash;
use crate::javascript::facts::{Outline, Piece, Presence, Request};
use crate::javascript::{Dialect, Project, Settings};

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

pub(super) struct Program<'a> {
    pub sources: &'a [Source<'a>],
    pub settings: &'a Settings,
    /// Whether imports whose names are unused, or only types, are loaded all the same.
    pub keeps_unused: bool,
    pub emits_types: bool,
    /// For each file and each of its requests.
    pub imports: Vec<Vec<Import>>,
    /// Groups of files that import each other, each after those that it imports.
    pub cycles: Vec<Vec<u32>>,
    pub cycle_of: Vec<u32>,
    pub starred: Vec<OnceLock<Starred<'a>>>,
    symbols: Vec<OnceLock<FxHashMap<&'a str, u32>>>,
    numbers: FxHashMap<&'a str, u32>,
    /// Sorted.
    paths: Vec<&'a str>,
    /// The `type` of each folder's package.json.
    package_types: FxHashMap<&'a str, Option<String>>,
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

impl<'a> Program<'a> {
    pub fn new(sources: &'a [Source<'a>], project: &Project<'a>) -> Self {
        let mentions = |option: &str| {
            let is_on = |rest: &str| !rest.trim_start_matches(['"', ':', ' ']).starts_with("false");
            project.manifests.iter().any(|it| it.1.split(option).skip(1).any(is_on))
        };
        let manifests = project.manifests.iter();
        let packages = manifests.filter(|it| it.0.rsplit('/').next() == Some("package.json"));
        let mut paths = project.paths.to_vec();
        paths.sort_unstable();
        let mut program = Self {
            sources,
            settings: project.settings,
            keeps_unused: project.settings.strict_imports
                || mentions("verbatimModuleSyntax")
                || mentions("preserveValueImports"),
            emits_types: project.settings.emits_types || mentions("emitDecoratorMetadata"),
            imports: Vec::new(),
            cycles: Vec::new(),
            cycle_of: vec![0; sources.len()],
            starred: sources.iter().map(|_| OnceLock::new()).collect(),
            symbols: sources.iter().map(|_| OnceLock::new()).collect(),
            numbers: sources.iter().map(|it| it.path).zip(0..).collect(),
            paths,
            package_types: packages.map(|it| (folder_of(&it.0), package_type(&it.1))).collect(),
        };
        let (resolver, mocks) = (Resolver::new(project), mocks(&program.paths));
        let resolve = |source: &Source<'_>| {
            let requests = source.facts.outline.requests.iter();
            requests.map(|it| program.resolve(source.path, it, &resolver, &mocks)).collect()
        };
        program.imports = sources.par_iter().map(resolve).collect();
        program.find_cycles();
        program
    }

    fn resolve(
        &self,
        importer: &str,
        request: &Request,
        resolver: &Resolver<'_>,
        mocks: &FxHashMap<String, Vec<&str>>,
    ) -> Import {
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

    fn find_cycles(&mut self) {
        let mut graph: DiGraph<(), ()> = DiGraph::with_capacity(self.sources.len(), 0);
        self.files().for_each(|_| _ = graph.add_node(()));
        for file in self.files() {
            let targets = self.live_imports(file).flat_map(|it| &it.sources);
            graph.extend_with_edges(targets.map(|&target| (file, target)));
        }
        for (number, cycle) in (0..).zip(kosaraju_scc(&graph)) {
            cycle.iter().for_each(|file| self.cycle_of[file.index()] = number);
            self.cycles.push(cycle.iter().map(|file| file.index() as u32).collect());
        }
    }

    pub fn files(&self) -> std::ops::Range<u32> {
        0..self.sources.len() as u32
    }

    pub fn path(&self, file: u32) -> &'a str {
        self.sources[file as usize].path
    }

    pub fn outline(&self, file: u32) -> &'a Outline {
        &self.sources[file as usize].facts.outline
    }

    pub fn piece(&self, file: u32, piece: u32) -> &'a Piece {
        &self.outline(file).pieces[piece as usize]
    }

    pub fn piece_named(&self, file: u32, symbol: &str) -> Option<u32> {
        let symbols = || self.outline(file).pieces.iter().map(|it| &*it.symbol).zip(0..).collect();
        self.symbols[file as usize].get_or_init(symbols).get(symbol).copied()
    }

    pub fn import(&self, file: u32, request: u32) -> &Import {
        &self.imports[file as usize][request as usize]
    }

    pub fn is_typescript(&self, file: u32) -> bool {
        Dialect::of(self.path(file)) != Some(Dialect::JavaScript)
    }

    /// Whether an import of this file is still there when it runs.
    pub fn survives(&self, file: u32, presence: Presence) -> bool {
        let emitted = self.emits_types && self.outline(file).metadata.is_some();
        presence == Presence::Kept || presence == Presence::Unused && (self.keeps_unused || emitted)
    }

    pub fn live_imports(&self, file: u32) -> impl Iterator<Item = &Import> {
        let requests = self.outline(file).requests.iter().zip(&self.imports[file as usize]);
        requests.filter(move |(request, _)| self.survives(file, request.presence)).map(|it| it.1)
    }

    /// The `type` of the package that a file is in.
    pub fn package_type(&self, file: u32) -> Option<&str> {
        let folders = std::iter::successors(Some(folder_of(self.path(file))), |folder| {
            (!folder.is_empty()).then(|| folder_of(folder))
        });
        folders.into_iter().find_map(|folder| self.package_types.get(folder))?.as_deref()
    }

    /// How the paths start that a computed specifier may stand for. Empty if there is no telling.
    pub fn computed(&self, file: u32, start: &str) -> String {
        joined(self.path(file), start).filter(|_| is_relative(start)).unwrap_or_default()
    }

    pub fn paths_under(&self, start: &str) -> &[&'a str] {
        let rest = &self.paths[self.paths.partition_point(|path| *path < start)..];
        &rest[..rest.partition_point(|path| path.starts_with(start))]
    }

    pub fn number(&self, path: &str) -> Option<u32> {
        self.numbers.get(path).copied()
    }
}
