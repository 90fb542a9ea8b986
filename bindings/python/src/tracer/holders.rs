//! Remembers which scope first used each object that a function keeps results on.

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PySet, PyString, PyWeakrefReference};
use rustc_hash::FxHashMap;

use super::frames;

/// A parameter's name, and attributes below it.
pub type Path = Vec<Py<PyString>>;

/// Whether `object` is a plain container, and if so whether it is empty.
fn emptiness(object: &Bound<'_, PyAny>) -> Option<bool> {
    let dict = || object.cast_exact::<PyDict>().ok().map(|it| it.is_empty());
    let list = || object.cast_exact::<PyList>().ok().map(|it| it.is_empty());
    dict().or_else(list).or_else(|| object.cast_exact::<PySet>().ok().map(|it| it.is_empty()))
}

/// The objects along a path that another test could share, as far as instance attributes lead.
/// None of the project's code runs.
pub fn along<'py>(frame: &Bound<'py, PyAny>, path: &Path) -> Vec<Bound<'py, PyAny>> {
    let py = frame.py();
    let mut objects = Vec::from_iter(frames::variable(frame, path[0].bind(py)));
    for name in &path[1..] {
        let Some(next) = objects.last().and_then(|it| frames::attribute(it, name.bind(py))) else {
            // A property or the class leads on, as `request.app` does, and any test may share that.
            let class = objects.last().map(Bound::get_type);
            let is_slot = |found: Bound<'py, PyAny>| {
                found.get_type().name().is_ok_and(|name| name == "member_descriptor")
            };
            let found = class.and_then(|class| frames::class_attribute(&class, name.bind(py)));
            objects.extend(found.is_some_and(|found| !is_slot(found)).then(|| frames::code(frame)));
            break;
        };
        // What only its owner and this function hold is shared no further than its owner is.
        if frames::references(&next) <= 2 && emptiness(&next).is_some() || next.is_none() {
            break;
        }
        objects.push(next);
    }
    objects
}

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
        // An empty container holds no result, and is often a new one at an old address.
        (same && emptiness(object) != Some(true)).then_some(known.first_scope)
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
