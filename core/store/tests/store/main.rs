//! The store, on real SQLite files.

mod concurrency;
mod flipping;
mod history;
mod opening;
mod sweeping;
mod transactions;

use rusqlite::Connection;
use tempfile::TempDir;
use testwake_graph::{Digest, Page};
use testwake_store::{Outcome, Pass, SelectionRow, Store};

const PLATFORM: &str = "cpython-3.13";

fn new_store() -> (TempDir, Store) {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::open(folder.path()).unwrap();
    (folder, store)
}

/// The one value that `sql` gives another client of the store's file.
fn ask<T: rusqlite::types::FromSql>(store: &Store, sql: &str) -> T {
    Connection::open(store.path()).unwrap().query_row(sql, [], |row| row.get(0)).unwrap()
}

fn page(text: &str, children: &[&Page]) -> Page {
    Page::new(text.into(), children.iter().map(|child| child.digest).collect())
}

fn outcome(run: i64, failed: bool) -> Outcome {
    Outcome { run, failed, seconds: 1.0 }
}

fn pass(name: &str) -> Pass {
    let digest = |part| page(&format!("{name} {part}"), &[]).digest;
    Pass { snapshot: digest("snapshot"), trace: digest("trace"), shared: digest("shared") }
}

fn selection(id: impl ToString, digest: Digest) -> SelectionRow {
    SelectionRow { id: id.to_string(), time: 0, summary: Vec::new(), digest }
}
