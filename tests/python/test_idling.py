"""A run that has no test to run is not traced."""

import pytest

CONFTEST = """
    import os
    print("traced:", type(os.stat).__name__ == "Hook")
"""


@pytest.fixture
def idle(project):
    project.write("conftest.py", CONFTEST)
    assert "traced: True" in project.wake("-s").expect(project.ALL)
    return project


def test_tracing_waits_for_a_change(idle):
    assert "traced: False" in idle.wake("-s").expect()
    idle.touch_add()
    assert "traced: True" in idle.wake("-s").expect("test_add test_add_many")
    assert "traced: False" in idle.wake("-s").expect()


def test_what_runs_against_the_forecast_runs_again(idle):
    # Only pytest can tell that this file, which is no part of the tree, has a test.
    idle.write(".gitignore", "test_hidden.py\n__pycache__/\n")
    idle.wake("-s")
    idle.write("tests/test_hidden.py", "def test_hidden(): pass")
    assert "none was traced" in idle.wake("-s").expect("test_hidden")
    assert "traced: True" in idle.wake("-s").expect("test_hidden")


def test_a_run_that_always_writes_a_file_is_traced(project):
    project.write("conftest.py", CONFTEST + "    open('pid', 'w').write(str(os.getpid()))")
    project.write("pid", "")
    project.wake("-s").expect(project.ALL)
    assert "traced: True" in project.wake("-s").expect()
