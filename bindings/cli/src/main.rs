/// A scan spends a fifth of its time in the system's allocator. The libraries keep their host's.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Makes a write beyond `ulimit -f` fail like any other, where it would end the process. Unlike
/// ignoring the signal, a handler does not pass on to the tests that we start.
#[cfg(unix)]
#[allow(unsafe_code)]
fn survive_file_size_limit() {
    extern "C" fn carry_on(_signal: libc::c_int) {}
    // SAFETY: the handler does nothing, which is safe at any moment.
    unsafe { libc::signal(libc::SIGXFSZ, carry_on as *const () as libc::sighandler_t) };
}

fn main() {
    #[cfg(unix)]
    survive_file_size_limit();
    std::process::exit(testwake_cli::run(std::env::args_os()));
}
