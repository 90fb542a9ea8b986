"""Watches what a process uses: code, files, variables, packages and other processes.

This also runs in child processes, whose tests may check what is in `sys.modules`, so it imports
only what every interpreter has loaded at start-up. What it observes is reported as plain tuples,
and the core decides which units they stand for.
"""
