"""Random edits, reverts, partial runs, failures, kills and merges, against a model.

The tests of the generated project log their own inputs whenever they pass. After each step, every
test that `testwake select` skips must be in that log with the inputs that it has now.

`python -m stress.model` runs the long version: 200 kills, and 200 steps of every kind.
"""

import json
import os
import random
import shutil
import subprocess
import sysconfig
import tempfile
import time
from collections import Counter
from itertools import pairwise
from pathlib import Path

TESTS = 6
PROGRAMS = Path(sysconfig.get_path("scripts"))
KILLS = ["killed_run", "killed_import", "killed_merge"]
EVERY_KIND = ["edit", "edit", "revert", "run", "partial_run", "failure", "merge", "gc", *KILLS]

TEST = """
import app.shared, app.part{n}

def test_{n}(log):
    log({n}, app.part{n}.value(), {shared}, {data})
"""
CONFTEST = """
import json, os, pytest

@pytest.fixture
def log():
    def log(*inputs):
        assert "bad" not in inputs
        with open(os.environ["MODEL_LOG"], "a") as file:
            file.write(json.dumps(inputs) + "\\n")
    return log
"""


def graph(name):
    """Large enough that a kill can land within its import."""
    units = [f"{name}/{number}.c" for number in range(3000)]
    edges = [{"from": a, "to": b, "origin": "static"} for a, b in pairwise(units)]
    edges.append({"from": name, "to": units[0], "origin": "static"})
    return {
        "version": 1,
        "units": [{"id": it} for it in units],
        "tests": [{"id": name}],
        "edges": edges,
    }


class Model:
    def __init__(self, home, seed):
        self.home, self.root, self.random = home, home / "project", random.Random(seed)
        self.values = dict.fromkeys([*range(TESTS), "shared", "data"], "0")
        self.past, self.counts, self.seconds = [], Counter(), {}
        self.env = {"PATH": os.environ["PATH"], "MODEL_LOG": str(home / "log")}
        self.write("../log", "")
        self.write("pytest.ini", "[pytest]\npythonpath = .\n")
        self.write("conftest.py", CONFTEST)
        for n in range(TESTS):
            shared = "app.shared.VALUE" if n % 2 else "None"
            data = "open('data.txt').read()" if n % 3 == 0 else "None"
            self.write(f"test_{n}.py", TEST.format(n=n, shared=shared, data=data))
        for name in "ab":
            self.write(f"../graphs/{name}.json", json.dumps(graph(name)))
        self.save()
        self.run()
        self.call("testwake", "import", "a.json", cwd=home / "graphs")
        self.merge()

    def write(self, name, text):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if not path.exists() or path.read_text() != text:
            path.write_text(text)

    def save(self):
        for n in range(TESTS):
            self.write(f"app/part{n}.py", f"def value():\n    return {self.values[n]!r}\n")
        self.write("app/shared.py", f"VALUE = {self.values['shared']!r}\n")
        self.write("data.txt", self.values["data"])

    def inputs(self, n):
        values = self.values
        return [
            n,
            values[n],
            values["shared"] if n % 2 else None,
            None if n % 3 else values["data"],
        ]

    def call(self, program, *arguments, cwd=None, kill=False):
        """A kill comes at a random moment of the time that the same command last took."""
        kind, start = arguments[0], time.monotonic()
        process = subprocess.Popen(
            [PROGRAMS / program, *arguments],
            cwd=cwd or self.root,
            env=self.env,
            text=True,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        try:
            limit = self.seconds[kind] * self.random.uniform(0.2, 1) if kill else None
            output = process.communicate(timeout=limit)[0]
        except subprocess.TimeoutExpired:
            process.kill()
            self.counts["kills"] += 1
            return process.communicate()[0]
        self.seconds[kind] = time.monotonic() - start
        assert process.returncode in ((0, 1) if program == "pytest" else (0,)), output
        assert "testwake: warning" not in output, output
        return output

    def edit(self, value=None):
        self.past.append(dict(self.values))
        self.values[self.random.choice(list(self.values))] = value or str(self.random.randrange(4))
        self.save()

    def failure(self):
        self.edit("bad")
        self.run()

    def revert(self):
        self.values = dict(self.random.choice([*self.past, self.values]))
        self.save()

    def run(self, *arguments, **how):
        self.call("pytest", "--testwake", "-q", "-p", "no:cacheprovider", *arguments, **how)

    def partial_run(self):
        n = self.random.randrange(TESTS)
        self.run(*self.random.choice([["-k", f"test_{n}"], [f"test_{n}.py"], ["-x"]]))

    def killed_run(self):
        self.edit()
        self.run(kill=True)

    def merge(self, kill=False):
        """Another checkout runs a change of its own, which may reach this one later."""
        other, values = self.home / "other", dict(self.values)
        shutil.rmtree(other, ignore_errors=True)
        self.edit()
        shutil.copytree(self.root, other, ignore=shutil.ignore_patterns("__pycache__"))
        self.run(cwd=other)
        self.past.append(self.values)
        self.values = values
        self.save()
        self.call("testwake", "merge", other, kill=kill)

    def killed_merge(self):
        self.merge(kill=True)

    def killed_import(self):
        folder = self.home / "graphs"
        self.call("testwake", "import", f"{self.random.choice('ab')}.json", cwd=folder, kill=True)
        exported = json.loads(self.call("testwake", "export", cwd=folder))
        assert len(exported["edges"]) == 3000
        assert exported["tests"][0]["id"] == exported["units"][0]["id"][0]

    def gc(self):
        self.call("testwake", "gc", "--days", "0")

    def step(self, kinds):
        kind = self.random.choice(kinds)
        getattr(self, kind)()
        reply = json.loads(self.call("testwake", "select", "--json"))
        assert reply["fallbacks"] == [], (kind, reply)
        selected = {test["id"] for test in reply["tests"]}
        passes = [json.loads(line) for line in (self.home / "log").read_text().splitlines()]
        for n in range(TESTS):
            if f"test_{n}.py::test_{n}" not in selected:
                assert self.inputs(n) in passes, (kind, n, reply)
                self.counts["skips"] += 1
        self.counts["steps"] += 1


def main():
    for kinds, count, goal in [(KILLS, "kills", 200), (EVERY_KIND, "steps", 200)]:
        with tempfile.TemporaryDirectory() as home:
            model = Model(Path(home), seed=1)
            while model.counts[count] < goal:
                model.step(kinds)
            print(json.dumps({"goal": count, **model.counts, "wrongly_up_to_date": 0}))


if __name__ == "__main__":
    main()
