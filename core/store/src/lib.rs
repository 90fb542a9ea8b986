//! The SQLite store. Internal to testwake: nothing here is a stable API.
//!
//! Bulk data (graph layers, snapshots, traces, saved selections) is immutable pages named by their
//! hash, so equal content is stored once. A few small tables name the pages that are in use, and
//! the rest are swept. Every change goes through [`Store::write`], which is one transaction.
//!
//! Damage to any part of the file is an error: `checksums` and `log` see to that.
//!
//! Of what a page means the store knows only [`traces`], whose numbers are its own. It decides
//! nothing about which tests run.

mod checksums;
mod error;
mod evidence;
mod log;
mod merge;
mod migrate;
mod misses;
mod open;
mod outcomes;
mod pages;
mod prune;
mod selections;
pub mod traces;

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::SystemTime;

use parking_lot::Mutex;
use rusqlite::{Connection, OptionalExtension, TransactionBehavior};

pub use error::StoreError;
pub use evidence::{Collection, Pass, TestRow};
pub use migrate::FORMAT;
pub use misses::Miss;
pub use outcomes::{Due, Outcome};
pub use prune::Pruned;
pub use selections::SelectionRow;

/// What a step of a [`Writer`] gives.
pub type WriteResult = rusqlite::Result<()>;
pub type Result<T> = std::result::Result<T, StoreError>;

pub struct Store {
    path: PathBuf,
    connection: Mutex<Connection>,
}

/// The store within a write transaction.
pub struct Writer<'a> {
    connection: &'a Connection,
}

impl Store {
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The size of the database and its log.
    pub fn bytes_on_disk(&self) -> u64 {
        let log = log::beside(&self.path);
        [&self.path, &log].iter().filter_map(|path| path.metadata().ok()).map(|it| it.len()).sum()
    }

    /// Applies all of `change` or none of it. `change` must not call back into the store.
    pub fn write<T>(&self, change: impl FnOnce(&Writer<'_>) -> rusqlite::Result<T>) -> Result<T> {
        let mut connection = self.connection.lock();
        // Taking the lock first lets the busy timeout work; upgrading a reader would fail at once.
        let attempt = || {
            let transaction =
                connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let writer = Writer { connection: &transaction };
            let value = change(&writer)?;
            writer.sweep_if_grown()?;
            transaction.commit()?;
            Ok(value)
        };
        let value = ({ attempt })().map_err(|error| StoreError::sqlite(&self.path, error))?;
        // Damage in the log's last commit looks like a write that was cut short, so one that
        // changes nothing comes last. If it fails, the change is stored all the same.
        let _ = connection.pragma_update(None, "application_id", migrate::APPLICATION_ID);
        Ok(value)
    }

    /// A small named value.
    pub fn setting(&self, name: &str) -> Result<Option<Vec<u8>>> {
        self.read(|connection| setting(connection, name))
    }

    fn read<T>(&self, query: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T> {
        query(&self.connection.lock()).map_err(|error| StoreError::sqlite(&self.path, error))
    }
}

impl Writer<'_> {
    pub fn set(&self, name: &str, value: &[u8]) -> rusqlite::Result<()> {
        self.execute("INSERT OR REPLACE INTO settings VALUES (?, ?, ?)", (name, value, stamp()))
            .map(drop)
    }

    fn execute(&self, sql: &str, values: impl rusqlite::Params) -> rusqlite::Result<usize> {
        self.connection.prepare_cached(sql)?.execute(values)
    }
}

/// The time, and never the same twice in one process.
fn stamp() -> i64 {
    static LAST: AtomicI64 = AtomicI64::new(0);
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_micros() as i64;
    LAST.fetch_max(now - 1, Ordering::Relaxed);
    LAST.fetch_add(1, Ordering::Relaxed) + 1
}

fn setting(connection: &Connection, name: &str) -> rusqlite::Result<Option<Vec<u8>>> {
    let mut query = connection.prepare_cached("SELECT value FROM settings WHERE name = ?")?;
    query.query_row([name], |row| row.get(0)).optional()
}

fn rows<T>(
    connection: &Connection,
    sql: &str,
    values: impl rusqlite::Params,
    read: impl FnMut(&rusqlite::Row<'_>) -> rusqlite::Result<T>,
) -> rusqlite::Result<Vec<T>> {
    connection.prepare_cached(sql)?.query_map(values, read)?.collect()
}
