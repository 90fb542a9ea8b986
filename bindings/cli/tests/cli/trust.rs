//! Audits, shards, merging, pruning, statistics, and a store that cannot be used.
#![cfg(unix)]

use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use crate::project::{ALL_TESTS, NO_TESTS, Project, assert_fits, assert_has};
use crate::run::{project, run};

const STORE: &str = ".testwake/store.sqlite";

/// Another checkout, with this one's store as a cache would restore it.
fn checkout_of(original: &Project) -> Project {
    let copy = project();
    fs::remove_dir_all(copy.root.join(".testwake")).unwrap();
    let copied = Command::new("cp").arg("-R").arg(original.root.join(".")).arg(&copy.root).status();
    assert!(copied.unwrap().success());
    copy
}

fn merge(into: &Project, others: &[&Project]) -> Value {
    let roots: Vec<_> = others.iter().map(|it| it.root.to_str().unwrap()).collect();
    into.json(&format!("merge {}", roots.join(" ")))
}

#[test]
fn an_audit_reports_a_miss_and_the_same_change_then_selects_the_test() {
    let project = project();
    run(&project, "", 0);
    project.write("src/dead.c", "edited");
    project.write("../failing", "web:app");
    let ran = project.run("run --audit --json");
    assert_eq!(ran.code, 1);
    let audit = json!({"ran": 5, "skipped": 4, "seconds_saved": 8, "misses": ["web:app"]});
    assert_fits(&serde_json::from_str(&ran.out).unwrap(), json!({"audit": audit}));
    assert_has(&ran.err, &["missed 1 failure", "missed: web:app"]);

    project.write("../failing", "");
    assert_eq!(run(&project, "", 0), ["web:app"]);
    project.write("src/dead.c", "edited again");
    assert_eq!(project.select(""), ["core:lonely", "web:app"]);
    let explained = project.json("explain web:app");
    assert_eq!(explained["chain"][0]["origin"], "manual");
    assert_has(explained["summary"].as_str().unwrap(), &["An audit saw it fail"]);
    let edge = |it: &Value| {
        it["from"] == "web:app" && it["to"] == "src/dead.c" && it["origin"] == "manual"
    };
    assert!(project.run("export").json()["edges"].as_array().unwrap().iter().any(edge));
    assert_fits(
        &project.json("stats"),
        json!({"misses": [{"id": "web:app", "changed": ["src/dead.c"]}]}),
    );

    project.run("gc --days 0").succeeds();
    assert_eq!(project.select(""), ["core:lonely", "web:app"]);
    project.run("gc --forget-misses").succeeds();
    assert_eq!(project.select(""), ["core:lonely"]);
}

#[test]
fn a_miss_that_no_change_explains_always_runs() {
    let project = project();
    run(&project, "", 0);
    assert_has(&project.run("run --audit").succeeds().err, &["skipped 5 of 5 tests", "no failure"]);
    project.write("../failing", "web:app");
    run(&project, "--audit", 1);
    project.write("../failing", "");
    run(&project, "", 0);
    assert_eq!(project.select(""), ["web:app"]);
    project.run("run --audit --shard 1/2").fails(2, &["no shard"]);
}

