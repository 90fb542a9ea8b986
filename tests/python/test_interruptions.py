"""Runs that are cut short or tampered with record only the passes that really happened."""

import pytest

CTRL_C = """
    import os, signal

    def test_interrupted():
        if os.environ.get("CTRL_C"):
            signal.signal(signal.SIGINT, signal.default_int_handler)
            signal.raise_signal(signal.SIGINT)
"""

# Only a trace of the teardown can tell that `close` is called.
SERVER = """
    import pytest

    class Server:
        def close(self):
            return "closed"

    def stop(server):
        getattr(server, "CLOSE".lower())()

    @pytest.fixture(scope="session")
    def server():
        server = Server()
        yield server
        stop(server)
"""


def test_ctrl_c_keeps_the_passes_before_it(project):
    project.write("tests/test_stop.py", CTRL_C)
    run = project.wake(CTRL_C="1")
    run.expect("test_add test_add_many test_sign", status=pytest.ExitCode.INTERRUPTED)
    project.wake().expect("test_interrupted test_shout")


def test_teardown_after_ctrl_c_is_traced(project):
    project.write("tests/conftest.py", SERVER)
    project.write("tests/test_server.py", "def test_server(server): pass")
    project.write("tests/test_stop.py", CTRL_C)
    assert "test_server" in project.wake(CTRL_C="1").passed
    assert "tests/test_server.py::test_server" not in project.select()
    project.edit("tests/conftest.py", 'return "closed"', "raise OSError")
    assert "tests/test_server.py::test_server" in project.select()


def test_failed_teardown_that_pytest_blames_on_a_bystander_stays_failing(project):
    project.write("tests/conftest.py", SERVER.replace('return "closed"', "raise OSError"))
    project.write("tests/test_server.py", "def test_server(server): pass")
    project.wake().expect(project.ALL + " test_server", "test_shout")
    project.wake().expect("test_server test_shout", "test_shout")


def test_post_mortem_debugger(recorded):
    recorded.break_add()
    run = recorded.wake("--pdb", stdin="p add(20, 12)\ncontinue\nquit\n")
    run.expect(failed="test_add test_add_many", status=pytest.ExitCode.INTERRUPTED)
    assert "(Pdb) 42" in run
    assert recorded.json("status")["failing"] == [
        "tests/test_math.py::test_add",
        "tests/test_math.py::test_add_many",
    ]


def test_breakpoint_steps_through_the_project_and_tracing_goes_on(project):
    project.edit("tests/test_math.py", "def test_add():", "def test_add():\n    breakpoint()")
    run = project.wake(stdin="break add\ncontinue\np a * 21\nclear 1\ncontinue\n")
    assert "(Pdb) 42" in run.expect(project.ALL)
    project.edit("shop.py", "text.upper()", "text")
    project.wake("-k", "not add").expect(failed="test_shout")


def test_a_pass_that_the_debugger_helped_is_not_recorded(recorded):
    recorded.break_add()
    run = recorded.wake("--trace", "-k", "many", stdin="!globals().update(add=int.__add__)\nc\n")
    run.expect("test_add_many")
    recorded.wake().expect(failed="test_add test_add_many")
