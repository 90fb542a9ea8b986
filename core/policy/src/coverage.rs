//! Reads line coverage from an LCOV or Cobertura report.

use std::collections::HashMap;

use quick_xml::events::{BytesStart, Event};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct LineCoverage {
    pub covered: u64,
    pub total: u64,
}

/// Whether each line of each file ran. A report may list a file once for each test or class.
type Lines = HashMap<(String, u64), bool>;

impl LineCoverage {
    /// The error says what is wrong and where; the caller names the file.
    pub fn parse(text: &str) -> Result<Self, String> {
        let (lines, stated) =
            if text.trim_start().starts_with('<') { cobertura(text)? } else { lcov(text)? };
        let covered = lines.values().filter(|&&ran| ran).count() as u64;
        let found =
            if lines.is_empty() { stated } else { Self { covered, total: lines.len() as u64 } };
        match found {
            Self { total: 0, .. } => {
                Err("it has no lines; it must be LCOV or Cobertura XML".into())
            }
            Self { covered, total } if covered > total => {
                Err(format!("it covers {covered} lines of {total}"))
            }
            _ => Ok(found),
        }
    }

    pub fn percent(self) -> f64 {
        (self.covered as f64 * 100.0) / self.total as f64
    }
}

/// Counts may be huge, or written as `1e+06`.
fn number(text: &str) -> Option<f64> {
    text.trim().parse().ok().filter(|it: &f64| it.is_finite())
}

fn lcov(text: &str) -> Result<(Lines, LineCoverage), String> {
    let (mut lines, mut stated, mut file) = (Lines::new(), LineCoverage::default(), "");
    for (index, record) in text.lines().enumerate() {
        let (key, value) = record.trim().split_once(':').unwrap_or_default();
        let mut fields = value.split(',');
        let malformed = || format!("line {}: a malformed {key} record", index + 1);
        let mut next = || fields.next().and_then(number).ok_or_else(malformed);
        match key {
            "SF" => file = value,
            "DA" => {
                let (line, hits) = (next()? as u64, next()?);
                *lines.entry((file.to_owned(), line)).or_default() |= hits > 0.0;
            }
            "LF" => stated.total = stated.total.saturating_add(next()? as u64),
            "LH" => stated.covered = stated.covered.saturating_add(next()? as u64),
            _ => {}
        }
    }
    Ok((lines, stated))
}

fn cobertura(text: &str) -> Result<(Lines, LineCoverage), String> {
    let mut reader = quick_xml::Reader::from_str(text);
    reader.config_mut().expand_empty_elements = true;
    let (mut lines, mut stated, mut file, mut depth) =
        (Lines::new(), LineCoverage::default(), String::new(), 0_usize);
    let get = |element: &BytesStart<'_>, name: &str| {
        Some(element.try_get_attribute(name).ok()??.value.into_owned())
    };
    let count = |element: &BytesStart<'_>, name: &str| number(&get(element, name)?);
    let problem = loop {
        let element = match reader.read_event() {
            Ok(Event::Start(element)) => element,
            Ok(Event::End(_)) => {
                depth = depth.saturating_sub(1);
                continue;
            }
            Ok(Event::Eof) if depth > 0 => break "the file is cut off".to_owned(),
            Ok(Event::Eof) => return Ok((lines, stated)),
            Ok(_) => continue,
            Err(error) => break error.to_string(),
        };
        depth += 1;
        match element.local_name().as_ref() {
            "coverage" => {
                let totals = count(&element, "lines-covered").zip(count(&element, "lines-valid"));
                // A bare rate stands for so many lines in a million.
                let rate = || count(&element, "line-rate").map(|it| ((it * 1e6).round(), 1e6));
                let (covered, total) = totals.or_else(rate).unwrap_or_default();
                stated = LineCoverage { covered: covered as u64, total: total as u64 };
            }
            root if depth == 1 => break format!("this is not Cobertura XML: its root is <{root}>"),
            "class" => {
                file =
                    get(&element, "filename").or_else(|| get(&element, "name")).unwrap_or_default()
            }
            "line" => match count(&element, "number").zip(count(&element, "hits")) {
                Some((line, hits)) => {
                    *lines.entry((file.clone(), line as u64)).or_default() |= hits > 0.0
                }
                None => break "a <line> lacks `number` or `hits`".to_owned(),
            },
            _ => {}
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
    fn what_is_no_report_is_refused() {
        for (text, expected) in [
            ("", "no lines"),
            ("Total: 99%", "no lines"),
            ("SF:a\nDA:1", "line 2: a malformed DA"),
            ("SF:a\nLF:1\nLH:2", "2 lines of 1"),
            ("<html/>", "its root is <html>"),
            ("<coverage>\n<class><line number=\"1\" hits=\"1\"/>", "line 2: the file is cut off"),
        ] {
            let message = read(text).unwrap_err();
            assert!(message.contains(expected), "{message}");
        }
    }
}
