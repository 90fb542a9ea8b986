"""What watching adds to a run: watching.py FOLDER PLAIN_COMMAND RECORDING_COMMAND [ROUNDS]

The commands are for `sh`, and each must run all the tests of the project in FOLDER. It prints
median CPU seconds, and exits 1 if watching adds more than the limit's share of the plain run.
"""

import ctypes
import json
import os
import statistics
import subprocess
import sys

LIMIT = 0.15
PR_SET_CHILD_SUBREAPER = 36


def cpu(command, folder, watch):
    """The time of the command and of every process below it, the detached watcher included."""
    environment = os.environ | {"TESTWAKE_WATCH": watch}
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    subprocess.Popen(command, shell=True, cwd=folder, env=environment, **quiet)
    seconds = 0.0
    while True:
        try:
            usage = os.wait4(-1, 0)[2]
        except ChildProcessError:
            return seconds
        seconds += usage.ru_utime + usage.ru_stime


def main(folder, plain, recording, rounds="7"):
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    runs = {"plain": (plain, "0"), "unwatched": (recording, "0"), "watched": (recording, "1")}
    # The runs take turns, so that the machine's load falls on all. The first turn warms the caches.
    turns = [
        {name: cpu(command, folder, watch) for name, (command, watch) in runs.items()}
        for _ in range(int(rounds) + 1)
    ][1:]
    figures = {name: statistics.median(turn[name] for turn in turns) for name in runs}
    added = statistics.median((it["watched"] - it["unwatched"]) / it["plain"] for it in turns)
    print(json.dumps({name: round(it, 3) for name, it in (figures | {"added": added}).items()}))
    return added > LIMIT


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
