//! What `--files` and `-C` mean, and what an unknown or ignored path selects.

use serde_json::json;

use crate::project::{ALL_TESTS, NO_TESTS, Project, Ran, assert_fits, assert_has};

#[test]
fn a_path_means_all_its_units_and_a_symbol_only_itself() {
    let project = Project::sample();
    assert_eq!(project.select("--files src/b.c"), ["core:parse", "core:print"]);
    assert_eq!(project.select("--files src/b.c::print"), ["core:print"]);
    assert_eq!(project.select("--files src"), ["core:direct", "core:parse", "core:print"]);
}

#[test]
fn files_may_be_listed_or_repeated() {
    let project = Project::sample();
    for flags in ["--files src/b.c::print web/app.py", "--files src/b.c::print --files web/app.py"]
    {
        assert_eq!(project.select(flags), ["core:print", "web:app"]);
    }
}

#[test]
fn every_spelling_of_a_path_gives_the_same_reply() {
    let project = Project::sample();
    let expected = project.run("select --json --files web/app.py").succeeds();
    let absolute = project.root.join("web/app.py");
    for (folder, path) in [
        ("", "./web/app.py"),
        ("", "src/../web//app.py"),
        ("", absolute.to_str().unwrap()),
        ("web", "app.py"),
        ("web", "./app.py"),
        ("web", absolute.to_str().unwrap()),
        ("src", "../web/app.py"),
    ] {
        let mut command = project.command("select --json --files");
        let ran = Ran::of(command.arg(path).current_dir(project.root.join(folder)));
        assert_eq!(ran, expected, "{path} from {folder}");
    }
    assert_eq!(project.select("-C src --files ./b.c::print"), ["core:print"]);
}

#[cfg(unix)]
#[test]
fn a_path_through_a_link_to_the_project_is_the_same_file() {
    let project = Project::sample();
    let link = project.root.with_file_name("link");
    std::os::unix::fs::symlink(&project.root, &link).unwrap();
    let ran = Ran::of(project.command("select --files").arg(link.join("web/app.py")));
    assert_eq!(ran.lines(), ["web:app"]);
}

#[test]
fn dash_c_acts_as_if_started_there() {
    let (project, elsewhere) = (Project::sample(), Project::empty());
    let run = |arguments: &str| {
        let mut command = elsewhere.command("-C");
        Ran::of(command.arg(project.root.join("web")).args(arguments.split(' ')))
    };
    assert_eq!(run("select --files app.py").lines(), ["web:app"]);
    project.write("web/next.json", r#"{"version": 1, "tests": [{"id": "next"}]}"#);
    run("import next.json").succeeds();
    assert_eq!(project.select(""), ["next"]);
    assert!(!elsewhere.root.join(".testwake").exists());
    project.run("-C absent status").fails(1, &["absent"]);
}

#[test]
fn an_unknown_path_selects_everything_and_is_named() {
    let project = Project::sample();
    let ran = project.run("select --files tools/new.sh").succeeds();
    assert_has(&ran.err, &["changed: tools/new.sh\n", "fallback: "]);
    assert_eq!(ran.lines(), ALL_TESTS);
    let expected = json!({
        "verdict": "all",
        "changed": ["tools/new.sh"],
        "tests": ALL_TESTS.map(|id| json!({"id": id, "cause": "fallback", "value": true})),
        "fallbacks": [{"kind": "unknown_path", "path": "tools/new.sh"}],
    });
    assert_fits(&project.json("select --files tools/new.sh"), expected);
}

#[test]
fn an_unknown_symbol_counts_as_its_whole_file() {
    let expected = json!({
        "verdict": "subset",
        "tests": [{"id": "core:parse"}, {"id": "core:print"}],
        "fallbacks": [{"kind": "unknown_symbol"}],
    });
    assert_fits(&Project::sample().json("select --files src/b.c::absent"), expected);
}

#[test]
fn prose_is_ignored_unless_an_edge_leads_to_it() {
    let project = Project::sample();
    let expected = json!({"verdict": "none", "ignored": ["README.md"], "fallbacks": []});
    assert_fits(&project.json("select --files README.md"), expected);
    assert_eq!(project.select("--files quality-report/summary.json .testwake/x"), NO_TESTS);
    assert_eq!(project.select("--files README.md web/usage.md"), ["web:app"]);
}
