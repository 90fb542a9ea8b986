//! The first-call rule: a cache of any shape is cold when its guard is first called.
//!
//! What is used beneath a function's first call is remembered, by the instruction that led to it. So
//! is what is used beneath its first call with each new key. A later call that never gets to such an
//! instruction may have found the result in a cache, and inherits that work.

use std::ops::Range;
use std::sync::Arc;

use pyo3::prelude::*;
use rustc_hash::FxHashMap;

use super::frames;
use super::keys::Keys;
use super::ledger::{Entry, Place};

/// The offset of an instruction in its function.
type Site = i32;
/// Stands for the rest of a long call. No later call gets to it, so each inherits its work.
const ELSEWHERE: Site = Site::MIN;
const MAX_STEPS: usize = 256;
/// The key that every call has.
const ANY_KEY: u64 = 0;

/// What was used beneath one instruction of a first call.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Work {
    pub function: u32,
    pub entries: Arc<[Entry]>,
}

#[derive(Default)]
struct FirstCall {
    /// Each with an index into `Calls::works`.
    works: Vec<(Site, u32)>,
    attempt: Attempt,
}

/// A first call that raises may leave the cache cold, so the second is recorded too.
#[derive(Clone, Copy, Default, PartialEq)]
enum Attempt {
    #[default]
    First,
    Raised,
    Second,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Exit {
    Return,
    Raise,
    Yield,
}

/// What the rule needs to know of a function.
#[derive(Clone, Copy)]
pub struct Callee {
    pub function: u32,
    /// The project's code may hand work to another thread. A library's is often just waiting.
    pub sees_threads: bool,
    /// While it is suspended, the task that it awaits does its work.
    pub is_coroutine: bool,
}

struct Call {
    callee: Callee,
    address: usize,
    /// `None` while it is suspended, so that an abandoned generator is freed when it usually is.
    frame: Option<Py<PyAny>>,
    place: Place,
    keys: Keys,
    /// The keys that it is the first call with.
    new_keys: Vec<u64>,
    /// The instructions that it got to, each with its part of the log. The last may still be open.
    steps: Vec<(Site, Range<usize>)>,
    /// The work of earlier first calls, at instructions that it has not got to.
    skipped: Vec<(Site, u32)>,
}

const OPEN: usize = usize::MAX;

impl Call {
    fn close_step(&mut self, end: usize) {
        if let Some((_, range)) = self.steps.last_mut().filter(|(_, range)| range.end == OPEN) {
            range.end = end;
        }
    }

    /// Notes the instruction that it is at, and returns whether that began a step.
    fn visit(&mut self, py: Python<'_>, log_length: usize) -> bool {
        let is_of_interest = !self.skipped.is_empty() || !self.new_keys.is_empty();
        let Some(frame) = self.frame.as_ref().filter(|_| is_of_interest) else { return false };
        let site = frames::instruction(frame.bind(py));
        self.skipped.retain(|&(other, _)| other != site);
        let site = if self.steps.len() < MAX_STEPS { site } else { ELSEWHERE };
        let is_there = |(last, range): &(Site, Range<usize>)| *last == site && range.end == OPEN;
        if self.new_keys.is_empty() || self.steps.last().is_some_and(is_there) {
            return false;
        }
        self.close_step(log_length);
        self.steps.push((site, log_length..OPEN));
        true
    }
}

#[derive(Default)]
pub struct Calls {
    /// The followed calls of each thread, outermost first.
    stacks: FxHashMap<usize, Vec<Call>>,
    suspended: FxHashMap<usize, Call>,
    /// By function, how many of its calls are in either.
    unfinished: Vec<u32>,
    /// What was used while a first call was unfinished.
    log: Vec<(Entry, Place)>,
    last_logged: FxHashMap<Entry, (usize, Place)>,
    /// Where the latest step began. An entry that was logged since is in every open step.
    fence: usize,
    recording: usize,
    /// It changes whenever a step begins.
    pub steps_begun: u64,
    firsts: FxHashMap<(u32, u64), FirstCall>,
    pub works: Vec<Work>,
    work_numbers: FxHashMap<Work, u32>,
    /// Work that finished calls have inherited, for the tracer to note.
    pub inherited: Vec<u32>,
    /// Frames to let go of once no lock is held, since that may run finalizers.
    pub released: Vec<Py<PyAny>>,
}

impl Calls {
    pub fn is_unfinished(&self, function: u32) -> bool {
        self.unfinished.get(function as usize).is_some_and(|&count| count > 0)
    }

