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


VANISHING = {
    "CMakeLists.txt": "cmake_minimum_required(VERSION 3.20)\nproject(p CXX)\nenable_testing()\n"
    "add_library(l SHARED table.cc plugin.cc idle.cc)\nadd_executable(t t.cc)\n"
    "target_link_libraries(t l)\nadd_test(NAME t COMMAND t)\n",
    "table.cc": "static int n; int enrol() { return ++n; } int count() { return n; }\n",
    "t.cc": "int count(); int main() { return count() != 1; }\n",
    "flags.h": "constexpr bool wanted = true;\n",
    "plugin.cc": '#include "flags.h"\nint enrol();\nconstexpr bool ready() { return 1; }\n'
    "static bool done = wanted && ready() && enrol();\n",
    "idle.cc": "static int calls = 0;\nint other(int);\nint idle() { return ++calls; }\n",
}


def test_a_constant_or_a_body_that_takes_a_constructor_away_selects_with_no_history(tmp_path):
    project = Project(tmp_path, "ninja-new", VANISHING).configure()
    for files, tests in [
        ({"flags.h": ("true", "false")}, {"t"}),
        ({"plugin.cc": ("return 1", "return 0")}, {"t"}),
        ({"idle.cc": ("++calls", "--calls")}, set()),
    ]:
        with project.edited(files):
            project.build().forget()
            assert project.select("--base", "HEAD").tests == project.failures() == tests


@pytest.mark.parametrize(("tool", "tests"), [("awk -f", {"script"}), ("cat", set())])
def test_a_script_that_starts_any_program_not_known_to_be_plain_is_opaque(tmp_path, tool, tests):
    files = {
        "CMakeLists.txt": "cmake_minimum_required(VERSION 3.20)\nproject(p C)\nenable_testing()\n"
        "add_executable(t t.c)\nadd_executable(u u.c)\nadd_test(NAME u COMMAND u)\n"
        "add_test(NAME script COMMAND sh ${CMAKE_SOURCE_DIR}/check.sh $<TARGET_FILE:t>)\n",
        "t.c": "int main(void) { return 0; }\n",
        "u.c": "int main(void) { return 0; }\n",
        "check.sh": f'"$1" && timeout 5 {tool} /dev/null\n',
    }
    project = Project(tmp_path, "ninja-new", files).configure().build()
    assert project.select("--files", "u.c").tests == {"u", *tests}
