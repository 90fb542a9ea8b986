#!/usr/bin/env python3
"""Make everyday edits to a web application, and compare `pytest --testwake` with the full suite."""

import argparse
import functools
import hashlib
import json
import statistics
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "faults"))

from run import Bench, Run, install
from seeding import Fault, changed_files

HERE = Path(__file__).resolve().parent
APPLICATIONS = sorted(path.stem for path in HERE.glob("*.json"))
ROW = "{:<28} {:<11} {:>7} {:>5} {:>8} {:>6}  {}"


def record(home: Path, source: Path, args: list[str]) -> Bench:
    bench = Bench(home, source, ["-r", str(source / "requirements.txt")], args, editable=False)
    if bench.recording.status:
        sys.exit(f"{source.name} fails before any edit:\n{bench.recording.output}")
    return bench


class FullSuite:
    """The truth for each edit, from an environment without testwake, cached by content."""

    def __init__(self, home: Path, source: Path) -> None:
        self.home, self.source = home, source
        self.files = {
            str(path.relative_to(source)): path.read_bytes()
            for path in source.rglob("*")
            if path.is_file() and not {"__pycache__", ".pytest_cache"} & set(path.parts)
        }

    @functools.cached_property
    def bench(self) -> Bench:
        return record(self.home, self.source, [])

    def run(self, edit: Fault) -> Run:
        inputs = repr((sys.version, sorted((self.files | edit.files).items())))
        cache = self.home / f"{hashlib.sha256(inputs.encode()).hexdigest()[:16]}.json"
        if not cache.exists():
            run = self.bench.seeded(edit)
            cache.write_text(json.dumps([run.cpu, run.status, sorted(run.ran), sorted(run.failed)]))
        cpu, status, ran, failed = json.loads(cache.read_text())
        return Run(cpu, status, frozenset(ran), frozenset(failed))


def read_edits(application: str) -> list[Fault]:
    return [
        Fault(entry["kind"], entry["name"], changed_files(HERE / application, entry["changes"]))
        for entry in json.loads((HERE / f"{application}.json").read_text("utf-8"))
    ]


def measure(application: str, edits: list[Fault], wheel: Path, work: Path) -> bool:
    """Print a row for each edit and a summary. Returns whether testwake caught every failure."""
    source, home = HERE / application, work / "testwake"
    # Two builds of the wheel can have one version, and pip would keep the first.
    install(home, "--force-reinstall", "--no-deps", wheel)
    bench, full_suite = record(home, source, ["--testwake"]), FullSuite(work / "plain", source)
    (work / "logs").mkdir(exist_ok=True)
    print(ROW.format(application, "kind", "ran", "share", "failures", "missed", "").rstrip())
    shares, breaking, everything, failures, misses, sound = [], 0, 0, 0, 0, True
    for edit in edits:
        truth, run = full_suite.run(edit), bench.seeded(edit)
        (work / "logs" / f"{edit.label}.txt").write_text(run.output, "utf-8")
        if truth.status not in (0, 1):
            sys.exit(f"{edit} stops the full suite with exit {truth.status}; correct the edit")
        missed = truth.failed - run.failed
        if run.crashed(truth):
            problem = f"crashed, exit {run.status}"
        elif missed:
            problem = f"missed {min(missed)}"
        else:
            problem = "wrongly green" if run.wrongly_green(truth) else ""
        share, ran = len(run.ran) / len(truth.ran), f"{len(run.ran)}/{len(truth.ran)}"
        cells = edit.label, edit.kind, ran, f"{share:.0%}", len(truth.failed), len(missed), problem
        print(ROW.format(*cells).rstrip(), flush=True)
        shares.append(share)
        breaking += bool(truth.failed)
        everything += run.ran >= truth.ran
        failures += len(truth.failed)
        misses += len(missed)
        sound &= not problem
    print(
        f"{application}: mean share {statistics.mean(shares):.0%}; "
        f"{everything} of {len(edits)} edits ran everything; "
        f"{breaking} broke a test; {misses} of {failures} failures missed\n"
    )
    # `testwake explain` then shows the last edit as the selection saw it, not as already tested.
    bench.restore("recorded")
    edits[-1].apply(bench.root)
    return sound


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("application", choices=APPLICATIONS)
    parser.add_argument("--wheel", type=Path, required=True, help="the testwake wheel to install")
    parser.add_argument("--edits", nargs="+", metavar="NAME", help="make only these edits")
    parser.add_argument("--work", type=Path, help="keep the work here, and reuse what is there")
    args = parser.parse_args()
    if not args.wheel.is_file():
        parser.error(f"there is no wheel at {args.wheel}")
    edits = {edit.label: edit for edit in read_edits(args.application)}
    if unknown := sorted(set(args.edits or ()) - edits.keys()):
        parser.error(f"no edit is named {', '.join(unknown)}; choose from {', '.join(edits)}")
    chosen = [edits[name] for name in args.edits or edits]
    with tempfile.TemporaryDirectory() as scratch:
        work = (args.work or Path(scratch)).resolve() / args.application
        return 0 if measure(args.application, chosen, args.wheel.resolve(), work) else 1


if __name__ == "__main__":
    sys.exit(main())
