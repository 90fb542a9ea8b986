//! The caller's side on Linux.
//!
//! | In the caller | In the listener |
//! |---|---|
//! | `daemon` starts the listener | `listener` is its loop, `guard` its stand-in |
//! | `filter` picks the `calls` to stop | `decode` turns one into actions, with `resolve`, `exec`, `sockets` and `uring` |
//! | `wire` carries requests | `tree` says whose they are, `view` keeps them |

mod calls;
mod daemon;
mod decode;
mod exec;
mod filter;
mod guard;
mod listener;
mod memory;
mod resolve;
mod sockets;
mod sys;
mod tree;
mod uring;
mod view;
mod wire;

use std::cell::Cell;
use std::ffi::CStr;
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::process::{Child, Command};
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::sync::{Arc, Mutex, PoisonError};

use rustix::io::Errno;
use rustix::process::{PTracer, Pid};

use crate::{Loss, Options, Report, Unavailable};
use sys::seccomp::{request, request_file};
use wire::Subscription;

type MutedThreads = [AtomicU32; wire::MUTE_SLOTS];

pub struct Watch {
    channel: Channel,
    /// A fork has a copy of this value, and must not take or close the original's events.
    owner: u32,
    muted: Arc<MutedThreads>,
}

enum Channel {
    /// `None` once the listener has sent its last report.
    Socket(Mutex<Option<OwnedFd>>),
    View(u64),
}

pub fn spawn(
    mut command: Command,
    options: &Options,
) -> io::Result<(Child, Result<Watch, Unavailable>)> {
    let watch = prepare(&mut command, options);
    Ok((command.spawn()?, watch))
}

/// A failure in the child must not keep the command from running. It leaves a view with no root,
/// whose reports are lost.
fn prepare(command: &mut Command, options: &Options) -> Result<Watch, Unavailable> {
    let subscription = Subscription::new(options, None);
    let channel = if let Some(view) = join(&subscription)? {
        sys::process::before_exec(command, move || drop(request(wire::ENTER, view, 0)));
        Channel::View(view)
    } else {
        let daemon = daemon::start(subscription, !options.forbid_thread)?;
        let socket = daemon.socket.try_clone().map_err(refused("copy a descriptor"))?;
        sys::process::before_exec(command, move || drop(daemon.watch_this_process()));
        Channel::Socket(Mutex::new(Some(socket)))
    };
    Ok(Watch { channel, owner: std::process::id(), muted: no_mutes() })
}

pub fn attach(options: &Options) -> Result<Watch, Unavailable> {
    let muted = no_mutes();
    let subscription = Subscription::new(options, Some(muted.as_ptr() as u64));
    let view = if let Some(view) = join(&subscription)? {
        request(wire::ENTER, view, 0).map_err(refused("join the outer watcher"))?;
        view
    } else {
        // Orphans become children of process 1, where a test's `wait` would hang on the listener.
        if std::process::id() == 1 {
            return Err(Unavailable::ProcessOne);
        }
        let daemon = daemon::start(subscription, !options.forbid_thread)?;
        daemon.watch_this_process().map_err(refused("install a seccomp filter"))?;
        wire::FIRST_VIEW
    };
    Ok(Watch { channel: Channel::View(view), owner: std::process::id(), muted })
}

/// Opens a view in the listener above us, if there is one of ours.
fn join(subscription: &Subscription) -> Result<Option<u64>, Unavailable> {
    match request(wire::HELLO, wire::VERSION, 0) {
        Ok(listener) if listener > 0 => allow_reading(listener as u32),
        Err(error) if error.raw_os_error() == Some(wire::REFUSAL) => {
            return Err(Unavailable::OuterWatcher);
        }
        _ => return Ok(None),
    }
    let open = || {
        let bytes = postcard::to_stdvec(subscription).map_err(io::Error::other)?;
        request(wire::OPEN, bytes.as_ptr() as u64, bytes.len() as u64)
    };
    open().map(|view| Some(view as u64)).map_err(refused("join the outer watcher"))
}

/// Lets `listener` read this process under Yama. Without Yama it fails, and is not needed.
fn allow_reading(listener: u32) {
    if let Some(pid) = Pid::from_raw(listener as i32) {
        let _ = rustix::process::set_ptracer(PTracer::ProcessID(pid));
    }
}

fn refused(step: &'static str) -> impl Fn(io::Error) -> Unavailable {
    move |error| Unavailable::Refused { step, error: error.to_string() }
}

fn no_mutes() -> Arc<MutedThreads> {
    Arc::new([const { AtomicU32::new(0) }; wire::MUTE_SLOTS])
}

pub fn mark(prefix: &str, name: &str) -> bool {
    let path = format!("{prefix}{name}");
    rustix::io::retry_on_intr(|| rustix::fs::access(&path, rustix::fs::Access::EXISTS))
        == Ok::<(), Errno>(())
}

pub fn open_folder_unheard(path: &CStr) -> io::Result<File> {
    sys::unwatched::open(path, libc::O_PATH | libc::O_DIRECTORY).map(File::from)
}

/// This thread's id, which takes a system call only once. A fork keeps its parent's until it has a
/// watch of its own, and till then nobody reads its mutes.
fn thread_id(watch_owner: u32) -> u32 {
    thread_local!(static KNOWN: Cell<(u32, u32)> = const { Cell::new((0, 0)) });
    if KNOWN.get().0 != watch_owner {
        KNOWN.set((watch_owner, rustix::thread::gettid().as_raw_pid() as u32));
    }
    KNOWN.get().1
}

impl Watch {
    pub fn collect(&self) -> Report {
        let report = (self.owner == std::process::id()).then(|| self.fetch().ok()).flatten();
        report.unwrap_or_else(|| Report { lost: Some(Loss::ListenerDied), ..Report::default() })
    }

    fn fetch(&self) -> io::Result<Report> {
        let mut open = match &self.channel {
            Channel::View(view) => return wire::read_report(request_file(wire::COLLECT, *view)?),
            Channel::Socket(socket) => socket.lock().unwrap_or_else(PoisonError::into_inner),
        };
        let Some(socket) = &*open else { return Ok(Report::default()) };
        // A listener that has finished takes no request, but has left its last report behind.
        let _ = sys::unwatched::send(socket.as_fd(), 0, None);
        let (last, file) = wire::receive(socket)?;
        let report = wire::read_report(file.ok_or(io::ErrorKind::InvalidData)?)?;
        if last != 0 {
            *open = None;
        }
        Ok(report)
    }

    pub fn mute(&self) -> Mute {
        let thread = thread_id(self.owner);
        let claim = |slot: &AtomicU32| slot.compare_exchange(0, thread, SeqCst, SeqCst).is_ok();
        Mute { slot: self.muted.iter().position(claim), muted: Arc::clone(&self.muted) }
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        if let Channel::View(view) = self.channel
            && self.owner == std::process::id()
        {
            let _ = request(wire::CLOSE, view, 0);
        }
    }
}

pub struct Mute {
    slot: Option<usize>,
    muted: Arc<MutedThreads>,
}

impl Drop for Mute {
    fn drop(&mut self) {
        if let Some(slot) = self.slot {
            self.muted[slot].store(0, SeqCst);
        }
    }
}
