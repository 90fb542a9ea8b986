"""Runs the installed programs in a temporary project."""

import json
import os
import subprocess
import sysconfig

import pytest


class Project:
    def __init__(self, root):
        self.root = root
        self.env = {"PATH": os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])}

    def write(self, name, content):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())

    def run(self, *command, status=0):
        done = subprocess.run(command, cwd=self.root, env=self.env, capture_output=True, text=True)
        assert status is None or done.returncode == status, done.stdout + done.stderr
        return done

    def json(self, *arguments):
        return json.loads(self.run("testwake", arguments[0], "--json", *arguments[1:]).stdout)

    def select(self, *arguments):
        return self.run("testwake", "select", *arguments).stdout.splitlines()

    def load(self, units, tests, edges):
        graph = {
            "version": 1,
            "units": [{"id": it} for it in units],
            "tests": [{"id": it} for it in tests],
            "edges": [{"from": a, "to": b, "origin": "static"} for a, b in edges],
        }
        self.write("../graph.json", json.dumps(graph))
        self.run("testwake", "import", "../graph.json")


@pytest.fixture
def project(tmp_path):
    (tmp_path / "project").mkdir()
    return Project(tmp_path / "project")
