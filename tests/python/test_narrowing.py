"""pytest's own ways to run fewer tests: what they leave out stays due."""

import pytest

# Whether this test fails depends on something that no tracer can see.
OUTSIDE = """
    import ctypes

    def test_outside():
        assert not ctypes.CDLL(None).getenv(b"OUTAGE")
"""


def test_only_files_with_an_affected_test_are_imported(recorded):
    idle = recorded.wake("-s").expect()
    assert idle.imported == set()
    assert "nothing changed" in idle

    recorded.break_add()
    run = recorded.wake("-s").expect(failed="test_add test_add_many")
    assert run.imported == {"test_math"}
    assert "changed: shop.py::add" in run
    assert "selected 2 of 4 tests" in run


def test_keyword(recorded):
    recorded.break_add()
    recorded.wake("-k", "many or shout").expect(failed="test_add_many")
    recorded.wake().expect(failed="test_add test_add_many")


def test_marker_that_deselects_most_of_a_file(project):
    project.wake("-m", "slow").expect("test_add_many")
    assert project.wake("-s", "-m", "slow").expect().imported == set()
    project.wake("-m", "not slow", "-k", "not sign").expect("test_add test_shout")
    project.wake().expect("test_sign")

    project.break_add()
    run = project.wake("-s", "-m", "slow").expect(failed="test_add_many")
    assert run.imported == {"test_math"}
    project.wake("-m", "not slow").expect(failed="test_add")


def test_marker_given_to_a_test_that_never_ran(project):
    project.wake("-m", "slow").expect("test_add_many")
    project.edit("tests/test_math.py", "def test_sign", "@pytest.mark.slow\ndef test_sign")
    assert "test_sign" in project.wake("-m", "slow").passed


def test_paths_and_node_ids(project):
    project.wake("tests/test_math.py::test_add").expect("test_add")
    project.wake("tests/test_text.py").expect("test_shout")
    project.wake("tests/test_math.py::test_add", "tests/test_text.py").expect()
    project.wake("tests").expect("test_add_many test_sign")


def test_files_beside_a_named_one_do_not_count_as_skipped(recorded):
    recorded.write("tests/test_empty.py", "")
    recorded.wake("tests/test_empty.py").expect(status=pytest.ExitCode.NO_TESTS_COLLECTED)
    assert "selected 0 of 1 test," in recorded.wake("tests/test_text.py").expect()


def test_from_a_subfolder(recorded):
    recorded.touch_add()
    assert recorded.wake("-s", cwd="tests").expect("test_add test_add_many").imported == {
        "test_math"
    }
    assert not (recorded.root / "tests/.testwake").exists()
    recorded.wake().expect()


def test_a_pass_that_needs_one_folder_does_not_hold_in_another(recorded):
    recorded.write("tests/words.txt", "hello")
    recorded.write("tests/test_words.py", "def test_words(): open('words.txt').close()")
    assert "test_words" in recorded.wake(cwd="tests").passed
    recorded.wake().expect(failed="test_words")


def test_last_failed(recorded):
    recorded.break_add()
    recorded.wake("-x").expect(failed="test_add")
    recorded.wake("--lf").expect(failed="test_add")
    recorded.edit("shop.py", "10 + a + b", "5")
    recorded.wake("--lf").expect("test_add")
    recorded.wake().expect(failed="test_add_many")


@pytest.mark.parametrize("flag", ["--lf", "--ff"])
def test_a_failure_that_only_pytest_remembers_runs_when_asked_for(recorded, flag):
    recorded.write("tests/test_outside.py", OUTSIDE)
    recorded.wake().expect("test_outside")
    recorded.pytest("tests/test_outside.py", OUTAGE="1").expect(failed="test_outside")
    run = recorded.wake(flag, "--testwake-why", OUTAGE="1").expect(failed="test_outside")
    assert "pytest saw it fail" in run


def test_failed_first(recorded):
    recorded.edit("shop.py", "text.upper()", "text")
    recorded.wake().expect(failed="test_shout")
    recorded.edit("shop.py", "return text", "return text.title()")
    recorded.touch_add()
    assert recorded.wake("--ff").passed == ["test_shout", "test_add", "test_add_many"]


def test_stepwise(project):
    stopped = pytest.ExitCode.INTERRUPTED
    project.edit("shop.py", "return 1", "return 100")
    project.wake("--sw").expect("test_add test_add_many", "test_sign", status=stopped)
    project.edit("shop.py", "return 100", "return 1")
    project.break_add()
    project.wake("--sw").expect("test_sign test_shout")
    project.wake().expect(failed="test_add test_add_many")


def test_exit_first(project):
    project.edit("shop.py", "return 1", "return 100")
    project.wake("-x").expect("test_add test_add_many", "test_sign")
    project.wake().expect("test_shout", "test_sign")


def test_collect_only_records_nothing(recorded):
    recorded.break_add()
    assert "tests/test_math.py::test_add_many" in recorded.wake("--collect-only").expect()
    recorded.wake().expect(failed="test_add test_add_many")
