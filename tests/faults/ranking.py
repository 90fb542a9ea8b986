#!/usr/bin/env python3
"""Measures predictive ranking on random faults, with the history of the faults before each one."""

import argparse
import json
import math
import subprocess
import tempfile
from pathlib import Path

from run import Bench, unpack
from seeding import random_faults

CAPS = (0.1, 0.25, 0.5)


def select(bench: Bench, *flags: str) -> list[tuple[str, float]]:
    """The selected tests in order, each with its mean seconds."""
    return [
        (it["id"], it["value"]) for it in ask(bench, "select", "--semiring=cost", *flags)["tests"]
    ]


def ask(bench: Bench, *arguments: str) -> dict:
    command = [bench.home / "venv/bin/testwake", *arguments, "--json"]
    return json.loads(
        subprocess.run(command, cwd=bench.root, check=True, capture_output=True).stdout
    )


def seconds_to_failure(order: list[tuple[str, float]], failed: set[str]) -> float:
    first = next(at for at, (test, _) in enumerate(order) if test in failed)
    return sum(seconds for _, seconds in order[: first + 1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project", type=Path)
    parser.add_argument("--wheel", required=True)
    parser.add_argument("--random", type=int, default=50)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    project = json.loads(args.project.read_text())
    with tempfile.TemporaryDirectory() as folder:
        source = unpack(project["sdist"], Path(folder))
        needs = [*project["needs"], str(Path(args.wheel).resolve())]
        bench = Bench(Path(folder, "testwake"), source, needs, ["--testwake"])
        already = set(ask(bench, "status")["failing"])
        rows = []
        # Other kinds often stop collection, which leaves no order of tests to measure.
        kinds = ["expression"]
        for fault in random_faults(source, project["source"], args.random, args.seed, kinds):
            originals = {path: (bench.root / path).read_bytes() for path in fault.files}
            fault.apply(bench.root)
            usual, ranked = select(bench), select(bench, "--ordering=predictive")
            try:
                bench.pytest(bench.args, limit=30 + 10 * bench.recording.cpu)
                failed = set(ask(bench, "status")["failing"]) - already
            except subprocess.TimeoutExpired:
                failed = set()
            # The fix clears the failures, and leaves them in the history.
            for path, original in originals.items():
                (bench.root / path).write_bytes(original)
            bench.pytest(bench.args)
            if failed := failed & dict(usual).keys():
                rows.append((usual, ranked, failed))

    def total(which: int) -> float:
        return sum(seconds_to_failure(row[which], row[2]) for row in rows)

    figures = {
        "faults_that_fail": len(rows),
        "time_to_first_failure": round(total(1) / total(0), 2),
    }
    for cap in CAPS:
        kept = [
            (dict(ranked[: math.ceil(cap * len(ranked))]).keys() & failed, failed)
            for _, ranked, failed in rows
        ]
        figures[f"faults_caught_at_{cap}"] = round(sum(bool(it) for it, _ in kept) / len(rows), 2)
        figures[f"recall_at_{cap}"] = round(sum(len(a) / len(b) for a, b in kept) / len(rows), 2)
    print(json.dumps({"project": args.project.stem} | figures))


if __name__ == "__main__":
    main()
