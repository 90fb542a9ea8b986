"""One project with each kind of thing that a fault can be in, and one case that uses each.

All cases are in one program, which finds them in a table. So only a trace tells them apart.
"""

CASES = {
    "body": "add(1, 2) == 3",
    "caller": "twice(2) == 4",
    "constant": "rate() == 0.25",
    "table": "prime(one) == 3",
    "biased": "letter_score('a' + one) == 3",
    "initialised": "local_array(one) == 22",
    "variable": "limit == 7",
    "pointers": 'std::string(colour(one)) == "green"',
    "string": 'std::string(greeting()) == "good morning"',
    "tail": 'std::string(time_of_day()) == "morning"',
    "words": 'std::string(number_word(one + 1)) == "two"',
    "switch": "dispatch(one + 2, 10) == 7",
    "macro": "capacity() == 16",
    "inline": "clamp(one + 20) == 9",
    "template": "largest(one, 5) == 5",
    "square": "make_square()->sides() == 4",
    "circle": "make_circle()->sides() == 0",
    "negate": "operations[one - 1](5) == -5",
    "double": "operations[one](5) == 10",
    "catch": "survives(one) == 1",
    "started": "started() == 42",
    "thread": "per_thread() == 5",
}

CMAKE = """cmake_minimum_required(VERSION 3.20)
project(p C CXX)
enable_testing()
add_library(core src/numbers.c src/texts.c src/shapes.cpp)
add_executable(cases t/cases.cpp)
target_link_libraries(cases core)
foreach(name NAMES)
  add_test(NAME ${name} COMMAND cases ${name})
endforeach()
"""

MESON = """project('p', 'c', 'cpp')
core = library('core', 'src/numbers.c', 'src/texts.c', 'src/shapes.cpp')
cases = executable('cases', 't/cases.cpp', link_with: core)
foreach name : 'NAMES'.split()
  test(name, cases, args: name)
endforeach
"""

HEADER = """#define CAPACITY 16
#ifdef __cplusplus
extern "C" {
#endif
extern int limit;
extern int (*operations[])(int);
int add(int, int), twice(int), prime(int), letter_score(long), local_array(int), capacity(void);
int dispatch(int, int), per_thread(void);
double rate(void);
const char *colour(int), *greeting(void), *time_of_day(void), *number_word(int);
#ifdef __cplusplus
}
inline int clamp(int it) { return it > 9 ? 9 : it; }
template <class T> T largest(T a, T b) { return a < b ? b : a; }
struct Shape { virtual int sides() const; };
Shape *make_square(), *make_circle();
int survives(int), started();
#endif
"""

NUMBERS = """#include "core.h"
int limit = 7;
int add(int a, int b) { return a + b; }
int twice(int it) { return add(it, it); }
double rate(void) { return 0.25; }
static const int primes[] = {2, 3, 5, 7, 11, 13, 17, 19};
int prime(int index) { return primes[index]; }
static const int scores[] = {1, 3, 4, 2, 1, 4, 2, 4};
int letter_score(long letter) { return scores[letter - 'a']; }
int local_array(int index) {
  int all[] = {11, 22, 33, 44, 55, 66, 77, 88, 99, 110, 121, 132};
  return all[index];
}
int capacity(void) { return CAPACITY; }
static int negate(int it) { return -it; }
static int doubled(int it) { return it * 2; }
int (*operations[])(int) = {negate, doubled};
int dispatch(int how, int it) {
  switch (how) {
  case 0: return it + 1;
  case 1: return it * 3;
  case 2: return it / 2;
  case 3: return it - 3;
  case 4: return it % 4;
  case 5: return it ^ 9;
  }
  return 0;
}
_Thread_local int counter = 4;
int per_thread(void) { return ++counter; }
"""

TEXTS = """#include "core.h"
static const char *const colours[] = {"crimson", "green", "indigo"};
const char *colour(int index) { return colours[index]; }
const char *greeting(void) { return "good morning"; }
const char *time_of_day(void) { return "morning"; }
const char *number_word(int number) {
  switch (number) {
  case 0: return "zero";
  case 1: return "one";
  case 2: return "two";
  case 3: return "three";
  case 4: return "four";
  }
  return "many";
}
"""

