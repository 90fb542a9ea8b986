//! The selection engine. Internal to testwake: nothing here is a stable API.
//!
//! A [`Builder`] turns units, tests and "depends on" edges into immutable, content-addressed
//! [`Page`]s. A [`Graph`] reads them back on demand, as one or more layers joined by id.
//! [`Provenance`] is the part of a graph that a change reaches, found by one reverse traversal
//! that is generic over a [`Semiring`]. [`select`] joins that with the always-run set, then
//! orders and caps it, and a [`Derivation`] is one test's share of the provenance.
//!
//! The crate knows no I/O, clock, SQL or programming language. Pages arrive through
//! [`PageSource`], so the cost of a query follows what it reaches and not the size of the graph.

mod builder;
mod derivation;
mod graph;
mod layer;
mod layout;
mod numbering;
mod page;
mod provenance;
mod ranking;
mod selection;
mod semiring;
mod sharding;
pub mod varint;

pub use builder::Builder;
pub use derivation::{Derivation, NamedEdge};
pub use graph::{Graph, Node};
pub use layer::{Layer, Listing};
pub use layout::{Built, Label, Origin, Size, TestSpec, path_of};
pub use page::{Digest, MemoryPages, Page, PageError, PageSource, encode};
pub use provenance::Provenance;
pub use ranking::{Cap, Cause, History, Ordering, Pick};
pub use selection::{Picks, Query, Wave, select};
pub use semiring::{Boolean, Cost, Semiring, SemiringKind, Tropical, Value, Viterbi};
pub use sharding::{Shard, balance};
