"""pytest-cov measures what it would without testwake, and reports cause no needless runs."""

import sys

import coverage
import pytest

COV = ("--cov=shop", "--cov-branch")
PARTIAL = "coverage totals are partial"

both_ways = pytest.mark.parametrize("workers", ["-n0", "-n1"])


@pytest.mark.parametrize("core", ["ctrace", "sysmon"])
def test_data_is_unharmed(project, core):
    if core == "sysmon" and sys.version_info < (3, 12):
        pytest.skip("sys.monitoring came with Python 3.12")
    # Before 3.14, coverage.py drops sys.monitoring when it is asked for branches.
    branches = core == "ctrace" or sys.version_info >= (3, 14)
    project.env["COVERAGE_CORE"] = core

    def measure(*arguments):
        run = project.pytest("--cov=.", *["--cov-branch"] * branches, *arguments)
        assert "CoverageWarning" not in run.expect(project.ALL)
        measured = coverage.CoverageData(project.root / ".coverage")
        measured.read()
        read = measured.arcs if branches else measured.lines
        found = {file: sorted(read(file)) for file in measured.measured_files()}
        measured.erase()
        return found

    plain = measure()
    assert len(plain) == 3 and all(plain.values())
    assert measure("--testwake") == plain
    project.break_add()
    project.wake().expect(failed="test_add test_add_many")


@both_ways
@pytest.mark.parametrize("source", ["flag", pytest.param("file", marks=pytest.mark.further)])
def test_only_a_full_run_enforces_the_threshold(project, source, workers):
    arguments = [*COV, workers]
    if source == "flag":
        arguments.append("--cov-fail-under=100")
    else:
        project.write(".coveragerc", "[report]\nfail_under = 100\n")
    full = project.wake(*arguments).expect(project.ALL, status=1)
    assert "Coverage failure" in full and PARTIAL not in full
    assert "Coverage failure" in project.wake(*arguments).expect(project.ALL, status=1)
    project.wake(*arguments, "--cov-fail-under=0").expect(project.ALL)
    project.touch_add()
    partial = project.wake(*arguments).expect("test_add test_add_many")
    assert "Coverage failure" not in partial and PARTIAL in partial


def test_threshold_with_nothing_to_run_and_with_everything(recorded):
    assert PARTIAL in recorded.wake(*COV, "--cov-fail-under=100").expect()
    run = recorded.wake(*COV, "--cov-fail-under=100", "--testwake-all")
    assert PARTIAL not in run.expect(recorded.ALL, status=1)


@both_ways
def test_reports_written_into_the_project_change_nothing(project, workers):
    settings = """
        [run]
        data_file = out/measured.db
        [json]
        output = out/totals.json
        [html]
        directory = out
    """
    project.write(".coveragerc", settings)
    reports = [
        *(f"--cov-report={it}" for it in ("xml", "json", "html", "lcov:lines.info", "annotate")),
        "--junitxml=reports/junit.xml",
        "--log-file=reports/log.txt",
        "--basetemp=scratch",
    ]
    project.append("tests/test_text.py", "def test_file(tmp_path): (tmp_path / 'a').touch()")
    project.wake(*COV, *reports, workers).expect(project.ALL + " test_file")
    for name in ["coverage.xml", "out/totals.json", "out/index.html", "reports/junit.xml"]:
        assert (project.root / name).is_file()
    project.touch_add()
    project.wake(*COV, *reports, workers).expect("test_add test_add_many")
    assert project.select() == []
