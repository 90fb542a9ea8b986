//! The stored form of a layer. Changing anything here changes the store's format.
//!
//! A root lists components and route pages. A route page says which components hold a path. A
//! component lists node pages, which hold its nodes in order of id, each with its dependents.
//! Those go by the component's [`Numbering`], and
//! are always in the node's own component: an edge that crosses components is stored
//! on a *ghost* of its target in the dependent's component, and the real node lists the
//! components that hold its ghosts. So a traversal enters a component only along a real edge.
//! A ghost with no dependents keeps the place of a node that was taken out.

use serde::{Deserialize, Serialize};

use crate::numbering::Numbering;
use crate::page::{Digest, Page, PageError, encode};
use crate::varint;

/// How an edge is known.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    /// From reading sources or build files.
    Static,
    /// From watching a test run.
    Runtime,
    /// Stated by a person.
    Manual,
}

impl Origin {
    /// Its name in JSON.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Static => "static",
            Self::Runtime => "runtime",
            Self::Manual => "manual",
        }
    }
}

/// What an edge says besides its ends.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Label {
    pub origin: Origin,
    /// From 0 to 1.
    pub confidence: f64,
    /// Zero or more.
    pub distance: f64,
}

const WEIGHTED: u8 = 4;

impl Label {
    pub const fn plain(origin: Origin) -> Self {
        Self { origin, confidence: 1.0, distance: 1.0 }
    }

    /// A total order, and an identity.
    pub fn key(self) -> (Origin, u64, u64) {
        (self.origin, self.confidence.to_bits(), self.distance.to_bits())
    }

    pub(crate) fn put(self, out: &mut Vec<u8>) {
        if self == Self::plain(self.origin) {
            out.push(self.origin as u8);
        } else {
            out.push(self.origin as u8 | WEIGHTED);
            out.extend(self.confidence.to_le_bytes());
            out.extend(self.distance.to_le_bytes());
        }
    }

    fn take(bytes: &mut &[u8]) -> Option<Self> {
        let tag = *bytes.split_off_first()?;
        let origins = [Origin::Static, Origin::Runtime, Origin::Manual];
        let origin = *origins.get(usize::from(tag & !WEIGHTED))?;
        if tag & WEIGHTED == 0 {
            return Some(Self::plain(origin));
        }
        let (confidence, distance) = (take_f64(bytes)?, take_f64(bytes)?);
        // A traversal would go round a cycle for ever on a weight out of range.
        let in_range = (0.0..=1.0).contains(&confidence) && distance >= 0.0;
        in_range.then_some(Self { origin, confidence, distance })
    }
}

fn take_f64(bytes: &mut &[u8]) -> Option<f64> {
    Some(f64::from_le_bytes(bytes.split_off(..8)?.try_into().ok()?))
}

/// The file of an id: all of `path`, or the start of `path::symbol`.
pub fn path_of(id: &str) -> &str {
    id.split_once("::").map_or(id, |(path, _)| path)
}

