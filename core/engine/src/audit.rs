//! Checks a selection against a run of every test.

use std::collections::BTreeSet;
use std::fmt;

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};
use testwake_graph::path_of;
use testwake_model::{Error, Outcome, Result, TestResult};
use testwake_project::Project;
use testwake_store::Miss;

use crate::request::SelectRequest;
use crate::selecting::Selected;

/// What a selection would have done to a run of every test.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Audit {
    /// The id of the selection.
    pub selection: String,
    /// The tests that ran.
    pub ran: usize,
    /// Those that the selection would have skipped.
    pub skipped: usize,
    /// The seconds that those took.
    pub seconds_saved: f64,
    /// Those that failed, sorted. From now on the same change selects them.
    pub misses: Vec<String>,
}

impl Audit {
    /// Adds another suite's.
    #[doc(hidden)]
    pub fn add(&mut self, other: Self) {
        (self.ran, self.skipped) = (self.ran + other.ran, self.skipped + other.skipped);
        self.seconds_saved += other.seconds_saved;
        self.misses.extend(other.misses);
        self.misses.sort_unstable();
    }
}

impl fmt::Display for Audit {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { ran, skipped, seconds_saved, .. } = self;
        let tests = if *ran == 1 { "test" } else { "tests" };
        write!(
            out,
            "the selection would have skipped {skipped} of {ran} {tests}, saved {seconds_saved:.1} s and missed "
        )?;
        match self.misses.len() {
            0 => write!(out, "no failure"),
            1 => write!(out, "1 failure"),
            misses => write!(out, "{misses} failures"),
        }
    }
}

/// What an audit needs of a selection.
pub struct Auditor {
    selection: String,
    skipped: FxHashSet<String>,
    /// A cap is meant to drop tests that the change reaches, so these need no new edge.
    capped: FxHashSet<String>,
    /// The files that changed, and the other inputs.
    changes: BTreeSet<String>,
}

impl Auditor {
    pub fn check(request: &SelectRequest) -> Result<()> {
        let refusal = || Error::Usage("an audit runs every test, so it takes no shard".into());
        request.shard.map_or(Ok(()), |_| Err(refusal()))
    }

    /// `known` are the runner's tests. It would have run any other.
    pub fn new<'t>(selected: &Selected, known: impl Iterator<Item = &'t str>) -> Self {
        let selection = &selected.selection;
        let chosen: FxHashSet<&String> = selection.tests.iter().map(|it| &it.id).collect();
        let others = selection.changed.iter().filter(|id| !selected.paths.contains(path_of(id)));
        Self {
            selection: selection.id.clone(),
            skipped: known.map(str::to_owned).filter(|id| !chosen.contains(id)).collect(),
            capped: selected.saved.capped.iter().cloned().collect(),
            changes: selected.paths.iter().chain(others).cloned().collect(),
        }
    }

    /// Records each miss, or gives a warning that it could not. A test may have several results.
    pub fn judge(&self, project: &Project, results: &[TestResult]) -> (Audit, Option<String>) {
        let skipped = || results.iter().filter(|it| self.skipped.contains(&it.id));
        let misses: BTreeSet<&String> =
            skipped().filter(|it| it.outcome == Outcome::Failed).map(|it| &it.id).collect();
        let nothing = BTreeSet::from([String::new()]);
        let units = if self.changes.is_empty() { &nothing } else { &self.changes };
        let record = || -> Result<()> {
            Ok(project.store()?.write(|writer| {
                for &test in misses.iter().filter(|&&id| !self.capped.contains(id)) {
                    let miss = |unit: &String| Miss {
                        test: test.clone(),
                        unit: unit.clone(),
                        selection: self.selection.clone(),
                    };
                    units.iter().try_for_each(|unit| writer.add_miss(&miss(unit)))?;
                }
                Ok(())
            })?)
        };
        let failure = (!misses.is_empty()).then(record).and_then(Result::err);
        let distinct = |ids: &mut dyn Iterator<Item = &TestResult>| {
            ids.map(|it| &it.id).collect::<FxHashSet<_>>().len()
        };
        let audit = Audit {
            selection: self.selection.clone(),
            ran: distinct(&mut results.iter()),
            skipped: distinct(&mut skipped()),
            seconds_saved: skipped().fold(0.0, |sum, it| sum + it.duration),
            misses: misses.into_iter().cloned().collect(),
        };
        (audit, failure.map(|error| format!("the misses were not recorded: {error}")))
    }
}
