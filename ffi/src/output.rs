//! Replies in the form that C reads.

use std::ffi::{CString, c_char};
use std::ptr;

use testwake::Fallback;

use crate::codes::tw_fallback_kind;
use crate::status::Failure;

const BLOCK_BYTES: usize = 16 * 1024;

/// A list of strings. This struct never changes.
#[repr(C)]
pub struct tw_strings {
    items: *const *const c_char,
    count: usize,
}

/// Something unknown that widened a selection.
#[repr(C)]
pub struct tw_fallback {
    kind: tw_fallback_kind,
    /// The path or id that it is about, or NULL.
    path: *const c_char,
    /// What happened, and how to get a narrower selection.
    message: *const c_char,
}

/// Owns the strings of one reply, in a few blocks and not an allocation each.
#[derive(Default)]
pub(crate) struct Texts {
    /// None grows beyond its capacity, so none moves.
    blocks: Vec<Vec<u8>>,
    lists: Vec<Vec<*const c_char>>,
}

impl Texts {
    pub fn add(&mut self, text: &str) -> *const c_char {
        if self.blocks.last().is_none_or(|it| it.capacity() - it.len() <= text.len()) {
            self.blocks.push(Vec::with_capacity(BLOCK_BYTES.max(text.len() + 1)));
        }
        let block = self.blocks.last_mut().expect("there is a block with room");
        let start = block.len();
        block.extend_from_slice(text.as_bytes());
        block.push(0);
        block.as_ptr().wrapping_add(start).cast()
    }

    pub fn optional(&mut self, text: Option<&str>) -> *const c_char {
        text.map_or(ptr::null(), |it| self.add(it))
    }

    pub fn list<'a>(&mut self, texts: impl IntoIterator<Item = &'a String>) -> tw_strings {
        let items: Vec<_> = texts.into_iter().map(|it| self.add(it)).collect();
        let list = tw_strings { items: items.as_ptr(), count: items.len() };
        self.lists.push(items);
        list
    }

    pub fn fallbacks(&mut self, fallbacks: &[Fallback]) -> Vec<tw_fallback> {
        let convert = |it: &Fallback| tw_fallback {
            kind: it.kind.into(),
            path: self.optional(it.path.as_deref()),
            message: self.add(&it.message),
        };
        fallbacks.iter().map(convert).collect()
    }
}

/// A message may quote a NUL that came as JSON, which must not cut it short.
pub(crate) fn c_string(text: String) -> CString {
    let text = if text.contains('\0') { text.replace('\0', "\\0") } else { text };
    CString::new(text).unwrap_or_default()
}

/// The body of a getter. Running off the end is how a loop stops, so it leaves no message.
pub(crate) fn part<'a, Handle, T>(
    name: &str,
    handle: Option<&'a Handle>,
    get: impl FnOnce(&'a Handle) -> Option<&'a T>,
) -> Option<&'a T> {
    if handle.is_none() {
        Failure::null(name).report();
    }
    get(handle?)
}
