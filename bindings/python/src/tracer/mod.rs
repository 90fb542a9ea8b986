//! Notes which code runs in which scope, through `sys.monitoring` or the profile hook.
//!
//! One monitoring tool meets each code object once, and asks the Python side about it. A second is
//! switched on and off for single functions, so `restart_events()`, which disturbs other tools, is
//! never needed. The lock is never held while Python code can run.

mod calls;
mod events;
mod frames;
mod functions;
mod holders;
mod keys;
mod ledger;
mod state;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{OnceLock, Weak};

use parking_lot::{Mutex, MutexGuard};
use pyo3::exceptions::PyRecursionError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyFunction, PyType};
use rustc_hash::FxHashSet;
use testwake::plugins::pytest::Watcher;

use crate::hooks::{is_observing, observe};
use calls::Exit;
pub use frames::symbol;
use functions::{Known, Role, Switch};
use ledger::{Account, Entry, Kind};
use state::{State, thread};

/// The item that stands for a failure of the tracer itself.
const LOST: u32 = 0;

#[pyclass(frozen, module = "testwake._native")]
pub struct Tracer {
    /// Takes a code object and its frame. Gives `None`, or an item, a role and holders' paths.
    classify: Py<PyAny>,
    /// `sys.monitoring.DISABLE`, or `None`.
    disable: Py<PyAny>,
    /// The folder of testwake's own code.
    own_folder: OnceLock<String>,
    active: AtomicBool,
    state: Mutex<State>,
    /// It is muted while an observer runs.
    pub watcher: OnceLock<Weak<Watcher>>,
}

impl Tracer {
    pub fn is_active(&self) -> bool {
        self.active.load(Ordering::Relaxed)
    }

    /// An observer failed, so something that the current scope used may have gone unseen.
    pub fn lose(&self, py: Python<'_>, error: &PyErr) {
        // A test that exhausts the stack on purpose is no fault of ours.
        let message = (!error.is_instance_of::<PyRecursionError>(py)).then(|| error.to_string());
        let mut state = self.state.lock();
        state.note(py, Entry::Item(LOST));
        state.error = state.error.take().or(message);
    }

    /// Says that the running call has got as far as something that is observed, such as opening a file.
    pub fn visit(&self, py: Python<'_>) {
        let mut state = self.state.lock();
        state.calls.visit(py, thread());
        state.settle(py);
    }

    fn is_own(&self, code: Object<'_, '_>) -> bool {
        let file = code.getattr(intern!(code.py(), "co_filename"));
        let file = file.and_then(|file| file.extract::<String>()).ok();
        file.zip(self.own_folder.get()).is_some_and(|(file, folder)| file.starts_with(folder))
    }

    /// Ends an event, and gives up the lock.
    fn settle(&self, py: Python<'_>, mut state: MutexGuard<'_, State>) {
        state.settle(py);
        let released = std::mem::take(&mut state.calls.released);
        drop(state);
        released.into_iter().for_each(|frame| frame.drop_ref(py));
    }
}

