//! Several connections that create a store and write to it at once lose nothing.

use std::path::Path;
use std::sync::Barrier;

use testwake_graph::PageSource;
use testwake_store::Store;

use crate::{PLATFORM, ask, outcome, page};

const WRITERS: i64 = 6;
const WRITES_EACH: i64 = 5;

/// Each write adds a test and a page of its own, and a failure to a test that all share. Returns
/// the names that it interned, with their numbers.
fn write_as(writer: i64, folder: &Path) -> Vec<(String, u32)> {
    let store = Store::open(folder).unwrap();
    let write = |run: i64| {
        let name = format!("run {run}");
        let page = page(&name, &[]);
        let number = store.write(|writer| {
            writer.put([&page])?;
            writer.set_head(&name, page.digest)?;
            writer.add_test(PLATFORM, &name)?;
            writer.add_outcome(PLATFORM, "shared", outcome(run, true))?;
            writer.sweep()?;
            writer.intern("shared")?;
            writer.intern(&name)
        });
        (name, number.unwrap())
    };
    (0..WRITES_EACH).map(|step| write(step * WRITERS + writer)).collect()
}

#[test]
fn connections_that_create_a_store_and_write_at_once_lose_nothing() {
    // Only a new store has the race to create it, so there are several.
    for _ in 0..5 {
        let parent = tempfile::tempdir().unwrap();
        let (folder, start) = (&parent.path().join(".testwake"), &Barrier::new(WRITERS as usize));
        let written: Vec<(String, u32)> = std::thread::scope(|scope| {
            let spawn = |writer| {
                scope.spawn(move || {
                    start.wait();
                    write_as(writer, folder)
                })
            };
            let threads = Vec::from_iter((0..WRITERS).map(spawn));
            threads.into_iter().flat_map(|thread| thread.join().unwrap()).collect()
        });

        let store = Store::open(folder).unwrap();
        let names = store.names().unwrap();
        for (name, number) in &written {
            assert_eq!(&names[*number as usize], name);
            assert_eq!(store.load(store.head(name).unwrap().unwrap()).unwrap(), name.as_bytes());
        }
        assert_eq!(store.tests(PLATFORM).unwrap().len(), written.len() + 1);
        assert_eq!(ask::<i64>(&store, "SELECT sum(failures) FROM tests"), WRITERS * WRITES_EACH);
        assert_eq!(ask::<String>(&store, "PRAGMA journal_mode"), "wal");
        assert_eq!(ask::<String>(&store, "PRAGMA integrity_check"), "ok");
    }
}
