"""A watched test depends on what it really used, and on what that is built from."""

import shutil
import sys

import pytest

from native.project import Project, Target, cmake_text, meson_text
from native.zoo import checks, reads

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="watching needs Linux")

HEAD = "cmake_minimum_required(VERSION 3.20)\nproject(p C)\nenable_testing()\n"
TARGETS = {
    "core": Target("shared", "src/a.c src/b.c"),
    "shim": Target("module", "src/shim.c"),
    "a": Target("test", "t/a.c", "core"),
    "tool": Target("program", "t/b.c", "core"),
    "reader": Target("program", "t/reader.c"),
    "dice": Target("program", "t/dice.c"),
}
CMAKE = """set(top ${CMAKE_SOURCE_DIR})
add_test(NAME starts COMMAND ${top}/t/starts.sh)
add_test(NAME loads COMMAND ${top}/t/loads.sh)
foreach(name one two)
  add_test(NAME ${name} COMMAND reader)
  set_tests_properties(${name} PROPERTIES ENVIRONMENT WHICH=${name})
endforeach()
"""
MESON = """test('starts', find_program('t/starts.sh'))
test('loads', find_program('t/loads.sh'))
foreach name : ['one', 'two']
  test(name, reader, env: {'WHICH': name})
endforeach
"""
FILES = {
    "CMakeLists.txt": HEAD + cmake_text(TARGETS) + CMAKE,
    "meson.build": "project('p', 'c')\n" + meson_text(TARGETS) + MESON,
    **{f"src/{it}.c": f"int {it}(void) {{ return 1; }}\n" for it in "ab"},
    **{f"t/{it}.c": checks(f"{it}() == 1") for it in "ab"},
    "src/shim.c": "int rand(void) { return 1; }\n",
    "t/dice.c": checks("rand() == 1", "#include <stdlib.h>"),
    "t/reader.c": reads('(sprintf(path, "../data/%s.md", getenv("WHICH")), path)').replace(
        "int main", "char path[99];\nint main"
    ),
    "t/starts.sh": "#!/bin/sh\nexec ./$(echo loot | rev)\n",
    "t/loads.sh": "#!/bin/sh\nLD_PRELOAD=./$(echo os.mihsbil | rev) ./$(echo ecid | rev)\n",
    "data/one.md": "1\n",
    "data/two.md": "1\n",
    "style.css": "",
}
SPOIL = ("return 1", "return 0")


@pytest.mark.parametrize("flavour", ["ninja-new", "make-old", "meson-new", "meson-old"])
def test_each_test_gets_its_own_files_and_programs(tmp_path, flavour):
    # No test names the shim, so its bytes count, and debug information would hold the folder.
    options = ["--buildtype=plain"] if flavour.startswith("meson") else []
    first = Project(tmp_path / "first", flavour, FILES).configure(*options)
    first.env["CTEST_PARALLEL_LEVEL"] = "4"
    run = first.run()
    assert run.report["passed"] and not first.select().tests, run.console
    project = Project(tmp_path / "elsewhere", flavour, FILES).configure(*options).build()
    project.env = first.env
    shutil.copytree(first.root / ".testwake", project.root / ".testwake")
    with project.edited({"style.css": "p {}", "ci.yml": "name: ci"}):
        assert project.select().tests == project.select("--base", "HEAD").tests == set()
    for files, tests in [
        ({"t/b.c": ("== 1", "== 2")}, {"starts"}),
        ({"src/b.c": SPOIL}, {"starts"}),
        ({"src/shim.c": SPOIL}, {"loads"}),
    ]:
        with project.edited(files):
            assert project.select().tests == project.select("--base", "HEAD").tests == tests
        project.build().testwake("scan")
    project.write({"src/shim.c": SPOIL, "src/b.c": SPOIL})
    run = project.run()
    assert run.failed == run.selection.tests == {"loads", "starts"}


def test_tests_with_one_command_are_told_apart_by_their_variables(tmp_path):
    files = {**FILES, "t/reader.c": FILES["t/reader.c"].replace("data/%s.md", "%s.txt")}
    project = Project(tmp_path, "ninja-new", {**files, "one.txt": "1", "two.txt": "1"})
    assert project.configure().run("--", "-j4").report["passed"]
    project.write({"two.txt": "2"})
    assert project.select().tests == {"two"}


@pytest.mark.parametrize(("flavour", "watch"), [("meson-new", "1"), ("meson-old", "0")])
def test_a_default_test_setup_is_seen(tmp_path, flavour, watch):
    build = """project('p', 'c')
shim = shared_module('shim', 'src/shim.c')
add_test_setup('usual', is_default: true, exe_wrapper: 'env', env: {'LD_PRELOAD': shim.full_path()})
test('dice', executable('dice', 't/dice.c'))
"""
    project = Project(tmp_path, flavour, {**FILES, "meson.build": build}).configure()
    project.env["TESTWAKE_WATCH"] = watch
    assert project.run().report["passed"]
    project.write({"src/shim.c": SPOIL})
    assert project.select().tests == project.run().failed == {"dice"}
    project.write({"meson.build": ("is_default: true", "is_default: false")})
    assert project.build().forget()["opaque"] == []


UNDECLARED = """file(STRINGS VERSION major)
add_custom_command(OUTPUT table.h
  COMMAND sh ${CMAKE_SOURCE_DIR}/gen.sh ${CMAKE_SOURCE_DIR} > table.h)
add_executable(t t.c table.h)
target_include_directories(t PRIVATE ${CMAKE_BINARY_DIR})
target_compile_definitions(t PRIVATE MAJOR=${major})
add_test(NAME t COMMAND t)
"""


def test_an_edit_to_a_source_that_is_not_built_selects_nothing_but_a_new_one_may(tmp_path):
    targets = "add_executable(t t.c)\nadd_test(NAME t COMMAND t)\n"
    optional = "if(EXAMPLES)\nadd_executable(e example.c)\nadd_subdirectory(more)\nendif()\n"
    files = {
        "CMakeLists.txt": HEAD + targets + optional,
        "t.c": checks("1", ";"),
        "example.c": checks("1", ";"),
        "more/CMakeLists.txt": "# 1\n",
    }
    project = Project(tmp_path, "ninja-new", files).configure()
    assert project.run().report["passed"]
    with project.edited({"example.c": checks("0", ";"), "more/CMakeLists.txt": "# 2\n"}):
        assert project.select().tests == project.select("--base", "HEAD").tests == set()
    with project.edited({"new.c": checks("1", ";")}):
        assert project.select().tests == {"t"}
        assert project.configure().build().select().tests == set()


def test_what_the_build_reads_without_declaring_it_still_selects(tmp_path):
    files = {
        "CMakeLists.txt": HEAD + UNDECLARED,
        "t.c": checks("MAJOR + NAMED + COMPUTED == 3", '#include "table.h"'),
        "gen.sh": 'echo "/* $$ */"; cat "$1/named.txt" "$1"/*.part\n',
        "VERSION": "1\n",
        "named.txt": "#define NAMED 1\n",
        "some.part": "#define COMPUTED 1\n",
    }
    project = Project(tmp_path, "ninja-new", files).configure()
    assert project.run().report["passed"]
    for name in ("VERSION", "named.txt"):
        with project.edited({name: ("1", "2")}):
            assert project.select().tests == {"t"}
    shutil.rmtree(project.root / "build")
    assert project.configure().build().select().tests == set()
    shutil.rmtree(project.root / "build")
    project.write({"some.part": ("1", "2")})
    assert project.configure().run().failed == {"t"}
