//! The manifest's part in a selection.

use serde_json::{Value, json};

use crate::project::{ALL_TESTS, NO_TESTS, Project, assert_fits, assert_has};

fn with(manifest: Value) -> Project {
    let (project, mut whole) = (Project::sample(), json!({"version": 1}));
    whole.as_object_mut().unwrap().extend(manifest.as_object().unwrap().clone());
    project.write("impacted_tests.json", format!("{whole:#}"));
    project
}

fn rule(id: &str, glob: &str, tests: &[&str]) -> Value {
    json!({"id": id, "globs": [glob], "tests": tests, "rationale": format!("Because of {id}.")})
}

#[track_caller]
fn runs_everything(project: &Project, arguments: &str, phrases: &[&str]) {
    let reply = project.json(&format!("select {arguments}"));
    assert_eq!(reply["verdict"], "all", "{reply:#}");
    assert_eq!(project.select(arguments), ALL_TESTS);
    assert_has(&reply["fallbacks"].to_string(), phrases);
}

#[test]
fn a_selection_is_the_union_of_unconditional_tests_rules_and_the_graph() {
    let project = with(json!({
        "unconditional": [{"test": "web:app", "rationale": "It guards the layout."}],
        "rules": [rule("one", "src/**", &["core:lonely"]), rule("two", "src/a.c", &["core:pr*"]),
                  rule("other", "web/**", &["core:*"])],
    }));
    let tests = json!([
        {"id": "core:direct", "cause": "change", "value": 1},
        {"id": "core:lonely", "cause": "rule", "value": 1},
        {"id": "core:parse", "cause": "change", "value": 3},
        {"id": "core:print", "cause": "rule", "value": 1},
        {"id": "web:app", "cause": "always_run", "value": 0},
    ]);
    let reply = project.json("select --files src/a.c --semiring tropical");
    assert_fits(&reply, json!({"verdict": "subset", "rules": ["one", "two"], "tests": tests}));
    assert_has(&project.run("explain web:app --files src/a.c").out, &["It guards the layout."]);
    assert_eq!(project.select("--files src/a.c --max-tests 0"), ["web:app"]);
}

#[test]
fn a_rule_is_a_manual_edge_that_outlives_the_manifest() {
    let project = with(json!({"rules": [rule("assets", "assets/**", &["core:lonely"])]}));
    assert_eq!(project.select("--files assets/logo.svg"), ["core:lonely"]);
    project.write("impacted_tests.json", "gone");
    let chain = json!([
        {"from": "core:lonely", "to": "<rule>::assets", "origin": "manual"},
        {"from": "<rule>::assets", "to": "assets/logo.svg", "origin": "manual"},
    ]);
    let rules = json!([{"id": "assets", "rationale": "Because of assets."}]);
    let expected =
        json!({"reason": "rule", "changed": ["assets/logo.svg"], "chain": chain, "rules": rules});
    assert_fits(&project.json("explain core:lonely --selection last"), expected);
    let words = project.run("explain core:lonely --selection last").out;
    assert_has(&words, &["rule assets", "Because of assets."]);
}

#[test]
fn a_fallback_glob_outranks_the_graph_until_a_rule_hands_the_path_over() {
    let project = with(json!({
        "fallback_globs": ["src/**", "web/**"],
        "rules": [rule("graph", "web/**", &[])],
    }));
    runs_everything(&project, "--files src/a.c", &["unreviewed", "src/a.c", "src/**"]);
    runs_everything(&project, "--files src/b.c::parse", &["unreviewed"]);
    runs_everything(&project, "--files src/notes.md", &["unreviewed"]);
    assert_eq!(project.select("--files web/app.py"), ["web:app"]);
    runs_everything(&project, "--files web/new.py", &["unknown_path"]);
}

#[test]
fn review_settles_doubt_but_never_an_edge() {
    let outside = with(json!({"fallback_globs": ["tools/**"]}));
    let ignored = with(json!({"ignore_globs": ["src/**", "assets"]}));
    for project in [outside, ignored] {
        project.write("assets/logo.svg", "");
        let expected = json!({"verdict": "none", "ignored": ["assets/logo.svg"]});
        assert_fits(&project.json("select --files assets/logo.svg"), expected);
        assert_eq!(project.select("--files src/a.c"), ["core:direct", "core:parse"]);
    }
    runs_everything(&with(json!({})), "--files assets/logo.svg", &["unknown_path"]);
}

#[test]
fn an_unknown_path_runs_only_its_component() {
    let project = with(json!({"components": {"site": ["web/**"], "empty": ["docs/**"]}}));
    let reply = project.json("select --files web/new.css");
    let fallbacks = json!([{"kind": "component", "path": "web/new.css"}]);
    let tests = json!([{"id": "web:app", "cause": "fallback"}]);
    assert_fits(&reply, json!({"verdict": "subset", "tests": tests, "fallbacks": fallbacks}));
    assert_eq!(project.json("explain web:app --selection last")["reason"], "fallback");
    runs_everything(&project, "--files docs/conf.py", &["unknown_path"]);
}

#[test]
fn a_manifest_that_cannot_be_trusted_runs_everything() {
    let quiet = "--files src/dead.c";
    runs_everything(
        &with(json!({"rule": []})),
        quiet,
        &["invalid: line ", "unknown key", "did you mean"],
    );
    let misspelled = with(json!({"rules": [rule("r", "web/**", &["core:prase"])]}));
    runs_everything(&misspelled, quiet, &["rule r", "core:prase", "core:parse"]);
    runs_everything(&with(json!({"unconditional": [{"test": "gone"}]})), quiet, &["gone"]);
    let project = with(json!({"ignore_globs": ["**"]}));
    runs_everything(&project, "--files impacted_tests.json", &["impacted_tests.json changed"]);
    runs_everything(
        &project,
        "--files src/dead.c --manifest absent.json",
        &["absent.json is missing"],
    );
    assert_eq!(project.select(quiet), NO_TESTS);
}

