//! A flipped bit, wherever it is, gives an error or changes no answer.

use std::fs;
use std::path::Path;

use rusqlite::Connection;
use testwake_graph::{Page, PageSource};
use testwake_store::{Collection, Miss, Store};

use crate::{PLATFORM, new_store, outcome, pass, selection};

const DATABASE: &str = "store.sqlite";
const LOG: &str = "store.sqlite-wal";

/// It spills over several of SQLite's pages.
fn long_value() -> Vec<u8> {
    (0..10_000).map(|number| (number % 251) as u8).collect()
}

/// Fills every table, some beyond one page. The last write is a failure.
fn fill(store: &Store) {
    let page = Page::new(long_value(), Vec::new());
    let filled = store.write(|writer| {
        writer.put([&page])?;
        writer.set_head("import", page.digest)?;
        writer.set("setting", &long_value())?;
        writer.save_selection(&selection("id", page.digest))?;
        writer.add_miss(&Miss { test: "t".into(), unit: "u".into(), selection: "id".into() })?;
        for number in 0..60 {
            let id = format!("tests/test_{number}.py::test");
            writer.intern(&id)?;
            writer.add_outcome(PLATFORM, &id, outcome(1, number % 7 == 0))?;
            writer.add_pass(PLATFORM, &id, pass("earlier"))?;
            writer.add_pass(PLATFORM, &id, pass("latest"))?;
        }
        let (file, filter, pass) = ("file".into(), String::new(), pass("collection"));
        writer.set_collection(PLATFORM, &Collection { file, filter, pass, members: page.digest })
    });
    filled.unwrap();
    store.write(|writer| writer.add_outcome(PLATFORM, "last", outcome(2, true))).unwrap();
}

fn answers(folder: &Path) -> Result<String, Box<dyn std::error::Error>> {
    let store = Store::open(folder)?;
    let page = store.head("import")?.map(|digest| store.load(digest)).transpose()?;
    let small = (page, store.setting("setting")?, store.names()?, store.selections()?);
    let tests = (store.tests(PLATFORM)?, store.due(PLATFORM)?, store.earlier_passes(PLATFORM)?);
    Ok(format!("{small:?} {tests:?} {:?} {:?}", store.collections(PLATFORM)?, store.misses()?))
}

type Files = Vec<(&'static str, Vec<u8>)>;

fn read_files(folder: &Path) -> Files {
    let read = |name| Some((name, fs::read(folder.join(name)).ok()?));
    [DATABASE, LOG].into_iter().filter_map(read).collect()
}

fn folder_with(files: &Files) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    files.iter().for_each(|(name, bytes)| fs::write(folder.path().join(name), bytes).unwrap());
    folder
}

/// Flips each of `bits` in the last of the files, in turn, and counts those that are detected.
fn detected(files: &Files, expected: &str, bits: impl Iterator<Item = usize>) -> usize {
    assert_eq!(answers(folder_with(files).path()).unwrap(), expected);
    let is_detected = |&bit: &usize| {
        let mut flipped = files.clone();
        flipped.last_mut().unwrap().1[bit / 8] ^= 1 << (bit % 8);
        let found = answers(folder_with(&flipped).path());
        assert!(found.as_ref().ok().is_none_or(|it| it == expected), "bit {bit} changed an answer");
        found.is_err()
    };
    bits.filter(is_detected).count()
}

/// Always the same bits of a file of this length.
fn scattered(bytes: usize, count: usize) -> impl Iterator<Item = usize> {
    (0..count).map(move |index| index * 1_000_003 % (bytes * 8))
}

#[test]
fn a_flipped_bit_in_the_database_is_detected_or_harmless() {
    let (folder, store) = new_store();
    fill(&store);
    drop(store);
    let (files, expected) = (read_files(folder.path()), answers(folder.path()).unwrap());
    assert_eq!(files.len(), 1);
    assert_eq!(detected(&files, &expected, 0..100 * 8), 100 * 8, "all of the header counts");
    assert!(detected(&files, &expected, scattered(files[0].1.len(), 1000)) > 500);
}

/// The files of a store whose process was killed, with its last writes still in the log.
fn killed() -> (Files, String) {
    let (folder, store) = new_store();
    fill(&store);
    (read_files(folder.path()), answers(folder.path()).unwrap())
}

#[test]
fn a_flipped_bit_in_the_log_is_detected_or_harmless() {
    let (files, expected) = killed();
    let (length, frame) = (files[1].1.len(), 24 + 4096);
    let last_frame_headers =
        (1..=2).flat_map(|back| ((length - back * frame) * 8..).take(24 * 8).step_by(5));
    let bits = (0..32 * 8).step_by(3).chain(last_frame_headers).chain(scattered(length, 200));
    assert!(detected(&files, &expected, bits) > 250);
}

#[test]
fn a_log_that_was_cut_short_is_no_damage() {
    let (files, _) = killed();
    for length in (0..files[1].1.len()).step_by(9973) {
        let mut cut = files.clone();
        cut[1].1.truncate(length);
        answers(folder_with(&cut).path()).unwrap();
    }
}

#[test]
fn another_program_can_recover_the_log() {
    let (files, expected) = killed();
    let folder = folder_with(&files);
    let other = Connection::open(folder.path().join(DATABASE)).unwrap();
    let verdict: String = other.query_row("PRAGMA integrity_check", [], |row| row.get(0)).unwrap();
    assert_eq!(verdict, "ok");
    drop(other);
    assert!(!folder.path().join(LOG).exists());
    assert_eq!(answers(folder.path()).unwrap(), expected);
}

#[test]
fn moving_the_database_aside_is_enough_after_damage_to_the_log() {
    let (mut files, _) = killed();
    files[1].1[100] ^= 1;
    let folder = folder_with(&files);
    assert!(answers(folder.path()).unwrap_err().to_string().contains("move it aside"));
    fs::remove_file(folder.path().join(DATABASE)).unwrap();
    answers(folder.path()).unwrap();
}
