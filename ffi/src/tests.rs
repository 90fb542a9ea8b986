//! What C cannot provoke. The rest is tested from C, in `tests/c`.

use std::ffi::{CStr, c_char};
use std::mem::MaybeUninit;
use std::ptr;

use testwake::{Cause, FallbackKind, Origin, Reason, Verdict};

use crate::codes::*;
use crate::status::{create, tw_last_error, tw_status};

fn read(text: *const c_char) -> String {
    unsafe { CStr::from_ptr(text) }.to_str().unwrap().to_owned()
}

#[test]
fn a_panic_becomes_a_status_with_its_message() {
    let mut out: *mut u8 = ptr::dangling_mut();
    let status = unsafe { create(&mut out, || panic!("index {} is\0wrong", 3)) };
    assert_eq!(status, tw_status::TW_ERROR_PANIC);
    assert!(out.is_null());
    assert!(read(tw_last_error()).ends_with("index 3 is\\0wrong"));
}

/// Serde lists an enum's variants when it refuses one.
fn assert_all_numbered<Core, Code: From<Core>>(
    parse: fn(serde_json::Value) -> serde_json::Result<Core>,
    name: unsafe extern "C" fn(MaybeUninit<Code>) -> *const c_char,
) {
    let refusal = parse("?".into()).err().unwrap().to_string();
    let variants: Vec<&str> = refusal.split('`').skip(3).step_by(2).collect();
    assert!(variants.len() >= 3, "{refusal}");
    for variant in variants {
        let code = MaybeUninit::new(parse(variant.into()).unwrap().into());
        assert_eq!(read(unsafe { name(code) }), variant, "number and name it in codes.rs");
    }
}

#[test]
fn every_variant_of_the_core_has_a_number_and_its_json_name() {
    assert_all_numbered::<Verdict, _>(serde_json::from_value, tw_verdict_name);
    assert_all_numbered::<Cause, _>(serde_json::from_value, tw_cause_name);
    assert_all_numbered::<Reason, _>(serde_json::from_value, tw_reason_name);
    assert_all_numbered::<FallbackKind, _>(serde_json::from_value, tw_fallback_kind_name);
    assert_all_numbered::<Origin, _>(serde_json::from_value, tw_origin_name);
}
