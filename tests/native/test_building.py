"""No test runs a program that is older than its sources."""

import json
import os
import time

import pytest

from native.project import Project
from native.zoo import checks, reads

HEAD = "cmake_minimum_required(VERSION 3.20)\nproject(p C)\nenable_testing()\n"

EXCLUDED = """add_library(core EXCLUDE_FROM_ALL core.c)
foreach(name own old helper)
  add_executable(${name} EXCLUDE_FROM_ALL check.c)
  target_link_libraries(${name} core)
endforeach()
add_executable(reader EXCLUDE_FROM_ALL reader.c)
add_executable(never EXCLUDE_FROM_ALL never.c)
add_custom_command(OUTPUT data.txt DEPENDS data.in
  COMMAND ${CMAKE_COMMAND} -E copy_if_different ${CMAKE_SOURCE_DIR}/data.in data.txt)
add_custom_target(data DEPENDS data.txt)
add_test(NAME own COMMAND own)
add_test(old old)
add_test(NAME named COMMAND env $<TARGET_FILE:helper>)
add_test(NAME reads COMMAND reader data.txt)
add_test(NAME refused COMMAND ${CMAKE_COMMAND} --build . --target never)
set_tests_properties(refused PROPERTIES WILL_FAIL ON)
"""

FILES = {
    "CMakeLists.txt": HEAD + EXCLUDED,
    "core.c": "int core(void) { return 1; }\n",
    "check.c": checks("core() == 1"),
    "reader.c": reads("v[1]"),
    "never.c": "#error This must not compile.\n",
    "data.in": "1\n",
}


@pytest.mark.parametrize("flavour", ["ninja-new", "make-old"])
def test_the_targets_that_tests_name_are_built(tmp_path, flavour):
    project = Project(tmp_path, flavour, FILES).configure()
    run = project.run()
    assert run.report["passed"] and len(run.results) == 5, run.console
    (tmp_path / "data.in").touch()
    for flags in [[], ["--no-build"]]:
        assert project.run("--all", *flags).report["passed"]

    project.write({"core.c": ("1", "2"), "data.in": "2\n"})
    stale = project.run("--no-build")
    assert not stale.report["passed"] and "cannot count" in stale.report["problems"][0]
    assert project.run().failed == {"own", "old", "named", "reads"}


@pytest.mark.parametrize("flavour", ["ninja-new", "meson-new"])
def test_a_program_that_only_an_opaque_script_starts_is_never_stale(tmp_path, flavour):
    files = {
        "CMakeLists.txt": HEAD + "add_executable(tool EXCLUDE_FROM_ALL tool.c)\n"
        "add_test(NAME opaque COMMAND ${CMAKE_SOURCE_DIR}/opaque.sh)\n",
        "meson.build": "project('p', 'c')\nexecutable('tool', 'tool.c', build_by_default: false)\n"
        "test('opaque', find_program('opaque.sh'))\n",
        "tool.c": checks("1", "\n"),
        "opaque.sh": "#!/bin/sh\nexec ./$(echo loot | rev)\n",
    }
    project = Project(tmp_path, flavour, files).configure()
    project.call("ninja", "-C", "build", "tool")
    assert project.run().report["passed"]
    project.write({"tool.c": ("1", "0")})
    assert "cannot count" in project.run("--no-build").report["problems"][0]
    assert project.run().failed == {"opaque"}

    # A clock that is ahead does not make a fresh build stale.
    project.write({"tool.c": ("0", "2")})
    os.utime(tmp_path / "tool.c", (time.time() + 3600,) * 2)
    assert project.run().report["passed"]


@pytest.mark.parametrize("age", ["old", "new"])
def test_each_configuration_has_its_own_passes(tmp_path, age):
    files = {
        "CMakeLists.txt": HEAD
        + "add_executable(t EXCLUDE_FROM_ALL t.c)\nadd_test(NAME t COMMAND t)\n",
        "t.c": "int main(void) {\n#ifdef NDEBUG\nreturn 1;\n#endif\n}\n",
    }
    project = Project(tmp_path, f"ninja-{age}", files)
    project.call("cmake", "-S.", "-Bbuild", "-G", "Ninja Multi-Config")
    assert project.run().results == [("t", "passed")]
    assert project.run("--", "-C", "debug").selection.tests == set()
    for words in ["-C Release", "-CRelease", "--build-config=Release", "-C Debug -C=Release"]:
        assert project.run("--", *words.split()).failed == {"t"}, words
    unknown = project.testwake("run", "--", "-C", "Fast", check=False)
    assert unknown.returncode and "no configuration Fast" in unknown.stderr


@pytest.mark.parametrize("flavour", ["ninja-new", "make-old", "meson-new"])
def test_a_file_that_changed_and_kept_an_old_time_is_built_from(tmp_path, flavour):
    files = {
        "CMakeLists.txt": HEAD
        + "add_compile_options(-DFLAG=1)\nadd_executable(t t.c)\nadd_test(NAME t COMMAND t)\n",
        "meson.build": "project('p', 'c')\ntest('t', executable('t', 't.c', c_args: '-DFLAG=1'))\n",
        "t.c": checks("FLAG == VALUE", '#include "t.h"'),
        "t.h": "#define VALUE 1\n",
    }
    project = Project(tmp_path, flavour, files).configure().build()

    def backdate(name, old, new):
        project.write({name: (old, new)})
        os.utime(tmp_path / name, (1e9, 1e9))

    # The first comes before testwake has seen the tree.
    backdate("t.h", "1", "2")
    assert "stale" in project.run("--no-build").report["problems"][0]
    assert project.run().failed == {"t"}
    backdate(project.build_file, "FLAG=1", "FLAG=2")
    assert project.run().report["passed"]
    backdate("t.h", "2", "3")
    assert project.run().failed == {"t"}


def test_a_preset_gives_the_tree_its_options_and_its_configuration(tmp_path):
    base = {
        "name": "base",
        "hidden": True,
        "binaryDir": "${sourceDir}/trees/$env{KIND}-${presetName}",
    }
    base |= {"generator": "Ninja Multi-Config", "environment": {"KIND": "own"}}
    presets = {
        "version": 4,
        "include": ["presets/base.json"],
        "configurePresets": [
            {"name": "dev", "inherits": "base", "cacheVariables": {"WANTED": "1"}}
        ],
        "testPresets": [{"name": "ci", "configurePreset": "dev", "configuration": "Release"}],
    }
    files = {
        "CMakeLists.txt": "cmake_minimum_required(VERSION 3.20)\nproject(p C)\nenable_testing()\n"
        "add_compile_definitions(WANTED=${WANTED} FAST=$<CONFIG:Release>)\n"
        "add_executable(t t.c)\nadd_test(NAME t COMMAND t)\n",
        "t.c": "int main(void) { return !(WANTED && FAST); }\n",
        "CMakePresets.json": "\ufeff" + json.dumps(presets),
        "presets/base.json": json.dumps({"version": 4, "configurePresets": [base]}),
        "impacted_tests.json": '{"version": 1, "runner": {"args": ["--preset", "ci"]}}',
    }
    project = Project(tmp_path, "ninja-new", files)
    run = project.run()
    assert run.results == [("t", "passed")], run.console
    assert (tmp_path / "trees/own-dev/Release/t").exists() and not project.select().tests
    project.write({"CMakePresets.json": ('"WANTED": "1"', '"WANTED": "0"')})
    assert project.run().failed == {"t"}
    # With no preset named, its tree is still found.
    project.write({"impacted_tests.json": None})
    assert project.forget()["tests"] == 1