#[test]
fn a_plan_balances_shards_by_duration_and_holds_whatever_a_shard_knows() {
    let project = project();
    let plan = project.run("plan --shards 2").succeeds().out;
    project.write("../plan.json", plan);
    let first = "--shard 1/2 --shard-plan ../plan.json";
    assert_eq!(project.select(first), ["core:lonely", "core:print"]);
    run(&project, "", 0);
    assert_eq!(run(&project, first, 0), ["core:lonely", "core:print"]);
    let second = project.select("--shard 2/2 --shard-plan ../plan.json");
    assert_eq!(second, ["core:direct", "core:parse", "web:app"]);

    project.run("run --shard 1/3 --shard-plan ../plan.json").fails(2, &["for 2 shards"]);
    project.run("run --shard 1/2 --shard-plan ../absent").fails(2, &["the shard plan"]);
    project.write("../plan.json", r#"{"version": 1, "shards": [{"tests": ["other:tree"]}]}"#);
    let ran = project.run("run --shard 1/1 --shard-plan ../plan.json");
    assert_eq!(ran.code, 1);
    assert_has(&ran.err, &["do not exist here: other:tree"]);
}

#[test]
fn the_id_alone_decides_the_shard_of_a_test() {
    let project = Project::sample();
    let shards = ["1/2", "2/2"].map(|it| project.select(&format!("--shard {it}")));
    assert_eq!(shards[0], ["core:direct", "web:app"]);
    assert_eq!(shards[1], ["core:lonely", "core:parse", "core:print"]);
    assert_eq!(project.json("explain web:app --selection last")["reason"], "other_shard");
    assert_eq!(project.select("--files src/a.c --shard 1/2"), ["core:direct"]);
    assert_eq!(project.select("--files src/a.c --shard 2/2"), ["core:parse"]);
    assert_eq!(project.json("select --files web/app.py --shard 2/2")["verdict"], "none");
    assert_eq!(project.select("--shard 1/1"), ALL_TESTS);
    for bad in ["0/2", "3/2", "1/0", "2", "a/b"] {
        project.run(&format!("select --shard {bad}")).fails(2, &["I from 1 to N"]);
    }
}

#[test]
fn shards_merge_in_any_order_and_a_failure_outranks_a_pass() {
    let origin = project();
    run(&origin, "", 0);
    origin.write("src/a.c", "edited");
    origin.write("web/app.py", "edited");
    let [first, second, lucky] = [(); 3].map(|()| checkout_of(&origin));
    [&first, &second].iter().for_each(|it| it.write("../failing", "web:app"));
    let ran = |it: &Project, shard| it.run(&format!("run --shard {shard}")).out;
    let output = ran(&first, "1/2") + &ran(&second, "2/2");
    assert_eq!(output.matches("output of").count(), 3);
    run(&lucky, "--files web/app.py", 0);

    let mut seen = Vec::new();
    for order in [[&first, &second, &lucky], [&lucky, &second, &first], [&second, &lucky, &first]] {
        let (at_once, in_turn) = (checkout_of(&origin), checkout_of(&origin));
        fs::remove_dir_all(in_turn.root.join(".testwake")).unwrap();
        assert_eq!(merge(&at_once, &order)["failing"], json!(["web:app"]));
        order.iter().chain(&order).for_each(|it| drop(merge(&in_turn, &[it])));
        for merged in [at_once, in_turn] {
            assert_eq!(merged.select(""), ["web:app"]);
            seen.push((merged.run("export").out, merged.json("select --ordering predictive")));
        }
    }
    assert!(seen.iter().all(|it| *it == seen[0]));

    // A pass that knew of the failure clears it, whatever older store comes back.
    merge(&origin, &[&first, &second]);
    assert_eq!(run(&origin, "", 0), ["web:app"]);
    assert_eq!(merge(&origin, &[&first, &second, &origin])["failing"], json!([]));
    assert_eq!(origin.select(""), NO_TESTS);
}

#[test]
fn a_store_that_cannot_be_merged_is_named_and_nothing_changes() {
    let (target, good) = (project(), project());
    run(&good, "", 0);
    let whole = fs::read(good.root.join(STORE)).unwrap();
    for (bytes, phrase) in [
        (&b""[..], "empty"),
        (&b"garbage".repeat(999), "not a database"),
        (&whole[..whole.len() / 2], "malformed"),
    ] {
        target.write("../bad.sqlite", bytes);
        let command = format!("merge {} ../bad.sqlite", good.root.join(STORE).display());
        target.run(&command).fails(1, &["nothing was merged", "bad.sqlite", phrase]);
        assert_eq!(fs::read(target.root.join("../bad.sqlite")).unwrap(), bytes);
    }
    target.run("merge absent").fails(1, &["absent", "no store"]);
    assert_eq!(target.select(""), ALL_TESTS);
    assert_eq!(fs::read(good.root.join(STORE)).unwrap(), whole);
}

#[test]
fn with_a_store_that_cannot_be_used_everything_runs_and_the_file_is_kept() {
    let project = project();
    run(&project, "", 0);
    let whole = fs::read(project.root.join(STORE)).unwrap();
    let mut newer = whole.clone();
    // The last byte of the header's user version.
    newer[63] = 99;
    for (bytes, phrase) in [
        (b"x".to_vec(), "not a testwake store"),
        (b"garbage".repeat(999), "move it aside"),
        (whole[..whole.len() / 2].to_vec(), "move it aside"),
        (newer, "format 99"),
    ] {
        project.write(STORE, &bytes);
        let reply = project.json("select --files src/dead.c");
        assert_eq!(reply["verdict"], "all");
        assert_has(&reply["fallbacks"].to_string(), &[r#""store""#, "store.sqlite", phrase]);
        assert_eq!(run(&project, "", 0), ALL_TESTS);
        assert_has(&project.run("gate").succeeds().out, &["5 of 5 tests", phrase]);
        assert_eq!(fs::read(project.root.join(STORE)).unwrap(), bytes);
    }
}

#[test]
fn gc_shrinks_the_store_and_changes_no_answer() {
    let project = project();
    run(&project, "", 0);
    for round in 0..4 {
        let tests: Vec<_> =
            (0..3000).map(|it| json!({"id": format!("{round}/{it:x}/{round}{it}")})).collect();
        project.import(json!({"version": 1, "tests": tests})).succeeds();
        project.select("--files README.md");
    }
    let before = project.json("select --files src/a.c");
    assert_eq!(project.json("gc")["selections"], 0);
    let pruned = project.json("gc --days 0");
    assert!(pruned["bytes"].as_u64() < pruned["bytes_before"].as_u64(), "{pruned}");
    assert_eq!(project.json("status")["selections"].as_array().unwrap().len(), 1);
    assert_eq!(project.json("select --files src/a.c"), before);
    assert_eq!(Project::empty().json("gc")["bytes"], 0);
}

#[test]
fn stats_add_up_the_saved_selections() {
    let project = Project::sample();
    assert_fits(&project.json("stats"), json!({"selections": 0, "share_selected": 0}));
    ["src/a.c", "web/app.py", "web/app.py", "unknown.c"]
        .iter()
        .for_each(|it| drop(project.select(&format!("--files {it}"))));
    let units = json!([{"id": "unknown.c", "tests": 5}, {"id": "src/a.c", "tests": 2}, {"id": "web/app.py", "tests": 1}]);
    let stats = project.json("stats");
    assert_fits(
        &stats,
        json!({"selections": 3, "seconds_saved": 12.5, "fallbacks": {"unknown_path": 1}, "units": units}),
    );
    assert!((stats["share_selected"].as_f64().unwrap() - 8.0 / 15.0).abs() < 1e-9);
    assert_has(
        &project.run("stats").succeeds().out,
        &["53.3% of the suite", "12.5 s", "unknown_path"],
    );
}
