//! Starting a listener that has nothing in common with its caller.
//!
//! Everything that can fail is tried before the filter goes in, because that cannot be undone.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io;
use std::os::fd::{AsFd, AsRawFd, IntoRawFd, OwnedFd, RawFd};

use rustix::process::{self, Pid, Resource, Signal, WaitOptions};

use super::filter::{self, Installation};
use super::listener::Listener;
use super::memory::{self, Memory};
use super::sys::process::{block_signals, in_child, read_memory};
use super::sys::{self, seccomp::Notifier, unwatched::send};
use super::wire::{self, Subscription};
use super::{allow_reading, guard, refused};
use crate::Unavailable;

const PATIENCE_SECONDS: i64 = 10;
/// Flags in the probe's message, above the error number.
const KILLABLE: u32 = 1 << 16;
const NO_NEW_PRIVS: u32 = 1 << 17;
/// A flag in the daemon's greeting and the caller's handover, above the pid.
const FLAG: u32 = 1 << 31;

/// A listener that waits for its filter.
pub struct Daemon {
    pub socket: OwnedFd,
    pid: u32,
    installation: Installation,
    program: Vec<libc::sock_filter>,
}

impl Daemon {
    /// Allocates nothing, so it may run between `fork` and `exec`.
    pub fn watch_this_process(&self) -> io::Result<()> {
        // A handler that opened a file before the handover would wait for ever.
        let _blocked = block_signals();
        let notifier = self.installation.install(&self.program)?;
        allow_reading(self.pid);
        let flag = if self.installation.no_new_privs { FLAG } else { 0 };
        send(self.socket.as_fd(), std::process::id() | flag, Some(notifier.as_fd()))
    }
}

pub fn start(subscription: Subscription, may_start_thread: bool) -> Result<Daemon, Unavailable> {
    check_surroundings()?;
    let pair = || wire::pair().map_err(refused("create a socket"));
    let ((socket, daemon_socket), (probe, probe_socket)) = (pair()?, pair()?);
    let (opener, daemon_opener) = pair()?;
    let host = std::process::id();

    // The listener and the thread below inherit this mask, and keep it for good.
    let _blocked = block_signals();
    // A subreaper would adopt the listener, and its `wait` would hang.
    let subreaper = process::child_subreaper().ok().flatten();
    let _ = subreaper.map(|_| process::set_child_subreaper(None));
    let middle = in_child(move || {
        let _ = process::setsid();
        let _ = in_child(|| drop(run(daemon_socket, daemon_opener, host, subscription)));
        let _ = send(probe_socket.as_fd(), probe_message(), None);
    });
    let probed = middle.and_then(|middle| {
        let message = receive_soon(&probe);
        if let Some(middle) = Pid::from_raw(middle as i32) {
            if message.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::TimedOut) {
                let _ = process::kill_process(middle, Signal::KILL);
            }
            // It is no harm if the host has reaped it first.
            let _ = process::waitpid(Some(middle), WaitOptions::empty());
        }
        message
    });
    let _ = subreaper.map(|setting| process::set_child_subreaper(Some(setting)));

    let message = probed.map_err(refused("try a seccomp filter"))?;
    let installation = match (message & 0xffff) as i32 {
        0 => Installation {
            killable: message & KILLABLE != 0,
            no_new_privs: message & NO_NEW_PRIVS != 0,
        },
        libc::EBUSY => return Err(Unavailable::OtherListener),
        libc::EINVAL => return Err(Unavailable::OldKernel),
        errno => {
            return Err(refused("install a seccomp filter")(io::Error::from_raw_os_error(errno)));
        }
    };
    let greeting = receive_soon(&socket).map_err(refused("start the watcher"))?;
    if greeting & FLAG == 0 && may_start_thread {
        memory::start_opener(opener).map_err(refused("start a thread"))?;
    }
    Ok(Daemon { socket, pid: greeting & !FLAG, installation, program: filter::program() })
}

