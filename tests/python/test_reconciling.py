"""A run is green, and a pass is stored, only if everything in it is accounted for."""

import json
import re

import pytest

#: Reads a variable where the tracer cannot see it, as a test may depend on a service or a device.
UNSEEN = "import ctypes\ndef unseen(name):\n    return ctypes.CDLL(None).getenv(name.encode())\n"


def test_a_skip_is_no_pass(project):
    project.write("tests/test_db.py", "import pytest\n" + UNSEEN)
    project.append("tests/test_db.py", "def test_db(): assert not (unseen('DB') or pytest.skip())")
    project.wake().expect(project.ALL)
    assert project.select() == ["tests/test_db.py::test_db"]
    project.wake(DB="1").expect(failed="test_db")


def test_an_expected_failure_is_a_pass_unless_it_never_ran(project):
    project.write(
        "tests/test_known.py",
        """
        import pytest
        @pytest.mark.xfail
        def test_fails(): assert False
        @pytest.mark.xfail(run=False)
        def test_not_run(): pass
        """,
    )
    project.wake().expect(project.ALL)
    assert project.select() == ["tests/test_known.py::test_not_run"]


@pytest.mark.parametrize(
    "trouble",
    [
        "config.add_cleanup(lambda: 1 / 0)",
        "session.exitstatus = 1",
        "atexit.register(os._exit, 3)",
        "ctypes.CDLL(None).on_exit(ctypes.CDLL(None).abort, None)",
    ],
)
def test_trouble_after_the_last_test_leaves_them_all_due(project, trouble):
    project.write("conftest.py", "import atexit, os\n" + UNSEEN)
    hook = "def pytest_sessionfinish(session):\n    config = session.config\n"
    project.append("conftest.py", f"{hook}    if unseen('TROUBLE'): {trouble}")
    assert project.wake(TROUBLE="1").status != 0
    assert "cut short" in project.testwake("explain", "tests/test_text.py::test_shout")
    project.wake().expect(project.ALL)
    project.wake().expect()


def test_a_file_that_leaks_at_the_end_of_the_session_keeps_failing(recorded):
    recorded.append("pytest.ini", "filterwarnings = error")
    recorded.append("shop.py", "class Leak:\n    def __del__(self): raise OSError\n")
    recorded.edit("shop.py", "return a + b", "leak = Leak(); leak.own = leak; return a + b")
    recorded.write("conftest.py", "import gc\ngc.disable()")
    assert [recorded.wake().status for _ in range(2)] == [1, 1]


def test_a_wrapper_that_fails_after_pytest_leaves_the_tests_due(project):
    project.write("../wrap.sh", 'pytest "$@"; exit $(cat ../status)')
    runner = {"kind": "pytest", "program": ["sh", "../wrap.sh"]}
    project.write("impacted_tests.json", json.dumps({"version": 1, "runner": runner}))
    project.write("../status", "1")
    assert "though no test failed" in project.run("testwake", "run")
    project.write("../status", "0")
    assert "4 passed, 0 failed" in project.testwake("run")
    assert "no test is affected" in project.testwake("run")


def test_the_request_gets_through_a_wrapper_that_filters_the_environment(recorded):
    runner = {"kind": "pytest", "program": ["sh", "-c", 'env -i PATH="$PATH" pytest "$@"', "sh"]}
    recorded.write("impacted_tests.json", json.dumps({"version": 1, "runner": runner}))
    recorded.testwake("run")
    assert "4 passed, 0 failed" in recorded.testwake("run", "--all")


@pytest.mark.parametrize("program", [["sh", "-c", "pytest"], ["pytest", "--no-testwake"], ["true"]])
def test_a_plugin_that_never_acknowledges_fails_the_run(project, program):
    runner = {"kind": "pytest", "program": program}
    project.write("impacted_tests.json", json.dumps({"version": 1, "runner": runner}))
    run = project.run("testwake", "run")
    assert (run.status, "never acknowledged" in run) == (1, True), run


def test_a_run_that_stops_with_status_0_fails(project):
    project.edit("tests/test_math.py", "assert sign(4) == 1", "pytest.exit('enough', returncode=0)")
    run = project.wake().expect("test_add test_add_many", status=1)
    assert "no result came for tests/test_math.py::test_sign" in run
    assert "tests/test_math.py::test_sign" in project.select()


@pytest.mark.parametrize(
    "command", ["pytest --testwake-audit -n1", "testwake run --audit", "pytest --testwake-audit"]
)
def test_a_crash_in_an_audit_is_not_forgotten(project, command):
    crash = "def test_native():\n    if unseen('BOOM'): __import__('os').abort()"
    project.write("tests/test_native.py", UNSEEN + crash)
    project.wake().expect(project.ALL + " test_native")
    run = project.run("sh", "-c", f"ulimit -c 0; {command}", BOOM="1")
    assert run.status != 0
    assert "tests/test_native.py::test_native" in project.select()
    # A lone process that dies can report nothing.
    if command != "pytest --testwake-audit":
        assert "missed: tests/test_native.py::test_native" in run


