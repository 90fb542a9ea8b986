//! Reads line coverage from an LCOV or Cobertura report.

use std::collections::{BTreeMap, HashMap};

use quick_xml::events::{BytesStart, Event};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct LineCoverage {
    pub covered: u64,
    pub total: u64,
}

/// Whether each line of a file ran. A report may list a line once for each test, class or method.
#[derive(Default)]
struct Lines(HashMap<u64, bool>);

impl Lines {
    fn add(&mut self, line: f64, hits: f64) {
        *self.0.entry(line as u64).or_default() |= hits > 0.0;
    }

    fn coverage(&self) -> LineCoverage {
        let covered = self.0.values().filter(|&&ran| ran).count();
        LineCoverage { covered: covered as u64, total: self.0.len() as u64 }
    }
}

impl LineCoverage {
    /// The error says what is wrong and where; the caller names the file.
    pub fn parse(text: &str) -> Result<Self, String> {
        let found = if text.trim_start().starts_with('<') { cobertura(text)? } else { lcov(text)? };
        if found.total == 0 {
            return Err("it has no lines; it must be LCOV or Cobertura XML".into());
        }
        found.possible()
    }

    pub fn percent(self) -> f64 {
        (self.covered as f64 * 100.0) / self.total as f64
    }

    fn possible(self) -> Result<Self, String> {
        let Self { covered, total } = self;
        if covered > total {
            Err(format!("it covers {covered} lines of {total}"))
        } else {
            Ok(self)
        }
    }

    fn sum(parts: impl Iterator<Item = Self>) -> Self {
        parts.fold(Self::default(), |sum, part| Self {
            covered: sum.covered.saturating_add(part.covered),
            total: sum.total.saturating_add(part.total),
        })
    }
}

/// Counts may be huge, or written as `1e+06`.
fn number(text: &str) -> Option<f64> {
    text.trim().parse().ok().filter(|number: &f64| number.is_finite())
}

#[derive(Default)]
struct LcovFile {
    lines: Lines,
    /// The greatest `LH` and `LF` of its records.
    stated: LineCoverage,
}

impl LcovFile {
    /// The totals serve where they count lines that are not listed.
    fn coverage(&self) -> Result<LineCoverage, String> {
        let listed = self.lines.coverage();
        if self.stated.total > listed.total { self.stated.possible() } else { Ok(listed) }
    }
}

fn lcov(text: &str) -> Result<LineCoverage, String> {
    let (mut files, mut name, mut is_open) = (BTreeMap::<_, LcovFile>::new(), "", false);
    for (index, record) in text.lines().enumerate() {
        let (key, value) = record.trim().split_once(':').unwrap_or((record.trim(), ""));
        let mut fields = value.split(',');
        let malformed = || format!("line {}: a malformed {key} record", index + 1);
        let mut next = || fields.next().and_then(number).ok_or_else(malformed);
        match key {
            "SF" => (name, is_open) = (value, true),
            "end_of_record" => is_open = false,
            "DA" => files.entry(name).or_default().lines.add(next()?, next()?),
            "LF" | "LH" => {
                let stated = &mut files.entry(name).or_default().stated;
                let count = if key == "LF" { &mut stated.total } else { &mut stated.covered };
                *count = (*count).max(next()? as u64);
            }
            _ => {}
        }
    }
    let files: Vec<_> = files.values().map(LcovFile::coverage).collect::<Result<_, _>>()?;
    if is_open {
        return Err(format!("the file is cut off: {name} has no end_of_record"));
    }
    Ok(LineCoverage::sum(files.into_iter()))
}

#[derive(Default)]
struct Cobertura {
    /// `lines-covered` and `lines-valid`.
    totals: Option<LineCoverage>,
    /// `line-rate`, as so many lines in a million.
    rate: Option<LineCoverage>,
    sources: usize,
    classes: usize,
    file: FileKey,
    files: HashMap<FileKey, Lines>,
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct FileKey {
    package: String,
    name: String,
    /// The class's number, where several sources may each have a file of this name.
    class: Option<usize>,
}

impl Cobertura {
    fn enter(&mut self, element: &BytesStart<'_>, is_root: bool) -> Result<(), String> {
        let get = |name: &str| Some(element.try_get_attribute(name).ok()??.value.into_owned());
        let count = |name: &str| {
            let read = |text: String| number(&text).ok_or(format!("`{name}` is no number: {text}"));
            get(name).map(read).transpose()
        };
        let share = |(covered, total): (f64, f64)| LineCoverage {
            covered: covered as u64,
            total: total as u64,
        };
        match element.local_name().as_ref() {
            "coverage" if is_root => {
                let totals = count("lines-covered")?.zip(count("lines-valid")?).map(share);
                self.totals = totals.filter(|totals| totals.total > 0);
                // A report of no lines has the rate 1, or none that can be read.
                let rate = count("line-rate").ok().flatten().filter(|_| totals.is_none());
                self.rate = rate.map(|rate| share(((rate * 1e6).round(), 1e6)));
            }
            root if is_root => {
                return Err(format!("this is not Cobertura XML: its root is <{root}>"));
            }
            "source" => self.sources += 1,
            "package" => self.file.package = get("name").unwrap_or_default(),
            "class" => {
                self.classes += 1;
                self.file.name = get("filename").or_else(|| get("name")).unwrap_or_default();
                self.file.class = (self.sources > 1).then_some(self.classes);
            }
            "line" => {
                let line = count("number")?.zip(count("hits")?);
                let (line, hits) = line.ok_or("a <line> lacks `number` or `hits`")?;
                self.files.entry(self.file.clone()).or_default().add(line, hits);
            }
            _ => {}
        }
        Ok(())
    }

