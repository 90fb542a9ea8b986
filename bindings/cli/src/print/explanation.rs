//! Why one test is selected or skipped, with its chain as a tree.

use std::io::{self, Write};

use testwake::{Edge, Explanation, Origin};
use unicode_width::UnicodeWidthStr;

use super::words::{self, Column, count};
use crate::console::{FAINT, GOOD, STRONG, Stream, WARNING, escape};

/// Deeper links line up under this one, so that a long chain stays on the screen.
const DEEPEST_INDENT: usize = 10;

pub fn explanation(out: &mut Stream, explanation: &Explanation) -> io::Result<()> {
    let (style, outcome) =
        if explanation.selected { (GOOD, "selected") } else { (STRONG, "skipped") };
    out.note(style, outcome, &explanation.summary)?;
    if !explanation.chain.is_empty() {
        writeln!(out, "\n  {}", out.paint(STRONG, escape(&explanation.test)))?;
        tree(out, &explanation.chain)?;
    }
    let others = others(explanation);
    let doubts = explanation.fallbacks.iter().map(|doubt| &doubt.message);
    let doubts: Vec<_> = doubts.filter(|&message| !explanation.summary.contains(message)).collect();
    if others.is_some() || !doubts.is_empty() {
        writeln!(out)?;
    }
    if let Some(others) = others {
        out.note(STRONG, "not shown", &format!("{others}; see --json"))?;
    }
    words::warnings(out, "fallback", doubts.into_iter())
}

fn tree(out: &mut Stream, chain: &[Edge]) -> io::Result<()> {
    let link = |(depth, edge): (usize, &Edge)| {
        let indent = "   ".repeat(depth.min(DEEPEST_INDENT));
        format!("  {indent}└─ {:<5}  {}", verb(edge), escape(&edge.to))
    };
    let links: Vec<String> = chain.iter().enumerate().map(link).collect();
    let column = Column::fitting(links.iter().map(|link| link.width()));
    for (number, (link, edge)) in (1..).zip(links.iter().zip(chain)) {
        let origin = out.paint(FAINT, edge.origin.as_str());
        write!(out, "{link}{}    {origin}", column.padding(link.width()))?;
        if number == chain.len() {
            write!(out, "    {}", out.paint(WARNING, "changed"))?;
        }
        writeln!(out)?;
    }
    Ok(())
}

fn verb(edge: &Edge) -> &'static str {
    match edge.origin {
        Origin::Runtime if is_plain_symbol(&edge.to) => "ran",
        Origin::Runtime => "used",
        Origin::Static => "reads",
        Origin::Manual => "needs",
    }
}

/// Whether the id names code, unlike `a.csv`, `data::<listing>` or `<env>::HOME`.
fn is_plain_symbol(id: &str) -> bool {
    let is_of_a_name = |c: char| c.is_alphanumeric() || matches!(c, '_' | '.' | ':');
    let is_name = |name: &str| !name.is_empty() && name.chars().all(is_of_a_name);
    let is_built = |name: &str| name.contains(" in ") && !name.ends_with('>');
    id.split_once("::")
        .is_some_and(|(path, name)| !path.starts_with('<') && is_name(name) || is_built(name))
}

/// What reaches the test besides the chain and the changed unit that it ends at.
fn others(explanation: &Explanation) -> Option<String> {
    let units = explanation.changed.len().saturating_sub(1);
    let edges = explanation.edges.len().saturating_sub(explanation.chain.len());
    let counts = [(units, "other changed unit"), (edges, "other edge")];
    let counts = counts.into_iter().filter(|&(number, _)| number > 0);
    let counts: Vec<String> = counts.map(|(number, noun)| count(number, noun)).collect();
    (!counts.is_empty()).then(|| counts.join(" and "))
}
