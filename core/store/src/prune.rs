//! Drops evidence that nobody has used for a long time, and the names that no trace holds.

use std::time::Duration;

use rustc_hash::FxHashSet;

use crate::pages::{digest_at, load};
use crate::traces::{shared_edges, trace_units};
use crate::{Result, Store, Writer, rows, stamp};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Pruned {
    pub platforms: Vec<String>,
    pub passes: usize,
    pub selections: usize,
}

impl Store {
    /// Gives the space of the log back to the file system, unless another process is reading it.
    pub fn shrink(&self) -> Result<()> {
        self.read(|it| rows(it, "PRAGMA wal_checkpoint(TRUNCATE)", [], |_| Ok(())).map(drop))
    }
}

impl Writer<'_> {
    /// Drops earlier passes, saved selections and whole platforms that are older than `age`. The
    /// platform that was used last stays, and so does any failure that still stands.
    pub fn prune(&self, age: Duration) -> rusqlite::Result<Pruned> {
        let limit = stamp().saturating_sub(i64::try_from(age.as_micros()).unwrap_or(i64::MAX));
        let sql =
            "SELECT platform, max(stamp) AS last FROM tests GROUP BY platform ORDER BY last DESC";
        let used: Vec<(String, i64)> = rows(self.connection, sql, [], |row| row.try_into())?;
        let mut pruned = Pruned::default();
        for (platform, _) in used.into_iter().skip(1).filter(|it| it.1 < limit) {
            let tests =
                self.execute("DELETE FROM tests WHERE platform = ? AND NOT failing", [&platform])?;
            self.execute("DELETE FROM collections WHERE platform = ?", [&platform])?;
            pruned.platforms.extend((tests > 0).then_some(platform));
        }
        pruned.passes = self.execute("DELETE FROM earlier_passes WHERE stamp < ?", [limit])?;
        let sql = "DELETE FROM selections WHERE time <= ? AND rowid < (SELECT max(rowid) FROM selections)";
        pruned.selections = self.execute(sql, [limit / 1_000_000])?;
        self.drop_unused_names()?;
        self.sweep()?;
        Ok(pruned)
    }

    pub(crate) fn drop_unused_names(&self) -> rusqlite::Result<()> {
        let mut used = FxHashSet::default();
        for column in ["trace", "shared"] {
            let sql = format!(
                "SELECT {column} FROM tests WHERE snapshot NOT NULL
                 UNION SELECT {column} FROM earlier_passes UNION SELECT {column} FROM collections"
            );
            for digest in rows(self.connection, &sql, [], |row| digest_at(row, 0))? {
                let bytes = load(self.connection, digest)?;
                let numbers = match column {
                    "trace" => trace_units(&bytes),
                    _ => shared_edges(&bytes)
                        .map(|edges| edges.into_iter().flat_map(<[u32; 2]>::from).collect()),
                };
                used.extend(numbers.ok_or(rusqlite::Error::QueryReturnedNoRows)?);
            }
        }
        for number in
            rows(self.connection, "SELECT number FROM names", [], |row| row.get::<_, u32>(0))?
        {
            if !used.contains(&number) {
                self.execute("DELETE FROM names WHERE number = ?", [number])?;
            }
        }
        Ok(())
    }
}
