//! Reads JUnit XML as runners write it. Entities that a file defines are never expanded.

mod bazel;
mod matching;
mod meson;
mod titles;
mod totals;

use std::ops::Range;
use std::path::Path;

use encoding_rs::{Encoding, UTF_8};
use quick_xml::events::{BytesStart, Event};

pub use matching::Matcher;
use testwake_model::{Error, Outcome, Result};
use testwake_project::text;

/// Far above the size and depth of real reports.
const MAX_MEBIBYTES: u64 = 1024;
const MAX_DEPTH: usize = 256;

#[derive(Clone, Debug, PartialEq)]
pub struct Case {
    /// The names of the suites around it, outermost first.
    pub suites: Vec<String>,
    pub classname: String,
    pub name: String,
    /// The name, with any spaces around it.
    pub exact_name: String,
    /// Its own `file`, or its suite's.
    pub file: Option<String>,
    /// The Bazel target whose log folder holds the report, as `package/name`.
    pub target: Option<String>,
    /// Whether the case before it is in the same outermost suite.
    pub continues: bool,
    pub outcome: Outcome,
    pub seconds: f64,
}

impl Case {
    /// What to call a case that belongs to no known test.
    pub fn label(&self) -> String {
        match (self.classname.as_str(), self.name.as_str()) {
            ("", "") => format!(
                "a case with no name in {}",
                self.suites.last().map_or("the report", |it| it)
            ),
            (class, name) if class.is_empty() || class == name => name.to_owned(),
            (class, name) => format!("{class} > {name}"),
        }
    }
}

#[derive(Debug, Default)]
pub struct Report {
    pub cases: Vec<Case>,
    /// Whether it says when it was made, so that equal bytes mean the same run.
    pub dated: bool,
    /// How many failures and errors the cases have told of. One case may tell of several.
    failures: usize,
    /// The cases of each suite that has a failure which none of them explains.
    unexplained: Vec<Range<usize>>,
}

pub fn read(file: &Path) -> Result<Report> {
    parse_file(file, &load(file)?)
}

pub fn load(file: &Path) -> Result<Vec<u8>> {
    text::read_at_most(file, MAX_MEBIBYTES).map_err(Error::io(file))
}

pub fn parse_file(file: &Path, bytes: &[u8]) -> Result<Report> {
    // Runners copy a test's output into the report, so a malformed byte is no reason to refuse it.
    let (text, ..) = declared_encoding(bytes).unwrap_or(UTF_8).decode(bytes);
    parse(&text).map_err(|problem| invalid(file, problem))
}

/// What `<?xml encoding="..."?>` names. A declaration that reads as ASCII is not itself UTF-16.
fn declared_encoding(bytes: &[u8]) -> Option<&'static Encoding> {
    let Ok(Event::Decl(declaration)) = quick_xml::Reader::from_reader(bytes).read_event() else {
        return None;
    };
    Encoding::for_label(declaration.encoding()?.ok()?.as_bytes()).map(Encoding::output_encoding)
}

fn invalid(file: &Path, problem: String) -> Error {
    Error::InvalidResults { name: file.display().to_string(), problem }
}

#[derive(Default)]
struct Attributes(Vec<(String, String)>);

impl Attributes {
    fn of(element: &BytesStart<'_>) -> Result<Self, String> {
        let mut pairs = Vec::new();
        for attribute in element.attributes() {
            let attribute = attribute.map_err(|error| error.to_string())?;
            let value =
                quick_xml::escape::unescape(&attribute.value).map_err(|error| error.to_string())?;
            pairs.push((attribute.key.as_ref().to_owned(), value.into_owned()));
        }
        Ok(Self(pairs))
    }

    fn get(&self, key: &str) -> Option<&str> {
        self.exact(key).map(str::trim)
    }

    fn exact(&self, key: &str) -> Option<&str> {
        self.0.iter().find(|(name, _)| name == key).map(|(_, value)| value.as_str())
    }
}

/// An element that is not yet closed.
enum Open {
    Suite(Suite),
    /// Whether its `status` has been counted as a failure, which an element may then repeat.
    Case {
        counted: bool,
    },
    Other,
}

/// A `<testsuite>`, or the `<testsuites>` around several.
struct Suite {
    attributes: Attributes,
    is_wrapper: bool,
    /// Whether pytest wrote it.
    is_pytest: bool,
    has_inner_suites: bool,
    /// Whether it has an `<error>` or a `<failure>` outside any case.
    has_own_failure: bool,
    cases_before: usize,
    failures_before: usize,
}

fn suites_in(open: &[Open]) -> impl DoubleEndedIterator<Item = &Suite> {
    open.iter().filter_map(|element| match element {
        Open::Suite(suite) if !suite.is_wrapper => Some(suite),
        _ => None,
    })
}

