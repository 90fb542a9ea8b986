//! Opens a store, and brings its schema up to date.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rusqlite::{Connection, ErrorCode, TransactionBehavior};

use crate::{Result, Store, StoreError};

/// Step N takes a store from format N to format N + 1. A released step never changes.
const MIGRATIONS: [&str; 1] = [include_str!("schema.sql")];

/// The format that this version writes.
pub const FORMAT: u32 = MIGRATIONS.len() as u32;

/// "twak", in the database's header.
const APPLICATION_ID: u32 = 0x7477_616b;
const FILE: &str = "store.sqlite";
const PATIENCE: Duration = Duration::from_secs(60);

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
        if path.metadata().is_ok_and(|it| it.len() == 1) {
            return Err(StoreError::new(&path, "not a testwake store; move it aside"));
        }
        Self::prepare(Connection::open(&path), path)
    }

    /// An empty store that touches no file, and ends with this value.
    pub fn in_memory() -> Result<Self> {
        let connection = Connection::open_in_memory()
            .and_then(|it| it.execute_batch("PRAGMA temp_store = MEMORY").map(|()| it));
        Self::prepare(connection, ":memory:".into())
    }

    fn prepare(opened: rusqlite::Result<Connection>, path: PathBuf) -> Result<Self> {
        let failed = |error| StoreError::sqlite(&path, error);
        let mut connection = opened.map_err(failed)?;
        connection.busy_timeout(PATIENCE).map_err(failed)?;
        connection.set_prepared_statement_cache_capacity(48);
        match format(&connection).map_err(failed)? {
            None => return Err(StoreError::new(&path, "not a testwake store; move it aside")),
            Some(format) if format > FORMAT => return Err(StoreError::newer(&path, format)),
            Some(FORMAT) => {}
            Some(_) => migrate(&mut connection).map_err(failed)?,
        }
        // Under WAL, NORMAL can lose the last commits in a power cut but never half of one, and a
        // lost commit only makes more tests run.
        connection
            .execute_batch(
                "PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON;
                 PRAGMA journal_size_limit = 4194304",
            )
            .map_err(failed)?;
        Ok(Self { path, connection: Mutex::new(connection) })
    }
}

/// 0 for an empty database; `None` for another program's.
fn format(connection: &Connection) -> rusqlite::Result<Option<u32>> {
    let sql = "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
               FROM pragma_application_id, pragma_user_version";
    let (application, format, objects): (i64, i64, i64) =
        connection.query_row(sql, [], |row| row.try_into())?;
    let ours =
        application == i64::from(APPLICATION_ID) || (application, format, objects) == (0, 0, 0);
    Ok(u32::try_from(format).ok().filter(|_| ours))
}

fn migrate(connection: &mut Connection) -> rusqlite::Result<()> {
    // Switching to WAL needs the file to itself, and SQLite does not always wait for that.
    let deadline = Instant::now() + PATIENCE;
    while let Err(error) =
        connection.execute_batch("PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL")
    {
        if error.sqlite_error_code() != Some(ErrorCode::DatabaseBusy) || Instant::now() > deadline {
            return Err(error);
        }
        std::thread::sleep(Duration::from_millis(5));
    }
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    // Another process may have got here first.
    let done = format(&transaction)?.unwrap_or(FORMAT) as usize;
    for (number, step) in MIGRATIONS.iter().enumerate().skip(done) {
        transaction.execute_batch(step)?;
        transaction.pragma_update(None, "user_version", number as u32 + 1)?;
        transaction.pragma_update(None, "application_id", APPLICATION_ID)?;
    }
    transaction.commit()
}
