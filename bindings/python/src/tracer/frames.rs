//! The interpreter's frames, objects and profile hook. Two functions here are outside the limited API, so
//! they are found at run time, and each has a slower way round.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_int, c_void};
use std::sync::LazyLock;

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};
use pyo3::{ffi, intern};

use super::Tracer;

type GetVariable =
    unsafe extern "C" fn(*mut ffi::PyObject, *mut ffi::PyObject) -> *mut ffi::PyObject;
type Profiler = unsafe extern "C" fn(
    *mut ffi::PyObject,
    *mut ffi::PyObject,
    c_int,
    *mut ffi::PyObject,
) -> c_int;
type SetProfile = unsafe extern "C" fn(Option<Profiler>, *mut ffi::PyObject);

const CALL: c_int = 0;
const RETURN: c_int = 3;

#[cfg(unix)]
fn symbol(name: &CStr) -> *mut c_void {
    // SAFETY: `name` ends with a NUL.
    unsafe { libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()) }
}

#[cfg(not(unix))]
fn symbol(_: &CStr) -> *mut c_void {
    std::ptr::null_mut()
}

// SAFETY: these are the functions' signatures in every CPython that has them, and NULL is `None`.
static GET_VARIABLE: LazyLock<Option<GetVariable>> =
    LazyLock::new(|| unsafe { std::mem::transmute(symbol(c"PyFrame_GetVar")) });
static SET_PROFILE: LazyLock<Option<SetProfile>> =
    LazyLock::new(|| unsafe { std::mem::transmute(symbol(c"PyEval_SetProfile")) });

/// The frame of the Python code that is running.
pub fn current(py: Python<'_>) -> Option<Bound<'_, PyAny>> {
    // SAFETY: the GIL is held, and the result is a borrowed frame or NULL.
    unsafe { Bound::from_borrowed_ptr_or_opt(py, ffi::PyEval_GetFrame().cast()) }
}

/// A local variable of a frame, if it is bound.
pub fn variable<'py>(
    frame: &Bound<'py, PyAny>,
    name: &Bound<'py, PyString>,
) -> Option<Bound<'py, PyAny>> {
    let py = frame.py();
    match *GET_VARIABLE {
        // SAFETY: `frame` came from `current` or from the profile hook, and the result is owned.
        Some(get) => {
            unsafe { Bound::from_owned_ptr_or_err(py, get(frame.as_ptr(), name.as_ptr())) }.ok()
        }
        None => frame.getattr(intern!(py, "f_locals")).and_then(|it| it.get_item(name)).ok(),
    }
}

/// An entry of an object's own `__dict__`, read without running any of its class's code.
pub fn attribute<'py>(
    object: &Bound<'py, PyAny>,
    name: &Bound<'py, PyString>,
) -> Option<Bound<'py, PyAny>> {
    // SAFETY: the GIL is held, and the result is owned.
    let own = unsafe {
        Bound::from_owned_ptr_or_err(
            object.py(),
            ffi::PyObject_GenericGetDict(object.as_ptr(), std::ptr::null_mut()),
        )
    };
    own.ok()?.cast::<PyDict>().ok()?.get_item(name).ok()?
}

pub fn references(object: &Bound<'_, PyAny>) -> isize {
    // SAFETY: `object` is alive.
    unsafe { ffi::Py_REFCNT(object.as_ptr()) }
}

/// Makes `tracer` this thread's profiler.
pub fn set_profile(tracer: &Bound<'_, Tracer>) -> PyResult<()> {
    match *SET_PROFILE {
        // SAFETY: the GIL is held, and the interpreter keeps a reference to `tracer`.
        Some(set) => unsafe { set(Some(profile), tracer.as_ptr()) },
        None => _ = tracer.py().import("sys")?.call_method1("setprofile", (tracer,))?,
    }
    Ok(())
}

pub fn has_native_profile() -> bool {
    SET_PROFILE.is_some()
}

unsafe extern "C" fn profile(
    tracer: *mut ffi::PyObject,
    frame: *mut ffi::PyObject,
    event: c_int,
    _: *mut ffi::PyObject,
) -> c_int {
    if event != CALL && event != RETURN {
        return 0;
    }
    // SAFETY: the interpreter calls this with the GIL, the object from `set_profile` and a frame.
    let (py, tracer, frame, code) = unsafe {
        let py = Python::assume_attached();
        let code = Bound::from_owned_ptr(py, ffi::PyFrame_GetCode(frame.cast()).cast());
        (
            py,
            Borrowed::from_ptr(py, tracer).cast_unchecked::<Tracer>(),
            Borrowed::from_ptr(py, frame),
            code,
        )
    };
    if event == RETURN {
        tracer.get().leave_code(&code);
    } else if let Err(error) = tracer.get().enter_code(&code, Some(&frame)) {
        error.restore(py);
        return -1;
    }
    0
}
