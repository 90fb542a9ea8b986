"""What the gate selects, and what it keeps of that."""

import json

import pytest


def test_unconditional_tests_run_when_nothing_else_does(project):
    project.write("docs/a.txt", "two\n")
    gate = project.gate()
    assert gate.classes == dict.fromkeys(project.UNCONDITIONAL, "stable-pass")
    assert gate.selection["verdict"] == "subset"


def test_a_change_to_two_subsystems_runs_the_union_and_keeps_the_reasons(project):
    project.git("switch", "-qc", "topic")
    project.write("src/parser/a.c", "two\n")
    project.commit()
    project.write("src/print/new.c", "")
    for _ in range(2):  # That these inputs have passed is no reason for the gate to skip them.
        selection = project.gate().selection
        assert selection["changed_paths"] == ["src/parser/a.c", "src/print/new.c"]
        assert selection["matched_rules"] == ["parser", "printer"]
        assert selection["fallbacks"] == []
        rationales = {test["id"]: test["rationale"] for test in selection["tests"]}
        assert list(rationales) == ["demo:corpus", "demo:parse", "demo:print", "demo:structure"]
        assert "Syntax." in rationales["demo:parse"]
        assert "Guards the corpus." in rationales["demo:corpus"]


@pytest.mark.parametrize("path", ["src/net/a.c", "tools/a.py", "tests/data", "meson.build"])
def test_a_path_that_only_a_fallback_glob_covers_runs_everything(project, path):
    with (project.root / path).open("a") as file:
        file.write("\n")
    gate = project.gate()
    assert (gate.selection["verdict"], set(gate.classes)) == ("all", project.ALL)
    assert path in [fallback["path"] for fallback in gate.selection["fallbacks"]]


@pytest.mark.parametrize(
    ("manifest", "arguments", "phrase"),
    [
        (None, "--base main", "is missing"),
        ('{"version": 1,\n"rulez": []}', "--base main", "line 2"),
        ('{"version": 1}', "--base absent", "git cannot say"),
        ('{"version": 1}', "", "no base"),
    ],
)
def test_the_gate_fails_closed(project, manifest, arguments, phrase):
    (project.root / "impacted_tests.json").unlink()
    if manifest:
        project.write("impacted_tests.json", manifest)
    project.commit()
    project.cue(net="fail")
    gate = project.gate(arguments, status=1)
    assert (gate.selection["verdict"], set(gate.classes)) == ("all", project.ALL)
    assert phrase in json.dumps(gate.selection["fallbacks"])


def test_the_base_comes_from_the_ci_service(project):
    project.git("switch", "-qc", "topic")
    project.commit()
    assert set(project.gate("", GITHUB_BASE_REF="main").classes) == project.UNCONDITIONAL


def test_a_new_subsystem_and_lost_coverage_are_put_before_the_reviewer(project):
    manifest = json.loads((project.root / "impacted_tests.json").read_text())
    del manifest["unconditional"][0]
    manifest["fallback_globs"].remove("tools/**")
    project.write("impacted_tests.json", json.dumps(manifest))
    project.write("src/cache/a.c", "")
    checked = project.run("testwake", "policy", "check", "--base", "main", "--json", status=1)
    findings = json.loads(checked.stdout)["findings"]
    assert {it["kind"]: it["subject"] for it in findings} == {
        "only_fallback": "src/cache/a.c",
        "unconditional_removed": "demo:corpus",
        "fallback_removed": "tools/**",
    }
    gate = project.gate()
    assert set(gate.classes) == project.ALL, "an edit to the manifest cannot excuse itself"
    assert gate.json("policy-summary.json")["findings"] == findings


def test_an_audit_catches_what_a_rule_leaves_out(project):
    project.write("src/parser/a.c", "two\n")
    project.cue(net="fail")
    gate = project.gate("--base main --audit", status=1)
    assert gate.selection["audit"]["misses"] == ["demo:net"]
    for _ in range(2):
        assert "net" in project.gate().classes


def test_shards_cover_the_selection_once(project):
    project.run("testwake", "scan")
    parts = []
    for shard in ["1/2", "2/2"]:
        project.run("cp", "-R", ".testwake", "../cache")
        parts.append(
            set(project.gate(f"--tier nightly --test-repetitions 1 --shard {shard}").classes)
        )
        project.run("sh", "-c", "rm -r .testwake && mv ../cache .testwake")
    assert (parts[0] | parts[1], parts[0] & parts[1]) == (project.ALL, set())
    assert all(parts)


def test_a_base_that_holds_head_gets_a_warning(project):
    assert "`main` already holds HEAD" in project.gate().output
    project.write("src/parser/a.c", "two\n")
    assert "already holds HEAD" not in project.gate().output


def test_init_ignores_the_housekeeping_files_that_it_finds(project):
    (project.root / "impacted_tests.json").unlink()
    project.write(".github/workflows/stale.yml", "name: a\n")
    assert ".github/**" in project.run("testwake", "init").stdout
    project.commit()
    project.write(".github/workflows/stale.yml", "name: b\n")
    project.run("testwake", "select", "--base", "main", "--exit-code", status=20)
