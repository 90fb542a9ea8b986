//! The replies that every front end must give.

use serde_json::{Value, from_value, to_value};
use testwake::Workspace;

#[test]
fn the_corpus_gives_its_replies() {
    let folder = tempfile::tempdir().unwrap();
    let workspace = Workspace::open(folder.path()).unwrap();
    workspace.import("graph.json", include_bytes!("../../../../tests/release/graph.json")).unwrap();
    let corpus = include_str!("../../../../tests/release/corpus.json");
    for (name, request, expected) in
        serde_json::from_str::<Vec<(String, Value, Value)>>(corpus).unwrap()
    {
        let reply = if name == "select" {
            to_value(workspace.select(&from_value(request).unwrap()).unwrap())
        } else {
            let (test, subject) = (request["test"].as_str().unwrap(), request["subject"].clone());
            to_value(workspace.explain(test, &from_value(subject).unwrap()).unwrap())
        };
        assert_eq!(reply.unwrap(), expected);
    }
}
