//! Which scans pass the gate, by what SARIF 2.1.0 says of their output.

use serde_json::{Value, json};

use crate::gate::reviewed;

/// A log with one run that has these keys. The rules `N` and `X` are notes by default.
fn log(mut run: Value) -> String {
    let note = |id: &str| json!({"id": id, "defaultConfiguration": {"level": "note"}});
    let alarm = json!({"id": "A", "defaultConfiguration": {"level": "error"}});
    let driver = json!({"name": "x", "rules": [note("N"), {"id": "W"}], "notifications": [alarm]});
    run["tool"] = json!({"driver": driver, "extensions": [{"name": "pack", "rules": [note("X")]}]});
    json!({"version": "2.1.0", "runs": [run]}).to_string()
}

/// Checks whether each log passes, with `base` as the scan of the merge base.
fn check(base: Value, logs: impl IntoIterator<Item = (Value, bool)>) {
    let scans = json!({"scans": [{"id": "lint", "run": ["cat", "out.sarif"]}]});
    let project = reviewed(scans, &[("out.sarif", &log(base))]);
    for (run, passes) in logs {
        project.write("out.sarif", log(run.clone()));
        let ran = project.run("gate --base main");
        assert_eq!(ran.code, i32::from(!passes), "{run}: {ran:#?}");
    }
}

#[test]
fn a_new_result_fails_unless_it_is_mild_or_suppressed() {
    let results = [
        (json!({"ruleId": "W"}), false),
        (json!({"ruleId": "N"}), true),
        (json!({"ruleId": "N/part"}), true),
        (json!({"ruleId": "N", "level": "error"}), false),
        (json!({"ruleIndex": 0}), true),
        (json!({"ruleId": "W", "ruleIndex": -1}), false),
        (json!({"rule": {"index": 0, "toolComponent": {"index": 0}}}), true),
        (json!({"kind": "pass"}), true),
        (json!({"kind": null}), false),
        (json!({"baselineState": "absent"}), true),
        (json!({"suppressions": []}), false),
        (json!({"suppressions": [{"kind": "inSource"}]}), true),
        (json!({"suppressions": [{"status": "underReview"}]}), false),
        (json!({"suppressions": [{"status": "accepted"}, {"status": "rejected"}]}), false),
    ];
    check(json!({"results": []}), results.map(|(it, passes)| (json!({"results": [it]}), passes)));
}

#[test]
fn an_invocation_may_override_a_rules_level() {
    let overridden = |id: &str, level: &str| {
        let overrides = json!([{"descriptor": {"id": id}, "configuration": {"level": level}}]);
        json!({"results": [{"ruleId": id}], "invocations": [{"ruleConfigurationOverrides": overrides}]})
    };
    let logs = [(overridden("N", "error"), false), (overridden("W", "note"), true)];
    check(json!({"results": []}), logs);
}

#[test]
fn a_scan_that_did_not_finish_fails_though_nothing_is_new() {
    let old = json!([{"ruleId": "W"}]);
    let invoked = |invocation: Value| json!({"results": old, "invocations": [invocation]});
    let logs = [
        (invoked(json!({"toolExecutionNotifications": [{"level": "warning"}]})), true),
        (invoked(json!({"executionSuccessful": false})), false),
        (invoked(json!({"toolConfigurationNotifications": [{"level": "error"}]})), false),
        (invoked(json!({"toolExecutionNotifications": [{"descriptor": {"id": "A"}}]})), false),
        (json!({"results": null}), false),
        (json!({}), false),
    ];
    check(json!({"results": old}), logs);
}

#[test]
fn an_old_result_that_did_not_count_excuses_none_that_does() {
    let suppressed = json!({"ruleId": "W", "suppressions": [{"kind": "inSource"}]});
    let base = json!({"results": [suppressed, {"ruleId": "W", "baselineState": "absent"}]});
    check(base, [(json!({"results": [{"ruleId": "W"}]}), false)]);
}
