//! Lets Python observers see calls without the observed code noticing.
//!
//! A native wrapper adds no frame, so tracebacks and `stacklevel` stay as they were. An observer
//! never sees its own calls, and its errors never reach the observed code.

use std::cell::Cell;
use std::sync::Weak;

use pyo3::exceptions::PyException;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString, PyTuple};

use crate::tracer::Tracer;

thread_local! {
    static OBSERVING: Cell<bool> = const { Cell::new(false) };
}

pub fn is_observing() -> bool {
    OBSERVING.get()
}

/// Runs an observer, unless one is running or tracing has stopped. If it fails, the tracer counts
/// the current scope as untraceable. Only what must end the program, such as Ctrl-C, gets through.
pub fn observe<'py>(
    py: Python<'py>,
    tracer: &Tracer,
    observer: impl FnOnce() -> PyResult<Bound<'py, PyAny>>,
) -> PyResult<Option<Bound<'py, PyAny>>> {
    if !tracer.is_active() || OBSERVING.replace(true) {
        return Ok(None);
    }
    let mute = tracer.watcher.get().and_then(Weak::upgrade).map(|watcher| watcher.mute());
    let result = observer();
    drop(mute);
    OBSERVING.set(false);
    match result {
        Ok(value) => Ok(Some(value)),
        Err(error) => {
            tracer.lose(py, &error);
            if error.is_instance_of::<PyException>(py) { Ok(None) } else { Err(error) }
        }
    }
}

/// Wraps a function. `before` gets its arguments, and may return a function to call after. That
/// gets the result, or `None` if there was an error.
#[pyclass(frozen, weakref, module = "testwake._native")]
pub struct Hook {
    tracer: Py<Tracer>,
    #[pyo3(get, name = "__wrapped__")]
    original: Py<PyAny>,
    before: Py<PyAny>,
    /// `module:name`, if it stands in a module.
    home: Option<String>,
}

#[pymethods]
impl Hook {
    #[new]
    fn new(
        tracer: Py<Tracer>,
        original: Py<PyAny>,
        before: Py<PyAny>,
        home: Option<String>,
    ) -> Self {
        Self { tracer, original, before, home }
    }

    #[pyo3(signature = (*args, **kwargs))]
    fn __call__<'py>(
        &self,
        args: &Bound<'py, PyTuple>,
        kwargs: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (py, tracer) = (args.py(), self.tracer.get());
        let before = || {
            tracer.visit(py);
            self.before.bind(py).call(args, kwargs)
        };
        let after = observe(py, tracer, before)?;
        let result = self.original.bind(py).call(args, kwargs);
        if let Some(after) = after.filter(|it| !it.is_none()) {
            observe(py, tracer, || after.call1((result.as_ref().ok(),)))?;
        }
        result
    }

    fn __getattr__<'py>(&self, name: &Bound<'py, PyString>) -> PyResult<Bound<'py, PyAny>> {
        self.original.bind(name.py()).getattr(name)
    }

    fn __repr__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyString>> {
        self.original.bind(py).repr()
    }

    /// A pickle or a copy of it is whatever its module has under that name, or else the original.
    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        match &self.home {
            Some(home) => {
                (py.import("pkgutil")?.getattr("resolve_name")?, (home,)).into_pyobject(py)
            }
            None => {
                let first = py.import("operator")?.getattr("getitem")?;
                (first, ((self.original.clone_ref(py),), 0)).into_pyobject(py)
            }
        }
    }
}
