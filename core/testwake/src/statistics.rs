//! What the saved selections and the recorded runs add up to.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::saved::Saved;
use crate::{FallbackKind, REPLY_VERSION, Result, Workspace, declared};

const WIDEST_UNITS: usize = 10;

/// How well selection has worked, over the saved selections.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Statistics {
    /// [`REPLY_VERSION`].
    pub version: u32,
    /// The saved selections. The same one made twice counts once.
    pub selections: usize,
    /// The mean share of the suite that they hold, from 0 to 1.
    pub share_selected: f64,
    /// The mean durations of the tests that they skip, added up.
    pub seconds_saved: f64,
    /// For each kind of fallback, the number of selections that had it.
    pub fallbacks: BTreeMap<FallbackKind, usize>,
    /// The tests that an audit saw fail, though they were not selected.
    pub misses: Vec<MissedTest>,
    /// The tests that both passed and failed within one of their recent runs.
    pub flaky: Vec<FlakyTest>,
    /// The changed units that selected the most tests.
    pub units: Vec<WideUnit>,
}

/// A test that a selection missed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct MissedTest {
    /// The test.
    pub id: String,
    /// What had changed, and now selects it. If nothing had, it always runs.
    pub changed: Vec<String>,
    /// The selections that missed it.
    pub selections: Vec<String>,
}

/// A test that is flaky.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FlakyTest {
    /// The test.
    pub id: String,
    /// The runs in which it both passed and failed.
    pub runs: usize,
}

/// A unit whose changes select many tests.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct WideUnit {
    /// The unit, or the path behind a fallback.
    pub id: String,
    /// The tests that had it as their nearest change, added up over the selections.
    pub tests: usize,
}

impl Workspace {
    /// Reads only the store.
    pub fn stats(&self) -> Result<Statistics> {
        let empty = Statistics { version: REPLY_VERSION, ..Statistics::default() };
        if !self.has_store() {
            return Ok(empty);
        }
        self.retrying(|| {
            let (store, mut stats) = (self.store()?, empty.clone());
            let (durations, mut units) = (self.mean_durations()?, BTreeMap::<String, usize>::new());
            let (rows, mut shares) = (store.selections()?, 0.0);
            for (done, row) in rows.iter().enumerate() {
                self.progress("reading selections", done, rows.len());
                let saved: Saved = self.page(row.digest)?;
                let graph = self.graph_of(&saved)?;
                let (tests, chosen) = (graph.tests()?, saved.affected(&graph)?);
                let runs = |id: &str| {
                    chosen.contains_key(id)
                        && saved.capped.binary_search_by(|it| it.as_str().cmp(id)).is_err()
                };
                let skipped: Vec<_> = tests.iter().filter(|it| !runs(it.0)).collect();
                // Each shard saves a selection of its own, of which it stands for a part.
                let part = 1.0 / f64::from(saved.shard.map_or(1, |it| it.count()));
                let seconds = skipped
                    .iter()
                    .filter_map(|(id, declared)| durations.get(*id).copied().or(*declared));
                stats.seconds_saved += part * seconds.fold(0.0, |sum, it| sum + it);
                shares += if tests.is_empty() {
                    1.0
                } else {
                    1.0 - skipped.len() as f64 / tests.len() as f64
                };
                for kind in saved.fallbacks.iter().map(|it| it.kind).collect::<BTreeSet<_>>() {
                    *stats.fallbacks.entry(kind).or_default() += 1;
                }
                for unit in chosen.into_values().flatten() {
                    *units.entry(unit.to_owned()).or_default() += 1;
                }
            }
            stats.selections = rows.len();
            stats.share_selected = shares / rows.len().max(1) as f64;
            stats.units = units.into_iter().map(|(id, tests)| WideUnit { id, tests }).collect();
            stats.units.sort_by_key(|it| Reverse(it.tests));
            stats.units.truncate(WIDEST_UNITS);
            stats.misses = self.missed_tests()?;
            stats.flaky = self.flaky_tests()?;
            Ok(stats)
        })
    }

    /// Of the tests of the last traced run's platform, and of declared tests.
    pub(crate) fn mean_durations(&self) -> Result<FxHashMap<String, f64>> {
        let mut durations = FxHashMap::default();
        for platform in [declared::platform()].into_iter().chain(self.last_platform()?) {
            let rows = self.store()?.tests(&platform)?.into_iter();
            durations.extend(rows.filter_map(|it| Some((it.id, it.history.mean_duration?))));
        }
        Ok(durations)
    }

    pub(crate) fn flaky_tests(&self) -> Result<Vec<FlakyTest>> {
        let flaky = self.store()?.flaky()?;
        let sum = |group: &[(String, usize)]| FlakyTest {
            id: group[0].0.clone(),
            runs: group.iter().map(|it| it.1).sum(),
        };
        Ok(flaky.chunk_by(|a, b| a.0 == b.0).map(sum).collect())
    }

    pub(crate) fn missed_tests(&self) -> Result<Vec<MissedTest>> {
        let misses = self.store()?.misses()?;
        let test = |group: &[testwake_store::Miss]| {
            let sorted = |field: fn(&testwake_store::Miss) -> &String| {
                Vec::from_iter(group.iter().map(field).cloned().collect::<BTreeSet<_>>())
            };
            // With one miss that no change explains, no edge is enough.
            let changed = if group[0].unit.is_empty() { Vec::new() } else { sorted(|it| &it.unit) };
            MissedTest {
                id: group[0].test.clone(),
                changed,
                selections: sorted(|it| &it.selection),
            }
        };
        Ok(misses.chunk_by(|a, b| a.test == b.test).map(test).collect())
    }
}
