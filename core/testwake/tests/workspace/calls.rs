//! Requests by name.

use serde_json::{Value, json};
use testwake::Error;

use crate::memory::sample;

#[test]
fn each_name_reaches_its_request() {
    let workspace = sample();
    let call = |name, request: Value| -> Value {
        serde_json::from_str(&workspace.call(name, &request.to_string()).unwrap()).unwrap()
    };
    let selection = call("select", json!({"files": ["src"], "semiring": "viterbi"}));
    assert_eq!(selection["tests"][0], json!({"id": "a", "cause": "change", "value": 0.5}));
    assert_eq!(
        call("explain", json!({"test": "b", "selection": selection["id"]}))["selected"],
        false
    );
    assert_eq!(call("ingest", json!({"results": [{"id": "b", "outcome": "failed"}]}))["failed"], 1);
    assert_eq!(call("status", json!({}))["failing"], json!(["b"]));

    let report = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&report, r#"<testsuite><testcase name="b"/></testsuite>"#).unwrap();
    assert_eq!(call("ingest_junit", json!({"files": [report.path()]}))["passed"], 1);
    assert_eq!(call("import", call("export", json!({})))["edges"], 2);
}

#[test]
fn a_bad_request_is_a_usage_error_that_names_the_fault() {
    for (name, request, words) in [
        ("selcet", "", "did you mean \"select\"?"),
        ("select", r#"{"file": []}"#, "unknown field `file`"),
        ("select", r#"{"max_tests": -1}"#, "max_tests: invalid value"),
        ("select", r#"{"files": [], "base": "main"}"#, "`files` or `base`, not both"),
        ("select", r#"{"head": "main"}"#, "`head` needs `base`"),
        ("select", r#"{"files": [], "all": true}"#, "`all` takes no"),
        ("explain", "{}", "missing field `test`"),
        ("explain", r#"{"test": "a", "file": []}"#, "unknown field `file`"),
        ("explain", r#"{"test": "a", "files": [], "selection": "last"}"#, "its own changes"),
        ("export", "{} {}", "trailing characters"),
        ("scan", "", "in memory"),
        ("run", "", "in memory"),
    ] {
        let error = sample().call(name, request).unwrap_err();
        assert!(matches!(&error, Error::Usage(it) if it.contains(words)), "{name}: {error}");
    }
}
