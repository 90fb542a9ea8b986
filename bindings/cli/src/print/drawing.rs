//! One test's provenance as a graph for Graphviz or Mermaid.

use std::collections::BTreeMap;
use std::io::{self, Write};

use testwake::{Explanation, Origin};

/// A number for each node; the test has 0.
fn nodes(explanation: &Explanation) -> BTreeMap<&str, usize> {
    let mut numbers = BTreeMap::new();
    let ends = explanation.edges.iter().flat_map(|edge| [&edge.from, &edge.to]);
    for id in [&explanation.test].into_iter().chain(ends) {
        let next = numbers.len();
        numbers.entry(id.as_str()).or_insert(next);
    }
    numbers
}

fn is_changed(explanation: &Explanation, id: &str) -> bool {
    explanation.changed.binary_search_by(|it| it.as_str().cmp(id)).is_ok()
}

fn caption(explanation: &Explanation) -> String {
    format!(
        "{}: {}",
        if explanation.selected { "selected" } else { "skipped" },
        explanation.summary
    )
}

pub fn dot(out: &mut impl Write, explanation: &Explanation) -> io::Result<()> {
    let quoted = |text: &str| {
        let text = text.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;");
        format!("\"{}\"", text.replace(char::is_control, " "))
    };
    let numbers = nodes(explanation);
    writeln!(
        out,
        "digraph provenance {{\n  label={};\n  node [shape=box];",
        quoted(&caption(explanation))
    )?;
    for (&id, &number) in &numbers {
        let shape = if number == 0 { ", shape=ellipse" } else { "" };
        let fill =
            if is_changed(explanation, id) { ", style=filled, fillcolor=\"#ffd98a\"" } else { "" };
        writeln!(out, "  n{number} [label={}{shape}{fill}];", quoted(id))?;
    }
    for edge in &explanation.edges {
        let style = match edge.origin {
            Origin::Runtime => "solid",
            Origin::Static => "dashed",
            Origin::Manual => "dotted",
        };
        let (from, to) = (numbers[&*edge.from], numbers[&*edge.to]);
        writeln!(out, "  n{from} -> n{to} [label=\"{}\", style={style}];", edge.origin.as_str())?;
    }
    writeln!(out, "}}")
}

pub fn mermaid(out: &mut impl Write, explanation: &Explanation) -> io::Result<()> {
    let quoted = |text: &str| {
        let is_plain = |it: char| it.is_alphanumeric() || " _-./:,()[]".contains(it);
        let code =
            |it: char| if is_plain(it) { it.to_string() } else { format!("#{};", u32::from(it)) };
        format!("\"{}\"", text.chars().map(code).collect::<String>())
    };
    let numbers = nodes(explanation);
    writeln!(out, "flowchart TD\n  classDef changed fill:#ffd98a,color:#000")?;
    for (&id, &number) in &numbers {
        let (open, close) = if number == 0 { ("([", "])") } else { ("[", "]") };
        let class = if is_changed(explanation, id) { ":::changed" } else { "" };
        writeln!(out, "  n{number}{open}{}{close}{class}", quoted(id))?;
    }
    for edge in &explanation.edges {
        let arrow = if edge.origin == Origin::Runtime { "-->" } else { "-.->" };
        let (from, to) = (numbers[&*edge.from], numbers[&*edge.to]);
        writeln!(out, "  n{from} {arrow}|{}| n{to}", edge.origin.as_str())?;
    }
    if explanation.edges.is_empty() {
        writeln!(out, "  n0 --- why[{}]", quoted(&caption(explanation)))?;
    }
    Ok(())
}