fn check_surroundings() -> Result<(), Unavailable> {
    let refusal = |step, error: &str| Err(Unavailable::Refused { step, error: error.into() });
    let own = fs::read_link("/proc/self").map_err(refused("read /proc"))?;
    if own.as_os_str() != std::process::id().to_string().as_str() {
        return refusal("read /proc", "it belongs to another pid namespace");
    }
    if sys::process::lock_limit(0).map_err(refused("tag processes"))?.rlim_max
        != libc::RLIM_INFINITY
    {
        return refusal("tag processes", "`ulimit -Hx` is not unlimited");
    }
    Ok(())
}

fn probe_message() -> u32 {
    match Installation::probe() {
        Ok(way) => u32::from(way.killable) * KILLABLE + u32::from(way.no_new_privs) * NO_NEW_PRIVS,
        Err(error) => error.raw_os_error().unwrap_or(libc::EIO) as u32,
    }
}

fn receive_soon(socket: &OwnedFd) -> io::Result<u32> {
    if !wire::ready_within(socket.as_fd(), PATIENCE_SECONDS) {
        return Err(io::ErrorKind::TimedOut.into());
    }
    wire::receive(socket).map(|(number, _)| number)
}

/// The daemon's whole life.
fn run(socket: OwnedFd, opener: OwnedFd, host: u32, subscription: Subscription) -> io::Result<()> {
    let_go(&[socket.as_raw_fd(), opener.as_raw_fd()])?;
    // A fork has the host's addresses, so this tells whether we may read what is not our child.
    let reads_freely = read_memory(host, &raw const host as u64, &mut [0; 4]).is_ok();
    send(socket.as_fd(), std::process::id() | if reads_freely { FLAG } else { 0 }, None)?;

    let (handover, Some(notifier)) = wire::receive(&socket)? else { return Ok(()) };
    let notifier = Notifier::new(notifier)?;
    let (root, no_new_privs) = (handover & !FLAG, handover & FLAG != 0);
    let listener = Listener::new(socket, Memory::new(opener), root, subscription, no_new_privs);
    guard::serve(&notifier, listener);
    Ok(())
}

/// Gives up all that could keep the caller's pipes open, its locks held or its folders busy.
fn let_go(keep: &[RawFd]) -> io::Result<()> {
    process::chdir("/")?;
    let _ = rustix::thread::set_name(c"testwake-watch");
    let names = fs::read_dir("/proc/self/fd")?.flatten().map(|entry| entry.file_name());
    let open: Vec<RawFd> = names.filter_map(|name| name.to_str()?.parse().ok()).collect();
    open.into_iter().filter(|fd| !keep.contains(fd)).for_each(sys::process::close_inherited);
    for _standard_stream in 0..3 {
        let _ = File::options().read(true).write(true).open("/dev/null")?.into_raw_fd();
    }
    // The host's limits were not chosen with reports in mind.
    for resource in [Resource::Nofile, Resource::Fsize, Resource::Cpu] {
        let maximum = process::getrlimit(resource).maximum;
        let _ = process::setrlimit(resource, process::Rlimit { current: maximum, maximum });
    }
    unmap_shared_files()
}

/// A mapping keeps its file open, and with it an `flock`.
fn unmap_shared_files() -> io::Result<()> {
    let maps = fs::read("/proc/self/maps")?;
    let mut ranges = BTreeSet::new();
    for line in String::from_utf8_lossy(&maps).lines() {
        let address = |text| usize::from_str_radix(text, 16).ok();
        if let [range, access, _, _, _, path, ..] = line.split_whitespace().collect::<Vec<_>>()[..]
            && access.ends_with("-s")
            && path != "/dev/zero"
            && let Some((start, end)) = range.split_once('-')
        {
            ranges.extend(address(start).zip(address(end)));
        }
    }
    ranges.into_iter().for_each(|(start, end)| sys::process::unmap_inherited(start..end));
    Ok(())
}