fn parse(text: &str) -> Result<Report, String> {
    let mut reader = quick_xml::Reader::from_str(text);
    reader.config_mut().expand_empty_elements = true;
    let (mut report, mut open, mut rooted) = (Report::default(), Vec::new(), false);
    loop {
        let step = match reader.read_event() {
            Ok(Event::Start(element)) => {
                rooted = true;
                report.enter(&element, &mut open)
            }
            Ok(Event::End(_)) => {
                report.leave(&mut open);
                Ok(())
            }
            Ok(Event::Eof) if !rooted => Err("this is not JUnit XML: it has no element".into()),
            Ok(Event::Eof) if !open.is_empty() => Err("the file is cut off".into()),
            Ok(Event::Eof) => return Ok(report),
            Ok(_) => Ok(()),
            Err(error) => Err(error.to_string()),
        };
        if let Err(problem) = step {
            let before = &text.as_bytes()[..text.len().min(reader.buffer_position() as usize)];
            let line = 1 + before.iter().filter(|&&byte| byte == b'\n').count();
            return Err(format!("line {line}: {problem}"));
        }
    }
}

fn case(own: &Attributes, open: &[Open]) -> Case {
    let suites = || suites_in(open).map(|suite| &suite.attributes);
    let file = [own].into_iter().chain(suites().rev()).find_map(|it| it.get("file"));
    let seconds = own.get("time").and_then(|it| it.replace(',', "").parse().ok());
    Case {
        suites: suites().filter_map(|it| it.get("name")).map(str::to_owned).collect(),
        classname: own.get("classname").unwrap_or_default().to_owned(),
        name: own.get("name").unwrap_or_default().to_owned(),
        exact_name: own.exact("name").unwrap_or_default().to_owned(),
        file: file.map(str::to_owned),
        target: None,
        continues: false,
        outcome: match own.get("status") {
            Some("fail" | "failed" | "error") => Outcome::Failed,
            Some("notrun" | "disabled" | "skipped") => Outcome::Skipped,
            _ => Outcome::Passed,
        },
        seconds: seconds.filter(|it: &f64| it.is_finite() && *it > 0.0).unwrap_or_default(),
    }
}

/// CTest fails for a test that it could not start, and yet reports it as skipped.
fn could_not_start(message: &str) -> bool {
    const STARTS: [&str; 7] = [
        "Unable to find executable",
        "Required Files Missing",
        "Fixture dependency failed",
        "Failed to change working directory",
        "Failed to start",
        "Missing Configuration",
        "Insufficient resources",
    ];
    STARTS.iter().any(|it| message.starts_with(it))
}

impl Report {
    fn enter(&mut self, element: &BytesStart<'_>, open: &mut Vec<Open>) -> Result<(), String> {
        if open.len() >= MAX_DEPTH {
            return Err(format!("elements nest over {MAX_DEPTH} deep"));
        }
        let name = element.local_name();
        let entered = match (name.as_ref(), open.last_mut(), self.cases.last_mut()) {
            (name @ ("testsuites" | "testsuite"), parent, _) => {
                let attributes = Attributes::of(element)?;
                self.dated |= attributes.get("timestamp").is_some();
                let mut is_pytest =
                    matches!(attributes.get("name"), Some("pytest" | "pytest tests"));
                if let Some(Open::Suite(parent)) = parent {
                    parent.has_inner_suites = true;
                    is_pytest |= parent.is_pytest;
                }
                Open::Suite(Suite {
                    attributes,
                    is_wrapper: name == "testsuites",
                    is_pytest,
                    has_inner_suites: false,
                    has_own_failure: false,
                    cases_before: self.cases.len(),
                    failures_before: self.failures,
                })
            }
            (root, None, _) => {
                return Err(format!(
                    "this is not JUnit XML: its root is <{root}>, not <testsuites> or <testsuite>"
                ));
            }
            ("testcase", ..) => {
                let continues = suites_in(open).any(|suite| suite.cases_before < self.cases.len());
                let case = Case { continues, ..case(&Attributes::of(element)?, open) };
                let counted = case.outcome == Outcome::Failed;
                self.failures = self.failures.saturating_add(counted.into());
                self.cases.push(case);
                Open::Case { counted }
            }
            // A failure that a rerun hid is a failure.
            (
                "failure" | "error" | "flakyFailure" | "flakyError" | "rerunFailure" | "rerunError"
                | "rerun",
                Some(Open::Case { counted }),
                Some(case),
            ) => {
                case.outcome = Outcome::Failed;
                self.failures = self.failures.saturating_add((!std::mem::take(counted)).into());
                Open::Other
            }
            ("failure" | "error", Some(Open::Suite(suite)), _) => {
                suite.has_own_failure = true;
                Open::Other
            }
            ("skipped", Some(Open::Case { .. }), Some(case))
                if Attributes::of(element)?.get("message").is_some_and(could_not_start) =>
            {
                case.outcome = Outcome::Failed;
                Open::Other
            }
            ("skipped", Some(Open::Case { .. }), Some(case)) if case.outcome == Outcome::Passed => {
                case.outcome = Outcome::Skipped;
                Open::Other
            }
            _ => Open::Other,
        };
        open.push(entered);
        Ok(())
    }

    fn leave(&mut self, open: &mut Vec<Open>) {
        if let Some(Open::Suite(suite)) = open.last() {
            self.fail_retried_cases(suite);
            self.add_unexplained_failure(suite, open);
        }
        open.pop();
    }
}
