//! Help, completions, usage errors, and output that cannot be written.

use std::ffi::OsString;

use serde_json::json;

use crate::project::{Project, Ran, assert_has};

const COMMANDS: [&str; 7] =
    ["select", "explain", "import", "export", "scan", "status", "completions"];

#[test]
fn every_command_has_help_with_examples() {
    let project = Project::empty();
    assert_has(&project.run("--help").succeeds().out, &COMMANDS);
    for command in COMMANDS {
        for arguments in ["{} -h", "{} --help", "help {}"] {
            let out = project.run(&arguments.replace("{}", command)).succeeds().out;
            let (_, examples) = out.split_once("\nExamples:\n").expect(command);
            assert_has(examples, &[&format!("testwake {command}")]);
        }
    }
    let version = project.run("--version").lines();
    assert_eq!(version, [concat!("testwake ", env!("CARGO_PKG_VERSION"))]);
}

#[test]
fn no_command_is_a_usage_error_that_shows_the_help() {
    let ran = Project::empty().run("");
    assert_eq!((ran.code, ran.out.as_str()), (2, ""));
    assert_has(&ran.err, &COMMANDS);
}

#[test]
fn a_bad_value_lists_the_valid_ones() {
    let project = Project::sample();
    for (arguments, valid) in [
        ("select --ordering", "deterministic, duration, predictive"),
        ("explain core:parse --ordering", "deterministic, duration, predictive"),
        ("select --semiring", "boolean, viterbi, tropical, cost"),
        ("select --color", "auto, always, never"),
        ("scan --runner", "pytest"),
        ("completions", "bash, elvish, fish, powershell, zsh"),
    ] {
        project.run(&format!("{arguments} banana")).fails(2, &["banana", valid]);
    }
}

#[test]
fn flags_that_contradict_each_other_are_refused() {
    let project = Project::sample();
    for (command, first, second) in [
        ("select", "--files src/a.c", "--base main"),
        ("select", "--files src/a.c", "--head main"),
        ("select", "--json", "--agent"),
        ("select --files src/a.c", "--json", "--pre-edit"),
        ("select --files src/a.c", "--agent", "--pre-edit"),
        ("select", "--pre-edit", "--base main"),
        ("explain t", "--files src/a.c", "--base main"),
        ("explain t", "--selection last", "--files src/a.c"),
        ("explain t", "--selection last", "--base main"),
        ("explain t", "--selection last", "--head main"),
        ("explain t", "--selection last", "--ordering duration"),
        ("explain t", "--selection last", "--max-tests 1"),
        ("explain t", "--selection last", "--budget 1"),
    ] {
        let [one, other] = [first, second].map(|flag| flag.split(' ').next().unwrap());
        let ran = project.run(&format!("{command} {first} {second}"));
        ran.fails(2, &["cannot be used with", one, other]);
    }
}

#[test]
fn a_missing_or_out_of_range_argument_is_refused() {
    let project = Project::sample();
    for (arguments, phrase) in [
        ("select --head main", "--base"),
        ("select --pre-edit", "--files"),
        ("select --files", "--files"),
        ("select --max-tests -1", "--max-tests"),
        ("select --max-tests 1.5", "--max-tests"),
        ("select --budget soon", "--budget"),
        ("select --budget -1", "budget"),
        ("select --budget NaN", "budget"),
        ("explain core:parse --budget -1", "budget"),
        ("explain", "<TEST>"),
        ("import", "<FILE>"),
        ("selct", "select"),
    ] {
        project.run(arguments).fails(2, &[phrase]);
    }
}

#[test]
fn completions_know_the_commands_and_flags() {
    let project = Project::empty();
    for shell in ["bash", "elvish", "fish", "powershell", "zsh"] {
        let script = project.run(&format!("completions {shell}")).succeeds().out;
        assert_has(&script, &["testwake", "explain", "pre-edit", "max-tests"]);
    }
}

/// Its replies are larger than any buffer, so a write fails before the last flush.
fn large_project() -> Project {
    let tests: Vec<_> = (0..5000).map(|n| json!({"id": format!("tests/large.py::t{n}")})).collect();
    Project::with(json!({"version": 1, "tests": tests}))
}

#[test]
fn a_closed_pipe_is_a_quiet_success() {
    for project in [Project::sample(), large_project()] {
        for (arguments, code) in [
            ("select", 0),
            ("select --json", 0),
            ("select --agent", 0),
            ("select --files new.c --exit-code", 10),
            ("export", 0),
            ("status", 0),
            ("completions bash", 0),
            ("--help", 0),
        ] {
            let (_, writer) = std::io::pipe().unwrap();
            let ran = Ran::of(project.command(arguments).stdout(writer));
            assert_eq!((ran.code, ran.err.as_str()), (code, ""), "{arguments}");
        }
    }
}

#[test]
fn a_closed_standard_error_changes_no_answer() {
    let project = Project::sample();
    for (arguments, code, out) in [("select --files web/app.py", 0, "web:app\n"), ("selct", 2, "")]
    {
        let (_, writer) = std::io::pipe().unwrap();
        let ran = Ran::of(project.command(arguments).stderr(writer));
        assert_eq!((ran.code, ran.out.as_str()), (code, out));
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_an_error() {
    for project in [Project::sample(), large_project()] {
        for arguments in ["select", "select --json", "export", "status"] {
            let full = std::fs::File::options().write(true).open("/dev/full").unwrap();
            let ran = Ran::of(project.command(arguments).stdout(full));
            ran.fails(1, &["cannot write to standard output"]);
        }
    }
}

#[test]
fn a_host_can_call_it_again_and_keeps_its_folder() {
    let (project, folder) = (Project::sample(), std::env::current_dir().unwrap());
    for _ in 0..2 {
        let mut argv = vec!["__main__.py".into(), "-C".into(), OsString::from(&project.root)];
        argv.extend(["select", "--files", "src/dead.c", "--exit-code"].map(OsString::from));
        assert_eq!(testwake_cli::run(argv), 20);
    }
    assert_eq!(std::env::current_dir().unwrap(), folder);
}
