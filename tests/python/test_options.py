"""The plugin's options, as flags and in the ini file."""

import re

import pytest


@pytest.fixture(params=["flag", "ini"])
def option(request):
    """Gives the arguments that set an option, or sets it in the project's ini file."""

    def set_option(project, name, value=None):
        if request.param == "flag":
            return [f"--testwake-{name}" + (f"={value}" if value else "")]
        project.append("pytest.ini", f"testwake = true\ntestwake_{name} = {value or 'true'}")
        return []

    return set_option


def test_base(project, option):
    arguments = option(project, "base", "main")
    project.commit_and_branch()
    project.touch_add()
    project.git("commit", "-am", "Change add")
    project.pytest(*arguments).expect(project.ALL)
    project.pytest(*arguments).expect("test_add test_add_many")


def test_unknown_base_runs_everything_and_says_why(recorded):
    recorded.commit_and_branch()
    assert "nowhere" in recorded.wake("--testwake-base=nowhere").expect(recorded.ALL)


def test_ordering(project, option):
    arguments = option(project, "ordering", "predictive")
    project.edit("shop.py", "text.upper()", "text")
    project.pytest(*arguments).expect("test_add test_add_many test_sign", "test_shout")
    project.edit("shop.py", "return text", "return text.upper()")
    project.touch_add()
    run = project.pytest(*arguments).expect("test_shout test_add test_add_many")
    assert run.passed[0] == "test_shout"


def test_ordering_by_duration(project):
    durations = """
        import pytest

        @pytest.hookimpl(wrapper=True)
        def pytest_runtest_makereport(item):
            report = yield
            report.duration = {"test_sign": 40, "test_add_many": 30, "test_shout": 20}.get(
                item.name, 10
            )
            return report
    """
    project.write("conftest.py", durations)
    project.wake().expect(project.ALL)
    project.touch_add()
    assert project.wake("--testwake-ordering=duration").passed == ["test_add_many", "test_add"]
    project.touch_add()
    run = project.wake("--testwake-ordering=duration", "--testwake-all")
    assert run.passed == ["test_sign", "test_add_many", "test_shout", "test_add"]


def test_a_predictive_run_of_everything_starts_with_what_is_affected(recorded):
    recorded.edit("shop.py", "text.upper()", "text.title()")
    run = recorded.wake("--testwake-ordering=predictive", "--testwake-all").expect(recorded.ALL)
    assert run.passed[0] == "test_shout"


def test_bad_ordering_is_a_usage_error_that_lists_the_good_ones(project, option):
    run = project.pytest(*option(project, "ordering", "sideways"))
    run.expect(status=pytest.ExitCode.USAGE_ERROR)
    assert all(it in run.stderr for it in ("deterministic", "duration", "predictive"))


def test_why(project, option):
    arguments = option(project, "why")
    project.pytest(*arguments).expect(project.ALL)
    project.edit("shop.py", "text.upper()", "text.title()")
    run = project.pytest(*arguments).expect("test_shout")
    assert re.search(r"^tests/test_text.py::test_shout +shop.py::shout changed$", run.stdout, re.M)


def test_all_runs_everything_and_records(project, option):
    arguments = option(project, "all")
    project.pytest(*arguments).expect(project.ALL)
    assert project.select() == []
    project.pytest(*arguments).expect(project.ALL)


def test_all_in_the_ini_file_is_enough_to_record(project):
    project.append("pytest.ini", "testwake_all = true")
    assert "testwake: selected all 4 tests" in project.pytest().expect(project.ALL)


def test_no_testwake_beats_flags_and_the_ini_file(recorded):
    recorded.append("pytest.ini", "testwake = true")
    run = recorded.wake("--no-testwake").expect(recorded.ALL)
    assert "testwake:" not in run
    assert len(recorded.select()) == 4


def test_not_asked_for_it_does_nothing(project):
    project.append("pytest.ini", "testwake_why = true\ntestwake_ordering = duration")
    inert = """
        import sys

        def test_inert():
            loaded = {name for name in sys.modules if name.startswith("testwake")}
            assert loaded == {"testwake", "testwake._plugin"}
    """
    project.write("tests/test_inert.py", inert)
    assert "testwake:" not in project.pytest().expect(project.ALL + " test_inert")
    assert not (project.root / ".testwake").exists()


def test_warnings_as_errors(project):
    project.append("pytest.ini", "filterwarnings = error")
    project.env |= {"PYTHONDEVMODE": "1", "PYTHONWARNDEFAULTENCODING": "1"}
    assert project.wake().expect(project.ALL).stderr == ""
    assert project.wake().expect().stderr == ""
    project.wake("--cov=shop").expect()


def test_without_the_cache_plugin(recorded):
    recorded.break_add()
    recorded.wake("-p", "no:cacheprovider").expect(failed="test_add test_add_many")


def test_starting_pytest_as_a_module_is_no_change(project):
    project.wake().expect(project.ALL)
    project.run(project.programs / "python", "-m", "pytest", "-q", "-rp", "--testwake").expect()
