"""One project with each way in which a test can depend on a file."""

from native.project import Target, cmake_text, meson_text

SECTIONS = ["-ffunction-sections", "-fdata-sections"]
EARLY = "__attribute__((constructor)) static void early(void)"


def checks(call, declarations=None):
    declarations = declarations or f"int {call.split('(')[0]}();"
    return f"{declarations}\nint main(void) {{ return !({call}); }}\n"


def reads(path):
    body = f'FILE *f = fopen({path}, "r"); return !f || fgetc(f) != 49;'
    return f"#include <stdio.h>\n#include <stdlib.h>\nint main(int n, char **v) {{ {body} }}\n"


TARGETS = {
    "core": Target("static", "src/add.c src/mul.c src/idle.c src/first.c src/limit.c table.c"),
    "spare": Target("static", "src/second.c"),
    "dynamic": Target("shared", "src/up.c src/down.c src/state.c src/setup.c"),
    "split": Target("static", "src/near.c src/far.c", flags=SECTIONS),
    "hooks": Target("static", "src/hook.c src/override.c"),
    "entries": Target("static", "src/entry.c"),
    "linktime": Target("static", "src/lto.c src/lto_more.c", flags=["-flto"]),
    "plugin": Target("module", "src/plugin.c"),
    "shapes": Target("static", "src/area.cpp src/name.cpp"),
    "add": Target("test", "t/add.c", "core"),
    "mul": Target("test", "t/mul.c", "core"),
    "table": Target("test", "t/table.c", "core"),
    "limit": Target("test", "t/limit.c", "core"),
    "supply": Target("test", "t/supply.c", "core spare"),
    "up": Target("test", "t/up.c", "dynamic"),
    "state": Target("test", "t/state.c", "dynamic"),
    "near": Target("test", "t/near.c", "split"),
    "far": Target("test", "t/far.c", "split"),
    "weak": Target("test", "t/weak.c", "hooks"),
    "whole": Target("test", "t/whole.c", whole="entries"),
    "lto": Target("test", "t/lto.c", "linktime"),
    "dlopen": Target("test", "t/dlopen.c"),
    "area": Target("test", "t/area.cpp", "shapes"),
    "name": Target("test", "t/name.cpp", "shapes"),
    "reader": Target("program", "t/reader.c"),
}

CMAKE = """cmake_minimum_required(VERSION 3.20)
project(p C CXX)
enable_testing()
include_directories(over under ${CMAKE_BINARY_DIR})
link_libraries(${CMAKE_DL_LIBS})
configure_file(src/config.h.in config.h COPYONLY)
add_executable(gen src/gen.c)
add_custom_command(OUTPUT table.c COMMAND gen < ${CMAKE_SOURCE_DIR}/src/table.txt > table.c
  DEPENDS gen src/table.txt)
TARGETS
add_test(NAME argument COMMAND reader ${CMAKE_SOURCE_DIR}/data/argument.txt)
add_test(NAME variable COMMAND reader)
set_tests_properties(variable PROPERTIES ENVIRONMENT INPUT=${CMAKE_SOURCE_DIR}/data/variable.txt)
"""

MESON = """project('p', 'c', 'cpp')
top = meson.project_source_root()
add_project_arguments('-I' + top / 'over', '-I' + top / 'under', language: ['c', 'cpp'])
add_project_link_arguments('-ldl', language: 'c')
configure_file(input: 'src/config.h.in', output: 'config.h', copy: true)
gen = executable('gen', 'src/gen.c')
generated = custom_target(input: 'src/table.txt', output: 'table.c', command: gen,
  feed: true, capture: true)
TARGETS
test('argument', reader, args: files('data/argument.txt'))
test('variable', reader, env: {'INPUT': top / 'data/variable.txt'})
"""

FILES = {
    "CMakeLists.txt": CMAKE.replace("TARGETS\n", cmake_text(TARGETS)),
    "meson.build": MESON.replace("TARGETS\n", meson_text(TARGETS)),
    "README.md": "A zoo.\n",
    "src/add.c": '#include "config.h"\nint add(int a, int b) { return a + b + BIAS; }\n',
    "src/config.h.in": "#define BIAS 0\n",
    "src/mul.c": '#include "mul.h"\n'
    "int mul(int a, int b) { return b ? add(a, mul(a, b - 1)) : NIL; }",
    "src/mul.h": "#define NIL 0\nint add(int, int);\n",
    "src/idle.c": "int idle(void) { return 0; }\n",
    "src/first.c": "#ifndef LEAN\nint supplied(void) { return 1; }\n#endif\nint stays;\n",
    "src/second.c": "int supplied(void) { return 2; }\n",
    "src/limit.c": "#include <limit.h>\nint limit(void) { return LIMIT; }\n",
    "over/limit.h": "#define LIMIT 1\n",
    "over/README": "Headers here come first.\n",
    "under/limit.h": "#define LIMIT 2\n",
    "src/gen.c": "#include <stdio.h>\n"
    'int main(void) { printf("int table(void) { return %c; }", getchar()); }\n',
    "src/table.txt": "1\n",
    "src/up.c": "int up(void) { return 1; }\n",
    "src/down.c": "int down(void) { return -1; }\n",
    "src/state.c": "int ready;\nint state(void) { return ready; }\n",
    "src/setup.c": f"extern int ready;\n{EARLY} {{ ready = 1; }}\n",
    "src/near.c": "int far(void);\nint near(void) { return 1; }\nint via(void) { return far(); }\n",
    "src/far.c": "int far(void) { return 1; }\n",
    "src/hook.c": "__attribute__((weak)) int hook(void) { return 0; }\n"
    "int more(void);\nint hooked(void) { return more() + hook(); }\n",
    "src/override.c": "int hook(void) { return 1; }\nint more(void) { return 0; }\n",
    "src/entry.c": "int entry(void) { return 1; }\n",
    "src/lto.c": "int more(void);\nint lto(void) { return more(); }\n",
    "src/lto_more.c": "int more(void) { return 1; }\n",
    "src/plugin.c": "int plugin(void) { return 1; }\n",
    "src/twice.hpp": "template <class T> T twice(T it) { return it + it; }\n",
    "src/area.cpp": '#include "twice.hpp"\nint area(int side) { return twice(side); }\n',
    "src/name.cpp": '#include "twice.hpp"\nint name() { try { throw twice(1); } '
    "catch (int it) { return it; } }\n",
    "t/add.c": checks("add(1, 2) == 3", "int add(int, int);"),
    "t/mul.c": checks("mul(2, 3) == 6", "int mul(int, int);"),
    "t/table.c": checks("table() == 1"),
    "t/limit.c": checks("limit() == 1"),
    "t/supply.c": checks("supplied() == 1"),
    "t/up.c": checks("up() == 1"),
    "t/state.c": checks("state() == 1"),
    "t/near.c": checks("near() == 1"),
    "t/far.c": checks("via() == 1"),
    "t/weak.c": checks("hooked() == 1"),
    "t/whole.c": checks("1", "\n"),
    "t/lto.c": checks("lto() == 1"),
    "t/dlopen.c": checks(
        '((int (*)(void))dlsym(dlopen("./libplugin.so", RTLD_NOW), "plugin"))() == 1',
        "#include <dlfcn.h>",
    ),
    "t/area.cpp": checks("area(2) == 4", "int area(int);"),
    "t/name.cpp": checks("name() == 2"),
    "t/reader.c": reads('n > 1 ? v[1] : getenv("INPUT")'),
    "data/argument.txt": "1\n",
    "data/variable.txt": "1\n",
}
