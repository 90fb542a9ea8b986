//! The two calls that a watched process can make without waiting for the listener, as it must when
//! the listener is waiting for them. Neither allocates.

use std::ffi::CStr;
use std::io;
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd};

use super::checked;

/// The filter lets `sendmsg` and `openat` pass when their unused sixth argument is this.
pub const PASS: u64 = 0x7e57_3a4e_c0de_91b5;

/// # Safety
/// The arguments must be valid for the call.
unsafe fn call(number: i64, [first, second, third]: [i64; 3]) -> io::Result<i64> {
    // SAFETY: the caller vouches for the first call. The second takes no arguments, and is there to
    // wipe the register, which would otherwise let later calls pass.
    unsafe {
        let result = checked(libc::syscall(number, first, second, third, 0i64, 0i64, PASS));
        libc::syscall(libc::SYS_getpid, 0i64, 0i64, 0i64, 0i64, 0i64, 0i64);
        result
    }
}

pub fn open(path: &CStr, flags: i32) -> io::Result<OwnedFd> {
    let flags = flags | libc::O_CLOEXEC;
    // SAFETY: the path is a C string, and the result is a new descriptor.
    unsafe {
        let fd =
            call(libc::SYS_openat, [libc::AT_FDCWD.into(), path.as_ptr() as i64, flags.into()])?;
        Ok(OwnedFd::from_raw_fd(fd as i32))
    }
}

/// Sends a number, and with it a descriptor. Never raises `SIGPIPE`.
pub fn send(socket: BorrowedFd, number: u32, file: Option<BorrowedFd>) -> io::Result<()> {
    let mut bytes = number.to_ne_bytes();
    let mut part = libc::iovec { iov_base: bytes.as_mut_ptr().cast(), iov_len: bytes.len() };
    let mut control = [0u64; 3];
    // SAFETY: zeroes are a valid `msghdr`. `control` is aligned, and as long as `CMSG_SPACE` of one
    // descriptor. All buffers outlive the call.
    unsafe {
        let mut message: libc::msghdr = std::mem::zeroed();
        message.msg_iov = &raw mut part;
        message.msg_iovlen = 1;
        if let Some(file) = file {
            message.msg_control = control.as_mut_ptr().cast();
            message.msg_controllen = size_of_val(&control) as _;
            let header = libc::CMSG_FIRSTHDR(&raw const message);
            (*header).cmsg_level = libc::SOL_SOCKET;
            (*header).cmsg_type = libc::SCM_RIGHTS;
            (*header).cmsg_len = libc::CMSG_LEN(4) as _;
            libc::CMSG_DATA(header).cast::<i32>().write(file.as_raw_fd());
        }
        let arguments =
            [socket.as_raw_fd().into(), &raw const message as i64, libc::MSG_NOSIGNAL.into()];
        call(libc::SYS_sendmsg, arguments).map(drop)
    }
}
