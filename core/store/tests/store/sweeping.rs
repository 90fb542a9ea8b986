//! The sweep keeps what any row leads to, and nothing else.

use testwake_graph::{Page, PageSource};
use testwake_store::{Collection, Store};

use crate::{PLATFORM, ask, new_store, page, pass, selection};

fn stored<'p>(store: &Store, pages: &'p [Page]) -> Vec<&'p str> {
    let stored = pages.iter().filter(|page| store.load(page.digest).is_ok());
    stored.map(|page| str::from_utf8(&page.bytes).unwrap()).collect()
}

#[test]
fn each_kind_of_row_keeps_its_pages_until_it_goes() {
    let (_folder, store) = new_store();
    let owners = ["earlier", "latest", "collection"];
    let parts = ["snapshot", "trace", "shared"];
    let names = owners.iter().flat_map(|owner| parts.map(|part| format!("{owner} {part}")));
    let members = page("members", &[]);
    let pages = Vec::from_iter(names.map(|name| page(&name, &[])).chain([members.clone()]));
    let (file, filter) = ("file".into(), String::new());
    let collection = Collection { file, filter, pass: pass("collection"), members: members.digest };

    let written = store.write(|writer| {
        writer.put(pages.iter().chain([&page("unnamed", &[])]))?;
        writer.add_test(PLATFORM, "test")?;
        writer.add_pass(PLATFORM, "test", pass("earlier"))?;
        writer.add_pass(PLATFORM, "test", pass("latest"))?;
        writer.set_collection(PLATFORM, &collection)?;
        writer.sweep()
    });
    written.unwrap();
    assert_eq!(stored(&store, &pages).len(), pages.len());
    assert_eq!(ask::<u32>(&store, "SELECT count(*) FROM pages") as usize, pages.len());

    store.write(|writer| writer.drop_test(PLATFORM, "test").and(writer.sweep())).unwrap();
    let left = ["collection snapshot", "collection trace", "collection shared", "members"];
    assert_eq!(stored(&store, &pages), left);

    store.write(|it| it.drop_collection(PLATFORM, "file", "").and(it.sweep())).unwrap();
    assert_eq!(ask::<u32>(&store, "SELECT count(*) FROM pages"), 0);
    assert_eq!(store.sweeps().unwrap(), 3);
}

#[test]
fn a_saved_selection_keeps_a_replaced_graph_until_it_is_dropped() {
    let (_folder, store) = new_store();
    let (shared, leaf) = (page("shared", &[]), page("old leaf", &[]));
    let (old, new) = (page("old root", &[&shared, &leaf]), page("new root", &[&shared]));
    let saved = page("selection", &[&old]);
    let (row, head) = (selection("saved", saved.digest), new.digest);
    let pages = [shared, leaf, old, new, saved];

    let written = store.write(|writer| {
        writer.put(&pages)?;
        writer.set_head("import", head)?;
        writer.save_selection(&row)?;
        writer.sweep()
    });
    written.unwrap();
    assert_eq!(stored(&store, &pages).len(), pages.len());

    let written = store.write(|writer| {
        (0..100).try_for_each(|id| writer.save_selection(&selection(id, head)))?;
        writer.sweep()
    });
    written.unwrap();
    assert_eq!(stored(&store, &pages), ["shared", "new root"]);
}

#[test]
fn dropping_heads_keeps_those_set_last_and_those_of_other_names() {
    let (_folder, store) = new_store();
    let pages = ["import", "run a", "run b", "run c"].map(|name| page(name, &[]));
    let written = store.write(|writer| {
        writer.put(&pages)?;
        for name in ["import", "run a", "run b", "run c", "run a"] {
            writer.set_head(name, page(name, &[]).digest)?;
        }
        writer.drop_heads("run ", 2)?;
        writer.sweep()
    });
    written.unwrap();
    assert_eq!(stored(&store, &pages), ["import", "run a", "run c"]);
}

#[test]
fn repeated_imports_leave_the_file_bounded() {
    let (_folder, store) = new_store();
    // Each import is 1 MiB, and shares nothing with the others.
    for import in 0..32 {
        let leaves = (0..64).map(|leaf| Page::new([import, leaf].repeat(8 << 10), Vec::new()));
        let leaves = Vec::from_iter(leaves);
        let root = page(&format!("root {import}"), &Vec::from_iter(&leaves));
        let written = store.write(|writer| {
            writer.put(leaves.iter().chain([&root]))?;
            writer.set_head("import", root.digest)
        });
        written.unwrap();
        assert!(leaves.iter().all(|leaf| store.load(leaf.digest).is_ok()));
        assert!(store.bytes_on_disk() < 16 << 20, "{} bytes", store.bytes_on_disk());
    }
}

#[test]
fn a_sweep_gives_space_back_to_the_file_system() {
    let (_folder, store) = new_store();
    let path = store.path().to_owned();
    store.write(|writer| writer.put([&Page::new(vec![7; 2 << 20], Vec::new())])).unwrap();
    store.write(|writer| writer.sweep()).unwrap();
    drop(store);
    assert!(path.metadata().unwrap().len() < 256 << 10);
}
