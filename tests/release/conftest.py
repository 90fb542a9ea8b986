"""What the release tests share."""

import os
import subprocess
import sysconfig
from pathlib import Path

import isolation

HERE = Path(__file__).resolve().parent
REPOSITORY = HERE.parents[1]
TARGET = REPOSITORY / os.environ.get("CARGO_TARGET_DIR", "target")
NODE_MODULES = REPOSITORY / "tests/node/tools/node_modules"
PROGRAM = Path(sysconfig.get_path("scripts"), "testwake")


def run(*command, cwd=None, status=0, **variables):
    env = os.environ | isolation.OVERRIDES | {"NODE_PATH": str(NODE_MODULES)} | variables
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, encoding="utf-8")
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout


def hold_to_snapshot(name, text):
    """`UPDATE_SNAPSHOTS=1` rewrites it. Released names may only be added to."""
    file = HERE / name
    if os.environ.get("UPDATE_SNAPSHOTS"):
        file.write_text(text, encoding="utf-8")
    assert text.splitlines() == file.read_text(encoding="utf-8").splitlines()
