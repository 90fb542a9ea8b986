//! Forking, signals, and looking into other processes.

use std::io;
use std::os::fd::RawFd;
use std::os::unix::process::CommandExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::Command;
use std::ptr::{null, null_mut};

use super::checked;

/// Returns the child's pid in the parent, and `None` in the child.
///
/// The host may have other threads, whose locks stay locked in the child. The C library makes its
/// allocator safe, so the child may allocate, but must not print, read the environment or start a
/// thread. It must end in [`exit`].
fn fork() -> io::Result<Option<u32>> {
    // SAFETY: see above; all callers are in `daemon`.
    let pid = checked(unsafe { libc::fork() })?;
    Ok((pid != 0).then_some(pid as u32))
}

/// As [`fork`], for a process that has one thread and has closed its host's descriptors. It runs none
/// of the host's `pthread_atfork` handlers: libuv's would close two numbers that are ours by now.
pub fn fork_alone() -> io::Result<Option<u32>> {
    // SAFETY: with no new stack this is `fork`, and no other thread can hold a lock.
    let pid = checked(unsafe {
        libc::syscall(libc::SYS_clone, libc::SIGCHLD as u64, 0u64, 0u64, 0u64, 0u64)
    })?;
    Ok((pid != 0).then_some(pid as u32))
}

/// Runs `body` in a child that never returns into the host's code, even by a panic.
pub fn in_child(body: impl FnOnce()) -> io::Result<u32> {
    fork()?.ok_or(()).or_else(|()| {
        let _ = catch_unwind(AssertUnwindSafe(body));
        exit()
    })
}

/// Skips the host's exit handlers and buffers.
pub fn exit() -> ! {
    // SAFETY: `_exit` has no preconditions.
    unsafe { libc::_exit(0) }
}

/// `step` runs between `fork` and `exec`, so it must not allocate or lock.
pub fn before_exec(command: &mut Command, step: impl Fn() + Send + Sync + 'static) {
    // SAFETY: the steps that this crate passes make only system calls.
    unsafe {
        command.pre_exec(move || {
            step();
            Ok(())
        })
    };
}

/// For a fork that will never return to the code which owns `fd`.
pub fn close_inherited(fd: RawFd) {
    // SAFETY: the owner is never run or dropped in this process.
    unsafe { libc::close(fd) };
}

/// For a fork that will never return to the code which made the mapping.
pub fn unmap_inherited(range: std::ops::Range<usize>) {
    // SAFETY: the caller passes only mappings of data files, which the listener does not use.
    unsafe { libc::munmap(range.start as *mut libc::c_void, range.len()) };
}

/// Restores the thread's signal mask when dropped.
pub struct BlockedSignals(libc::sigset_t);

pub fn block_signals() -> BlockedSignals {
    // SAFETY: zeroes are a valid `sigset_t`, and both sets outlive the calls.
    unsafe {
        let (mut all, mut previous) = (std::mem::zeroed(), std::mem::zeroed());
        libc::sigfillset(&raw mut all);
        libc::pthread_sigmask(libc::SIG_SETMASK, &raw const all, &raw mut previous);
        BlockedSignals(previous)
    }
}

impl Drop for BlockedSignals {
    fn drop(&mut self) {
        // SAFETY: the set is the one that `pthread_sigmask` filled in.
        unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &raw const self.0, null_mut()) };
    }
}

pub fn read_memory(thread: u32, address: u64, buffer: &mut [u8]) -> io::Result<usize> {
    let local = libc::iovec { iov_base: buffer.as_mut_ptr().cast(), iov_len: buffer.len() };
    let remote = libc::iovec { iov_base: address as *mut libc::c_void, iov_len: buffer.len() };
    let call = libc::SYS_process_vm_readv;
    // SAFETY: the kernel writes at most the buffer's length, and checks the remote address. The raw
    // call avoids a sanitizer's wrapper.
    let count = unsafe {
        libc::syscall(call, thread, &raw const local, 1u64, &raw const remote, 1u64, 0u64)
    };
    checked(count).map(|count| count as usize)
}

pub fn has_thread(pid: u32, thread: u32) -> bool {
    // SAFETY: signal 0 is never sent; the call only checks that the thread exists.
    unsafe { libc::syscall(libc::SYS_tgkill, pid, thread, 0) == 0 }
}

pub fn lock_limit(thread: u32) -> io::Result<libc::rlimit> {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: the kernel writes one `rlimit`.
    checked(unsafe { libc::prlimit(thread as i32, libc::RLIMIT_LOCKS, null(), &raw mut limit) })?;
    Ok(limit)
}

pub fn set_lock_limit(thread: u32, soft: u64) -> io::Result<()> {
    let limit = libc::rlimit { rlim_cur: soft, ..lock_limit(thread)? };
    // SAFETY: the kernel reads one `rlimit`.
    checked(unsafe {
        libc::prlimit(thread as i32, libc::RLIMIT_LOCKS, &raw const limit, null_mut())
    })
    .map(drop)
}