def test_a_lower_log_level_is_another_configuration(project):
    project.append("shop.py", "def pay():\n    __import__('logging').getLogger('app').info('paid')")
    project.write(
        "tests/test_log.py",
        "import shop\ndef test_log(caplog):\n    shop.pay()\n    assert 'paid' in caplog.text",
    )
    assert project.wake("--log-cli-level=DEBUG").status == 0
    project.wake().expect(project.ALL, failed="test_log")


@pytest.mark.parametrize("damage", [b"junk", None])
def test_a_green_suite_passes_the_gate_though_the_store_is_unusable(recorded, damage):
    recorded.append("tests/test_math.py", "@pytest.mark.parametrize('n', 'ab')\ndef test_n(n): ...")
    recorded.write("impacted_tests.json", '{"version": 1}')
    recorded.commit_and_branch()
    store = recorded.root / ".testwake/store.sqlite"
    # Bytes 60 to 63 of SQLite's header hold the format.
    newer = store.read_bytes()[:60] + (99).to_bytes(4, "big") + store.read_bytes()[64:]
    store.write_bytes(damage or newer)
    assert "6 passed, 0 failed" in recorded.testwake("run")
    assert len(recorded.json("gate", "--base", "main")["tests"]) == 6


def test_a_suite_with_no_test_fails(project):
    project.write("impacted_tests.json", '{"version": 1, "runner": {"kind": "pytest"}}')
    project.append("pytest.ini", "python_functions = check_")
    project.commit_and_branch()
    assert project.run("testwake", "gate", "--base", "main").status == 1


def test_the_gate_lets_the_project_leave_a_test_out_unless_the_manifest_demands_it(recorded):
    recorded.append("pytest.ini", "addopts = -m 'not slow'")
    recorded.write("impacted_tests.json", '{"version": 1}')
    recorded.commit_and_branch()
    assert len(recorded.json("gate", "--tier", "nightly", "--test-repetitions", "2")["tests"]) == 3
    demand = [{"test": "tests/test_math.py::test_add_many", "rationale": "Guards the sums."}]
    recorded.write("impacted_tests.json", json.dumps({"version": 1, "unconditional": demand}))
    gate = recorded.run("testwake", "gate", "--base", "main")
    assert (gate.status, "which the runner left out" in gate) == (1, True), gate


class TestShards:
    ALL = frozenset(f"test_many[{n}]" for n in range(20))

    @pytest.fixture
    def changed(self, project):
        """A recorded project, with a change that affects all of `ALL`."""
        project.write(
            "tests/test_many.py",
            """
            import os, pytest, shop
            @pytest.mark.parametrize("n", range(20))
            def test_many(n): assert shop.shout("a")
            def test_image(): os.environ.get("IMAGE")
            """,
        )
        project.wake()
        project.edit("shop.py", "text.upper()", "str(text).upper()")
        return project

    def test_they_cover_the_selection_when_machines_differ(self, changed, tmp_path):
        one, two = changed.copy(tmp_path / "one"), changed.copy(tmp_path / "two")
        (two.root / ".testwake/store.sqlite").unlink()
        two.testwake("scan")
        # `select` cannot know a test's parameters before pytest has collected it.
        listed = [*one.select("--shard", "1/3"), *two.select("--shard", "2/3")]
        assert "tests/test_many.py::test_many" in listed
        ran = [
            one.wake("--testwake-shard=1/3", IMAGE="new").passed,
            two.wake("--testwake-shard=2/3").passed,
            re.findall(
                r"PASSED \S+::(\S+)", changed.testwake("run", "--shard=3/3", "--", "-rp").stdout
            ),
        ]
        assert sorted(it for part in ran for it in part if it in self.ALL) == sorted(self.ALL)
        assert all(ran)

    def test_they_cover_it_when_run_in_turn_in_one_folder(self, changed):
        for index in (1, 2, 3):
            changed.wake(f"--testwake-shard={index}/3")
        assert changed.select() == []

    def test_a_plan_that_cannot_be_read_is_an_error(self, project):
        run = project.wake("--testwake-shard=1/2", "--testwake-shard-plan=absent.json")
        assert (run.status, "the shard plan" in run) == (pytest.ExitCode.USAGE_ERROR, True), run


#: A condition that no trace holds, as when a service is down for a while.
BUSY = "import sys\nBUSY = sys.stdin.read() == 'busy'\n"


@pytest.mark.parametrize("command", ["pytest --testwake", "testwake run"])
def test_a_file_that_skipped_itself_is_loaded_again(project, command):
    source = """
import pytest
if BUSY:
    pytest.skip("the database is busy", allow_module_level=True)
def test_db(): assert False
"""
    project.write("tests/test_db.py", BUSY + source)
    project.edit("pytest.ini", "markers", "addopts = -s\nmarkers")
    project.wake(stdin="busy").expect(project.ALL)
    run = project.run(*command.split())
    assert run.status == 1 and "test_db" in run, run


def test_a_skipped_subtest_is_no_pass(project):
    source = """
import unittest
class TestBackends(unittest.TestCase):
    def test_db(self):
        with self.subTest(backend="memory"):
            pass
        with self.subTest(backend="db"):
            if BUSY:
                self.skipTest("the database is busy")
            self.fail()
"""
    project.write("tests/test_db.py", BUSY + source)
    assert project.wake("-s", stdin="busy").status == 0
    assert project.wake("-s").status == 1
