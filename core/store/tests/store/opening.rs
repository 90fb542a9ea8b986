//! What a new store looks like, and what happens to files that are no store of ours.

use std::fs;
use std::path::Path;

use rusqlite::Connection;
use testwake_graph::PageSource;
use testwake_store::{FORMAT, Store};

use crate::{ask, new_store, page};

const FILE: &str = "store.sqlite";

#[track_caller]
fn assert_refused(folder: &Path, words: &[&str]) {
    let path = folder.join(FILE);
    let before = fs::read(&path).unwrap();
    let error = Store::open(folder).err().expect("the file is refused").to_string();
    assert!(error.starts_with(path.to_str().unwrap()), "{error}");
    assert!(words.iter().all(|it| error.contains(it)), "{error}");
    assert!(fs::read(&path).unwrap() == before, "the file was changed");
}

#[test]
fn a_new_store_is_versioned_uses_wal_and_ignores_itself() {
    let parent = tempfile::tempdir().unwrap();
    let folder = parent.path().join(".testwake");
    assert!(!Store::exists(&folder));
    let store = Store::open(&folder).unwrap();
    assert!(Store::exists(&folder));
    assert_eq!(ask::<String>(&store, "PRAGMA journal_mode"), "wal");
    assert_eq!(ask::<u32>(&store, "PRAGMA user_version"), FORMAT);
    assert_eq!(fs::read_to_string(folder.join(".gitignore")).unwrap(), "*\n");
}

#[test]
fn an_empty_file_becomes_a_store() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join(FILE), "").unwrap();
    assert_eq!(ask::<u32>(&Store::open(folder.path()).unwrap(), "PRAGMA user_version"), FORMAT);
}

#[test]
fn garbage_is_refused_and_left_alone() {
    for garbage in ["no database".to_owned(), "no database\n".repeat(1000)] {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join(FILE), garbage).unwrap();
        assert_refused(folder.path(), &["not a database", "move it aside"]);
    }
}

#[test]
fn another_programs_database_is_refused_and_left_alone() {
    for setup in [
        "CREATE TABLE notes (text)",
        "CREATE TABLE pages (text); PRAGMA user_version = 1",
        "CREATE TABLE notes (text); PRAGMA user_version = -1",
        "PRAGMA journal_mode = WAL; CREATE TABLE notes (text)",
        "PRAGMA application_id = 7",
        "PRAGMA user_version = 1",
    ] {
        let folder = tempfile::tempdir().unwrap();
        Connection::open(folder.path().join(FILE)).unwrap().execute_batch(setup).unwrap();
        assert_refused(folder.path(), &["not a testwake store", "move it aside"]);
    }
}

#[test]
fn a_newer_format_is_refused_and_left_alone() {
    let (folder, store) = new_store();
    let newer = FORMAT + 1;
    Connection::open(store.path()).unwrap().pragma_update(None, "user_version", newer).unwrap();
    drop(store);
    assert_refused(folder.path(), &[&format!("format {newer}"), "upgrade testwake"]);
}

#[test]
fn a_page_that_was_altered_on_disk_is_an_error() {
    let (_folder, store) = new_store();
    let page = page("edges", &[]);
    store.write(|writer| writer.put([&page])).unwrap();
    assert_eq!(store.load(page.digest).unwrap(), page.bytes);
    let other = Connection::open(store.path()).unwrap();
    other.execute("UPDATE pages SET bytes = ?", [b"edgez"]).unwrap();
    assert!(store.load(page.digest).unwrap_err().0.contains("damaged"));
}
