//! The arguments of a call that a cache is likely to go by. None of the project's code runs.

use std::hash::BuildHasher;
use std::sync::OnceLock;

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyFunction, PyString, PyTuple, PyType};
use rustc_hash::FxBuildHasher;

use super::frames;

/// A longer string is content, and no name.
const MAX_NAME_LENGTH: usize = 1024;
/// How many items of `*args`, `**kwargs` or a tuple count.
const MAX_ITEMS: usize = 8;

const CO_VARARGS: u32 = 0x4;
const CO_VARKEYWORDS: u32 = 0x8;

#[derive(Default)]
pub struct Keys {
    /// Its plain values, classes and wrapped functions, and their combination. A new one makes a call
    /// a first call.
    pub names: Vec<u64>,
    /// The object that it is called on. There are too many of those to record a first call for each,
    /// so only files, and code that has never run, are credited to it.
    pub receiver: Option<u64>,
}

pub struct Parameters {
    /// Those of the function, then the variables of its closure.
    names: Vec<Py<PyString>>,
    count: usize,
    /// Whether its first argument stands for a function, as a decorator's instance does.
    is_wrapper: bool,
}

impl Parameters {
    pub fn of(code: &Bound<'_, PyAny>) -> PyResult<Self> {
        let number = |name| code.getattr(name)?.extract::<u32>();
        let names = |name| code.getattr(name)?.extract::<Vec<Py<PyString>>>();
        let packed = (number("co_flags")? & (CO_VARARGS | CO_VARKEYWORDS)).count_ones();
        let count = (number("co_argcount")? + number("co_kwonlyargcount")? + packed) as usize;
        let own = names("co_varnames")?.into_iter().take(count);
        let name: String = code.getattr("co_name")?.extract()?;
        Ok(Self {
            names: own.chain(names("co_freevars")?).collect(),
            count,
            is_wrapper: name == "__call__" || name == "__get__",
        })
    }

    pub fn keys(&self, frame: &Bound<'_, PyAny>) -> Keys {
        let mut keys = Keys::default();
        frames::variables(frame, &self.names, |index, value| {
            if index >= self.count {
                let code = value
                    .cast_exact::<PyFunction>()
                    .ok()
                    .and_then(|function| function.getattr(intern!(frame.py(), "__code__")).ok());
                keys.names.extend(code.map(|code| identity(&code)));
            } else if let Ok(items) = value.cast_exact::<PyTuple>() {
                items.iter().take(MAX_ITEMS).for_each(|item| _ = keys.add(&item));
            } else if keys.add(value) {
            } else if index == 0 && self.is_wrapper {
                keys.names.push(identity(value));
            } else if index == 0 {
                keys.receiver = Some(identity(value));
            } else if let Ok(items) = value.cast_exact::<PyDict>()
                && index + 1 == self.count
            {
                items.iter().take(MAX_ITEMS).for_each(|(_, item)| _ = keys.add(&item));
            }
        });
        if keys.names.len() > 1 {
            keys.names.push(FxBuildHasher.hash_one(&keys.names));
        }
        keys
    }
}

fn identity(object: &Bound<'_, PyAny>) -> u64 {
    object.as_ptr() as u64
}

/// The standard library's classes whose instances are plain values.
pub struct ValueClasses {
    /// Only these exactly, since a subclass's `__hash__` could be the project's code.
    pub hashed: Vec<Py<PyType>>,
    /// The class of enumerations.
    pub enumeration: Py<PyType>,
}

pub static VALUE_CLASSES: OnceLock<ValueClasses> = OnceLock::new();

impl Keys {
    /// Returns whether the value is of a kind that counts.
    fn add(&mut self, value: &Bound<'_, PyAny>) -> bool {
        let (class, known) = (value.get_type(), VALUE_CLASSES.get());
        if let Ok(text) = value.cast::<PyString>() {
            self.names.extend(frames::text_hash(text, MAX_NAME_LENGTH));
        } else if value.is_instance_of::<PyType>()
            || known.is_some_and(|known| frames::is_instance(&class, &known.enumeration))
        {
            self.names.push(identity(value));
        } else if known.is_some_and(|known| known.hashed.iter().any(|other| class.is(other))) {
            self.names.extend(value.hash().ok().map(|hash| FxBuildHasher.hash_one((hash, 1))));
        } else {
            return false;
        }
        true
    }
}
