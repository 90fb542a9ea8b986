"""Running exactly a selection, and reading its results, with each version of each runner."""

import json

import pytest

from native.project import REPOSITORY, Project

PROBE = r"""#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
int main(int n, char **v) {
  puts("1..1\nok 1 - first.part\n# the probe spoke");
  if (n > 2) sleep(30);
  return atoi(v[1]);
}
"""

MESON = """project('my p.x', 'c')
probe = executable('probe', 'probe.c', build_by_default: false)
chosen = files('chosen.txt')
foreach name : ['a*', 'with space', '-dash', '[x]', 'twice']
  test(name, probe, args: '0', env: {'A': meson.project_source_root() / 'chosen.txt'})
endforeach
test('ab', probe, args: '0', suite: ['fast', 'small'])
test('x', probe, args: '0', suite: 'slow')
test('twice', probe, args: '1', suite: 'fast')
test('skips', probe, args: '77')
test('xfail', probe, args: '1', should_fail: true)
test('xpass', probe, args: '0', should_fail: true)
test('hangs', probe, args: ['0', 'long'], timeout: 1)
test('tap.1', probe, args: '0', protocol: 'tap', suite: 'fast')
test('lost', find_program('lost.sh'))
"""

CMAKE = """cmake_minimum_required(VERSION 3.20)
project(p C)
enable_testing()
add_executable(probe probe.c)
foreach(name ab x.x x setup off needy "a*" "with space" -dash)
  add_test(NAME "${name}" COMMAND probe 0)
endforeach()
set_tests_properties("a*" "with space" -dash PROPERTIES
  ENVIRONMENT "A=${CMAKE_SOURCE_DIR}/chosen.txt;B=$ENV{CANARY}" FIXTURES_REQUIRED f LABELS some)
set_tests_properties(setup PROPERTIES FIXTURES_SETUP f)
set_tests_properties(off PROPERTIES DISABLED ON)
set_tests_properties(needy PROPERTIES REQUIRED_FILES absent)
add_test(NAME skips COMMAND probe 77)
set_tests_properties(skips PROPERTIES SKIP_RETURN_CODE 77)
add_test(NAME xfail COMMAND probe 1)
set_tests_properties(xfail PROPERTIES WILL_FAIL ON)
add_test(NAME hangs COMMAND probe 0 long)
set_tests_properties(hangs PROPERTIES TIMEOUT 1)
"""

FILES = {
    "meson.build": MESON,
    "CMakeLists.txt": CMAKE,
    "probe.c": PROBE,
    "chosen.txt": "1\n",
    "lost.sh": "#!/bin/sh\n",
}
CANARY = "canary-7f3a"


def start(tmp_path, flavour):
    project = Project(tmp_path, flavour, FILES)
    project.env["CANARY"] = CANARY
    return project


def outcomes(run):
    found = {"passed": [], "failed": [], "skipped": []}
    for test, outcome in run.results:
        found[outcome].append(test.removeprefix("my p.x:"))
    return {outcome: ", ".join(tests) for outcome, tests in found.items() if tests}


def manifest(project, **runner):
    project.write({"impacted_tests.json": json.dumps({"version": 1, "runner": runner})})


def check_gate_console(project, count):
    project.testwake("gate", "--tier", "nightly", "--test-repetitions", "1", check=False)
    console = (project.root / "quality-report/attempt-1/console.log").read_text()
    assert console.count("the probe spoke") >= count and CANARY not in console


def ingest(project, report):
    project.forget()
    reply = json.loads(project.testwake("ingest", report, "--json").stdout)
    return [reply[key] for key in ("passed", "failed", "skipped", "unmatched")]


@pytest.mark.parametrize("age", ["old", "new"])
def test_meson(tmp_path, age):
    project = start(tmp_path, f"meson-{age}")
    run = project.run("--files", "chosen.txt")
    assert outcomes(run) == {
        "passed": "-dash, [x], a*, lost, twice, with space",
        "failed": "twice",
    }
    assert CANARY not in run.console

    project.call("meson", "test", "-C", "build", "-t", "0.3", check=False)
    assert ingest(project, "build/meson-logs/testlog.junit.xml") == [9, 3, 1, []]

    manifest(project, args=["--no-suite", "slow", "-t", "0.3"])
    project.write({"lost.sh": None if age == "old" else "#!/no/such/shell\n"})
    run = project.run("--all", "--no-build")
    assert outcomes(run) == {
        "passed": "-dash, [x], a*, ab, tap.1, twice, with space, xfail",
        "failed": "hangs, lost, twice, xpass",
        "skipped": "skips",
    }
    assert (run.report["missing"], run.report["left_out"]) == ([], ["my p.x:x"])
    check_gate_console(project, 11)

    manifest(project, program=["true"], args=[])
    run = project.run("--all", "--no-build")
    assert outcomes(run) == {"failed": "lost"} and "wrote no log" in run.report["problems"][0]


@pytest.mark.parametrize("age", ["old", "new"])
def test_ctest(tmp_path, age):
    project = start(tmp_path, f"make-{age}")
    chosen = {"passed": "-dash, a*, setup, with space"}
    assert outcomes(project.run("--files", "chosen.txt")) == chosen
    assert outcomes(project.run("--files", "chosen.txt", "--", "-L", "some", "-V")) == chosen
    assert outcomes(project.run("--files", "chosen.txt", "--", "-R", "space")) == {
        "passed": "setup, with space"
    }
    assert outcomes(project.run()) == {
        "passed": "ab, x, x.x, xfail",
        "failed": "hangs, needy",
        "skipped": "off, skips",
    }
    assert project.select().tests == {"hangs", "needy", "off", "skips"}

    report = str(project.root / "build/r.xml")
    project.call("ctest", "--test-dir", "build", "--output-junit", report, check=False)
    assert ingest(project, report) == [8, 2, 2, []]

    manifest(project, args=["-E", "hangs"])
    check_gate_console(project, 9)


@pytest.mark.parametrize("flavour", ["ninja-new", "make-old", "meson-new", "meson-old"])
def test_the_examples_target(tmp_path, flavour):
    name = "meson" if flavour.startswith("meson") else "cmake"
    files = {
        str(path.relative_to(REPOSITORY)): path.read_text()
        for folder in (f"examples/{name}", f"bindings/{name}")
        for path in (REPOSITORY / folder).rglob("*")
        if path.is_file() and not {"build", ".testwake"} & set(path.parts[-6:])
    }
    project = Project(tmp_path, flavour, files)
    project.root = tmp_path / "examples" / name
    tool = "make" if project.generator == "make" else "ninja"

    def affected():
        done = project.call(tool, "-C", "build", "test-affected", check=False)
        return done.returncode, done.stdout + done.stderr

    project.configure()
    status, said = affected()
    assert status == 0 and "3 passed" in said, said
    project.write({"src/tax.c": ("19", "20")})
    status, said = affected()
    assert status != 0 and "0 passed, 2 failed" in said, said


def test_the_meson_example_holds_the_snippet():
    snippet = (REPOSITORY / "bindings/meson/meson.build").read_text()
    assert snippet in (REPOSITORY / "examples/meson/meson.build").read_text()
