//! Brings a new or older store to the format that this version writes.

use std::time::{Duration, Instant};

use rusqlite::{Connection, ErrorCode, TransactionBehavior};

use crate::{Writer, checksums, rows};

/// "twak", in the database's header.
pub(crate) const APPLICATION_ID: u32 = 0x7477_616b;

/// How long to wait for another process's write.
pub(crate) const PATIENCE: Duration = Duration::from_secs(60);

type Step = fn(&Writer<'_>) -> rusqlite::Result<()>;

/// Step N takes a store from format N to format N + 1. A released step never changes.
const MIGRATIONS: [Step; 2] = [create_tables, distrust_passes];

/// The format that this version writes.
pub const FORMAT: u32 = MIGRATIONS.len() as u32;

/// 0 for an empty database; `None` for another program's.
pub(crate) fn format(connection: &Connection) -> rusqlite::Result<Option<u32>> {
    let sql = "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
               FROM pragma_application_id, pragma_user_version";
    let (application, format, objects): (i64, i64, i64) =
        connection.query_row(sql, [], |row| row.try_into())?;
    let ours = application == i64::from(APPLICATION_ID) && format > 0
        || (application, format, objects) == (0, 0, 0);
    Ok(u32::try_from(format).ok().filter(|_| ours))
}

fn create_tables(writer: &Writer<'_>) -> rusqlite::Result<()> {
    writer.connection.execute_batch(include_str!("schema.sql"))
}

/// Format 1 could hold a pass that no run had proved, so each test runs once more. Its latest trace
/// stays for `explain` and `export`. What only served to skip tests goes, and with it some of the
/// paths in which format 1 kept the values of environment variables.
fn distrust_passes(writer: &Writer<'_>) -> rusqlite::Result<()> {
    let sql = "SELECT platform, id, stamp FROM tests WHERE snapshot NOT NULL";
    let passed: Vec<(String, String, i64)> =
        rows(writer.connection, sql, [], |row| row.try_into())?;
    for (platform, id, stamp) in &passed {
        // The made-up run comes before any real one, even the one that is opening the store, and
        // has the same number in each copy of the store.
        writer.begin_outcome(platform, id, stamp / 1000)?;
    }
    writer.connection.execute_batch(
        "DELETE FROM earlier_passes;
         DELETE FROM heads WHERE name GLOB 'evidence *' OR name GLOB 'run *';
         DELETE FROM settings WHERE name = 'distributions'",
    )?;
    if !passed.is_empty() {
        writer.drop_unused_names()?;
        writer.sweep()?;
    }
    Ok(())
}

/// Any number of processes may do this at once. One that is killed leaves the old format, whole.
pub(crate) fn file(connection: &mut Connection, is_new: bool) -> rusqlite::Result<()> {
    // Switching to WAL needs the file to itself, and SQLite does not always wait for that.
    let deadline = Instant::now() + PATIENCE;
    while let Err(error) = connection.execute_batch("PRAGMA journal_mode = WAL") {
        if error.sqlite_error_code() != Some(ErrorCode::DatabaseBusy) || Instant::now() > deadline {
            return Err(error);
        }
        std::thread::sleep(Duration::from_millis(5));
    }
    // It takes effect as the checksums are added. An older store has it, and setting it again would
    // write a page that has no room for a checksum yet.
    if is_new {
        connection.pragma_update(None, "auto_vacuum", "INCREMENTAL")?;
    }
    checksums::add_to(connection)?;
    connection.pragma_update(None, "secure_delete", "ON")?;
    tables(connection)
}

pub(crate) fn tables(connection: &mut Connection) -> rusqlite::Result<()> {
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    // Another process may have got here first.
    let done = format(&transaction)?.unwrap_or(FORMAT) as usize;
    for (number, step) in MIGRATIONS.iter().enumerate().skip(done) {
        step(&Writer { connection: &transaction })?;
        transaction.pragma_update(None, "user_version", number as u32 + 1)?;
        transaction.pragma_update(None, "application_id", APPLICATION_ID)?;
    }
    transaction.commit()
}
