//! Lets an observer see reads of an attribute of a built-in class, which no audit event reports.
#![allow(unsafe_code)]

use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::{PyString, PyType};

use crate::hooks::observe;
use crate::tracer::Tracer;

/// Stands in for a descriptor. `before` gets the object that is read.
#[pyclass(frozen, module = "testwake._native")]
pub struct Attribute {
    tracer: Py<Tracer>,
    original: Py<PyAny>,
    before: Py<PyAny>,
}

#[pymethods]
impl Attribute {
    #[new]
    fn new(tracer: Py<Tracer>, original: Py<PyAny>, before: Py<PyAny>) -> Self {
        Self { tracer, original, before }
    }

    fn __get__(
        &self,
        py: Python<'_>,
        object: Option<&Bound<'_, PyAny>>,
        class: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<Py<PyAny>> {
        if let Some(object) = object {
            observe(py, self.tracer.get(), || self.before.bind(py).call1((object,)))?;
        }
        self.original.call_method1(py, pyo3::intern!(py, "__get__"), (object, class))
    }

    fn __set__(&self, object: &Bound<'_, PyAny>, value: &Bound<'_, PyAny>) -> PyResult<()> {
        let py = object.py();
        self.original.call_method1(py, pyo3::intern!(py, "__set__"), (object, value)).map(drop)
    }

    fn __delete__(&self, object: &Bound<'_, PyAny>) -> PyResult<()> {
        self.original.call_method1(object.py(), "__delete__", (object,)).map(drop)
    }

    fn __getattr__<'py>(&self, name: &Bound<'py, PyString>) -> PyResult<Bound<'py, PyAny>> {
        self.original.bind(name.py()).getattr(name)
    }
}

/// Sets an attribute of a class that does not allow it.
#[pyfunction]
pub fn set_on_class(
    class: &Bound<'_, PyType>,
    name: &Bound<'_, PyString>,
    value: &Bound<'_, PyAny>,
) -> PyResult<()> {
    // `__dict__` is a read-only view, whose one referent is the dictionary itself.
    let view = class.getattr("__dict__")?;
    let names = class.py().import("gc")?.call_method1("get_referents", (view,))?.get_item(0)?;
    // The interpreter's caches borrow the old value, so it must outlive them.
    let old = names.get_item(name)?;
    names.set_item(name, value)?;
    // SAFETY: `class` is a live class, and the GIL is held.
    unsafe { ffi::PyType_Modified(class.as_type_ptr()) };
    drop(old);
    Ok(())
}
