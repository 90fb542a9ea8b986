"""pytest-xdist, pytest-randomly and pytest-rerunfailures."""

import sys
from pathlib import Path

import pytest

# pytest-randomly shuffles wherever it can be imported, so the Makefile keeps it off the path.
SHUFFLER = Path(sys.prefix, "shuffler")


def test_xdist_records_selects_and_sums_up(project):
    assert "selected all 4 tests" in project.wake("-n2").expect(project.ALL)
    assert "selected 0 of 4 tests" in project.wake("-n2").expect()
    project.break_add()
    run = project.wake("-n2", "--testwake-why").expect(failed="test_add test_add_many")
    assert run.stdout.count("selected 2 of 4 tests") == 1
    assert run.stdout.count("shop.py::add changed") == 2


def test_crashed_worker(recorded):
    recorded.edit("shop.py", "return text.upper()", "import os; os._exit(1)")
    recorded.touch_add()
    run = recorded.wake("-n1").expect("test_add test_add_many", "test_shout")
    assert "crashed" in run
    assert recorded.json("status")["failing"] == ["tests/test_text.py::test_shout"]
    # The worker took its traces with it.
    assert len(recorded.select()) == 3


def test_loadgroup(project):
    project.edit("tests/test_math.py", "mark.slow", "mark.xdist_group('sums')")
    project.wake("-n2", "--dist=loadgroup").expect(project.ALL)
    project.wake().expect()
    project.break_add()
    project.wake("-n2", "--dist=loadgroup").expect(failed="test_add test_add_many")


@pytest.mark.skipif(not SHUFFLER.is_dir(), reason="`make wheel` brings pytest-randomly")
def test_randomly_keeps_its_order_and_a_new_seed_runs_nothing(project):
    project.env["PYTHONPATH"] = str(SHUFFLER)
    shuffled = project.pytest("--randomly-seed=1").passed
    assert shuffled != project.ALL.split()
    assert project.wake("--randomly-seed=1").passed == shuffled
    project.wake("--randomly-seed=2").expect()
    project.break_add()
    project.wake("-p", "no:randomly").expect(failed="test_add test_add_many")


def test_a_test_that_needed_a_rerun_runs_again(recorded):
    flaky = """
        ATTEMPTS = []

        def test_flaky():
            ATTEMPTS.append(1)
            assert len(ATTEMPTS) > 1
    """
    recorded.write("tests/test_flaky.py", flaky)
    recorded.touch_add()
    assert "1 rerun" in recorded.wake("--reruns=1").expect("test_flaky test_add test_add_many")
    recorded.wake().expect(failed="test_flaky")
