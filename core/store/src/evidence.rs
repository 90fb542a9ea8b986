//! What runs have shown: each test's outcomes and passes, and each test file's collection.

use rusqlite::OptionalExtension;
use serde::Serialize;
use testwake_graph::{Digest, History};

use crate::outcomes::{Due, Outcomes};
use crate::pages::digest_at;
use crate::{Result, Store, Writer, rows, stamp};

const EARLIER_PASSES_KEPT: u32 = 3;

/// Something succeeded on `snapshot`, having used the units in `trace`. `shared` holds what the
/// same run saw of work that was done once for many tests.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Pass {
    pub snapshot: Digest,
    pub trace: Digest,
    pub shared: Digest,
}

#[derive(Clone, Debug, PartialEq)]
pub struct TestRow {
    pub id: String,
    /// Why it must run whatever changed, if it must.
    pub due: Option<Due>,
    pub history: History,
    pub pass: Option<Pass>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Collection {
    pub file: String,
    pub filter: String,
    pub pass: Pass,
    /// A page of test ids.
    pub members: Digest,
}

pub(crate) fn pass_at(row: &rusqlite::Row<'_>, first: usize) -> rusqlite::Result<Pass> {
    let (snapshot, trace) = (digest_at(row, first)?, digest_at(row, first + 1)?);
    Ok(Pass { snapshot, trace, shared: digest_at(row, first + 2)? })
}

impl Store {
    /// Sorted by id.
    pub fn tests(&self, platform: &str) -> Result<Vec<TestRow>> {
        let sql = "SELECT id, failing, outcomes, snapshot NOT NULL, snapshot, trace, shared
                   FROM tests WHERE platform = ? ORDER BY id";
        self.read(|connection| {
            rows(connection, sql, [platform], |row| {
                let pass = if row.get(3)? { Some(pass_at(row, 4)?) } else { None };
                let history = Outcomes::at(row, 2)?.history();
                Ok(TestRow { id: row.get(0)?, due: Due::at(row, 1)?, history, pass })
            })
        })
    }

    pub fn has_tests(&self, platform: &str) -> Result<bool> {
        let sql = "SELECT 1 FROM tests WHERE platform = ?";
        self.read(|connection| connection.prepare_cached(sql)?.exists([platform]))
    }

    /// The tests that are due whatever changed, sorted. It reads no others.
    pub fn due(&self, platform: &str) -> Result<Vec<(String, Due)>> {
        let sql = "SELECT id, failing FROM tests INDEXED BY failing_tests
                   WHERE platform = ? AND failing ORDER BY id";
        let read =
            |row: &rusqlite::Row<'_>| Ok((row.get(0)?, Due::at(row, 1)?.unwrap_or(Due::Failed)));
        self.read(|connection| rows(connection, sql, [platform], read))
    }

    pub fn history(&self, platform: &str, id: &str) -> Result<History> {
        let sql = "SELECT outcomes FROM tests WHERE platform = ? AND id = ?";
        let found = self.read(|it| rows(it, sql, (platform, id), |row| Outcomes::at(row, 0)))?;
        Ok(found.first().map(Outcomes::history).unwrap_or_default())
    }

    /// The snapshots that latest passes and collections stand on.
    pub fn snapshots(&self, platform: &str) -> Result<Vec<Digest>> {
        let sql = "SELECT snapshot FROM tests WHERE platform = ?1 AND snapshot NOT NULL
                   UNION SELECT snapshot FROM collections WHERE platform = ?1";
        self.read(|connection| rows(connection, sql, [platform], |row| digest_at(row, 0)))
    }

    /// The passes before the latest one, newest first for each test.
    pub fn earlier_passes(&self, platform: &str) -> Result<Vec<(String, Pass)>> {
        let sql = "SELECT id, snapshot, trace, shared FROM earlier_passes WHERE platform = ?
                   ORDER BY id, stamp DESC, snapshot DESC";
        self.read(|it| rows(it, sql, [platform], |row| Ok((row.get(0)?, pass_at(row, 1)?))))
    }

    /// Sorted by file and filter.
    pub fn collections(&self, platform: &str) -> Result<Vec<Collection>> {
        let sql = "SELECT file, filter, snapshot, trace, shared, members FROM collections
                   WHERE platform = ? ORDER BY file, filter";
        self.read(|connection| {
            rows(connection, sql, [platform], |row| {
                let (file, filter) = (row.get(0)?, row.get(1)?);
                Ok(Collection { file, filter, pass: pass_at(row, 2)?, members: digest_at(row, 5)? })
            })
        })
    }

