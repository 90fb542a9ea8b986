//! The system calls behind supervising. Without Linux's `/proc`, no process has children.
#![allow(unsafe_code)]

use std::path::Path;
use std::{fs, mem, ptr};

pub type Pid = libc::pid_t;

/// What each signal did before it was given another handler.
pub struct Handlers(Vec<(i32, libc::sigaction)>);

impl Handlers {
    /// `handler` must be safe at any moment. A signal that is ignored, as under `nohup`, stays so.
    pub fn replace(handler: extern "C" fn(i32)) -> Self {
        // SAFETY: all zeros are a valid action with no flags, and each pointer is to a local.
        let replace = |signal| unsafe {
            let (mut old, mut new): (libc::sigaction, libc::sigaction) =
                (mem::zeroed(), mem::zeroed());
            (new.sa_sigaction, new.sa_flags) = (handler as libc::sighandler_t, libc::SA_RESTART);
            libc::sigaction(signal, ptr::null(), &raw mut old);
            if old.sa_sigaction != libc::SIG_IGN {
                libc::sigaction(signal, &raw const new, ptr::null_mut());
            }
            (signal, old)
        };
        Self([libc::SIGINT, libc::SIGTERM, libc::SIGHUP].map(replace).into())
    }

    pub fn restore(&self) {
        for (signal, action) in &self.0 {
            // SAFETY: the action is one that the system gave for this signal.
            unsafe { libc::sigaction(*signal, action, ptr::null_mut()) };
        }
    }
}

/// While it lives, this process adopts the orphans among its descendants.
pub struct Subreaper {
    #[cfg(target_os = "linux")]
    earlier: Option<rustix::process::Pid>,
}

impl Subreaper {
    /// `None` unless the orphans can be found, and told from the children of the host's threads.
    #[cfg(target_os = "linux")]
    pub fn start() -> Option<Self> {
        let can_tell =
            own_thread() == own_pid() && Path::new("/proc/thread-self/children").exists();
        let earlier = rustix::process::child_subreaper().ok().filter(|_| can_tell)?;
        rustix::process::set_child_subreaper(Some(rustix::process::getpid())).ok()?;
        Some(Self { earlier })
    }

    #[cfg(not(target_os = "linux"))]
    pub fn start() -> Option<Self> {
        None
    }
}

#[cfg(target_os = "linux")]
impl Drop for Subreaper {
    fn drop(&mut self) {
        let _ = rustix::process::set_child_subreaper(self.earlier);
    }
}

pub fn own_pid() -> Pid {
    std::process::id() as Pid
}

pub fn own_thread() -> Pid {
    let place = fs::read_link("/proc/thread-self").ok();
    place.and_then(|place| place.file_name()?.to_str()?.parse().ok()).unwrap_or_default()
}

fn children_in(thread: &Path) -> Vec<Pid> {
    let listed = fs::read_to_string(thread.join("children")).unwrap_or_default();
    listed.split_whitespace().filter_map(|child| child.parse().ok()).collect()
}

/// The children of one of this process's threads.
pub fn children_of_thread(thread: Pid) -> Vec<Pid> {
    children_in(Path::new(&format!("/proc/self/task/{thread}")))
}

pub fn children_of_process(process: Pid) -> Vec<Pid> {
    let threads = fs::read_dir(format!("/proc/{process}/task")).into_iter().flatten().flatten();
    threads.flat_map(|thread| children_in(&thread.path())).collect()
}

/// The seconds of a process that has not been reaped, with those of the children that it has reaped.
pub fn cpu_of(process: Pid) -> f64 {
    /// In proc_pid_stat(5), `utime`, `stime`, `cutime` and `cstime` follow this many fields after the name.
    const BEFORE_TIMES: usize = 11;
    let status = fs::read(format!("/proc/{process}/stat")).unwrap_or_default();
    let status = String::from_utf8_lossy(&status);
    let fields = status.rsplit(')').next().unwrap_or_default().split_whitespace();
    let ticks: f64 =
        fields.skip(BEFORE_TIMES).take(4).filter_map(|ticks| ticks.parse::<f64>().ok()).sum();
    ticks / rustix::param::clock_ticks_per_second() as f64
}

pub fn own_cpu() -> f64 {
    usage(libc::RUSAGE_SELF)
}

pub fn cpu_of_reaped() -> f64 {
    usage(libc::RUSAGE_CHILDREN)
}

fn usage(whose: i32) -> f64 {
    // SAFETY: all zeros are a valid `rusage`, and the pointer is to a local.
    let usage = unsafe {
        let mut usage: libc::rusage = mem::zeroed();
        libc::getrusage(whose, &raw mut usage);
        usage
    };
    let seconds = |time: libc::timeval| time.tv_sec as f64 + time.tv_usec as f64 / 1e6;
    seconds(usage.ru_utime) + seconds(usage.ru_stime)
}

pub fn reap_if_ended(child: Pid) {
    // SAFETY: the status may be null.
    unsafe { libc::waitpid(child, ptr::null_mut(), libc::WNOHANG) };
}

pub fn terminate(process: Pid) {
    send(process, libc::SIGTERM);
}

pub fn kill(process: Pid) {
    send(process, libc::SIGKILL);
}

pub fn raise(signal: i32) {
    send(own_pid(), signal);
}

fn send(process: Pid, signal: i32) {
    // SAFETY: it takes no pointer.
    unsafe { libc::kill(process, signal) };
}
