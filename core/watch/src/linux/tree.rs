//! Which process a thread belongs to, who started it, and in which scope.
//!
//! We never see a `fork`. Instead each process that we have seen carries a tag in its soft
//! `RLIMIT_LOCKS`, which names it and its scope. A new process still has the tag that it inherited.

use std::fs;

use rustc_hash::FxHashMap;

use super::sys::process::{has_thread, lock_limit, set_lock_limit};
use crate::{Loss, ProcessId};

/// Far above any real limit, and positive for programs that take it as signed.
const FIRST_TAG: u64 = 0x7e57 << 48;

/// An index into [`Tree::scopes`].
pub type ScopeId = usize;
const NO_SCOPE: ScopeId = 0;

pub struct Node {
    pub parent: Option<ProcessId>,
    pub pid: u32,
    pub loss: Option<Loss>,
    /// Tells this process from another with the same pid.
    start_time: u64,
    pub started_in: ScopeId,
    /// The scope that this process's marks nest in.
    pub base: ScopeId,
    pub scope: ScopeId,
    thread_scopes: FxHashMap<u32, ScopeId>,
}

#[derive(Clone, Copy)]
struct Tag {
    process: ProcessId,
    scope: ScopeId,
}

#[derive(Default)]
pub struct Tree {
    nodes: Vec<Node>,
    by_pid: FxHashMap<u32, ProcessId>,
    tags: Vec<Tag>,
    /// Each scope's names, outermost first.
    scopes: Vec<Vec<String>>,
    scope_ids: FxHashMap<(ScopeId, String), ScopeId>,
}

impl std::ops::Index<ProcessId> for Tree {
    type Output = Node;

    fn index(&self, process: ProcessId) -> &Node {
        &self.nodes[process.0 as usize]
    }
}

impl std::ops::IndexMut<ProcessId> for Tree {
    fn index_mut(&mut self, process: ProcessId) -> &mut Node {
        &mut self.nodes[process.0 as usize]
    }
}

impl Tree {
    pub const ROOT: ProcessId = ProcessId(0);

    pub fn new(root: u32) -> Self {
        let mut tree = Self { scopes: vec![Vec::new()], ..Self::default() };
        tree.add(root, status(root).map_or(0, |status| status.start_time), None, NO_SCOPE);
        tree
    }

    /// `process`, then its parent, and so on.
    pub fn lineage(&self, process: ProcessId) -> impl Iterator<Item = ProcessId> {
        std::iter::successors(Some(process), |process| self[*process].parent)
    }

    pub fn identify(&mut self, thread: u32) -> Option<ProcessId> {
        if let Some(tag) = self.tag_of(thread) {
            let pid = self[tag.process].pid;
            if pid == thread || has_thread(pid, thread) {
                return Some(tag.process);
            }
        }
        let text = fs::read(format!("/proc/{thread}/status")).ok()?;
        let text = String::from_utf8_lossy(&text);
        let pid = text.lines().find_map(|line| line.strip_prefix("Tgid:"))?.trim().parse().ok()?;
        self.find_or_adopt(pid, true)
    }

    /// With `watched` false, only a tag shows that the process is one of ours.
    fn find_or_adopt(&mut self, pid: u32, watched: bool) -> Option<ProcessId> {
        let status = status(pid)?;
        let known = self.by_pid.get(&pid).copied();
        if let Some(known) = known.filter(|known| self[*known].start_time == status.start_time) {
            return Some(known);
        }
        let tag = self.tag_of(pid).or_else(|| self.tag_in_proc(pid));
        if tag.is_none() && !watched {
            return None;
        }
        // The kernel's parent is nearer than the tag's when one in between has made no call yet. For
        // an orphan it is whoever adopted it, which is no descendant of the tag's process.
        let tagged_parent =
            tag.map(|tag| tag.process).filter(|tagged| self[*tagged].pid == status.parent);
        let parent =
            tagged_parent.or_else(|| self.find_or_adopt(status.parent, false)).filter(|parent| {
                tag.is_none_or(|tag| self.lineage(*parent).any(|ancestor| ancestor == tag.process))
            });
        let (parent, scope) = match (parent, tag) {
            (Some(parent), Some(tag)) if parent == tag.process => {
                (parent, self.scope_of_starting_thread(parent, pid).unwrap_or(tag.scope))
            }
            (Some(parent), Some(_)) => (parent, self[parent].started_in),
            (Some(parent), None) => (parent, self[parent].scope),
            (None, Some(tag)) => (tag.process, tag.scope),
            (None, None) => return None,
        };
        Some(self.add(pid, status.start_time, Some(parent), scope))
    }