SHAPES = """#include <cstdlib>
#include "core.h"
int Shape::sides() const { return -1; }
struct Square : Shape { int sides() const override { return 4; } };
struct Circle : Shape { int sides() const override { return 0; } };
Shape *make_square() { return new Square; }
Shape *make_circle() { return new Circle; }
struct Mild {};
struct Grave {};
void complain(int how) { if (how == 1) throw Mild(); if (how == 2) throw Grave(); }
int survives(int how) {
  try { complain(how); } catch (Mild &) { return 1; }
  return 0;
}
static int answer = std::getenv("NO_SUCH_VARIABLE") ? 0 : 42;
int started() { return answer; }
"""

PROGRAM = """#include <cstring>
#include <string>
#include "../src/core.h"
static volatile int one = 1;
FUNCTIONS
static const struct { const char *name; bool (*volatile check)(); } cases[] = {ENTRIES};
int main(int, char **arguments) {
  for (auto &it : cases) if (!std::strcmp(it.name, arguments[1])) return !it.check();
  return 2;
}
"""

FILES = {
    "CMakeLists.txt": CMAKE.replace("NAMES", " ".join(CASES)),
    "meson.build": MESON.replace("NAMES", " ".join(CASES)),
    "src/core.h": HEADER,
    "src/numbers.c": NUMBERS,
    "src/texts.c": TEXTS,
    "src/shapes.cpp": SHAPES,
    "t/cases.cpp": PROGRAM.replace(
        "FUNCTIONS",
        "\n".join(f"static bool check_{name}() {{ return {it}; }}" for name, it in CASES.items()),
    ).replace("ENTRIES", ", ".join(f'{{"{name}", check_{name}}}' for name in CASES)),
}

EVERYTHING = " ".join(CASES)

# A fault, the cases that it breaks, and any others that it selects in a debug build.
FAULTS = {
    "body": ("src/numbers.c", "a + b", "a + b + 1", "body caller", ""),
    "constant": ("src/numbers.c", "0.25", "0.75", "constant", ""),
    "table": ("src/numbers.c", "{2, 3, 5", "{2, 4, 5", "table", ""),
    "biased table": ("src/numbers.c", "{1, 3, 4", "{1, 5, 4", "biased", ""),
    "local array": ("src/numbers.c", "11, 22", "11, 23", "initialised", ""),
    "variable": ("src/numbers.c", "limit = 7", "limit = 8", "variable", ""),
    "string in a table": ("src/texts.c", "green", "greed", "pointers", ""),
    "shared tail": ("src/texts.c", "morning", "mornong", "string tail", ""),
    "string of a switch": ("src/texts.c", '"two"', '"twa"', "words", ""),
    "labels": ("src/numbers.c", "case 3:", "case 6:", "switch", ""),
    "macro": ("src/core.h", "CAPACITY 16", "CAPACITY 32", "macro", ""),
    "inline function": ("src/core.h", "? 9 :", "? 8 :", "inline", ""),
    "template": ("src/core.h", "a < b", "a > b", "template", ""),
    "virtual function": ("src/shapes.cpp", "return 4;", "return 5;", "square", ""),
    "virtual table": (
        "src/shapes.cpp",
        "int sides() const override { return 0; }",
        "",
        "circle",
        "",
    ),
    "pointer's target": ("src/numbers.c", "it * 2", "it * 5", "double", ""),
    "table of functions": (
        "src/numbers.c",
        "{negate, doubled}",
        "{negate, negate}",
        "double",
        "negate",
    ),
    "type of a handler": ("src/shapes.cpp", "catch (Mild", "catch (Grave", "catch", ""),
    "initialiser": ("src/shapes.cpp", ": 42", ": 43", "started", EVERYTHING),
    "thread's data": ("src/numbers.c", "counter = 4", "counter = 6", "thread", EVERYTHING),
}

# Edits that move every function and constant, and change none that a case uses.
HARMLESS = {
    "src/core.h": ("#define", "/* A comment. */\n#define UNUSED 1\n#define"),
    "src/numbers.c": (
        "int limit",
        'const char *unused(int it) { return it ? "new" : "text"; }\nint limit',
    ),
    "src/texts.c": ("static const char *const", "\n\nstatic const char *const"),
}
