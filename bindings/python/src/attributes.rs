//! Lets an observer see reads of an attribute of a built-in class, which no audit event reports.
#![allow(unsafe_code)]

use std::ffi::c_void;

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

/// Wraps `attribute` as the `__dict__` of all classes. `inspect.getattr_static` refuses to look into
/// a class unless that is a descriptor of the interpreter's own kind.
#[pyfunction]
pub fn names_descriptor(attribute: Bound<'_, Attribute>) -> PyResult<Bound<'_, PyAny>> {
    unsafe extern "C" fn get(
        class: *mut ffi::PyObject,
        attribute: *mut c_void,
    ) -> *mut ffi::PyObject {
        // SAFETY: the interpreter calls this with the GIL, a class, and the closure from below.
        let (py, class, attribute) = unsafe {
            let py = Python::assume_attached();
            let attribute = Borrowed::from_ptr(py, attribute.cast()).cast_unchecked::<Attribute>();
            (py, Borrowed::from_ptr(py, class), attribute)
        };
        let names = attribute.get().__get__(py, Some(&class), None);
        names.map_err(|error| error.restore(py)).map_or(std::ptr::null_mut(), Py::into_ptr)
    }

    let py = attribute.py();
    // The descriptor owns neither, and may outlive its place in `type`.
    let definition = Box::leak(Box::new(ffi::PyGetSetDef {
        name: c"__dict__".as_ptr(),
        get: Some(get),
        set: None,
        doc: std::ptr::null(),
        closure: attribute.into_ptr().cast(),
    }));
    // SAFETY: the GIL is held, the definition lasts for ever, and the result is owned.
    unsafe {
        let descriptor = ffi::PyDescr_NewGetSet(&raw mut ffi::PyType_Type, definition);
        Bound::from_owned_ptr_or_err(py, descriptor)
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