    /// The address of the innermost followed frame of a thread.
    pub fn innermost(&self, thread: usize) -> Option<usize> {
        Some(self.stacks.get(&thread)?.last()?.address)
    }

    pub fn follows(&self, frame: &Bound<'_, PyAny>, thread: usize) -> bool {
        let mut stack = self.stacks.get(&thread).into_iter().flatten();
        stack.any(|call| call.address == frame.as_ptr() as usize)
    }

    /// Says that something is happening on `thread`, beneath the calls that can see it.
    pub fn visit(&mut self, py: Python<'_>, thread: usize) {
        for (&owner, stack) in &mut self.stacks {
            let innermost = stack.last_mut().filter(|it| owner == thread || it.callee.sees_threads);
            if innermost.is_some_and(|call| call.visit(py, self.log.len())) {
                self.fence = self.log.len();
                self.steps_begun += 1;
            }
        }
    }

    /// Logs a use. The caller has visited.
    pub fn note(&mut self, entry: Entry, place: Place) {
        let is_logged = |&(index, at): &(usize, Place)| index >= self.fence && at == place;
        if self.recording > 0 && !self.last_logged.get(&entry).is_some_and(is_logged) {
            self.last_logged.insert(entry, (self.log.len(), place));
            self.log.push((entry, place));
        }
    }

    /// Follows a call that is starting, or with `outer` one that has been running for a while, beneath
    /// the followed frame at that address.
    pub fn enter(
        &mut self,
        callee: Callee,
        frame: &Bound<'_, PyAny>,
        keys: Keys,
        place: Place,
        outer: Option<Option<usize>>,
    ) {
        let (mut new_keys, mut skipped) = (Vec::new(), Vec::new());
        for &key in [ANY_KEY].iter().chain(&keys.names) {
            let first = self.firsts.entry((callee.function, key)).or_insert_with(|| {
                new_keys.push(key);
                FirstCall::default()
            });
            if first.attempt == Attempt::Raised {
                first.attempt = Attempt::Second;
                new_keys.push(key);
            }
            skipped.extend(&first.works);
        }
        if let Some(key) = keys.receiver {
            let first = self.firsts.get(&(callee.function, key));
            skipped.extend(first.into_iter().flat_map(|first| &first.works));
        }
        if !new_keys.is_empty() {
            self.recording += 1;
            self.steps_begun += 1;
        }
        if self.unfinished.len() <= callee.function as usize {
            self.unfinished.resize(callee.function as usize + 1, 0);
        }
        self.unfinished[callee.function as usize] += 1;
        let (py, address) = (frame.py(), frame.as_ptr() as usize);
        let frame = Some(frame.clone().unbind());
        let mut call =
            Call { callee, address, frame, place, keys, new_keys, steps: Vec::new(), skipped };
        let stack = self.stacks.entry(place.thread).or_default();
        let Some(outer) = outer else { return stack.push(call) };
        // It is waiting for a callee already, and may not be the innermost.
        if call.visit(py, self.log.len()) {
            self.fence = self.log.len();
        }
        let below = stack.iter().rposition(|other| Some(other.address) == outer);
        stack.insert(below.map_or(stack.len(), |index| index + 1), call);
    }

    /// Goes on following a suspended call, and returns whether there was one. Unless it is a first
    /// call, it is finished instead if not `is_wanted`.
    pub fn resume(
        &mut self,
        function: u32,
        frame: &Bound<'_, PyAny>,
        thread: usize,
        is_wanted: bool,
    ) -> bool {
        let Some(mut call) = self.suspended.remove(&(frame.as_ptr() as usize)) else {
            return false;
        };
        if call.callee.function != function || !is_wanted && call.new_keys.is_empty() {
            self.finish(call, Exit::Return);
            return false;
        }
        call.frame = Some(frame.clone().unbind());
        self.stacks.entry(thread).or_default().push(call);
        true
    }

    pub fn leave(&mut self, frame: &Bound<'_, PyAny>, thread: usize, exit: Exit) {
        let (py, address) = (frame.py(), frame.as_ptr() as usize);
        let Some(stack) = self.stacks.get_mut(&thread) else { return };
        let Some(index) = stack.iter().rposition(|call| call.address == address) else { return };
        let mut call = stack.remove(index);
        if exit != Exit::Yield || !call.callee.is_coroutine {
            call.close_step(self.log.len());
        } else if call.visit(py, self.log.len()) {
            self.fence = self.log.len();
            self.steps_begun += 1;
        }
        // The frame is still running, so this frees nothing.
        call.frame.take().into_iter().for_each(|frame| frame.drop_ref(py));
        let ended =
            if exit == Exit::Yield { self.suspended.insert(address, call) } else { Some(call) };
        ended.into_iter().for_each(|call| self.finish(call, exit));
    }

