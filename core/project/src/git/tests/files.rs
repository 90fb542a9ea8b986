use std::time::{Duration, SystemTime};

use super::*;

#[test]
fn every_kind_of_change_since_the_merge_base_is_listed() {
    let repo =
        Repo::with(&["committed", "deleted", "old", "reverted", "same", "staged", "unstaged"]);
    repo.git("checkout main");
    repo.write("same", "only the base moved on");
    repo.commit();
    repo.git("checkout topic");
    repo.check(None, &[], &[]);

    repo.write("committed", "2");
    repo.git("mv old new");
    repo.commit();
    repo.write("staged", "2");
    repo.write("reverted", "2");
    repo.write("intended", "");
    repo.git("add staged reverted");
    repo.git("add --intent-to-add intended");
    repo.write("reverted", "reverted");
    repo.write("unstaged", "2");
    repo.remove("deleted");
    repo.write("fresh/naïve 名.py", "2");
    repo.write(".git/info/exclude", "*.log");
    repo.write("ignored.log", "");

    let all =
        "committed,deleted,fresh/naïve 名.py,intended,new,old,reverted,staged,unstaged".split(',');
    let diff = repo.check(None, &all.collect::<Vec<_>>(), &[]);
    let asked = ["unstaged", "deleted", "new", "same", "fresh", "same/x", "unstaged"];
    let base = ["unstaged", "deleted", "-", "same", "-", "-", "unstaged"];
    assert_eq!(texts(&diff, Side::Base, &asked), base);
    assert_eq!(texts(&diff, Side::Head, &asked), ["2", "-", "old", "same", "-", "-", "2"]);

    let diff = repo.check(Some("topic"), &["committed", "new", "old"], &[]);
    assert_eq!(texts(&diff, Side::Head, &["committed", "unstaged", "old"]), ["2", "unstaged", "-"]);
}

#[test]
fn paths_are_relative_to_a_root_in_a_subfolder() {
    let files = ["apps/shop/a", "apps/shopping/b", "top"];
    let repo = Repo::with(&files);
    files.iter().for_each(|file| repo.write(file, "2"));
    repo.write("apps/new", "2");
    let diff = diff(&repo.top.join("apps/shop"), "main", None).unwrap();
    assert_eq!(diff.paths, ["../../top", "../new", "../shopping/b", "a"]);
    assert_eq!(texts(&diff, Side::Base, &["a", "../../top"]), ["apps/shop/a", "top"]);
    assert_eq!(texts(&diff, Side::Head, &["./a", "../new"]), ["2", "2"]);
    assert!(diff.read(Side::Head, &["../../../x"]).is_err());
}

#[test]
fn files_that_git_was_told_not_to_watch_are_compared() {
    let repo = Repo::with(&["assumed", "gone", "same", "skipped", "sparse"]);
    repo.git("update-index --assume-unchanged assumed gone same");
    repo.git("update-index --skip-worktree skipped sparse");
    repo.write("assumed", "2");
    repo.write("skipped", "2");
    repo.remove("gone");
    repo.remove("sparse");
    repo.check(None, &["assumed", "gone", "skipped"], &[]);
}

#[test]
fn a_conflict_is_a_change() {
    let repo = Repo::with(&["a", "b"]);
    repo.write("a", "ours");
    repo.commit();
    repo.git("checkout -b other main");
    repo.write("a", "theirs");
    repo.commit();
    assert!(!repo.try_git("merge topic").status.success());
    repo.check(None, &["a"], &[]);
}

#[test]
fn a_touched_file_is_no_change_and_the_index_is_left_alone() {
    let repo = Repo::with(&["a"]);
    let file = fs::File::options().write(true).open(repo.top.join("a")).unwrap();
    file.set_modified(SystemTime::now() - Duration::from_secs(100)).unwrap();
    let index = fs::read(repo.top.join(".git/index")).unwrap();
    repo.check(None, &[], &[]);
    assert_eq!(fs::read(repo.top.join(".git/index")).unwrap(), index);
}

