//! `import` and `export`.

use std::fs::File;

use serde_json::json;

use crate::project::{EXAMPLE, Project, Ran, assert_fits, graph};

#[test]
fn import_reports_the_size() {
    let project = Project::empty();
    let ran = project.import(EXAMPLE).succeeds();
    assert_eq!(ran.out, "imported: 2 units, 1 test and 2 edges in 1 component\n");
    let size = json!({"version": 1, "units": 2, "tests": 1, "edges": 2, "components": 1});
    assert_fits(&project.json("import ../graph.json"), size);
}

#[test]
fn a_dash_is_standard_input() {
    let project = Project::empty();
    let import = |text| {
        project.write("../input", text);
        Ran::of(
            project.command("import -").stdin(File::open(project.root.join("../input")).unwrap()),
        )
    };
    import(EXAMPLE).succeeds();
    import("").fails(1, &["standard input", "empty"]);
    assert_eq!(project.select("--files src/a.c"), ["core:parse"]);
}

#[test]
fn an_import_replaces_the_previous_one() {
    let project = Project::sample();
    project.import(EXAMPLE).succeeds();
    assert_eq!(project.select(""), ["core:parse"]);
}

#[test]
fn a_malformed_graph_names_the_place_and_keeps_the_previous_import() {
    let project = Project::sample();
    let before = project.run("export").succeeds();
    for (text, phrases) in [
        (EXAMPLE[..120].to_owned(), ["line 3", "malformed JSON"]),
        (EXAMPLE.replace(r#""to": "src/a.c""#, r#""to": "src/z.c""#), ["edges[1]", "src/z.c"]),
        (EXAMPLE.replace(r#""id": "core:parse""#, r#""id": "src/a.c""#), ["tests[0]", "duplicate"]),
        (EXAMPLE.replace("0.9", "1.5"), ["edges[1]", "confidence"]),
        (EXAMPLE.replace("1.5", "-1"), ["tests[0]", "duration"]),
        (EXAMPLE.replace("runtime", "dynamic"), ["edges[0]", "static, runtime, manual"]),
        (EXAMPLE.replace("always_run", "alwaysRun"), ["tests[0]", "always_run"]),
        (EXAMPLE.replace(r#""version": 1"#, r#""version": 2"#), ["version", "2"]),
    ] {
        project.import(text).fails(1, &["graph.json", phrases[0], phrases[1]]);
        assert_eq!(project.run("export"), before);
    }
    project.run("import absent.json").fails(1, &["absent.json"]);
    assert_eq!(project.run("export"), before);
}

#[test]
fn export_fills_in_defaults() {
    let project = Project::with(json!({"version": 1, "units": [{"id": "a.c"}],
        "tests": [{"id": "t"}], "edges": [{"from": "t", "to": "a.c"}]}));
    let expected = json!({"version": 1,
        "units": [{"id": "a.c", "component": "default"}],
        "tests": [{"id": "t", "component": "default", "always_run": false}],
        "edges": [{"from": "t", "to": "a.c", "origin": "static", "confidence": 1, "distance": 1}]});
    assert_fits(&project.run("export").json(), expected);
}

#[test]
fn an_export_imports_to_the_same_graph() {
    let mut graph = graph();
    graph["tests"][1]["always_run"] = json!(true);
    graph["edges"].as_array_mut().unwrap().extend([
        json!({"from": "web/app.py", "to": "src/a.c", "confidence": 1.0 / 3.0}),
        json!({"from": "core:direct", "to": "src/a.c", "origin": "static"}),
    ]);
    let project = Project::with(&graph);
    let exported = project.run("export").succeeds().out;
    let copy = Project::with(&exported);
    assert_eq!(copy.run("export").out, exported);
    assert_fits(&copy.json("status")["imported"], json!({"units": 6, "tests": 5, "edges": 8}));
    for semiring in ["viterbi", "tropical", "cost"] {
        let arguments = format!("select --files src/a.c --semiring {semiring} --json");
        assert_eq!(copy.run(&arguments), project.run(&arguments).succeeds());
    }
}
