"""Repeated attempts, and what the report may hold."""

import json

import pytest

EVERYTHING = "--tier nightly --test-repetitions"


def test_each_class(project):
    project.cue(structure="fail fail crash", parse="skip skip skip")
    project.cue(print="fail pass pass", net="pass skip pass", hostile="pass pass fail")
    gate = project.gate(f"{EVERYTHING} 3", status=1)
    assert gate.classes == {
        "corpus": "stable-pass",
        "structure": "stable-fail",
        "parse": "stable-skip",
        "print": "flaky",
        "net": "inconsistent",
        project.HOSTILE: "flaky",
    }
    evidence = gate.json("flaky-test-evidence.json")
    attempts = {test["id"]: test["attempts"] for test in evidence["tests"]}
    assert (evidence["status"], attempts["demo:print"]) == ("fail", ["fail", "pass", "pass"])
    for number in [1, 2, 3]:
        assert gate.text(f"attempt-{number}/console.log").count("output of print") == 1, "no retry"
    summary = gate.text("summary.md")
    assert "&lt;img src=x" in summary
    assert not any(markup in summary for markup in ["<img", "*a*", "[b]", "`d`", "> | *"])


def test_stable_passes_and_skips_pass_and_one_attempt_is_the_default(project):
    project.cue(corpus="skip skip skip")
    assert project.gate("--base main --test-repetitions 2").classes["corpus"] == "stable-skip"
    gate = project.gate()
    assert gate.json("flaky-test-evidence.json")["status"] == "pass"
    assert [it.name for it in gate.folder.glob("attempt-*")] == ["attempt-1"]
    project.gate("--test-repetitions 0", status=2)


def test_a_later_pass_erases_no_failure_and_nothing_is_quarantined(project):
    project.cue(net="fail pass fail")
    project.gate(f"{EVERYTHING} 2", status=1)
    assert json.loads(project.run("testwake", "status", "--json").stdout)["failing"] == ["demo:net"]
    flaky = json.loads(project.run("testwake", "stats", "--json").stdout)["flaky"]
    assert flaky == [{"id": "demo:net", "runs": 1}]
    assert project.gate(status=1).classes["net"] == "stable-fail"


def test_a_skip_clears_no_failure(project):
    project.cue(net="fail skip")
    project.gate(f"{EVERYTHING} 1", status=1)
    assert project.gate().classes["net"] == "stable-skip"
    assert "net" in project.gate().classes


def test_logs_are_complete_and_nothing_holds_the_environment(project):
    project.cue(net="fail")
    gate = project.gate(f"{EVERYTHING} 2", status=1)
    for number in [1, 2]:
        console = gate.text(f"attempt-{number}/console.log")
        assert all(f"output of {it}" in console for it in ["corpus", "net", "hostile"])
        results = gate.json(f"attempt-{number}/results.json")
        assert [sorted(it) for it in results["tests"]] == [["duration", "id", "outcome"]] * 6
        assert "output of" not in json.dumps(results)
    kept = [*gate.folder.rglob("*"), *(project.root / ".testwake").rglob("*")]
    for file in filter(lambda it: it.is_file(), kept):
        assert project.CANARY.encode() not in file.read_bytes(), file
    assert project.CANARY not in gate.output


def test_a_test_that_the_runner_ignores_is_missing(project):
    # This stands between testwake and Meson, and leaves one test's name out.
    wrapper = 'for it; do shift; case "$it" in *corpus*) ;; *) set -- "$@" "$it" ;; esac; done'
    project.configure(
        runner={"kind": "meson", "program": ["sh", "-c", wrapper + '; meson "$@"', "-"]}
    )
    gate = project.gate(status=1)
    assert gate.classes == {"corpus": "inconsistent", "structure": "stable-pass"}
    assert gate.json("flaky-test-evidence.json")["tests"][0]["attempts"] == ["missing"]


@pytest.mark.parametrize(
    ("trouble", "phrase"),
    [("build", "the build exited"), ("timeout", "ran out of time"), ("crash", "killed")],
)
def test_trouble_fails_the_gate_and_leaves_a_report(project, trouble, phrase):
    project.gate()
    arguments = "--base main"
    if trouble == "build":
        project.write("meson.build", "project('demo')\nerror('no such thing')\n")
    elif trouble == "timeout":
        project.configure(runner={"kind": "meson", "build": ["true"]})
        project.cue(corpus="hang")
        arguments += " --timeout 3"
    else:
        dies = ["sh", "-c", 'case " $* " in *" test "*) kill -9 $$ ;; esac; meson "$@"', "-"]
        project.configure(runner={"kind": "meson", "program": dies})
    gate = project.gate(arguments, status=1)
    evidence = gate.json("flaky-test-evidence.json")
    assert evidence["status"] == "fail"
    assert phrase in " ".join(evidence["problems"])
    assert gate.classes.get("corpus") != "stable-pass", "an earlier gate's results do not count"
    assert "failed" in gate.text("summary.md")
    assert trouble != "build" or "no such thing" in gate.text("build.log")
