//! Counts, lists, sizes and columns, as people read them.

use std::fmt::{self, Display};
use std::io;

use serde::Serialize;
use testwake::{CauseCount, GraphSize, Runner};

use crate::console::{STRONG, Stream, WARNING};

/// How many items of a list a summary shows.
const SHOWN: usize = 5;
const CAUSES_SHOWN: usize = 3;

/// A longer name overflows its column, so that it cannot push every other row off the screen.
const WIDEST_COLUMN: usize = 80;

pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

pub fn list(items: &[String]) -> String {
    let shown = items[..items.len().min(SHOWN)].join(", ");
    match items.len().saturating_sub(SHOWN) {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

/// Writes one labelled line for each of the first messages.
pub fn warnings(
    stream: &mut Stream,
    label: &str,
    messages: impl ExactSizeIterator<Item: AsRef<str>>,
) -> io::Result<()> {
    let more = messages.len().saturating_sub(SHOWN);
    for message in messages.take(SHOWN) {
        stream.note(WARNING, label, message.as_ref())?;
    }
    if more > 0 {
        stream.note(WARNING, label, &format!("and {more} more; --json lists them"))?;
    }
    Ok(())
}

pub fn causes(stream: &mut Stream, causes: &[CauseCount]) -> io::Result<()> {
    causes
        .iter()
        .take(CAUSES_SHOWN)
        .try_for_each(|cause| stream.note(STRONG, "why", &cause.to_string()))
}

/// An enum's name in JSON, so that people and programs read the same words.
pub fn code(value: impl Serialize) -> String {
    match serde_json::to_value(value) {
        Ok(serde_json::Value::String(name)) => name,
        _ => String::new(),
    }
}

/// The suites, if there are several, or else the one runner.
pub fn runners(runner: Runner, suites: &[String]) -> String {
    if suites.is_empty() { code(runner) } else { format!("the suites {}", list(suites)) }
}

/// A test's id, after its suite's name if it has one.
pub fn labelled(suite: &Option<String>, test: &str) -> String {
    suite.as_ref().map_or_else(|| test.to_owned(), |suite| format!("{suite}: {test}"))
}

pub fn graph_size(size: &GraphSize) -> String {
    let (units, tests) = (count(size.units, "unit"), count(size.tests, "test"));
    let (edges, components) = (count(size.edges, "edge"), count(size.components, "component"));
    format!("{units}, {tests} and {edges} in {components}")
}

/// Rounds off the noise of floating point, but never to zero.
pub fn number(value: f64) -> String {
    if value != 0.0 && value.abs() < 0.001 {
        return format!("{value:.1e}");
    }
    format!("{value:.3}").trim_end_matches('0').trim_end_matches('.').to_owned()
}

pub fn age(seconds: u64) -> String {
    let units = [(86_400, "day"), (3_600, "hour"), (60, "minute")];
    match units.into_iter().find(|&(length, _)| seconds >= length) {
        Some((length, unit)) => format!("{} ago", count((seconds / length) as usize, unit)),
        None => "just now".to_owned(),
    }
}

/// The width of a column, in terminal cells.
#[derive(Clone, Copy)]
pub struct Column(usize);

impl Column {
    pub fn fitting(widths: impl Iterator<Item = usize>) -> Self {
        Self(widths.filter(|&width| width <= WIDEST_COLUMN).max().unwrap_or(0))
    }

    /// The spaces that follow a cell of this width.
    pub fn padding(self, width: usize) -> impl Display {
        let spaces = self.0.saturating_sub(width);
        fmt::from_fn(move |formatter| write!(formatter, "{:spaces$}", ""))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_short() {
        let numbers = [0.0, 1.0, 100.0, 0.1 + 0.2, 0.9 * 0.9, 0.000_25];
        assert_eq!(numbers.map(number), ["0", "1", "100", "0.3", "0.81", "2.5e-4"]);
    }

    #[test]
    fn an_age_has_one_unit() {
        let ages = [59, 60, 7_199, 200_000].map(age);
        assert_eq!(ages, ["just now", "1 minute ago", "1 hour ago", "2 days ago"]);
    }
}
