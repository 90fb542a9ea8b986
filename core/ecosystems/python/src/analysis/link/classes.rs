//! Inheritance: a class's ancestors, the methods that it finds through them, and its subclasses.

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::program::{At, Program};
use super::references::FileLinks;
use super::resolve::{Target, Trail};
use super::units::{Key, Part, Units};
use crate::analysis::facts::{Escape, Kind, Usage};
use crate::analysis::vocabulary;

#[derive(Clone, Default)]
pub(super) struct Lineage {
    pub bases: Vec<At>,
    /// Itself, then all that it inherits from, nearest first.
    pub ancestors: Vec<At>,
    /// The metaclasses that it or an ancestor names.
    pub metaclasses: Vec<At>,
    /// It may descend from an installed package that keeps a record of its subclasses.
    pub escape: Escape,
}

/// The symbol of the unit that stands for the subclasses of every class.
pub(super) const EVERY_CLASS: &str = "<any class>";

impl Program<'_> {
    pub fn trace_lineages(&self) -> FxHashMap<At, Lineage> {
        let classes = |file| self.pieces(file).filter(|(_, it)| matches!(it.kind, Kind::Class(_)));
        let direct: FxHashMap<At, Lineage> = (self.files().into_par_iter())
            .flat_map_iter(|file| {
                classes(file).map(|(class, _)| (class, self.direct_lineage(class)))
            })
            .collect();
        let complete = |(&class, own): (&At, &Lineage)| {
            let mut lineage =
                Lineage { bases: own.bases.clone(), ancestors: vec![class], ..Lineage::default() };
            let mut next = 0;
            while let Some(ancestor) = lineage.ancestors.get(next).map(|it| &direct[it]) {
                next += 1;
                lineage.escape.widen(ancestor.escape);
                lineage.metaclasses.extend(&ancestor.metaclasses);
                for base in &ancestor.bases {
                    if !lineage.ancestors.contains(base) {
                        lineage.ancestors.push(*base);
                    }
                }
            }
            (class, lineage)
        };
        direct.iter().map(complete).collect()
    }

    fn direct_lineage(&self, class: At) -> Lineage {
        let mut lineage = Lineage::default();
        for it in &self.piece(class).refs {
            let list = match it.usage {
                Usage::Subclass => &mut lineage.bases,
                Usage::Metaclass => &mut lineage.metaclasses,
                _ => continue,
            };
            for found in self.resolve(class.file, it.root, &it.path, &mut Trail::default()) {
                match found.target {
                    Target::Piece(at) if matches!(self.piece(at).kind, Kind::Class(_)) => {
                        list.push(at)
                    }
                    Target::Outside(package) if may_keep_records(package) => {
                        lineage.escape.widen(vocabulary::escape_into(package));
                    }
                    _ => {}
                }
            }
        }
        lineage
    }

    /// The declarations that `class.name` could find: the nearest along each line of descent.
    pub fn members(&self, class: At, name: &str) -> Vec<At> {
        let (mut members, mut seen, mut stack) = (Vec::new(), vec![class], vec![class]);
        while let Some(class) = stack.pop() {
            let before = members.len();
            members
                .extend(self.named(class.file, &[&self.piece(class).symbol, ".", name].concat()));
            if members.len() == before {
                for base in &self.lineages[&class].bases {
                    if !seen.contains(base) {
                        seen.push(*base);
                        stack.push(*base);
                    }
                }
            }
        }
        members
    }

    /// The declarations of what calling `class` runs.
    pub fn constructors(&self, class: At) -> Vec<At> {
        let own = ["__new__", "__init__", "__post_init__"].map(|name| self.members(class, name));
        let meta = self.lineages[&class].metaclasses.iter().map(|&it| self.members(it, "__call__"));
        own.into_iter().chain(meta).flatten().collect()
    }

    /// The declarations of what defining `class` runs.
    pub fn definers(&self, class: At) -> Vec<At> {
        let lineage = &self.lineages[&class];
        let hooks = lineage.ancestors[1..].iter().map(|&it| self.members(it, "__init_subclass__"));
        let meta = (lineage.metaclasses.iter()).flat_map(|&it| {
            ["__prepare__", "__new__", "__init__"].map(|name| self.members(it, name))
        });
        hooks.chain(meta).flatten().collect()
    }
}

/// Whether handing a class or function to this top-level module could register it somewhere.
pub(super) fn may_keep_records(package: &str) -> bool {
    package == "atexit"
        || !vocabulary::is_standard_library(package) && !vocabulary::is_self_contained(package)
}

/// Defines each `(subclasses)` unit that something depends on.
pub(super) fn add_subclass_units<'a>(
    program: &Program<'a>,
    links: &[FileLinks<'a>],
    units: &mut Units<'a, '_>,
) {
    let edges = links.iter().flat_map(|file| &file.pieces).flat_map(|piece| &piece.edges);
    let mut wanted: Vec<Key<'a>> =
        edges.filter(|key| key.part == Part::Subclasses).copied().collect();
    wanted.sort_unstable();
    wanted.dedup();
    let mut classes: Vec<_> =
        program.lineages.iter().filter(|(_, it)| !it.bases.is_empty()).collect();
    classes.sort_unstable_by_key(|(class, _)| **class);
    for key in wanted {
        let is_wanted = |&it: &At| {
            key.symbol == EVERY_CLASS || program.key(it) == Key { part: Part::Plain, ..key }
        };
        units.mix(key, 0);
        for (class, _) in classes.iter().filter(|(_, it)| it.ancestors[1..].iter().any(is_wanted)) {
            units.depend_and_mix(key, program.key(**class));
        }
    }
}
