//! Looks after the processes of a replay: counts their CPU time, ends those that are left, and
//! holds a signal back until the clone is removed.
//!
//! Linux hands the orphans below a subreaper to its main thread, and lists children by thread. So
//! the work has a thread of its own, and each new child of the main thread is an orphan of the
//! work's: a daemon, a build server or the watcher. Elsewhere, or if the caller is not the main
//! thread, orphans go unseen.

use std::sync::atomic::{AtomicI32, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use testwake_model::{Error, Result};

use super::system::{self, Pid};

/// How often orphans are reaped. A test that waits for its daemon to be gone waits for this.
const TICK: Duration = Duration::from_millis(50);

/// How long a process gets to end by itself.
const GRACE: Duration = Duration::from_secs(2);

/// That of a main thread, on which `run` does the same work.
const STACK_BYTES: usize = 8 << 20;

/// The signal that has come, or zero.
static SIGNAL: AtomicI32 = AtomicI32::new(0);

/// CPU time and signals are the whole process's, so replays take turns.
static TURN: Mutex<()> = Mutex::new(());

/// Notes the signals that ask a process to end. When dropped, it lets the last one take effect.
pub struct Interrupts {
    replaced: system::Handlers,
    _turn: MutexGuard<'static, ()>,
}

impl Interrupts {
    pub fn defer() -> Self {
        extern "C" fn note(signal: i32) {
            SIGNAL.store(signal, Ordering::SeqCst);
        }
        let turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        Self { replaced: system::Handlers::replace(note), _turn: turn }
    }
}

impl Drop for Interrupts {
    fn drop(&mut self) {
        self.replaced.restore();
        match SIGNAL.swap(0, Ordering::SeqCst) {
            0 => {}
            signal => system::raise(signal),
        }
    }
}

pub fn check_interrupts() -> Result<()> {
    match SIGNAL.load(Ordering::SeqCst) {
        0 => Ok(()),
        _ => Err(Error::Runner("the replay was interrupted".into())),
    }
}

/// Seconds of user and system time.
#[derive(Clone, Copy, Default)]
pub struct Cpu {
    pub own: f64,
    pub descendants: f64,
}

pub struct Supervisor {
    /// The main thread's children from before, if this process adopts orphans.
    earlier_children: Option<Vec<Pid>>,
    worker: OnceLock<Pid>,
    /// Reaping moves a process's time from one sum to another, so it waits for a reading.
    reading: Mutex<()>,
}

/// Does `work` on another thread, and ends all that it started. A signal ends that early.
pub fn supervise<T: Send>(work: impl FnOnce(&Supervisor) -> T + Send) -> Result<T> {
    let subreaper = system::Subreaper::start();
    let supervisor = &Supervisor {
        earlier_children: subreaper.as_ref().map(|_| system::children_of_thread(system::own_pid())),
        worker: OnceLock::new(),
        reading: Mutex::new(()),
    };
    thread::scope(|scope| {
        let (working, finished) = mpsc::channel::<()>();
        let worker =
            thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, move || {
                let _working = working;
                supervisor.worker.get_or_init(system::own_thread);
                work(supervisor)
            });
        let worker =
            worker.map_err(|error| Error::Runner(format!("cannot start a thread: {error}")))?;
        while finished.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
            supervisor.reap();
            if check_interrupts().is_err() {
                supervisor.end_all();
            }
        }
        let outcome = worker.join();
        supervisor.end_all();
        Ok(outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}

impl Supervisor {
    /// Does `work`, and tells what it cost.
    pub fn measure<T>(&self, work: impl FnOnce() -> T) -> (T, Cpu) {
        let before = self.cpu();
        let (outcome, after) = (work(), self.cpu());
        let descendants = (after.descendants - before.descendants).max(0.0);
        (outcome, Cpu { own: after.own - before.own, descendants })
    }

    fn cpu(&self) -> Cpu {
        let _reading = self.reading.lock();
        let running: f64 = self.descendants().into_iter().map(system::cpu_of).sum();
        Cpu { own: system::own_cpu(), descendants: system::cpu_of_reaped() + running }
    }

    fn orphans(&self) -> Vec<Pid> {
        let Some(earlier) = &self.earlier_children else { return Vec::new() };
        let mut children = system::children_of_thread(system::own_pid());
        children.retain(|child| !earlier.contains(child));
        children
    }

    fn descendants(&self) -> Vec<Pid> {
        let mut pending = self.orphans();
        pending.extend(
            self.worker.get().into_iter().flat_map(|&worker| system::children_of_thread(worker)),
        );
        let mut found = Vec::new();
        while let Some(process) = pending.pop() {
            pending.extend(system::children_of_process(process));
            found.push(process);
        }
        found
    }

    fn reap(&self) {
        let _reading = self.reading.lock();
        self.orphans().into_iter().for_each(system::reap_if_ended);
    }

    /// Asks, then insists. It gives up on a process that is beyond our rights.
    fn end_all(&self) {
        for end in [system::terminate, system::kill] {
            self.descendants().into_iter().for_each(end);
            let start = Instant::now();
            while !self.descendants().is_empty() && start.elapsed() < GRACE {
                thread::sleep(TICK);
                self.reap();
            }
        }
    }
}
