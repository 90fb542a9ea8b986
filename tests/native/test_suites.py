"""A project below the root of its repository, alone or beside other suites."""

import json

import pytest

from native.project import Project, Target, cmake_text, meson_text
from native.zoo import checks, reads

TARGETS = {
    "core": Target("static", "src/add.c src/mul.c"),
    "add": Target("test", "tests/add.c", "core"),
    "mul": Target("test", "tests/mul.c", "core"),
}
HEAD = "cmake_minimum_required(VERSION 3.20)\nproject(p C)\nenable_testing()\n"


def files_in(folder, flavour):
    files = {
        "src/add.c": "int add(void) { return 1; }\n",
        "src/mul.c": "int mul(void) { return 1; }\n",
        "tests/add.c": checks("add() == 1"),
        "tests/mul.c": checks("mul() == 1"),
    }
    if flavour.startswith("meson"):
        files["meson.build"] = "project('p', 'c')\n" + meson_text(TARGETS)
    else:
        files["CMakeLists.txt"] = HEAD + cmake_text(TARGETS)
    return {f"{folder}/{name}": text for name, text in files.items()}


def manifest(**keys):
    return {"impacted_tests.json": json.dumps({"version": 1, **keys})}


def outcomes(run):
    return {(result["suite"], result["id"]): result["outcome"] for result in run.report["results"]}


@pytest.mark.parametrize(("flavour", "kind"), [("make-new", "ctest"), ("meson-new", "meson")])
def test_a_suite_is_configured_and_built_in_its_folder(tmp_path, flavour, kind):
    files = files_in("c", flavour) | manifest(suites=[{"name": "c", "kind": kind, "dir": "c"}])
    project = Project(tmp_path, flavour, files)
    assert project.run().results == [("add", "passed"), ("mul", "passed")]
    assert (tmp_path / "c/build").is_dir()
    assert project.select().verdict == "none"
    assert project.select("--files", "c/src/add.c").tests == {"add"}

    project.write({"c/src/mul.c": ("1", "2")})
    assert project.run().results == [("mul", "failed")]
    assert project.select("--base", "HEAD").tests == {"mul"}


@pytest.mark.parametrize("tree", ["out", "c"])
def test_a_configured_tree_tells_where_its_sources_are(tmp_path, tree):
    """A test that is given the project's folder does not make every file in it a known one."""
    flavour = "ninja-new"
    files = files_in("c", flavour) | manifest(runner={"build_dir": tree})
    files["c/CMakeLists.txt"] += (
        "add_executable(reader tests/reader.c)\n"
        "add_test(NAME reads COMMAND reader WORKING_DIRECTORY ${CMAKE_SOURCE_DIR})\n"
        "add_test(NAME given COMMAND add ${CMAKE_SOURCE_DIR})\n"
    )
    files |= {"c/tests/reader.c": reads('"digit.dat"'), "c/digit.dat": "1"}
    project = Project(tmp_path, flavour, files)
    project.env["TESTWAKE_WATCH"] = "0"
    project.call("cmake", "-Sc", f"-B{tree}", "-GNinja")
    assert project.run().report["passed"]
    assert project.select().verdict == "none"

    project.write({"c/src/mul.c": ("1", "2")})
    run = project.run()
    assert run.failed == {"mul"}
    # Among the sources, any test may read the programs in its folder.
    assert run.selection.tests == {"given", "mul"} or tree == "c"
    project.write({"c/digit.dat": "2"})
    run = project.run()
    assert (run.selection.verdict, run.failed) == ("all", {"mul", "reads"})

    del project.env["TESTWAKE_WATCH"]
    project.write({"c/src/mul.c": ("2", "1"), "c/digit.dat": "1"})
    assert project.run("--all").report["passed"]
    project.write({"c/digit.dat": "3"})
    assert project.select().tests == {"reads"}


def test_init_finds_each_project_and_one_suite_s_sources_do_not_run_the_other(tmp_path):
    files = files_in("one", "meson-new") | files_in("two", "ninja-new")
    project = Project(tmp_path, "ninja-new", files)
    project.call("cmake", "-Stwo", "-Bbuild", "-GNinja")
    project.testwake("init")
    assert json.loads((tmp_path / "impacted_tests.json").read_text())["suites"] == [
        {"name": "meson", "kind": "meson", "dir": "one", "build_dir": "one/build"},
        {"name": "ctest", "kind": "ctest", "dir": "two", "build_dir": "build"},
    ]
    assert list(outcomes(project.run()).values()) == ["passed"] * 4

    project.write({"two/src/add.c": ("1", "2")})
    assert outcomes(project.run()) == {("ctest", "add"): "failed"}


def test_a_tree_of_another_folder_is_refused(tmp_path):
    files = files_in("one", "ninja-new") | files_in("two", "ninja-new")
    files |= manifest(runner={"kind": "ctest", "dir": "one", "build_dir": "build"})
    project = Project(tmp_path, "ninja-new", files)
    project.call("cmake", "-Stwo", "-Bbuild", "-GNinja")
    refused = project.testwake("scan", check=False)
    assert refused.returncode and "for the sources in" in refused.stderr


def test_each_command_suite_has_its_own_folder_and_list(tmp_path):
    script = """#!/bin/sh
        { echo "<testsuite>"
          for test; do echo "<testcase name='$test'>$(cat "t/$test")</testcase>"; done
          echo "</testsuite>"; } > "$TESTWAKE_JUNIT"
    """
    commands = {"kind": "command", "list": ["ls", "t"], "run": ["./check", "{tests}"]}
    files = manifest(suites=[{"name": name, "dir": name, **commands} for name in "ab"])
    files |= {"a/check": script, "a/t/both": "", "a/t/first": ""}
    files |= {"b/check": script, "b/t/both": "<failure/>", "b/t/second": ""}
    project = Project(tmp_path, "ninja-new", files)
    assert outcomes(project.run()) == {
        ("a", "both"): "passed",
        ("a", "first"): "passed",
        ("b", "both"): "failed",
        ("b", "second"): "passed",
    }
    assert outcomes(project.run()) == {("b", "both"): "failed"}
