"""Missed failures in reverted fixes: reverts.py FOLDER SOURCES COUNT [PYTEST_COMMAND...]

FOLDER is a checkout whose suite can run, and SOURCES the folder of its product code. It takes the
latest COUNT commits that changed both that and a test, and whose undoing fails a test, and undoes
the change to SOURCES alone. Each time it starts from a store that was recorded at HEAD, and takes
the plain run as the truth. It works in a clone, prints JSON lines, and exits 1 on a missed failure.
"""

import json
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree


def git(root: Path, *arguments: str) -> bytes:
    return subprocess.run(["git", *arguments], cwd=root, check=True, capture_output=True).stdout


def results(root: Path, command: list[str]) -> dict[str, bool]:
    """Each test that ran, and each file that could not be collected, with whether it failed."""
    report = root.parent / "report.xml"
    report.unlink(missing_ok=True)
    options = [f"--junitxml={report}", "--continue-on-collection-errors", "--tb=no"]
    subprocess.run([*command, *options], cwd=root, check=False, capture_output=True)
    if not report.exists():
        return {"pytest's start": True}
    found: dict[str, bool] = {}
    for case in ElementTree.parse(report).iter("testcase"):
        test = f"{case.get('classname')}::{case.get('name')}"
        found[test] = found.get(test, False) or any(it.tag in ("failure", "error") for it in case)
    return found


def undo_each_fix(root: Path, sources: str) -> Iterator[str]:
    """Leaves the tree with one fix undone at a time, passing over those that no longer apply."""
    for commit in git(root, "log", "--no-merges", "--format=%h", "--", sources).decode().split():
        paths = git(root, "show", "--format=", "--name-only", commit).decode().splitlines()
        if any(Path(path).name.startswith("test_") for path in paths):
            patch = git(root, "show", "--format=", commit, "--", sources)
            undo = subprocess.run(
                ["git", "apply", "-R", "-C1"], cwd=root, input=patch, capture_output=True
            )
            if undo.returncode == 0:
                yield commit
                git(root, "checkout", "--", ".")
                git(root, "clean", "-fd", "--", sources)


def main(folder: str, sources: str, count: str, *command: str) -> bool:
    plain = list(command or ["pytest"])
    remaining, has_missed = int(count), False
    with tempfile.TemporaryDirectory() as work:
        root, recorded = Path(work, "project"), Path(work, "recorded")
        git(Path(work), "clone", str(Path(folder).resolve()), str(root))
        before = results(root, [*plain, "--testwake"])
        shutil.copytree(root / ".testwake", recorded)
        for commit in undo_each_fix(root, sources):
            truth = results(root, plain)
            failing = {test for test, failed in truth.items() if failed and not before.get(test)}
            if not failing:
                continue
            shutil.rmtree(root / ".testwake")
            shutil.copytree(recorded, root / ".testwake")
            ran = results(root, [*plain, "--testwake"])
            missed = sorted(failing - ran.keys())
            figures = {"failures": len(failing), "ran": len(ran), "tests": len(truth)}
            print(json.dumps({"commit": commit, **figures, "missed": missed}), flush=True)
            has_missed |= bool(missed)
            remaining -= 1
            if remaining == 0:
                break
    return has_missed


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
