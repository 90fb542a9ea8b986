//! Seeded mutations of a valid file for each reader. One may refuse it, and none may panic.

use std::path::Path;

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use testwake_formats::coverage::LineCoverage;
use testwake_formats::sarif::Sarif;
use testwake_formats::{graph_file, junit};
use testwake_policy::Manifest;
use testwake_project::{path_list, text};

use crate::Changes;

const PIECES: [&str; 22] = [
    "\"",
    "{",
    "}",
    "[",
    "]",
    ",",
    "<",
    ">",
    "</",
    "&",
    "\\",
    "\n",
    "\0",
    "é",
    "\u{feff}",
    "-1",
    "1e999",
    "null",
    "::",
    "**",
    "../",
    "99999999999999999999",
];

/// `FUZZ_CASES` and `FUZZ_SEED` make a longer run.
fn fuzz(valid: &str, accepts: impl Fn(&[u8]) -> bool) {
    assert!(accepts(valid.as_bytes()));
    let number = |name| std::env::var(name).ok().and_then(|it| it.parse::<u32>().ok());
    let (cases, seed) = (number("FUZZ_CASES").unwrap_or(1000), number("FUZZ_SEED").unwrap_or(1));
    let config = Config {
        cases,
        rng_seed: RngSeed::Fixed(seed.into()),
        failure_persistence: None,
        ..Config::default()
    };
    let piece = prop_oneof![
        prop::sample::select(&PIECES[..]).prop_map(|it| it.as_bytes().to_vec()),
        prop::collection::vec(any::<u8>(), 0..3),
    ];
    let edits = prop::collection::vec((any::<Index>(), 0..6_usize, piece), 1..4);
    let outcome = TestRunner::new(config).run(&edits, |edits| {
        let mut bytes = valid.as_bytes().to_vec();
        for (at, removed, piece) in edits {
            let at = at.index(bytes.len() + 1);
            bytes.splice(at..bytes.len().min(at + removed), piece);
        }
        accepts(&bytes);
        Ok(())
    });
    outcome.unwrap();
}

fn as_text(read: impl Fn(&str) -> bool) -> impl Fn(&[u8]) -> bool {
    move |bytes| text::decode(bytes).is_ok_and(|text| read(&text))
}

#[test]
fn graph_files() {
    let valid = r#"{"version": 1, "units": [{"id": "a.c::f", "component": "c"}],
        "tests": [{"id": "t", "duration": 1.5, "always_run": true}],
        "edges": [{"from": "t", "to": "a.c::f", "origin": "static", "confidence": 0.5, "distance": 2}]}"#;
    fuzz(valid, as_text(|text| graph_file::parse(text).is_ok()));
}

#[test]
fn manifests() {
    let valid = r#"{"version": 1, "runner": {"kind": "meson", "timeout": 1}, "fallback_globs": ["a/{b,c}"],
        "rules": [{"id": "r", "globs": ["a/**"], "tests": ["t[0]*"]}], "coverage": {"report": "c", "line_floor": 7}}"#;
    fuzz(
        valid,
        as_text(|text| Manifest::parse(text).is_ok_and(|it| it.review("a/b").rules.len() < 2)),
    );
}

#[test]
fn junit_reports() {
    let valid = r#"<?xml version="1.0"?><testsuites><testsuite name="s" errors="1"/><testsuite>
        <testcase classname="p" name="p:s / t &amp; u" time="1"><failure><![CDATA[x]]></failure></testcase></testsuite></testsuites>"#;
    let matcher = junit::Matcher::new(["a/b.py::t[1]", "//a:b", "p:t & u"].into_iter());
    fuzz(valid, |bytes| {
        junit::parse_file(Path::new("x"), bytes)
            .is_ok_and(|it| !matcher.results(&it.cases).0.is_empty())
    });
}

#[test]
fn coverage_reports() {
    let xml = r#"<coverage line-rate="1"><class filename="a"><line number="1" hits="1"/></class></coverage>"#;
    for valid in ["SF:a.c\nDA:1,1\nDA:2,0\nLF:2\nLH:1\nend_of_record\n", xml] {
        fuzz(valid, as_text(|text| LineCoverage::parse(text).is_ok()));
    }
}

#[test]
fn scan_results() {
    let valid = r#"{"version": "2.1.0", "runs": [{"tool": {"driver": {"name": "x"}}, "results": [{"ruleId": "r",
        "locations": [{"physicalLocation": {"artifactLocation": {"uri": "a%20b"}, "region": {"startLine": 1}}}]}]}]}"#;
    let folder = tempfile::tempdir().unwrap();
    fuzz(valid, |bytes| {
        Sarif::parse(bytes).is_ok_and(|mut it| {
            let count = it.findings(folder.path()).len();
            it.keep(&vec![true; count]) == 1
        })
    });
}

#[test]
fn lists_of_paths() {
    let valid = "a.c\r\n\"b\\303\\251\\t.c\"\nR9\ta\tb\n1\t-\t{a => b}/c\nR  a -> \"b c\"\n";
    fuzz(valid, |bytes| {
        let Ok(Changes::Files(entries)) = Changes::from_list("list", bytes) else { return false };
        entries.iter().filter_map(|entry| path_list::paths_of_record(entry)).count() == 3
    });
}
