"""The gate under pytest, CTest and `command`. Node and Bazel have it with their own tests."""

import json

import pytest

FLAKE = "test -e ../seen || { touch ../seen; exit 1; }"

PYTEST = {
    "pytest.ini": "[pytest]\npythonpath = .\n",
    "a.py": "A = 1\n",
    "test_a.py": """
import os, pytest
from a import A

@pytest.mark.parametrize("n", [1, 2])
def test_a(n):
    print("output of a")
    assert A and (n == 1 or os.path.exists("../seen") or not open("../seen", "w"))
""",
    "test_b.py": "def test_b():\n    pass\n",
}
CTEST = {
    "a.c": "int main(void) { return 0; }\n",
    "b.c": "int main(void) { return 0; }\n",
    "CMakeLists.txt": """
cmake_minimum_required(VERSION 3.20)
project(demo C)
enable_testing()
foreach(name a b)
  add_executable(${name} ${name}.c)
  add_test(NAME ${name} COMMAND ${name})
endforeach()
""",
}
FLAKY_C = f"""#include <stdio.h>
#include <stdlib.h>
int main(void) {{ puts("output of a"); return system("cd .. && {FLAKE}") != 0; }}
"""


def start(project, files, **manifest):
    for name, text in files.items():
        project.write(name, text)
    project.write("impacted_tests.json", json.dumps({"version": 1, **manifest}))
    project.commit()


def test_pytest(empty):
    start(empty, PYTEST)
    empty.write("../seen", "")
    first = empty.gate()
    assert set(first.classes) == {
        "test_a.py::test_a[1]",
        "test_a.py::test_a[2]",
        "test_b.py::test_b",
    }
    assert empty.gate().selection["verdict"] == "none"

    (empty.root / "../seen").unlink()
    empty.write("a.py", "A = 2\n")
    gate = empty.gate("--base main --test-repetitions 2", status=1)
    assert gate.classes == {"test_a.py::test_a[1]": "stable-pass", "test_a.py::test_a[2]": "flaky"}
    assert "a.py::A changed" in gate.selection["tests"][0]["rationale"]
    assert gate.text("attempt-2/console.log").count("output of a") == 2
    status = json.loads(empty.run("testwake", "status", "--json").stdout)
    assert status["failing"] == ["test_a.py::test_a[2]"]


@pytest.mark.parametrize(
    ("body", "options"),
    [("pytest.exit('', returncode=0)", ""), ("pass", "--setup-only"), ("pass", "-k test_a")],
)
def test_a_test_that_pytest_leaves_unrun_is_missing(empty, body, options):
    tests = f"import pytest\ndef test_a(): {body}\ndef test_b(): assert False\n"
    start(empty, {"test_x.py": tests}, unconditional=[{"test": "test_x.py::test_b"}])
    gate = empty.gate(status=1, PYTEST_ADDOPTS=options)
    assert gate.classes["test_x.py::test_b"] == "inconsistent"


def test_the_junit_of_plain_pytest_is_ingested(empty):
    start(empty, PYTEST)
    empty.write("../seen", "")
    empty.run("testwake", "run")
    (empty.root / "../seen").unlink()
    empty.run("pytest", "--junitxml=../report.xml", status=1)
    ingested = json.loads(empty.run("testwake", "ingest", "../report.xml", "--json").stdout)
    assert (ingested["passed"], ingested["failed"], ingested["unmatched"]) == (2, 1, [])
    assert empty.run("testwake", "select").stdout == "test_a.py::test_a[2]\n"


def test_ctest(empty):
    start(empty, CTEST)
    empty.run("cmake", "-S.", "-Bbuild", "-GNinja", "-DFETCHCONTENT_FULLY_DISCONNECTED=ON")
    empty.write("a.c", FLAKY_C)
    gate = empty.gate("--base main --test-repetitions 2", status=1)
    assert (gate.classes, gate.selection["changed_paths"]) == ({"a": "flaky"}, ["a.c"])
    assert "output of a" in gate.text("attempt-2/console.log")


@pytest.mark.parametrize(
    ("second", "classification"),
    [("<testcase name='a'/>", "stable-pass"), ("", "inconsistent"), ("<testcase", "inconsistent")],
)
def test_command(empty, second, classification):
    script = f"""cases="<testcase name='a'/>"; ({FLAKE}) && cases="{second}"
        echo "<testsuite>$cases</testsuite>" > "$TESTWAKE_JUNIT" """
    start(empty, {}, runner={"kind": "command", "list": ["echo", "a"], "run": ["sh", "-c", script]})
    gate = empty.gate("--test-repetitions 2", status=int(classification != "stable-pass"))
    assert gate.classes == {"a": classification}


UNSTEADY_IDS = """
import os, pytest

@pytest.mark.parametrize("n,process", [(n, os.getpid()) for n in range(8)])
def test_a(n, process):
    pass
"""


def test_cases_whose_ids_differ_by_process_fall_in_one_shard_and_are_no_flakes(empty):
    files = {"pytest.ini": "", "test_a.py": UNSTEADY_IDS, "test_b.py": "def test_b(): pass"}
    start(empty, files, unconditional=[{"test": "test_a.py::test_a"}])
    cases = []
    for shard in ["1/3", "2/3", "3/3"]:
        empty.run("rm", "-rf", ".testwake")
        cases += [test for test in empty.gate(f"--shard {shard}").classes if "test_a[" in test]
    assert len(cases) == 8
    assert set(empty.gate("--tier nightly").classes.values()) == {"stable-pass"}


def test_a_test_that_ran_as_its_cases_is_not_left_out(empty):
    start(empty, {"pytest.ini": "", "test_a.py": UNSTEADY_IDS})
    assert json.loads(empty.run("testwake", "run", "--json").stdout)["left_out"] == []


def test_a_shard_that_has_no_case_of_an_unconditional_test_passes(empty):
    source = 'import pytest\n@pytest.mark.parametrize("n", [1, 2])\ndef test_a(n): pass'
    start(empty, {"pytest.ini": "", "test_a.py": source}, unconditional=[{"test": "test_a.py"}])
    cases = []
    for shard in ["1/3", "2/3", "3/3"]:
        empty.run("rm", "-rf", ".testwake")
        cases += empty.gate(f"--shard {shard}").classes
    assert sorted(cases) == ["test_a.py::test_a[1]", "test_a.py::test_a[2]"]
