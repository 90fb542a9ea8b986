//! Saved selections: the latest few, each naming the page that explains it.

use testwake_graph::Digest;

use crate::pages::digest_at;
use crate::{Result, Store, Writer, rows};

const KEPT: u32 = 100;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SelectionRow {
    pub id: String,
    /// Seconds since 1970.
    pub time: i64,
    pub summary: Vec<u8>,
    pub digest: Digest,
}

/// Newest first.
pub(crate) fn all(connection: &rusqlite::Connection) -> rusqlite::Result<Vec<SelectionRow>> {
    let sql = "SELECT id, time, summary, digest FROM selections ORDER BY rowid DESC";
    rows(connection, sql, [], |row| {
        let (id, time, summary) = (row.get(0)?, row.get(1)?, row.get(2)?);
        Ok(SelectionRow { id, time, summary, digest: digest_at(row, 3)? })
    })
}

impl Store {
    /// Newest first.
    pub fn selections(&self) -> Result<Vec<SelectionRow>> {
        self.read(all)
    }

    /// The newest one's page and time.
    pub fn last_selection(&self) -> Result<Option<(Digest, i64)>> {
        let sql = "SELECT digest, time FROM selections ORDER BY rowid DESC LIMIT 1";
        Ok(self.read(|it| rows(it, sql, [], |row| Ok((digest_at(row, 0)?, row.get(1)?))))?.pop())
    }
}

impl Writer<'_> {
    /// Makes `row` the newest selection, whether or not it was saved before.
    pub fn save_selection(&self, row: &SelectionRow) -> rusqlite::Result<()> {
        let values = (&row.id, row.time, &row.summary, row.digest.0);
        self.execute("INSERT OR REPLACE INTO selections VALUES (?, ?, ?, ?)", values)?;
        let sql = "DELETE FROM selections WHERE rowid IN
                   (SELECT rowid FROM selections ORDER BY rowid DESC LIMIT -1 OFFSET ?)";
        self.execute(sql, [KEPT]).map(drop)
    }
}
