//! A selection: its tests on standard output, and all else on standard error.

use std::io::{self, Write};

use testwake::{Selection, Value, Verdict};
use unicode_width::UnicodeWidthStr;

use super::words::{self, Column, count, list};
use crate::console::{FAINT, GOOD, STRONG, Stream, WARNING, escape};

pub fn tests(out: &mut Stream, selection: &Selection) -> io::Result<()> {
    if out.is_terminal() {
        return table(out, selection);
    }
    selection.tests.iter().try_for_each(|test| writeln!(out, "{}", test.id))
}

fn table(out: &mut Stream, selection: &Selection) -> io::Result<()> {
    let tests = &selection.tests;
    let ids = Column::fitting(tests.iter().map(|test| escape(&test.id).width()));
    let causes = Column::fitting(tests.iter().map(|test| words::code(test.cause).width()));
    for test in tests {
        let (id, cause) = (escape(&test.id), words::code(test.cause));
        write!(out, "{id}{}  {}", ids.padding(id.width()), out.paint(FAINT, &cause))?;
        let value = match test.value {
            Value::Number(value) => Some(words::number(value)),
            Value::Bool(_) => None,
        };
        let details: Vec<&str> =
            test.suite.iter().chain(&value).chain(&test.why).map(String::as_str).collect();
        if !details.is_empty() {
            write!(out, "{}  {}", causes.padding(cause.width()), escape(&details.join("  ")))?;
        }
        writeln!(out)?;
    }
    Ok(())
}

/// A pre-edit selection is about a change that has not happened, and has no id to come back to.
pub fn summary(err: &mut Stream, selection: &Selection, pre_edit: bool) -> io::Result<()> {
    let (changed, selected) =
        if pre_edit { ("editing", "would select") } else { ("changed", "selected") };
    if !selection.changed.is_empty() {
        err.note(STRONG, changed, &list(&selection.changed))?;
    } else if !selection.fallbacks.is_empty() {
        err.note(STRONG, changed, "unknown")?;
    } else if selection.tests.is_empty() {
        err.note(STRONG, changed, "nothing")?;
    }
    for (style, label, items) in [
        (STRONG, "rules", selection.rules.as_slice()),
        (STRONG, "ignored", selection.ignored.as_slice()),
        (WARNING, "untested", selection.untested.as_deref().unwrap_or_default()),
        (STRONG, "also load", selection.collect.as_slice()),
    ] {
        if !items.is_empty() {
            err.note(style, label, &list(items))?;
        }
    }
    words::warnings(err, "fallback", selection.fallbacks.iter().map(|fallback| &fallback.message))?;
    words::causes(err, &selection.causes)?;

    let known = count(selection.stats.tests_known, "test");
    let mut share = format!("{} of {known}", selection.tests.len());
    if let Some(others) = selection.stats.tests_in_other_shards {
        share += &format!(", with {others} more in other shards");
    }
    if let Some(seconds) = selection.expected_duration {
        share += &format!(", expected to take {} s", words::number(seconds));
    }
    if !pre_edit {
        share += &format!(" (selection {})", selection.id);
    }
    err.note(if selection.verdict == Verdict::All { WARNING } else { GOOD }, selected, &share)
}

pub fn cap_warning(err: &mut Stream, selection: &Selection) -> io::Result<()> {
    if selection.stats.tests_capped == 0 {
        return Ok(());
    }
    let dropped = count(selection.stats.tests_capped, "affected test");
    let warning = format!("the cap dropped {dropped}, so this selection is not recall-safe");
    err.note(WARNING, "warning", &warning)
}
