"""Tests that do not say what they run: scripts, programs that start others, and hidden data."""

import json
import shutil

import pytest

from native.project import Project, Target, cmake_text, meson_text
from native.zoo import checks, reads

TARGETS = {
    "core": Target("static", "src/a.c src/b.c src/c.c"),
    "a": Target("test", "t/a.c", "core"),
    "wrapped": Target("program", "t/b.c", "core"),
    "helper": Target("program", "t/c.c", "core"),
    "starts": Target("test", "t/starts.c"),
    "opens": Target("test", "t/opens.c"),
    "reader": Target("program", "t/reader.c"),
}

CMAKE = """cmake_minimum_required(VERSION 3.20)
project(p C)
enable_testing()
TARGETS
set(top ${CMAKE_SOURCE_DIR})
add_test(NAME wrapped COMMAND ${top}/t/wrapped.sh)
add_test(NAME opaque COMMAND ${top}/t/opaque.sh)
add_test(NAME named COMMAND reader ${top}/data/shared.txt)
add_test(NAME folder COMMAND diff -r ${top}/left ${top}/right)
"""

MESON = """project('p', 'c')
TARGETS
top = meson.project_source_root()
test('wrapped', find_program('t/wrapped.sh'))
test('opaque', find_program('t/opaque.sh'))
test('named', reader, args: files('data/shared.txt'))
test('folder', find_program('diff'), args: ['-r', top / 'left', top / 'right'])
"""

FILES = {
    "CMakeLists.txt": CMAKE.replace("TARGETS\n", cmake_text(TARGETS)),
    "meson.build": MESON.replace("TARGETS\n", meson_text(TARGETS)),
    **{f"src/{it}.c": f"int {it}(void) {{ return 1; }}\n" for it in "abc"},
    **{f"t/{it}.c": checks(f"{it}() == 1") for it in "abc"},
    "t/starts.c": checks('!system("./$(echo repleh | rev)")', "#include <stdlib.h>"),
    "t/opens.c": reads('"../data/shared.txt"'),
    "t/reader.c": reads("v[1]"),
    "t/wrapped.sh": '#!/bin/sh\n. "${0%/*}/common.sh"\n',
    "t/common.sh": './$(basename "$0" .sh) && ./$(echo repleh | rev)\n',
    "t/opaque.sh": "#!/bin/sh\nexec ./$(echo A | tr A a)\n",
    "data/shared.txt": "1\n",
    **{f"{side}/{name}": "1\n" for side in ("left", "right") for name in ("one", "two")},
}
SPOIL = ("return 1", "return 0")


@pytest.mark.parametrize("flavour", ["ninja-new", "meson-old"])
def test_hidden_inputs(tmp_path, flavour):
    project = Project(tmp_path, flavour, FILES).configure().build()
    assert [it["path"].removeprefix("p:") for it in project.forget()["opaque"]] == ["opaque"]
    edits = [
        ({"src/a.c": SPOIL}, {"a", "opaque"}, {"starts"}, "opaque scripts"),
        ({"src/b.c": SPOIL}, {"wrapped"}, {"starts", "opaque"}, "start other programs"),
        ({"src/c.c": SPOIL}, {"wrapped", "starts"}, {"opaque"}, "no test names"),
        ({"t/common.sh": "false\n"}, {"wrapped"}, {"opaque"}, ""),
        ({"data/shared.txt": "2\n"}, {"named", "opens"}, {"opaque", "starts"}, ""),
        (
            {"left/two": None},
            {"folder"},
            {"a", "named", "opaque", "opens", "starts", "wrapped"},
            "",
        ),
        ({"left/three": "1\n"}, {"folder"}, {"opaque"}, ""),
    ]
    for files, broken, others, words in edits:
        with project.edited(files):
            project.build().forget()
            run = project.run("--base", "HEAD", "--no-build")
        assert (run.failed, run.selection.tests) == (broken, broken | others), files
        assert words in run.selection.said

    inputs = {"*opaque": ["a"], "*wrapped": ["{name}", "build/helper"], "*starts": ["helper"]}
    project.write({"impacted_tests.json": json.dumps({"version": 1, "runner": {"inputs": inputs}})})
    assert project.build().forget()["opaque"] == []
    for name, tests in {"a": "a opaque", "b": "wrapped", "c": "wrapped starts"}.items():
        selection = project.select("--files", f"src/{name}.c")
        assert (selection.tests, selection.said) == (set(tests.split()), "")
    project.write({"impacted_tests.json": ('["a"]', '["typo"]')})
    assert "names typo" in project.forget()["opaque"][0]["message"]
    assert "opaque" in project.select("--files", "src/b.c").tests


@pytest.mark.parametrize("flavour", ["make-new", "meson-new"])
def test_passes_hold_in_another_checkout(tmp_path, flavour):
    first = Project(tmp_path / "first", flavour, FILES).configure()
    assert first.run().report["passed"]
    second = Project(tmp_path / "elsewhere", flavour, FILES)
    shutil.copytree(first.root / ".testwake", second.root / ".testwake")
    missing = second.select()
    assert missing.verdict == "all" and "not a configured" in missing.said
    shutil.copytree(first.root / "build", second.root / "build")
    assert "was configured as" in second.select().said
    shutil.rmtree(second.root / "build")
    unbuilt = second.configure().select("--files", "src/a.c")
    assert unbuilt.verdict == "all" and "has not been built" in unbuilt.said
    assert second.build().select().tests == set()


GENERATED = """cmake_minimum_required(VERSION 3.20)
project(p C)
enable_testing()
add_executable(opens opens.c)
add_test(NAME opens COMMAND opens)
add_executable(gen gen.c)
add_custom_target(data ALL COMMAND gen > made.txt)
"""


@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_undeclared_generated_data_in_a_build_among_the_sources(tmp_path, generator):
    files = {
        "CMakeLists.txt": GENERATED,
        ".gitignore": "made.txt\n",
        "opens.c": reads('"made.txt"'),
        "gen.c": '#include <stdio.h>\nint main(void) { puts("1"); }\n',
    }
    project = Project(tmp_path, "ninja-new", files)
    project.call("cmake", ".", "-G", generator)
    assert project.run().report["passed"]
    assert project.select("--base", "HEAD").tests == set()
    project.write({"gen.c": ('"1"', '"2"')})
    assert "generates" in project.select("--files", "gen.c").said
    assert project.run().failed == {"opens"}
