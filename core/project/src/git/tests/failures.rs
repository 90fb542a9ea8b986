use std::path::Path;

use super::*;
use crate::git::repository::communicate;

#[track_caller]
fn fails(root: &Path, base: &str, head: Option<&str>, phrases: &[&str]) {
    let failure = diff(root, base, head).unwrap_err();
    assert!(phrases.iter().all(|phrase| failure.0.contains(phrase)), "{failure}");
}

#[test]
fn git_is_not_installed() {
    let empty = Repo::folder();
    for input in [vec![], vec![b'x'; 1 << 20]] {
        let failure = communicate(&mut Command::new(empty.top.join("git")), &input).unwrap_err();
        assert!(failure.0.contains("git is not installed"), "{failure}");
    }
}

#[test]
fn there_is_no_repository_no_commit_or_no_working_tree() {
    let repo = Repo::folder();
    fails(&repo.top, "main", None, &["not in a git repository", "git init"]);
    fails(&repo.top.join("absent"), "main", None, &["cannot read", "absent"]);
    repo.git("init");
    fails(&repo.top, "main", None, &["no commits yet", "git commit"]);
    fails(&repo.top.join(".git"), "main", None, &["not in a git working tree"]);
}

#[test]
fn a_ref_is_unknown() {
    let repo = Repo::with(&["a"]);
    fails(&repo.top, "mian", None, &["no commit `mian`", "git fetch origin mian:"]);
    fails(&repo.top, "main", Some("tpoic"), &["no commit `tpoic`"]);
    for name in ["", "--all", "--output=x", "main\nmain", "main..topic", "^main", "HEAD:a"] {
        fails(&repo.top, name, None, &["knows no commit"]);
    }
    repo.check(None, &[], &[]);

    repo.git("update-ref refs/tags/-odd main");
    assert!(diff(&repo.top, "-odd", Some("-odd")).is_ok());
}

#[test]
fn a_shallow_clone_lacks_the_merge_base() {
    let origin = Repo::with(&["a"]);
    origin.write("a", "2");
    origin.commit();
    let fix = ["git fetch --unshallow", "fetch-depth: 0"];
    let clone = origin.cloned("--depth 1");
    fails(&clone.top, "main", None, &fix);
    fails(&clone.top, "HEAD~1", None, &fix);
    clone.git("fetch --depth 1 origin main:refs/remotes/origin/main");
    fails(&clone.top, "main", None, &["no merge base", fix[0], fix[1]]);
    clone.git("fetch --unshallow");
    clone.check(None, &["a"], &[]);
}

#[test]
fn histories_are_unrelated() {
    let repo = Repo::with(&["a"]);
    repo.git("checkout --orphan other");
    repo.write("b", "");
    repo.commit();
    fails(&repo.top, "main", None, &["unrelated histories", "--base"]);
}

#[test]
fn the_root_is_ignored() {
    let repo = Repo::with(&["kept/a"]);
    repo.write("scratch/project/a", "");
    let root = repo.top.join("scratch/project");
    assert!(diff(&root, "main", None).is_ok());
    for pattern in ["scratch", "project/", "scratch/project/*", "scratch/**", "*"] {
        repo.write(".gitignore", pattern);
        fails(&root, "main", None, &["ignores", ".gitignore"]);
        fails(&root, "main", Some("HEAD"), &["ignores"]);
    }
    repo.write(".gitignore", "*\n!*/\n!a");
    assert!(diff(&repo.top.join("kept"), "main", None).is_ok());
}

#[test]
fn any_other_error_is_quoted() {
    let repo = Repo::with(&["a"]);
    repo.write(".git/index", "damaged");
    fails(&repo.top, "main", None, &["`git diff-index` failed", "fatal: ", "index"]);
}

#[test]
fn a_partial_clone_is_not_completed_and_its_gaps_are_not_absent_files() {
    let origin = Repo::with(&["a"]);
    origin.write("a", "2");
    origin.commit();
    origin.git("config uploadpack.allowFilter true");
    let clone = origin.cloned("--filter=blob:none");
    let diff = clone.check(None, &["a"], &[]);
    let failure = diff.read(Side::Base, &["a"]).unwrap_err();
    assert!(failure.0.contains("clone without `--filter`"), "{failure}");

    clone.git("fetch --refetch --no-filter");
    assert_eq!(texts(&diff, Side::Base, &["a"]), ["a"]);
}
