//! `run` with the `command` adapter, and the evidence of declared tests.
#![cfg(unix)]

use serde_json::{Value, json};

use crate::project::{ALL_TESTS, NO_TESTS, Project, assert_fits, assert_has, graph};

/// A test fails while its name is in `../failing`, and is ignored while it is in `../ignored`.
const RUNNER: &str = r#"
echo started >> ../starts
echo '<testsuite>' > "$2"
while read -r test; do
    grep -qxF -- "$test" ../ignored && continue
    echo "output of $test"
    failure=$(grep -qxF -- "$test" ../failing && echo '<failure/>')
    echo "<testcase name='$test' time='2'>$failure</testcase>" >> "$2"
done < "$1"
echo '</testsuite>' >> "$2"
. ../afterwards
"#;

pub fn project() -> Project {
    let mut graph = graph();
    let edge = json!({"from": "core:lonely", "to": "src/dead.c", "origin": "static"});
    graph["edges"].as_array_mut().unwrap().push(edge);
    let project = Project::with(graph);
    project.write_sample_files("");
    project.write("../run.sh", RUNNER);
    project.write("../list", ALL_TESTS.join("\r\n\r\n"));
    ["../failing", "../ignored", "../afterwards", "../starts"]
        .iter()
        .for_each(|it| project.write(it, ""));
    configure(&project, json!({}));
    project
}

pub fn configure(project: &Project, more: Value) {
    let mut runner = json!({"kind": "command", "list": ["cat", "../list"], "run": ["sh", "../run.sh", "{list}", "{junit}"]});
    runner.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    project.write("impacted_tests.json", json!({"version": 1, "runner": runner}).to_string());
}

/// The tests that ran.
#[track_caller]
pub fn run(project: &Project, arguments: &str, code: i32) -> Vec<String> {
    let ran = project.run(&format!("run {arguments}"));
    assert_eq!(ran.code, code, "{ran:#?}");
    ran.out.lines().filter_map(|it| it.strip_prefix("output of ")).map(String::from).collect()
}

#[test]
fn only_what_changed_since_each_pass_runs() {
    let project = project();
    assert_eq!(run(&project, "", 0), ALL_TESTS);
    assert_eq!(run(&project, "", 0), NO_TESTS);
    assert_eq!(std::fs::read_to_string(project.root.join("../starts")).unwrap(), "started\n");
    assert_eq!(project.json("explain web:app")["reason"], "already_passed");

    project.write("src/a.c", "edited");
    assert_eq!(run(&project, "--max-tests 1", 0).len(), 1);
    assert_eq!(run(&project, "", 0).len(), 1, "the test that the cap dropped stayed due");
    project.write("src/a.c", "src/a.c");
    assert_eq!(run(&project, "", 0), NO_TESTS, "these inputs have passed before");
    assert_eq!(run(&project, "--all", 0), ALL_TESTS);
    assert_eq!(project.json("select --files web/app.py --semiring cost")["expected_duration"], 2.0);
}

#[test]
fn a_failure_runs_until_it_passes() {
    let project = project();
    project.write("../failing", "web:app");
    run(&project, "", 1);
    assert_eq!(project.select("--files src/dead.c"), ["core:lonely", "web:app"]);
    assert_eq!(project.json("status")["failing"], json!(["web:app"]));
    project.write("../failing", "");
    assert_eq!(run(&project, "", 0), ["web:app"]);
    assert_eq!(run(&project, "", 0), NO_TESTS);
}

#[test]
fn a_partial_run_cannot_use_a_fallback_up() {
    let project = project();
    run(&project, "", 0);
    project.write("unknown.bin", "");
    assert_eq!(run(&project, "-- --only-the-quick-cases", 0), ALL_TESTS);
    assert_eq!(run(&project, "--files web/app.py", 0), ["web:app"]);
    assert_eq!(run(&project, "", 0), ALL_TESTS[..4]);
}

#[test]
fn a_change_that_takes_its_own_edge_away_still_selects_the_test() {
    let project = project();
    run(&project, "", 0);
    let mut graph = graph();
    graph["edges"][0] = json!({"from": "core:lonely", "to": "src/dead.c", "origin": "static"});
    let edge = json!({"from": "core:direct", "to": "src/dead.c", "origin": "static"});
    graph["edges"].as_array_mut().unwrap().push(edge);
    project.import(graph).succeeds();
    assert_eq!(project.select(""), NO_TESTS);
    project.write("src/a.c", "edited");
    let tests = json!([{"id": "core:direct", "cause": "fallback"}, {"id": "core:parse", "cause": "change"}]);
    assert_fits(
        &project.json("select"),
        json!({"tests": tests, "fallbacks": [{"kind": "lost_edge"}]}),
    );
}

