//! Why a test is selected or skipped, now and later.

use serde_json::json;

use crate::project::{EXAMPLE, Project, assert_fits, assert_has, graph};

#[test]
fn the_reference_example_gives_the_reference_reply() {
    let reply = Project::with(EXAMPLE).json("explain core:parse --files src/a.c");
    let chain = json!([{"from": "core:parse", "to": "src/b.c::parse", "origin": "runtime"},
                       {"from": "src/b.c::parse", "to": "src/a.c", "origin": "static"}]);
    let expected = json!({"version": 1, "test": "core:parse", "selected": true, "reason": "change",
        "changed": ["src/a.c"], "chain": chain, "edges": chain});
    assert_fits(&reply, expected);
    assert_has(reply["expression"].as_str().unwrap(), &["core:parse", "e1", "e2", "src/a.c"]);
}

#[test]
fn the_chain_is_an_aligned_tree() {
    let (test, total, rate) =
        ("tests/test_cart.py::test_total", "src/shop/cart.py::Cart.total", "src/shop/tax.py::RATE");
    let project = Project::with(json!({
        "version": 1,
        "units": [{"id": total}, {"id": rate}],
        "tests": [{"id": test}],
        "edges": [{"from": test, "to": total, "origin": "runtime"}, {"from": total, "to": rate}],
    }));
    let expected = "\
selected: src/shop/tax.py::RATE changed

  tests/test_cart.py::test_total
  └─ ran    src/shop/cart.py::Cart.total    runtime
     └─ reads  src/shop/tax.py::RATE        static    changed
";
    let ran = project.run(&format!("explain {test} --files {rate}")).succeeds();
    assert_eq!((ran.out.as_str(), ran.err.as_str()), (expected, ""));
}

#[test]
fn each_kind_of_edge_has_its_verb_and_wide_characters_line_up() {
    let project = Project::with(json!({
        "version": 1,
        "units": [{"id": "名前.csv"}, {"id": "data::<listing>"}, {"id": "<env>::TZ"},
                  {"id": "schema.sql"}],
        "tests": [{"id": "t"}],
        "edges": [{"from": "t", "to": "名前.csv", "origin": "runtime"},
                  {"from": "名前.csv", "to": "data::<listing>", "origin": "runtime"},
                  {"from": "data::<listing>", "to": "<env>::TZ", "origin": "runtime"},
                  {"from": "<env>::TZ", "to": "schema.sql", "origin": "manual"}],
    }));
    let tree = "
  └─ used   名前.csv               runtime
     └─ used   data::<listing>     runtime
        └─ used   <env>::TZ        runtime
           └─ needs  schema.sql    manual    changed
";
    assert_has(&project.run("explain t --files schema.sql").out, &[tree]);
}

#[test]
fn the_chain_is_a_shortest_path_and_the_rest_is_counted() {
    let edges = [("t", "a"), ("t", "b"), ("b", "c"), ("c", "b"), ("c", "a"), ("t", "idle")];
    let project = Project::with(json!({
        "version": 1,
        "units": (["a", "b", "c", "idle"].map(|id| json!({"id": id}))),
        "tests": [{"id": "t"}],
        "edges": edges.map(|(from, to)| json!({"from": from, "to": to})),
    }));
    let reply = project.json("explain t --files a c");
    assert_fits(&reply, json!({"changed": ["a", "c"], "chain": [{"from": "t", "to": "a"}]}));
    assert_eq!(reply["edges"].as_array().unwrap().len(), 5);
    let out = project.run("explain t --files a c").out;
    assert_has(&out, &["\nnot shown: 1 other changed unit and 4 other edges; see --json\n"]);
}

#[test]
fn a_skipped_test_has_the_first_reason_that_applies() {
    let project = Project::sample();
    for (arguments, reason) in [
        ("core:parse --files src/a.c --max-tests 1", "capped"),
        ("core:parse --files src/a.c --budget 1 --ordering predictive", "capped"),
        ("core:lonely --files src/a.c", "no_edges"),
        ("core:lonely --files web/app.py", "no_edges"),
        ("web:app --files src/a.c", "out_of_scope"),
        ("core:print --files src/a.c", "unreached"),
    ] {
        let reply = project.json(&format!("explain {arguments}"));
        assert_fits(&reply, json!({"selected": false, "reason": reason}));
        let lines = project.run(&format!("explain {arguments}")).lines();
        assert_eq!(lines[0], format!("skipped: {}", reply["summary"].as_str().unwrap()));
    }
}

