//! Opens a store, and tells why a file is not one that can be used.

use std::fs;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use rusqlite::Connection;
use rusqlite::config::DbConfig;

use crate::checksums::{self, Reads};
use crate::migrate::{PATIENCE, format};
use crate::{FORMAT, Result, Store, StoreError, log, migrate};

const FILE: &str = "store.sqlite";

impl Store {
    /// Where the store of this folder is.
    pub fn file(folder: &Path) -> PathBuf {
        folder.join(FILE)
    }

    pub fn exists(folder: &Path) -> bool {
        Self::file(folder).exists()
    }

    /// Copies the store in `file`, with its log, into the empty `folder` and opens the copy.
    pub fn open_copy(file: &Path, folder: &Path) -> Result<Self> {
        for suffix in ["", "-wal"] {
            let [from, to] = [file, &Self::file(folder)].map(|it| {
                let mut name = it.as_os_str().to_owned();
                name.push(suffix);
                PathBuf::from(name)
            });
            // Not `fs::copy`, which would keep a read-only file so.
            let copied = fs::File::open(&from)
                .and_then(|mut it| std::io::copy(&mut it, &mut fs::File::create(to)?));
            match copied {
                Ok(0) if suffix.is_empty() => {
                    return Err(StoreError::new(file, "the file is empty"));
                }
                Err(error) if suffix.is_empty() || from.exists() => {
                    return Err(StoreError::new(&from, error));
                }
                _ => {}
            }
        }
        Self::open(folder)
    }

    /// Opens the store in `folder`, creating both if need be. A file that is not a store of a
    /// known format is left as it is.
    pub fn open(folder: &Path) -> Result<Self> {
        let path = folder.join(FILE);
        if !folder.join(".gitignore").exists() {
            fs::create_dir_all(folder)
                .and_then(|()| fs::write(folder.join(".gitignore"), "*\n"))
                .map_err(|error| StoreError::new(folder, error))?;
        }
        // SQLite would take a file of one byte for an empty database, and write over it.
        if length(&path) == 1 {
            return Err(StoreError::new(&path, "not a testwake store; move it aside"));
        }
        // SQLite discards a log whose database was moved aside.
        if length(&path) > 0 && log::is_damaged(&log::beside(&path)) {
            return Err(StoreError::damaged(&path, "its log does not match its checksums"));
        }
        let failed = |error| StoreError::sqlite(&path, error);
        let connection = match connect(&path, Reads::Checked) {
            Ok((connection, Some(FORMAT))) => connection,
            // Only the current format must have checksums, so it takes a look without them to tell
            // damage from another format.
            other => {
                drop(other);
                bring_up_to_date(&path)?;
                connect(&path, Reads::Checked).map_err(failed)?.0
            }
        };
        Ok(Self { path, connection: Mutex::new(connection) })
    }

    /// An empty store that touches no file, and ends with this value.
    pub fn in_memory() -> Result<Self> {
        let path = PathBuf::from(":memory:");
        let create = || {
            let mut connection = Connection::open_in_memory()?;
            connection
                .execute_batch("PRAGMA temp_store = MEMORY; PRAGMA auto_vacuum = INCREMENTAL")?;
            configure(&connection)?;
            migrate::tables(&mut connection).map(|()| Mutex::new(connection))
        };
        let connection = create().map_err(|error| StoreError::sqlite(&path, error))?;
        Ok(Self { path, connection })
    }
}

fn bring_up_to_date(path: &Path) -> Result<()> {
    let failed = |error| StoreError::sqlite(path, error);
    let has_log = length(&log::beside(path)) > 0;
    let (mut connection, format) = connect(path, Reads::Unchecked).map_err(failed)?;
    let refusal = match format {
        Some(FORMAT) => return Ok(()),
        Some(older) if older < FORMAT => {
            return migrate::file(&mut connection, older == 0).map_err(failed);
        }
        Some(newer) => StoreError::newer(path, newer),
        None => StoreError::new(path, "not a testwake store; move it aside"),
    };
    // Closing would otherwise copy the log into a file that is to be left as it is.
    connection
        .set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, has_log)
        .map_err(failed)?;
    Err(refusal)
}

fn length(file: &Path) -> u64 {
    file.metadata().map_or(0, |metadata| metadata.len())
}

/// A connection, and the [`format`] that it finds.
fn connect(path: &Path, reads: Reads) -> rusqlite::Result<(Connection, Option<u32>)> {
    let connection = checksums::open(path, reads)?;
    configure(&connection)?;
    let format = format(&connection)?;
    Ok((connection, format))
}

fn configure(connection: &Connection) -> rusqlite::Result<()> {
    connection.busy_timeout(PATIENCE)?;
    connection.set_prepared_statement_cache_capacity(48);
    // Under WAL, NORMAL can lose the last commits in a power cut but never half of one, and a
    // lost commit only makes more tests run.
    connection.execute_batch(
        "PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON; PRAGMA secure_delete = FAST;
         PRAGMA journal_size_limit = 4194304",
    )
}
