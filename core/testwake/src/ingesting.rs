//! Takes in the results of a run that testwake did not watch.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use testwake_engine::policy::Policy;
use testwake_engine::recording::run_number;
use testwake_engine::view::View;
use testwake_formats::junit;
use testwake_graph::Digest;
use testwake_model::{Error, Outcome, REPLY_VERSION, Result, TestResult};
use testwake_project::{Project, Setting};

use crate::suites::{self, Need, Suite, Wanted};

/// The reports that were read, newest last.
const INGESTED: Setting = Setting::of_project("ingested reports");
const REPORTS_KEPT: usize = 4096;
const WRITTEN_TOGETHER: Duration = Duration::from_secs(2);
/// Dating a report by its age gives two that were written at one time the same date. Taking this
/// fraction off the age makes the one that is read later the later one.
const AGE_DISCOUNT: u32 = 100_000;

/// What `ingest` recorded.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Ingested {
    /// [`REPLY_VERSION`].
    pub version: u32,
    /// Known tests that passed.
    pub passed: usize,
    /// Known tests that failed.
    pub failed: usize,
    /// Known tests that were skipped.
    pub skipped: usize,
    /// The results that belong to no known test, sorted.
    pub unmatched: Vec<String>,
    /// The files that had been read before, and were left out.
    pub repeated: Vec<String>,
}

fn all_suites(project: &Project) -> Result<Vec<Suite>> {
    suites::find(project, &Policy::read(project, None), Wanted::default(), Need::Evident)
}

/// Records, in each suite, the results that `match_in` finds there. It also gives the names of those
/// that belong to no test of that suite.
fn record(
    suites: &[Suite],
    time: SystemTime,
    run: i64,
    match_in: impl Fn(&View<'_>) -> Result<(Vec<TestResult>, BTreeSet<String>)>,
) -> Result<Ingested> {
    let (mut all, mut nowhere) = (Vec::new(), None::<BTreeSet<String>>);
    for (place, suite) in suites.iter().enumerate() {
        let (results, unmatched) = suite.with_view(|view| {
            let (mut results, unmatched) = match_in(view)?;
            // Every suite sees the imported graph, whose own tests are recorded once.
            results.retain(|result| place == 0 || view.has_own(&result.id));
            testwake_engine::ingest::ingest(view, &results, time, run)
                .map(|()| (results, unmatched))
        })?;
        all.extend(results);
        nowhere = Some(nowhere.map_or(unmatched.clone(), |so_far| &so_far & &unmatched));
    }
    let count = |outcome| all.iter().filter(|result| result.outcome == outcome).count();
    Ok(Ingested {
        version: REPLY_VERSION,
        passed: count(Outcome::Passed),
        failed: count(Outcome::Failed),
        skipped: count(Outcome::Skipped),
        unmatched: nowhere.into_iter().flatten().collect(),
        repeated: Vec::new(),
    })
}

pub fn ingest(project: &Project, results: &[TestResult]) -> Result<Ingested> {
    if let Some(result) = results.iter().find(|it| !(it.duration >= 0.0 && it.duration.is_finite()))
    {
        return Err(Error::Usage(format!(
            "the duration of {} must be 0 seconds or more",
            result.id
        )));
    }
    record(&all_suites(project)?, SystemTime::now(), run_number(), |view| {
        let (mut known, mut unmatched) = (Vec::new(), BTreeSet::new());
        for result in results {
            let is_for_it =
                result.suite.is_none() || result.suite.as_deref() == view.project.suite();
            match view.graph.find(&result.id)?.filter(|node| node.is_test() && is_for_it) {
                Some(_) => known.push(result.clone()),
                None => _ = unmatched.insert(result.id.clone()),
            }
        }
        Ok((known, unmatched))
    })
}

pub fn ingest_junit(project: &Project, files: &[&Path]) -> Result<Ingested> {
    let suites = all_suites(project)?;
    if !project.has_store() && suites[0].setup.is_none() {
        return Err(project.no_graph());
    }
    let mut seen: Vec<Digest> = project.setting(INGESTED)?.unwrap_or_default();
    let (mut cases, mut repeated, mut time) = (Vec::new(), Vec::new(), SystemTime::now());
    for &file in files {
        let location = project.locate(file);
        let bytes = junit::load(&location)?;
        let mut report = junit::parse_file(file, &bytes)?;
        report.correct_from_meson_log(&location);
        report.void_doubtful_passes();
        let target = report.place_in_testlogs(&location);
        let written =
            location.metadata().and_then(|found| found.modified()).map_err(Error::io(file))?;
        // Two targets that run one program can write the same bytes.
        let undated = (!report.dated || target.is_some()).then_some(written);
        let identity = Digest::of_value(&(Digest::of(&bytes), undated, target));
        if seen.contains(&identity) {
            repeated.push(file.display().to_string());
        } else {
            seen.push(identity);
            cases.extend(report.cases);
            time = time.min(written);
        }
    }
    // An old report must not clear a failure that came after it. Reports that were written
    // together count in the order in which they are read.
    let age = time.elapsed().unwrap_or_default().saturating_sub(WRITTEN_TOGETHER);
    let run = run_number() - (age - age / AGE_DISCOUNT).as_micros() as i64;
    let reply = record(&suites, time, run, |view| {
        let tests = view.graph.tests()?;
        let is_source = |path: &str| view.source.is_source(path);
        let matcher = junit::Matcher::new(tests.iter().map(|(id, _)| *id))
            .with_titles(project.root(), &is_source);
        let (results, unmatched) = matcher.results(&cases);
        Ok((results, unmatched.into_iter().map(junit::Case::label).collect()))
    })?;
    // A report that matched nothing may be given again once the graph knows its tests.
    if reply.passed + reply.failed > 0 {
        project.set(INGESTED, &&seen[seen.len().saturating_sub(REPORTS_KEPT)..])?;
    }
    Ok(Ingested { repeated, ..reply })
}
