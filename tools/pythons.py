"""Find one CPython of each supported version, on PATH or under pyenv.

The Makefile runs this with whatever `python3` is, which may be older than we support.
"""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

VERSIONS = ("3.10", "3.11", "3.12", "3.13", "3.14")

# Fails without ensurepip, which venv needs. The abi3 wheel does not load on a free-threaded build.
PROBE = """
import ensurepip, sys, sysconfig
if sys.implementation.name == "cpython" and not sysconfig.get_config_var("Py_GIL_DISABLED"):
    print("%d.%d" % sys.version_info[:2], sys.executable)
"""


def candidates(version: str) -> Iterator[Path]:
    folders = [Path(folder) for folder in os.get_exec_path()]
    pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
    yield from (folder / f"python{version}" for folder in folders)
    yield from sorted(pyenv.glob(f"versions/{version}.*/bin/python3"), reverse=True)
    yield Path(sys.executable)


def find(version: str) -> str | None:
    """Ask each candidate, since pyenv leaves shims for versions that it will not run."""
    for candidate in candidates(version):
        if os.access(candidate, os.X_OK):
            probe = subprocess.run(
                [candidate, "-I", "-c", PROBE], capture_output=True, text=True, check=False
            )
            found, _, executable = probe.stdout.strip().partition(" ")
            if found == version:
                return executable
    return None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "which",
        choices=["newest", "all"],
        help="print one path, or a line per version with its path if it has one",
    )
    if parser.parse_args().which == "all":
        for version in VERSIONS:
            print(version, find(version) or "")
        return 0
    newest = next(filter(None, map(find, reversed(VERSIONS))), None)
    if newest is None:
        print(
            f"Found no CPython {VERSIONS[0]} to {VERSIONS[-1]} with venv and ensurepip."
            " Install one, or name one: make PYTHON=/path/to/python",
            file=sys.stderr,
        )
        return 1
    print(newest)
    return 0


if __name__ == "__main__":
    sys.exit(main())
