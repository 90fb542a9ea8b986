//! What a watch reports. Paths are absolute, and pass through no symbolic link.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::net::SocketAddr;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Report {
    /// The processes that are new, or have executed something, since the previous report.
    pub processes: BTreeMap<ProcessId, Process>,
    /// In order. An event that is equal to an earlier one in this report is left out.
    pub events: Vec<Event>,
    /// Set when events of any process or scope may be missing.
    pub lost: Option<Loss>,
    /// Calls that a signal withdrew before the listener saw them, anywhere under the listener. Each
    /// was restarted, killed, or failed with `EINTR`; the kernel does not say which, or whose.
    pub interrupted: u64,
}

impl Report {
    /// Appends a later report of the same watch.
    pub fn extend(&mut self, later: Report) {
        self.processes.extend(later.processes);
        self.events.extend(later.events);
        self.lost = self.lost.take().or(later.lost);
        self.interrupted += later.interrupted;
    }

    /// Gives each process the label of its outermost ancestor that has one, itself included.
    pub fn owners<'a, Label: Clone>(
        &'a self,
        mut label: impl FnMut(&'a Process) -> Option<Label>,
    ) -> BTreeMap<ProcessId, Label> {
        let mut owners = BTreeMap::new();
        for (id, process) in &self.processes {
            let inherited = process.parent.and_then(|parent| owners.get(&parent).cloned());
            if let Some(owner) = inherited.or_else(|| label(process)) {
                owners.insert(*id, owner);
            }
        }
        owners
    }

    /// Whether a failure in this period might be the watcher's doing.
    pub fn may_have_disturbed(&self) -> bool {
        let unsure = |event: &Event| matches!(event.action, Action::Disturbed(_) | Action::Lost(_));
        self.interrupted > 0 || self.lost.is_some() || self.events.iter().any(unsure)
    }
}

/// Unlike a pid, never reused. A parent's is lower than its child's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ProcessId(pub u32);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Process {
    /// `None` for the root. A process that forked and exited with no watched call is passed over.
    pub parent: Option<ProcessId>,
    pub pid: u32,
    /// The scope in which it was started.
    pub scope: Vec<String>,
    /// The programs that it executed, in order, ignored ones too.
    pub execs: Vec<Exec>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Exec {
    #[serde(with = "any_path")]
    pub program: PathBuf,
    /// Including the program's name.
    pub arguments: Vec<OsString>,
    #[serde(with = "any_path")]
    pub cwd: PathBuf,
    /// Those of [`crate::Options::variables`] that were set.
    pub variables: BTreeMap<String, OsString>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Event {
    pub process: ProcessId,
    /// The kernel's thread id, as `threading.get_native_id()` gives it.
    pub thread: u32,
    /// Outermost first: the marks of ancestors within this watch, then the process's own.
    pub scope: Vec<String>,
    /// The system call's name.
    pub call: String,
    /// Its `O_*` or `AT_*` flags, if it has any.
    pub flags: u64,
    pub action: Action,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Action {
    /// Opened for reading, or given another name by a hard link.
    Read(#[serde(with = "any_path")] PathBuf),
    /// Asked about, or named in a call that must fail. The caller may have learnt its size and times.
    LookedFor {
        #[serde(with = "any_path")]
        path: PathBuf,
        found: Option<FileKind>,
    },
    /// A symbolic link on the way to the path of the next event.
    Followed(#[serde(with = "any_path")] PathBuf),
    Listed(#[serde(with = "any_path")] PathBuf),
    /// A program, a script, or the interpreter of either.
    Executed(#[serde(with = "any_path")] PathBuf),
    /// An existing file was opened for writing, or its attributes were set. Unless it was
    /// `truncated`, what it held before still matters.
    Wrote {
        #[serde(with = "any_path")]
        path: PathBuf,
        truncated: bool,
    },
    Created(#[serde(with = "any_path")] PathBuf),
    Removed(#[serde(with = "any_path")] PathBuf),
    /// For a folder, all beneath it has moved too. An exchange is two of these.
    Renamed {
        #[serde(with = "any_path")]
        from: PathBuf,
        #[serde(with = "any_path")]
        to: PathBuf,
    },
    /// Connected, or sent a datagram.
    Connected {
        address: Address,
        service: Service,
    },
    /// Events of this process may be missing.
    Lost(Loss),
    /// This process did something that works differently when watched.
    Disturbed(Disturbance),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum FileKind {
    File,
    Folder,
    Link,
    Other,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Address {
    Unix(#[serde(with = "any_path")] PathBuf),
    Abstract(Vec<u8>),
    Ip(SocketAddr),
    /// The number of another address family.
    Other(u16),
}

/// Who was at an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Service {
    /// A process of this watch bound it. What that process read matters to the one that connected.
    Run(ProcessId),
    /// Somebody else, or we cannot tell.
    Outside,
    /// It is on this machine, and nothing listened there.
    Nobody,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, thiserror::Error)]
#[non_exhaustive]
pub enum Loss {
    #[error("a process used io_uring, which can open files unseen")]
    IoUring,
    #[error("a process made system calls of another architecture")]
    OtherAbi,
    #[error("a process made system call {0}, whose files cannot be told")]
    UnknownCall(u32),
    #[error("a process could not be inspected: it is not dumpable, or the system forbids it")]
    Unreadable,
    #[error("a process changed its root, mounts or namespaces")]
    Mounts,
    #[error("a path could not be resolved")]
    Unresolved,
    #[error("a process could not be traced to its parent")]
    UnknownParent,
    #[error("the watcher died or could not be reached")]
    ListenerDied,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, thiserror::Error)]
#[non_exhaustive]
pub enum Disturbance {
    #[error("{} cannot gain its privileges while it is watched", .0.display())]
    Privileged(#[serde(with = "any_path")] PathBuf),
    #[error("a process uses seccomp in a way that does not work while it is watched")]
    Seccomp,
}

/// serde refuses a `PathBuf` that is not UTF-8, but takes any `OsString`.
mod any_path {
    use std::ffi::OsString;
    use std::path::{Path, PathBuf};

    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub fn serialize<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
        path.as_os_str().serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<PathBuf, D::Error> {
        OsString::deserialize(deserializer).map(PathBuf::from)
    }
}
