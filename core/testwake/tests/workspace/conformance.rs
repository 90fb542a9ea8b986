//! The replies that every front end must give.

use serde_json::{Value, from_value, to_value};
use testwake::{Subject, Workspace};

#[test]
fn the_corpus_gives_its_replies() {
    let folder = tempfile::tempdir().unwrap();
    let workspace = Workspace::open(folder.path()).unwrap();
    workspace.import("graph.json", include_bytes!("../../../../tests/release/graph.json")).unwrap();
    let corpus = include_str!("../../../../tests/release/corpus.json");
    for (name, mut request, expected) in
        serde_json::from_str::<Vec<(String, Value, Value)>>(corpus).unwrap()
    {
        let reply = if name == "select" {
            to_value(workspace.select(&from_value(request).unwrap()).unwrap())
        } else {
            let test = request.as_object_mut().unwrap().remove("test").unwrap();
            let subject = Subject::Fresh(from_value(request).unwrap());
            to_value(workspace.explain(test.as_str().unwrap(), &subject).unwrap())
        };
        assert_eq!(reply.unwrap(), expected);
    }
}