    fn add(
        &mut self,
        pid: u32,
        start_time: u64,
        parent: Option<ProcessId>,
        scope: ScopeId,
    ) -> ProcessId {
        let process = ProcessId(self.nodes.len() as u32);
        self.nodes.push(Node {
            parent,
            pid,
            loss: parent.and_then(|parent| self[parent].loss.clone()),
            start_time,
            started_in: scope,
            base: scope,
            scope,
            thread_scopes: FxHashMap::default(),
        });
        self.by_pid.insert(pid, process);
        self.set_scope(process, scope);
        process
    }

    fn tag_of(&self, thread: u32) -> Option<Tag> {
        self.tag(lock_limit(thread).ok()?.rlim_cur)
    }

    /// For a process that has changed its user, which only `/proc` still tells us about.
    fn tag_in_proc(&self, pid: u32) -> Option<Tag> {
        let limits = fs::read_to_string(format!("/proc/{pid}/limits")).ok()?;
        let line = limits.lines().find_map(|line| line.strip_prefix("Max file locks"))?;
        self.tag(line.split_whitespace().next()?.parse().ok()?)
    }

    fn tag(&self, limit: u64) -> Option<Tag> {
        self.tags.get(limit.checked_sub(FIRST_TAG)? as usize).copied()
    }

    fn scope_of_starting_thread(&self, parent: ProcessId, child: u32) -> Option<ScopeId> {
        let Node { pid, thread_scopes, .. } = &self[parent];
        let starter =
            thread_scopes.iter().find(|(thread, _)| children(*pid, **thread).contains(&child));
        starter.map(|(_, scope)| *scope)
    }

    pub fn set_scope(&mut self, process: ProcessId, scope: ScopeId) {
        self[process].scope = scope;
        // If this fails, the process is found by its pid, and its children by their parent.
        if set_lock_limit(self[process].pid, FIRST_TAG + self.tags.len() as u64).is_ok() {
            self.tags.push(Tag { process, scope });
        }
    }

    pub fn mark_process(&mut self, process: ProcessId, name: String) {
        let base = self[process].base;
        let scope = self.nested(base, name).unwrap_or(base);
        self.set_scope(process, scope);
    }

    pub fn mark_thread(&mut self, process: ProcessId, thread: u32, name: String) {
        // A tag cannot tell threads apart, so settle this thread's children before its scope is gone.
        for child in children(self[process].pid, thread) {
            if self.tag_of(child).is_some_and(|tag| tag.process == process) {
                self.find_or_adopt(child, false);
            }
        }
        match self.nested(self[process].base, name) {
            Some(scope) => self[process].thread_scopes.insert(thread, scope),
            None => self[process].thread_scopes.remove(&thread),
        };
    }

    fn nested(&mut self, outer: ScopeId, name: String) -> Option<ScopeId> {
        (!name.is_empty()).then(|| {
            *self.scope_ids.entry((outer, name)).or_insert_with_key(|(_, name)| {
                self.scopes.push([&self.scopes[outer][..], std::slice::from_ref(name)].concat());
                self.scopes.len() - 1
            })
        })
    }

    pub fn scope_of(&self, process: ProcessId, thread: u32) -> ScopeId {
        let node = &self[process];
        node.thread_scopes.get(&thread).copied().unwrap_or(node.scope)
    }

    /// The names of `scope` that are inside `outer`.
    pub fn names(&self, scope: ScopeId, outer: ScopeId) -> Vec<String> {
        self.scopes[scope].strip_prefix(&self.scopes[outer][..]).unwrap_or_default().to_vec()
    }

    pub fn is_running(&self, process: ProcessId) -> bool {
        let node = &self[process];
        status(node.pid).is_some_and(|status| status.start_time == node.start_time)
    }
}

struct Status {
    parent: u32,
    start_time: u64,
}

fn status(pid: u32) -> Option<Status> {
    let bytes = fs::read(format!("/proc/{pid}/stat")).ok()?;
    // The program's name comes first, in parentheses, and may hold anything.
    let after_name = bytes.rsplit(|byte| *byte == b')').next()?;
    let mut fields = str::from_utf8(after_name).ok()?.split_whitespace();
    Some(Status { parent: fields.nth(1)?.parse().ok()?, start_time: fields.nth(17)?.parse().ok()? })
}

fn children(pid: u32, thread: u32) -> Vec<u32> {
    let text =
        fs::read_to_string(format!("/proc/{pid}/task/{thread}/children")).unwrap_or_default();
    text.split_whitespace().filter_map(|child| child.parse().ok()).collect()
}
