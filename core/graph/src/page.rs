//! Immutable bytes named by their hash. Two generations share every page that did not change.

use std::fmt;

use rustc_hash::FxHashMap;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// The first 128 bits of a BLAKE3 hash.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Digest(pub [u8; 16]);

impl Digest {
    pub fn of(bytes: &[u8]) -> Self {
        blake3::hash(bytes).into()
    }

    /// The digest of a value's encoding.
    pub fn of_value(value: &impl Serialize) -> Self {
        Self::of(&encode(value))
    }
}

impl From<blake3::Hash> for Digest {
    fn from(hash: blake3::Hash) -> Self {
        Self(std::array::from_fn(|index| hash.as_bytes()[index]))
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|byte| write!(out, "{byte:02x}"))
    }
}

impl fmt::Debug for Digest {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}

#[derive(Clone, Debug)]
pub struct Page {
    pub digest: Digest,
    pub bytes: Vec<u8>,
    /// The pages that `bytes` names, which must be kept for as long as this one.
    pub children: Vec<Digest>,
}

impl Page {
    pub fn new(bytes: Vec<u8>, children: Vec<Digest>) -> Self {
        Self { digest: Digest::of(&bytes), bytes, children }
    }

    pub fn encode(value: &impl Serialize, children: Vec<Digest>) -> Self {
        Self::new(encode(value), children)
    }
}

pub fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(value).expect("stored types are plain data")
}

/// A page is missing, unreadable or damaged.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct PageError(pub String);

impl PageError {
    pub fn damaged() -> Self {
        Self("the store is damaged; move .testwake/ aside and record again".into())
    }
}

pub trait PageSource: Send + Sync {
    fn load(&self, digest: Digest) -> Result<Vec<u8>, PageError>;
}

impl dyn PageSource + '_ {
    /// Reads what [`Page::encode`] wrote.
    pub fn decode<T: DeserializeOwned>(&self, digest: Digest) -> Result<T, PageError> {
        postcard::from_bytes(&self.load(digest)?).map_err(|_| PageError::damaged())
    }
}

/// Pages held in memory, for a graph that is never stored.
#[derive(Default)]
pub struct MemoryPages(FxHashMap<Digest, Vec<u8>>);

impl FromIterator<Page> for MemoryPages {
    fn from_iter<I: IntoIterator<Item = Page>>(pages: I) -> Self {
        Self(pages.into_iter().map(|page| (page.digest, page.bytes)).collect())
    }
}

impl PageSource for MemoryPages {
    fn load(&self, digest: Digest) -> Result<Vec<u8>, PageError> {
        self.0.get(&digest).cloned().ok_or_else(PageError::damaged)
    }
}
