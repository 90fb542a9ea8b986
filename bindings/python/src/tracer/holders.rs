//! Remembers which scope first used each object that a function keeps results on.

use pyo3::prelude::*;
use pyo3::types::PyWeakrefReference;
use rustc_hash::FxHashMap;

pub struct Holder {
    /// `None` for an object that allows no weak reference. A later object of its type at its
    /// address is then taken for it, which can only select more.
    reference: Option<Py<PyWeakrefReference>>,
    class: usize,
    first_scope: u32,
    /// The functions that keep results on it and are not called again.
    kept: Vec<u32>,
}

impl Holder {
    /// This can run the garbage collector, so no lock may be held.
    pub fn new(object: &Bound<'_, PyAny>, first_scope: u32) -> Self {
        let reference = PyWeakrefReference::new(object).ok().map(Bound::unbind);
        Self { reference, class: object.get_type_ptr() as usize, first_scope, kept: Vec::new() }
    }

    fn is_alive(&self, py: Python<'_>) -> bool {
        self.reference.as_ref().is_none_or(|it| it.bind(py).upgrade().is_some())
    }
}

#[derive(Default)]
pub struct Holders {
    by_address: FxHashMap<usize, Holder>,
    /// How many there were after the last purge.
    settled: usize,
}

impl Holders {
    /// The scope that first used `object`, unless it is new.
    pub fn first_scope(&self, object: &Bound<'_, PyAny>) -> Option<u32> {
        let known = self.by_address.get(&(object.as_ptr() as usize))?;
        let same = known.is_alive(object.py()) && known.class == object.get_type_ptr() as usize;
        same.then_some(known.first_scope)
    }

    pub fn add(&mut self, object: &Bound<'_, PyAny>, holder: Holder) {
        if self.by_address.len() > 2 * self.settled + 1024 {
            self.by_address.retain(|_, it| it.is_alive(object.py()));
            self.settled = self.by_address.len();
        }
        self.by_address.insert(object.as_ptr() as usize, holder);
    }

    pub fn keep(&mut self, object: &Bound<'_, PyAny>, function: u32) {
        let holder = self.by_address.get_mut(&(object.as_ptr() as usize));
        if let Some(holder) = holder.filter(|it| !it.kept.contains(&function)) {
            holder.kept.push(function);
        }
    }

    /// Each function with a result on a live object, and that object's first scope.
    pub fn survivors(&self, py: Python<'_>) -> Vec<(u32, u32)> {
        let alive = self.by_address.values().filter(|it| !it.kept.is_empty() && it.is_alive(py));
        alive.flat_map(|it| it.kept.iter().map(|&function| (function, it.first_scope))).collect()
    }
}