pub(crate) fn route_key(path: &str) -> u64 {
    xxhash_rust::xxh3::xxh3_64(path.as_bytes())
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Size {
    pub units: usize,
    pub tests: usize,
    pub edges: usize,
    pub components: usize,
}

/// The pages of a layer. They do not depend on the order in which it was built.
pub struct Built {
    pub root: Digest,
    pub size: Size,
    /// Children come before their parents.
    pub pages: Vec<Page>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct TestSpec {
    pub duration: Option<f64>,
    pub always_run: bool,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct RootPage {
    pub size: Size,
    /// Sorted by name.
    pub components: Vec<(String, Digest)>,
    /// Page `key % len` holds a key. There are none if there is one component.
    pub routes: Vec<Digest>,
    /// Ids and durations, kept here so that selecting them loads no component.
    pub always_run: Vec<(String, Option<f64>)>,
}

/// Sorted pairs of route key and component.
pub(crate) type RoutePage = Vec<(u64, u32)>;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct PageEntry {
    pub first_index: u32,
    pub first_id: String,
    pub digest: Digest,
}

/// The entries, and then the numbering unless that is by index, as it always was in format 1.
#[derive(Clone, Default)]
pub(crate) struct ComponentPage {
    pub entries: Vec<PageEntry>,
    pub numbering: Numbering,
}

impl ComponentPage {
    pub fn encode(&self) -> Page {
        let mut bytes = encode(&self.entries);
        if !self.numbering.is_by_index() {
            bytes.extend(encode(&self.numbering));
        }
        Page::new(bytes, self.entries.iter().map(|entry| entry.digest).collect())
    }

    pub fn decode(bytes: &[u8]) -> Option<Self> {
        let (entries, rest) = postcard::take_from_bytes(bytes).ok()?;
        let numbering =
            if rest.is_empty() { Numbering::default() } else { postcard::from_bytes(rest).ok()? };
        Some(Self { entries, numbering })
    }
}

pub(crate) mod flag {
    pub const TEST: u8 = 1;
    pub const GHOST: u8 = 2;
    pub const ALWAYS_RUN: u8 = 4;
    pub const HAS_EDGES: u8 = 8;
    pub const HAS_DURATION: u8 = 16;
}

/// Collects the nodes of one page: their count, the lengths of each id and record, the ids, and
/// the records.
#[derive(Default)]
pub(crate) struct NodePageWriter {
    count: u32,
    lengths: Vec<u8>,
    ids: Vec<u8>,
    records: Vec<u8>,
}

impl NodePageWriter {
    pub fn push(&mut self, id: &str, record: &[u8]) {
        self.count += 1;
        varint::put(&mut self.lengths, id.len() as u32);
        varint::put(&mut self.lengths, record.len() as u32);
        self.ids.extend(id.as_bytes());
        self.records.extend(record);
    }

    pub fn bytes(&self) -> usize {
        self.ids.len() + self.records.len()
    }

    pub fn finish(self) -> Vec<u8> {
        let mut out = Vec::with_capacity(5 + self.lengths.len() + self.bytes());
        varint::put(&mut out, self.count);
        out.extend(self.lengths);
        out.extend(self.ids);
        out.extend(self.records);
        out
    }
}

pub(crate) struct NodePage {
    ids: String,
    records: Vec<u8>,
    /// Where each node's id and record start, and then where the last ones end.
    starts: Vec<(u32, u32)>,
}

impl NodePage {
    pub fn decode(bytes: &[u8]) -> Option<Self> {
        let mut rest = bytes;
        let count = varint::take(&mut rest)? as usize;
        let mut starts = Vec::with_capacity(count.min(rest.len()) + 1);
        let (mut id_end, mut record_end) = (0u32, 0u32);
        starts.push((0, 0));
        for _ in 0..count {
            id_end = id_end.checked_add(varint::take(&mut rest)?)?;
            record_end = record_end.checked_add(varint::take(&mut rest)?)?;
            starts.push((id_end, record_end));
        }
        let (ids, records) = rest.split_at_checked(id_end as usize)?;
        let ids = str::from_utf8(ids).ok()?.to_owned();
        let whole = records.len() == record_end as usize
            && starts.iter().all(|&(start, _)| ids.is_char_boundary(start as usize));
        whole.then(|| Self { ids, records: records.to_vec(), starts })
    }

    pub fn len(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn id(&self, slot: usize) -> &str {
        &self.ids[self.starts[slot].0 as usize..self.starts[slot + 1].0 as usize]
    }

    /// The first slot whose id is `id` or sorts after it.
    pub fn lower_bound(&self, id: &str) -> usize {
        let (mut low, mut high) = (0, self.len());
        while low < high {
            let middle = low.midpoint(high);
            if self.id(middle) < id {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        low
    }

    /// The start of a record: all but its dependents.
    pub fn facts(&self, slot: usize) -> Result<&[u8], PageError> {
        let dependents = self.record(slot)?.dependents.len();
        Ok(&self.records
            [self.starts[slot].1 as usize..self.starts[slot + 1].1 as usize - dependents])
    }

    pub fn record(&self, slot: usize) -> Result<Record<'_>, PageError> {
        let read = || {
            let (start, end) = (self.starts.get(slot)?.1, self.starts.get(slot + 1)?.1);
            let mut rest = &self.records[start as usize..end as usize];
            let flags = *rest.split_off_first()?;
            let duration =
                if flags & flag::HAS_DURATION == 0 { None } else { Some(take_f64(&mut rest)?) };
            let ghosts = rest;
            varint::take_set(&mut rest, |_| {})?;
            Some(Record { id: self.id(slot), flags, duration, ghosts, dependents: rest })
        };
        read().ok_or_else(PageError::damaged)
    }
}

/// One node of one component: flags, a duration if flagged, the set of components with a ghost of
/// it, then for each label the set of its dependents.
#[derive(Clone, Copy)]
pub(crate) struct Record<'a> {
    pub id: &'a str,
    pub flags: u8,
    pub duration: Option<f64>,
    ghosts: &'a [u8],
    dependents: &'a [u8],
}

impl Record<'_> {
    pub fn is(&self, flag: u8) -> bool {
        self.flags & flag != 0
    }

    pub fn has_dependents(&self) -> bool {
        !self.dependents.is_empty()
    }

    pub fn ghost_components(&self) -> Vec<u32> {
        let mut components = Vec::new();
        // `NodePage::record` has read this set once, so it is whole.
        varint::take_set(&mut { self.ghosts }, |component| components.push(component));
        components
    }

    /// Gives each dependent's number, and the label of its edge.
    pub fn dependents(&self, mut each: impl FnMut(u32, Label)) -> Result<(), PageError> {
        let mut rest = self.dependents;
        while !rest.is_empty() {
            Label::take(&mut rest)
                .and_then(|label| varint::take_set(&mut rest, |number| each(number, label)))
                .ok_or_else(PageError::damaged)?;
        }
        Ok(())
    }
}
