"""Edits that change a program in ways that no function's own bytes show."""

import shutil

import pytest

from native.project import Project, need, traceable

pytestmark = traceable

HEAD = "cmake_minimum_required(VERSION 3.20)\nproject(p C ASM)\nenable_testing()\n"
SHARED = "add_library(l SHARED l.c)\ntarget_link_libraries(t l)\n"
STATIC = "target_sources(t PRIVATE l.c)\n"
ASSEMBLY = "target_sources(t PRIVATE l.S)\ntarget_link_options(t PRIVATE -z noexecstack)\n"
FIXED = "target_compile_options(t PRIVATE -O2 -fno-pie)\ntarget_link_options(t PRIVATE -no-pie)\n"

# How `f` is built, its source, and the edit after which `f(1)` is no longer 1.
EDITS = {
    "alias": (
        SHARED,
        "int a(long n) { return 1; }\nint b(long n) { return 2; }\n"
        'int f(long) __attribute__((alias("a")));',
        ('alias("a")', 'alias("b")'),
    ),
    "end of a string": (
        STATIC,
        """int f(long n) { const char *end = "hello" + 5; return end[-n] == 'o'; }""",
        ("hello", "hellx"),
    ),
    "string before its address": (
        STATIC + FIXED,
        """int f(long n) { return "JanFebMar"[3 * (n + 99) - 300] == 'J'; }""",
        ("Jan", "Man"),
    ),
    "table before its address": (
        STATIC + FIXED,
        "static const int t[] = {1, 2, 3, 4};\nvolatile long year = 1969;\n"
        "int f(long n) { return t[year + n - 1970]; }",
        ("{1,", "{5,"),
    ),
    "alignment": (
        STATIC,
        "char a = 1;\n_Alignas(64) char b[8] = {1};\nchar *volatile p = b;\n"
        "int f(long n) { return (long)p % 64 == 0; }",
        ("_Alignas(64)", ""),
    ),
    "symbol that nothing defines": (
        SHARED + "target_link_options(t PRIVATE -Wl,--allow-shlib-undefined)\n",
        "int level;\nint unused(void) { return level; }\nint f(long n) { return 1; }",
        ("int level", "extern int level"),
    ),
    "chooser that calls a pointer": (
        STATIC,
        "static int k(void) { return 1; }\nstatic int (*volatile pointer)(void) = k;\n"
        "static int a(long n) { return n; }\nstatic int b(long n) { return 2; }\n"
        "static void *choose(void) { return pointer() ? a : b; }\n"
        'int f(long) __attribute__((ifunc("choose")));',
        ("return 1", "return 0"),
    ),
    "assembly that falls through": (
        ASSEMBLY,
        ".globl f\n.type f,@function\nf: dec %edi\n.size f,.-f\n"
        ".type g,@function\ng: lea 1(%rdi),%eax\nret\n.size g,.-g\n",
        ("lea 1", "lea 2"),
    ),
    "table with two labels": (
        ASSEMBLY,
        ".globl f\nf: lea first(%rip),%rax\nmov 64(%rax),%eax\nret\n"
        "g: lea second(%rip),%rax\nret\n.data\nfirst: .fill 16,4,7\nsecond: .long 1\n",
        (".long 1", ".long 2"),
    ),
}
USUAL = ["alias", "end of a string", "string before its address"]


@pytest.mark.parametrize("compiler", ["cc", pytest.param("clang", marks=pytest.mark.further)])
@pytest.mark.parametrize(
    "name", [pytest.param(it, marks=() if it in USUAL else pytest.mark.further) for it in EDITS]
)
def test_the_edit_is_selected(tmp_path, name, compiler):
    need(compiler)
    build, source, edit = EDITS[name]
    file = "l.S" if build == ASSEMBLY else "l.c"
    files = {
        "CMakeLists.txt": f"{HEAD}add_executable(t t.c)\nadd_test(NAME t COMMAND t)\n{build}",
        "t.c": "int f(long);\nint main(void) { return f(1) != 1; }\n",
        file: source + "\n",
    }
    project = Project(tmp_path, "ninja-new", files).configure(f"-DCMAKE_C_COMPILER={compiler}")
    assert project.run().report["passed"]
    project.write({file: edit})
    assert project.run().failed == {"t"}


@pytest.mark.parametrize(
    "flavour", ["meson-new", pytest.param("meson-old", marks=pytest.mark.further)]
)
def test_a_setting_that_meson_does_not_list_selects_its_test(tmp_path, flavour):
    files = {
        "meson.build": "project('p', 'c')\nt = executable('t', 't.c')\n"
        "test('fails', t, should_fail: true)\ntest('other', t, args: 'a')\n",
        "t.c": "int main(int count, char **words) { return count == 1; }\n",
    }
    project = Project(tmp_path, flavour, files).configure()
    assert project.run().report["passed"]
    project.write({"meson.build": (", should_fail: true", "")})
    run = project.run()
    assert run.failed == run.selection.tests == {"fails"}


def test_what_configuring_leaves_for_a_test_counts_with_its_mode(tmp_path):
    folder, mode = "file(MAKE_DIRECTORY ${CMAKE_BINARY_DIR}/out)", " OWNER_EXECUTE"
    files = {
        "CMakeLists.txt": f"{HEAD}{folder}\n"
        f"configure_file(in help.sh FILE_PERMISSIONS OWNER_READ{mode})\n"
        'add_executable(t t.c)\nadd_test(writes t "echo > out/file")\n'
        "add_test(starts t ./help.sh)\n",
        "t.c": "#include <stdlib.h>\n"
        "int main(int count, char **words) { return !!system(words[1]); }\n",
        "in": "exit 0\n",
    }
    project = Project(tmp_path, "ninja-new", files).configure()
    assert project.run().report["passed"]
    shutil.rmtree(tmp_path / "build")
    project.write({"CMakeLists.txt": files["CMakeLists.txt"].replace(folder, "").replace(mode, "")})
    assert project.configure().run().failed == {"writes", "starts"}