    /// Finishes the calls that began in a level of the ledger, or in one opened after it.
    pub fn finish_from(&mut self, level: u32) {
        let is_inside = |call: &Call| call.place.level >= level;
        let mut ended = Vec::from_iter(
            self.suspended.extract_if(|_, call| is_inside(call)).map(|(_, call)| call),
        );
        for stack in self.stacks.values_mut() {
            ended.extend(stack.extract_if(.., |call| is_inside(call)));
        }
        self.stacks.retain(|_, stack| !stack.is_empty());
        ended.into_iter().for_each(|call| self.finish(call, Exit::Return));
    }

    /// Credits an item to the calls of a thread that are no first calls. Their caches, if they have
    /// any, go by the object that they were called on, or by nothing. Unless it is a file, that is
    /// only a package's calls, since the project's own branches would each get the code of all.
    pub fn credit(&mut self, py: Python<'_>, item: u32, thread: usize, is_file: bool) {
        let mut credits = Vec::new();
        let calls = self.stacks.get(&thread).into_iter().flatten();
        for call in calls.filter(|call| is_file || !call.callee.sees_threads) {
            let has_no_key = is_file && call.keys.names.is_empty();
            let key = call.keys.receiver.or(has_no_key.then_some(ANY_KEY));
            let is_recorded =
                call.new_keys.contains(&ANY_KEY) || is_file && !call.new_keys.is_empty();
            if let Some((key, frame)) = key.zip(call.frame.as_ref()).filter(|_| !is_recorded) {
                credits.push((call.callee.function, key, frames::instruction(frame.bind(py))));
            }
        }
        for (function, key, site) in credits {
            let work = self.number(function, vec![Entry::Item(item)]);
            self.remember(function, key, (site, work));
        }
    }

    /// The work of a function's very first call.
    pub fn first_work(&self, function: u32) -> impl Iterator<Item = u32> {
        let first = self.firsts.get(&(function, ANY_KEY));
        first.into_iter().flat_map(|first| &first.works).map(|&(_, work)| work)
    }

    fn number(&mut self, function: u32, mut entries: Vec<Entry>) -> u32 {
        entries.sort_unstable();
        entries.dedup();
        let work = Work { function, entries: entries.into() };
        *self.work_numbers.entry(work).or_insert_with_key(|work| {
            self.works.push(work.clone());
            self.works.len() as u32 - 1
        })
    }

    fn remember(&mut self, function: u32, key: u64, work: (Site, u32)) {
        let works = &mut self.firsts.entry((function, key)).or_default().works;
        if !works.contains(&work) {
            works.push(work);
        }
    }

    fn finish(&mut self, mut call: Call, exit: Exit) {
        let function = call.callee.function;
        self.unfinished[function as usize] -= 1;
        self.released.extend(call.frame.take());
        self.inherited.extend(call.skipped.iter().map(|&(_, work)| work));
        if call.new_keys.is_empty() {
            return;
        }
        call.close_step(self.log.len());
        call.steps.sort_unstable_by_key(|&(site, _)| site);
        let is_beneath = |(_, place): &&(Entry, Place)| {
            place.level == call.place.level
                && (call.callee.sees_threads || place.thread == call.place.thread)
        };
        for steps in call.steps.chunk_by(|(one, _), (other, _)| one == other) {
            let logged = steps.iter().flat_map(|(_, range)| &self.log[range.clone()]);
            let entries = Vec::from_iter(logged.filter(is_beneath).map(|&(entry, _)| entry));
            if !entries.is_empty() {
                let work = (steps[0].0, self.number(function, entries));
                call.new_keys.iter().for_each(|&key| self.remember(function, key, work));
            }
        }
        for &key in call.new_keys.iter().filter(|_| exit == Exit::Raise) {
            let first = self.firsts.entry((function, key)).or_default();
            if first.attempt == Attempt::First {
                first.attempt = Attempt::Raised;
            }
        }
        self.recording -= 1;
        if self.recording == 0 {
            self.log.clear();
            self.last_logged.clear();
            self.fence = 0;
        }
    }
}
