//! The reviewed policy rules the gate, whatever a change does to it.

use std::fs;

use serde_json::{Value, json};

use crate::project::{Project, Ran, assert_fits, assert_has};

const MANIFEST: &str = "impacted_tests.json";

/// Runs the tests that it is given. They fail once the file `broken` exists.
const RUN: &str = r#"test -e broken && failure='<failure/>'
{ echo '<testsuite>'; for t; do echo "<testcase name='$t'>$failure</testcase>"; done; echo '</testsuite>'; } > "$TESTWAKE_JUNIT""#;

fn manifest(keys: &Value) -> Value {
    let runner =
        json!({"kind": "command", "list": ["cat", "tests"], "run": ["sh", "run.sh", "{tests}"]});
    let mut whole = json!({"version": 1, "runner": runner});
    whole.as_object_mut().unwrap().extend(keys.as_object().unwrap().clone());
    whole
}

fn commit(project: &Project) {
    project.git("add -A");
    project.git("commit -qm change");
}

/// A project with these keys in its manifest on `main`, and the branch `topic` checked out.
pub fn reviewed(keys: Value, files: &[(&str, &str)]) -> Project {
    let project = Project::empty();
    let usual = [("run.sh", RUN), ("tests", "unit\nlayout\n"), ("src/a.c", ""), ("docs/a.txt", "")];
    usual.iter().chain(files).for_each(|(name, text)| project.write(name, text));
    project.write(MANIFEST, manifest(&keys).to_string());
    project.git("init -qb main");
    commit(&project);
    project.git("checkout -qb topic");
    project
}

#[track_caller]
fn fails(ran: Ran, phrases: &[&str]) {
    assert_eq!(ran.code, 1, "{ran:#?}");
    assert_has(&ran.out, phrases);
}

#[test]
fn a_broken_or_deleted_manifest_turns_nothing_off() {
    let checks = json!([{"id": "tidy", "run": ["test", "!", "-e", "junk"]}]);
    let keys = json!({"checks": checks, "unconditional": [{"test": "layout"}]});
    let misspelt = manifest(&keys).to_string().replace("checks", "check");
    for text in [Some(misspelt.as_str()), Some("{"), None] {
        let project = reviewed(keys.clone(), &[]);
        match text {
            Some(text) => project.write(MANIFEST, text),
            None => fs::remove_file(project.root.join(MANIFEST)).unwrap(),
        }
        commit(&project);
        assert_has(&project.run("gate --base main").succeeds().out, &["2 of 2", "last valid"]);
        project.write("junk", "");
        project.write("tests", "unit");
        for arguments in ["gate --base main", "gate --tier nightly"] {
            fails(project.run(arguments), &["tidy: `test` exited", "test layout is missing"]);
        }
    }
}

#[test]
fn a_broken_manifest_with_no_past_fails_a_gate_with_no_base() {
    fails(reviewed(json!({"check": []}), &[]).run("gate --tier nightly"), &["no valid version"]);
}

#[test]
fn a_manifest_too_broken_to_name_its_runner_is_the_error() {
    let project = reviewed(json!({}), &[]);
    project.write(MANIFEST, "{");
    project.run("select").fails(1, &["impacted_tests.json is invalid: line 1"]);
}

#[test]
fn a_deleted_unconditional_test_fails_the_gate_in_any_shard() {
    let project = reviewed(json!({"unconditional": [{"test": "layout"}]}), &[]);
    let gates = ["", "--shard 1/2", "--shard 2/2"].map(|it| format!("gate --base main {it}"));
    gates.iter().for_each(|gate| _ = project.run(gate).succeeds());
    project.write("tests", "unit");
    gates.iter().for_each(|gate| fails(project.run(gate), &["test layout is missing"]));
}

#[test]
fn a_remembered_runner_never_replaces_the_manifests() {
    let project = reviewed(json!({}), &[("test_a.py", "def test_a(): pass")]);
    assert_eq!(project.json("scan --runner pytest")["runner"], "pytest");
    assert_eq!(project.json("scan")["runner"], "command");
    project.run("scan --runner pytest").succeeds();
    project.write("broken", "");
    fails(project.run("gate --base main"), &["stable-fail: unit"]);
}

#[test]
fn the_target_branch_is_the_remotes_and_never_the_head() {
    let project = reviewed(json!({}), &[]);
    project.git("checkout -q main");
    project.write("broken", "");
    commit(&project);
    let gate = || Ran::of(project.command("gate").env("GITHUB_BASE_REF", "main"));
    fails(gate(), &["`main` already holds HEAD", "2 of 2"]);
    project.git("update-ref refs/remotes/origin/main HEAD~");
    fails(gate(), &["changed: broken\n"]);
}

