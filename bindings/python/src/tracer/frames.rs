//! The interpreter's frames, objects and profile hook. Three functions here are outside the limited API, so
//! they are found at run time, and each has a slower way round.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_int, c_void};
use std::sync::LazyLock;

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString, PyType};
use pyo3::{ffi, intern};

use super::Tracer;
use super::calls::Exit;

type GetVariable =
    unsafe extern "C" fn(*mut ffi::PyObject, *mut ffi::PyObject) -> *mut ffi::PyObject;
type GetInstruction = unsafe extern "C" fn(*mut ffi::PyObject) -> c_int;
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
pub fn symbol(name: &CStr) -> *mut c_void {
    // SAFETY: `name` ends with a NUL.
    unsafe { libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()) }
}

#[cfg(not(unix))]
pub fn symbol(_: &CStr) -> *mut c_void {
    std::ptr::null_mut()
}

// SAFETY: these are the functions' signatures in every CPython that has them, and NULL is `None`.
static GET_VARIABLE: LazyLock<Option<GetVariable>> =
    LazyLock::new(|| unsafe { std::mem::transmute(symbol(c"PyFrame_GetVar")) });
static GET_INSTRUCTION: LazyLock<Option<GetInstruction>> =
    LazyLock::new(|| unsafe { std::mem::transmute(symbol(c"PyFrame_GetLasti")) });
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

/// Calls `each` with the index and the value of those of a frame's variables that are bound.
pub fn variables<'py>(
    frame: &Bound<'py, PyAny>,
    names: &[Py<PyString>],
    mut each: impl FnMut(usize, &Bound<'py, PyAny>),
) {
    let py = frame.py();
    let is_slow = GET_VARIABLE.is_none() && !names.is_empty();
    let locals = is_slow.then(|| frame.getattr(intern!(py, "f_locals")).ok()).flatten();
    for (index, name) in names.iter().enumerate() {
        let value = match locals.as_ref().map(|locals| locals.cast_exact::<PyDict>()) {
            Some(locals) => locals.ok().and_then(|locals| locals.get_item(name).ok()?),
            None => variable(frame, name.bind(py)),
        };
        value.into_iter().for_each(|value| each(index, &value));
    }
}

/// The offset of the instruction that a frame is at.
pub fn instruction(frame: &Bound<'_, PyAny>) -> i32 {
    match *GET_INSTRUCTION {
        // SAFETY: `frame` is a frame, and the GIL is held.
        Some(get) => unsafe { get(frame.as_ptr()) },
        None => (frame.getattr(intern!(frame.py(), "f_lasti")).and_then(|offset| offset.extract()))
            .unwrap_or_default(),
    }
}

pub fn caller<'py>(frame: &Bound<'py, PyAny>) -> Option<Bound<'py, PyAny>> {
    frame.getattr(intern!(frame.py(), "f_back")).ok().filter(|caller| !caller.is_none())
}

pub fn code<'py>(frame: &Bound<'py, PyAny>) -> Bound<'py, PyAny> {
    // SAFETY: `frame` is a frame, and the result is owned and never NULL.
    unsafe { Bound::from_owned_ptr(frame.py(), ffi::PyFrame_GetCode(frame.as_ptr().cast()).cast()) }
}

/// The hash of a string of at most `limit` characters, whatever a subclass has overridden.
pub fn text_hash(text: &Bound<'_, PyString>, limit: usize) -> Option<u64> {
    // SAFETY: `text` is a string, and `str` has this slot, which cannot fail.
    unsafe {
        let hash: ffi::hashfunc =
            std::mem::transmute(ffi::PyType_GetSlot(&raw mut ffi::PyUnicode_Type, ffi::Py_tp_hash));
        (ffi::PyUnicode_GetLength(text.as_ptr()) as usize <= limit)
            .then(|| hash(text.as_ptr()) as u64)
    }
}

/// `isinstance`, without any hook of a metaclass.
pub fn is_instance(object: &Bound<'_, PyAny>, class: &Py<PyType>) -> bool {
    // SAFETY: both are alive, and `class` is a class.
    unsafe { ffi::PyObject_TypeCheck(object.as_ptr(), class.as_ptr().cast()) != 0 }
}

/// How a frame is being left. The profile hook has one event for all three ways.
pub fn exit_of(frame: &Bound<'_, PyAny>, is_raising: bool, can_yield: bool) -> Exit {
    // Its number in 3.10 and 3.11, the versions that use the hook.
    const RETURN_VALUE: u8 = 83;
    let opcode = || -> PyResult<u8> {
        code(frame).getattr(intern!(frame.py(), "co_code"))?.get_item(instruction(frame))?.extract()
    };
    if is_raising {
        Exit::Raise
    } else if can_yield && opcode().is_ok_and(|opcode| opcode != RETURN_VALUE) {
        Exit::Yield
    } else {
        Exit::Return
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

/// The same for a class, which also has those of its bases.
pub fn class_attribute<'py>(
    class: &Bound<'py, PyType>,
    name: &Bound<'py, PyString>,
) -> Option<Bound<'py, PyAny>> {
    let names = |base: Bound<'py, PyAny>| base.getattr(intern!(class.py(), "__dict__")).ok();
    class.mro().into_iter().filter_map(names).find_map(|names| names.get_item(name).ok())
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
    result: *mut ffi::PyObject,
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
        let exit = |can_yield| exit_of(&frame, result.is_null(), can_yield);
        tracer.get().leave_code(&code, Some(&frame), exit);
    } else if let Err(error) = tracer.get().enter_code(&code, Some(&frame)) {
        error.restore(py);
        return -1;
    }
    0
}
