//! Orderings and caps.

use serde_json::json;

use crate::project::{NO_TESTS, Project, assert_fits, assert_has};

/// The three orderings all differ: `near`, `mid` and `far` are in the order of their likelihood.
fn project(always_run: &[&str]) -> Project {
    let test = |id, duration| {
        let always_run = always_run.contains(&id);
        json!({"id": id, "duration": duration, "always_run": always_run})
    };
    let edge = |id, confidence| json!({"from": id, "to": "a.c", "confidence": confidence});
    Project::with(json!({
        "version": 1,
        "units": [{"id": "a.c"}],
        "tests": [test("far", 2), test("mid", 3), test("near", 2), test("Z1", 5), test("Z2", 5)],
        "edges": [edge("near", 1.0), edge("mid", 0.5), edge("far", 0.2)],
    }))
}

#[test]
fn each_ordering_orders_the_same_tests() {
    let project = project(&[]);
    for (flag, expected) in [
        ("", ["far", "mid", "near"]),
        ("--ordering deterministic", ["far", "mid", "near"]),
        ("--ordering duration", ["mid", "far", "near"]),
        ("--ordering predictive", ["near", "mid", "far"]),
    ] {
        assert_eq!(project.select(&format!("--files a.c {flag}")), expected, "{flag}");
    }
}

#[test]
fn the_default_order_is_bytewise() {
    assert_eq!(project(&["Z1"]).select("--files a.c"), ["Z1", "far", "mid", "near"]);
}

#[test]
fn a_cap_chooses_by_the_predictive_ranking_in_any_order() {
    let project = project(&[]);
    for (flags, expected) in [
        ("--max-tests 2 --ordering predictive", &["near", "mid"][..]),
        ("--max-tests 2", &["mid", "near"]),
        ("--max-tests 1 --ordering duration", &["near"]),
        ("--budget 5", &["mid", "near"]),
        ("--budget 4.9", &["near"]),
        ("--budget 5 --max-tests 1", &["near"]),
    ] {
        assert_eq!(project.select(&format!("--files a.c {flags}")), expected, "{flags}");
    }
    assert_eq!(project.select("--files a.c --budget 1"), NO_TESTS);
}

#[test]
fn always_run_tests_count_toward_a_cap_and_stay_beyond_it() {
    let project = project(&["Z1", "Z2"]);
    for (flags, expected) in [
        ("--max-tests 3", &["Z1", "Z2", "near"][..]),
        ("--max-tests 1", &["Z1", "Z2"]),
        ("--budget 12", &["Z1", "Z2", "near"]),
        ("--budget 0.5", &["Z1", "Z2"]),
    ] {
        assert_eq!(project.select(&format!("--files a.c {flags}")), expected, "{flags}");
    }
}

#[test]
fn a_cap_that_drops_a_test_is_called_unsafe_in_every_format() {
    let project = project(&[]);
    for format in ["", "--json", "--agent", "--pre-edit"] {
        let run = |most| project.run(&format!("select --files a.c --max-tests {most} {format}"));
        assert_has(&run(1).succeeds().err, &["dropped 2 affected tests", "not recall-safe"]);
        assert!(!run(3).succeeds().err.contains("recall-safe"));
    }
    let reply = project.json("select --files a.c --max-tests 1");
    assert_fits(&reply["stats"], json!({"tests_capped": 2, "tests_known": 5}));
    assert_eq!(project.run("select --files a.c --max-tests 1 --agent").json()["capped"], 2);
}
