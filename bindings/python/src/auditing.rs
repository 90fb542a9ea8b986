//! Passes audit events on to Python observers.
//!
//! Nearly all events are of no interest, and the observers raise most of them. A native hook lets those
//! go for a fraction of what the interpreter spends on calling one from `sys.addaudithook`.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_char, c_int, c_void};

use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};

use crate::hooks::{is_observing, observe};
use crate::tracer::{Tracer, symbol};

type NativeHook = unsafe extern "C" fn(*const c_char, *mut ffi::PyObject, *mut c_void) -> c_int;
type AddHook = unsafe extern "C" fn(NativeHook, *mut c_void) -> c_int;

/// An audit hook that passes on only the events that have an observer.
#[pyclass(frozen, module = "testwake._native")]
pub struct Auditor {
    tracer: Py<Tracer>,
    observers: Py<PyDict>,
}

/// A native hook hears every interpreter of the process, and may touch only its own one's objects.
struct Listening {
    auditor: Py<Auditor>,
    interpreter: *mut ffi::PyInterpreterState,
}

#[pymethods]
impl Auditor {
    #[new]
    fn new(tracer: Py<Tracer>, observers: Py<PyDict>) -> Self {
        Self { tracer, observers }
    }

    /// Becomes an audit hook, for good.
    fn listen(this: &Bound<'_, Self>) -> PyResult<()> {
        let py = this.py();
        // SAFETY: this is the function's signature, which is outside the limited API. NULL is `None`.
        let add: Option<AddHook> = unsafe { std::mem::transmute(symbol(c"PySys_AddAuditHook")) };
        let Some(add) = add else {
            return py
                .import("sys")?
                .call_method1("addaudithook", (this.getattr("hear")?,))
                .map(drop);
        };
        // SAFETY: the GIL is held, and what the hook is given is never freed.
        let status = unsafe {
            let (auditor, interpreter) = (this.clone().unbind(), ffi::PyInterpreterState_Get());
            add(hear, Box::into_raw(Box::new(Listening { auditor, interpreter })).cast())
        };
        if status == 0 { Ok(()) } else { Err(PyErr::fetch(py)) }
    }

    fn hear(&self, event: &str, args: &Bound<'_, PyTuple>) -> PyResult<()> {
        let (py, tracer) = (args.py(), self.tracer.get());
        let observers = self.observers.bind(py);
        let observer = match event {
            _ if observers.is_empty() => None,
            // Reading a frame's code is such an event too, so these go by the attribute's name.
            "object.__getattr__" => observers.get_item(args.get_item(1)?)?,
            _ => observers.get_item(event)?,
        };
        if let Some(observer) = observer {
            observe(py, tracer, || {
                tracer.visit(py);
                observer.call1(args)
            })?;
        }
        Ok(())
    }
}

unsafe extern "C" fn hear(
    event: *const c_char,
    args: *mut ffi::PyObject,
    listening: *mut c_void,
) -> c_int {
    if is_observing() {
        return 0;
    }
    // SAFETY: the interpreter calls this with its GIL, a C string, a tuple and what `listen` gave it.
    let (py, event, args, auditor) = unsafe {
        let (listening, event) = (&*listening.cast::<Listening>(), CStr::from_ptr(event));
        // Some of the interpreter's own events come when it is all but gone.
        if event.to_bytes().starts_with(b"cpython.")
            || ffi::PyInterpreterState_Get() != listening.interpreter
        {
            return 0;
        }
        let py = Python::assume_attached();
        let args = Borrowed::from_ptr(py, args).cast_unchecked::<PyTuple>();
        (py, event.to_string_lossy(), args, listening.auditor.get())
    };
    auditor.hear(&event, &args).map_err(|error| error.restore(py)).map_or(-1, |()| 0)
}
