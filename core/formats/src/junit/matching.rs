//! Finds the test that a JUnit case belongs to. Each runner spells its ids in its own way.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::path::Path;

use rustc_hash::FxHashMap;
use testwake_graph::path_of;
use testwake_model::{Outcome, TestResult};

use super::titles::Titles;
use super::{Case, bazel};

/// A project's root, and which of the paths below it are sources.
type Sources<'a> = (&'a Path, &'a dyn Fn(&str) -> bool);

pub struct Matcher<'a> {
    /// Each way to spell a known test; `None` where two tests share one.
    spellings: FxHashMap<String, Option<&'a str>>,
    ids: FxHashMap<&'a str, &'a str>,
    /// Whether any test is Bazel's.
    has_labels: bool,
    /// Where the tests are source files, if they are.
    sources: Option<Sources<'a>>,
}

/// pytest's `classname` and `name` for a node id, joined by a newline.
fn pytest_spelling(id: &str) -> Option<String> {
    let (path, rest) = (path_of(id), id.get(path_of(id).len() + 2..)?);
    let (names, parameters) = rest.split_at(rest.find('[').unwrap_or(rest.len()));
    let module = path.strip_suffix(".py").unwrap_or(path).replace('/', ".");
    Some(match names.rsplit_once("::") {
        Some((classes, name)) => {
            format!("{module}.{}\n{name}{parameters}", classes.replace("::", "."))
        }
        None => format!("{module}\n{names}{parameters}"),
    })
}

/// Meson's logs have `_` for a space in a project's name.
fn meson_spelling(id: &str) -> Option<String> {
    let (project, name) = id.split_once(':').filter(|it| it.0.contains(' '))?;
    Some(format!("{}:{name}", project.replace(' ', "_")))
}

/// `project:name` for what Meson's logs call `project:suite / name` or `suite - project:name`.
fn meson_ids(project: &str, logged: &str) -> Vec<String> {
    let mut ids = vec![format!("{project}:{logged}"), logged.to_owned()];
    ids.extend(logged.split_once(" / ").map(|(_, name)| format!("{project}:{name}")));
    ids.extend(logged.split_once(" - ").map(|(_, id)| id.to_owned()));
    ids.retain(|it| it.contains(':'));
    ids
}

/// A test with cases of its own is a suite, `project.test` for TAP and `project.test.Suite` for
/// GoogleTest. Any of the names may hold a dot.
fn meson_spellings(case: &Case) -> Vec<String> {
    let suite = case.suites.last().map_or("", String::as_str);
    let mut ids = meson_ids(&case.classname, &case.name);
    for (dot, _) in suite.match_indices('.') {
        let (project, rest) = (&suite[..dot], &suite[dot + 1..]);
        ids.extend(meson_ids(project, rest));
        ids.extend(rest.rsplit_once('.').into_iter().flat_map(|it| meson_ids(project, it.0)));
    }
    ids
}

impl<'a> Matcher<'a> {
    pub fn new(known: impl Iterator<Item = &'a str>) -> Self {
        let (mut spellings, mut ids) = (FxHashMap::default(), FxHashMap::default());
        for id in known {
            ids.insert(id, id);
            let others = [pytest_spelling(id), bazel::spelling(id), meson_spelling(id)];
            for spelling in others.into_iter().flatten() {
                spellings.entry(spelling).and_modify(|it| *it = None).or_insert(Some(id));
            }
        }
        let has_labels = ids.keys().any(|id| bazel::spelling(id).is_some());
        Self { spellings, ids, has_labels, sources: None }
    }

    /// Also matches cases by their titles, in the tests that are source files below `root`.
    pub fn with_titles(self, root: &'a Path, is_source: &'a dyn Fn(&str) -> bool) -> Self {
        Self { sources: Some((root, is_source)), ..self }
    }

    fn titles(&self) -> Titles<'a> {
        let read = |id: &'a str| {
            let (root, _) = self.sources.filter(|(_, is_source)| is_source(id))?;
            Some((id, std::fs::read_to_string(root.join(id)).ok()?))
        };
        Titles::new(self.ids.values().copied().filter_map(read))
    }

    fn named(&self, name: &str) -> Option<&'a str> {
        self.ids.get(name).copied().or_else(|| *self.spellings.get(name)?)
    }

    /// The test that is the longest end of a path, which may be from another machine.
    fn of_file(&self, path: &str) -> Option<&'a str> {
        let path = path.replace('\\', "/");
        let ends = path.match_indices('/').map(|(at, _)| &path[at + 1..]);
        [path.as_str()].into_iter().chain(ends).find_map(|it| self.ids.get(it).copied())
    }

    pub fn test_of(&self, case: &Case) -> Option<&'a str> {
        // Its place outranks its names, which may be those of another test.
        if let Some(target) = case.target.as_ref().filter(|_| self.has_labels) {
            return *self.spellings.get(target)?;
        }
        let (class, name) = (&case.classname, &case.name);
        let joined = ["\n", "::", ".", ":"].map(|it| format!("{class}{it}{name}"));
        let around = || [class].into_iter().chain(case.suites.iter().rev());
        let of_suite = || case.suites.last().filter(|_| class.is_empty() || class == name);
        // CTest gives a test's name twice.
        (self.ids.get(name.as_str()).copied().filter(|_| class == name))
            .or_else(|| joined.iter().find_map(|it| self.named(it)))
            .or_else(|| {
                case.file
                    .iter()
                    .chain(around())
                    .filter(|it| it.contains('.'))
                    .find_map(|it| self.of_file(it))
            })
            .or_else(|| self.named(name))
            .or_else(|| *self.spellings.get(bazel::without_shard(name)?)?)
            .or_else(|| meson_spellings(case).iter().find_map(|it| self.named(it)))
            .or_else(|| around().find_map(|it| self.named(it)))
            .or_else(|| self.named(&format!("{}:{name}", of_suite()?)))
    }

    /// One result for each test, and the cases that match none. A test fails if any of its cases
    /// does, and is skipped if all are.
    pub fn results<'c>(&self, cases: &'c [Case]) -> (Vec<TestResult>, Vec<&'c Case>) {
        let (mut found, mut unmatched) = (BTreeMap::new(), Vec::new());
        let titles = OnceCell::new();
        for suite in cases.chunk_by(|_, next| next.continues) {
            let named: Vec<_> = suite.iter().map(|case| (case, self.test_of(case))).collect();
            let unnamed: Vec<&Case> =
                named.iter().filter(|it| it.1.is_none()).map(|it| it.0).collect();
            let files = match unnamed.is_empty() {
                true => Vec::new(),
                false => titles.get_or_init(|| self.titles()).files_of(&unnamed),
            };
            for (case, id) in named {
                // Among files with the same titles, a failure may be any one's and a pass is nobody's.
                let is_certain = files.len() == 1 || case.outcome == Outcome::Failed;
                let titled = if is_certain { &files[..] } else { &[] };
                let ids = if id.is_some() { id.as_slice() } else { titled };
                unmatched.extend(ids.is_empty().then_some(case));
                for &id in ids {
                    let sum = found
                        .entry(id)
                        .or_insert_with(|| TestResult::new(id, Outcome::Skipped, 0.0));
                    sum.outcome = sum.outcome.worst(case.outcome);
                    sum.duration += case.seconds;
                }
            }
        }
        (found.into_values().collect(), unmatched)
    }
}
