//! What the tracer knows of each code object, and whether the interpreter reports its calls.

use std::sync::Arc;

use pyo3::prelude::*;
use pyo3::types::PyString;
use rustc_hash::FxHashMap;

use super::calls::Callee;
use super::holders::Path;
use super::keys::Parameters;
use super::ledger::Kind;

const CO_GENERATOR: u32 = 0x20;
/// A coroutine, or an asynchronous generator.
const CO_ASYNC: u32 = 0x80 | 0x100 | 0x200;

#[derive(Clone)]
pub enum Role {
    Plain,
    Module,
    Keeps(Kind),
    /// It keeps results on the objects along these paths.
    Holds(Kind, Arc<[Path]>),
    /// An installed package's, or the standard library's. It is followed once the project's code or
    /// files have been used beneath it.
    Library,
    Standard,
}

impl Role {
    /// `paths` are dotted, with spaces between.
    pub fn parse(py: Python<'_>, role: &str, paths: &str) -> Self {
        let names =
            |path: &str| path.split('.').map(|name| PyString::intern(py, name).unbind()).collect();
        let holds = |kind| Self::Holds(kind, paths.split(' ').map(names).collect());
        match role {
            "module" => Self::Module,
            "shared" => Self::Keeps(Kind::Call),
            "memoized" => Self::Keeps(Kind::Memoized),
            "wrapper" => Self::Keeps(Kind::Wrapper),
            "lazy" => holds(Kind::Call),
            "kept" => holds(Kind::Memoized),
            "library" => Self::Library,
            "standard" => Self::Standard,
            _ => Self::Plain,
        }
    }

    pub fn is_foreign(&self) -> bool {
        matches!(self, Self::Library | Self::Standard)
    }

    /// Whether each of its calls is a stretch in the ledger.
    pub fn is_delimited(&self) -> bool {
        matches!(self, Self::Module | Self::Keeps(_) | Self::Holds(..))
    }
}

#[derive(Clone, Copy)]
pub enum Known {
    Ignored,
    /// pytest's or the import system's. What called that is no guard of what it runs.
    Boundary,
    Function(u32),
}

pub struct Function {
    pub code: Py<PyAny>,
    pub item: u32,
    pub role: Role,
    /// `None` while its calls are of no interest.
    pub parameters: Option<Arc<Parameters>>,
    flags: u32,
    /// Whether a file has been read beneath it, so that all its calls are followed.
    pub reads_files: bool,
    pub has_run: bool,
    /// The scope of its latest call, and how many it has had there.
    pub calls: (u32, u32),
    /// The moment at which it was last noted, and how often it has been called since.
    pub repeats: (u64, u32),
}

impl Function {
    pub fn can_yield(&self) -> bool {
        self.flags & (CO_GENERATOR | CO_ASYNC) != 0
    }
}

/// `sys.monitoring.set_local_events`, the tool's id, the events of a function's own calls, and the event
/// of a call that it makes.
pub type Switch = (Py<PyAny>, u32, u32, u32);

#[derive(Default)]
pub struct Functions {
    /// By the address of the code, which `kept` keeps from being reused.
    known: FxHashMap<usize, Known>,
    kept: Vec<Py<PyAny>>,
    pub list: Vec<Function>,
    /// The profile hook has none, and reports every call.
    pub switch: Option<Switch>,
    /// The functions that are switched off while their calls would add nothing.
    muted: Vec<u32>,
}

impl Functions {
    pub fn find(&self, code: &Bound<'_, PyAny>) -> Option<Known> {
        self.known.get(&(code.as_ptr() as usize)).copied()
    }

    pub fn number(&self, code: &Bound<'_, PyAny>) -> Option<u32> {
        match self.find(code)? {
            Known::Function(number) => Some(number),
            _ => None,
        }
    }

    /// The same, for the project's code alone.
    pub fn own_number(&self, code: &Bound<'_, PyAny>) -> Option<u32> {
        self.number(code).filter(|&number| !self.list[number as usize].role.is_foreign())
    }

    pub fn at(&mut self, number: u32) -> &mut Function {
        &mut self.list[number as usize]
    }

    pub fn callee(&self, function: u32) -> Callee {
        let Function { role, flags, .. } = &self.list[function as usize];
        Callee { function, sees_threads: !role.is_foreign(), is_coroutine: flags & CO_ASYNC != 0 }
    }

    pub fn add(&mut self, code: &Bound<'_, PyAny>, known: Known) {
        self.known.insert(code.as_ptr() as usize, known);
        self.kept.push(code.clone().unbind());
    }

    pub fn add_function(&mut self, code: &Bound<'_, PyAny>, item: u32, role: Role) -> u32 {
        self.list.push(Function {
            code: code.clone().unbind(),
            item,
            role,
            parameters: None,
            flags: 0,
            reads_files: false,
            has_run: false,
            calls: (0, 0),
            repeats: (0, 0),
        });
        let number = self.list.len() as u32 - 1;
        self.add(code, Known::Function(number));
        number
    }

    /// Has the interpreter report a function's calls from now on.
    pub fn arm(&mut self, py: Python<'_>, number: u32, parameters: Arc<Parameters>, flags: u32) {
        let function = self.at(number);
        (function.parameters, function.flags) = (Some(parameters), flags);
        self.turn(py, number, true);
    }

    pub fn mute(&mut self, py: Python<'_>, number: u32) {
        if self.switch.is_some() {
            self.muted.push(number);
            self.turn(py, number, false);
        }
    }

    pub fn unmute_all(&mut self, py: Python<'_>) {
        while let Some(number) = self.muted.pop() {
            self.turn(py, number, true);
        }
    }

    /// Makes every code object unknown again, and leaves it armed.
    pub fn forget(&mut self, py: Python<'_>) {
        self.unmute_all(py);
        self.known.clear();
    }

    pub fn disarm_all(&mut self, py: Python<'_>) {
        let armed = (0..).zip(&self.list).filter(|(_, function)| function.parameters.is_some());
        armed.for_each(|(number, _)| self.turn(py, number, false));
        self.switch = None;
    }

    /// This runs no Python code, so a lock may be held. It fails only if the tool has been freed.
    fn turn(&self, py: Python<'_>, number: u32, is_on: bool) {
        if let Some((set_local_events, tool, own, outgoing)) = &self.switch {
            let Function { code, role, .. } = &self.list[number as usize];
            // Most of what a library calls is not armed, so nothing else shows that it did.
            let events = if matches!(role, Role::Library) { own | outgoing } else { *own };
            _ = set_local_events.call1(py, (tool, code, if is_on { events } else { 0 }));
        }
    }
}
