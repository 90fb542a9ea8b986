//! Threads for work that is done file by file.

use testwake_model::{Error, Result};

/// Fits the deepest source that any analysis accepts. Only what is touched is ever allocated.
pub const STACK_BYTES: usize = 256 << 20;

/// Runs `work` in a pool of threads that end with it, so a host that forks later has none of ours.
pub fn in_parallel<T: Send>(work: impl FnOnce() -> T + Send) -> Result<T> {
    let pool = rayon::ThreadPoolBuilder::new().stack_size(STACK_BYTES);
    pool.build_scoped(|thread| thread.run(), |pool| pool.install(work))
        .map_err(|error| Error::io("a worker thread")(std::io::Error::other(error)))
}
