#!/usr/bin/env python3
"""Time a selection after a one-file rebuild of a large C++ program, against linking it."""

import argparse
import json
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

CMAKE = """cmake_minimum_required(VERSION 3.20)
project(large CXX)
enable_testing()
file(GLOB sources *.cpp)
add_executable(large ${sources})
add_test(NAME large COMMAND large)
"""
HEADERS = ["algorithm", "map", "memory", "string", "vector"]

# Most of a real program's symbols are instances of the standard library's templates, as here.
CLASS = """struct Item{n} {{ int key; std::string name; }};
int work{n}(int seed) {{
  std::vector<Item{n}> items{{{{seed, "item {n}"}}, {{{n}, "other"}}}};
  std::sort(items.begin(), items.end(), [](auto &a, auto &b) {{ return a.key < b.key; }});
  std::map<int, std::shared_ptr<Item{n}>> index;
  for (auto &item : items) index[item.key] = std::make_shared<Item{n}>(item);
  return index.size() + {salt};
}}
"""
CLASSES_A_FILE = 20


def source(file: int, salt: int) -> str:
    numbers = range(file * CLASSES_A_FILE, (file + 1) * CLASSES_A_FILE)
    includes = "".join(f"#include <{name}>\n" for name in HEADERS)
    return includes + "".join(CLASS.format(n=n, salt=salt if n == 0 else 0) for n in numbers)


def timed(root: Path, *argv: str) -> tuple[float, float]:
    """Wall and CPU seconds."""
    cpu, start = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]), time.perf_counter()
    subprocess.run(argv, cwd=root, check=True, capture_output=True)
    return time.perf_counter() - start, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - cpu


def generate(root: Path, files: int) -> None:
    calls = "".join(
        f"int work{n}(int); sum += work{n}(1);\n" for n in range(files * CLASSES_A_FILE)
    )
    (root / "main.cpp").write_text(f"int main() {{ int sum = 0;\n{calls} return !sum; }}\n")
    (root / "CMakeLists.txt").write_text(CMAKE)
    for file in range(files):
        (root / f"part{file}.cpp").write_text(source(file, 0))
    timed(root, "cmake", "-S.", "-Bbuild", "-GNinja", "-DCMAKE_BUILD_TYPE=Debug")


def measure(root: Path, testwake: str, rounds: int) -> dict[str, float]:
    timed(root, testwake, "run")
    links, selections = [], []
    for salt in range(1, rounds + 1):
        (root / "part0.cpp").write_text(source(0, salt))
        timed(root, "ninja", "-Cbuild", "CMakeFiles/large.dir/part0.cpp.o")
        links.append(timed(root, "ninja", "-Cbuild"))
        selections.append(timed(root, testwake, "select"))
    figures = {"megabytes": (root / "build/large").stat().st_size / 1e6}
    for index, clock in enumerate(("wall", "cpu")):
        link, select = (statistics.median(it[index] for it in all) for all in (links, selections))
        figures |= {
            f"link_{clock}": link,
            f"select_{clock}": select,
            f"ratio_{clock}": select / link,
        }
    return {name: round(value, 2) for name, value in figures.items()}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--testwake", type=Path, required=True, help="the program")
    parser.add_argument("--files", type=int, default=29, help="each adds about 4 MB")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--folder", type=Path, help="where to keep the project between runs")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        root = options.folder or Path(temporary)
        if not (root / "build").exists():
            root.mkdir(exist_ok=True)
            generate(root, options.files)
        figures = measure(root, str(options.testwake.resolve()), options.rounds)
    print(json.dumps(figures))
    return figures["ratio_wall"] >= 1


if __name__ == "__main__":
    sys.exit(main())
