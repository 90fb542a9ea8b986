//! Checks what C passes in. `name` is always the argument's name in the header.

use std::ffi::{CStr, c_char};
use std::mem::MaybeUninit;
use std::{ptr, slice};

use crate::status::tw_status::{TW_ERROR_UNSUPPORTED, TW_ERROR_UTF8};
use crate::status::{Failure, Result};

/// No options will grow to this, so a greater `size` was never set.
const LARGEST_OPTIONS: usize = 4096;

pub(crate) fn required<T>(name: &str, pointer: Option<T>) -> Result<T> {
    pointer.ok_or_else(|| Failure::null(name))
}

pub(crate) unsafe fn text<'a>(name: &str, pointer: *const c_char) -> Result<&'a str> {
    required(name, unsafe { optional_text(name, pointer) }?)
}

pub(crate) unsafe fn optional_text<'a>(
    name: &str,
    pointer: *const c_char,
) -> Result<Option<&'a str>> {
    if pointer.is_null() {
        return Ok(None);
    }
    unsafe { CStr::from_ptr(pointer) }.to_str().map(Some).map_err(|error| {
        let at = error.valid_up_to();
        Failure(TW_ERROR_UTF8, format!("`{name}` must be UTF-8, and its byte {at} is not"))
    })
}

/// Converts each item of an array, which may be NULL if it is empty.
pub(crate) unsafe fn list<T, U>(
    name: &str,
    items: *const T,
    count: usize,
    convert: impl Fn(&str, &T) -> Result<U>,
) -> Result<Vec<U>> {
    if count == 0 {
        return Ok(Vec::new());
    } else if items.is_null() {
        return Err(Failure::null(name));
    } else if count > isize::MAX as usize / size_of::<T>() {
        return Err(Failure::usage(format!("`{name}` cannot have {count} items; check the count")));
    }
    // Grown as it goes, so that a wild count cannot exhaust memory before an item is refused.
    let mut converted = Vec::new();
    for (index, item) in unsafe { slice::from_raw_parts(items, count) }.iter().enumerate() {
        converted.push(convert(&format!("{name}[{index}]"), item)?);
    }
    Ok(converted)
}

pub(crate) unsafe fn texts(
    name: &str,
    items: *const *const c_char,
    count: usize,
) -> Result<Vec<String>> {
    unsafe { list(name, items, count, |name, &item| text(name, item).map(str::to_owned)) }
}

/// The number that C gave for an enum.
pub(crate) unsafe fn number<Enum>(value: MaybeUninit<Enum>) -> u32 {
    const { assert!(size_of::<Enum>() == size_of::<u32>()) };
    unsafe { value.as_ptr().cast::<u32>().read() }
}

/// What an enum's value stands for. `meanings` are numbered from `first`.
pub(crate) unsafe fn choice<Enum, T: Copy>(
    name: &str,
    value: MaybeUninit<Enum>,
    first: u32,
    meanings: &[T],
) -> Result<T> {
    let number = unsafe { number(value) };
    number.checked_sub(first).and_then(|it| meanings.get(it as usize)).copied().ok_or_else(|| {
        let last = first as usize + meanings.len() - 1;
        Failure::usage(format!("`{name}` is {number}, but must be from {first} to {last}"))
    })
}

pub(crate) fn check_flags(flags: u32, known: u32) -> Result<()> {
    match flags & !known {
        0 => Ok(()),
        unknown => Err(unsupported(&format!("the flag {unknown:#x}"))),
    }
}

fn unsupported(what: &str) -> Failure {
    let version = env!("CARGO_PKG_VERSION");
    let message = format!("testwake {version} does not know {what}; leave it zero, or upgrade");
    Failure(TW_ERROR_UNSUPPORTED, message)
}

/// A struct that starts with its size.
///
/// # Safety
///
/// Its first field is a `usize`, and any bits are valid for every field.
pub(crate) unsafe trait Options: Sized {
    /// Where each field but the first starts, which is where a shorter struct may end.
    const FIELDS: &[usize];
}

/// A copy at this library's size, with zero for all that the caller's lacks. NULL lacks everything.
pub(crate) unsafe fn options<T: Options>(given: *const T) -> Result<T> {
    let mut copy = MaybeUninit::<T>::zeroed();
    if !given.is_null() {
        let (bytes, ours) = (given.cast::<u8>(), size_of::<T>());
        let size = unsafe { given.cast::<usize>().read_unaligned() };
        if !(ours..=LARGEST_OPTIONS).contains(&size) && !T::FIELDS.contains(&size) {
            return Err(Failure::usage(format!(
                "`options->size` is {size}; set it to the struct's sizeof, which is {ours} here"
            )));
        }
        if let Some(at) = (ours..size).find(|&at| unsafe { bytes.add(at).read() } != 0) {
            return Err(unsupported(&format!("the option at byte {at}")));
        }
        unsafe { ptr::copy_nonoverlapping(bytes, copy.as_mut_ptr().cast(), size.min(ours)) };
    }
    Ok(unsafe { copy.assume_init() })
}
