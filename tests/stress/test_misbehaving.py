"""The model of a misbehaving runner, under the `command` runner and pytest."""

import json
import os

import pytest

from stress.misbehaving import FAULTS, play

SEEDS = range(int(os.environ.get("MISBEHAVING_SEEDS", "1")))
TESTS = ["a", "b", "c"]

COMMAND_RUNNER = """\
read -r fault victim < ../fault
status=0
exec 3> "$2"
case_of() { echo "<testcase name='$1'>$2</testcase>" >&3; }
echo '<testsuite>' >&3
while read -r test; do
    [ "$test" = "$victim" ] && how=$fault || how=honest
    case $how in
        drop) ;;
        rename) case_of "$test-renamed" ;;
        repeat) case_of "$test" '<failure/>'; case_of "$test" ;;
        exit) case_of "$test"; status=3 ;;
        die) case_of "$test"; status=die ;;
        skip) case_of "$test" '<skipped/>' ;;
        *) if grep -q broken "$test.txt"; then
               case_of "$test" '<failure/>'; [ $status = 0 ] && status=1
           else case_of "$test"; fi ;;
    esac
done < "$1"
echo '</testsuite>' >&3
[ $status = die ] && kill -9 $$
exit $status
"""

# The fault comes through the C library, out of the tracer's sight, as real trouble would.
PYTEST_PLUGIN = """\
import atexit, ctypes, os, signal

import pytest
from _pytest.runner import runtestprotocol

getenv = ctypes.CDLL(None).getenv
getenv.restype = ctypes.c_char_p
fault, _, victim = getenv(b"FAULT").decode().partition(" ")


def lie(report):
    report.outcome, report.longrepr = "passed", None
    return report


def pytest_runtest_protocol(item):
    if item.name != f"test_{victim}":
        return None
    if fault == "drop":
        return True
    reports = runtestprotocol(item, log=False)
    if fault == "repeat":
        runtestprotocol(item, log=False)
    elif fault == "exit":
        item.config.add_cleanup(lambda: 1 / 0)
    elif fault == "die":
        atexit.register(os.kill, os.getpid(), signal.SIGKILL)
    for report in map(lie, reports):
        if fault == "rename":
            report.nodeid += "_renamed"
        elif fault == "skip" and report.when == "call":
            report.outcome, report.longrepr = "skipped", ("conftest.py", 1, "not today")
        item.ihook.pytest_runtest_logreport(report=report)
    item.ihook.pytest_runtest_logfinish(nodeid=reports[0].nodeid, location=item.location)
    return True
"""


class Driver:
    tests, faults = TESTS, list(FAULTS)
    commands = ("testwake run", "testwake run", "testwake gate --base main")

    def __init__(self, project):
        self.project = project

    def commit(self):
        for test in TESTS:
            self.write_input(test, False, 0)
        identity = ("-c", "user.name=dev", "-c", "user.email=dev@example.com")
        for command in (["init", "-b", "main"], ["add", "."], [*identity, "commit", "-m", "Start"]):
            self.project.run("git", *command)

    def write_input(self, test, broken, version):
        self.project.write(f"{test}.txt", f"{'broken' if broken else 'sound'} {version}")

    def run(self, command, fault, victim):
        self.project.env["FAULT"] = f"{fault} {victim}" if fault else ""
        self.project.write("../fault", self.project.env["FAULT"] + "\n")
        done = self.project.run(*command.split(), status=None)
        return done.returncode, done.stdout + done.stderr


@pytest.mark.parametrize("seed", SEEDS)
def test_no_wrong_green_under_the_command_runner(project, seed):
    runner = {
        "kind": "command",
        "list": ["printf", r"%s\n", *TESTS],
        "run": ["sh", "../runner.sh", "{list}", "{junit}"],
    }
    project.write("../runner.sh", COMMAND_RUNNER)
    project.write("impacted_tests.json", json.dumps({"version": 1, "runner": runner}))
    project.load([f"{it}.txt" for it in TESTS], TESTS, [(it, f"{it}.txt") for it in TESTS])
    driver = Driver(project)
    driver.commit()
    play(driver, seed, steps=36)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("alone", [False, True], ids=["started by testwake", "alone"])
def test_no_wrong_green_under_pytest(project, seed, alone):
    test = "def test_{0}():\n    with open('{0}.txt') as it:\n        assert 'sound' in it.read()\n"
    project.write("test_inputs.py", "".join(map(test.format, TESTS)))
    project.write("conftest.py", PYTEST_PLUGIN)
    project.write("pytest.ini", "[pytest]\n")
    project.write(".gitignore", "__pycache__/\n")
    project.write("impacted_tests.json", '{"version": 1}')
    driver = Driver(project)
    if alone:
        driver.commands = ["pytest --testwake"]
    driver.commit()
    play(driver, seed, steps=len(FAULTS), tolerated=["skip", "repeat"] if alone else ["skip"])
