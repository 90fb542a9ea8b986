//! The graph file, by which any language or build system feeds the engine.
//!
//! A file can hold tens of millions of edges, so it is read in one pass that borrows its strings
//! and keeps no positions. Only a failure goes back to find its line.

mod builder;
mod entry;
mod ids;
mod link;
mod place;
mod read;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::io::{self, BufWriter, Write};

use testwake_graph::Origin;

pub use builder::GraphBuilder;

const VERSION: f64 = 1.0;

/// A graph whose ids are unique and whose edges all end at its nodes.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct GraphFile<'a> {
    pub units: Vec<Unit<'a>>,
    pub tests: Vec<Test<'a>>,
    pub edges: Vec<Edge>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Unit<'a> {
    pub id: Cow<'a, str>,
    pub component: Cow<'a, str>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Test<'a> {
    pub id: Cow<'a, str>,
    pub component: Cow<'a, str>,
    /// In seconds.
    pub duration: Option<f64>,
    pub always_run: bool,
}

/// `from` depends on `to`. Both index the units followed by the tests.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Edge {
    pub from: u32,
    pub to: u32,
    pub origin: Origin,
    pub confidence: f64,
    pub distance: f64,
}

/// Reads and checks a graph file. The error names the place and the value; the caller names the
/// file.
pub fn parse(text: &str) -> Result<GraphFile<'_>, String> {
    let read::Draft { graph, ends, .. } = read::read(text)?;
    link::link(graph, &ends, Some(text))
}

impl GraphFile<'_> {
    /// Writes one entry a line, in order, with every default spelled out. It buffers and flushes.
    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let ids = self.units.iter().map(|unit| &unit.id);
        let ids = ids.chain(self.tests.iter().map(|test| &test.id));
        let ids = ids.map(serde_json::to_string).collect::<Result<Vec<_>, _>>()?;
        let (unit_ids, test_ids) = ids.split_at(self.units.len());

        let out = &mut BufWriter::with_capacity(1 << 16, out);
        write!(out, "{{\"version\": {VERSION}")?;
        write_list(out, "units", self.units.iter().zip(unit_ids), |out, (unit, id)| {
            write_node(out, id, &unit.component)
        })?;
        write_list(out, "tests", self.tests.iter().zip(test_ids), |out, (test, id)| {
            write_node(out, id, &test.component)?;
            if let Some(duration) = test.duration {
                write_number(out, ", \"duration\": ", duration)?;
            }
            write!(out, ", \"always_run\": {}", test.always_run)
        })?;
        write_list(out, "edges", self.edges.iter(), |out, edge| {
            let (from, to) = (&ids[edge.from as usize], &ids[edge.to as usize]);
            write!(out, "\"from\": {from}, \"to\": {to}, \"origin\": ")?;
            serde_json::to_writer(&mut *out, &edge.origin)?;
            write_number(out, ", \"confidence\": ", edge.confidence)?;
            write_number(out, ", \"distance\": ", edge.distance)
        })?;
        out.write_all(b"}\n")?;
        out.flush()
    }
}

fn write_list<W: Write, T>(
    out: &mut W,
    name: &str,
    entries: impl ExactSizeIterator<Item = T>,
    write_fields: impl Fn(&mut W, T) -> io::Result<()>,
) -> io::Result<()> {
    let end = if entries.len() == 0 { "]" } else { "\n ]" };
    write!(out, ",\n \"{name}\": [")?;
    for (index, entry) in entries.enumerate() {
        out.write_all(if index == 0 { b"\n  {" } else { b",\n  {" })?;
        write_fields(out, entry)?;
        out.write_all(b"}")?;
    }
    out.write_all(end.as_bytes())
}

fn write_node(out: &mut impl Write, quoted_id: &str, component: &str) -> io::Result<()> {
    write!(out, "\"id\": {quoted_id}, \"component\": ")?;
    Ok(serde_json::to_writer(out, component)?)
}

fn write_number(out: &mut impl Write, key: &str, number: f64) -> io::Result<()> {
    out.write_all(key.as_bytes())?;
    // Nearly every number is the default, and formatting a float is slow.
    if number == 1.0 { out.write_all(b"1") } else { write!(out, "{number}") }
}
