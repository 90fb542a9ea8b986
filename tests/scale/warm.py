"""warm.py ROOT UNIT ROUNDS: prints the median seconds of an unsaved selection, and its size."""

import statistics
import sys
import time

import testwake

workspace, seconds = testwake.Workspace(sys.argv[1]), []
for _ in range(int(sys.argv[3])):
    start = time.perf_counter()
    count = len(workspace.select(files=[sys.argv[2]], save=False).tests)
    seconds.append(time.perf_counter() - start)
print(statistics.median(seconds), count)
