//! Notes which code runs in which scope, through `sys.monitoring` or the profile hook.
//!
//! The project's code stays armed for the whole run and all other code is switched off at its
//! first call, so `restart_events()`, which disturbs other tools, is never needed. The Python side
//! is asked once about each code object. The lock is never held while Python code can run.

mod frames;
mod holders;
mod ledger;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock, Weak};

use parking_lot::Mutex;
use pyo3::exceptions::PyRecursionError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyString;
use rustc_hash::{FxHashMap, FxHashSet};
use testwake::plugins::pytest::Watcher;

use crate::hooks::observe;
use holders::{Holder, Holders, Path};
use ledger::{Account, Entry, Kind, Ledger};

/// The item that stands for a failure of the tracer itself.
const LOST: u32 = 0;

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Ignored,
    Plain,
    Module,
    Keeps(Kind),
    /// It keeps results on the objects along the paths at this index in `State::paths`.
    Lazy(usize),
    Kept(usize),
}

struct RunningModule {
    frame: Py<PyAny>,
    instruction: i64,
}

#[derive(Default)]
struct State {
    /// By address. `code_objects` keeps an address from being reused.
    codes: FxHashMap<usize, (u32, Role)>,
    code_objects: Vec<Py<PyAny>>,
    paths: Vec<Arc<[Path]>>,
    modules: FxHashMap<usize, RunningModule>,
    ledger: Ledger,
    holders: Holders,
    survivors: FxHashSet<(u32, u32)>,
    error: Option<String>,
}

fn thread() -> usize {
    thread_local!(static MARK: u8 = const { 0 });
    MARK.with(|mark| std::ptr::from_ref(mark) as usize)
}

impl State {
    fn note(&mut self, py: Python<'_>, entry: Entry) {
        self.note_position(py);
        self.ledger.note(entry, thread());
    }

    /// Tells the ledger which statement the running module has got to.
    fn note_position(&mut self, py: Python<'_>) {
        if let Some(module) = self.ledger.running_module().and_then(|it| self.modules.get_mut(&it))
        {
            // Finding the line reads the whole line table, so do it only when the frame has moved.
            let number =
                |name| module.frame.bind(py).getattr(name).and_then(|it| it.extract::<i64>());
            let instruction = number(intern!(py, "f_lasti")).unwrap_or_default();
            if instruction != module.instruction {
                self.ledger.at_line(number(intern!(py, "f_lineno")).unwrap_or_default() as u32);
                module.instruction = instruction;
            }
        }
    }
}

#[pyclass(frozen, module = "testwake._native")]
pub struct Tracer {
    /// Takes a code object and its frame. Gives `None`, or an item, a role and holders' paths.
    classify: Py<PyAny>,
    /// `sys.monitoring.DISABLE`, or `None`.
    disable: Py<PyAny>,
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
        state.note(py, (LOST, None));
        state.error = state.error.take().or(message);
    }

    /// Returns whether the code is of no interest.
    fn enter_code(
        &self,
        code: &Bound<'_, PyAny>,
        frame: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<bool> {
        let (py, address) = (code.py(), code.as_ptr() as usize);
        let known = {
            let mut state = self.state.lock();
            match state.codes.get(&address).copied() {
                Some((_, Role::Ignored)) => return Ok(true),
                Some((item, Role::Plain)) => {
                    state.note(py, (item, None));
                    return Ok(false);
                }
                known => known,
            }
        };
        let Some(frame) = frame.cloned().or_else(|| frames::current(py)) else { return Ok(false) };
        let Some((item, role)) =
            known.map_or_else(|| self.meet(code, &frame), |it| Ok(Some(it)))?
        else {
            return Ok(false);
        };
        let key = (address, thread());
        match role {
            Role::Ignored => return Ok(true),
            Role::Plain => self.state.lock().note(py, (item, None)),
            Role::Module => {
                let running = RunningModule { frame: frame.unbind(), instruction: -1 };
                let mut state = self.state.lock();
                state.ledger.open(Account::Statement(item, 0), Kind::Module, key);
                let replaced = state.modules.insert(address, running);
                drop((state, replaced));
            }
            Role::Keeps(kind) => {
                let mut state = self.state.lock();
                state.note(py, (item, None));
                state.ledger.open(Account::State(item), kind, key);
                state.note(py, (item, None));
            }
            Role::Lazy(paths) => self.enter_held(&frame, key, item, paths, Kind::Call),
            Role::Kept(paths) => self.enter_held(&frame, key, item, paths, Kind::Memoized),
        }
        Ok(false)
    }

    fn enter_held(
        &self,
        frame: &Bound<'_, PyAny>,
        key: (usize, usize),
        item: u32,
        paths: usize,
        kind: Kind,
    ) {
        let py = frame.py();
        let paths = self.state.lock().paths[paths].clone();
        let objects: Vec<_> = paths.iter().flat_map(|path| holders::along(frame, path)).collect();
        let mut state = self.state.lock();
        state.note(py, (item, None));
        let scope = state.ledger.scope();
        let (mut earlier, mut new) = (None, Vec::new());
        for object in &objects {
            match state.holders.first_scope(object) {
                // Statements of one module are apart, as tests are.
                Some(first) if first != scope || !state.modules.is_empty() => {
                    state.note(py, (item, Some(first)));
                    earlier = Some(first);
                }
                Some(_) => {}
                None => new.push(object),
            }
        }
        let first = earlier.unwrap_or(scope);
        if !new.is_empty() {
            drop(state);
            let new: Vec<_> = new.into_iter().map(|it| (it, Holder::new(it, first))).collect();
            state = self.state.lock();
            new.into_iter().for_each(|(object, holder)| state.holders.add(object, holder));
        }
        if kind == Kind::Memoized {
            objects.iter().for_each(|object| state.holders.keep(object, item));
        }
        state.ledger.open(Account::Held(item, first), kind, key);
        state.note(py, (item, None));
    }

    /// Asks the Python side about new code. `None` if it could not be asked just now.
    fn meet(
        &self,
        code: &Bound<'_, PyAny>,
        frame: &Bound<'_, PyAny>,
    ) -> PyResult<Option<(u32, Role)>> {
        let py = code.py();
        let Some(answer) = observe(py, self, || self.classify.bind(py).call1((code, frame)))?
        else {
            return Ok(None);
        };
        let answer: Option<(u32, String, String)> = answer.extract()?;
        let mut state = self.state.lock();
        let known = answer.map_or((LOST, Role::Ignored), |(item, role, paths)| {
            let mut held = || {
                let names = |path: &str| {
                    path.split('.').map(|it| PyString::intern(py, it).unbind()).collect()
                };
                state.paths.push(paths.split(' ').map(names).collect());
                state.paths.len() - 1
            };
            let role = match role.as_str() {
                "module" => Role::Module,
                "shared" => Role::Keeps(Kind::Call),
                "memoized" => Role::Keeps(Kind::Memoized),
                "wrapper" => Role::Keeps(Kind::Wrapper),
                "lazy" => Role::Lazy(held()),
                "kept" => Role::Kept(held()),
                _ => Role::Plain,
            };
            (item, role)
        });
        state.codes.insert(code.as_ptr() as usize, known);
        state.code_objects.push(code.clone().unbind());
        Ok(Some(known))
    }

    fn leave_code(&self, code: &Bound<'_, PyAny>) {
        let address = code.as_ptr() as usize;
        let mut state = self.state.lock();
        state.ledger.close((address, thread()), true);
        let module = if state.modules.is_empty() { None } else { state.modules.remove(&address) };
        drop(state);
        module.into_iter().for_each(|it| it.frame.drop_ref(code.py()));
    }
}

