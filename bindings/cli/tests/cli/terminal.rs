//! Colour, columns, escapes and progress, on a real pseudo-terminal.

use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use rustix::fs::{Mode, OFlags};
use rustix::io::{FdFlags, fcntl_setfd};
use rustix::pty::{self, OpenptFlags};
use serde_json::json;

use crate::project::{Project, Ran, assert_has};

const ESCAPE: char = '\x1b';

/// All that a terminal on both standard output and standard error receives.
fn on_terminal(mut command: Command) -> String {
    let screen = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
    fcntl_setfd(&screen, FdFlags::CLOEXEC).unwrap();
    pty::grantpt(&screen).unwrap();
    pty::unlockpt(&screen).unwrap();
    let name = pty::ptsname(&screen, Vec::new()).unwrap();
    let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
    let terminal = rustix::fs::open(name, flags, Mode::empty()).unwrap();
    let mut child = command.stdout(terminal.try_clone().unwrap()).stderr(terminal).spawn().unwrap();
    // Reading ends only when every handle on the terminal is closed, and on Linux with an error.
    drop(command);
    let mut shown = Vec::new();
    let _ = File::from(screen).read_to_end(&mut shown);
    child.wait().unwrap();
    String::from_utf8(shown).unwrap().replace("\r\n", "\n")
}

/// On a dumb terminal there is no colour, and no progress line however slow the machine is.
fn on_dumb_terminal(project: &Project, arguments: &str) -> String {
    let mut command = project.command(arguments);
    command.env("TERM", "dumb");
    on_terminal(command)
}

/// Every style ends in a reset, which the progress line never sends.
fn has_color(text: &str) -> bool {
    text.contains("\x1b[0m")
}

#[test]
fn colour_follows_the_terminal_the_environment_and_the_flag() {
    let project = Project::sample();
    for arguments in [
        "select --files src/a.c",
        "explain core:parse --files src/a.c",
        "explain absent",
        "status",
        "select --help",
        "select --ordering banana",
    ] {
        for (flag, no_color, is_colored) in [
            ("", "", true),
            ("", "1", false),
            ("--color never", "", false),
            ("--color always", "1", true),
        ] {
            let mut command = project.command(&format!("{flag} {arguments}"));
            command.env("NO_COLOR", no_color);
            let shown = on_terminal(command);
            assert_eq!(has_color(&shown), is_colored, "{flag} NO_COLOR={no_color}: {shown}");
        }
        let Ran { out, err, .. } = project.run(arguments);
        assert!(!(out + &err).contains(ESCAPE), "{arguments}");
        let Ran { out, err, .. } = project.run(&format!("--color always {arguments}"));
        assert!(has_color(&(out + &err)), "{arguments}");
    }
    assert!(!has_color(&on_terminal(project.command("select --help --color never"))));
}

#[test]
fn output_for_programs_is_never_coloured() {
    let project = Project::sample();
    assert_eq!(project.select("--files web/app.py --color always"), ["web:app"]);
    for format in ["--json", "--agent"] {
        let arguments = format!("select --files src/a.c {format}");
        let shown = on_dumb_terminal(&project, &format!("{arguments} --color always"));
        assert_eq!(shown, project.run(&arguments).out);
    }
}

#[test]
fn a_terminal_shows_causes_and_values_and_then_the_summary() {
    let project = Project::sample();
    for (flags, expected) in [
        ("", "core:direct  change\ncore:parse   change\nchanged: src/a.c\n"),
        ("--semiring viterbi", "core:direct  change  1\ncore:parse   change  0.9\nchanged: "),
        ("--pre-edit", "core:direct  change  src/a.c changed\n"),
    ] {
        let shown = on_dumb_terminal(&project, &format!("select --files src/a.c {flags}"));
        assert!(shown.starts_with(expected), "{shown}");
    }
}

#[test]
fn control_characters_are_escaped_on_a_terminal_and_exact_in_a_pipe() {
    let (test, unit) = ("test\x1b[2J\u{202e}", "src/a\x07\u{9b}.c");
    let project = Project::with(json!({"version": 1, "units": [{"id": unit}],
        "tests": [{"id": test}], "edges": [{"from": test, "to": unit}]}));
    let (shown_test, shown_unit) = (r"test\u{1b}[2J\u{202e}", r"src/a\u{7}\u{9b}.c");
    for (arguments, names) in [
        (format!("select --files {unit}"), &[shown_test, shown_unit][..]),
        (format!("explain {test} --files {unit}"), &[shown_test, shown_unit]),
        (format!("explain {test}x"), &[shown_test]),
    ] {
        let shown = on_dumb_terminal(&project, &arguments);
        assert_has(&shown, names);
        assert!(!shown.contains([ESCAPE, '\x07', '\u{9b}', '\u{202e}']), "{shown:?}");
    }
    assert_eq!(project.select(&format!("--files {unit}")), [test]);
}

#[test]
fn slow_work_shows_progress_on_a_terminal_only() {
    let project = Project::sample();
    let slow_git = project.root.join("../slow/git");
    project.write("../slow/git", "#!/bin/sh\nsleep 1\nexit 3\n");
    fs::set_permissions(&slow_git, fs::Permissions::from_mode(0o755)).unwrap();
    let path =
        format!("{}:{}", slow_git.parent().unwrap().display(), std::env::var("PATH").unwrap());
    let command = || {
        let mut command = project.command("select --base main --color never");
        command.env("PATH", &path);
        command
    };

    let erase_line = "\x1b[2K";
    let shown = on_terminal(command());
    let (_, kept) = shown.rsplit_once(erase_line).expect("a progress line");
    assert!(kept.starts_with("core:direct  fallback\n"), "{shown:?}");
    assert!(!Ran::of(&mut command()).succeeds().err.contains([ESCAPE, '\r']));
}
