//! Credits each used item to the stretches of the run that are open. It knows nothing of Python.

use rustc_hash::{FxHashMap, FxHashSet};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Entry {
    /// By the number that the Python side gave it.
    Item(u32),
    /// The [`Account::Held`] of this code and scope.
    Held(u32, u32),
    /// The [`Account::Work`] of this number.
    Work(u32),
}

/// Where something happened.
#[derive(Clone, Copy, PartialEq)]
pub struct Place {
    pub thread: usize,
    /// The serial number of the innermost stretch that keeps what is used in it to itself.
    pub level: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Account {
    /// A test, fixture or the like, by the number that the Python side gave it.
    Scope(u32),
    /// A module's code, and the line of one of its statements.
    Statement(u32, u32),
    /// All calls of a function that keeps its result.
    State(u32),
    /// The calls of such a function on the objects that a scope was the first to use.
    Held(u32, u32),
    /// What a first call did, by its number.
    Work(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A scope that keeps what is used in it to itself.
    Scope,
    /// A module's top level, which does too.
    Module,
    /// A call or scope whose items also count for what is around it.
    Call,
    /// A call of a function that a decorator caches, whose items pass that decorator by.
    Memoized,
    /// A call of such a decorator's wrapper.
    Wrapper,
}

struct Stretch {
    account: Account,
    kind: Kind,
    /// What closes it: a code object's address or a scope's number, on a thread.
    key: (usize, usize),
    serial: u32,
    entries: FxHashSet<Entry>,
}

#[derive(Default)]
pub struct Ledger {
    open: Vec<Stretch>,
    accounts: FxHashMap<Account, FxHashSet<Entry>>,
    /// It grows whenever a stretch opens or closes, after which a repeated use counts again.
    pub changes: u64,
    opened: u32,
}

impl Ledger {
    pub fn note(&mut self, entry: Entry, thread: usize) {
        let Some(top) = self.open.last_mut() else { return };
        top.entries.insert(entry);
        // Another thread's import must not take this thread's work from the running test.
        if top.key.1 != thread
            && let Some(scope) = self.open.iter_mut().rfind(|it| it.kind == Kind::Scope)
        {
            scope.entries.insert(entry);
        }
    }

    pub fn place(&self, thread: usize) -> Place {
        let is_level = |stretch: &&Stretch| {
            stretch.kind == Kind::Scope || stretch.kind == Kind::Module && stretch.key.1 == thread
        };
        Place { thread, level: self.open.iter().rfind(is_level).map_or(0, |level| level.serial) }
    }

    /// The level of the innermost stretch with this key, if it is a scope that is kept apart.
    pub fn level_of(&self, key: (usize, usize)) -> Option<u32> {
        let stretch = self.open.iter().rfind(|stretch| stretch.key == key)?;
        (stretch.kind == Kind::Scope).then_some(stretch.serial)
    }

    /// The number of the innermost scope.
    pub fn scope(&self) -> u32 {
        match self.open.iter().rfind(|it| it.kind == Kind::Scope).map(|it| it.account) {
            Some(Account::Scope(number)) => number,
            _ => 0,
        }
    }

    /// The address of the module whose top level is running directly, if one is.
    pub fn running_module(&self) -> Option<usize> {
        self.open.last().filter(|it| it.kind == Kind::Module).map(|it| it.key.0)
    }

    /// Says that the running module has got to the statement on `line`.
    pub fn at_line(&mut self, line: u32) {
        if let Some(top) = self.open.last_mut()
            && let Account::Statement(module, old) = top.account
            && old != line
        {
            if !top.entries.is_empty() {
                self.accounts.entry(top.account).or_default().extend(top.entries.drain());
            }
            top.account = Account::Statement(module, line);
            self.changes += 1;
        }
    }

    pub fn open(&mut self, account: Account, kind: Kind, key: (usize, usize)) {
        self.changes += 1;
        self.opened += 1;
        let (serial, entries) = (self.opened, FxHashSet::default());
        self.open.push(Stretch { account, kind, key, serial, entries });
    }

    /// Closes the innermost stretch with this key, and credits its account if `keep`.
    pub fn close(&mut self, key: (usize, usize), keep: bool) {
        let Some(index) = self.open.iter().rposition(|it| it.key == key) else { return };
        if self.open[index].kind == Kind::Scope {
            self.close_from(index + 1);
        }
        self.close_at(index, keep);
    }

    /// Closes all that is open, and gives up the accounts.
    pub fn finish(&mut self) -> FxHashMap<Account, FxHashSet<Entry>> {
        self.close_from(0);
        std::mem::take(&mut self.accounts)
    }

    fn close_from(&mut self, index: usize) {
        while self.open.len() > index {
            self.close_at(self.open.len() - 1, true);
        }
    }

    fn close_at(&mut self, index: usize, keep: bool) {
        let mut stretch = self.open.remove(index);
        self.changes += 1;
        // Calls that other threads began meanwhile hold some of what ran during this one.
        for later in
            self.open[index..].iter().filter(|it| !matches!(it.kind, Kind::Scope | Kind::Module))
        {
            stretch.entries.extend(&later.entries);
        }
        let passes = |it: &Stretch| stretch.kind == Kind::Memoized && it.kind == Kind::Wrapper;
        if !matches!(stretch.kind, Kind::Scope | Kind::Module)
            && let Some(outer) = self.open[..index].iter_mut().rfind(|it| !passes(it))
        {
            outer.entries.extend(&stretch.entries);
        }
        if keep && !stretch.entries.is_empty() {
            self.accounts.entry(stretch.account).or_default().extend(stretch.entries);
        }
    }
}
