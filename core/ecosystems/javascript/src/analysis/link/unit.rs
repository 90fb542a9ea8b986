//! A unit while it is being made.

use std::hash::Hash;

use testwake_ecosystem::hashing::hash;

use super::program::{Import, Program};
use crate::analysis::ids;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Key<'a> {
    Piece(u32, u32),
    /// One of the units that every file has, by its symbol.
    Whole(u32, &'static str),
    Export(u32, &'a str),
    Bytes(&'a str),
    Package(&'a str),
    /// The `@types` package of a package.
    Declarations(&'a str),
    Ambient,
}

impl Key<'_> {
    pub fn namespace(file: u32) -> Self {
        Self::Whole(file, ids::NAMESPACE)
    }

    pub fn code(file: u32) -> Self {
        Self::Whole(file, ids::CODE)
    }

    pub fn untraced(file: u32) -> Self {
        Self::Whole(file, ids::UNTRACED)
    }

    pub fn imports(file: u32) -> Self {
        Self::Whole(file, ids::IMPORTS)
    }

    pub fn types(file: u32) -> Self {
        Self::Whole(file, ids::TYPES)
    }
}

/// Its fingerprint is the sum of `context` and `text`, so that a new text needs no linking.
pub(super) struct Unit<'a> {
    pub key: Key<'a>,
    pub text: u64,
    context: u64,
    pub dependencies: Vec<Key<'a>>,
}

impl<'a> Unit<'a> {
    pub fn new(key: Key<'a>) -> Self {
        Self { key, text: 0, context: 0, dependencies: Vec::new() }
    }

    pub fn fingerprint(&self) -> u64 {
        self.context.wrapping_add(self.text)
    }

    /// Makes the fingerprint change when `value` does.
    pub fn mix(&mut self, value: impl Hash) {
        self.context = hash(&(self.context, value));
    }

    pub fn depend(&mut self, key: Key<'a>) {
        self.dependencies.push(key);
    }

    pub fn depend_if(&mut self, condition: bool, key: Key<'a>) {
        self.dependencies.extend(condition.then_some(key));
    }

    /// Depends on the packages and the whole files that an import finds.
    pub fn depend_on_outside(&mut self, import: &'a Import) {
        self.dependencies.extend(import.files.iter().map(|it| Key::Bytes(it)));
        self.dependencies.extend(import.packages.iter().map(|it| Key::Package(it)));
    }
}

impl<'a> Program<'a> {
    /// The file of a unit of a source, and its symbol in two parts.
    pub fn locate(&self, key: Key<'a>) -> Option<(u32, &'a str, &'static str)> {
        match key {
            Key::Piece(file, piece) => Some((file, &self.piece(file, piece).symbol, "")),
            Key::Whole(file, symbol) => Some((file, symbol, "")),
            Key::Export(file, name) => Some((file, name, ids::EXPORT)),
            Key::Bytes(_) | Key::Package(_) | Key::Declarations(_) | Key::Ambient => None,
        }
    }

    /// What tells a unit of a source from all others, in any state of the project.
    pub fn identity(&self, key: Key<'a>) -> impl Hash + use<'a> {
        self.locate(key).map(|(file, symbol, suffix)| (self.path(file), symbol, suffix))
    }

    pub fn id(&self, key: Key<'a>) -> String {
        match (key, self.locate(key)) {
            (_, Some((file, symbol, suffix))) => ids::unit(self.path(file), symbol, suffix),
            (Key::Bytes(path), _) => path.to_owned(),
            (Key::Package(name), _) => [ids::PACKAGE, name].concat(),
            (Key::Declarations(name), _) => {
                [ids::PACKAGE, "@types/", &name.trim_start_matches('@').replace('/', "__")].concat()
            }
            _ => ids::AMBIENT.to_owned(),
        }
    }
}
