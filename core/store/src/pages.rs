//! Pages, the heads that name them, and the sweep that drops those that nothing names.

use rusqlite::{Connection, OptionalExtension};
use rustc_hash::FxHashSet;
use testwake_graph::{Digest, Page, PageError, PageSource};

use crate::{Result, Store, Writer, rows, setting, stamp};

/// A sweep runs once the store has grown by a quarter and by this much since the last one.
const SWEEP_SLACK: u64 = 1 << 20;

/// The graphs that only old selections pin may take this much; beyond it the oldest go.
const SELECTION_BYTES: u64 = 256 << 20;

const ROOTS: &str = "
    SELECT digest FROM heads
    UNION SELECT snapshot FROM tests WHERE snapshot NOT NULL
    UNION SELECT trace FROM tests WHERE trace NOT NULL
    UNION SELECT shared FROM tests WHERE shared NOT NULL
    UNION SELECT snapshot FROM earlier_passes
    UNION SELECT trace FROM earlier_passes
    UNION SELECT shared FROM earlier_passes
    UNION SELECT snapshot FROM collections
    UNION SELECT trace FROM collections
    UNION SELECT shared FROM collections
    UNION SELECT members FROM collections";

pub(crate) fn digest_at(row: &rusqlite::Row<'_>, column: usize) -> rusqlite::Result<Digest> {
    row.get(column).map(Digest)
}

impl PageSource for Store {
    fn load(&self, digest: Digest) -> std::result::Result<Vec<u8>, PageError> {
        let found = self.read(|connection| load(connection, digest).optional());
        found.map_err(|error| PageError(error.to_string()))?.ok_or_else(PageError::damaged)
    }
}

/// A page that does not match its hash is as good as missing. It may have been damaged before its
/// store had checksums.
pub(crate) fn load(connection: &Connection, digest: Digest) -> rusqlite::Result<Vec<u8>> {
    let mut query = connection.prepare_cached("SELECT bytes FROM pages WHERE digest = ?")?;
    let bytes: Vec<u8> = query.query_row([digest.0], |row| row.get(0))?;
    if Digest::of(&bytes) == digest { Ok(bytes) } else { Err(rusqlite::Error::QueryReturnedNoRows) }
}

impl Store {
    pub fn head(&self, name: &str) -> Result<Option<Digest>> {
        self.read(|connection| {
            let mut query = connection.prepare_cached("SELECT digest FROM heads WHERE name = ?")?;
            query.query_row([name], |row| digest_at(row, 0)).optional()
        })
    }

    /// Of the heads whose names start with `prefix`, the one that was set last.
    pub fn last_head(&self, prefix: &str) -> Result<Option<Digest>> {
        let sql = "SELECT digest FROM heads WHERE substr(name, 1, length(?1)) = ?1
                   ORDER BY rowid DESC LIMIT 1";
        Ok(self.read(|connection| rows(connection, sql, [prefix], |row| digest_at(row, 0)))?.pop())
    }

    /// The heads whose names start with `prefix`, the last set first.
    pub fn heads(&self, prefix: &str) -> Result<Vec<Digest>> {
        let sql =
            "SELECT digest FROM heads WHERE substr(name, 1, length(?1)) = ?1 ORDER BY rowid DESC";
        self.read(|connection| rows(connection, sql, [prefix], |row| digest_at(row, 0)))
    }

    /// How many sweeps there have been. A reader that misses a page while this rises has only
    /// lost a race, and can start again.
    pub fn sweeps(&self) -> Result<u64> {
        self.read(|connection| number(connection, "sweeps"))
    }
}

