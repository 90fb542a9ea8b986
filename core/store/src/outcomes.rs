//! A test's latest outcomes. Joining two lists is commutative, associative and idempotent.

use serde::{Deserialize, Serialize};
use testwake_graph::History;

use crate::{Result, Store, Writer, rows};

const KEPT: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Outcome {
    /// Microseconds since 1970 at the run's start, which orders runs and tells them apart.
    pub run: i64,
    pub failed: bool,
    pub seconds: f32,
}

/// All that one run said of the test. It is part of the store's format.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Entry {
    run: i64,
    failed: bool,
    passed: bool,
    /// Whether a later run that knew of the failure has passed.
    cleared: bool,
    seconds: f32,
}

impl Entry {
    fn is_open(&self) -> bool {
        self.failed && !self.cleared
    }
}

/// Newest first.
#[derive(Clone, Debug, Default)]
pub(crate) struct Outcomes(Vec<Entry>);

impl Outcomes {
    /// The `failing` column holds a failure too, so a list that cannot be read loses only history.
    pub fn at(row: &rusqlite::Row<'_>, column: usize) -> rusqlite::Result<Self> {
        Ok(Self(postcard::from_bytes(row.get_ref(column)?.as_blob()?).unwrap_or_default()))
    }

    pub fn history(&self) -> History {
        let total: f64 = self.0.iter().map(|it| f64::from(it.seconds)).sum();
        let mean = (total / self.0.len() as f64 * 1e6).round() / 1e6;
        let failures = self.0.iter().rev().fold(0, |bits, it| bits << 1 | u32::from(it.failed));
        History { mean_duration: (!self.0.is_empty()).then_some(mean), recent_failures: failures }
    }

    fn failures(&self) -> u32 {
        self.0.iter().filter(|it| it.failed).count() as u32
    }

    fn join(&mut self, new: Entry) {
        let Some(old) = self.0.iter_mut().find(|it| it.run == new.run) else {
            return self.0.push(new);
        };
        old.failed |= new.failed;
        old.passed |= new.passed;
        old.cleared |= new.cleared;
        old.seconds = old.seconds.max(new.seconds);
    }

    /// Forgets the oldest, but never the last failure that still stands.
    fn trim(&mut self) {
        self.0.sort_by_key(|it| std::cmp::Reverse(it.run));
        let open = self.0.iter().position(Entry::is_open).filter(|&at| at >= KEPT);
        if let Some(at) = open {
            self.0.swap(KEPT - 1, at);
        }
        self.0.truncate(KEPT);
    }
}

impl Store {
    /// The tests that both passed and failed within a recent run, each with how many such runs.
    pub fn flaky(&self) -> Result<Vec<(String, usize)>> {
        let sql = "SELECT id, outcomes FROM tests WHERE failures > 0 ORDER BY id";
        let count = |it: Outcomes| it.0.iter().filter(|it| it.failed && it.passed).count();
        let mut tests = self
            .read(|it| rows(it, sql, [], |row| Ok((row.get(0)?, count(Outcomes::at(row, 1)?)))))?;
        tests.retain(|it| it.1 > 0);
        Ok(tests)
    }
}

impl Writer<'_> {
    /// Within one run a failure outranks a pass, and only a run that began after a failure's run
    /// clears it.
    pub fn add_outcome(&self, platform: &str, id: &str, new: Outcome) -> rusqlite::Result<()> {
        let Outcome { run, failed, seconds } = new;
        self.change_outcomes(platform, id, 0, |outcomes| {
            outcomes.join(Entry { run, failed, passed: !failed, cleared: false, seconds });
            if failed {
                // It holds even if a run that began later has passed, without knowing of it.
                outcomes.0.iter_mut().filter(|it| it.run == run).for_each(|it| it.cleared = false);
            } else {
                outcomes
                    .0
                    .iter_mut()
                    .filter(|it| it.run < run)
                    .for_each(|it| it.cleared = it.failed);
            }
        })
    }

    /// Joins another store's outcomes, of which `failures` in all were failures.
    pub(crate) fn join_outcomes(
        &self,
        platform: &str,
        id: &str,
        other: &Outcomes,
        failures: u32,
    ) -> rusqlite::Result<()> {
        self.change_outcomes(platform, id, failures - other.failures().min(failures), |outcomes| {
            other.0.iter().for_each(|&it| outcomes.join(it));
        })
    }

    /// `forgotten` is a number of failures that no list holds any more.
    fn change_outcomes(
        &self,
        platform: &str,
        id: &str,
        forgotten: u32,
        change: impl FnOnce(&mut Outcomes),
    ) -> rusqlite::Result<()> {
        self.add_test(platform, id)?;
        let sql = "SELECT failures, outcomes FROM tests WHERE platform = ? AND id = ?";
        let mut query = self.connection.prepare_cached(sql)?;
        let (failures, mut outcomes): (u32, _) =
            query.query_row((platform, id), |it| Ok((it.get(0)?, Outcomes::at(it, 1)?)))?;
        let forgotten = forgotten.max(failures.saturating_sub(outcomes.failures()));
        change(&mut outcomes);
        let failures = forgotten + outcomes.failures();
        outcomes.trim();
        let bytes = postcard::to_stdvec(&outcomes.0).expect("outcomes are plain data");
        let sql = "UPDATE tests SET failing = ?, failures = ?, outcomes = ? WHERE platform = ? AND id = ?";
        self.execute(sql, (outcomes.0.iter().any(Entry::is_open), failures, bytes, platform, id))
            .map(drop)
    }
}
