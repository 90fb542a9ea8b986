//! All that the tracer's lock guards. No method here runs Python code.

use pyo3::intern;
use pyo3::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::calls::Calls;
use super::frames;
use super::functions::Functions;
use super::holders::Holders;
use super::ledger::{Account, Entry, Ledger};

/// After this many calls in one scope, a function's calls are no longer told apart. One of the
/// project's then inherits all of its first call, and a package's no more than those calls did.
const FOLLOWED_CALLS: u32 = 32;
/// After this many calls that add nothing, it is switched off until one could.
const IDLE_CALLS: u32 = 32;

pub struct RunningModule {
    pub frame: Py<PyAny>,
    pub instruction: i32,
}

#[derive(Default)]
pub struct State {
    pub functions: Functions,
    /// By the address of their code.
    pub modules: FxHashMap<usize, RunningModule>,
    pub ledger: Ledger,
    pub calls: Calls,
    pub holders: Holders,
    pub survivors: FxHashSet<(u32, u32)>,
    /// The functions whose first calls a native object may have kept the results of.
    pub held_natively: FxHashSet<u32>,
    pub error: Option<String>,
    /// It grows whenever a scope that is kept apart opens or closes.
    pub scope_changes: u32,
    unmuted_at: u64,
}

pub fn thread() -> usize {
    thread_local!(static MARK: u8 = const { 0 });
    MARK.with(|mark| std::ptr::from_ref(mark) as usize)
}

impl State {
    pub fn note(&mut self, py: Python<'_>, entry: Entry) {
        self.calls.visit(py, thread());
        self.note_here(py, entry);
    }

    /// Notes an entry at the instructions that were last visited.
    pub fn note_here(&mut self, py: Python<'_>, entry: Entry) {
        self.note_position(py);
        self.ledger.note(entry, thread());
        self.calls.note(entry, self.ledger.place(thread()));
    }

    /// Tells the ledger which statement the running module has got to.
    pub fn note_position(&mut self, py: Python<'_>) {
        if let Some(module) = self.ledger.running_module().and_then(|it| self.modules.get_mut(&it))
        {
            // Finding the line reads the whole line table, so do it only when the frame has moved.
            let frame = module.frame.bind(py);
            let instruction = frames::instruction(frame);
            if instruction != module.instruction {
                let line = frame.getattr(intern!(py, "f_lineno")).and_then(|line| line.extract());
                self.ledger.at_line(line.unwrap_or_default());
                module.instruction = instruction;
            }
        }
    }

    /// It changes whenever something that was noted already would count again.
    fn moment(&self) -> u64 {
        1 + self.ledger.changes + self.calls.steps_begun
    }

    /// Ends each event: notes what finished calls inherited, and wakes the functions that could now
    /// add something.
    pub fn settle(&mut self, py: Python<'_>) {
        while let Some(work) = self.calls.inherited.pop() {
            self.note(py, Entry::Work(work));
        }
        if self.unmuted_at != self.moment() {
            self.unmuted_at = self.moment();
            self.functions.unmute_all(py);
        }
    }

    /// Counts a call, and returns whether it is to be followed.
    pub fn count_call(&mut self, number: u32) -> bool {
        let function = self.functions.at(number);
        let (scope, calls) = function.calls;
        let calls = if scope == self.scope_changes { calls.saturating_add(1) } else { 1 };
        function.calls = (self.scope_changes, calls);
        calls <= FOLLOWED_CALLS || function.reads_files
    }

    /// Notes a call that is not followed.
    pub fn note_frequent(&mut self, py: Python<'_>, number: u32) {
        // A module moves on to its next statement with no event.
        let is_importing = self.ledger.running_module().is_some();
        if is_importing {
            self.note_position(py);
        }
        let moment = self.moment();
        let function = self.functions.at(number);
        if function.repeats.0 == moment {
            function.repeats.1 = function.repeats.1.saturating_add(1);
            let is_idle = function.repeats.1 >= IDLE_CALLS && !function.role.is_delimited();
            if is_idle && !is_importing && !self.calls.is_unfinished(number) {
                self.functions.mute(py, number);
            }
            return;
        }
        let mut entries = Vec::new();
        if !function.role.is_foreign() {
            entries.push(Entry::Item(function.item));
            entries.extend(self.calls.first_work(number).map(Entry::Work));
        }
        self.calls.visit(py, thread());
        entries.into_iter().for_each(|entry| self.note_here(py, entry));
        self.functions.at(number).repeats = (self.moment(), 0);
    }

    /// Closes all that is open, and gives the accounts that a scope could depend on.
    pub fn accounts(&mut self, py: Python<'_>) -> FxHashMap<Account, FxHashSet<Entry>> {
        self.calls.finish_from(0);
        self.settle(py);
        let mut accounts = self.ledger.finish();
        for &(item, first) in &self.survivors {
            accounts.entry(Account::State(item)).or_default().insert(Entry::Held(item, first));
        }
        for &number in &self.held_natively {
            let item = self.functions.at(number).item;
            let own = (0..).zip(&self.calls.works).filter(|(_, work)| work.function == number);
            let entries = own.map(|(work, _)| Entry::Work(work)).chain([Entry::Item(item)]);
            accounts.entry(Account::State(item)).or_default().extend(entries);
        }
        let is_shared = |account: &Account, _: &mut _| matches!(account, Account::Held(..));
        let mut held: FxHashMap<_, _> = accounts.extract_if(is_shared).collect();
        let (mut pending, mut wanted) = (Vec::from_iter(accounts), FxHashMap::default());
        let mut seen_work = FxHashSet::default();
        while let Some((account, mut entries)) = pending.pop() {
            self.drop_repeated_work(&mut entries);
            for &entry in &entries {
                match entry {
                    Entry::Held(item, first) => {
                        pending.extend(held.remove_entry(&Account::Held(item, first)));
                    }
                    Entry::Work(number) if seen_work.insert(number) => {
                        let used = self.calls.works[number as usize].entries.iter().copied();
                        pending.push((Account::Work(number), used.collect()));
                    }
                    _ => {}
                }
            }
            wanted.insert(account, entries);
        }
        wanted
    }

    /// Leaves out inherited work that holds nothing but what is there anyway. Work refers only to
    /// earlier work, so no two excuse each other.
    fn drop_repeated_work(&self, entries: &mut FxHashSet<Entry>) {
        let is_repeated = |entry: &&Entry| match entry {
            Entry::Work(number) => {
                self.calls.works[*number as usize].entries.iter().all(|used| entries.contains(used))
            }
            _ => false,
        };
        for entry in Vec::from_iter(entries.iter().filter(is_repeated).copied()) {
            entries.remove(&entry);
        }
    }
}
