//! A write is whole or nothing.

use std::panic::{AssertUnwindSafe, catch_unwind};

use testwake_graph::PageSource;
use testwake_store::{Collection, Store, Writer};

use crate::{PLATFORM, new_store, outcome, page, pass, selection};

/// Changes every table, and sweeps away what the generation before it left.
fn write_generation(writer: &Writer<'_>, run: i64) -> rusqlite::Result<()> {
    let name = format!("generation {run}");
    let (page, pass) = (page(&name, &[]), pass(&name));
    writer.put([&page])?;
    writer.set_head("import", page.digest)?;
    writer.set("setting", name.as_bytes())?;
    writer.intern(&name)?;
    writer.add_outcome(PLATFORM, "test", outcome(run, run % 2 == 0))?;
    writer.add_pass(PLATFORM, "test", pass)?;
    let (file, filter) = ("file".into(), String::new());
    writer.set_collection(PLATFORM, &Collection { file, filter, pass, members: page.digest })?;
    writer.save_selection(&selection("id", page.digest))?;
    writer.sweep()
}

fn contents(store: &Store) -> String {
    let pages = [1, 2].map(|run| store.load(page(&format!("generation {run}"), &[]).digest).ok());
    let small = (store.head("import"), store.setting("setting"), store.names(), store.selections());
    let evidence =
        (store.tests(PLATFORM), store.earlier_passes(PLATFORM), store.collections(PLATFORM));
    format!("{pages:?}\n{small:?}\n{evidence:?}")
}

/// Runs `fail` after a whole generation's changes, in the same write.
fn assert_undone(fail: impl FnOnce(&Writer<'_>) -> rusqlite::Result<()>) {
    let (folder, store) = new_store();
    store.write(|writer| write_generation(writer, 1)).unwrap();
    let before = contents(&store);
    let attempt = || {
        store.write(|writer| {
            write_generation(writer, 2).unwrap();
            fail(writer)
        })
    };
    assert!(!matches!(catch_unwind(AssertUnwindSafe(attempt)), Ok(Ok(()))));
    assert_eq!(contents(&store), before);
    assert_eq!(contents(&Store::open(folder.path()).unwrap()), before);

    store.write(|writer| write_generation(writer, 2)).unwrap();
    assert_ne!(contents(&store), before);
}

#[test]
fn a_write_that_fails_changes_nothing() {
    assert_undone(|_| Err(rusqlite::Error::InvalidQuery));
}

#[test]
fn a_write_that_panics_changes_nothing() {
    assert_undone(|_| panic!("halfway"));
}

#[test]
fn a_page_whose_child_is_not_stored_fails_the_write() {
    assert_undone(|writer| writer.put([&page("parent", &[&page("absent", &[])])]));
}

#[test]
fn a_reader_sees_a_write_only_once_it_is_whole() {
    let (folder, store) = new_store();
    let reader = Store::open(folder.path()).unwrap();
    let before = contents(&reader);
    let during = store.write(|writer| write_generation(writer, 1).map(|()| contents(&reader)));
    assert_eq!(during.unwrap(), before);
    assert_eq!(contents(&reader), contents(&store));
    assert_ne!(contents(&reader), before);
}
