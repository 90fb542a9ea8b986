//! The units that only Python's observations stand for.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};
use testwake_ecosystem::scanning;
use testwake_model::Result;
use testwake_project::paths;

use crate::analysis::{Facts, LinkedFile, ids};

pub(super) type Source = scanning::Source<Facts, LinkedFile>;
pub(super) type Naming<'a> = scanning::Naming<'a, Facts, LinkedFile>;

/// The `conftest.py` files that apply to `file`, whether or not they exist.
pub(super) fn conftests(file: &str) -> impl Iterator<Item = String> {
    paths::folders_of(file).map(|folder| paths::join(folder, "conftest.py"))
}

/// The units that looking up `name` in a module reads.
pub(super) fn binding(naming: &mut Naming<'_>, path: &str, name: &str) -> Result<Vec<u32>> {
    naming.within(path, |source| source.facts.binding(name))
}

/// For each module that was asked for, the `<top level>` units of all that importing it runs.
#[derive(Default)]
pub(super) struct Closures(FxHashMap<String, Rc<FxHashSet<u32>>>);

impl Closures {
    pub fn of(&mut self, naming: &mut Naming<'_>, path: &str) -> Result<Rc<FxHashSet<u32>>> {
        if !self.0.contains_key(path) {
            let (mut loaded, mut stack) = (FxHashSet::default(), vec![path.to_owned()]);
            while let Some(path) = stack.pop() {
                if let Some(source) = naming.source(&path)?
                    && loaded.insert(naming.symbol(&path, ids::TOP_LEVEL))
                {
                    stack.extend(source.links.loads.iter().cloned());
                }
            }
            self.0.insert(path.to_owned(), Rc::new(loaded));
        }
        Ok(self.0[path].clone())
    }
}
