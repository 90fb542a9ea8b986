//! Which files, programs and services a process tree uses, seen through Linux's seccomp user
//! notification. It needs no privilege, and sees static programs and raw system calls.
//!
//! [`spawn`] watches a command, and [`attach`] the current process. Each gives a [`Watch`], whose
//! [`Watch::collect`] returns what happened since it was last called, or says why watching is
//! [`Unavailable`]. Completeness may be claimed only for a scope or subtree with no [`Action::Lost`],
//! in a report with no [`Report::lost`].
//!
//! ```no_run
//! use testwake_watch::{Options, spawn};
//!
//! let options = Options { ignore: vec!["/usr".into(), "/proc".into()], ..Options::default() };
//! let (mut child, watch) = spawn(std::process::Command::new("ctest"), &options)?;
//! child.wait()?;
//! let report = watch?.collect();
//! let tests = report.owners(|process| {
//!     process.execs.iter().find(|exec| exec.program.starts_with("/app/build/tests"))
//! });
//! for event in &report.events {
//!     println!("{:?}: {:?}", tests.get(&event.process), event.action); // None: the runner's own
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Scopes
//!
//! A watched process names the scope that it is in with [`set_scope`] or [`set_thread_scope`]. With
//! no native code, it calls `access` on [`SCOPE_PATH`] or [`THREAD_SCOPE_PATH`] followed by the name
//! (empty to leave). That succeeds when watched, fails with `ENOTDIR` when not, and must be repeated
//! after `EINTR`. A thread's scope replaces the process's for that thread. A child stays in the scope
//! in which it was started, and its own marks nest inside it, so [`Event::scope`] is a list.
//!
//! **CPython:** `attach` once in each process that runs tests, and `set_scope` around each test and
//! fixture. Hold a [`Watch::mute`] around the import system's own file work, which is the finders'
//! `find_spec` and the loaders' `get_code` (for pytest's rewriter, the reading of source and cache),
//! and never around the running of a module's body or the loading of an extension. What the audit
//! hook has seen needs no muting: the same read twice is one edge.
//!
//! **Node:** mark from JavaScript with `fs.accessSync`. Asynchronous calls run on libuv's pool, so
//! use the process's scope for a test file, and a thread's only in a worker thread; what then arrives
//! with the process's scope belongs to every file that was running. Around the synchronous resolving
//! and reading of a module, mute, or with no native code set a thread scope such as `loader`.
//!
//! # Nesting
//!
//! A chain of filters has one listener. Under ours, `spawn` and `attach` join it, and get their own
//! subtree, options and scopes; outer watches still see everything, muted calls too. An xdist
//! controller has no use for its workers' events, so it should drop its `Watch` or not attach.
//!
//! # When watching can change an outcome
//!
//! The kernel leaves three ways, and each is reported. If a test fails and
//! [`Report::may_have_disturbed`], run it again unwatched, and believe that run.
//!
//! - Without `CAP_SYS_ADMIN` a filter needs `no_new_privs`, so setuid programs gain nothing.
//! - A program cannot have a listener of its own, strict mode, or a filter that stops for a tracer.
//! - Until the listener has picked a call up, a signal whose handler lacks `SA_RESTART` makes it fail
//!   with `EINTR`. No flag closes that window. We keep it short, never stop `fork`, `exit`, `close` or
//!   `wait`, which is where a shell's `SIGCHLD` lands, and count the calls that were withdrawn.
//!
//! The first two are [`Action::Disturbed`], and will recur: remember to run that test unwatched. Since
//! `attach` cannot be undone, running unwatched takes a new process.
//!
//! # Design
//!
//! - **The listener** is a double fork in its own session, with signals blocked and none of the
//!   caller's descriptors. It exits with the last watched process. Its parent, the guard, takes over
//!   if it dies or sticks. It is forked rather than executed because a library has no program to run.
//! - **Parent links** come from a number that each process carries in its soft `RLIMIT_LOCKS`, which
//!   Linux has not enforced since 2.4. It is inherited, so it survives a double fork and cannot be
//!   confused by a reused pid, and `fork` need not be stopped. Only `ulimit -x` shows it.
//! - **A call is seen before it runs**, so its result is judged from the file system at that moment.
//!   A write that the kernel then refuses is still reported.
//! - **Links are followed before `ignore` applies**, since `node_modules` or `/proc/self/cwd` can lead
//!   back into the project. A path that led only to ignored files is then dropped at once, until
//!   something is created or renamed.
//! - **Yama** (`ptrace_scope` 1, as on Ubuntu) lets only an ancestor read a process's memory. There a
//!   thread of the caller opens it for the listener; see [`Options::forbid_thread`]. A daemon that
//!   executes after it was orphaned is lost, unless the caller is a child subreaper.
//! - **io_uring** loses the claim only when a request could name a file, since libuv always has a
//!   ring for `epoll_ctl`.
//!
//! Not seen: the use of a descriptor that was inherited or received (its opener has the event), a
//! `stat` with both `AT_EMPTY_PATH` and a path beside a descriptor, and `binfmt_misc` interpreters.

