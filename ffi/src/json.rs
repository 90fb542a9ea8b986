//! The one entry point for every request that has a name.

use std::ffi::c_char;
use std::ptr;

use crate::input::{optional_text, text};
use crate::status::{deliver, tw_status};
use crate::workspace::{core, tw_workspace};

const HEADER: usize = size_of::<usize>();

/// The allocation's length goes before the text, since parsers that work in place write NULs in it.
fn hand_over(reply: &str) -> *mut c_char {
    let length = HEADER + reply.len() + 1;
    let bytes = [&length.to_ne_bytes(), reply.as_bytes(), &[0]].concat();
    Box::into_raw(bytes.into_boxed_slice()).cast::<c_char>().wrapping_add(HEADER)
}

/// Answers a request in JSON, with the reply that the `testwake` program prints under `--json`.
/// `name` is a command, such as "select", "run" or "status"; the error for an unknown one lists
/// them all. `request` may be NULL, for "{}". The request of "import" and the reply of "export" are
/// the text of a graph file.
///
/// Ownership: `*out` is the caller's to change, and to free with tw_string_free.
/// Threads: many at once.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_call(
    workspace: Option<&tw_workspace>,
    name: *const c_char,
    request: *const c_char,
    out: *mut *mut c_char,
) -> tw_status {
    let call = || {
        let (name, request) = unsafe { (text("name", name)?, optional_text("request", request)?) };
        Ok(hand_over(&core(workspace)?.call(name, request.unwrap_or_default())?))
    };
    unsafe { deliver(out, call) }
}

/// Frees a reply of tw_call. NULL is allowed.
///
/// Ownership: ends the string. Threads: any, once no other is reading it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_string_free(string: *mut c_char) {
    if !string.is_null() {
        unsafe {
            let start = string.cast::<u8>().sub(HEADER);
            let length = start.cast::<usize>().read_unaligned();
            drop(Box::from_raw(ptr::slice_from_raw_parts_mut(start, length)));
        }
    }
}
