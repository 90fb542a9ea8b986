#!/usr/bin/env python3
"""Measure testwake under Jest and Vitest, beside each runner's own selection.

A miss is a test file that testwake skipped for a fault, and that fails with that fault.
Times are CPU seconds, reported as ratios to the runner in the same run.
"""

import argparse
import contextlib
import json
import random
import shutil
import statistics
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import projects
from projects import Project, call

PROJECTS = {"commander": projects.commander, "zod": projects.zod, "generated": projects.generated}
LOCALE = "src/v4/locales/ja.ts"


@dataclass(frozen=True, order=True)
class Fault:
    """New text between two offsets, which count UTF-16 code units."""

    path: str
    start: int
    end: int
    line: int
    text: str

    def __str__(self) -> str:
        return f"{self.path}:{self.line} -> {' '.join(self.text.split())[:50]}"


def sites(project: Project, paths: Iterable[str]) -> list[Fault]:
    done = call("node", project.root.parent / "sites.cjs", *paths, cwd=project.root)
    return [Fault(**site) for site in json.loads(done.output)]


def random_faults(project: Project, count: int, seed: int) -> list[Fault]:
    """No two overlap, so that they can be seeded together."""
    paths = sorted(str(it) for pattern in project.sources for it in project.root.glob(pattern))
    candidates = sites(project, sorted(project.relative(paths)))
    random.Random(seed).shuffle(candidates)
    faults: list[Fault] = []
    for new in candidates:
        apart = (it.path != new.path or it.end <= new.start or new.end <= it.start for it in faults)
        if len(faults) < count and all(apart):
            faults.append(new)
    return faults


@contextlib.contextmanager
def seeded(project: Project, faults: Iterable[Fault]) -> Iterator[None]:
    originals: dict[Path, bytes] = {}
    try:
        for fault in sorted(faults, reverse=True):
            file = project.root / fault.path
            text = file.read_bytes()
            originals.setdefault(file, text)
            units = text.decode().encode("utf-16-le")
            units = (
                units[: 2 * fault.start] + fault.text.encode("utf-16-le") + units[2 * fault.end :]
            )
            file.write_bytes(units.decode("utf-16-le").encode())
        yield
    finally:
        for file, text in originals.items():
            file.write_bytes(text)


def select(
    project: Project, program: Path, faults: Iterable[Fault]
) -> tuple[frozenset[str], float]:
    with seeded(project, faults):
        done = call(program, "select", "--json", cwd=project.root)
    return frozenset(test["id"] for test in json.loads(done.output)["tests"]), done.cpu


def misses(project: Project, tests: frozenset[str], selected: dict[Fault, frozenset[str]]) -> int:
    """Each test file runs once, with all the faults that it was skipped for.

    Only if it fails are those tried one by one.
    """
    groups: dict[tuple[Fault, ...], list[str]] = defaultdict(list)
    for test in sorted(tests):
        groups[tuple(fault for fault in selected if test not in selected[fault])].append(test)
    groups.pop((), None)
    count = 0
    for faults, files in groups.items():
        with seeded(project, faults):
            run = project.test("plain", files)
        if not run.ran >= set(files):
            sys.exit(f"{project.runner} did not run {min(set(files) - run.ran)}")
        failed = sorted(run.failed & set(files))
        for fault in faults if failed else ():
            with seeded(project, [fault]):
                for test in project.test("plain", failed).failed & set(failed):
                    print(f"missed {test}: {fault}", file=sys.stderr)
                    count += 1
    return count


def record(project: Project, rounds: int) -> tuple[frozenset[str], dict[str, float]]:
    """The test files that pass, and what recording them costs."""
    ratios = []
    for _ in range(max(rounds, 1)):
        plain = project.test("plain") if rounds else None
        shutil.rmtree(project.root / ".testwake", ignore_errors=True)
        run = project.test("testwake")
        if plain and (plain.ran, plain.failed) != (run.ran, run.failed):
            sys.exit(f"recording changed an outcome: {sorted(plain.failed ^ run.failed)}")
        ratios += [run.cpu / plain.cpu] if plain else []
    figures: dict[str, float] = {"test_files": len(run.ran), "failing_anyway": len(run.failed)}
    if ratios:
        figures["record_vs_plain"] = round(statistics.median(ratios), 2)
    return run.ran - run.failed, figures


def faults_in(project: Project, args: argparse.Namespace) -> dict[str, float]:
    tests, figures = record(project, args.rounds)
    faults = random_faults(project, args.random, args.seed)
    locale = sites(project, [LOCALE]) if (project.root / LOCALE).exists() else []
    locale = locale[:: max(len(locale) // 4, 1)]
    selected = {it: select(project, args.program, [it])[0] & tests for it in faults + locale}
    related = project.related(sorted({fault.path for fault in selected}))
    theirs = {fault: len(related[fault.path] & tests) for fault in selected}
    for fault, chosen in selected.items():
        print(f"{len(chosen):4} against {theirs[fault]:4}  {fault}", file=sys.stderr)
    figures |= {
        "faults": len(faults),
        "selected": round(statistics.mean(len(selected[it]) for it in faults) / len(tests), 3),
        "runner_selected": round(statistics.mean(theirs[it] for it in faults) / len(tests), 3),
    }
    if locale:
        figures["locale_selected"] = max(len(selected[it]) for it in locale)
        figures["locale_runner_selected"] = theirs[locale[0]]
    return figures | {"missed": misses(project, tests, selected)}


def speed_in(project: Project, args: argparse.Namespace) -> dict[str, float]:
    """Each round makes new edits, so no selection has seen its text before."""
    _, figures = record(project, 0)
    packaged = project.program.with_name("testwake")
    times: dict[str, list[float]] = defaultdict(list)
    for number in range(6):
        path = f"part{number}/m3.js"
        at = (project.root / path).read_text().index("=> 1") + len("=> ")
        edits = {
            "edit": (args.program, "2"),
            "new_reference": (args.program, "require('./m0.js').double(1)"),
            "new_export": (args.program, "0; exports.more = () => 1"),
            "npm_program_edit": (packaged, "3"),
        }
        peer = project.find_related(path)
        select(project, args.program, [])
        times["unchanged"].append(select(project, args.program, [])[1] / peer.cpu)
        for name, (program, new) in edits.items():
            chosen, cpu = select(project, program, [Fault(path, at, at + 1, 0, new)])
            if chosen != project.relative(peer.output.split()):
                sys.exit(f"testwake and Jest disagree on {path}, whose function all its tests call")
            times[name].append(cpu / peer.cpu)
        (project.root / f"part{number}/new.js").write_text("exports.value = () => 1;\n")
        times["new_file"].append(select(project, args.program, [])[1] / peer.cpu)
    # The first round fills the caches of both.
    return figures | {f"{k}_vs_jest": round(statistics.median(v[1:]), 3) for k, v in times.items()}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("projects", nargs="+", choices=PROJECTS)
    parser.add_argument("--package", type=Path, required=True, help="testwake's npm tarball")
    parser.add_argument("--program", type=Path, required=True, help="the native testwake program")
    parser.add_argument("--random", type=int, default=20, help="how many faults to seed")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=3, help="how often to time recording")
    args = parser.parse_args()
    args.program, missed = args.program.resolve(), False
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch).resolve()
        projects.install(home, args.package.resolve())
        for name in args.projects:
            project = PROJECTS[name](home)
            figures = (faults_in if project.sources else speed_in)(project, args)
            print(json.dumps({"project": name, "runner": project.runner} | figures), flush=True)
            missed |= bool(figures.get("missed"))
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
