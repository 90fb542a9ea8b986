"""Measures speed at scale, each row beside its baseline: run.py RELEASE_FOLDER [PART...]

The parts are select, warm, growth, dense, chain and sympy. It prints a JSON line for each row, and
exits 1 if a ratio is beyond its limit. `make bench-scale` builds what it needs.
"""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tarfile
import tempfile
import time
from functools import cache
from pathlib import Path
from typing import NamedTuple

import graphs

HERE = Path(__file__).resolve().parent
RELEASE = Path(sys.argv[1]).resolve()
TESTWAKE = RELEASE / "testwake"
ROUNDS = 21
SHORT = []


class Cost(NamedTuple):
    wall: float
    cpu: float
    megabytes: float
    output: str


def measure(*command, cwd, **variables):
    """A small program stands between, since a child's peak memory starts at its parent's."""
    with tempfile.TemporaryFile("w+") as out, tempfile.NamedTemporaryFile("r") as figures:
        timed = [launcher(), figures.name, *map(str, command)]
        env = os.environ | variables
        done = subprocess.run(timed, cwd=cwd, env=env, stdout=out, stderr=subprocess.PIPE)
        if done.returncode:
            sys.exit(f"{command} failed: {done.stderr.decode()}")
        out.seek(0)
        return Cost(*map(float, figures.read().split()), out.read())


@cache
def launcher():
    subprocess.run(["cc", "-O2", HERE / "measure.c", "-o", HOME / "measure"], check=True)
    return HOME / "measure"


def medians(pairs):
    """The two sides take turns, so that the machine's load falls on both."""

    def median(costs):
        return Cost(
            *(statistics.median(it[at] for it in costs) for at in range(3)), costs[0].output
        )

    return map(median, zip(*pairs, strict=True))


def report(row, ours, baseline=None, limit=None, **more):
    figure = ours / baseline if baseline else ours
    SHORT.extend([row] if limit and figure > limit else [])
    figures = {
        "ours": ours,
        "baseline": baseline,
        "ratio": baseline and figure,
        "limit": limit,
    } | more
    shown = {key: float(f"{it:.3g}") for key, it in figures.items() if it is not None}
    print(json.dumps({"row": row} | shown), flush=True)


@cache
def imported(tests, edges_per_test=20):
    """A project with the graph in its store, and what the import cost."""
    root, file = HOME / f"{tests}-{edges_per_test}", HOME / "graph.json"
    root.mkdir()
    graphs.write_graph(file, tests, edges_per_test)
    return root, measure(TESTWAKE, "import", file, cwd=root)


@cache
def baselines():
    graphs.write_baselines(HOME, 100_000, 20)
    return HOME


def select(root, *units):
    return measure(TESTWAKE, "select", "--files", *units, cwd=root)


def part_select():
    """No query is asked twice, so each selection is new to the store."""
    (large, _), (small, _) = imported(100_000), imported(10_000)
    leaves = [graphs.unit(7, number) for number in range(3 * ROUNDS)]

    def recursive(unit):
        return measure("sqlite3", "edges.sqlite", graphs.QUERY.format(unit=unit), cwd=baselines())

    ours, theirs = medians([(select(large, it), recursive(it)) for it in leaves[:ROUNDS]])
    assert ours.output == theirs.output
    report("leaf, against sqlite3", ours.wall, theirs.wall, 5)
    hubs = [(select(large, graphs.HUB, f"{n}.md"), recursive(graphs.HUB)) for n in range(ROUNDS)]
    ours, theirs = medians(hubs)
    assert ours.output == theirs.output
    report("hub, against sqlite3", ours.wall, theirs.wall, 2)
    report("hub, megabytes", ours.megabytes, limit=200)
    ours, theirs = medians([(select(large, it), select(small, it)) for it in leaves[ROUNDS:]])
    report("leaf at 100,000 tests, against 10,000", ours.wall, theirs.wall, 1.5)


def part_warm():
    root, _ = imported(100_000)
    flags = [f"-I{HERE.parents[1] / 'include'}", f"-L{RELEASE}", "-ltestwake", f"-Wl,-rpath,{HOME}"]
    subprocess.run(["cc", "-O2", HERE / "warm.c", "-o", HOME / "warm", *flags], check=True)
    (HOME / "libtestwake.so.1").symlink_to(RELEASE / "libtestwake.so")
    programs = {
        "C": [HOME / "warm"],
        "Python": [sys.executable, HERE / "warm.py"],
        "Node": ["node", shutil.copy(HERE / "warm.cjs", HOME)],
    }
    search = ["cargo", "bench", "-q", "-p", "testwake-graph", "--bench", "petgraph", "--"]
    for name, unit in [("hub", graphs.HUB), ("leaf", graphs.unit(7, 0))]:
        baseline, expected = measure(
            *search, baselines() / "edges.tsv", unit, 201, cwd=HERE
        ).output.split()
        for language, program in programs.items():
            seconds, count = measure(*program, root, unit, 201, cwd=HOME).output.split()
            assert count == expected
            limit = 3 if (name, language) == ("hub", "C") else None
            report(
                f"warm {name} through {language}, against petgraph",
                float(seconds),
                float(baseline),
                limit,
            )


