//! How callers and the listener talk.
//!
//! A watched caller makes fake system calls, so it holds no descriptor that a test could close and
//! needs no variable to find the listener. The caller of `spawn` is not watched, and uses a socket.
//! Reports travel as memory files, so the listener never waits for a reader.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, IoSliceMut, Read, Seek, Write};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::PathBuf;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use rustix::net::{self, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags};
use serde::{Deserialize, Serialize};

use crate::{Options, Report};

/// Raise this with any change to the operations, [`Subscription`] or [`Report`].
pub const VERSION: u64 = 1;

/// Takes [`VERSION`], and gives the listener's pid.
pub const HELLO: u64 = 0;
/// Takes the address and length of a [`Subscription`], and gives a view.
pub const OPEN: u64 = 1;
/// Takes a view, and makes the caller its root.
pub const ENTER: u64 = 2;
/// Takes a view, and gives a file with its report.
pub const COLLECT: u64 = 3;
pub const CLOSE: u64 = 4;
/// The answer of a listener that is ours but cannot serve.
pub const REFUSAL: i32 = libc::EOWNERDEAD;

/// The view of whoever started the listener.
pub const FIRST_VIEW: u64 = 0;
pub const MUTE_SLOTS: usize = 64;

#[derive(Clone, Serialize, Deserialize)]
pub struct Subscription {
    /// Prefixes with whether to keep what is under them, longest first.
    pub prefixes: Vec<(OsString, bool)>,
    pub variables: Vec<String>,
    /// The address, in the root process, of the ids of its muted threads.
    pub mutes: Option<u64>,
}

impl Subscription {
    pub fn new(options: &Options, mutes: Option<u64>) -> Self {
        let mut prefixes = Vec::new();
        for (paths, keep) in [(&options.keep, true), (&options.ignore, false)] {
            for path in paths {
                let spellings = [std::path::absolute(path), path.canonicalize()];
                for spelling in spellings.into_iter().flatten() {
                    prefixes.push((PathBuf::from_iter(&spelling).into_os_string(), keep));
                }
            }
        }
        prefixes.sort_by_key(|(prefix, _)| std::cmp::Reverse(prefix.len()));
        Self { prefixes, variables: options.variables.clone(), mutes }
    }
}

pub fn pair() -> io::Result<(OwnedFd, OwnedFd)> {
    let (family, kind) = (net::AddressFamily::UNIX, net::SocketType::SEQPACKET);
    let (first, second) = net::socketpair(family, kind, net::SocketFlags::CLOEXEC, None)?;
    // If the host has closed a standard stream, its number must not become ours.
    let raised = |fd| rustix::io::fcntl_dupfd_cloexec(fd, 3);
    Ok((raised(first)?, raised(second)?))
}

/// Whether `fd` became readable, or was hung up, in time.
pub fn ready_within(fd: BorrowedFd, seconds: i64) -> bool {
    let timeout = Timespec { tv_sec: seconds, tv_nsec: 0 };
    let wait = || poll(&mut [PollFd::new(&fd, PollFlags::IN)], Some(&timeout));
    rustix::io::retry_on_intr(wait).is_ok_and(|count| count > 0)
}

/// The other half of `sys::unwatched::send`.
pub fn receive(socket: impl AsFd) -> io::Result<(u32, Option<OwnedFd>)> {
    let mut bytes = [0; 4];
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    loop {
        let parts = &mut [IoSliceMut::new(&mut bytes)];
        match net::recvmsg(&socket, parts, &mut control, RecvFlags::CMSG_CLOEXEC) {
            // A reset comes once, ahead of what the peer sent before it left.
            Err(Errno::INTR | Errno::CONNRESET) => {}
            Err(error) => return Err(error.into()),
            Ok(message) if message.bytes == 0 => return Err(io::ErrorKind::UnexpectedEof.into()),
            Ok(_) => break,
        }
    }
    let file = control.drain().find_map(|message| match message {
        RecvAncillaryMessage::ScmRights(mut files) => files.next(),
        _ => None,
    });
    Ok((u32::from_ne_bytes(bytes), file))
}

pub fn write_report(report: &Report) -> io::Result<OwnedFd> {
    let mut file = File::from(rustix::fs::memfd_create("report", rustix::fs::MemfdFlags::CLOEXEC)?);
    file.write_all(&postcard::to_stdvec(report).map_err(io::Error::other)?)?;
    file.rewind()?;
    Ok(file.into())
}

pub fn read_report(file: OwnedFd) -> io::Result<Report> {
    let mut bytes = Vec::new();
    File::from(file).read_to_end(&mut bytes)?;
    postcard::from_bytes(&bytes).map_err(io::Error::other)
}
