#!/usr/bin/env python3
"""Seed random faults into a real C or C++ project, with the store kept, and judge the selection.

The project must be configured, and `testwake run` must work in it. Each fault is built, and the
full suite is the truth: a test that fails there and was not selected is a miss.
"""

import argparse
import json
import random
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

COMMENTS = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)

# For each kind, what to look for and what its first group becomes.
KINDS: dict[str, tuple[str, Callable[[str], str]]] = {
    "function": (
        r"(?m)^(?!\s|#|namespace|struct|class|enum|union|extern)[^;{}=]*\)(?: const)?\s*(\{)",
        lambda brace: brace + " if (*(volatile char *)0) __builtin_trap();",
    ),
    "constant": (r"(?m)^(?!#)[^\n\"]*?[ (\[](\d{1,3})[;)\] ]", lambda it: str(int(it) + 1)),
    "table": (r"[{,]\s*(\d{1,3}),\s*\d", lambda it: str(int(it) + 1)),
    "string": (
        r'(?m)^(?!#|extern)[^\n"]*"([^"\\\n%])[^"\n]*"',
        lambda it: "?" if it != "?" else "!",
    ),
    "macro": (r"(?m)^#define \w+ +\(?(\d+)\b", lambda it: str(int(it) + 1)),
    "comparison": (r" (==|!=) ", lambda it: "!=" if it == "==" else "=="),
}


@dataclass(frozen=True)
class Fault:
    path: Path
    line: int
    text: str


def faults_of(kind: str, path: Path) -> list[Fault]:
    text = path.read_text(encoding="latin-1")
    code = COMMENTS.sub(lambda comment: re.sub(r"[^\n]", " ", comment[0]), text)
    pattern, change = KINDS[kind]
    spans = [found.span(1) for found in re.finditer(pattern, code)]
    return [
        Fault(
            path,
            text.count("\n", 0, start) + 1,
            text[:start] + change(text[start:end]) + text[end:],
        )
        for start, end in spans
    ]


class Checkout:
    def __init__(self, root: Path, program: str, build: str, spare: Path) -> None:
        self.root, self.program, self.build_command, self.spare = root, program, build, spare
        self.broken = self.failures()
        shutil.copytree(root / ".testwake", spare, dirs_exist_ok=True)

    def testwake(self, *argv: str) -> Any:
        done = subprocess.run([self.program, *argv, "--json"], cwd=self.root, capture_output=True)
        return json.loads(done.stdout or sys.exit(done.stderr.decode(errors="replace")))

    def failures(self) -> set[str]:
        results = self.testwake("run", "--all")["results"]
        self.tests = {it["id"] for it in results if it["outcome"] != "skipped"}
        return {it["id"] for it in results if it["outcome"] == "failed"}

    def judge(self, fault: Fault) -> tuple[set[str], set[str]] | None:
        """The tests that are selected and those that fail, unless the fault does not build."""
        before = fault.path.read_bytes()
        fault.path.write_text(fault.text, encoding="latin-1")
        try:
            built = subprocess.run(
                self.build_command, shell=True, cwd=self.root, capture_output=True
            )
            if built.returncode:
                return None
            selected = {test["id"] for test in self.testwake("select")["tests"]}
            return selected - self.broken, self.failures() - self.broken
        finally:
            fault.path.write_bytes(before)
            shutil.rmtree(self.root / ".testwake")
            shutil.copytree(self.spare, self.root / ".testwake")


def measure(checkout: Checkout, faults: list[Fault], count: int) -> dict[str, Any]:
    shares: list[tuple[float, float]] = []
    failures, missed = 0, []
    while faults and len(shares) < count:
        fault = faults.pop()
        if (verdict := checkout.judge(fault)) is None:
            continue
        (selected, failed), total = verdict, len(checkout.tests)
        shares.append((len(selected & checkout.tests) / total, len(failed) / total))
        failures += len(failed)
        missed += [f"{fault.path.name}:{fault.line}: {test}" for test in sorted(failed - selected)]
    means = [round(statistics.mean(column), 3) for column in zip(*shares, strict=True)]
    named = dict(zip(("selected", "broken"), means, strict=False))
    return {"faults": len(shares), **named, "failures": failures, "missed": missed}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("sources", nargs="+", help="globs of the files to put faults in")
    parser.add_argument("--testwake", default="testwake", help="the program")
    parser.add_argument("--build", default="ninja -C build", help="the command that builds")
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=list(KINDS))
    parser.add_argument("--faults", type=int, default=10, help="of each kind")
    parser.add_argument("--seed", type=int, default=1)
    options, status = parser.parse_args(), 0
    root = options.folder.resolve()
    paths = sorted({path for pattern in options.sources for path in root.glob(pattern)})
    with tempfile.TemporaryDirectory() as spare:
        checkout = Checkout(root, options.testwake, options.build, Path(spare))
        for kind in options.kinds:
            faults = [fault for path in paths for fault in faults_of(kind, path)]
            random.Random(options.seed).shuffle(faults)
            found = measure(checkout, faults, options.faults)
            print(json.dumps({"kind": kind, **found}), flush=True)
            status |= bool(found["missed"])
    return status


if __name__ == "__main__":
    sys.exit(main())