#[test]
fn settings_do_not_change_the_answer() {
    let repo = Repo::with(&["in/old", "in/é", "out"]);
    repo.git("mv in/old in/new");
    repo.write("in/é", "2");
    repo.write("out", "2");
    repo.commit();
    repo.write("in/fresh", "");
    for setting in [
        "diff.renames copies",
        "diff.relative true",
        "diff.external false",
        "diff.orderFile absent",
        "core.quotepath true",
        "core.abbrev 4",
        "color.ui always",
        "status.showUntrackedFiles no",
    ] {
        repo.git(&format!("config {setting}"));
    }
    let paths = |head| diff(&repo.top.join("in"), "main", head).unwrap().paths;
    assert_eq!(paths(None), ["../out", "fresh", "new", "old", "é"]);
    assert_eq!(paths(Some("HEAD")), ["../out", "new", "old", "é"]);
}

#[test]
fn a_base_is_found_on_origin_and_then_on_other_remotes() {
    let repo = Repo::with(&["a"]);
    repo.write("a", "2");
    repo.commit();
    repo.git("branch -m main trunk");
    repo.git("update-ref refs/remotes/upstream/main trunk");
    repo.git("update-ref refs/remotes/origin/not/main topic");
    repo.check(None, &["a"], &[]);

    repo.git("update-ref refs/remotes/fork/main topic");
    let failure = diff(&repo.top, "main", None).unwrap_err();
    assert!(failure.0.contains("fork/main, upstream/main"), "{failure}");

    repo.git("update-ref refs/remotes/origin/main trunk");
    repo.check(None, &["a"], &[]);
    assert_eq!(diff(&repo.top, "refs/heads/main", None).unwrap().paths, ["a"]);
}

#[test]
fn a_linked_working_tree_has_its_own_changes() {
    let repo = Repo::with(&["a", "main"]);
    repo.git("worktree add linked");
    repo.write("linked/a", "2");
    assert_eq!(diff(&repo.top.join("linked"), "main", None).unwrap().paths, ["a"]);
}

#[test]
fn more_than_a_pipe_holds_is_read_in_one_call() {
    let repo = Repo::with(&["a"]);
    let contents = texts(&repo.check(None, &[], &[]), Side::Base, &["a"; 10_000]);
    assert_eq!(contents, ["a"; 10_000]);
}

#[cfg(unix)]
#[test]
fn modes_links_and_odd_names_are_seen_whether_watched_or_not() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    for watched in [true, false] {
        let repo = Repo::with(&["\"odd\n\t", "\"same\\\r", "folder/a", "mode", "type"]);
        let link = |name: &str, target: &str| {
            _ = fs::remove_file(repo.top.join(name));
            symlink(target, repo.top.join(name)).unwrap();
        };
        link("moved", "mode");
        link("unmoved", "mode");
        repo.commit();
        repo.git("branch --force main");
        if !watched {
            let names = "\"odd\n\t \"same\\\r mode type moved unmoved";
            repo.git(&format!("update-index --assume-unchanged {names}"));
        }
        repo.write("\"odd\n\t", "2");
        fs::set_permissions(repo.top.join("mode"), fs::Permissions::from_mode(0o755)).unwrap();
        link("type", "mode");
        link("moved", "folder");

        let diff = repo.check(None, &["\"odd\n\t", "mode", "moved", "type"], &["moved"]);
        assert_eq!(texts(&diff, Side::Base, &["\"odd\n\t", "moved"]), ["\"odd\n\t", "mode"]);
        assert_eq!(texts(&diff, Side::Head, &["\"odd\n\t", "moved"]), ["2", "folder"]);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_name_that_is_not_utf8_is_listed_lossily_and_still_read() {
    let repo = Repo::with(&[]);
    let write = |name, text| fs::write(repo.top.join(super::super::names::to_path(name)), text);
    write(b"caf\xe9", "1").unwrap();
    repo.commit();
    repo.git("branch --force main");
    write(b"caf\xe9", "2").unwrap();
    let diff = repo.check(None, &["caf\u{fffd}"], &[]);
    assert_eq!(texts(&diff, Side::Base, &["caf\u{fffd}"]), ["1"]);
    assert_eq!(texts(&diff, Side::Head, &["caf\u{fffd}"]), ["2"]);

    write(b"caf\xe8", "3").unwrap();
    assert!(repo.check(None, &["caf\u{fffd}"], &[]).read(Side::Head, &["caf\u{fffd}"]).is_err());
}
