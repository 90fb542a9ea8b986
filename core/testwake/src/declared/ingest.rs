//! Takes in the results of a run that testwake did not watch.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::{Duration, SystemTime};

use testwake_graph::Digest;

use crate::results::run_number;
use crate::view::View;
use crate::{Error, Ingested, Outcome, REPLY_VERSION, Result, TestResult, Workspace, junit};

/// The reports that were read, newest last.
const INGESTED: &str = "ingested reports";
const WRITTEN_TOGETHER: Duration = Duration::from_secs(2);
/// A report is dated later than its age says by this share of that age. Of two that were written
/// at one time, the one that is read later is then the later one.
const AGE_DISCOUNT: u32 = 100_000;
const REPORTS_KEPT: usize = 4096;

impl Workspace {
    /// Records results as one run on the project as it is now. A test that failed runs next time.
    ///
    /// A test of an imported or build graph that passed is up to date until something that it
    /// reaches changes. A traced test needs its plugin for that. A skipped test proves nothing.
    pub fn ingest(&self, results: &[TestResult]) -> Result<Ingested> {
        if let Some(it) = results.iter().find(|it| !(it.duration >= 0.0 && it.duration.is_finite()))
        {
            return Err(Error::Usage(format!(
                "the duration of {} must be 0 seconds or more",
                it.id
            )));
        }
        let run = run_number();
        self.with_view(None, |view| {
            let (mut known, mut unmatched) = (Vec::new(), BTreeSet::new());
            for result in results {
                match view.graph.find(&result.id)?.filter(|it| it.is_test()) {
                    Some(_) => known.push(result.clone()),
                    None => _ = unmatched.insert(result.id.clone()),
                }
            }
            view.ingest(&known, unmatched, SystemTime::now(), run)
        })
    }

    /// Reads JUnit XML files, all or none, and records them as [`Self::ingest`] does. A report that
    /// was read before changes nothing, and a file edited since a report stays changed.
    pub fn ingest_junit(&self, files: &[impl AsRef<Path>]) -> Result<Ingested> {
        if !self.has_store() && self.evident_setup(&self.policy(None))?.is_none() {
            return Err(self.no_graph());
        }
        let mut seen: Vec<Digest> = self.setting(INGESTED)?.unwrap_or_default();
        let (mut cases, mut repeated, mut time) = (Vec::new(), Vec::new(), SystemTime::now());
        for file in files.iter().map(AsRef::as_ref) {
            let location = self.locate(file);
            let bytes = junit::load(&location)?;
            let mut report = junit::parse_file(file, &bytes)?;
            report.correct_from_meson_log(&location);
            report.void_doubtful_passes();
            let target = report.place_in_testlogs(&location);
            let written =
                location.metadata().and_then(|it| it.modified()).map_err(Error::io(file))?;
            // Two Bazel targets that run one program can write the same bytes.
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
        let reply = self.with_view(None, |view| {
            let tests = view.graph.tests()?;
            let matcher = junit::Matcher::new(tests.iter().map(|it| it.0)).with_titles(self.root());
            let (results, unmatched) = matcher.results(&cases);
            view.ingest(
                &results,
                unmatched.into_iter().map(junit::Case::label).collect(),
                time,
                run,
            )
        })?;
        // A report that matched nothing may be given again once the graph knows its tests.
        if reply.passed + reply.failed > 0 {
            self.set(INGESTED, &&seen[seen.len().saturating_sub(REPORTS_KEPT)..])?;
        }
        Ok(Ingested { repeated, ..reply })
    }
}

impl View<'_> {
    fn ingest(
        &self,
        results: &[TestResult],
        unmatched: BTreeSet<String>,
        time: SystemTime,
        run: i64,
    ) -> Result<Ingested> {
        let ran = results.iter().filter(|it| it.outcome != Outcome::Skipped).cloned();
        let is_traced = |it: &TestResult| {
            self.traced.as_ref().is_some_and(|traced| traced.evidence.test(&it.id).is_some())
        };
        let (traced, declared): (Vec<_>, Vec<_>) = ran.partition(is_traced);
        if let Some(platform) = self.traced.as_ref().map(|it| &it.present.context.platform) {
            let store = self.workspace.store()?;
            store.write(|writer| {
                traced
                    .iter()
                    .try_for_each(|it| writer.add_outcome(platform, &it.id, it.stored(run)))
            })?;
        }
        if !declared.is_empty() {
            self.record_past(time, run, &declared)?;
        }
        let count = |outcome| results.iter().filter(|it| it.outcome == outcome).count();
        Ok(Ingested {
            version: REPLY_VERSION,
            passed: count(Outcome::Passed),
            failed: count(Outcome::Failed),
            skipped: count(Outcome::Skipped),
            unmatched: Vec::from_iter(unmatched),
            repeated: Vec::new(),
        })
    }
}
