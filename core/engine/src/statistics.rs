//! What the saved selections and the recorded runs add up to.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use testwake_model::{FallbackKind, REPLY_VERSION, Result};
use testwake_project::Project;

use crate::misses::{MissedTest, missed_tests};
use crate::saved::{self, SuiteSelection};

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

/// Reads only the store. Durations are those under the keys that `platforms` gives.
pub fn statistics(
    project: &Project,
    platforms: &dyn Fn() -> Result<Vec<String>>,
) -> Result<Statistics> {
    let mut stats = Statistics { version: REPLY_VERSION, ..Statistics::default() };
    if !project.has_store() {
        return Ok(stats);
    }
    let (durations, mut units) =
        (mean_durations(project, &platforms()?)?, BTreeMap::<String, usize>::new());
    let (rows, mut shares) = (project.store()?.selections()?, 0.0);
    for (done, row) in rows.iter().enumerate() {
        project.progress("reading selections", done, rows.len());
        let (mut known, mut skipped, mut kinds) = (0, 0, BTreeSet::new());
        for SuiteSelection { saved, .. } in saved::parts_of(project, row)? {
            let graph = saved.graph(project)?;
            let (tests, chosen) = (graph.tests()?, saved.affected(&graph)?);
            let runs = |id: &str| chosen.contains_key(id) && !saved::lists(&saved.capped, id);
            // Each shard saves a selection of its own, of which it stands for a part.
            let part = 1.0 / f64::from(saved.shard.map_or(1, |shard| shard.count()));
            for (id, declared) in tests.iter().filter(|(id, _)| !runs(id)) {
                stats.seconds_saved +=
                    part * durations.get(*id).copied().or(*declared).unwrap_or_default();
                skipped += 1;
            }
            known += tests.len();
            kinds.extend(saved.fallbacks.iter().map(|fallback| fallback.kind));
            for unit in chosen.into_values().flatten() {
                *units.entry(unit.to_owned()).or_default() += 1;
            }
        }
        shares += 1.0 - f64::from(skipped) / known.max(1) as f64;
        kinds.into_iter().for_each(|kind| *stats.fallbacks.entry(kind).or_default() += 1);
    }
    stats.selections = rows.len();
    stats.share_selected = shares / rows.len().max(1) as f64;
    stats.units = units.into_iter().map(|(id, tests)| WideUnit { id, tests }).collect();
    stats.units.sort_by_key(|unit| Reverse(unit.tests));
    stats.units.truncate(WIDEST_UNITS);
    stats.misses = missed_tests(project)?;
    stats.flaky = flaky_tests(project)?;
    Ok(stats)
}

pub(crate) fn mean_durations(
    project: &Project,
    platforms: &[String],
) -> Result<FxHashMap<String, f64>> {
    let mut durations = FxHashMap::default();
    for platform in platforms {
        let rows = project.store()?.tests(platform)?.into_iter();
        durations.extend(rows.filter_map(|row| Some((row.id, row.history.mean_duration?))));
    }
    Ok(durations)
}

pub(crate) fn flaky_tests(project: &Project) -> Result<Vec<FlakyTest>> {
    let flaky = project.store()?.flaky()?;
    let sum = |group: &[(String, usize)]| FlakyTest {
        id: group[0].0.clone(),
        runs: group.iter().map(|it| it.1).sum(),
    };
    Ok(flaky.chunk_by(|a, b| a.0 == b.0).map(sum).collect())
}
