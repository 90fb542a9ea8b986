"""What each tier runs besides its tests."""

import json
from pathlib import Path

import jsonschema
import pytest

REPOSITORY = Path(__file__).resolve().parents[2]
FILES = [
    *("test-selection.json", "flaky-test-evidence.json", "policy-summary.json", "summary.md"),
    *("tokens.json", "report.html", "attempt-1/console.log", "attempt-1/results.json"),
]
LINT = {
    "id": "lint",
    "run": ["ruff", "check", "--no-cache", "--select=F", "--output-format=sarif", "docs"],
}
RELEASE = {
    "checks": [{"id": "layout", "run": ["test", "-d", "src"]}],
    "scans": [LINT],
    "coverage": {"run": ["cp", "../lines", "build/coverage"], "report": "build/coverage"},
    "smoke": [["echo", "smoke output"]],
}


def lcov(covered, total=100):
    lines = "".join(f"DA:{line + 1},{int(line < covered)}\n" for line in range(total))
    return f"SF:src/a.c\n{lines}end_of_record\n"


def cobertura(covered, total=100):
    lines = "".join(f'<line number="{n + 1}" hits="{int(n < covered)}"/>' for n in range(total))
    return f'<coverage><class filename="a.c"><lines>{lines}</lines></class></coverage>'


