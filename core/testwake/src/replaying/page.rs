//! A replay as one HTML page, with no script and no other file.

use std::fmt::{self, Display, Write as _};
use std::io::Write as _;
use std::path::{Path, PathBuf};

use testwake_model::words::{count, grouped};
use testwake_model::{Error, Result};
use testwake_project::Project;

use super::reply::{Replay, ReplayCause, ReplayedCommit, short};

const CAUSES_SHOWN: usize = 20;
const CAUSES_SHOWN_BY_COMMIT: usize = 3;

/// The chart's plot, and the margins for its labels, in the units of its view box.
const PLOT_WIDTH: f64 = 900.0;
const PLOT_HEIGHT: f64 = 220.0;
const LEFT: f64 = 48.0;
const TOP: f64 = 24.0;
const BOTTOM: f64 = 24.0;
/// The room that a commit's id needs under its bars.
const LABEL_WIDTH: f64 = 64.0;

/// The file that the user named, if any.
pub struct Destination(Option<PathBuf>);

impl Destination {
    /// It is checked before the replay, which may take hours.
    pub fn new(project: &Project, typed: Option<&Path>) -> Result<Self> {
        let Some(typed) = typed else { return Ok(Self(None)) };
        let file = project.locate(typed);
        if typed == Path::new("-") || file.is_dir() || !file.parent().is_some_and(Path::is_dir) {
            return Err(Error::Usage(format!(
                "the page cannot go to {}; name a file in a folder that exists",
                typed.display()
            )));
        }
        Ok(Self(Some(file)))
    }

    pub fn write(self, page: &str) -> Result<PathBuf> {
        if let Some(file) = self.0 {
            return std::fs::write(&file, page).map_err(Error::io(&file)).map(|()| file);
        }
        let write = || {
            let (mut file, path) = tempfile::Builder::new()
                .prefix("testwake-replay-")
                .suffix(".html")
                .tempfile()?
                .keep()?;
            file.write_all(page.as_bytes()).map(|()| path)
        };
        write().map_err(Error::io(std::env::temp_dir()))
    }
}

/// Text from the project, which must never become markup.
fn text(raw: &str) -> impl Display {
    fmt::from_fn(move |out| {
        raw.chars().try_for_each(|character| match character {
            '&' | '<' | '>' | '"' | '\'' => write!(out, "&#{};", u32::from(character)),
            _ => out.write_char(character),
        })
    })
}

pub fn html(replay: &Replay) -> String {
    format!(
        include_str!("page.html"),
        style = include_str!("page.css"),
        commits = count(
            replay.commits.iter().filter(|commit| commit.problem.is_none()).count(),
            "commit"
        ),
        seed = text(short(&replay.seed)),
        share = replay.share * 100.0,
        cpu_ratio = replay.cpu_ratio,
        missed = replay.missed.len(),
        missed_class = if replay.missed.is_empty() { "" } else { "bad" },
        warnings = each(&replay.warnings, |out, warning| writeln!(
            out,
            r#"<pre class="warning">{}</pre>"#,
            text(warning)
        )),
        chart = fmt::from_fn(|out| chart(out, &replay.commits)),
        causes = each(&replay.causes[..replay.causes.len().min(CAUSES_SHOWN)], cause_row),
        rows = each(&replay.commits, commit_row),
    )
}

