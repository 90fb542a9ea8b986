//! What audits have caught. Nothing prunes these but a user's request.

use crate::{Result, Store, Writer, rows};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Miss {
    pub test: String,
    /// Empty if nothing had changed.
    pub unit: String,
    pub selection: String,
}

impl Store {
    /// Sorted by test, unit and selection.
    pub fn misses(&self) -> Result<Vec<Miss>> {
        let sql = "SELECT test, unit, selection FROM misses ORDER BY test, unit, selection";
        let miss = |row: &rusqlite::Row<'_>| {
            Ok(Miss { test: row.get(0)?, unit: row.get(1)?, selection: row.get(2)? })
        };
        self.read(|connection| rows(connection, sql, [], miss))
    }
}

impl Writer<'_> {
    pub fn add_miss(&self, miss: &Miss) -> rusqlite::Result<()> {
        let values = (&miss.test, &miss.unit, &miss.selection);
        self.execute("INSERT OR IGNORE INTO misses VALUES (?, ?, ?)", values).map(drop)
    }

    pub fn forget_misses(&self) -> rusqlite::Result<()> {
        self.execute("DELETE FROM misses", []).map(drop)
    }
}
