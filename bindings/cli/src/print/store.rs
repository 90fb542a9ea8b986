//! What the store holds, and what `import` and `scan` put in it.

use std::io::{self, Write};
use std::time::SystemTime;

use indicatif::BinaryBytes;
use testwake::{Imported, SavedSelection, Scanned, Status};

use super::words::{self, Column, count, graph_size};
use crate::console::{Console, FAINT, GOOD, STRONG, Stream, escape};

pub fn imported(out: &mut Stream, imported: &Imported) -> io::Result<()> {
    out.note(GOOD, "imported", &graph_size(&imported.size))
}

pub fn scanned(Console { out, err }: &mut Console, scanned: &Scanned) -> io::Result<()> {
    let (files, runner) =
        (count(scanned.files, "file"), words::runners(scanned.runner, &scanned.suites));
    let cached = scanned.files.saturating_sub(scanned.parsed);
    let files = format!("{files} for {runner} ({} parsed, {cached} cached)", scanned.parsed);
    out.note(GOOD, "scanned", &files)?;
    out.note(STRONG, "graph", &graph_size(&scanned.size))?;
    out.flush()?;
    let opaque = scanned.opaque.iter();
    let opaque = opaque.map(|file| format!("{} cannot be analysed: {}", file.path, file.message));
    let _ = words::warnings(err, "warning", opaque);
    Ok(())
}

pub fn status(out: &mut Stream, status: &Status) -> io::Result<()> {
    let store = match status.format {
        Some(format) => format!("{}, format {format}", BinaryBytes(status.store_bytes)),
        None => {
            "none yet; run your tests with testwake's plugin, `testwake scan` or `testwake import`"
                .into()
        }
    };
    let recorded = status.recorded_tests;
    let rows = [
        ("root", Some(status.root.clone())),
        ("store", Some(store)),
        ("runner", status.runner.map(|runner| words::runners(runner, &status.suites))),
        ("platform", status.platform.clone()),
        ("imported", status.imported.as_ref().map(graph_size)),
        ("scanned", status.scanned.as_ref().map(graph_size)),
        ("recorded", (recorded > 0).then(|| format!("passes of {}", count(recorded, "test")))),
        ("failing", (!status.failing.is_empty()).then(|| words::list(&status.failing))),
    ];
    let labels = Column::fitting(rows.iter().map(|(label, _)| label.len()));
    for (label, text) in rows.iter().filter_map(|(label, text)| Some((label, text.as_ref()?))) {
        let padding = labels.padding(label.len());
        writeln!(out, "{}{padding}  {}", out.paint(STRONG, label), escape(text))?;
    }
    if !status.selections.is_empty() {
        writeln!(out, "\n{}", out.paint(STRONG, "recent selections"))?;
        selections(out, &status.selections)?;
    }
    Ok(())
}

fn selections(out: &mut Stream, selections: &[SavedSelection]) -> io::Result<()> {
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
    let cells = |saved: &SavedSelection| {
        let (tests, changed) = (count(saved.tests, "test"), format!("{} changed", saved.changed));
        [saved.id.clone(), words::code(saved.verdict), tests, changed]
    };
    let rows: Vec<_> = selections.iter().map(cells).collect();
    let columns = [0, 1, 2, 3].map(|at| Column::fitting(rows.iter().map(|row| row[at].len())));
    for (row, saved) in rows.iter().zip(selections) {
        for (cell, column) in row.iter().zip(columns) {
            write!(out, "  {cell}{}", column.padding(cell.len()))?;
        }
        writeln!(out, "  {}", out.paint(FAINT, words::age(now.saturating_sub(saved.time))))?;
    }
    Ok(())
}
