//! Telling whether an io_uring is used for anything that we would have wanted to see.

use std::fs;

pub const SETUP_SQPOLL: u32 = 1 << 1;
const ENTER_REGISTERED_RING: u64 = 1 << 4;

/// Requests that work on open descriptors, by the kernel's name and, before Linux 6.0, number.
const HARMLESS: [(&str, &str); 10] = [
    ("NOP", "0"),
    ("READV", "1"),
    ("WRITEV", "2"),
    ("FSYNC", "3"),
    ("POLL_ADD", "6"),
    ("TIMEOUT", "11"),
    ("CLOSE", "19"),
    ("READ", "22"),
    ("WRITE", "23"),
    ("EPOLL", "29"),
];

/// Whether the kernel lists every request that is about to be submitted, and all are harmless.
pub fn submission_is_harmless(thread: u32, [ring, _, _, flags, ..]: [u64; 6]) -> bool {
    if flags & ENTER_REGISTERED_RING != 0 {
        return false;
    }
    let Ok(text) = fs::read_to_string(format!("/proc/{thread}/fdinfo/{}", ring as i32)) else {
        return false;
    };
    let opcodes = text.lines().filter_map(|line| line.split_once("opcode:")?.1.split(',').next());
    let harmless =
        |opcode: &&str| HARMLESS.iter().any(|(name, number)| [name, number].contains(&opcode));
    field(&text, "SQEs:") == Some(opcodes.filter(harmless).count() as i64)
}

/// Whether a process already has a ring whose requests a kernel thread picks up with no call.
pub fn is_polled(pid: u32) -> bool {
    let threads = fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    threads
        .filter_map(|thread| fs::read(thread.path().join("comm")).ok())
        .any(|name| name.starts_with(b"iou-sqp-"))
}

fn field(text: &str, name: &str) -> Option<i64> {
    text.lines().find_map(|line| line.strip_prefix(name))?.trim().parse().ok()
}
