//! Keeping somebody at the filter. With no listener every watched call would fail, and a call that a
//! dead listener had picked up would wait for ever.

use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use rustix::process::{self, Pid, Signal, WaitOptions};

use super::listener::{Listener, Stop};
use super::sys::process::fork_alone;
use super::sys::seccomp::{Answer, Notifier};
use super::wire;

/// How long one call may keep the listener, for instance on a file system that a test serves itself.
const STUCK_SECONDS: u32 = 10;

/// Serves until no watched process is left, as two processes: the parent guards and the child
/// listens. Whichever outlives the other forks again.
pub fn serve(notifier: &Notifier, mut listener: Listener) {
    loop {
        let lifeline = match split() {
            Some((Some(child), lifeline)) => {
                listener.release_opener();
                await_end(child, lifeline.as_fd(), notifier);
                if let Some(id) = notifier.in_flight() {
                    notifier.answer(id, Answer::Continue);
                }
                listener.give_up();
                if listener.is_finished(notifier) {
                    return;
                }
                continue;
            }
            Some((None, lifeline)) => Some(lifeline),
            None => None,
        };
        if listener.run(notifier, lifeline.as_ref().map(AsFd::as_fd)) == Stop::Finished {
            return;
        }
    }
}

/// Forks, and gives each side a socket that hangs up when the other side dies.
fn split() -> Option<(Option<u32>, OwnedFd)> {
    let (in_parent, in_child) = wire::pair().ok()?;
    let child = fork_alone().ok()?;
    Some((child, if child.is_some() { in_parent } else { in_child }))
}

fn await_end(child: u32, lifeline: BorrowedFd, notifier: &Notifier) {
    let Some(child) = Pid::from_raw(child as i32) else { return };
    let (mut previous, mut seconds) = (None, 0);
    while !wire::ready_within(lifeline, 1) {
        let current = notifier.in_flight();
        seconds = if current.is_some() && current == previous { seconds + 1 } else { 0 };
        previous = current;
        // SIGSTOP cannot be blocked, but it can be undone.
        let signal = if seconds < STUCK_SECONDS { Signal::CONT } else { Signal::KILL };
        let _ = process::kill_process(child, signal);
    }
    let _ = process::waitpid(Some(child), WaitOptions::empty());
}