#[test]
fn a_test_selected_without_a_path_says_why() {
    let mut graph = graph();
    graph["tests"][1]["always_run"] = json!(true);
    let project = Project::with(graph);
    for (arguments, reason) in [
        ("core:lonely --files src/a.c", "always_run"),
        ("core:print", "always_run"),
        ("core:print --files new.c", "fallback"),
    ] {
        let reply = project.json(&format!("explain {arguments}"));
        assert_fits(&reply, json!({"selected": true, "reason": reason, "chain": []}));
    }
    let out = project.run("explain core:print --files new.c other.c").out;
    assert!(out.starts_with("selected: new.c "), "{out}");
    assert_has(&out, &["\nfallback: other.c "]);
    assert_eq!(out.matches("new.c").count(), 1);
}

#[test]
fn a_saved_selection_explains_itself_after_the_graph_is_replaced() {
    let project = Project::sample();
    let tests = ["core:direct", "core:parse", "core:print", "core:lonely", "web:app"];
    let flags = "--files src/a.c --max-tests 1";
    let explain = |flags: &str| tests.map(|test| project.json(&format!("explain {test} {flags}")));
    let fresh = explain(flags);
    let selection = project.json(&format!("select {flags}"));
    let id = selection["id"].as_str().unwrap();
    assert_eq!(fresh[0]["selection"], id);

    project.import(r#"{"version": 1, "tests": [{"id": "other"}]}"#).succeeds();
    assert_eq!(explain("--selection last"), fresh);
    project.run("select").succeeds();
    assert_eq!(explain(&format!("--selection {id}")), fresh);
    assert_eq!(explain(&format!("--selection {}", &id[..6])), fresh);
    project.run("explain core:parse --selection last").fails(1, &["unknown test"]);
}

#[test]
fn last_is_the_latest_selection_even_if_it_was_made_before() {
    let project = Project::sample();
    for file in ["src/a.c", "web/app.py", "src/a.c"] {
        project.select(&format!("--files {file}"));
    }
    project.run("explain web:app --files web/app.py").succeeds();
    assert_eq!(project.json("explain web:app --selection last")["selected"], false);
}

#[test]
fn an_unknown_test_gets_near_matches() {
    let project = Project::sample();
    let phrases = ["unknown test `core:prase`", "did you mean:\n  core:parse"];
    project.run("explain core:prase --files src/a.c").fails(1, &phrases);
    project.select("--files src/a.c");
    project.run("explain core:prase --selection last --json").fails(1, &phrases);
    project.run("explain src/a.c --files src/a.c").fails(1, &["unknown test"]);
}

#[test]
fn an_unknown_selection_is_an_error() {
    let project = Project::sample();
    project.run("explain core:parse --selection last").fails(1, &["no saved selection"]);
    project.select("--files src/a.c");
    project.run("explain core:parse --selection nope").fails(1, &["`nope`", "testwake status"]);
}

#[test]
fn provenance_is_drawn_with_names_as_text() {
    let (test, unit) = (r#"a "b" <i>"#, "x|y&z.c");
    let edges = json!([{"from": test, "to": unit, "origin": "runtime"}]);
    let project = Project::with(
        json!({"version": 1, "units": [{"id": unit}], "tests": [{"id": test}], "edges": edges}),
    );
    let draw = |format: &str| {
        let mut command = project.command(&format!("explain --files {unit} --format {format}"));
        crate::project::Ran::of(command.arg(test)).succeeds().out
    };
    assert_has(
        &draw("dot"),
        &[
            r#"n0 [label="a \"b\" <i>""#,
            r#"n1 [label="x|y&amp;z.c", style=filled"#,
            r#"n0 -> n1 [label="runtime""#,
        ],
    );
    assert_has(
        &draw("mermaid"),
        &[
            r#"n0(["a #34;b#34; #60;i#62;"])"#,
            r#"n1["x#124;y#38;z.c"]:::changed"#,
            "n0 -->|runtime| n1",
        ],
    );
}
