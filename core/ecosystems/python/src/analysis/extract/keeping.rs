//! Recognises hand-written caches that are not in a global.
//!
//! The mark of one is a function that tests something and also fills it. A later call then skips
//! the work, so its trace alone would miss the code that produced the value.

use std::collections::BTreeSet;

use crate::analysis::facts::{Function, Keeps};
use crate::analysis::vocabulary;

/// Something that outlives a call, and the attribute of it that is used; "" for its items.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Slot<'a> {
    Parameter(&'a str, &'a str),
    /// A variable of a function further out.
    Closure(&'a str),
    /// A mutable default, or `globals()`.
    Lasting,
}

/// What one `def` tests and fills, among the things that outlive a call.
#[derive(Default)]
pub(super) struct Accesses<'a> {
    pub name: &'a str,
    pub function: Function,
    pub tests: Vec<Slot<'a>>,
    pub fills: Vec<Slot<'a>>,
    /// For a slot that it fills, the attributes that lead from the parameter to the changed object.
    pub paths: Vec<(Slot<'a>, Vec<&'a str>)>,
    /// The methods that it calls on its receiver.
    pub own_calls: Vec<&'a str>,
    /// Whether the function around it hands it out.
    pub escapes: bool,
}

impl<'a> Accesses<'a> {
    /// Takes on what the methods that it calls do to the receiver, since a cache is often split
    /// into a lookup and a store.
    pub fn borrow_from(&self, receiver: &'a str, methods: &[(&Self, &'a str)]) -> Self {
        let (mut tests, mut fills, mut paths) =
            (self.tests.clone(), self.fills.clone(), self.paths.clone());
        for (method, theirs) in methods.iter().filter(|(it, _)| self.own_calls.contains(&it.name)) {
            let renamed = |slot: &Slot<'a>| match *slot {
                Slot::Parameter(name, attribute) if name == *theirs => {
                    Some(Slot::Parameter(receiver, attribute))
                }
                _ => None,
            };
            tests.extend(method.tests.iter().filter_map(renamed));
            fills.extend(method.fills.iter().filter_map(renamed));
            paths.extend(
                method.paths.iter().filter_map(|(slot, path)| Some((renamed(slot)?, path.clone()))),
            );
        }
        let function = Function { branches: self.function.branches, ..Function::default() };
        Self { name: self.name, function, tests, fills, paths, ..Self::default() }
    }

    pub fn keeps(&self, receiver: Option<&str>) -> Option<Keeps> {
        if vocabulary::initialises(self.name) {
            return None;
        }
        // Python calls these only while the value is missing.
        let on_miss = matches!(self.name, "__missing__" | "__getattr__");
        let mut holders = BTreeSet::new();
        for slot in &self.fills {
            match *slot {
                Slot::Lasting => return Some(Keeps::Privately),
                Slot::Closure(_) if self.escapes && self.checks(slot) => {
                    return Some(Keeps::Privately);
                }
                Slot::Parameter(name, _) if on_miss => return Some(Keeps::Hidden(name.to_owned())),
                // The items of an argument are the business of the caller that passes it.
                Slot::Parameter(name, "") if Some(name) != receiver => {}
                Slot::Parameter(name, _) if self.checks(slot) => {
                    let paths = self.paths.iter().filter(|(filled, _)| filled == slot);
                    holders.extend(paths.map(|(_, path)| [&[name], &path[..]].concat().join(".")));
                }
                _ => {}
            }
        }
        (!holders.is_empty()).then(|| Keeps::OnParameter(Vec::from_iter(holders).join(" ")))
    }

    /// Whether it keeps results in a container that it is given.
    pub fn caches_in_argument(&self) -> bool {
        self.fills.iter().any(|slot| matches!(slot, Slot::Parameter(..)) && self.checks(slot))
    }

    fn checks(&self, slot: &Slot<'_>) -> bool {
        self.function.branches && self.tests.contains(slot)
    }

    /// Whether it is the working part of a caching decorator.
    pub fn memoizes(&self) -> bool {
        let stores = self.function.writes_globals || !self.fills.is_empty();
        match self.name {
            "__get__" => stores,
            "__call__" => self.fills.iter().any(|it| self.checks(it)),
            _ => self.function.wraps && self.function.branches && stores,
        }
    }
}
