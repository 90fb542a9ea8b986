//! Follows a dotted name through aliases, re-exports, star imports, packages and classes.

use super::program::{At, Program};
use super::units::{Key, Part};
use crate::analysis::facts::{Binds, Kind, Root, Usage};
use crate::analysis::ids;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Target<'a> {
    /// A function's declaration, a class or a value.
    Piece(At),
    Module(u32),
    /// Something in this top-level module, which is not in the project.
    Outside(&'a str),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Found<'a> {
    pub target: Target<'a>,
    /// Whether the name goes on, into attributes of the target that analysis cannot follow.
    pub within: bool,
}

/// The way that a lookup took.
#[derive(Default)]
pub(super) struct Trail<'a> {
    /// Every binding that it read, and every name that it found absent.
    pub keys: Vec<Key<'a>>,
    /// The files of the modules that it entered other than through a binding.
    pub modules: Vec<u32>,
    /// Those of them that it took for an attribute of their package, without importing them.
    pub implicit: Vec<u32>,
    /// The module-level `__getattr__` functions that it fell back on.
    pub fallbacks: Vec<At>,
    /// The lookups in progress, against import cycles.
    open: Vec<(u32, &'a str)>,
}

const MAX_HOPS: usize = 64;

fn exactly(target: Target<'_>) -> Found<'_> {
    Found { target, within: false }
}

impl<'a> Program<'a> {
    /// What a reference in `file` may mean. `Root::Class` and `Root::Instance` mean nothing here.
    pub fn resolve(
        &self,
        file: u32,
        root: Root,
        path: &'a str,
        trail: &mut Trail<'a>,
    ) -> Vec<Found<'a>> {
        let mut names = path.split('.').filter(|name| !name.is_empty()).peekable();
        let mut found = Vec::new();
        match root {
            Root::Global => self.lookup(file, names.next().unwrap_or_default(), trail, &mut found),
            Root::Import(import) => self.import(file, import, trail, &mut found),
            Root::Text => {
                let tops = self.modules.top_level(file, names.next().unwrap_or_default());
                found.extend(tops.into_iter().map(|top| exactly(Target::Module(top))));
            }
            Root::Class | Root::Instance => {}
        }
        while let Some(name) = names.next() {
            for it in std::mem::take(&mut found) {
                match it.target {
                    Target::Module(module) => {
                        let before = trail.modules.len();
                        self.attribute(module, name, names.peek().is_some(), trail, &mut found);
                        trail.implicit.extend_from_slice(&trail.modules[before..]);
                    }
                    Target::Piece(class) if !it.within && self.lineages.contains_key(&class) => {
                        let methods = self.members(class, name);
                        found.push(Found { within: true, ..it });
                        trail.keys.extend(methods.iter().map(|&method| self.key(method)));
                        found.extend(methods.into_iter().map(|it| exactly(Target::Piece(it))));
                    }
                    _ => found.push(Found { within: true, ..it }),
                }
            }
        }
        found
    }

    /// What an import statement binds.
    pub fn import(
        &self,
        file: u32,
        import: u32,
        trail: &mut Trail<'a>,
        found: &mut Vec<Found<'a>>,
    ) {
        let imported = &self.table(file).imports[import as usize];
        let binds = &self.facts(file).imports[import as usize].binds;
        if let Some(top) =
            imported.top.filter(|_| imported.modules.is_empty() || imported.package().is_none())
        {
            found.push(exactly(Target::Outside(top)));
        }
        match binds {
            Binds::Top => found.extend(imported.tops.iter().map(|&it| exactly(Target::Module(it)))),
            Binds::Module => {
                found.extend(imported.modules.iter().map(|&it| exactly(Target::Module(it))))
            }
            Binds::Member(name) => {
                imported
                    .modules
                    .iter()
                    .for_each(|&it| self.attribute(it, name, false, trail, found));
            }
        }
    }

    /// `module.name`. A binding hides a submodule, unless the name goes on.
    fn attribute(
        &self,
        module: u32,
        name: &'a str,
        goes_on: bool,
        trail: &mut Trail<'a>,
        found: &mut Vec<Found<'a>>,
    ) {
        let (module, before) = (self.modules.get(module), found.len());
        for &file in &module.files {
            if matches!(name, "__dict__" | "__dir__") {
                trail.keys.push(Key::plain(file, ids::NAMESPACE));
            }
            self.lookup(file, name, trail, found);
        }
        let child = module.children.get(name).filter(|_| goes_on || found.len() == before);
        if let Some(&child) = child {
            trail.modules.extend(&self.modules.get(child).files);
            found.push(exactly(Target::Module(child)));
        } else if found.len() == before {
            let hooks = module.files.iter().flat_map(|&file| self.named(file, "__getattr__"));
            trail.fallbacks.extend(hooks);
        }
    }

    /// A name among the globals of `file`.
    pub fn lookup(
        &self,
        file: u32,
        name: &'a str,
        trail: &mut Trail<'a>,
        found: &mut Vec<Found<'a>>,
    ) {
        if trail.open.contains(&(file, name)) || trail.open.len() > MAX_HOPS {
            return;
        }
        trail.open.push((file, name));
        let (table, before) = (self.table(file), trail.keys.len());
        for at in self.named(file, name) {
            trail.keys.push(self.key(at));
            // The binding's own fingerprint covers the modules that it leads through.
            let entered = (trail.modules.len(), trail.implicit.len());
            self.follow(at, trail, found);
            trail.modules.truncate(entered.0);
            trail.implicit.truncate(entered.1);
        }
        if let Some(stars) = table.starred.get(name) {
            trail.keys.push(Key::plain(file, name));
            for &(_, from) in stars {
                self.attribute(self.modules.of_file[from as usize], name, false, trail, found);
            }
        }
        if trail.keys.len() == before {
            trail.keys.push(Key { file, symbol: name, part: Part::Plain });
            trail.keys.extend(table.open_stars.iter().map(|&piece| self.key(At { file, piece })));
            if self.facts(file).error.is_some() {
                trail.keys.push(Key::plain(file, ids::MODULE));
            }
        }
        trail.open.pop();
    }

    fn follow(&self, at: At, trail: &mut Trail<'a>, found: &mut Vec<Found<'a>>) {
        let piece = self.piece(at);
        match &piece.kind {
            Kind::Alias(import) => self.import(at.file, *import, trail, found),
            Kind::Value(value) if value.renames => {
                let before = found.len();
                for it in piece.refs.iter().filter(|it| it.usage == Usage::Name) {
                    found.extend(self.resolve(at.file, it.root, &it.path, trail));
                }
                if found.len() == before {
                    found.push(exactly(Target::Piece(at)));
                }
            }
            _ => found.push(exactly(Target::Piece(at))),
        }
    }
}
