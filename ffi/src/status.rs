//! How a failure crosses the border: a number, and a message that its thread keeps.

use std::any::Any;
use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::mem::MaybeUninit;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr;

use testwake::Error;

use self::tw_status::*;
use crate::{codes, output};

/// How a call ended. Treat a value that you do not know as a failure.
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum tw_status {
    TW_OK = 0,
    /// A pointer that is required is NULL.
    TW_ERROR_NULL = 1,
    /// A string is not UTF-8.
    TW_ERROR_UTF8 = 2,
    /// A value is out of range, or the request contradicts itself.
    TW_ERROR_USAGE = 3,
    /// The options set a field or a flag that only a newer library has.
    TW_ERROR_UNSUPPORTED = 4,
    /// A graph is malformed. The previous one stays.
    TW_ERROR_INVALID_GRAPH = 5,
    /// A file of results is malformed. Nothing was recorded.
    TW_ERROR_INVALID_RESULTS = 6,
    /// A runner or build tool cannot be started, or its files cannot be understood.
    TW_ERROR_RUNNER = 7,
    /// Nothing has been imported, scanned or recorded.
    TW_ERROR_NO_GRAPH = 8,
    /// No test has this id. The message suggests near ones.
    TW_ERROR_UNKNOWN_TEST = 9,
    /// No saved selection has this id.
    TW_ERROR_UNKNOWN_SELECTION = 10,
    /// The store cannot be read or written.
    TW_ERROR_STORE = 11,
    /// A file or folder cannot be read or written.
    TW_ERROR_IO = 12,
    /// A bug in testwake. Every handle can still be freed.
    TW_ERROR_PANIC = 13,
    /// A failure that has no number of its own.
    TW_ERROR_OTHER = 14,
    /// The manifest is missing or invalid. A selection runs everything instead of giving this.
    TW_ERROR_INVALID_MANIFEST = 15,
    /// Git cannot say what changed. A selection runs everything instead of giving this.
    TW_ERROR_GIT = 16,
}

pub(crate) struct Failure(pub tw_status, pub String);

pub(crate) type Result<T> = std::result::Result<T, Failure>;

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let status = match error {
            Error::Usage(_) => TW_ERROR_USAGE,
            Error::InvalidGraph { .. } => TW_ERROR_INVALID_GRAPH,
            Error::InvalidResults { .. } => TW_ERROR_INVALID_RESULTS,
            Error::Runner(_) => TW_ERROR_RUNNER,
            Error::NoGraph { .. } => TW_ERROR_NO_GRAPH,
            Error::UnknownTest { .. } => TW_ERROR_UNKNOWN_TEST,
            Error::UnknownSelection(_) => TW_ERROR_UNKNOWN_SELECTION,
            Error::Store(_) => TW_ERROR_STORE,
            Error::Io { .. } => TW_ERROR_IO,
            Error::InvalidManifest(_) => TW_ERROR_INVALID_MANIFEST,
            Error::Git(_) => TW_ERROR_GIT,
            _ => TW_ERROR_OTHER,
        };
        Self(status, error.to_string())
    }
}

impl Failure {
    pub fn null(name: &str) -> Self {
        Self(TW_ERROR_NULL, format!("`{name}` must not be NULL"))
    }

    pub fn usage(message: impl Into<String>) -> Self {
        Self(TW_ERROR_USAGE, message.into())
    }

    fn panic(payload: &(dyn Any + Send)) -> Self {
        let owned = || payload.downcast_ref::<String>().map(String::as_str);
        let message = payload.downcast_ref::<&str>().copied().or_else(owned).unwrap_or("a panic");
        Self(TW_ERROR_PANIC, format!("a bug in testwake; please report it: {message}"))
    }

    pub fn report(self) -> tw_status {
        // A call from `atexit` comes after the thread's storage has gone.
        let _ = MESSAGE.try_with(|it| it.replace(output::c_string(self.1)));
        self.0
    }
}

thread_local! {
    static MESSAGE: RefCell<CString> = RefCell::default();
}

/// Runs the body of a function that can fail.
pub(crate) fn guard(work: impl FnOnce() -> Result<()>) -> tw_status {
    // The core's locks do not poison, and a transaction that unwinds is rolled back.
    match catch_unwind(AssertUnwindSafe(work)) {
        Ok(Ok(())) => TW_OK,
        Ok(Err(failure)) => failure.report(),
        Err(payload) => Failure::panic(&*payload).report(),
    }
}

/// Runs the body of a function that hands a pointer to the caller.
pub(crate) unsafe fn deliver<T>(
    out: *mut *mut T,
    make: impl FnOnce() -> Result<*mut T>,
) -> tw_status {
    guard(|| {
        if out.is_null() {
            return Err(Failure::null("out"));
        }
        unsafe { out.write(ptr::null_mut()) };
        let made = make()?;
        unsafe { out.write(made) };
        Ok(())
    })
}

/// Like [`deliver`], for a handle that [`free`] ends.
pub(crate) unsafe fn create<T>(out: *mut *mut T, make: impl FnOnce() -> Result<T>) -> tw_status {
    unsafe { deliver(out, || Ok(Box::into_raw(Box::new(make()?)))) }
}

pub(crate) fn free<T>(handle: Option<Box<T>>) {
    guard(|| {
        drop(handle);
        Ok(())
    });
}

/// The message of the last call that failed on this thread, or "" if none has. Never NULL.
///
/// Ownership: the library's, until another call fails on this thread or the thread ends.
/// Threads: each has its own message.
#[unsafe(no_mangle)]
pub extern "C" fn tw_last_error() -> *const c_char {
    MESSAGE.try_with(|it| it.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

/// A stable name for a status, such as "unknown_test"; "unknown" if it is out of range.
///
/// Ownership: the string is static. Threads: any.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_status_name(status: MaybeUninit<tw_status>) -> *const c_char {
    let names = [
        c"ok",
        c"null",
        c"utf8",
        c"usage",
        c"unsupported",
        c"invalid_graph",
        c"invalid_results",
        c"runner",
        c"no_graph",
        c"unknown_test",
        c"unknown_selection",
        c"store",
        c"io",
        c"panic",
        c"other",
        c"invalid_manifest",
        c"git",
    ];
    unsafe { codes::name(status, &names) }
}
