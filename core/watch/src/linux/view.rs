//! The listener's side of one `Watch`: a subtree, and its events since the last report.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use rustc_hash::{FxHashMap, FxHashSet};

use super::decode::Effects;
use super::memory::Caller;
use super::tree::{ScopeId, Tree};
use super::wire::{MUTE_SLOTS, Subscription};
use crate::{Action, Event, FileKind, Loss, Process, ProcessId, Report, Service};

pub struct View {
    pub subscription: Subscription,
    /// Who collects, if that is a watched process.
    pub owner: Option<ProcessId>,
    root: Option<Root>,
    processes: FxHashMap<ProcessId, Process>,
    seen: FxHashSet<Event>,
    /// Absolute paths, as calls spell them, that are known to lead only through ignored files.
    pub ignored_paths: FxHashSet<Vec<u8>>,
    pub report: Report,
}

#[derive(Clone, Copy)]
struct Root {
    process: ProcessId,
    /// The scope that it was in when it entered, which this view does not show.
    scope: ScopeId,
    previous_base: ScopeId,
}

impl View {
    pub fn new(subscription: Subscription, owner: Option<ProcessId>) -> Self {
        let (processes, seen, ignored_paths, report) = Default::default();
        Self { subscription, owner, root: None, processes, seen, ignored_paths, report }
    }

    /// From now on the marks of `process` nest in its present scope, so an outer view keeps that.
    pub fn enter(&mut self, tree: &mut Tree, process: ProcessId, thread: u32) {
        let scope = tree.scope_of(process, thread);
        let previous_base = std::mem::replace(&mut tree[process].base, scope);
        self.root = Some(Root { process, scope, previous_base });
        if super::uring::is_polled(tree[process].pid) {
            tree[process].loss = Some(Loss::IoUring);
        }
        self.introduce(tree, process);
    }

    pub fn leave(self, tree: &mut Tree) {
        if let Some(root) = self.root.filter(|root| Some(root.process) == self.owner) {
            tree[root.process].base = root.previous_base;
            tree.set_scope(root.process, root.scope);
        }
    }

    pub fn covers(&self, tree: &Tree, process: ProcessId) -> bool {
        self.root.is_some_and(|root| tree.lineage(process).any(|ancestor| ancestor == root.process))
    }

    pub fn has_muted(&self, caller: &mut Caller) -> bool {
        let (Some(root), Some(address)) = (self.root, self.subscription.mutes) else {
            return false;
        };
        let mut threads = [0; 4 * MUTE_SLOTS];
        root.process == caller.process
            && caller.fill(address, &mut threads).is_ok()
            && threads.as_chunks().0.contains(&caller.thread.to_ne_bytes())
    }

    pub fn record(
        &mut self,
        tree: &Tree,
        caller: &Caller,
        call: &str,
        effects: &Effects,
        muted: bool,
    ) {
        let (Some(root), process, thread) = (self.root, caller.process, caller.thread) else {
            return;
        };
        self.introduce(tree, process);
        if let (Some(exec), Some(entry)) = (&effects.exec, self.processes.get_mut(&process)) {
            let mut exec = exec.clone();
            exec.variables.retain(|name, _| self.subscription.variables.contains(name));
            entry.execs.push(exec);
            self.report.processes.insert(process, entry.clone());
            if process == root.process {
                self.subscription.mutes = None;
            }
        }
        let lasting_loss = tree[process].loss.clone().map(Action::Lost);
        for action in effects.actions.iter().chain(&lasting_loss) {
            if !self.wants(action, muted) {
                continue;
            }
            let mut action = action.clone();
            if let Action::Connected { service, .. } = &mut action
                && matches!(*service, Service::Run(server) if !self.covers(tree, server))
            {
                *service = Service::Outside;
            }
            let scope = tree.names(tree.scope_of(process, thread), root.scope);
            let event =
                Event { process, thread, scope, call: call.into(), flags: effects.flags, action };
            if !self.seen.contains(&event) {
                self.seen.insert(event.clone());
                self.report.events.push(event);
            }
        }
    }

    /// Saves resolving `path` again, if it led to an ignored file and would do so for any process.
    pub fn remember_if_ignored(&mut self, path: &[u8], actions: &[Action]) {
        let settled = |action: &Action| match action {
            Action::Followed(link) => !link.starts_with("/proc"),
            Action::LookedFor { found, .. } => !matches!(found, None | Some(FileKind::Link)),
            Action::Read(_) | Action::Wrote { .. } => true,
            _ => false,
        };
        let ignored = |action| settled(action) && !self.wants(action, false);
        if path.starts_with(b"/") && !actions.is_empty() && actions.iter().all(ignored) {
            self.ignored_paths.insert(path.to_vec());
        }
    }

    /// Reports `process`, and those of its ancestors that have had no event.
    fn introduce(&mut self, tree: &Tree, process: ProcessId) {
        let Some(root) = self.root else { return };
        for id in tree.lineage(process).take_while(|id| *id >= root.process) {
            if self.processes.contains_key(&id) {
                break;
            }
            let node = &tree[id];
            let parent = node.parent.filter(|_| id != root.process);
            let scope = tree.names(node.started_in, root.scope);
            let entry = Process { parent, pid: node.pid, scope, execs: Vec::new() };
            self.report.processes.insert(id, entry.clone());
            self.processes.insert(id, entry);
        }
    }

    fn wants(&self, action: &Action, muted: bool) -> bool {
        use Action::*;
        match action {
            Read(path) | LookedFor { path, .. } | Followed(path) | Listed(path) => {
                !muted && self.keeps(path)
            }
            Executed(path) | Wrote { path, .. } | Created(path) | Removed(path) => self.keeps(path),
            Renamed { from, to } => self.keeps(from) || self.keeps(to),
            Connected { .. } | Lost(_) | Disturbed(_) => true,
        }
    }

    fn keeps(&self, path: &Path) -> bool {
        let path = path.as_os_str().as_bytes();
        let covers = |prefix: &[u8]| {
            matches!(path.strip_prefix(prefix), Some([] | [b'/', ..])) || prefix == b"/"
        };
        let mut prefixes = self.subscription.prefixes.iter();
        prefixes.find(|(prefix, _)| covers(prefix.as_bytes())).is_none_or(|(_, keep)| *keep)
    }

    pub fn take_report(&mut self) -> Report {
        self.seen.clear();
        if self.root.is_none() {
            self.report.lost = Some(Loss::ListenerDied);
        }
        std::mem::take(&mut self.report)
    }
}
