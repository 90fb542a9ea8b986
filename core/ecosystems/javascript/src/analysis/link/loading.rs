//! What loading a module does, and what could make it fail.

use std::collections::BTreeSet;

use nodejs_built_in_modules::BUILTINS;
use rustc_hash::FxHashSet;
use testwake_ecosystem::hashing::hash;

use super::index::Neighbour;
use super::program::{Program, joined};
use super::reading::Reading;
use super::resolver::is_relative;
use super::unit::{Key, Unit};
use crate::analysis::facts::{Format, Kind, Piece, Presence, Ref, Root, Step, TOP, Value};
use crate::analysis::{is_source, is_test_file};

impl<'a> Program<'a> {
    /// Whether loading a file cannot fail, does nothing, and may happen at any time. Importing
    /// such a file is free. `quiet` must say the same of its `imports`.
    pub fn is_quiet(&'a self, file: u32, imports: &[Neighbour], quiet: &[bool]) -> bool {
        let cycle = self.cycle_of[file as usize];
        let is_quiet = |step: &'a Step| match step {
            Step::Load { .. } => self.is_free(file, step, quiet),
            Step::Run(_) => false,
            Step::Bind { needs, timely, .. } => {
                !timely && needs.iter().all(|it| self.reading(file, it) == Reading::Constant)
            }
        };
        let outline = self.outline(file);
        !imports.iter().any(|it| it.live && self.cycle_of[it.file as usize] == cycle)
            && self.unsure_requests(file).is_empty()
            && self.clashing_stars(file).is_empty()
            && outline.steps[self.movable_steps(file)..]
                .iter()
                .all(|it| !matches!(it, Step::Load { .. }))
            && outline.plain
            && !(self.tree.settings.uses_babel && outline.declares_fields)
            && outline.steps.iter().all(is_quiet)
    }

    /// The specifiers that could fail a module's loading, though no code that runs then has them.
    fn unsure_requests(&self, file: u32) -> BTreeSet<&'a str> {
        let requests = self.outline(file).requests.iter().zip(self.imports(file));
        let unsure = requests.filter(|(request, import)| {
            self.tree.settings.resolves_early
                && self.survives(file, request.presence)
                && (import.missing || !import.packages.is_empty())
        });
        unsure.map(|it| it.0.specifier.as_str()).collect()
    }

    /// The sources beside a file whose names differ from its own only after the first dot.
    fn variants(&self, file: u32) -> Vec<&'a str> {
        let path = self.path(file);
        let name = path.rfind('/').map_or(0, |slash| slash + 1);
        let stem = path[name..].find('.').map_or(path, |dot| &path[..=name + dot]);
        let beside = self.paths_under(stem).iter().copied();
        beside.filter(|it| is_source(it) && !is_test_file(it)).collect()
    }

    /// Whether a load may come, go or move with no consequence.
    fn is_free(&self, file: u32, step: &'a Step, quiet: &[bool]) -> bool {
        let Step::Load { request, presence, names, attributes } = step else { return false };
        let (import, strict) = (self.import(file, *request), self.tree.settings.strict_imports);
        if !self.survives(file, *presence) {
            return true;
        }
        if *attributes != 0 || !self.doubtful_names(file, *request, names).is_empty() {
            return false;
        }
        let specifier = &self.outline(file).requests[*request as usize].specifier;
        let &[source] = &import.sources[..] else {
            // Every supported Node has these.
            return import.builtin && BUILTINS.contains(&specifier.trim_start_matches("node:"));
        };
        // The runner can load a neighbour of the same kind, if it is named in the plainest way.
        let kind = |file: u32| {
            (self.path(file).rsplit('.').next(), self.outline(file).format, self.package_type(file))
        };
        let (path, spelled) = (self.path(source), joined(self.path(file), specifier));
        let stem = path.rsplit_once('.').filter(|_| !strict).map(|it| it.0);
        quiet[source as usize]
            && !import.mocked
            && kind(source) == kind(file)
            && is_relative(specifier)
            && spelled.is_some_and(|it| it == path || Some(it.as_str()) == stem)
    }

    /// The number of steps up to and including the first that may need what a later import brings.
    /// That step may load a module that imports this one in turn, or use an import that a compiler
    /// does not hoist.
    fn movable_steps(&self, file: u32) -> usize {
        let (outline, cycle) = (self.outline(file), self.cycle_of[file as usize]);
        let leads_back =
            |&it: &u32| self.cycle_of[it as usize] == cycle || self.loads_unseen[it as usize];
        let is_import = |need: &Ref| matches!(need.path.root, Root::Request(_));
        let needs_imports = |step: &Step| match step {
            Step::Load { request, presence, .. } => {
                let import = self.import(file, *request);
                self.survives(file, *presence)
                    && (import.is_unseen() || import.sources.iter().any(leads_back))
            }
            Step::Run(_) => outline.format == Format::Module,
            Step::Bind { needs, .. } => {
                outline.format == Format::Module && needs.iter().any(is_import)
            }
        };
        outline.steps.iter().position(needs_imports).map_or(outline.steps.len(), |at| at + 1)
    }

    /// The imported names that may not be there, with how many things each stands for.
    fn doubtful_names(
        &self,
        file: u32,
        request: u32,
        names: &'a [String],
    ) -> Vec<(&'a str, usize)> {
        let (import, strict) = (self.import(file, request), self.tree.settings.strict_imports);
        // Without the strictness of Node, TypeScript may import a type as if it were a value.
        if !strict && (self.is_typescript(file) || import.sources.is_empty()) {
            return Vec::new();
        }
        let count = |name: &'a str| {
            let counts = import.sources.iter().map(|&source| match self.outline(source).format {
                Format::Module => self.export(source, name).0.len(),
                // Node finds the names of CommonJS by a guess at its text.
                _ if strict && name != "default" => 2 + self.export(source, name).0.len(),
                _ => 1,
            });
            let mut counts = counts.chain(import.sources.is_empty().then_some(0));
            counts.find(|&count| count != 1).map(|count| (name, count))
        };
        let mut doubtful: Vec<_> = names.iter().filter_map(|name| count(name)).collect();
        doubtful.retain(|it| !(import.builtin && it.0 == "default"));
        doubtful.sort_unstable();
        doubtful
    }

    /// The unit of all that [`Self::add_loading`] takes to be safe because of what another module
    /// holds. A mock of that module may hold anything, and its factory runs when it is imported.
    pub fn imports_unit(&'a self, file: u32) -> Unit<'a> {
        let (outline, mut unit) = (self.outline(file), Unit::new(Key::imports(file)));
        let origin = |root: Root| match root {
            Root::Request(request) => Some(hash(&self.import(file, request).identity)),
            Root::Piece(piece) => {
                let Piece { symbol, kind, .. } = self.piece(file, piece);
                matches!(kind, Kind::Binding { value: Value::Alias(_), .. }).then(|| hash(symbol))
            }
            Root::Exports => None,
        };
        for step in &outline.steps {
            match step {
                Step::Load { request, presence, names, .. } if self.survives(file, *presence) => {
                    unit.mix(self.import(file, *request).identity);
                    unit.mix(self.tree.settings.strict_imports.then_some(names));
                }
                Step::Bind { needs, .. } => {
                    for Ref { path, usage } in needs {
                        origin(path.root).inspect(|it| unit.mix((it, &path.members, usage)));
                    }
                }
                Step::Load { .. } | Step::Run(_) => {}
            }
        }
        // Another module may read, while it loads, what this one passes on.
        for (name, path) in &outline.exports {
            origin(path.root).inspect(|it| unit.mix((name, it, &path.members)));
        }
        unit
    }

    /// Completes the units of a file's pieces, whose first is that of the module.
    pub fn add_loading(&'a self, file: u32, quiet: &[bool], units: &mut [Unit<'a>]) {
        let outline = self.outline(file);
        let Some((module, bindings)) = units.split_first_mut() else { return };
        module.mix((outline.pragmas, outline.format, self.package_type(file)));
        module.mix(outline.metadata.filter(|_| self.tree.emits_types));
        module.mix(self.tree.settings.uses_babel && outline.declares_fields);
        module.mix((self.unsure_requests(file), self.clashing_stars(file)));
        module.mix(self.tree.settings.own_resolver.then(|| self.variants(file)));
        module.depend_if(
            self.tree.settings.checks_types && self.is_typescript(file),
            Key::types(file),
        );
        module.depend_if(outline.format == Format::Open, Key::namespace(file));
        // A binding must be set before the effects that use it, so it changes when it passes one.
        let mut effects = 0_u32;
        let movable = self.movable_steps(file);
        // What bindings have read so far. Not every compiler hoists an import above its uses.
        let mut read = FxHashSet::default();
        for (at, step) in outline.steps.iter().enumerate() {
            match step {
                Step::Load { presence, .. } if !self.survives(file, *presence) => {}
                &Step::Load { request, .. } if at < movable && self.is_free(file, step, quiet) => {
                    let sources = self.import(file, request).sources.iter();
                    module.dependencies.extend(sources.map(|&it| Key::Piece(it, TOP)));
                }
                Step::Load { request, names, attributes, presence } => {
                    self.load(file, *request, module);
                    // Where an unused import may survive, a compiler may still drop it.
                    module.mix(*presence == Presence::Kept);
                    module.mix((attributes, self.doubtful_names(file, *request, names)));
                    module.mix(read.contains(&Root::Request(*request)));
                    effects += 1;
                }
                &Step::Run(piece) => {
                    module.mix(&self.piece(file, piece).symbol);
                    module.depend(Key::Piece(file, piece));
                    effects += 1;
                }
                Step::Bind { piece, needs, .. } => {
                    let binding = self.piece(file, *piece);
                    read.extend(needs.iter().map(|it| it.path.root));
                    for need in needs.iter().filter(|it| self.reading(file, it) == Reading::Risky) {
                        module.mix((need.usage, &need.path.members));
                        self.follow(file, &need.path, module);
                        effects += 1;
                    }
                    let hoisted = Value::Function { hoisted: true };
                    if !matches!(&binding.kind, Kind::Binding { value, .. } if *value == hoisted) {
                        bindings[*piece as usize - 1].mix(effects);
                    }
                }
            }
        }
    }
}
