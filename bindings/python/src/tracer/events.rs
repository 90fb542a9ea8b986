//! What the tracer does when code starts and ends, and when a file is read.

use std::sync::Arc;

use pyo3::prelude::*;

use super::calls::Exit;
use super::functions::{Known, Role};
use super::holders::{self, Holder, Path};
use super::keys::Parameters;
use super::ledger::{Account, Entry, Kind};
use super::state::{RunningModule, thread};
use super::{Tracer, frames};
use crate::hooks::{is_observing, observe};

impl Tracer {
    /// Returns whether the code is of no interest at present.
    pub(super) fn enter_code(
        &self,
        code: &Bound<'_, PyAny>,
        frame: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<bool> {
        let py = code.py();
        let current = || frame.cloned().or_else(|| frames::current(py));
        let mut state = self.state.lock();
        let number = match state.functions.find(code) {
            Some(Known::Function(number)) => number,
            Some(_) => return Ok(true),
            None => {
                drop(state);
                let is_met = current().map_or(Ok(false), |frame| self.meet(code, &frame))?;
                return if is_met { self.enter_code(code, frame) } else { Ok(false) };
            }
        };
        let function = state.functions.at(number);
        if function.parameters.is_none() {
            return Ok(true);
        }
        let is_bystanding = match function.role {
            Role::Standard => is_observing() || state.calls.innermost(thread()).is_none(),
            Role::Library => is_observing(),
            _ => false,
        };
        if is_bystanding {
            return Ok(false);
        }
        let is_followed = state.count_call(number);
        let may_resume = state.calls.is_unfinished(number);
        let function = state.functions.at(number);
        let needs_frame =
            is_followed || function.role.is_delimited() || may_resume && function.can_yield();
        if !needs_frame {
            state.note_frequent(py, number);
            state.settle(py);
            return Ok(false);
        }
        let (item, role) = (function.item, function.role.clone());
        drop(state);
        let Some(frame) = current() else { return Ok(false) };
        if !matches!(role, Role::Module) {
            if is_followed && !role.is_foreign() {
                self.follow_callers(frames::caller(&frame), false)?;
            }
            self.delimit(&frame, item, &role);
            self.follow(&frame, number, is_followed);
        } else {
            let (address, frame) = (code.as_ptr() as usize, frame.unbind());
            let mut state = self.state.lock();
            state.ledger.open(Account::Statement(item, 0), Kind::Module, (address, thread()));
            let replaced = state.modules.insert(address, RunningModule { frame, instruction: -1 });
            state.calls.released.extend(replaced.map(|module| module.frame));
            self.settle(py, state);
        }
        Ok(false)
    }

    /// `exit` is told whether the code can yield.
    pub(super) fn leave_code(
        &self,
        code: &Bound<'_, PyAny>,
        frame: Option<&Bound<'_, PyAny>>,
        exit: impl FnOnce(bool) -> Exit,
    ) {
        let (py, address) = (code.py(), code.as_ptr() as usize);
        let mut state = self.state.lock();
        let Some(number) = state.functions.number(code) else { return };
        let function = state.functions.at(number);
        let (is_delimited, can_yield) = (function.role.is_delimited(), function.can_yield());
        if state.calls.is_unfinished(number) {
            drop(state);
            let (frame, exit) = (frame.cloned().or_else(|| frames::current(py)), exit(can_yield));
            state = self.state.lock();
            frame.into_iter().for_each(|frame| state.calls.leave(&frame, thread(), exit));
            state.settle(py);
        }
        if is_delimited {
            state.ledger.close((address, thread()), true);
            let module = state.modules.remove(&address);
            state.calls.released.extend(module.map(|module| module.frame));
        }
        self.settle(py, state);
    }

    /// Notes a call that is starting or going on, for the first-call rule.
    fn follow(&self, frame: &Bound<'_, PyAny>, number: u32, is_followed: bool) {
        let py = frame.py();
        let mut state = self.state.lock();
        let function = state.functions.at(number);
        let (parameters, can_yield) = (function.parameters.clone(), function.can_yield());
        if function.role.is_foreign() {
            state.calls.visit(py, thread());
        } else {
            let (item, has_run) = (function.item, std::mem::replace(&mut function.has_run, true));
            if !has_run {
                state.calls.credit(py, item, thread(), false);
            }
            state.note(py, Entry::Item(item));
        }
        if can_yield && state.calls.resume(number, frame, thread(), is_followed) {
        } else if let Some(parameters) = parameters.filter(|_| is_followed) {
            drop(state);
            let keys = parameters.keys(frame);
            state = self.state.lock();
            let (callee, place) = (state.functions.callee(number), state.ledger.place(thread()));
            state.calls.enter(callee, frame, keys, place, None);
        } else {
            state.note_frequent(py, number);
        }
        self.settle(py, state);
    }

    /// Starts to follow the library's calls that led to the project's code, from `frame` outwards.
    /// If they led to a file, it also follows the standard library's, and frequent calls.
    pub(super) fn follow_callers(
        &self,
        mut frame: Option<Bound<'_, PyAny>>,
        is_reading: bool,
    ) -> PyResult<()> {
        let innermost = self.state.lock().calls.innermost(thread()).filter(|_| !is_reading);
        let mut callers = Vec::new();
        while let Some(here) = frame.filter(|frame| Some(frame.as_ptr() as usize) != innermost) {
            let mut state = self.state.lock();
            match state.functions.find(&frames::code(&here)) {
                Some(Known::Function(number)) => match state.functions.at(number).role {
                    Role::Module => break,
                    Role::Library => callers.push((here.clone(), number)),
                    _ => callers.extend(is_reading.then(|| (here.clone(), number))),
                },
                Some(Known::Ignored) => {}
                Some(Known::Boundary) | None => break,
            }
            drop(state);
            frame = frames::caller(&here);
        }
        let mut outer = innermost;
        for (frame, number) in callers.iter().rev() {
            let mut state = self.state.lock();
            state.functions.at(*number).reads_files |= is_reading;
            let is_frequent = !is_reading && !state.count_call(*number);
            if is_frequent {
                continue;
            } else if !state.calls.follows(frame, thread()) {
                state.calls.visit(frame.py(), thread());
                state.functions.unmute_all(frame.py());
                drop(state);
                let keys = self.arm(&frames::code(frame), *number)?.keys(frame);
                state = self.state.lock();
                let (callee, place) =
                    (state.functions.callee(*number), state.ledger.place(thread()));
                state.calls.enter(callee, frame, keys, place, Some(outer));
            }
            outer = Some(frame.as_ptr() as usize);
        }
        Ok(())
    }

    /// Opens the stretch of a function that is known to keep its results.
    fn delimit(&self, frame: &Bound<'_, PyAny>, item: u32, role: &Role) {
        let key = || (frames::code(frame).as_ptr() as usize, thread());
        match role {
            Role::Keeps(kind) => {
                let mut state = self.state.lock();
                state.note(frame.py(), Entry::Item(item));
                state.ledger.open(Account::State(item), *kind, key());
            }
            Role::Holds(kind, paths) => self.enter_held(frame, key(), item, paths, *kind),
            _ => {}
        }
    }

    fn enter_held(
        &self,
        frame: &Bound<'_, PyAny>,
        key: (usize, usize),
        item: u32,
        paths: &[Path],
        kind: Kind,
    ) {
        let py = frame.py();
        let objects: Vec<_> = paths.iter().flat_map(|path| holders::along(frame, path)).collect();
        let mut state = self.state.lock();
        state.note(py, Entry::Item(item));
        let scope = state.ledger.scope();
        let (mut earlier, mut new) = (None, Vec::new());
        for object in &objects {
            match state.holders.first_scope(object) {
                // Statements of one module are apart, as tests are.
                Some(first) if first != scope || !state.modules.is_empty() => {
                    state.note(py, Entry::Held(item, first));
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
    }

    /// Asks the Python side about new code, and returns whether it could be asked just now.
    fn meet(&self, code: &Bound<'_, PyAny>, frame: &Bound<'_, PyAny>) -> PyResult<bool> {
        let py = code.py();
        let Some(answer) = observe(py, self, || self.classify.bind(py).call1((code, frame)))?
        else {
            return Ok(false);
        };
        let known = match answer.extract::<Option<(u32, String, String)>>()? {
            None => Known::Ignored,
            Some((_, role, _)) if role == "boundary" => Known::Boundary,
            Some((item, role, paths)) => {
                let role = Role::parse(py, &role, &paths);
                let is_foreign = role.is_foreign();
                let number = self.state.lock().functions.add_function(code, item, role);
                if !is_foreign {
                    self.arm(code, number)?;
                }
                return Ok(true);
            }
        };
        self.state.lock().functions.add(code, known);
        Ok(true)
    }

    fn arm(&self, code: &Bound<'_, PyAny>, number: u32) -> PyResult<Arc<Parameters>> {
        if let Some(parameters) = &self.state.lock().functions.at(number).parameters {
            return Ok(parameters.clone());
        }
        let (parameters, flags) = (Arc::new(Parameters::of(code)?), code.getattr("co_flags")?);
        self.state.lock().functions.arm(code.py(), number, parameters.clone(), flags.extract()?);
        Ok(parameters)
    }
}
