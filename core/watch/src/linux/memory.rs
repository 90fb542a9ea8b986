//! Reading the memory of a process that waits for us.
//!
//! Where Yama forbids that to all but ancestors, the caller is one: its "opener" thread opens
//! `/proc/PID/mem` for us, since permission is checked only then.

use std::ffi::CString;
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, IntoRawFd, OwnedFd};
use std::os::unix::fs::FileExt;

use rustc_hash::FxHashMap;

use super::sys::{process::read_memory, unwatched};
use super::wire;
use crate::{Loss, ProcessId};

const PAGE: u64 = 4096;
/// The kernel's limit for one argument of `execve`.
const LONGEST_STRING: usize = 32 * 4096;
const MOST_OPEN_FILES: usize = 256;

/// The thread ends when the listener has no more use for it.
pub fn start_opener(socket: OwnedFd) -> io::Result<()> {
    let serve = move || {
        let end = loop {
            match wire::receive(&socket) {
                Ok((thread, _)) => {
                    let path = CString::new(format!("/proc/{thread}/mem")).unwrap_or_default();
                    let file = unwatched::open(&path, libc::O_RDONLY).ok();
                    let _ = unwatched::send(socket.as_fd(), thread, file.as_ref().map(AsFd::as_fd));
                }
                Err(error) => break error,
            }
        };
        // The host has closed it, and the number may be somebody else's by now.
        if end.kind() != io::ErrorKind::UnexpectedEof {
            let _ = socket.into_raw_fd();
        }
    };
    // Until the thread has started it may hold the allocator's lock while it opens a file, which a
    // filter would make wait for a listener that waits for this thread.
    let (started, has_started) = std::sync::mpsc::channel();
    std::thread::Builder::new().name("testwake-watch".into()).spawn(move || {
        let _ = started.send(CString::new("warms the allocator"));
        serve();
    })?;
    has_started.recv().map(drop).map_err(io::Error::other)
}

pub struct Memory {
    opener: Option<OwnedFd>,
    files: FxHashMap<ProcessId, File>,
}

impl Memory {
    pub fn new(opener: OwnedFd) -> Self {
        Self { opener: Some(opener), files: FxHashMap::default() }
    }

    pub fn release_opener(&mut self) {
        self.opener = None;
    }

    /// An open file stays with the old memory, which after `vfork` lives on in the parent.
    pub fn executed(&mut self, process: ProcessId) {
        self.files.remove(&process);
    }

    fn read(&mut self, process: ProcessId, thread: u32, address: u64, buffer: &mut [u8]) -> bool {
        let length = buffer.len();
        if self.files.get(&process).is_some_and(|file| file.read_exact_at(buffer, address).is_ok())
        {
            return true;
        }
        match read_memory(thread, address, buffer) {
            Ok(count) => count == length,
            Err(error) if error.raw_os_error() == Some(libc::EFAULT) => false,
            Err(_) => self.open(thread).is_some_and(|file| {
                let complete = file.read_exact_at(buffer, address).is_ok();
                if self.files.len() == MOST_OPEN_FILES {
                    self.files.clear();
                }
                self.files.insert(process, file);
                complete
            }),
        }
    }

    fn open(&mut self, thread: u32) -> Option<File> {
        let ask = |opener: &OwnedFd| {
            unwatched::send(opener.as_fd(), thread, None).ok()?;
            // The caller may be stopped. Its late answers are told apart by the thread's id.
            while wire::ready_within(opener.as_fd(), 2) {
                let (answered, file) = wire::receive(opener).ok()?;
                if answered == thread {
                    return Some(file);
                }
            }
            None
        };
        let answer = self.opener.as_ref().and_then(ask);
        if answer.is_none() {
            self.release_opener();
        }
        answer.flatten().map(File::from).or_else(|| File::open(format!("/proc/{thread}/mem")).ok())
    }
}

/// The thread whose call we are looking at.
pub struct Caller<'a> {
    pub memory: &'a mut Memory,
    pub process: ProcessId,
    pub pid: u32,
    pub thread: u32,
}

impl Caller<'_> {
    pub fn fill(&mut self, address: u64, buffer: &mut [u8]) -> Result<(), Loss> {
        let complete = self.memory.read(self.process, self.thread, address, buffer);
        complete.then_some(()).ok_or(Loss::Unreadable)
    }

    pub fn word(&mut self, address: u64) -> Result<u64, Loss> {
        let mut bytes = [0; 8];
        self.fill(address, &mut bytes).map(|()| u64::from_ne_bytes(bytes))
    }

    pub fn string(&mut self, mut address: u64) -> Result<Vec<u8>, Loss> {
        let (mut string, mut buffer) = (Vec::new(), [0; 256]);
        while string.len() < LONGEST_STRING {
            // The next page may not be mapped.
            let part = &mut buffer[..(PAGE - address % PAGE).min(256) as usize];
            self.fill(address, part)?;
            let end = part.iter().position(|byte| *byte == 0);
            string.extend_from_slice(&part[..end.unwrap_or(part.len())]);
            if end.is_some() {
                break;
            }
            address += part.len() as u64;
        }
        Ok(string)
    }

    /// An array like `argv`.
    pub fn strings(&mut self, mut address: u64) -> Result<Vec<Vec<u8>>, Loss> {
        let mut strings = Vec::new();
        while address != 0 {
            match self.word(address)? {
                0 => break,
                pointer => strings.push(self.string(pointer)?),
            }
            address += 8;
        }
        Ok(strings)
    }
}
