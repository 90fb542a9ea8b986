/// A scan spends a fifth of its time in the system's allocator. The libraries keep their host's.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() {
    std::process::exit(testwake_cli::run(std::env::args_os()));
}
