//! The replies of `stats`, `merge` and `gc`.

use std::io::{self, Write};

use indicatif::BinaryBytes;
use testwake::{Merged, Pruned, Statistics};

use super::words::{self, count, list};
use crate::console::{GOOD, STRONG, Stream, WARNING, escape};

pub fn merged(out: &mut Stream, reply: &Merged) -> io::Result<()> {
    let (stores, tests) = (count(reply.stores, "store"), count(reply.recorded_tests, "test"));
    out.note(GOOD, "merged", &format!("{stores}; this one now has passes of {tests}"))?;
    if !reply.failing.is_empty() {
        out.note(WARNING, "failing", &list(&reply.failing))?;
    }
    if !reply.due.is_empty() {
        let due = format!("{}: {}", count(reply.due.len(), "test"), list(&reply.due));
        out.note(WARNING, "still due", &due)?;
    }
    Ok(())
}

pub fn pruned(out: &mut Stream, reply: &Pruned) -> io::Result<()> {
    let mut dropped = format!(
        "{} and {} earlier passes",
        count(reply.selections, "saved selection"),
        reply.passes
    );
    if !reply.platforms.is_empty() {
        dropped += &format!(", and the evidence of {}", list(&reply.platforms));
    }
    out.note(GOOD, "dropped", &dropped)?;
    out.note(
        STRONG,
        "store",
        &format!("{}, from {}", BinaryBytes(reply.bytes), BinaryBytes(reply.bytes_before)),
    )
}

pub fn statistics(out: &mut Stream, stats: &Statistics) -> io::Result<()> {
    if stats.selections == 0 {
        out.note(STRONG, "selected", "nothing yet; there is no saved selection")?;
    } else {
        let (share, selections) =
            (stats.share_selected * 100.0, count(stats.selections, "selection"));
        out.note(
            STRONG,
            "selected",
            &format!("{share:.1}% of the suite, on average over {selections}"),
        )?;
        out.note(STRONG, "time saved", &format!("{} s", words::number(stats.seconds_saved)))?;
    }
    let fallbacks =
        stats.fallbacks.iter().map(|(kind, &times)| (words::code(kind), count(times, "selection")));
    table(out, "fallbacks", fallbacks.collect())?;
    let misses = stats.misses.iter().map(|it| match it.changed[..] {
        [] => (it.id.clone(), "now always runs".to_owned()),
        _ => (it.id.clone(), format!("now runs on a change to {}", list(&it.changed))),
    });
    table(out, "misses", misses.collect())?;
    table(
        out,
        "flaky tests",
        stats
            .flaky
            .iter()
            .map(|it| (it.id.clone(), format!("in {}", count(it.runs, "run"))))
            .collect(),
    )?;
    table(
        out,
        "units that select the most",
        stats.units.iter().map(|it| (it.id.clone(), count(it.tests, "test"))).collect(),
    )
}

fn table(out: &mut Stream, title: &str, rows: Vec<(String, String)>) -> io::Result<()> {
    if rows.is_empty() {
        return out.note(STRONG, title, "none");
    }
    writeln!(out, "{}", out.paint(STRONG, format_args!("{title}:")))?;
    let column = words::Column::fitting(rows.iter().map(|it| it.0.chars().count()));
    for (name, detail) in rows {
        writeln!(
            out,
            "  {}{}  {}",
            escape(&name),
            column.padding(name.chars().count()),
            escape(&detail)
        )?;
    }
    Ok(())
}
