//! What `select` answers, in each format.

use serde_json::{Value, json};

use crate::project::{ALL_TESTS, EXAMPLE, NO_TESTS, Project, assert_fits, assert_has, graph};

#[test]
fn the_reference_example_gives_the_reference_reply() {
    let reply = Project::with(EXAMPLE).json("select --files src/a.c --semiring viterbi");
    let expected = json!({"version": 1, "verdict": "subset", "changed": ["src/a.c"],
        "tests": [{"id": "core:parse", "cause": "change", "value": 0.9}],
        "fallbacks": [], "stats": {"components_visited": ["core"], "nodes_visited": 3}});
    assert_fits(&reply, expected);
    let id = reply["id"].as_str().unwrap();
    assert!(id.len() == 12 && id.chars().all(|c| c.is_ascii_hexdigit()), "{id}");
}

#[test]
fn piped_output_is_ids_and_the_summary_goes_to_standard_error() {
    let project = Project::sample();
    let ran = project.run("select --files src/a.c README.md").succeeds();
    let reply = project.json("select --files src/a.c README.md");
    let id = reply["id"].as_str().unwrap();
    assert_eq!(ran.out, "core:direct\ncore:parse\n");
    let summary = format!(
        "changed: src/a.c\nignored: README.md\nwhy: 2 tests: src/a.c changed\nselected: 2 of 5 tests (selection {id})\n"
    );
    assert_eq!(ran.err, summary);
    assert_eq!(project.run("select --files src/a.c --json").err, "");
}

#[test]
fn long_lists_are_cut_in_the_summary_only() {
    let project = Project::sample();
    let files: Vec<_> = (1..=8).map(|number| format!("new{number}.c")).collect();
    let arguments = format!("select --files {}", files.join(" "));
    let err = project.run(&arguments).succeeds().err;
    assert_has(&err, &["new4.c, new5.c and 3 more\n", "fallback: and 3 more", "5 of 5 tests"]);
    assert_eq!(project.json(&arguments)["changed"], json!(files));
}

#[test]
fn only_reached_components_are_visited() {
    let reply = Project::sample().json("select --files web/app.py");
    assert_fits(&reply["stats"], json!({"components_visited": ["web"], "nodes_visited": 2}));
}

#[test]
fn with_no_change_flag_a_test_that_never_passed_is_due() {
    let reply = Project::sample().json("select");
    let tests = ALL_TESTS.map(|id| json!({"id": id, "cause": "always_run"}));
    assert_fits(&reply, json!({"changed": [], "tests": tests, "fallbacks": []}));
}

#[test]
fn each_semiring_has_its_value_with_and_without_a_path() {
    let mut graph = graph();
    graph["tests"][1]["always_run"] = json!(true);
    let project = Project::with(graph);
    for (semiring, [direct, lonely, parse]) in [
        ("boolean", [json!(true), json!(true), json!(true)]),
        ("viterbi", [1.0, 1.0, 0.9].map(Value::from)),
        ("tropical", [1.0, 0.0, 3.0].map(Value::from)),
        ("cost", [0.5, 0.25, 1.5].map(Value::from)),
    ] {
        let reply = project.json(&format!("select --files src/a.c --semiring {semiring}"));
        let tests = json!([
            {"id": "core:direct", "cause": "change", "value": direct},
            {"id": "core:lonely", "cause": "always_run", "value": lonely},
            {"id": "core:parse", "cause": "change", "value": parse},
        ]);
        assert_fits(&reply["tests"], tests);
        assert_eq!(reply["expected_duration"].as_f64(), (semiring == "cost").then_some(2.25));
    }
    let ran = project.run("select --files src/a.c --semiring cost");
    assert_eq!(ran.out, "core:direct\ncore:lonely\ncore:parse\n");
    assert_has(&ran.err, &["expected to take 2.25 s"]);
}

#[test]
fn an_always_run_test_has_the_pathless_value_even_with_a_path() {
    let project = Project::with(EXAMPLE.replace("false", "true"));
    for (semiring, value) in [("viterbi", 1), ("tropical", 0)] {
        let reply = project.json(&format!("select --files src/a.c --semiring {semiring}"));
        assert_fits(&reply["tests"], json!([{"id": "core:parse", "value": value}]));
    }
}

