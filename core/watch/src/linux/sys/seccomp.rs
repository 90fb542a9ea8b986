//! Installing a filter, and answering its notifications.

use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::checked;

/// Allocates nothing, so it may run between `fork` and `exec`.
pub fn install(program: &[libc::sock_filter], flags: u64) -> io::Result<OwnedFd> {
    let program =
        libc::sock_fprog { len: program.len() as u16, filter: program.as_ptr().cast_mut() };
    let flags = flags | libc::SECCOMP_FILTER_FLAG_NEW_LISTENER;
    // SAFETY: the kernel only reads the program. With NEW_LISTENER the result is a new descriptor.
    unsafe {
        let mode = libc::SECCOMP_SET_MODE_FILTER;
        let fd = checked(libc::syscall(libc::SYS_seccomp, mode, flags, &raw const program))?;
        Ok(OwnedFd::from_raw_fd(fd as i32))
    }
}

/// A system call that waits for our answer.
pub struct Notification {
    pub id: u64,
    pub thread: u32,
    pub number: u32,
    pub architecture: u32,
    pub arguments: [u64; 6],
}

pub enum Answer {
    Continue,
    Value(i64),
    Error(i32),
}

/// A `seccomp_notif`, as words.
type Slot = [AtomicU64; 10];
const _: () = assert!(size_of::<Slot>() == size_of::<libc::seccomp_notif>());

pub struct Notifier {
    fd: OwnedFd,
    /// Shared with forks. The kernel writes straight into it, so the guard knows the call in flight
    /// whenever the listener dies.
    slot: &'static Slot,
}

impl Notifier {
    pub fn new(fd: OwnedFd) -> io::Result<Self> {
        let access = libc::PROT_READ | libc::PROT_WRITE;
        let kind = libc::MAP_SHARED | libc::MAP_ANONYMOUS;
        // SAFETY: a new mapping is aligned and zeroed, which is a valid `Slot`, and is never unmapped.
        let slot = unsafe {
            let address = libc::mmap(std::ptr::null_mut(), size_of::<Slot>(), access, kind, -1, 0);
            checked(address as i64)?;
            &*address.cast::<Slot>()
        };
        // Hands the caller's CPU straight to us and back. Before Linux 6.6 this fails, harmlessly.
        const SYNC_WAKE_UP: u64 = 1;
        // SAFETY: this request takes its argument by value.
        unsafe { libc::ioctl(fd.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SET_FLAGS, SYNC_WAKE_UP) };
        Ok(Self { fd, slot })
    }

    pub fn receive(&self) -> io::Result<Notification> {
        self.slot.iter().for_each(|word| word.store(0, Relaxed));
        let request = libc::SECCOMP_IOCTL_NOTIF_RECV;
        // SAFETY: the slot has the size of what the kernel writes, and atomics may be written to.
        checked(unsafe { libc::ioctl(self.fd.as_raw_fd(), request, self.slot.as_ptr()) })?;
        let word = |index: usize| self.slot[index].load(Relaxed);
        Ok(Notification {
            id: word(0),
            thread: word(1) as u32,
            number: word(2) as u32,
            architecture: (word(2) >> 32) as u32,
            arguments: std::array::from_fn(|index| word(4 + index)),
        })
    }

    /// The call that was received last, if it still waits.
    pub fn in_flight(&self) -> Option<u64> {
        let id = self.slot[0].load(Relaxed);
        let request = libc::SECCOMP_IOCTL_NOTIF_ID_VALID;
        // SAFETY: the kernel reads one `u64`.
        (unsafe { libc::ioctl(self.fd.as_raw_fd(), request, &raw const id) } == 0).then_some(id)
    }

    /// Fails only when the caller no longer waits, which needs no handling.
    pub fn answer(&self, id: u64, answer: Answer) {
        let (val, error, flags) = match answer {
            Answer::Continue => (0, 0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32),
            Answer::Value(value) => (value, 0, 0),
            Answer::Error(errno) => (0, -errno, 0),
        };
        let response = libc::seccomp_notif_resp { id, val, error, flags };
        let request = libc::SECCOMP_IOCTL_NOTIF_SEND;
        // SAFETY: the kernel reads one `seccomp_notif_resp`.
        unsafe { libc::ioctl(self.fd.as_raw_fd(), request, &raw const response) };
    }

    /// Copies `file` into the waiting process, and returns its number there.
    pub fn give(&self, id: u64, file: BorrowedFd) -> io::Result<i64> {
        let addition = libc::seccomp_notif_addfd {
            id,
            flags: 0,
            srcfd: file.as_raw_fd() as u32,
            newfd: 0,
            newfd_flags: libc::O_CLOEXEC as u32,
        };
        let request = libc::SECCOMP_IOCTL_NOTIF_ADDFD;
        // SAFETY: the kernel reads one `seccomp_notif_addfd`.
        checked(unsafe { libc::ioctl(self.fd.as_raw_fd(), request, &raw const addition) })
    }
}

impl AsFd for Notifier {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.fd.as_fd()
    }
}

/// The folder descriptor that makes a `faccessat` a request to the listener.
pub const REQUEST_FD: i32 = -0x7e57;

/// Asks the listener above us. Without one the kernel refuses the call. Allocates nothing.
pub fn request(operation: u64, first: u64, second: u64) -> io::Result<i64> {
    // An interrupted request might have been carried out, so it could not be repeated.
    let _blocked = super::process::block_signals();
    let (call, path) = (libc::SYS_faccessat, c"testwake".as_ptr());
    // SAFETY: the kernel reads only the path, and neither it nor the listener writes our memory.
    checked(unsafe { libc::syscall(call, REQUEST_FD, path, 0, operation, first, second) })
}

/// As [`request`], for an operation that the listener answers with [`Notifier::give`].
pub fn request_file(operation: u64, first: u64) -> io::Result<OwnedFd> {
    let fd = request(operation, first, 0)?;
    // Another sandbox could answer 0 to whatever it does not know, and 0 would not be ours to close.
    let fd = fd.checked_sub(FILE_OFFSET).filter(|fd| *fd >= 0).ok_or(io::ErrorKind::InvalidData)?;
    // SAFETY: the listener has just added this descriptor, and nothing else knows of it.
    Ok(unsafe { OwnedFd::from_raw_fd(fd as i32) })
}

/// What the listener adds to a descriptor's number in its answer.
pub const FILE_OFFSET: i64 = 1 << 32;
