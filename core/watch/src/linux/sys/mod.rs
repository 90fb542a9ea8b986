//! All of the crate's unsafe code: the system calls that rustix does not wrap.
#![allow(unsafe_code)]

pub mod process;
pub mod seccomp;
pub mod unwatched;

fn checked(result: impl Into<i64>) -> std::io::Result<i64> {
    match result.into() {
        -1 => Err(std::io::Error::last_os_error()),
        value => Ok(value),
    }
}
