//! The C ABI. `include/testwake.h` is generated from this crate, doc comments included.
//!
//! It converts and decides nothing. Its types and constants are spelled as C sees them.
//!
//! # Safety
//!
//! Every `unsafe` here rests on the one promise that C must keep: a pointer that is not NULL leads
//! to what the header says it does. All else is checked in [`input`]. A value that C chooses never
//! has a Rust enum's type or `bool`, since not every bit pattern would be valid: an enum comes as
//! `MaybeUninit`, which cbindgen writes as the enum itself.

#![allow(unsafe_code, non_camel_case_types)]

// The header lists functions in the order of these modules.
mod status;

mod workspace;

mod graph;

mod selection;

mod explanation;

mod results;

mod json;

mod codes;
mod input;
mod options;
mod output;
#[cfg(test)]
mod tests;

use std::ffi::c_char;

/// The version of the ABI, and the number in the SONAME. It changes only if old programs break.
pub const TW_ABI_VERSION: u32 = 1;

/// Counts the additions to this version: functions, fields and enum values.
pub const TW_ABI_REVISION: u32 = 2;

/// The library's TW_ABI_VERSION. A program can use the library only if it equals the header's.
///
/// Ownership: nothing to free. Threads: any.
#[unsafe(no_mangle)]
pub extern "C" fn tw_abi_version() -> u32 {
    TW_ABI_VERSION
}

/// The library's TW_ABI_REVISION. If it is at least the header's, all that is declared here exists.
///
/// Ownership: nothing to free. Threads: any.
#[unsafe(no_mangle)]
pub extern "C" fn tw_abi_revision() -> u32 {
    TW_ABI_REVISION
}

/// The release of testwake, such as "0.1.0".
///
/// Ownership: the string is static. Threads: any.
#[unsafe(no_mangle)]
pub extern "C" fn tw_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}