#[test]
fn a_manifest_reads_the_same_however_it_was_saved() {
    let project = Project::sample();
    let text = "\r\n{\"version\": 1,\r\n \"rules\": [{\"id\": \"é\", \"globs\": [\" .\\\\données\\\\** \"],\r\n\
                \"tests\": [\"core:lonely \"]}]}\r\n\r\n";
    let utf16: Vec<u8> =
        format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [text.as_bytes(), format!("\u{feff}{text}").as_bytes(), &utf16] {
        project.write("ci/policy.json", bytes);
        assert_eq!(
            project.select("-C ci --manifest policy.json --files ../données/a.csv"),
            ["core:lonely"]
        );
    }
}

#[test]
fn check_reports_each_kind_of_finding() {
    let project = with(json!({
        "unconditional": [{"test": "web:app", "rationale": "x"}, {"test": "core:print", "rationale": "x"}],
        "fallback_globs": ["src/**", "web/**", "lib/**"],
    }));
    project.write("lib/old.c", "");
    project.git("init -q -b main");
    project.git("add -A");
    project.git("commit -qm base");
    assert_has(&project.run("policy check --base main").succeeds().out, &["no findings"]);

    project.write("src/new.c", "");
    project.write("src/reviewed.c", "");
    let manifest = json!({
        "version": 1,
        "fallback_globs": ["src/**"],
        "rules": [rule("narrower", "lib/**", &["core:print"]), rule("reviewed", "src/reviewed.c", &[]),
                  {"id": "bare", "globs": ["nowhere/**"], "tests": ["core:lonly"]}],
    });
    project.write("impacted_tests.json", format!("{manifest:#}"));
    let ran = project.run("policy check --base main --json");
    assert_eq!(ran.code, 1);
    let findings = json!([
        {"kind": "no_rationale", "subject": "bare"},
        {"kind": "unused_glob", "subject": "nowhere/**"},
        {"kind": "unknown_test", "subject": "core:lonly"},
        {"kind": "only_fallback", "subject": "src/new.c"},
        {"kind": "unconditional_removed", "subject": "web:app"},
        {"kind": "fallback_removed", "subject": "web/**"},
    ]);
    assert_fits(&serde_json::from_str(&ran.out).unwrap(), json!({"findings": findings}));

    project.run("policy check --base absent").fails(1, &["absent"]);
    project.write("impacted_tests.json", "{\"version\": 1,\n\"smok\": []}");
    project.run("policy check").fails(1, &["line 2", "\"smok\"", "\"smoke\""]);
}

#[test]
fn suggested_rules_form_a_manifest_that_selects_no_less() {
    let project = Project::sample();
    project.write("src/unknown.c", "");
    let draft = project.run("policy suggest").json();
    let rules = json!([
        {"id": "src", "globs": ["src/a.c", "src/b.c", "src/dead.c"], "tests": ["core:direct", "core:parse", "core:print"]},
        {"id": "web", "globs": ["web/*.md", "web/*.py"], "tests": ["web:app"]},
    ]);
    assert_fits(&draft, json!({"rules": rules}));
    project.write("impacted_tests.json", draft.to_string());
    project.run("policy check").succeeds();
    assert_eq!(project.run("policy suggest").json()["rules"], json!([]));
}

#[test]
fn init_detects_the_runner_and_replaces_nothing() {
    let project = Project::empty();
    project.run("init").fails(2, &["no test runner", "--runner"]);
    project.write("meson.build", "project('demo')");
    project.write("out/meson-private/coredata.dat", "");
    assert_has(&project.run("init").succeeds().out, &["impacted_tests.json", "meson"]);
    let written = std::fs::read_to_string(project.root.join("impacted_tests.json")).unwrap();
    let runner = json!({"kind": "meson", "build_dir": "out"});
    assert_fits(&serde_json::from_str(&written).unwrap(), json!({"version": 1, "runner": runner}));
    project.run("policy check").succeeds();
    project.run("init --runner pytest").fails(1, &["exists already"]);
    assert_eq!(std::fs::read_to_string(project.root.join("impacted_tests.json")).unwrap(), written);
}

/// The reader lists an object's valid keys when it meets another, so the two can be compared.
#[test]
fn the_schema_has_the_keys_that_the_reader_takes() {
    let project = Project::sample();
    let schema = project.run("policy schema").json();
    for (pointer, manifest) in [
        ("", json!({"?": 0})),
        ("/$defs/runner", json!({"runner": {"?": 0}})),
        ("/$defs/runner", json!({"suites": [{"?": 0}]})),
        ("/properties/unconditional/items", json!({"unconditional": [{"?": 0}]})),
        ("/properties/rules/items", json!({"rules": [{"?": 0}]})),
        ("/properties/coverage", json!({"coverage": {"?": 0}})),
        ("/properties/tiers", json!({"tiers": {"?": 0}})),
        ("/$defs/steps/items", json!({"checks": [{"?": 0}]})),
        ("/$defs/tier", json!({"tiers": {"pr": {"?": 0}}})),
    ] {
        project.write("impacted_tests.json", manifest.to_string());
        let error = project.run("policy check").err;
        let valid = error.split_once("(valid: ").unwrap().1.split_once(')').unwrap().0;
        let mut valid: Vec<&str> = valid.split(", ").collect();
        valid.sort_unstable();
        let mut documented: Vec<_> =
            schema.pointer(pointer).unwrap()["properties"].as_object().unwrap().keys().collect();
        documented.sort_unstable();
        assert_eq!(documented, valid, "{pointer}");
    }
}