    /// The totals come first, since the listing may lack files: coverage.py lists only one of those
    /// that have the same name under different sources.
    fn coverage(&self) -> LineCoverage {
        let listed = LineCoverage::sum(self.files.values().map(Lines::coverage));
        let is_lower = |rate: &LineCoverage| listed.total == 0 || rate.percent() < listed.percent();
        self.totals.or(self.rate.filter(is_lower)).unwrap_or(listed)
    }
}

fn cobertura(text: &str) -> Result<LineCoverage, String> {
    let mut reader = quick_xml::Reader::from_str(text);
    reader.config_mut().expand_empty_elements = true;
    let (mut report, mut depth, mut is_whole) = (Cobertura::default(), 0_usize, false);
    let problem = loop {
        match reader.read_event() {
            Ok(Event::Start(_)) if is_whole => break "a second report follows the first".into(),
            Ok(Event::Start(element)) => match report.enter(&element, depth == 0) {
                Ok(()) => depth += 1,
                Err(problem) => break problem,
            },
            Ok(Event::End(_)) => {
                depth = depth.saturating_sub(1);
                is_whole = depth == 0;
            }
            Ok(Event::Eof) if depth > 0 => break "the file is cut off".to_owned(),
            Ok(Event::Eof) => return Ok(report.coverage()),
            Ok(_) => {}
            Err(error) => break error.to_string(),
        }
    };
    let before = text.bytes().take(reader.buffer_position() as usize);
    Err(format!("line {}: {problem}", 1 + before.filter(|&byte| byte == b'\n').count()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Result<(u64, u64), String> {
        LineCoverage::parse(text).map(|it| (it.covered, it.total))
    }

    #[test]
    fn a_line_counts_once_however_often_it_is_listed() {
        let lcov = "TN:a\r\nSF:a.c\r\nDA:1,0\r\nDA:2,1e+06,x\r\nLF:2\r\nLH:1\r\nend_of_record\r\n\
                    SF:a.c\nDA:1,3\nDA:2,0\nend_of_record\nSF:b.c\nDA:1,0\nend_of_record\n";
        assert_eq!(read(lcov), Ok((2, 3)));
        let xml = r#"<?xml version="1.0"?><!DOCTYPE coverage SYSTEM "x.dtd"><coverage line-rate="1">
            <class filename="a.py"><methods><method><lines><line number="1" hits="2"/></lines></method></methods>
            <lines><line number="1" hits="2"/><line number="2" hits="0"/></lines></class></coverage>"#;
        assert_eq!(read(xml), Ok((1, 2)));
    }

    #[test]
    fn totals_serve_where_no_line_is_listed() {
        assert_eq!(read("SF:a\nLF:10\nLH:7\nend_of_record"), Ok((7, 10)));
        assert_eq!(read(r#"<coverage lines-covered="3" lines-valid="4"/>"#), Ok((3, 4)));
        assert_eq!(LineCoverage::parse(r#"<coverage line-rate="0.7"/>"#).unwrap().percent(), 70.0);
    }

    #[test]
    fn totals_count_the_lines_that_are_not_listed() {
        let lcov = "SF:a\nDA:1,1\nLF:1\nLH:1\nend_of_record\nSF:b\nLF:9\nLH:0\nend_of_record";
        assert_eq!(read(lcov), Ok((1, 10)));
        let class = r#"<class filename="a"><line number="1" hits="1"/></class>"#;
        let report = |totals| read(&format!("<coverage {totals}>{class}</coverage>"));
        assert_eq!(report(r#"lines-covered="1" lines-valid="2""#), Ok((1, 2)));
        assert_eq!(report(r#"line-rate="0.5""#), Ok((500_000, 1_000_000)));
    }

    #[test]
    fn files_of_one_name_under_two_sources_stay_apart() {
        let class =
            |hits| format!(r#"<class filename="a"><line number="1" hits="{hits}"/></class>"#);
        let report = |sources| {
            let sources = "<source>x</source>".repeat(sources);
            read(&format!("<coverage>{sources}{}{}</coverage>", class(1), class(0)))
        };
        assert_eq!((report(1), report(2)), (Ok((1, 1)), Ok((1, 2))));
    }

    #[test]
    fn what_is_no_report_is_refused() {
        for (text, expected) in [
            ("", "no lines"),
            ("Total: 99%", "no lines"),
            ("SF:a\nDA:1", "line 2: a malformed DA"),
            ("SF:a\nLF:1\nLH:2", "2 lines of 1"),
            ("SF:a\nDA:1,1", "cut off"),
            (r#"<coverage line-rate="1" lines-covered="0" lines-valid="0"/>"#, "no lines"),
            (r#"<coverage line-rate="1"/><coverage line-rate="0"/>"#, "a second report"),
            ("<html/>", "its root is <html>"),
            ("<coverage>\n<class><line number=\"1\" hits=\"1\"/>", "line 2: the file is cut off"),
        ] {
            let message = read(text).unwrap_err();
            assert!(message.contains(expected), "{message}");
        }
    }
}