/// An account, as a kind and two numbers.
type Name = (&'static str, u32, u32);

fn name_of(account: Account) -> Name {
    match account {
        Account::Scope(scope) => ("scope", scope, 0),
        Account::Statement(item, line) => ("statement", item, line),
        Account::State(item) => ("state", item, 0),
        Account::Held(item, first) => ("held", item, first),
        Account::Work(number) => ("first_call", number, 0),
    }
}

static METHOD: PyOnceLock<Py<PyType>> = PyOnceLock::new();

fn is_function(object: Object<'_, '_>) -> bool {
    object.is_exact_instance_of::<PyFunction>()
}

type Object<'a, 'py> = &'a Bound<'py, PyAny>;

#[pymethods]
impl Tracer {
    #[new]
    fn new(classify: Py<PyAny>, disable: Py<PyAny>) -> Self {
        let (state, watcher) = (Mutex::default(), OnceLock::new());
        let own_folder = OnceLock::new();
        Self { classify, disable, own_folder, active: AtomicBool::new(true), state, watcher }
    }

    /// Says how to switch the second tool for one function, and where the observers' code is.
    fn monitor(&self, switch: Switch, own_folder: String) {
        self.own_folder.get_or_init(|| own_folder);
        self.state.lock().functions.switch = Some(switch);
    }

    /// Says which arguments, besides strings and classes, a cache is likely to go by.
    fn set_value_classes(&self, hashed: Vec<Py<PyType>>, enumeration: Py<PyType>) {
        keys::VALUE_CLASSES.get_or_init(|| keys::ValueClasses { hashed, enumeration });
    }

    /// The first tool's `PY_START` and `PY_RESUME` callback.
    fn on_new(&self, code: Object<'_, '_>, _offset: Object<'_, '_>) -> PyResult<Option<Py<PyAny>>> {
        let is_known = || self.state.lock().functions.find(code).is_some();
        if is_known() {
        } else if is_observing() && self.is_own(code) {
            // No code can be classified while an observer runs, and this runs at no other time.
            self.state.lock().functions.add(code, Known::Ignored);
        } else {
            self.enter_code(code, None)?;
        }
        Ok(is_known().then(|| self.disable.clone_ref(code.py())))
    }

    /// The second tool's `PY_START` and `PY_RESUME` callback.
    fn on_start(
        &self,
        code: Object<'_, '_>,
        _offset: Object<'_, '_>,
    ) -> PyResult<Option<Py<PyAny>>> {
        Ok(self.enter_code(code, None)?.then(|| self.disable.clone_ref(code.py())))
    }

    /// The `PY_THROW` callback, which may not disable itself.
    fn on_throw(
        &self,
        code: Object<'_, '_>,
        _offset: Object<'_, '_>,
        _error: Object<'_, '_>,
    ) -> PyResult<()> {
        self.enter_code(code, None).map(drop)
    }

    /// The `CALL` callback. A native callee may be a cache itself, so calling one proves nothing.
    fn on_call(
        &self,
        _code: Object<'_, '_>,
        _offset: Object<'_, '_>,
        callee: Object<'_, '_>,
        _first: Object<'_, '_>,
    ) {
        let py = callee.py();
        let is_method = || {
            let class = METHOD.import(py, "types", "MethodType");
            class.is_ok_and(|class| callee.is_exact_instance(class))
                && callee.getattr(intern!(py, "__func__")).is_ok_and(|it| is_function(&it))
        };
        if is_function(callee) || is_method() {
            self.visit(py);
        }
    }

    fn on_return(&self, code: Object<'_, '_>, _offset: Object<'_, '_>, _value: Object<'_, '_>) {
        self.leave_code(code, None, |_| Exit::Return);
    }

    fn on_yield(&self, code: Object<'_, '_>, _offset: Object<'_, '_>, _value: Object<'_, '_>) {
        self.leave_code(code, None, |_| Exit::Yield);
    }

    fn on_unwind(&self, code: Object<'_, '_>, _offset: Object<'_, '_>, _error: Object<'_, '_>) {
        self.leave_code(code, None, |_| Exit::Raise);
    }

    /// Becomes this thread's profiler.
    fn profile(this: &Bound<'_, Self>) -> PyResult<()> {
        frames::set_profile(this)
    }

    /// As a profiler set from Python, such as a new thread's. It switches to the native hook.
    fn __call__(
        this: &Bound<'_, Self>,
        frame: &Bound<'_, PyAny>,
        event: &str,
        _arg: &Bound<'_, PyAny>,
    ) -> PyResult<()> {
        let code = frame.getattr("f_code")?;
        match event {
            "call" => _ = this.get().enter_code(&code, Some(frame))?,
            "return" => {
                let exit = |can_yield| frames::exit_of(frame, false, can_yield);
                this.get().leave_code(&code, Some(frame), exit);
            }
            _ => {}
        }
        if frames::has_native_profile() {
            // As an observer, so that the swap is not taken for another profiler's arrival.
            observe(this.py(), this.get(), || frames::set_profile(this).map(|()| code))?;
        }
        Ok(())
    }

    /// Calls `observer` as hooks call theirs: unseen, and without letting its errors out.
    fn observe<'py>(&self, observer: &Bound<'py, PyAny>) -> PyResult<Option<Bound<'py, PyAny>>> {
        observe(observer.py(), self, || observer.call0())
    }

    fn note(&self, py: Python<'_>, item: u32) {
        let mut state = self.state.lock();
        state.note(py, Entry::Item(item));
        self.settle(py, state);
    }

    /// Notes a file that `frame` reads. Any call that led there may keep what it finds.
    fn note_file(
        &self,
        py: Python<'_>,
        item: u32,
        frame: Option<Bound<'_, PyAny>>,
    ) -> PyResult<()> {
        self.follow_callers(frame, true)?;
        self.state.lock().calls.credit(py, item, thread(), true);
        self.note(py, item);
        Ok(())
    }

    /// Says that a cache now wraps a function. Gives its item, if it is the project's and has run.
    fn memoize(&self, code: Object<'_, '_>) -> Option<u32> {
        let functions = &mut self.state.lock().functions;
        functions.unmute_all(code.py());
        let function = functions.at(functions.own_number(code)?);
        function.role = Role::Keeps(Kind::Memoized);
        Some(function.item)
    }

    /// Says that a native object holds a function. Gives its item, in the same way.
    fn hold_natively(&self, code: Object<'_, '_>) -> Option<u32> {
        let state = &mut *self.state.lock();
        let number = state.functions.own_number(code)?;
        state.held_natively.insert(number);
        Some(state.functions.at(number).item)
    }

    /// Opens a scope. What is used in an `apart` one counts for it alone.
    fn enter(&self, py: Python<'_>, scope: u32, apart: bool) {
        let mut state = self.state.lock();
        if apart {
            state.scope_changes += 1;
        } else {
            state.note_position(py);
        }
        let kind = if apart { Kind::Scope } else { Kind::Call };
        state.ledger.open(Account::Scope(scope), kind, (scope as usize, thread()));
        self.settle(py, state);
    }

    fn leave(&self, py: Python<'_>, scope: u32, keep: bool) {
        let (mut state, key) = (self.state.lock(), (scope as usize, thread()));
        if let Some(level) = state.ledger.level_of(key) {
            state.scope_changes += 1;
            state.calls.finish_from(level);
            state.settle(py);
        }
        state.ledger.close(key, keep);
        self.settle(py, state);
    }

    fn scope(&self) -> u32 {
        self.state.lock().ledger.scope()
    }

    /// Whether an object that holds an unseen result is alive and not yet counted. With `count`,
    /// such objects are taken to outlive their tests.
    fn survivors(&self, py: Python<'_>, count: bool) -> bool {
        let mut state = self.state.lock();
        let mut found = state.holders.survivors(py);
        found.retain(|it| !state.survivors.contains(it));
        state.survivors.extend(found.iter().filter(|_| count));
        !found.is_empty()
    }

    /// Asks about every code object afresh, as a forked child must.
    fn forget(&self, py: Python<'_>) {
        self.state.lock().functions.forget(py);
    }

    /// The first error of an observer.
    fn error(&self) -> Option<String> {
        self.state.lock().error.clone()
    }

    /// Switches the second tool off everywhere, before it is freed.
    fn disarm(&self, py: Python<'_>) {
        self.state.lock().functions.disarm_all(py);
    }

    /// The code whose first call did a piece of work.
    fn code_of_work(&self, py: Python<'_>, work: usize) -> Py<PyAny> {
        let mut state = self.state.lock();
        let function = state.calls.works[work].function;
        state.functions.at(function).code.clone_ref(py)
    }

    /// Stops, and gives each account with its items and the other accounts that it used.
    fn finish(&self, py: Python<'_>) -> Vec<(Name, Vec<u32>, Vec<Name>)> {
        self.active.store(false, Ordering::Relaxed);
        let mut state = self.state.lock();
        let accounts = state.accounts(py);
        self.settle(py, state);
        let row = |(account, entries): (Account, FxHashSet<Entry>)| {
            let (mut items, mut others) = (Vec::new(), Vec::new());
            for entry in entries {
                match entry {
                    Entry::Item(item) => items.push(item),
                    Entry::Held(item, first) => others.push(name_of(Account::Held(item, first))),
                    Entry::Work(number) => others.push(name_of(Account::Work(number))),
                }
            }
            (name_of(account), items, others)
        };
        accounts.into_iter().map(row).collect()
    }
}
