"""The model of a misbehaving runner, with real CTest and Meson behind a wrapper that lies."""

import json
import os
import sys

import pytest

from native import lying
from native.project import Project, Target, cmake_text, meson_text
from stress.misbehaving import FAULTS, play

SEEDS = range(int(os.environ.get("MISBEHAVING_SEEDS", "1")))
TESTS = ["a", "b", "c"]
TARGETS = {it: Target("test", f"t/{it}.c") for it in TESTS}
FILES = {
    "CMakeLists.txt": "cmake_minimum_required(VERSION 3.20)\nproject(p C)\nenable_testing()\n"
    + cmake_text(TARGETS),
    "meson.build": "project('p', 'c')\n" + meson_text(TARGETS),
    ".gitignore": "/build\n",
}


def source(broken, version):
    return f"int version = {version};\nint main(void) {{ return {int(broken)}; }}\n"


class Driver:
    tests, faults = TESTS, list(FAULTS)
    commands = ("run", "run", "gate --base HEAD")

    def __init__(self, folder, flavour):
        self.fault = folder / "fault"
        tool = "meson" if flavour.startswith("meson") else "ctest"
        runner = {"program": [sys.executable, "-IS", lying.__file__, str(self.fault), tool]}
        files = FILES | {f"t/{it}.c": source(False, 0) for it in TESTS}
        files["impacted_tests.json"] = json.dumps({"version": 1, "runner": runner})
        self.project = Project(folder / "project", flavour, files).configure()

    def write_input(self, test, broken, version):
        self.project.write({f"t/{test}.c": source(broken, version)})

    def run(self, command, fault, victim):
        self.fault.write_text(f"{fault} {victim}" if fault else "")
        done = self.project.testwake(*command.split(), check=False)
        return done.returncode, done.stdout + done.stderr


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(
    "flavour",
    [
        "ninja-new",
        "meson-new",
        *(pytest.param(it, marks=pytest.mark.further) for it in ("make-old", "meson-old")),
    ],
)
def test_no_wrong_green(tmp_path, flavour, seed):
    play(Driver(tmp_path, flavour), seed, steps=len(FAULTS))