#[test]
fn the_report_lists_only_this_branchs_changes() {
    let rules = json!([{"id": "core", "globs": ["src"], "tests": ["unit"]}]);
    let project = reviewed(json!({"rules": rules}), &[]);
    project.write("src/a.c", "edited");
    let listed = |paths, rules| json!({"changed_paths": paths, "matched_rules": rules});
    assert_fits(&project.json("gate --base main"), listed(json!(["src/a.c"]), json!(["core"])));
    project.write("src/a.c", "");
    project.write("README.md", "");
    assert_fits(&project.json("gate --base main"), listed(json!(["README.md"]), json!([])));
}

#[test]
fn the_gate_deletes_only_what_it_wrote() {
    for keeps_its_list in [true, false] {
        let project = reviewed(json!({"checks": [{"id": "old", "run": ["true"]}]}), &[]);
        let foreign = ["semgrep.sarif", "check-mine.log", "attempt-2/notes.txt"];
        foreign.iter().for_each(|name| project.write(&format!("quality-report/{name}"), "{}"));
        project.run("gate --test-repetitions 3").succeeds();
        let folder = project.root.join("quality-report");
        if !keeps_its_list {
            fs::remove_file(folder.join(".written")).unwrap();
        }
        project.write(MANIFEST, manifest(&json!({})).to_string());
        project.run("gate").succeeds();
        assert!(foreign.iter().all(|name| folder.join(name).exists()));
        let stale = ["check-old.log", "attempt-2/console.log", "attempt-3"];
        assert!(stale.iter().all(|name| !folder.join(name).exists()));
    }
}

#[test]
fn policy_check_finds_each_weakening_and_no_strengthening() {
    let step = |id: &str, program: &str| json!([{"id": id, "run": [program]}]);
    let coverage = |report: &str, floor: u32| json!({"report": report, "line_floor": floor});
    let rule = |glob: &str, test: &str| json!([{"id": "r", "globs": [glob], "tests": [test], "rationale": "x"}]);
    let keys = json!({
        "checks": step("c", "true"), "scans": step("s", "lint"), "smoke": [["app"]],
        "coverage": coverage("a", 70), "tiers": {"pr": {"repetitions": 2}}, "rules": rule("src", "unit"),
    });
    let project = reviewed(keys.clone(), &[]);
    let mut runner = manifest(&keys)["runner"].clone();
    runner["args"] = json!(["--quick"]);
    for (key, value, subjects) in [
        ("checks", json!([]), &["c"][..]),
        ("checks", step("renamed", "true"), &[]),
        ("scans", step("s", "true"), &["s"]),
        ("smoke", json!([]), &["app"]),
        ("smoke", json!([["app"], ["more"]]), &[]),
        ("coverage", json!(null), &["coverage"]),
        ("coverage", coverage("b", 69), &["line_floor", "coverage"]),
        ("coverage", coverage("a", 71), &[]),
        ("tiers", json!({"nightly": {"repetitions": 2}}), &["pr", "nightly"]),
        ("runner", runner, &["args"]),
        ("rules", rule("src", "layout"), &["r"]),
        ("rules", rule("docs", "unit"), &["r"]),
        ("rules", rule("src/*.c", "*"), &[]),
        ("ignore_globs", json!(["docs"]), &["docs"]),
        ("fallback_globs", json!(["src"]), &["fallback_globs"]),
    ] {
        let mut edited = manifest(&keys);
        edited[key] = value;
        project.write(MANIFEST, edited.to_string());
        let ran = project.run("policy check --base main --json");
        let findings = subjects.iter().map(|it| json!({"kind": "gate_weakened", "subject": it}));
        let expected = json!({"findings": Vec::from_iter(findings)});
        assert_fits(&serde_json::from_str(&ran.out).unwrap(), expected);
        assert_eq!(ran.code, i32::from(!subjects.is_empty()));
    }
}

#[test]
fn policy_check_finds_an_unconditional_test_that_went_with_its_entry() {
    let project = reviewed(json!({"unconditional": [{"test": "layout"}]}), &[]);
    project.write("tests", "unit");
    project.write(MANIFEST, manifest(&json!({})).to_string());
    fails(project.run("policy check --base main"), &["layout is no longer unconditional"]);
}