def growth(tests):
    """What importing a graph costs, and merging a store with a result for each of its tests."""
    graph, report_file = HOME / f"growth-{tests}.json", HOME / f"growth-{tests}.xml"
    if not graph.exists():
        graphs.write_graph(graph, tests, 20)
        cases = "".join(f'<testcase name="{row[0]}" time="0.1"/>' for row in graphs.rows(tests, 0))
        report_file.write_text(f"<testsuite>{cases}</testsuite>")
    with tempfile.TemporaryDirectory() as source, tempfile.TemporaryDirectory() as target:
        importing = measure(TESTWAKE, "import", graph, cwd=source)
        measure(TESTWAKE, "ingest", report_file, cwd=source)
        return {"import": importing, "merge": measure(TESTWAKE, "merge", source, cwd=target)}


def part_growth():
    rounds = [(growth(100_000), growth(10_000)) for _ in range(5)]
    for name in ["import", "merge"]:
        large, small = medians([(large[name], small[name]) for large, small in rounds])
        report(f"{name} at 10 times the size, CPU", large.cpu, small.cpu, 12)
        report(f"{name} at 10 times the size, megabytes", large.megabytes, small.megabytes, 12)


def part_dense():
    root, cost = imported(100_000, 200)
    size = sum(it.stat().st_size for it in (root / ".testwake").iterdir())
    report("20 million edges, bytes an edge", size / 20e6, limit=4, import_seconds=cost.cpu)
    widest = select(root, *(f"c{component}" for component in range(100)))
    report(
        "20 million edges, megabytes with every unit changed",
        widest.megabytes,
        limit=500,
        seconds=widest.cpu,
    )
    hub = select(root, graphs.HUB)
    report("20 million edges, megabytes for the hub", hub.megabytes, limit=500, seconds=hub.cpu)


def part_chain():
    (root := HOME / "chain").mkdir()
    graphs.write_chain(HOME / "graph.json", 1_000_000)
    measure(TESTWAKE, "import", HOME / "graph.json", cwd=root)
    cost = measure(TESTWAKE, "explain", "test", "--files", "u999999", cwd=root)
    report("explaining a chain of a million nodes, CPU", cost.cpu, megabytes=cost.megabytes)


def part_sympy():
    fetch = ["download", "-q", "--no-deps", "--no-binary", "sympy", "sympy==1.14.0"]
    measure(sys.executable, "-m", "pip", *fetch, cwd=HOME)
    with tarfile.open(HOME / "sympy-1.14.0.tar.gz") as archive:
        archive.extractall(HOME, filter="data")
    root, ruff = HOME / "sympy-1.14.0", shutil.which("ruff")
    commit = (
        "git init -q && git add -A && git -c user.name=a -c user.email=a@example.com commit -qm a"
    )
    measure("sh", "-c", commit, cwd=root)
    time.sleep(2)  # Neither git nor testwake trusts the stamp of a file that is this new.

    def scan():
        shutil.rmtree(root / ".testwake", ignore_errors=True)
        return measure(TESTWAKE, "scan", "--runner", "pytest", cwd=root)

    imports = [ruff, "analyze", "graph", "--isolated"]
    ours, theirs = medians(
        [(scan(), measure(*imports, cwd=root, RUFF_NO_CACHE="true")) for _ in range(5)]
    )
    report("scan of sympy, CPU, against ruff", ours.cpu, theirs.cpu, 3)
    pairs = [
        (measure(TESTWAKE, "select", cwd=root), measure("git", "status", cwd=root))
        for _ in range(ROUNDS)
    ]
    ours, theirs = medians(pairs)
    report(
        "select in sympy, against git status",
        ours.wall,
        theirs.wall,
        3,
        tests=ours.output.count("\n"),
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        HOME = Path(folder)
        for part in sys.argv[2:] or ["select", "warm", "growth", "dense", "chain", "sympy"]:
            globals()[f"part_{part}"]()
    sys.exit(f"Beyond the limit: {'; '.join(SHORT)}" if SHORT else 0)
