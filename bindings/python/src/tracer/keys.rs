//! The arguments of a call that a cache is likely to go by. None of the project's code runs.

use std::hash::BuildHasher;
use std::sync::atomic::{AtomicUsize, Ordering};

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyFunction, PyInt, PyString, PyTuple, PyType};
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
    /// Strings, paths, classes and wrapped functions, and their combination. A new one makes a call
    /// a first call.
    pub names: Vec<u64>,
    /// The object that it is called on, and its numbers. There are too many of those to record a first
    /// call for each, so only files are credited to them.
    pub others: [Option<u64>; 2],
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
                keys.others[0] = Some(identity(value));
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

/// The address of the class of `pathlib`'s paths. A subclass could run the project's code.
pub static PATH_CLASS: AtomicUsize = AtomicUsize::new(0);

fn is_path(value: &Bound<'_, PyAny>) -> bool {
    value.get_type_ptr() as usize == PATH_CLASS.load(Ordering::Relaxed)
}

impl Keys {
    /// Returns whether the value is of a kind that counts.
    fn add(&mut self, value: &Bound<'_, PyAny>) -> bool {
        if let Ok(text) = value.cast::<PyString>() {
            self.names.extend(frames::text_hash(text, MAX_NAME_LENGTH));
        } else if value.is_instance_of::<PyType>() {
            self.names.push(identity(value));
        } else if value.is_exact_instance_of::<PyInt>() {
            let number = value.hash().unwrap_or_default();
            self.others[1] = Some(FxBuildHasher.hash_one((self.others[1], number, 1)));
        } else if is_path(value) {
            let text = value.str().ok();
            self.names.extend(text.and_then(|text| frames::text_hash(&text, MAX_NAME_LENGTH)));
        } else {
            return false;
        }
        true
    }
}
