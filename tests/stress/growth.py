"""How the store grows as tests are added one by one. `make bench-stress` runs it at full size."""

from __future__ import annotations

import json
import random
import statistics
import tempfile
import time
from pathlib import Path

from stress.conftest import Project

TESTS_PER_MODULE = 20
MODULES_PER_PACKAGE = 25


def generate(project: Project, tests: int) -> None:
    """Packages of modules, each of which has a test file and calls two earlier modules."""
    chance = random.Random(1)
    project.write("pytest.ini", "[pytest]\npythonpath = src\n")
    project.write(".gitignore", "__pycache__/\n.pytest_cache/\n")
    project.write("src/app/core.py", "def reduce(x):\n    return x % 1000003\n")
    project.write("tests/conftest.py", "import pytest\n@pytest.fixture\ndef seed(): return 3\n")
    for module in range(tests // TESTS_PER_MODULE):
        package, place = divmod(module, MODULES_PER_PACKAGE)
        used = chance.sample(range(module - place, module), min(2, place))
        source = ["from app.core import reduce", f"OFFSET = {module}"]
        source += [f"from app.p{package} import m{other}" for other in used]
        for function in range(10):
            call = f"m{chance.choice(used)}.f{chance.randrange(10)}(x)" if used else "x"
            source.append(f"def f{function}(x):\n    return reduce({call} + OFFSET)")
        project.write(f"src/app/p{package}/m{module}.py", "\n".join(source) + "\n")
        cases = [f"from app.p{package} import m{module}"]
        for case in range(TESTS_PER_MODULE):
            cases.append(f"def test_{case}(seed):\n    assert m{module}.f{case % 10}(seed) >= 0")
        project.write(f"tests/p{package}/test_m{module}.py", "\n".join(cases) + "\n")


def add_test(project: Project, module: int) -> str:
    """Adds a test, runs it, and returns its id."""
    file = f"tests/p{module // MODULES_PER_PACKAGE}/test_m{module}.py"
    with (project.root / file).open("a") as tests:
        tests.write(f"def test_added():\n    assert m{module}.f1(1) >= 0\n")
    assert "1 passed" in project.run("pytest", "-q", "--testwake").stdout
    return f"{file}::test_added"


def store_bytes(project: Project) -> int:
    return sum(file.stat().st_size for file in (project.root / ".testwake").iterdir())


def seconds_to_select(project: Project) -> float:
    times = []
    for _ in range(5):
        start = time.perf_counter()
        assert project.select() == []
        times.append(time.perf_counter() - start)
    return round(statistics.median(times), 3)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        project = Project(Path(folder))
        generate(project, 20_000)
        project.run("pytest", "-q", "--testwake")
        seconds, sizes = [seconds_to_select(project)], [store_bytes(project)]
        for module in range(40):
            add_test(project, module * 23)
            sizes.append(store_bytes(project))
        seconds.append(seconds_to_select(project))
    mebibytes = [round(size / 2**20, 1) for size in (sizes[0], max(sizes), sizes[-1])]
    print(json.dumps({"mebibytes_first_most_last": mebibytes, "select_seconds": seconds}))
    assert max(sizes) < 2 * sizes[0]
    assert seconds[1] <= 2 * seconds[0]


if __name__ == "__main__":
    main()
