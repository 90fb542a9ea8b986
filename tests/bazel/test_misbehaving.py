"""The model of a misbehaving runner, with real Bazel behind a wrapper that lies."""

import json
import os
import sys

import pytest

from native import lying
from stress.misbehaving import FAULTS, play

SEEDS = range(int(os.environ.get("MISBEHAVING_SEEDS", "1")))
TESTS = ["a", "b", "c"]
BUILD = f"""[
    sh_test(name = it, srcs = ["check.sh"], args = [it], data = [it + ".txt"], tags = ["model"])
    for it in {TESTS}
]"""


class Driver:
    tests, faults = TESTS, list(FAULTS)
    commands = ("run", "run", "gate --base main")

    def __init__(self, workspace):
        self.workspace, self.fault = workspace, workspace.top / "fault"
        self.fault.write_text("")
        runner = {
            "kind": "bazel",
            "program": [sys.executable, "-IS", lying.__file__, str(self.fault), "bazel"],
            "args": ["--test_tag_filters=model", "--build_tests_only"],
        }
        workspace.write(
            {
                "model/BUILD": BUILD,
                "model/check.sh": '#!/bin/sh\ngrep -q sound "model/$1.txt"\n',
                "impacted_tests.json": json.dumps({"version": 1, "runner": runner}),
            }
        )
        for test in TESTS:
            self.write_input(test, False, 0)
        workspace.commit()
        workspace.forget()

    def write_input(self, test, broken, version):
        self.workspace.write({f"model/{test}.txt": f"{'broken' if broken else 'sound'} {version}"})

    def run(self, command, fault, victim):
        self.fault.write_text(f"{fault} {victim}" if fault else "")
        done = self.workspace.start("testwake", *command.split(), code=None)
        return done.returncode, done.stdout + done.stderr


@pytest.mark.parametrize("seed", SEEDS)
def test_no_wrong_green(workspace, seed):
    play(Driver(workspace), seed, steps=len(FAULTS))
