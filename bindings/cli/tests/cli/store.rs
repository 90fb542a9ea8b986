//! `scan` and `status`.

use serde_json::json;

use crate::project::{Project, assert_fits, assert_has};

#[test]
fn without_a_graph_commands_say_how_to_get_one_and_create_nothing() {
    let project = Project::empty();
    for arguments in ["select", "select --files a.c --exit-code", "explain t", "export"] {
        project.run(arguments).fails(1, &["no graph", "testwake import"]);
    }
    assert_has(&project.run("status").succeeds().out, &["none yet"]);
    assert_fits(&project.json("status"), json!({"format": null, "selections": []}));
    assert!(!project.root.join(".testwake").exists());
}

/// A stray store would become the root of every project below it.
#[test]
fn a_scan_that_detects_no_runner_creates_nothing() {
    let project = Project::empty();
    project.run("scan").fails(2, &["pytest"]);
    assert!(!project.root.join(".testwake").exists());
}

#[test]
fn status_shows_the_graph_and_the_newest_selection_first() {
    let project = Project::sample();
    let first = project.json("select --files src/a.c");
    let second = project.json("select --files new.c");
    let expected = json!({
        "version": 1,
        "root": project.root,
        "imported": {"units": 6, "tests": 5, "edges": 6, "components": 2},
        "selections": [{"id": second["id"], "verdict": "all", "tests": 5, "changed": 1},
                       {"id": first["id"], "verdict": "subset", "tests": 2, "changed": 1}],
    });
    assert_fits(&project.json("status"), expected);
    let row = format!("  {}  subset  2 tests  1 changed  ", first["id"].as_str().unwrap());
    let size = "imported  6 units, 5 tests and 6 edges in 2 components\n";
    assert_has(&project.run("status").succeeds().out, &[size, "recent selections\n", &row]);
}

#[test]
fn scan_parses_once_and_remembers_the_runner() {
    let project = Project::empty();
    project.write("tax.py", "RATE = 2\n");
    project.write("test_tax.py", "from tax import RATE\n\ndef test_rate():\n    assert RATE\n");
    let reply = project.json("scan --runner pytest");
    assert_fits(&reply, json!({"runner": "pytest", "files": 2, "parsed": 2, "opaque": []}));
    let out = project.run("scan").succeeds().out;
    assert_has(&out, &["scanned: 2 files for pytest (0 parsed, 2 cached)\n", "graph: "]);
    assert_eq!(project.json("status")["runner"], "pytest");
}

#[test]
fn scan_warns_of_a_file_that_it_cannot_analyse() {
    let project = Project::empty();
    project.write("broken.py", "def (:\n");
    let ran = project.run("scan --runner pytest").succeeds();
    assert_has(&ran.err, &["warning: broken.py cannot be analysed: "]);
    assert_fits(&project.json("scan")["opaque"], json!([{"path": "broken.py"}]));
}

#[cfg(unix)]
#[test]
fn a_limit_on_the_size_of_files_is_an_error_and_no_crash() {
    let project = Project::sample();
    let limited = std::process::Command::new("sh")
        .args(["-c", r#"ulimit -f 1; "$0" gc"#, env!("CARGO_BIN_EXE_testwake")])
        .current_dir(&project.root)
        .output()
        .unwrap();
    assert_eq!(limited.status.code(), Some(1));
    assert_has(&String::from_utf8_lossy(&limited.stderr), &["store.sqlite"]);
}