impl Writer<'_> {
    /// Stores the pages that are new. Children must be stored already or come earlier.
    pub fn put<'p>(&self, pages: impl IntoIterator<Item = &'p Page>) -> rusqlite::Result<()> {
        let mut present = self.connection.prepare_cached("SELECT 1 FROM pages WHERE digest = ?")?;
        for page in pages {
            if present.exists([page.digest.0])? {
                continue;
            }
            for child in &page.children {
                present.query_row([child.0], |_| Ok(()))?;
            }
            let children: Vec<u8> = page.children.iter().flat_map(|child| child.0).collect();
            let values = (page.digest.0, children, &page.bytes);
            self.execute("INSERT INTO pages VALUES (?, ?, ?)", values)?;
        }
        Ok(())
    }

    pub fn set_head(&self, name: &str, digest: Digest) -> rusqlite::Result<()> {
        self.execute("INSERT OR REPLACE INTO heads VALUES (?, ?, ?)", (name, digest.0, stamp()))
            .map(drop)
    }

    /// Drops the heads whose names start with `prefix`, but for the `keep` that were set last.
    pub fn drop_heads(&self, prefix: &str, keep: u32) -> rusqlite::Result<()> {
        let sql = "DELETE FROM heads WHERE rowid IN (SELECT rowid FROM heads
                   WHERE substr(name, 1, length(?1)) = ?1 ORDER BY rowid DESC LIMIT -1 OFFSET ?2)";
        self.execute(sql, (prefix, keep)).map(drop)
    }

    pub(crate) fn sweep_if_grown(&self) -> rusqlite::Result<()> {
        let swept = number(self.connection, "swept bytes")?;
        if self.bytes_in_use()? > swept + swept / 4 + SWEEP_SLACK { self.sweep() } else { Ok(()) }
    }

    /// Drops every page that no row leads to.
    pub fn sweep(&self) -> rusqlite::Result<()> {
        let mut live = FxHashSet::default();
        self.mark(rows(self.connection, ROOTS, [], |row| digest_at(row, 0))?, &mut live)?;
        let sql = "SELECT rowid, digest FROM selections ORDER BY rowid DESC";
        let mut pinned = 0;
        for (rowid, digest) in
            rows(self.connection, sql, [], |row| Ok((row.get::<_, i64>(0)?, digest_at(row, 1)?)))?
        {
            pinned += self.mark(vec![digest], &mut live)?;
            if pinned > SELECTION_BYTES {
                self.execute("DELETE FROM selections WHERE rowid < ?", [rowid])?;
                break;
            }
        }
        let all = rows(self.connection, "SELECT digest FROM pages", [], |row| digest_at(row, 0))?;
        for dead in all.iter().filter(|digest| !live.contains(digest)) {
            self.execute("DELETE FROM pages WHERE digest = ?", [dead.0])?;
        }
        // Each step of this pragma gives one page back to the file system.
        rows(self.connection, "PRAGMA incremental_vacuum", [], |_| Ok(()))?;
        self.set("sweeps", &(number(self.connection, "sweeps")? + 1).to_le_bytes())?;
        self.set("swept bytes", &self.bytes_in_use()?.to_le_bytes())
    }

    /// Adds all that `stack` leads to, and returns the size of what was not yet in `live`.
    fn mark(&self, mut stack: Vec<Digest>, live: &mut FxHashSet<Digest>) -> rusqlite::Result<u64> {
        let sql = "SELECT children, length(bytes) FROM pages WHERE digest = ?";
        let mut query = self.connection.prepare_cached(sql)?;
        let mut total = 0;
        while let Some(digest) = stack.pop() {
            if !live.insert(digest) {
                continue;
            }
            let found: Option<(Vec<u8>, u32)> =
                query.query_row([digest.0], |row| row.try_into()).optional()?;
            let (children, length) = found.unwrap_or_default();
            total += u64::from(length);
            stack.extend(children.as_chunks().0.iter().copied().map(Digest));
        }
        Ok(total)
    }

    fn bytes_in_use(&self) -> rusqlite::Result<u64> {
        let pragma =
            |name| self.connection.pragma_query_value(None, name, |row| row.get::<_, u32>(0));
        let pages = pragma("page_count")? - pragma("freelist_count")?;
        Ok(u64::from(pages) * u64::from(pragma("page_size")?))
    }
}

fn number(connection: &Connection, name: &str) -> rusqlite::Result<u64> {
    let bytes = setting(connection, name)?.and_then(|bytes| bytes.try_into().ok());
    Ok(bytes.map_or(0, u64::from_le_bytes))
}
