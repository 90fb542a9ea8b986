//! The one exclusion reason that needs a recorded run, which an imported graph never has.

use std::sync::Arc;

use serde_json::{from_value, json};
use testwake::pytest::Run;
use testwake::{
    Changes, Event, Journal, Outcome, Reason, Runner, SelectRequest, Subject, TestResult, Workspace,
};

const PASSED: &str = "test_a.py::test_passes";
const FAILED: &str = "test_a.py::test_fails";

#[test]
fn only_a_test_that_passed_and_only_with_no_change_flag_has_already_passed() {
    let folder = tempfile::tempdir().unwrap();
    let source = "def test_passes():\n    pass\n\ndef test_fails():\n    assert False\n";
    std::fs::write(folder.path().join("test_a.py"), source).unwrap();
    std::fs::write(folder.path().join("other.py"), "VALUE = 1\n").unwrap();
    let workspace = Arc::new(Workspace::open(folder.path()).unwrap());

    let start = json!({"platform": "any", "search_path": [], "environment": {}});
    let report = json!({
        "items": [{"code": ["test_a.py", 1, false]}],
        "scopes": [[{"test": PASSED}, [0]]],
        "results": [{"id": PASSED, "failed": false, "fixtures": []},
                    {"id": FAILED, "failed": true, "fixtures": []}],
        "collected": [{"file": "test_a.py", "members": [PASSED, FAILED], "filtered": []}],
        "written": [], "found_path": [], "plugins": [],
    });
    let (mut run, _) = Run::begin(workspace.clone(), from_value(start).unwrap()).unwrap();
    let mut journal = Journal::default();
    journal.add(Event::Chosen { tests: vec![PASSED.into(), FAILED.into()], passed_over: 0 });
    run.begin_tests(&mut journal).unwrap();
    journal.add(Event::Result(TestResult::new(PASSED, Outcome::Passed, 0.5)));
    run.record(&mut journal, &[from_value(report).unwrap()], &[]).unwrap();
    journal.add(Event::Finished);
    journal.settle(Runner::Pytest, 1).unwrap();

    let reason = |test, changes| {
        let mut request = SelectRequest::default();
        request.changes = changes;
        workspace.explain(test, &Subject::Fresh(request)).unwrap().reason
    };
    assert_eq!(reason(PASSED, Changes::SinceLastPass), Reason::AlreadyPassed);
    assert_eq!(reason(FAILED, Changes::SinceLastPass), Reason::AlwaysRun);
    assert_eq!(reason(PASSED, Changes::Files(vec!["other.py".into()])), Reason::Unreached);
}
