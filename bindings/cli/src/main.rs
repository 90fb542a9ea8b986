/// A scan spends a fifth of its time in the system's allocator. The libraries keep their host's.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Freed memory is kept, since each step of a scan would otherwise get it back from the kernel.
const NEVER: std::ffi::c_long = -1;

fn main() {
    // SAFETY: no other thread is running yet.
    #[allow(unsafe_code)]
    unsafe {
        libmimalloc_sys::mi_option_set_default(libmimalloc_sys::mi_option_purge_delay, NEVER);
    }
    std::process::exit(testwake_cli::run(std::env::args_os()));
}