#[test]
fn the_same_inputs_give_the_same_bytes() {
    let (project, twin) = (Project::sample(), Project::sample());
    for format in ["", "--json", "--agent", "--pre-edit"] {
        let arguments = format!("select --files src/a.c web/app.py --ordering predictive {format}");
        let first = project.run(&arguments).succeeds();
        project.run("select --files src/b.c").succeeds();
        assert_eq!(project.run(&arguments), first);
        assert_eq!(twin.run(&arguments), first);
    }
    let id = |files| project.json(&format!("select --files {files}"))["id"].clone();
    assert_eq!(id("src/a.c web/app.py"), id("web/app.py ./src/a.c src/a.c"));
    assert_ne!(id("src/a.c"), id("web/app.py"));
}

#[test]
fn the_exit_code_tells_the_verdict_only_when_asked() {
    let project = Project::sample();
    for (file, verdict, code) in
        [("src/a.c", "subset", 0), ("src/new.c", "all", 10), ("src/dead.c", "none", 20)]
    {
        assert_eq!(project.json(&format!("select --files {file}"))["verdict"], verdict);
        for format in ["", "--json", "--agent", "--pre-edit"] {
            let arguments = format!("select --files {file} {format}");
            let plain = project.run(&arguments).succeeds();
            let coded = project.run(&format!("{arguments} --exit-code"));
            assert_eq!((coded.code, coded.out), (code, plain.out));
        }
    }
    assert_eq!(project.select("--files src/dead.c"), NO_TESTS);
}

#[test]
fn an_agent_gets_one_line_with_reasons_and_untested_units() {
    let project = Project::sample();
    let ran = project.run("select --files src/b.c::print src/dead.c --agent").succeeds();
    let reply: Value = serde_json::from_str(&ran.out).unwrap();
    let id = reply["id"].as_str().unwrap();
    let expected = concat!(
        r#"{"version":1,"id":"ID","verdict":"subset","changed":["src/b.c::print","src/dead.c"],"#,
        r#""tests":[{"id":"core:print","cause":"change","why":"src/b.c::print changed"}],"#,
        r#""untested":["src/dead.c"],"fallbacks":[]}"#,
        "\n",
    );
    assert_eq!((ran.out, ran.err), (expected.replace("ID", id), String::new()));
    assert_eq!(project.json(&format!("explain core:print --selection {id}"))["selected"], true);

    let reply = project.run("select --files new.c --agent").json();
    let fallbacks = json!([{"kind": "unknown_path", "path": "new.c"}]);
    assert_fits(&reply, json!({"verdict": "all", "fallbacks": fallbacks}));
}

#[test]
fn pre_edit_shows_the_reach_and_saves_nothing() {
    let project = Project::sample();
    let ran = project.run("select --pre-edit --files src/a.c src/dead.c").succeeds();
    assert_eq!(ran.out, "core:direct\ncore:parse\n");
    assert_eq!(
        ran.err,
        "editing: src/a.c, src/dead.c\nuntested: src/dead.c\nwhy: 2 tests: src/a.c changed\nwould select: 2 of 5 tests\n"
    );
    assert_eq!(project.json("status")["selections"], json!([]));
}

#[test]
fn a_bare_list_is_never_empty_when_everything_must_run() {
    let project = Project::with(json!({"version": 1}));
    project.run("select --files a.c").fails(1, &["no test is known", "a.c changed"]);
    assert_eq!(project.json("select --files a.c")["verdict"], "all");
}

#[test]
fn the_summary_counts_the_top_causes_and_names_what_their_tests_share() {
    let edge = |from: &str, to: &str| json!({"from": from, "to": to});
    let project = Project::with(json!({
        "version": 1,
        "units": [{"id": "a.c"}, {"id": "b.c"}, {"id": "inner.c"}, {"id": "shared.c"}],
        "tests": [{"id": "t1"}, {"id": "t2"}, {"id": "t3"}, {"id": "t4"}],
        "edges": [edge("t1", "shared.c"), edge("t2", "shared.c"), edge("t3", "shared.c"),
                  edge("shared.c", "inner.c"), edge("inner.c", "a.c"), edge("t4", "b.c")],
    }));
    let why =
        "why: 3 tests: a.c changed, and they reach it through shared.c\nwhy: 1 test: b.c changed\n";
    assert_has(&project.run("select --files a.c b.c").err, &[why]);
}
