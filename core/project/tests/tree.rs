//! Which files are in a project's tree, with real git repositories.

use std::path::Path;
use std::process::Command;

use testwake_project::{Project, tree};

fn write(top: &Path, files: &[(&str, &str)]) {
    for (name, text) in files {
        std::fs::create_dir_all(top.join(name).parent().unwrap()).unwrap();
        std::fs::write(top.join(name), text).unwrap();
    }
}

fn git(top: &Path, line: &str) {
    let mut command = Command::new("git");
    command.env_remove("GIT_DIR").env_remove("GIT_INDEX_FILE").env_remove("GIT_WORK_TREE");
    assert!(command.args(line.split(' ')).current_dir(top).status().unwrap().success());
}

fn files_in(root: &Path) -> Vec<String> {
    let files = tree::read(&Project::open(root).unwrap()).unwrap();
    files.into_iter().map(|file| file.path).collect()
}

#[test]
fn a_tracked_file_is_there_whatever_a_gitignore_says() {
    let top = tempfile::tempdir().unwrap();
    write(top.path(), &[(".gitignore", "*.log\n"), ("data/a.log", ""), ("data/b.log", "")]);
    git(top.path(), "init -q");
    assert_eq!(files_in(top.path()), [".gitignore"]);
    git(top.path(), "add -f data/a.log");
    assert_eq!(files_in(top.path()), [".gitignore", "data/a.log"]);
    std::fs::remove_file(top.path().join("data/a.log")).unwrap();
    assert_eq!(files_in(top.path()), [".gitignore"]);
}

#[test]
fn a_gitignore_above_the_root_applies_unless_it_hides_the_project_or_is_outside_its_repository() {
    for (outer, inner, expected) in [
        ("", "*.log\n", &["a.txt"][..]),
        ("", "*\n", &["a.log", "a.txt"]),
        ("*.txt\n", "", &["a.log", "a.txt"]),
    ] {
        let home = tempfile::tempdir().unwrap();
        write(home.path(), &[(".gitignore", outer), ("top/.gitignore", inner)]);
        write(home.path(), &[("top/service/a.log", ""), ("top/service/a.txt", "")]);
        git(&home.path().join("top"), "init -q");
        assert_eq!(files_in(&home.path().join("top/service")), expected, "{outer} {inner}");
    }
}
