//! `--base` and `--head`, in real repositories.

use std::fs;

use serde_json::{Value, json};

use crate::project::{ALL_TESTS, NO_TESTS, Project, Ran, assert_fits, assert_has, graph};

/// The sample project, committed on `main`, with the branch `topic` checked out.
fn repository() -> Project {
    let project = Project::sample();
    branch_off(&project);
    project
}

fn branch_off(project: &Project) {
    project.git("init -b main");
    commit(project);
    project.git("checkout -b topic");
}

fn commit(project: &Project) {
    project.git("add --all");
    project.git("commit -m change");
}

/// A clone of `topic`, with the graph imported.
fn clone(origin: &Project, options: &str) -> Project {
    let clone = Project::empty();
    let url = format!("file://{}", origin.root.display()).replace(' ', "%20");
    clone.git(&format!("clone {options} {url} ."));
    clone.import(graph()).succeeds();
    clone
}

#[track_caller]
fn assert_falls_back(reply: &Value, phrase: &str) {
    let tests = ALL_TESTS.map(|id| json!({"id": id, "cause": "fallback"}));
    assert_fits(reply, json!({"verdict": "all", "tests": tests, "fallbacks": [{"kind": "git"}]}));
    assert_has(reply["fallbacks"][0]["message"].as_str().unwrap(), &[phrase]);
}

#[test]
fn a_clean_tree_selects_nothing_and_the_store_ignores_itself() {
    let project = repository();
    let reply = project.json("select --base main");
    assert_fits(&reply, json!({"verdict": "none", "changed": [], "fallbacks": []}));
    assert_has(&project.run("select --base main").err, &["changed: nothing\n", "0 of 5 tests"]);
    project.git("check-ignore .testwake/anything");
}

#[test]
fn unstaged_staged_and_committed_edits_all_count() {
    let project = repository();
    project.write("src/a.c", "edited");
    assert_eq!(project.select("--base main"), ["core:direct", "core:parse"]);
    project.git("add src/a.c");
    assert_eq!(project.select("--base main"), ["core:direct", "core:parse"]);
    commit(&project);
    assert_eq!(project.select("--base main"), ["core:direct", "core:parse"]);
    let reply = project.json("explain core:direct --base main");
    assert_fits(&reply, json!({"reason": "change", "changed": ["src/a.c"]}));
}

#[test]
fn an_untracked_file_counts_unless_git_ignores_it() {
    let project = repository();
    project.write(".git/info/exclude", "*.o\n");
    project.write("src/a.o", "built");
    assert_eq!(project.select("--base main"), NO_TESTS);
    project.write("src/naïve 名.c", "new");
    let expected = json!({"verdict": "all", "changed": ["src/naïve 名.c"],
        "fallbacks": [{"kind": "unknown_path"}]});
    assert_fits(&project.json("select --base main"), expected);
}

#[test]
fn a_deleted_file_selects_its_tests() {
    let project = repository();
    fs::remove_file(project.root.join("src/b.c")).unwrap();
    assert_eq!(project.select("--base main"), ["core:parse", "core:print"]);
}

#[test]
fn both_sides_of_a_rename_count() {
    let project = repository();
    project.git("mv web/app.py web/main.py");
    commit(&project);
    assert_eq!(project.json("select --base main")["changed"], json!(["web/app.py", "web/main.py"]));
}

#[test]
fn changes_on_the_base_since_the_merge_base_do_not_count() {
    let project = repository();
    project.git("checkout main");
    project.write("src/a.c", "edited on main");
    commit(&project);
    project.git("checkout topic");
    project.write("web/app.py", "edited");
    project.write("README.md", "prose");
    assert_eq!(project.select("--base main"), ["web:app"]);
}

#[test]
fn a_head_takes_the_place_of_the_working_tree() {
    let project = repository();
    project.write("web/app.py", "committed");
    commit(&project);
    project.write("src/a.c", "not committed");
    assert_eq!(project.select("--base main --head topic"), ["web:app"]);
    assert_eq!(project.json("explain core:parse --base main --head topic")["selected"], false);
}

#[test]
fn a_base_may_exist_only_on_the_remote() {
    let origin = repository();
    origin.write("web/app.py", "edited");
    commit(&origin);
    let clone = clone(&origin, "");
    assert_eq!(clone.select("--base main"), ["web:app"]);
    assert_eq!(clone.select("--base origin/main"), ["web:app"]);
}

#[test]
fn a_project_may_be_a_subfolder_of_its_repository() {
    let repository = Project::empty();
    repository.write_sample_files("services/api/");
    repository.write("services/api/pyproject.toml", "");
    repository.write("../graph.json", graph().to_string());
    branch_off(&repository);
    repository.run("-C services/api import ../../../graph.json").succeeds();
    assert!(repository.root.join("services/api/.testwake").is_dir());

    repository.write("services/api/web/app.py", "edited");
    for folder in ["services/api", "services/api/src"] {
        let reply = repository.json(&format!("-C {folder} select --base main"));
        assert_fits(&reply, json!({"changed": ["web/app.py"], "tests": [{"id": "web:app"}]}));
    }
}

#[test]
fn a_shallow_clone_with_no_merge_base_selects_everything() {
    let origin = repository();
    origin.write("web/app.py", "edited");
    commit(&origin);
    let clone = clone(&origin, "--depth 1 --no-single-branch");
    assert_falls_back(&clone.json("select --base main"), "git fetch --unshallow");
    clone.git("fetch --unshallow");
    assert_eq!(clone.select("--base main"), ["web:app"]);
}

#[test]
fn an_unknown_ref_selects_everything() {
    let project = repository();
    assert_falls_back(&project.json("select --base absent"), "`absent`");
    assert_falls_back(&project.json("select --base main --head absent"), "`absent`");
    let ran = project.run("select --base absent --exit-code");
    assert_eq!(ran.code, 10);
    assert_has(&ran.err, &["changed: unknown\n", "fallback: ", "git fetch origin absent"]);
}

#[test]
fn no_repository_selects_everything() {
    assert_falls_back(&Project::sample().json("select --base main"), "not in a git repository");
}

#[test]
fn no_git_program_selects_everything_and_other_flags_do_not_need_it() {
    let project = repository();
    let run = |arguments| Ran::of(project.command(arguments).env("PATH", project.root.join("src")));
    assert_falls_back(&run("select --base main --json").json(), "not installed");
    assert_eq!(run("select --files web/app.py").lines(), ["web:app"]);
}
