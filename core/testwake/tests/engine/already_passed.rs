//! The one exclusion reason that needs a recorded run.

use testwake::{
    Changes, GraphBuilder, Origin, Outcome, Reason, SelectRequest, Subject, TestResult, Workspace,
};

#[test]
fn only_a_test_that_passed_and_only_with_no_change_flag_has_already_passed() {
    let folder = tempfile::tempdir().unwrap();
    let mut graph = GraphBuilder::default();
    for file in ["used.c", "other.c"] {
        std::fs::write(folder.path().join(file), "").unwrap();
        graph.unit(file, None).unwrap();
    }
    for test in ["passes", "fails"] {
        graph.test(test, None, None, false).unwrap();
        graph.edge(test, "used.c", Origin::Static, 1.0, 1.0).unwrap();
    }
    let workspace = Workspace::open(folder.path()).unwrap();
    workspace.import_graph(&graph).unwrap();
    let results = [("passes", Outcome::Passed), ("fails", Outcome::Failed)];
    workspace.ingest(&results.map(|(test, outcome)| TestResult::new(test, outcome, 0.5))).unwrap();

    let reason = |test, changes| {
        let mut request = SelectRequest::default();
        request.changes = changes;
        workspace.explain(test, &Subject::Fresh(request)).unwrap().reason
    };
    assert_eq!(reason("passes", Changes::SinceLastPass), Reason::AlreadyPassed);
    assert_eq!(reason("fails", Changes::SinceLastPass), Reason::AlwaysRun);
    assert_eq!(reason("passes", Changes::Files(vec!["other.c".into()])), Reason::Unreached);
}
