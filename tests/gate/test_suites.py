"""One repository with pytest, Jest and CTest gets one gate."""

import json
from pathlib import Path

import pytest

NODE_MODULES = Path(__file__).parents[1] / "node/tools/node_modules"
FILES = {
    ".gitignore": "build/\nnode_modules\n__pycache__/\n",
    "pytest.ini": "[pytest]\npythonpath = .\n",
    "rates.py": "RATE = 1\n",
    "test_rates.py": "from rates import RATE\n\ndef test_rate():\n    assert RATE == 1\n",
    "web/package.json": '{"name": "web", "devDependencies": {"jest": "*"}, "jest": {}}',
    "web/sum.js": "exports.sum = (a, b) => a + b;\n",
    "web/sum.test.js": 'test("sum", () => expect(require("./sum").sum(1, 2)).toBe(3));\n',
    "core/ok.c": "int main(void) { return 0; }\n",
    "core/CMakeLists.txt": """
cmake_minimum_required(VERSION 3.20)
project(core C)
enable_testing()
add_executable(ok ok.c)
add_test(NAME ok COMMAND ok)
""",
}
PYTEST, JEST, CTEST = (
    ("pytest", "test_rates.py::test_rate"),
    ("jest", "web/sum.test.js"),
    ("ctest", "ok"),
)


@pytest.fixture
def mixed(empty):
    for name, text in FILES.items():
        empty.write(name, text)
    (empty.root / "web/node_modules").symlink_to(NODE_MODULES)
    empty.run("cmake", "-S", "core", "-B", "core/build", "-DFETCHCONTENT_FULLY_DISCONNECTED=ON")
    empty.run("testwake", "init")
    return empty


def add_to_manifest(project, **keys):
    manifest = json.loads((project.root / "impacted_tests.json").read_text())
    project.write("impacted_tests.json", json.dumps(manifest | keys))
    project.commit()


def ran(gate):
    return {(test["suite"], test["id"]) for test in gate.selection["tests"]}


def reply(project, *words, status=0):
    return json.loads(project.run("testwake", *words, "--json", status=status).stdout)


def test_each_change_selects_only_its_own_suite_and_any_failure_fails_the_gate(mixed):
    mixed.commit()
    assert ran(mixed.gate("")) == {PYTEST, JEST, CTEST}
    assert mixed.gate().selection["verdict"] == "none"

    for test, file, broken in [
        (PYTEST, "rates.py", "RATE = 2\n"),
        (JEST, "web/sum.js", "exports.sum = (a, b) => a - b;\n"),
        (CTEST, "core/ok.c", "int main(void) { return 1; }\n"),
    ]:
        mixed.write(file, broken)
        gate = mixed.gate(status=1)
        assert ran(gate) == {test}
        assert f"{test[0]}: {test[1]}" in gate.text("summary.md")
        explanation = reply(mixed, "explain", test[1], "--selection", gate.selection["id"])
        assert (explanation["suite"], explanation["selected"]) == (test[0], True)
        mixed.write(file, FILES[file])
        mixed.gate()


def test_the_manifest_names_one_suites_tests_without_running_the_others(mixed):
    rule = {"id": "notes", "globs": ["notes.txt"], "tests": ["web/sum.test.js"], "suite": "jest"}
    mixed.write("notes.txt", "one")
    add_to_manifest(mixed, unconditional=[{"test": "ok"}], rules=[rule])
    results = reply(mixed, "run")["results"]
    assert {(result["suite"], result["id"]) for result in results} == {PYTEST, JEST, CTEST}

    mixed.write("notes.txt", "two")
    assert ran(mixed.gate()) == {JEST, CTEST}
    assert ran(mixed.gate("--base main --suite ctest")) == {CTEST}
    assert reply(mixed, "select", "--base", "main", "--suite", "pytest")["verdict"] == "none"
    refused = mixed.run("testwake", "run", "--suite", "jset", status=2)
    assert 'did you mean "jest"' in refused.stderr

    add_to_manifest(mixed, unconditional=[{"test": "nowhere"}])
    gate = mixed.gate(status=1)
    assert ran(gate) == {PYTEST, JEST, CTEST}
    assert "the unconditional test nowhere is missing" in gate.output


def test_a_suite_that_does_not_build_fails_the_gate_and_the_others_still_run(mixed):
    mixed.write("core/ok.c", "not C")
    mixed.commit()
    gate = mixed.gate(status=1)
    assert "ctest: the build exited" in gate.output
    assert gate.classes[PYTEST[1]] == gate.classes[JEST[1]] == "stable-pass"


def test_a_rule_for_one_suite_takes_no_fallback_from_another(mixed):
    rule = {"id": "notes", "globs": ["notes.txt"], "tests": ["web/sum.test.js"], "suite": "jest"}
    add_to_manifest(mixed, rules=[rule])
    mixed.write("notes.txt", "new")
    assert reply(mixed, "select", "--base", "main", "--suite", "ctest")["verdict"] == "all"


def test_a_suite_whose_tests_cannot_be_listed_is_never_an_empty_selection(mixed):
    mixed.run("rm", "-r", "core/build")
    assert "the suite ctest" in mixed.run("testwake", "select", status=1).stderr
