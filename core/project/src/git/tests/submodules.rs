use super::*;

/// `main` has the submodule `lib`, which has the submodule `deep`; git is told to ignore both.
fn nested() -> (Repo, [Repo; 2]) {
    let (repo, lib, deep) = (Repo::with(&["a"]), Repo::with(&["b", "c"]), Repo::with(&["d"]));
    for (parent, child, name) in [(&lib, &deep, "deep"), (&repo, &lib, "lib")] {
        parent.git(&format!("submodule add {} {name}", child.url()));
        parent.git(&format!("config --file .gitmodules submodule.{name}.ignore all"));
        parent.commit();
    }
    repo.git("submodule update --init --recursive");
    repo.git("branch --force main");
    repo.git("config diff.ignoreSubmodules all");
    (repo, [lib, deep])
}

fn move_lib(repo: &Repo) {
    repo.write("lib/b", "2");
    repo.git("-C lib commit --all -m change");
}

fn record_lib(repo: &Repo) {
    repo.git("update-index lib");
    repo.git("commit --allow-empty -m change");
}

#[test]
fn edits_inside_are_listed_at_any_depth() {
    let (repo, _origins) = nested();
    let diff = repo.check(None, &[], &[]);
    assert_eq!(texts(&diff, Side::Base, &["lib/deep/d", "lib", "a"]), ["d", "-", "a"]);

    repo.write("lib/deep/d", "2");
    repo.write("lib/new", "2");
    repo.remove("lib/c");
    let paths = ["lib/c", "lib/deep/d", "lib/new"];
    let diff = repo.check(None, &paths, &[]);
    assert_eq!(texts(&diff, Side::Base, &paths), ["c", "d", "-"]);
    assert_eq!(texts(&diff, Side::Head, &paths), ["-", "2", "2"]);
    repo.check(Some("HEAD"), &[], &[]);
}

#[test]
fn a_moved_commit_lists_the_submodule_and_its_files() {
    let (repo, _origins) = nested();
    move_lib(&repo);
    repo.check(None, &["lib", "lib/b"], &[]);
    record_lib(&repo);
    repo.check(None, &["lib", "lib/b"], &[]);

    repo.write("lib/b", "3");
    let diff = repo.check(Some("HEAD"), &["lib", "lib/b"], &[]);
    assert_eq!(texts(&diff, Side::Base, &["lib/b"]), ["b"]);
    assert_eq!(texts(&diff, Side::Head, &["lib/b"]), ["2"]);
}

#[test]
fn a_new_submodule_is_all_new_and_a_removed_one_is_opaque() {
    let (repo, [_lib, deep]) = nested();
    repo.git(&format!("submodule add {} extra", deep.url()));
    repo.git("rm lib");
    repo.commit();
    for head in [None, Some("HEAD")] {
        let diff = repo.check(head, &[".gitmodules", "extra", "extra/d", "lib"], &["lib"]);
        assert_eq!(texts(&diff, Side::Base, &["extra/d"]), ["-"]);
    }
}

#[test]
fn one_that_is_not_checked_out_is_opaque_once_it_could_differ() {
    let (repo, _origins) = nested();
    move_lib(&repo);
    record_lib(&repo);
    let clone = repo.cloned("");
    for head in [None, Some("HEAD")] {
        let failure = clone.check(head, &["lib"], &["lib"]).read(Side::Base, &["lib/b"]);
        assert!(failure.unwrap_err().0.contains("git submodule update --init"));
    }

    clone.git("checkout main");
    clone.check(None, &[], &[]);
    clone.write("lib/copied", "");
    clone.check(None, &[], &["lib"]);
    fs::create_dir(clone.top.join("lib/.git")).unwrap();
    clone.check(None, &[], &["lib"]);
    fs::remove_dir_all(clone.top.join("lib")).unwrap();
    clone.check(None, &["lib"], &["lib"]);
}

#[test]
fn a_missing_commit_is_opaque() {
    let (repo, _origins) = nested();
    repo.git("checkout main");
    repo.git(&format!("update-index --cacheinfo 160000,{},lib", "1".repeat(40)));
    repo.git("commit --allow-empty -m change");
    repo.git("checkout -B topic");
    record_lib(&repo);
    repo.check(None, &["lib"], &["lib"]);
    repo.check(Some("HEAD"), &["lib"], &["lib"]);
}

#[test]
fn an_untracked_repository_is_opaque() {
    let (repo, _origins) = nested();
    repo.remove("a");
    for folder in ["a", "lib/stray", "vendor/stray"] {
        repo.git(&format!("init {folder}"));
        repo.write(&format!("{folder}/x"), "");
    }
    repo.check(None, &["a"], &["a", "lib/stray", "vendor/stray"]);
}
