//! The BPF program that decides which calls go to the listener, and how it is installed.
//!
//! A call that is not in the table is allowed by its number alone, which the kernel caches.

use std::io;
use std::os::fd::{AsFd, OwnedFd};

use libc::{BPF_JEQ, BPF_JGT, BPF_JSET, sock_filter};

use super::calls::{self, Call, Follow, Shape};
use super::sys::seccomp::{self, Notifier};
use super::sys::unwatched::PASS;

const ALLOW: sock_filter = statement(libc::BPF_RET, libc::SECCOMP_RET_ALLOW);
const NOTIFY: sock_filter = statement(libc::BPF_RET, libc::SECCOMP_RET_USER_NOTIF);
const NUMBER: sock_filter = load(0);
const ARCHITECTURE: sock_filter = load(4);

const fn statement(code: u32, k: u32) -> sock_filter {
    sock_filter { code: code as u16, jt: 0, jf: 0, k }
}

const fn load(offset: usize) -> sock_filter {
    statement(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, offset as u32)
}

const fn low_half(argument: usize) -> sock_filter {
    load(16 + 8 * argument)
}

const fn high_half(argument: usize) -> sock_filter {
    load(20 + 8 * argument)
}

/// Skips so many instructions if the test holds, and so many if not.
const fn jump(test: u32, k: u32, if_true: u8, if_false: u8) -> sock_filter {
    sock_filter { code: (libc::BPF_JMP | test) as u16, jt: if_true, jf: if_false, k }
}

fn unless_equal(argument: usize, value: u64) -> Vec<sock_filter> {
    let (low, high) =
        (jump(BPF_JEQ, value as u32, 0, 3), jump(BPF_JEQ, (value >> 32) as u32, 0, 1));
    vec![low_half(argument), low, high_half(argument), high, ALLOW, NOTIFY]
}

fn verdict(call: &Call) -> Vec<sock_filter> {
    match call.shape {
        _ if [libc::SYS_openat, libc::SYS_sendmsg].contains(&call.number) => unless_equal(5, PASS),
        // This is how the C library spells `fstat`.
        Shape::Look(_, Follow::ByFlags(flags)) => vec![
            low_half(0),
            jump(BPF_JEQ, libc::AT_FDCWD as u32, 3, 0),
            low_half(flags),
            jump(BPF_JSET, libc::AT_EMPTY_PATH as u32, 0, 1),
            ALLOW,
            NOTIFY,
        ],
        Shape::Change(at, _) => unless_equal(at.path, 0),
        Shape::Connect { address } => unless_equal(address, 0),
        Shape::RingEnter => vec![low_half(1), jump(BPF_JEQ, 0, 0, 1), ALLOW, NOTIFY],
        Shape::Prctl => {
            vec![low_half(0), jump(BPF_JEQ, libc::PR_SET_SECCOMP as u32, 1, 0), ALLOW, NOTIFY]
        }
        _ => vec![NOTIFY],
    }
}

pub fn program() -> Vec<sock_filter> {
    let mut foreign = vec![NUMBER];
    for number in calls::HARMLESS_32_BIT {
        foreign.extend([jump(BPF_JEQ, number, 0, 1), ALLOW]);
    }
    foreign.push(NOTIFY);

    let mut program =
        vec![ARCHITECTURE, jump(BPF_JEQ, calls::ARCHITECTURE, foreign.len() as u8, 0)];
    program.extend(foreign);
    program.push(NUMBER);
    for call in calls::all() {
        let verdict = verdict(call);
        program.push(jump(BPF_JEQ, call.number as u32, 0, verdict.len() as u8));
        program.extend(verdict);
    }
    // A debugger cancels a call by making its number -1. The numbers of x32 are all above ours.
    let unknown = jump(BPF_JGT, calls::LAST_KNOWN, 0, 1);
    program.extend([jump(BPF_JEQ, u32::MAX, 2, 0), unknown, NOTIFY, ALLOW]);
    program
}

/// What this kernel and these privileges allow.
#[derive(Clone, Copy)]
pub struct Installation {
    pub killable: bool,
    pub no_new_privs: bool,
}

impl Installation {
    /// Finds out by trying, which cannot be undone, so this is for a process about to exit.
    pub fn probe() -> io::Result<Self> {
        let mut way = Self { killable: true, no_new_privs: false };
        let fd = loop {
            match way.install(&[ALLOW]) {
                Ok(fd) => break fd,
                Err(error) => match error.raw_os_error() {
                    Some(libc::EINVAL) if way.killable => way.killable = false,
                    Some(libc::EACCES) if !way.no_new_privs => way.no_new_privs = true,
                    _ => return Err(error),
                },
            }
        };
        // The newest feature that we need. A kernel that has it complains of the unknown id.
        let notifier = Notifier::new(fd)?;
        match notifier.give(0, notifier.as_fd()) {
            Err(error) if error.raw_os_error() != Some(libc::ENOENT) => Err(error),
            _ => Ok(way),
        }
    }

    /// Installs on all threads. Allocates nothing.
    pub fn install(self, program: &[sock_filter]) -> io::Result<OwnedFd> {
        if self.no_new_privs {
            rustix::thread::set_no_new_privs(true)?;
        }
        let mut flags = libc::SECCOMP_FILTER_FLAG_TSYNC
            | libc::SECCOMP_FILTER_FLAG_TSYNC_ESRCH
            | libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW;
        if self.killable {
            flags |= libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
        }
        seccomp::install(program, flags)
    }
}
