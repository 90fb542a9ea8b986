//! A workspace in memory, and a graph built by calls.

use testwake::{
    Changes, Error, GraphBuilder, Origin, Outcome, SelectRequest, TestResult, Workspace,
};

const FILE: &str = r#"{"version": 1,
    "units": [{"id": "./src//a.c", "component": "core"}, {"id": "//lib:b"}],
    "tests": [{"id": "a", "duration": 1.5}, {"id": "b"}, {"id": "c", "always_run": true}],
    "edges": [{"from": "a", "to": "src/a.c", "origin": "runtime", "confidence": 0.5, "distance": 2},
              {"from": "b", "to": "//lib:b"}]}"#;

fn graph() -> testwake::Result<GraphBuilder> {
    let mut graph = GraphBuilder::default();
    graph.edge("a", "src/a.c", Origin::Runtime, 0.5, 2.0)?;
    graph.edge("b", "//lib:b", Origin::Static, 1.0, 1.0)?;
    graph.unit("./src//a.c", Some("core"))?;
    graph.unit("//lib:b", None)?;
    graph.test("a", None, Some(1.5), false)?;
    graph.test("b", None, None, false)?;
    graph.test("c", None, None, true)?;
    Ok(graph)
}

pub fn sample() -> Workspace {
    let workspace = Workspace::in_memory().unwrap();
    workspace.import_graph(&graph().unwrap()).unwrap();
    workspace
}

fn request(changes: Changes) -> SelectRequest {
    let mut request = SelectRequest::default();
    request.changes = changes;
    request
}

#[test]
fn calls_in_memory_answer_as_a_file_on_disk_does() {
    let folder = tempfile::tempdir().unwrap();
    let (disk, memory) = (Workspace::open(folder.path()).unwrap(), sample());
    disk.import("graph.json", FILE.as_bytes()).unwrap();
    assert_eq!(memory.call("export", "").unwrap(), disk.call("export", "").unwrap());
    for id in ["src/a.c", "x/../src\\a.c", "src/", ".", "src/a.c::f", "//lib:b", "new.c", "a.md"] {
        let request = request(Changes::Files(vec![id.into()]));
        assert_eq!(memory.select(&request).unwrap(), disk.select(&request).unwrap(), "{id}");
    }
}

#[test]
fn a_path_outside_the_graph_selects_everything() {
    for path in ["../src/a.c", "../../src/a.c", "/src/a.c"] {
        let selection = sample().select(&request(Changes::Files(vec![path.into()]))).unwrap();
        assert_eq!((selection.tests.len(), selection.changed), (3, vec![path.to_owned()]));
    }
}

#[test]
fn a_pass_cannot_hide_a_change_that_memory_does_not_see() {
    let workspace = sample();
    workspace.ingest(&[TestResult::new("a", Outcome::Passed, 1.0)]).unwrap();
    for changes in [Changes::SinceLastPass, Changes::Base { base: "HEAD".into(), head: None }] {
        assert!(matches!(workspace.select(&request(changes)), Err(Error::Usage(_))));
    }
    let selection = workspace.select(&request(Changes::Files(vec!["src/a.c".into()]))).unwrap();
    assert_eq!(selection.tests[0].id, "a");
}

#[test]
fn a_graph_that_does_not_link_names_the_entry_and_can_be_mended() {
    let (workspace, mut graph) = (sample(), graph().unwrap());
    let refusal = |graph: &GraphBuilder| workspace.import_graph(graph).unwrap_err().to_string();
    graph.edge("b", "src/b.c", Origin::Static, 1.0, 1.0).unwrap();
    assert!(refusal(&graph).contains("edges[2]: dangling edge: \"to\" is \"src/b.c\""));
    graph.unit("src/b.c", None).unwrap();
    assert_eq!(workspace.import_graph(&graph).unwrap().size.edges, 3);
    graph.unit("src\\a.c", None).unwrap();
    assert!(refusal(&graph).contains("units[3]: duplicate id \"src/a.c\", also in units[0]"));
}
