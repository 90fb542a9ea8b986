//! Stands in for the library, which no input can make panic, and for a second Rust library.

#[unsafe(no_mangle)]
pub extern "C" fn NAME() -> bool {
    std::panic::catch_unwind(|| {
        let _needs_cleanup = String::from("text");
        panic!("on purpose")
    })
    .is_err()
}