@pytest.mark.parametrize(
    ("tier", "attempts", "steps"),
    [
        ("pr", 1, ["lint", "layout"]),
        ("nightly", 3, ["layout"]),
        ("release", 1, ["layout", "coverage", "echo smoke output"]),
    ],
)
def test_each_tier_runs_its_steps_and_writes_the_whole_report(project, tier, attempts, steps):
    project.configure(**RELEASE)
    project.write("../lines", lcov(70))
    gate = project.gate(f"--tier {tier} --base main")
    assert gate.steps == dict.fromkeys(steps, "pass")
    assert set(gate.classes) == (project.UNCONDITIONAL if tier == "pr" else project.ALL)
    assert len(list(gate.folder.glob("attempt-*"))) == attempts
    assert all((gate.folder / name).stat().st_size for name in FILES)
    logs = [json.loads(it.read_text()) for it in gate.folder.glob("*.sarif")]
    assert len(logs) == (2 if tier == "pr" else 1)
    for log in logs:
        assert log["version"] == "2.1.0"
        assert all(run["tool"]["driver"]["name"] and run["results"] == [] for run in log["runs"])
    tokens = gate.json("tokens.json")
    assert tokens["compact_summary"] == -(-len(gate.text("summary.md").encode()) // 4)
    assert tokens["complete_logs"] >= len(gate.text("attempt-1/console.log")) // 4 > 0


def test_a_step_that_is_not_configured_never_passes_and_fails_a_release(project):
    assert project.gate().steps == {"scans": "not-configured", "checks": "not-configured"}
    gate = project.gate("--tier release", status=1)
    assert gate.steps == dict.fromkeys(["checks", "coverage", "smoke"], "not-configured")
    assert "not configured" in gate.text("summary.md")


@pytest.mark.parametrize(("ending", "step"), [(', "rulez": []}', "x"), (",", "checks")])
def test_a_slip_in_the_manifest_turns_no_check_off(project, ending, step):
    start = '{"version": 1, "checks": [{"id": "x", "run": ["false"]}]'
    project.write("impacted_tests.json", start + ending)
    assert project.gate(status=1).steps[step] == "fail"


def test_a_scanner_that_finds_the_project_by_its_own_place_sees_the_base(project):
    ruff = 'exec ruff check --no-cache --select=F --output-format=sarif "$(dirname "$0")/../docs"'
    project.write("tools/lint", f"#!/bin/sh\n{ruff}\n")
    (project.root / "tools/lint").chmod(0o755)
    project.write("docs/a.py", "import os\n")
    project.configure(scans=[{"id": "lint", "run": ["tools/lint"]}])
    project.write("docs/a.py", "import os\nimport sys\n")
    assert "1 of 2 findings are new" in project.gate(status=1).output


def test_repetition_turns_no_nightly_failure_into_a_pass(project):
    project.configure(tiers={"nightly": {"repetitions": 2}})
    project.cue(net="fail pass")
    assert project.gate("--tier nightly", status=1).classes["net"] == "flaky"


def test_every_failing_step_is_reported(project):
    failing = ["sh", "-c", "echo what is wrong; exit 3"]
    checks = [{"id": "a/b", "run": failing}, {"id": "a b", "run": ["absent-program"]}]
    project.configure(checks=checks, smoke=[["false"]], coverage={"report": "absent"})
    gate = project.gate("--tier release", status=1)
    assert gate.steps == dict.fromkeys(["a/b", "a b", "coverage", "false"], "fail")
    assert gate.text("check-a-b.log") == "what is wrong\n"
    assert gate.json("flaky-test-evidence.json")["status"] == "pass"


@pytest.mark.parametrize(
    ("report", "floor", "status"),
    [(lcov(699, 1000), {}, 1), (cobertura(70), {}, 0), (cobertura(79), {"line_floor": 80}, 1)],
    ids=["just below 70", "at 70", "below a stated floor"],
)
def test_the_floor_on_line_coverage(project, report, floor, status):
    project.configure(**RELEASE | {"coverage": RELEASE["coverage"] | floor})
    project.write("../lines", report)
    assert (
        project.gate("--tier release", status=status).steps["coverage"] == ["pass", "fail"][status]
    )


def test_a_coverage_report_from_an_earlier_run_does_not_count(project):
    project.configure(**RELEASE | {"coverage": {"run": ["true"], "report": "build/coverage"}})
    project.write("build/coverage", lcov(100))
    assert "from an earlier run" in project.gate("--tier release", status=1).output


def test_only_findings_that_are_new_since_the_merge_base_count(project):
    project.write("docs/é a.py", "import os\nimport sys\n\nprint(sys.argv, undefined)\n")
    project.configure(scans=[LINT])
    project.write("docs/é a.py", "# Moved down.\n\n\nimport sys\n\nprint(sys.argv, undefined)\n")
    project.write("docs/moved.py", "import os\n")
    assert project.gate().json("lint.sarif")["runs"][0]["results"] == []

    # The new finding is on a line that did not change.
    project.write("docs/é a.py", "import sys\n")
    gate = project.gate(status=1)
    [result] = gate.json("lint.sarif")["runs"][0]["results"]
    place = result["locations"][0]["physicalLocation"]["artifactLocation"]
    assert (gate.steps["lint"], result["ruleId"]) == ("fail", "F401")
    assert place == {"uri": "docs/%C3%A9%20a.py"}
    assert (
        len(project.gate("--base absent", status=1).json("lint.sarif")["runs"][0]["results"]) == 2
    )


def test_a_scan_that_writes_no_sarif_fails(project):
    project.configure(scans=[{"id": "broken", "run": ["echo", "all is well"]}])
    assert "is not SARIF" in project.gate(status=1).output


def test_the_schema_accepts_what_the_program_does(empty):
    schema = json.loads(empty.run("testwake", "policy", "schema").stdout)
    own = json.loads((REPOSITORY / "impacted_tests.json").read_text())
    for manifest in [own, {"version": 1, **RELEASE}]:
        jsonschema.validate(manifest, schema)
    for wrong in [{"version": 2}, {"version": 1, "smoke": [[]]}, {"version": 1, "rules": [{}]}]:
        empty.write("impacted_tests.json", json.dumps(wrong))
        assert "is invalid" in empty.run("testwake", "policy", "check", status=1).stderr
        with pytest.raises(jsonschema.ValidationError):
            jsonschema.validate(wrong, schema)
