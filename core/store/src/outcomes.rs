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

/// Why a test must run whatever changed. It is the `failing` column, in which 0 is neither.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Due {
    /// It failed, and has not passed since.
    Failed = 1,
    /// A run that it was part of never ended soundly, and it has not passed since.
    Unsettled = 2,
}

impl Due {
    pub(crate) fn at(row: &rusqlite::Row<'_>, column: usize) -> rusqlite::Result<Option<Self>> {
        Ok(match row.get::<_, i64>(column)? {
            0 => None,
            2 => Some(Self::Unsettled),
            _ => Some(Self::Failed),
        })
    }
}

/// All that one run said of the test. It is part of the store's format. An entry that has neither
/// failed nor passed is of a run that began, and was not settled.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Entry {
    run: i64,
    failed: bool,
    passed: bool,
    /// Whether a later run that knew of the failure, or of the unsettled run, has passed.
    cleared: bool,
    seconds: f32,
}

impl Entry {
    fn has_result(&self) -> bool {
        self.failed || self.passed
    }

    fn due(&self) -> Option<Due> {
        match self {
            Self { cleared: true, .. } | Self { failed: false, passed: true, .. } => None,
            Self { failed: true, .. } => Some(Due::Failed),
            Self { failed: false, .. } => Some(Due::Unsettled),
        }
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
        let results = || self.0.iter().filter(|it| it.has_result());
        let count = results().count();
        let total: f64 = results().map(|it| f64::from(it.seconds)).sum();
        let mean = (total / count as f64 * 1e6).round() / 1e6;
        let failures = results().rev().fold(0, |bits, it| bits << 1 | u32::from(it.failed));
        History { mean_duration: (count > 0).then_some(mean), recent_failures: failures }
    }

    fn due(&self) -> Option<Due> {
        self.0.iter().filter_map(Entry::due).min()
    }

    /// The values of `failing` and `outcomes`.
    fn columns(&self) -> (u8, Vec<u8>) {
        let bytes = postcard::to_stdvec(&self.0).expect("outcomes are plain data");
        (self.due().map_or(0, |it| it as u8), bytes)
    }

    pub fn is_unsettled(&self) -> bool {
        self.0.iter().any(|it| it.due() == Some(Due::Unsettled))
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

    /// Forgets the oldest, but never the latest entry of each kind that keeps the test due.
    fn trim(&mut self) {
        self.0.sort_by_key(|it| std::cmp::Reverse(it.run));
        let standing = [Due::Failed, Due::Unsettled]
            .map(|due| self.0.iter().find(|it| it.due() == Some(due)).map(|it| it.run));
        while self.0.len() > KEPT {
            let oldest = self.0.iter().rposition(|it| !standing.contains(&Some(it.run)));
            self.0.remove(oldest.expect("at most two entries stand"));
        }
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
    /// Notes that `run` is about to run the test. The test is due until that run has an outcome
    /// for it or withdraws, so a run that dies leaves it due.
    pub fn begin_outcome(&self, platform: &str, id: &str, run: i64) -> rusqlite::Result<()> {
        let entry = Entry { run, failed: false, passed: false, cleared: false, seconds: 0.0 };
        self.change_outcomes(platform, id, 0, |outcomes| outcomes.join(entry))
    }

    /// Takes [`Self::begin_outcome`] back, for a test of which a sound run proved nothing.
    pub fn withdraw_outcome(&self, platform: &str, id: &str, run: i64) -> rusqlite::Result<()> {
        self.change_outcomes(platform, id, 0, |outcomes| {
            outcomes.0.retain(|it| it.run != run || it.has_result());
        })
    }

    /// Within one run a failure outranks a pass, and only a run that began after a failure's run
    /// clears it. A pass that clears an unsettled run also drops the passes from before its own
    /// run, since the unsettled one may have written some.
    pub fn add_outcome(&self, platform: &str, id: &str, new: Outcome) -> rusqlite::Result<()> {
        let Outcome { run, failed, seconds } = new;
        let mut was_unsettled = false;
        self.change_outcomes(platform, id, 0, |outcomes| {
            outcomes.join(Entry { run, failed, passed: !failed, cleared: false, seconds });
            for entry in &mut outcomes.0 {
                if failed && entry.run == run {
                    // It holds even if a run that began later has passed, without knowing of it.
                    entry.cleared = false;
                } else if !failed && entry.run < run && entry.due().is_some() {
                    was_unsettled |= !entry.failed;
                    entry.cleared = true;
                }
            }
        })?;
        if was_unsettled { self.drop_passes_before(platform, id, run) } else { Ok(()) }
    }

    /// Adds a test with another store's outcomes, unless it is here already. Returns whether it did.
    pub(crate) fn adopt_outcomes(
        &self,
        platform: &str,
        id: &str,
        other: &Outcomes,
        failures: u32,
        stamp: i64,
    ) -> rusqlite::Result<bool> {
        let sql = "INSERT OR IGNORE INTO tests (platform, id, failing, failures, outcomes, stamp)
                   VALUES (?, ?, ?, ?, ?, ?)";
        let (failing, bytes) = other.columns();
        let failures = failures.max(other.failures());
        Ok(self.execute(sql, (platform, id, failing, failures, bytes, stamp))? > 0)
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
        let (failing, bytes) = outcomes.columns();
        let sql = "UPDATE tests SET failing = ?, failures = ?, outcomes = ? WHERE platform = ? AND id = ?";
        self.execute(sql, (failing, failures, bytes, platform, id)).map(drop)
    }
}
