//! The hash behind every fingerprint.

use std::hash::{Hash, Hasher};

/// Collects what is hashed, since XXH3 is fastest on one long input.
#[derive(Default)]
pub struct Buffer(Vec<u8>);

impl Hasher for Buffer {
    fn write(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    fn finish(&self) -> u64 {
        xxhash_rust::xxh3::xxh3_64(&self.0)
    }
}

pub fn hash(value: &impl Hash) -> u64 {
    let mut buffer = Buffer(Vec::with_capacity(512));
    value.hash(&mut buffer);
    buffer.finish()
}
