//! Tests whose edges are declared, by a build system or a graph file, and not traced.
//!
//! Their evidence is kept apart from that of traced runners. A pass has no trace: it stands on a
//! snapshot of the files, and on the graph of its day.

mod built;
mod ingest;
mod recording;
mod snapshot;
mod staleness;

pub(crate) use built::Built;
pub(crate) use snapshot::Moment;

/// The key of this evidence in the store.
pub(crate) fn platform() -> String {
    format!("declared {} {}", std::env::consts::OS, std::env::consts::ARCH)
}
