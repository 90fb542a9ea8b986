//! Lists of changed paths as git writes them, and paths that exist nowhere.

use serde_json::{Value, json};

use crate::project::{Project, Ran, assert_fits};

/// It would settle any path that is misread.
const LENIENT: &str = r#"{"version": 1, "fallback_globs": ["tools/**"], "ignore_globs": ["**"]}"#;

/// A repository whose project is in `folder`, with one test for each of `tested`.
fn repository(folder: &str, tested: &[&str], untested: &[&str]) -> Project {
    let project = Project::empty();
    let ids = |prefix: &str| {
        Vec::from_iter(tested.iter().map(|it| json!({"id": format!("{prefix}{it}")})))
    };
    let edges =
        Vec::from_iter(tested.iter().map(|it| json!({"from": format!("t:{it}"), "to": it})));
    let graph = json!({"version": 1, "units": ids(""), "tests": ids("t:"), "edges": edges});
    project.write("../graph.json", graph.to_string());
    project.write(&format!("{folder}/impacted_tests.json"), LENIENT);
    tested.iter().chain(untested).for_each(|it| project.write(&format!("{folder}/{it}"), it));
    project.git("init -qb main");
    project.git("add -A");
    project.git("commit -qm base");
    let mut import = project.command(&format!("-C {folder} import"));
    Ran::of(import.arg(project.root.join("../graph.json"))).succeeds();
    project
}

/// The reply of a shell command, in which `select_` is the program's.
fn shell(project: &Project, script: &str) -> Value {
    let script = format!(r#"select_() {{ "$0" select --json "$@"; }}; {script}"#);
    let mut command = project.isolated("sh", "-c");
    Ran::of(command.arg(script).arg(env!("CARGO_BIN_EXE_testwake"))).json()
}

#[test]
fn every_list_of_gits_reads_as_the_base_does() {
    for folder in [".", "services/api"] {
        let tested = ["src/é \"a\"\t.c", "src/old name.c", "src/plain.c", "src/same.c"];
        let project = repository(folder, &tested, &["gone.txt", "../beside.txt"]);
        project.write(&format!("{folder}/{}", tested[0]), "edited");
        let edit =
            "mv 'src/old name.c' src/new.c; rm gone.txt; echo >> ../beside.txt; git add -A :/
            echo >> src/plain.c";
        let expected = shell(&project, &format!("cd {folder}; {edit}; select_ --base main"));
        assert_eq!(expected["tests"].as_array().unwrap().len(), 3);
        for form in [
            "diff HEAD --name-only --no-renames",
            "diff HEAD --name-status",
            "diff HEAD --numstat",
            "diff HEAD --raw",
            "status --porcelain",
            "status --porcelain=v2 --branch",
            "status -sb",
        ] {
            for script in [
                format!("git {form} | select_ --files-from -"),
                format!("git {form} -z | select_ --files-from -"),
                format!(r#"select_ --files "$(git {form})""#),
            ] {
                let reply = shell(&project, &format!("cd {folder}; {script}"));
                for key in ["verdict", "tests", "ignored"] {
                    assert_eq!(reply[key], expected[key], "{script} in {folder}: {reply:#}");
                }
            }
        }
    }
}

#[test]
fn a_list_may_be_joined_or_split_by_a_shell() {
    let project = repository(".", &["a.c", "b.c"], &["z.md"]);
    project.write("a.c", "edited");
    project.write("z.md", "edited");
    for script in [
        "git diff --name-only | xargs | select_ --files-from -",
        "git diff --name-status | xargs | select_ --files-from -",
        "select_ --files $(git status -s)",
    ] {
        let expected = json!({"tests": [{"id": "t:a.c"}], "ignored": ["z.md"], "fallbacks": []});
        assert_fits(&shell(&project, script), expected);
    }
}

#[test]
fn a_name_that_looks_like_a_record_stays_a_name() {
    let project = repository(".", &["M", "AM radio.c", "radio.c"], &[]);
    let reply = shell(&project, r"printf 'M\0AM radio.c\0' | select_ --files-from -");
    assert_fits(&reply, json!({"tests": [{"id": "t:AM radio.c"}, {"id": "t:M"}]}));
}

#[test]
fn a_name_that_fits_two_files_counts_for_both() {
    let project = repository("app", &["setup.c", "app/setup.c"], &[]);
    assert_eq!(project.select("-C app --files app/setup.c"), ["t:app/setup.c", "t:setup.c"]);
    assert_eq!(project.select("-C app --files ./app/setup.c"), ["t:app/setup.c"]);
}

#[test]
fn a_path_that_exists_nowhere_is_never_ignored() {
    let project = repository(".", &["a.c"], &["old.txt", "older.txt"]);
    for file in ["older.txt", "old.txt"] {
        project.git(&format!("rm -q {file}"));
        project.git("commit -qm gone");
    }
    assert_eq!(project.json("select --files old.txt older.txt")["verdict"], "none");
    for path in ["A.c", "notes.md", "a.c,notes.md"] {
        let doubts = json!([{"kind": "unknown_path", "path": path}]);
        let reply = project.json(&format!("select --files {path} old.txt"));
        assert_fits(&reply, json!({"verdict": "all", "ignored": ["old.txt"], "fallbacks": doubts}));
    }
    std::fs::remove_dir_all(project.root.join(".git")).unwrap();
    assert_eq!(project.json("select --files old.txt")["verdict"], "all");
}
