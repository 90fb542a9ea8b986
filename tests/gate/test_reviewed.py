"""The policy and the reports of real tools rule the gate, whatever ran on its store before."""

import json
import shutil

CMAKE = """
cmake_minimum_required(VERSION 3.20)
project(demo NONE)
enable_testing()
add_test(NAME native COMMAND test ! -e ${CMAKE_SOURCE_DIR}/broken)
"""
CONFIGURE = ["cmake", "-S.", "-GNinja", "-DFETCHCONTENT_FULLY_DISCONNECTED=ON"]
PASSING = "def test_a(): pass\n"


def start(project, files, **manifest):
    for name, text in (files | {".gitignore": "__pycache__\n"}).items():
        project.write(name, text)
    project.write("impacted_tests.json", json.dumps({"version": 1, **manifest}))
    project.commit()


def test_a_plugins_run_does_not_choose_the_gates_runner(empty):
    start(empty, {"CMakeLists.txt": CMAKE, "test_a.py": PASSING, "broken": ""})
    empty.run(*CONFIGURE, "-Bbuild")
    empty.run("pytest", "--testwake")
    gate = empty.gate("--tier nightly --test-repetitions 1", status=1)
    assert gate.classes == {"native": "stable-fail"}


def test_a_flag_replaces_the_manifests_build_tree_only_once(project):
    project.run("meson", "setup", "../other", "--wrap-mode=nodownload")
    project.run("testwake", "scan", "--build-dir", "../other")
    shutil.rmtree(project.root / "../other")
    assert set(project.gate().classes) == project.UNCONDITIONAL
    assert not (project.root / "../other").exists()


def test_select_finds_a_build_tree_with_no_scan_and_no_manifest(empty):
    empty.write("CMakeLists.txt", CMAKE)
    empty.run(*CONFIGURE, "-Bbuild")
    for _ in range(2):
        assert empty.run("testwake", "select", "--files", "CMakeLists.txt").stdout == "native\n"


def test_pytest_decides_whether_an_unconditional_test_exists(empty):
    tests = "import pytest\n@pytest.mark.parametrize('n', [1, 2])\ndef test_a(n): pass\n"
    start(empty, {"test_a.py": tests}, unconditional=[{"test": "test_a.py::test_a[2]"}])
    empty.gate()
    empty.write("test_a.py", tests.replace("2", "3"))
    assert "test_a.py::test_a[2]" in empty.gate(status=1).output
    assert "test_a[2] is missing" in empty.gate(status=1).output


def test_a_pass_on_a_retry_is_ingested_as_a_failure(empty):
    flaky = "tries = []\ndef test_flaky():\n    tries.append(1)\n    assert len(tries) > 1\n"
    start(empty, {"test_a.py": PASSING + flaky})
    empty.run("testwake", "scan")
    empty.run("pytest", "--reruns=1", "--junitxml=../report.xml")
    ingested = json.loads(empty.run("testwake", "ingest", "../report.xml", "--json").stdout)
    assert (ingested["passed"], ingested["failed"]) == (1, 1)


def test_coverage_counts_both_files_of_one_name(empty):
    files = {
        "api/models.py": "def f():\n" + "    x = 1\n" * 9,
        "core/models.py": "y = 1\n" * 10,
        "test_a.py": "import api.models, core.models\n" + PASSING,
    }
    measure = ["sh", "-c", "coverage run --source=api,core test_a.py && coverage xml"]
    start(empty, files, coverage={"run": measure, "report": "coverage.xml"})
    assert "line coverage is 55%" in empty.gate("--tier release", status=1).output