    /// Every interned unit id, at the index of its number.
    pub fn names(&self) -> Result<Vec<String>> {
        let mut names = Vec::new();
        self.read(|connection| {
            rows(connection, "SELECT number, name FROM names ORDER BY number", [], |row| {
                names.resize(row.get::<_, u32>(0)? as usize, String::new());
                row.get(1).map(|name| names.push(name))
            })
        })?;
        Ok(names)
    }
}

impl Writer<'_> {
    pub fn intern(&self, name: &str) -> rusqlite::Result<u32> {
        let mut query =
            self.connection.prepare_cached("SELECT number FROM names WHERE name = ?")?;
        if let Some(number) = query.query_row([name], |row| row.get(0)).optional()? {
            return Ok(number);
        }
        self.execute("INSERT INTO names (name) VALUES (?)", [name])?;
        Ok(self.connection.last_insert_rowid() as u32)
    }

    /// Makes a test known, with no outcome and no pass.
    pub fn add_test(&self, platform: &str, id: &str) -> rusqlite::Result<()> {
        let sql = "INSERT OR IGNORE INTO tests (platform, id, stamp) VALUES (?, ?, ?)";
        self.execute(sql, (platform, id, stamp())).map(drop)
    }

    pub fn drop_test(&self, platform: &str, id: &str) -> rusqlite::Result<()> {
        self.execute("DELETE FROM tests WHERE platform = ? AND id = ?", (platform, id)).map(drop)
    }

    /// Makes `pass` the test's latest, and keeps the last few on other snapshots.
    pub fn add_pass(&self, platform: &str, id: &str, pass: Pass) -> rusqlite::Result<()> {
        self.set_latest_pass(platform, id, pass, stamp())
    }

    pub(crate) fn set_latest_pass(
        &self,
        platform: &str,
        id: &str,
        pass: Pass,
        stamp: i64,
    ) -> rusqlite::Result<()> {
        let retire = "INSERT OR REPLACE INTO earlier_passes
                      SELECT platform, id, snapshot, trace, shared, stamp FROM tests
                      WHERE platform = ?1 AND id = ?2 AND snapshot != ?3";
        if self.execute(retire, (platform, id, pass.snapshot.0))? > 0 {
            let trim = "DELETE FROM earlier_passes WHERE platform = ?1 AND id = ?2
                        AND snapshot NOT IN (SELECT snapshot FROM earlier_passes
                            WHERE platform = ?1 AND id = ?2 AND snapshot != ?3
                            ORDER BY stamp DESC, snapshot DESC LIMIT ?4)";
            self.execute(trim, (platform, id, pass.snapshot.0, EARLIER_PASSES_KEPT))?;
        }
        let sql = "UPDATE tests SET snapshot = ?, trace = ?, shared = ?, stamp = ?
                   WHERE platform = ? AND id = ?";
        self.execute(sql, (pass.snapshot.0, pass.trace.0, pass.shared.0, stamp, platform, id))
            .map(drop)
    }

    /// Leaves the test with no pass.
    pub fn drop_passes(&self, platform: &str, id: &str) -> rusqlite::Result<()> {
        self.drop_passes_before(platform, id, i64::MAX)
    }

    /// Drops the earlier passes, and the latest one unless it was written at `time` or later.
    pub(crate) fn drop_passes_before(
        &self,
        platform: &str,
        id: &str,
        time: i64,
    ) -> rusqlite::Result<()> {
        self.execute("DELETE FROM earlier_passes WHERE platform = ? AND id = ?", (platform, id))?;
        let sql = "UPDATE tests SET snapshot = NULL, trace = NULL, shared = NULL
                   WHERE platform = ? AND id = ? AND snapshot NOT NULL AND stamp < ?";
        self.execute(sql, (platform, id, time)).map(drop)
    }

    /// Moves the latest pass to snapshot `to`, unless another run has replaced it meanwhile.
    pub fn move_pass(
        &self,
        platform: &str,
        id: &str,
        old: Pass,
        to: Digest,
    ) -> rusqlite::Result<()> {
        let sql = "UPDATE tests SET snapshot = ?, stamp = ?
                   WHERE platform = ? AND id = ? AND snapshot = ? AND trace = ? AND shared = ?";
        let values = (to.0, stamp(), platform, id, old.snapshot.0, old.trace.0, old.shared.0);
        self.execute(sql, values).map(drop)
    }

    pub fn set_collection(&self, platform: &str, it: &Collection) -> rusqlite::Result<()> {
        self.set_collection_at(platform, it, stamp())
    }

    pub(crate) fn set_collection_at(
        &self,
        platform: &str,
        it: &Collection,
        stamp: i64,
    ) -> rusqlite::Result<()> {
        let sql = "INSERT OR REPLACE INTO collections VALUES (?, ?, ?, ?, ?, ?, ?, ?)";
        let Pass { snapshot, trace, shared } = it.pass;
        let values =
            (platform, &it.file, &it.filter, snapshot.0, trace.0, shared.0, it.members.0, stamp);
        self.execute(sql, values).map(drop)
    }

    pub fn drop_collection(
        &self,
        platform: &str,
        file: &str,
        filter: &str,
    ) -> rusqlite::Result<()> {
        let sql = "DELETE FROM collections WHERE platform = ? AND file = ? AND filter = ?";
        self.execute(sql, (platform, file, filter)).map(drop)
    }
}
