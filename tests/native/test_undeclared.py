"""With no history, a file that the build knows for one reason may matter for another."""

import pytest

from native.project import Project
from native.zoo import checks, reads

HEAD = "cmake_minimum_required(VERSION 3.20)\nproject(p C)\nenable_testing()\n"
TARGETS = """add_executable(other other.c)
add_executable(t t.c)
add_test(NAME t COMMAND t WORKING_DIRECTORY ${CMAKE_SOURCE_DIR}/cases)
"""
VERSION = """set(header version.h)
file(STRINGS ${header} line REGEX "define MAJOR")
string(REGEX MATCH "[0-9]+" major "${line}")
target_compile_definitions(t PRIVATE ABI=${major})
"""
FILES = {
    "other.c": '#include "version.h"\nint main(void) { return 0; }\n',
    "version.h": "#define MAJOR 1\n",
    "cases/one.md": "1\n",
}


@pytest.mark.parametrize(
    ("source", "build", "edit"),
    [
        (reads('"one.md"'), "", {"cases/one.md": "2\n"}),
        (reads('"../other.c"').replace("49", "'#'"), "", {"other.c": "int main(void) {}\n"}),
        (checks("ABI == 1", "\n"), VERSION, {"version.h": "#define MAJOR 2\n"}),
    ],
    ids=["prose as a fixture", "a source as data", "a header that configuring reads"],
)
def test_a_fresh_tree_selects_the_test(tmp_path, source, build, edit):
    files = {**FILES, "CMakeLists.txt": HEAD + TARGETS + build, "t.c": source}
    project = Project(tmp_path, "ninja-new", files)
    project.write(edit)
    assert project.configure().run("--base", "HEAD").failed == {"t"}