type Accounts = Vec<((&'static str, u32, u32), Vec<u32>, Vec<(u32, u32)>)>;

#[pymethods]
impl Tracer {
    #[new]
    fn new(classify: Py<PyAny>, disable: Py<PyAny>) -> Self {
        let (state, watcher) = (Mutex::default(), OnceLock::new());
        Self { classify, disable, active: AtomicBool::new(true), state, watcher }
    }

    /// The `PY_START` and `PY_RESUME` callback.
    fn on_start(
        &self,
        code: &Bound<'_, PyAny>,
        _offset: &Bound<'_, PyAny>,
    ) -> PyResult<Option<Py<PyAny>>> {
        Ok(self.enter_code(code, None)?.then(|| self.disable.clone_ref(code.py())))
    }

    /// The `PY_THROW` callback, which may not disable itself.
    fn on_throw(
        &self,
        code: &Bound<'_, PyAny>,
        _offset: &Bound<'_, PyAny>,
        _error: &Bound<'_, PyAny>,
    ) -> PyResult<()> {
        self.enter_code(code, None).map(drop)
    }

    /// The `PY_RETURN`, `PY_YIELD` and `PY_UNWIND` callback.
    fn on_end(
        &self,
        code: &Bound<'_, PyAny>,
        _offset: &Bound<'_, PyAny>,
        _value: &Bound<'_, PyAny>,
    ) {
        self.leave_code(code);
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
        let code = frame.getattr(intern!(this.py(), "f_code"))?;
        match event {
            "call" => _ = this.get().enter_code(&code, Some(frame))?,
            "return" => this.get().leave_code(&code),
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
        self.state.lock().note(py, (item, None));
    }

    /// Opens a scope. What is used in an `apart` one counts for it alone.
    fn enter(&self, py: Python<'_>, scope: u32, apart: bool) {
        let mut state = self.state.lock();
        if !apart {
            state.note_position(py);
        }
        let kind = if apart { Kind::Scope } else { Kind::Call };
        state.ledger.open(Account::Scope(scope), kind, (scope as usize, thread()));
    }

    fn leave(&self, scope: u32, keep: bool) {
        self.state.lock().ledger.close((scope as usize, thread()), keep);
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
    fn forget(&self) {
        self.state.lock().codes.clear();
    }

    /// The first error of an observer.
    fn error(&self) -> Option<String> {
        self.state.lock().error.clone()
    }

    /// Stops, and gives each account with its items and the held accounts that it used.
    fn finish(&self) -> Accounts {
        self.active.store(false, Ordering::Relaxed);
        let mut state = self.state.lock();
        let mut accounts = state.ledger.finish();
        for &(item, first) in &state.survivors {
            accounts.entry(Account::State(item)).or_default().insert((item, Some(first)));
        }
        let entries = accounts.values().flatten();
        let shared: FxHashSet<_> =
            entries.filter_map(|&(item, first)| Some(Account::Held(item, first?))).collect();
        accounts
            .retain(|account, _| !matches!(account, Account::Held(..)) || shared.contains(account));
        let row = |(account, entries): (Account, FxHashSet<Entry>)| {
            let name = match account {
                Account::Scope(scope) => ("scope", scope, 0),
                Account::Statement(item, line) => ("statement", item, line),
                Account::State(item) => ("state", item, 0),
                Account::Held(item, first) => ("held", item, first),
            };
            let items = entries.iter().filter(|it| it.1.is_none()).map(|it| it.0).collect();
            (
                name,
                items,
                entries.iter().filter_map(|&(item, first)| Some((item, first?))).collect(),
            )
        };
        accounts.into_iter().map(row).collect()
    }
}
