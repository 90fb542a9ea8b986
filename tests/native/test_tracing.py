"""Tracing leaves every outcome as it is, and follows a test into whatever it starts or loads."""

import pytest

from native.project import Project, need, traceable

pytestmark = traceable

# Each reaches its own function of the library through a pointer, and in no other way.
WAYS = {
    "forks": "if (!fork()) _exit(CALL); return waited();",
    "dies": "if (!fork()) { if (!CALL) *(volatile int *)8 = 0; _exit(0); } return !waited();",
    "is_killed": "if (!fork()) { if (!CALL) raise(SIGKILL); _exit(0); } return !waited();",
    "executes": 'if (!again) execl(self, self, "executes", "again", NULL); return CALL;',
    "spawns": "return again ? CALL : spawned(environ);",
    "clears": "return again ? CALL : spawned((char *[]){NULL});",
    "handles": "signal(SIGTRAP, handle); raise(SIGTRAP); return result;",
    "threads": "block_signals(); pthread_t it; pthread_create(&it, NULL, work, NULL);"
    " pthread_join(it, NULL); return result;",
    "exits": "atexit(leave); return 0;",
    "loads": 'for (int i = 0; i < 2; i++) { void *it = dlopen("./libplugin.so", RTLD_NOW);'
    ' result = ((int (*)(void))dlsym(it, i ? "late" : "early"))(); dlclose(it); } return result;',
}

PROGRAM = """#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#define CALL targets[way]()
extern int (*targets[])(void);
static char *self, *name;
static int way, again, result = 1;
static int waited(void) { int status; wait(&status); return status != 0; }
static int spawned(char **variables) {
  pid_t child;
  posix_spawn(&child, self, NULL, NULL, (char *[]){self, name, "again", NULL}, variables);
  return waited();
}
static void block_signals(void) { sigset_t all; sigfillset(&all); sigprocmask(SIG_BLOCK, &all, 0); }
static void handle(int number) { result = CALL; }
static void *work(void *unused) { result = CALL; return NULL; }
static void leave(void) { if (CALL) _exit(1); }
int main(int count, char **words) {
  self = words[0], name = words[1], again = count > 2;
""" + "".join(
    f'  if (!strcmp(name, "{name}")) {{ way = {way}; {body} }}\n'
    for way, (name, body) in enumerate(WAYS.items())
)

FILES = {
    "CMakeLists.txt": f"""cmake_minimum_required(VERSION 3.20)
project(p C)
enable_testing()
add_library(core SHARED core.c)
add_library(plugin MODULE plugin.c)
add_executable(t t.c)
target_link_libraries(t core dl pthread)
foreach(name {" ".join(WAYS)})
  add_test(NAME ${{name}} COMMAND ${{LAUNCHER}} $<TARGET_FILE:t> ${{name}})
endforeach()
""",
    "t.c": PROGRAM + "}\n",
    "core.c": "".join(f"static int {name}(void) {{ return 0; }}\n" for name in WAYS)
    + f"int (*targets[])(void) = {{{', '.join(WAYS)}}};\n",
    "plugin.c": "".join(f"int {it}(void) {{ return 0; }}\n" for it in ("idle", "early", "late")),
}


def spoiled(function, file="core.c"):
    return {file: (f"{function}(void) {{ return 0", f"{function}(void) {{ return 1")}


@pytest.mark.parametrize(
    "flags",
    [
        "-O0",
        "-O2 -fsanitize=address,undefined",
        pytest.param("-O1 -fsanitize=thread", marks=pytest.mark.further),
        pytest.param("-O2 -fcf-protection -fno-plt", marks=pytest.mark.further),
    ],
)
def test_a_trace_follows_a_test_wherever_it_goes(tmp_path, flags):
    project = Project(tmp_path, "ninja-new", FILES).configure(
        f"-DCMAKE_C_FLAGS={flags} -fno-ipa-icf"
    )
    run = project.run()
    assert run.report["passed"], run.console
    # A program with no variables is not traced. One that reports a crash reads itself.
    whole = {"clears", "dies"} if "sanitize" in flags else {"clears"}
    for name in WAYS.keys() - {"loads"} if flags == "-O0" else ["forks", "threads"]:
        with project.edited(spoiled(name)):
            assert project.build().select().tests == {name} | whole
            assert project.failures() == {name}
    for function, tests in [("late", {"loads"}), ("idle", set())]:
        with project.edited(spoiled(function, "plugin.c")):
            assert project.build().select().tests - whole == tests


@pytest.mark.further
@pytest.mark.parametrize(
    "launcher", ["valgrind;-q", "gdb;-batch;-return-child-result;-ex=run;--args"]
)
def test_a_program_under_another_tool_is_left_alone_and_counts_whole(tmp_path, launcher):
    need(launcher.split(";")[0])
    build = FILES["CMakeLists.txt"].replace(" ".join(WAYS), "threads exits")
    project = Project(tmp_path, "ninja-new", {**FILES, "CMakeLists.txt": build})
    run = project.configure(f"-DLAUNCHER={launcher}").run()
    assert run.report["passed"], run.console
    project.write(spoiled("threads"))
    run = project.run()
    assert run.failed == {"threads"} and run.selection.is_everything


SUPPLANTED = {
    "CMakeLists.txt": """cmake_minimum_required(VERSION 3.20)
project(p C)
enable_testing()
add_library(core SHARED core.c)
add_executable(t t.c)
target_link_libraries(t core)
add_test(NAME t COMMAND t)
""",
    "core.c": "#include <stdlib.h>\nint hook(void) { return 0; }\n"
    'int work(void) { return hook() + atoi("0"); }\n',
    "t.c": "int work(void);\nint main(void) { return work(); }\n",
}


def test_a_new_definition_that_takes_the_place_of_another_selects(tmp_path):
    project = Project(tmp_path, "ninja-new", SUPPLANTED).configure()
    assert project.run().report["passed"]
    for file, text, tests in [
        ("t.c", "int hook(void) { return 1; }", {"t"}),
        ("t.c", "int atoi(const char *text) { return 1; }", {"t"}),
        ("core.c", "int new_function(void) { return 1; }", set()),
    ]:
        with project.edited({file: SUPPLANTED[file] + text}):
            assert project.build().select().tests == project.failures() == tests


def test_a_function_that_is_too_short_to_patch_counts_for_all_that_hold_its_address(tmp_path):
    files = {
        "CMakeLists.txt": SUPPLANTED["CMakeLists.txt"].replace("core.c", "core.c spare.c")
        + "add_library(unneeded SHARED spare.c)\ntarget_link_libraries(t -Wl,--as-needed unneeded)",
        "core.c": "static int zero(void) { return 0; }\nstatic int idle(void) { return 7; }\n"
        "int (*table[])(void) = {zero, idle};\n",
        "spare.c": "int spare;\n",
        "t.c": "extern int (*table[])(void);\nint main(void) { return table[0](); }\n",
    }
    project = Project(tmp_path, "ninja-new", files).configure("-DCMAKE_C_FLAGS=-Os")
    assert project.run().report["passed"]
    for edit, tests in [(("return 0", "return 99"), {"t"}), (("return 7", "return 8"), set())]:
        with project.edited({"core.c": edit}):
            assert project.build().select().tests == project.failures() == tests