#[test]
fn a_file_that_git_ignores_counts_if_the_graph_names_it() {
    let project = project();
    project.write(".gitignore", "web/\n");
    run(&project, "", 0);
    project.write("web/app.py", "edited");
    assert_eq!(project.select(""), ["web:app"]);
}

#[test]
fn a_file_edited_during_the_run_stays_changed() {
    let project = project();
    project.write(
        "../afterwards",
        "sleep 0.02; echo edited > web/app.py; printf web/app.py > web/app.py",
    );
    run(&project, "", 0);
    assert_eq!(project.select(""), ["web:app"]);
}

#[test]
fn a_test_with_no_edges_runs_on_any_change_that_review_has_not_settled() {
    let project = project();
    project.write("../list", "web:app\n-odd $name*\n");
    project.run("scan").succeeds();
    let reply = project.json("select --files web/app.py");
    assert_fits(
        &reply,
        json!({"tests": [{"id": "-odd $name*"}, {"id": "web:app"}], "fallbacks": [{"kind": "widened"}]}),
    );
    assert_eq!(run(&project, "--files src/a.c", 0), ["-odd $name*"]);

    let text = std::fs::read_to_string(project.root.join("impacted_tests.json")).unwrap();
    let mut manifest: Value = serde_json::from_str(&text).unwrap();
    manifest["rules"] = json!([{"id": "web", "globs": ["web/**"], "tests": ["web:app"]}]);
    project.write("impacted_tests.json", manifest.to_string());
    assert_eq!(project.select("--files web/app.py"), ["web:app"]);
}

#[test]
fn whatever_keeps_a_test_from_running_fails_the_run_and_leaves_it_due() {
    let project = project();
    project.write("../ignored", "web:app");
    let ran = project.run("run --json");
    assert_eq!(ran.code, 1);
    assert_fits(
        &serde_json::from_str(&ran.out).unwrap(),
        json!({"passed": false, "missing": ["web:app"]}),
    );
    project.write("../ignored", "");

    for (afterwards, settings, phrase) in [
        ("echo '<testsuite' > \"$2\"", json!({}), "junit.xml: line"),
        ("rm \"$2\"; kill -9 $$", json!({}), "was killed"),
        ("rm \"$2\"; sleep 60", json!({"timeout": 0.5}), "ran out of time"),
        ("", json!({"build": ["false"]}), "the build exited with status 1"),
        ("", json!({"run": ["no-such-runner"]}), "cannot find `no-such-runner`"),
    ] {
        project.write("../afterwards", afterwards);
        configure(&project, settings);
        let ran = project.run("run");
        assert_eq!(ran.code, 1, "{ran:#?}");
        assert_has(&ran.err, &[phrase]);
        assert!(project.select("").contains(&"web:app".to_owned()));
    }
}

#[test]
fn a_failure_outside_any_test_voids_the_passes_of_its_run() {
    let project = project();
    let stray = r#"sed -i 's|</testsuite>|<testcase name=""><failure/></testcase>&|' "$2""#;
    for (afterwards, phrase) in [
        (stray, "not asked for: <a case with no name"),
        ("exit 4", "exited with status 4, though no test failed"),
    ] {
        project.write("../afterwards", afterwards);
        let ran = project.run("run --all");
        assert_eq!(ran.code, 1, "{ran:#?}");
        assert_has(&ran.err, &[phrase]);
        project.write("../afterwards", "");
        assert_eq!(run(&project, "", 0), ALL_TESTS);
    }
}

#[test]
fn a_runner_with_no_test_fails_the_run_and_the_gate() {
    let project = project();
    project.write("../list", "");
    for command in ["run", "gate --base HEAD"] {
        let ran = project.run(command);
        assert_eq!(ran.code, 1, "{ran:#?}");
        assert_has(&(ran.out + &ran.err), &["has no test"]);
    }
}

#[test]
fn too_many_ids_for_a_command_line_point_to_the_list() {
    let project = project();
    let long = format!("{}%g", "t".repeat(2000));
    configure(&project, json!({"list": ["seq", "-f", long, "4000"], "run": ["true", "{tests}"]}));
    assert_has(&project.run("run").err, &["too long", "{list}"]);
}