mod report;

#[cfg(all(
    target_os = "linux",
    target_pointer_width = "64",
    target_endian = "little",
    any(target_arch = "x86_64", target_arch = "aarch64")
))]
#[path = "linux/mod.rs"]
mod platform;
#[cfg(not(all(
    target_os = "linux",
    target_pointer_width = "64",
    target_endian = "little",
    any(target_arch = "x86_64", target_arch = "aarch64")
)))]
#[path = "unsupported.rs"]
mod platform;

use std::ffi::CStr;
use std::fs::File;
use std::io;
use std::path::PathBuf;
use std::process::{Child, Command};

pub use report::{
    Action, Address, Disturbance, Event, Exec, FileKind, Loss, Process, ProcessId, Report, Service,
};

/// `access` on this path followed by a name sets the process's scope. No file can be there.
pub const SCOPE_PATH: &str = "/dev/null/testwake/scope/";
/// As [`SCOPE_PATH`], for the calling thread alone.
pub const THREAD_SCOPE_PATH: &str = "/dev/null/testwake/thread-scope/";

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Folders or files whose events the listener drops.
    pub ignore: Vec<PathBuf>,
    /// Exceptions to `ignore`, such as a project under `/usr/src`. The longest match decides.
    pub keep: Vec<PathBuf>,
    /// The variables whose values [`Exec::variables`] holds.
    pub variables: Vec<String>,
    /// Start no thread in the caller, even where Yama calls for one. Children are then lost there.
    /// CPython 3.12 and later warn when a process that has threads calls `os.fork`.
    pub forbid_thread: bool,
}

/// Why nothing is watched. The process or command then runs as if we had not been asked.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Unavailable {
    #[error("watching needs Linux on x86-64 or aarch64")]
    Platform,
    #[error("watching needs Linux 5.9 or later")]
    OldKernel,
    #[error("another program, such as a container runtime, already intercepts system calls")]
    OtherListener,
    #[error("the watcher of an outer run has died, or is of another version")]
    OuterWatcher,
    #[error("this is process 1, which would have to adopt the watcher; start it under an init")]
    ProcessOne,
    #[error("the system refused to {step}: {error}")]
    Refused { step: &'static str, error: String },
}

/// Starts `command`, watched if possible. The error is that of [`Command::spawn`].
pub fn spawn(
    command: Command,
    options: &Options,
) -> io::Result<(Child, Result<Watch, Unavailable>)> {
    platform::spawn(command, options).map(|(child, watch)| (child, watch.map(Watch)))
}

/// Watches all threads of this process, and the children that it starts from now on. The filter stays
/// for good: once the `Watch` is dropped, calls are only waved through.
pub fn attach(options: &Options) -> Result<Watch, Unavailable> {
    platform::attach(options).map(Watch)
}

/// Puts this process in a scope, or with `""` in none. Returns whether a listener heard it.
pub fn set_scope(name: &str) -> bool {
    platform::mark(SCOPE_PATH, name)
}

/// Puts this thread in a scope, or with `""` back in the process's.
pub fn set_thread_scope(name: &str) -> bool {
    platform::mark(THREAD_SCOPE_PATH, name)
}

/// Opens a folder, only to ask about it, with no listener hearing of that or being waited for. It is
/// for a question that was heard before.
pub fn open_folder_unheard(path: &CStr) -> io::Result<File> {
    platform::open_folder_unheard(path)
}

/// One subtree's events. Dropping it ends the recording, and disturbs no process that still runs.
pub struct Watch(platform::Watch);

impl Watch {
    /// What happened since the last call, including every call that has returned by now.
    pub fn collect(&self) -> Report {
        self.0.collect()
    }

    /// Drops this thread's reads, lookups and listings until the result is dropped. It writes to
    /// memory that the listener reads, with no round trip. Only a watch from [`attach`] is affected,
    /// and never a child. Mutes may nest; beyond 64 at a time they have no effect.
    pub fn mute(&self) -> Mute {
        Mute { _held: self.0.mute() }
    }
}

#[must_use = "the thread is muted only while this lives"]
pub struct Mute {
    _held: platform::Mute,
}