fn each<T>(
    items: &[T],
    write: impl Fn(&mut fmt::Formatter<'_>, &T) -> fmt::Result,
) -> impl Display {
    fmt::from_fn(move |out| items.iter().try_for_each(|item| write(out, item)))
}

/// A commit's share of tests, and of CPU time.
fn ratios(commit: &ReplayedCommit) -> [f64; 2] {
    let ratio = super::tally::ratio;
    [
        ratio(commit.selected as f64, commit.tests as f64),
        ratio(commit.cpu_selected, commit.cpu_full),
    ]
}

fn chart(out: &mut fmt::Formatter<'_>, commits: &[ReplayedCommit]) -> fmt::Result {
    let highest = commits.iter().flat_map(ratios).fold(1.0, f64::max);
    let y_of = |ratio: f64| TOP + PLOT_HEIGHT * (1.0 - ratio / highest);
    let (right, floor) = (LEFT + PLOT_WIDTH, y_of(0.0));
    writeln!(
        out,
        r#"<svg viewBox="0 0 {right} {}" role="img" aria-label="Tests and CPU time by commit">"#,
        floor + BOTTOM
    )?;
    for ratio in [0.0, 0.5, 1.0] {
        let (x, y, percent) = (LEFT - 6.0, y_of(ratio), ratio * 100.0);
        writeln!(
            out,
            r#"<path d="M{LEFT} {y:.1}H{right}"/><text x="{x}" y="{y:.1}" dy="4" text-anchor="end">{percent}%</text>"#
        )?;
    }
    let slot = PLOT_WIDTH / commits.len() as f64;
    let (bar, labelled_every) = ((slot * 0.38).min(40.0), (LABEL_WIDTH / slot).ceil() as usize);
    for (number, commit) in commits.iter().enumerate() {
        let (middle, id) = (LEFT + slot * (number as f64 + 0.5), text(short(&commit.commit)));
        let ([share, cpu], subject) = (ratios(commit), text(&commit.subject));
        write!(out, r##"<a href="#c{id}"><title>{id} {subject}</title>"##)?;
        for (class, x, ratio) in [("tests", middle - bar, share), ("cpu", middle, cpu)] {
            let (y, height) = (y_of(ratio), floor - y_of(ratio));
            write!(
                out,
                r#"<rect class="{class}" x="{x:.1}" y="{y:.1}" width="{bar:.1}" height="{height:.1}"/>"#
            )?;
        }
        let mut label = |class: &str, y: f64, words: &dyn Display| {
            write!(
                out,
                r#"<text class="{class}" x="{middle:.1}" y="{y:.1}" text-anchor="middle">{words}</text>"#
            )
        };
        if commit.problem.is_some() {
            label("warning", floor - 6.0, &"∅")?;
        } else if !commit.missed.is_empty() {
            label("bad", y_of(share.max(cpu)) - 6.0, &"✕")?;
        }
        if number % labelled_every == 0 {
            label("id", floor + 16.0, &id)?;
        }
        writeln!(out, "</a>")?;
    }
    write!(out, "</svg>")
}

fn cause_row(out: &mut fmt::Formatter<'_>, cause: &ReplayCause) -> fmt::Result {
    let (tests, commits, summary, remedy) =
        (grouped(cause.tests), cause.commits, text(&cause.summary), text(&cause.remedy));
    writeln!(
        out,
        r#"<tr><td class="number">{tests}</td><td class="number">{commits}</td><td>{summary}</td><td>{remedy}</td></tr>"#
    )
}

fn commit_row(out: &mut fmt::Formatter<'_>, commit: &ReplayedCommit) -> fmt::Result {
    let (id, subject) = (text(short(&commit.commit)), text(&commit.subject));
    write!(out, r#"<tr id="c{id}"><td><code>{id}</code></td><td>{subject}</td>"#)?;
    if let Some(problem) = &commit.problem {
        return writeln!(
            out,
            r#"<td colspan="3"><pre class="warning">Passed over: {}</pre></td></tr>"#,
            text(problem)
        );
    }
    write!(
        out,
        r#"<td class="number">{} of {}</td>"#,
        grouped(commit.selected),
        grouped(commit.tests)
    )?;
    write!(
        out,
        r#"<td class="number">{:.2} of {:.2} s</td><td>"#,
        commit.cpu_selected, commit.cpu_full
    )?;
    for cause in commit.causes.iter().take(CAUSES_SHOWN_BY_COMMIT) {
        write!(out, "<div>{}: {}</div>", count(cause.tests, "test"), text(&cause.summary))?;
    }
    let failures = [
        ("bad", "missed", &commit.missed),
        ("warning", "still failing", &commit.still_failing),
        ("warning", "flaky", &commit.flaky),
        ("faint", "caught", &commit.caught),
    ];
    for (class, label, tests) in failures.into_iter().filter(|(_, _, tests)| !tests.is_empty()) {
        let (open, number) = (if class == "bad" { " open" } else { "" }, tests.len());
        let names = each(tests, |out, test| write!(out, "<div><code>{}</code></div>", text(test)));
        write!(
            out,
            r#"<details class="{class}"{open}><summary>{number} {label}</summary>{names}</details>"#
        )?;
    }
    writeln!(out, "</td></tr>")
}
