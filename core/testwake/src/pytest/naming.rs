//! The units that only Python's observations stand for.

use std::rc::Rc;

use rustc_hash::FxHashSet;
use testwake_scan::python::{Facts, LinkedFile, ids};

use crate::{Result, paths, traced};

pub(super) type Source = traced::Source<Facts, LinkedFile>;
pub(super) type Naming<'a> = traced::Naming<'a, Facts, LinkedFile>;

/// The `conftest.py` files that apply to `file`, present or not.
pub(super) fn conftests(file: &str) -> impl Iterator<Item = String> {
    paths::folders_of(file).map(|folder| paths::join(folder, "conftest.py"))
}

impl Naming<'_> {
    pub fn binding(&mut self, path: &str, name: &str) -> Result<Vec<u32>> {
        self.within(path, |source| source.facts.binding(name))
    }

    /// The `<top level>` units of all that importing `path` runs.
    pub fn closure(&mut self, path: &str) -> Result<Rc<FxHashSet<u32>>> {
        if !self.closures.contains_key(path) {
            let (mut loaded, mut stack) = (FxHashSet::default(), vec![path.to_owned()]);
            while let Some(path) = stack.pop() {
                if let Some(source) = self.source(&path)?
                    && loaded.insert(self.symbol(&path, ids::TOP_LEVEL))
                {
                    stack.extend(source.links.loads.iter().cloned());
                }
            }
            self.closures.insert(path.to_owned(), Rc::new(loaded));
        }
        Ok(self.closures[path].clone())
    }
}
