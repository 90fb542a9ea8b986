"""`testwake run`, `ingest` and `scan` with the Node runners."""

import json

import pytest

from node.conftest import NATIVE, outcomes, under


@under("jest", "vitest4", further=["vitest5"])
def test_run_selects_without_the_line_of_configuration(project):
    if project.kind == "jest":
        project.write("jest.config.js", "module.exports = { transform: {} };")
    else:
        project.write("vitest.config.mjs", "export default { test: { globals: true } };")
    first = project.testwake("run", "--json")
    assert outcomes(first) == {"test/math.test.js": "passed", "test/text.test.js": "passed"}
    project.break_add()
    second = project.run("testwake", "run", "--json")
    assert (second.status, outcomes(second)) == (1, {"test/math.test.js": "failed"}), second


@under("jest", further=["vitest4", "vitest5", "node"])
def test_the_gate_keeps_the_output_of_passing_tests(project):
    project.add_test("loud", "test('talks', () => console.log('a passing remark'));")
    project.write(
        "impacted_tests.json", json.dumps({"version": 1, "runner": {"kind": project.kind}})
    )
    project.commit_and_branch()
    project.testwake("gate", "--base", "main", "--test-repetitions", "2")
    for attempt in ["attempt-1", "attempt-2"]:
        console = project.root / "quality-report" / attempt / "console.log"
        assert "a passing remark" in console.read_text()


@under("node", "jest", further=["vitest4"])
def test_the_native_program_needs_no_npm_package(project):
    (project.root.parent / "node_modules").unlink()
    project.write("jest.config.js", "module.exports = { transform: {} };")
    project.write("vitest.config.mjs", "export default { test: { globals: true } };")
    run = [NATIVE, "run", "--runner", project.kind, "--json"]
    assert project.run(*run).status == 0
    project.break_add()
    expected = {"test/math.test.js": "failed"}
    if project.kind != "node":
        expected["test/text.test.js"] = "passed"
    assert outcomes(project.run(*run)) == expected


@under("jest", "vitest4", "node", further=["vitest5"])
def test_ingest_finds_the_file_of_each_case(project):
    suite = "require('node:test').describe" if project.kind == "node" else "describe"
    for name, other in [("cart", "1"), ("till", "2")]:
        body = f"test('works', () => assert.equal({other}, 1));"
        body += f"test(`has ${{2}} {name}s`, () => {{}});"
        project.add_test(name, f"{suite}('shop', () => {{ {body} }});")
    project.run(
        *{
            "jest": ["jest", "--reporters=jest-junit"],
            "vitest": ["vitest", "run", "--reporter=junit", "--outputFile=junit.xml"],
            "node": [
                "node",
                "--test",
                "--test-reporter=junit",
                "--test-reporter-destination=junit.xml",
            ],
        }[project.kind],
        TESTWAKE_ENABLED="0",
        JEST_JUNIT_OUTPUT_DIR=str(project.root),
    )
    assert not (project.root / ".testwake").exists()
    assert project.json("scan", "--runner", project.kind)["tests"] == 4
    reply = project.json("ingest", "junit.xml")
    assert (reply["passed"], reply["failed"], reply["unmatched"]) == (3, 1, [])
    assert project.json("status")["failing"] == ["test/till.test.js"]


@under("jest")
def test_two_runners_keep_their_own_evidence(recorded):
    recorded.write(
        "checks/sign.js", "require('node:test')('s', () => require('../shop.cjs').sign(1));"
    )
    node = ["testwake", "run", "--runner", "node", "--json", "--", "checks/sign.js"]
    assert outcomes(recorded.run(*node)) == {"checks/sign.js": "passed"}
    recorded.touch_add()
    recorded.wake(runs="math")
    assert outcomes(recorded.run(*node)) == {}


@under("node")
@pytest.mark.parametrize(
    ("manifest", "found"),
    [
        ({"scripts": {"test": "vitest run"}, "devDependencies": {"jest": "30"}}, "vitest"),
        ({"devDependencies": {"jest": "30"}}, "jest"),
        ({"name": "shop", "private": True}, "node"),
    ],
)
def test_the_runner_is_detected(project, manifest, found):
    project.write("package.json", json.dumps(manifest))
    assert project.json("scan")["runner"] == found
