"""A small project under each Node runner, with the packed package installed."""

import json
import os
import re
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest

from python.conftest import Project as PythonProject

HERE = Path(__file__).resolve().parent
REPOSITORY = HERE.parents[1]
BUILT = REPOSITORY / os.environ.get("CARGO_TARGET_DIR", "target") / "debug" / "testwake"
NATIVE = os.environ.get("TESTWAKE", BUILT)

FILES = {
    "package.json": '{ "name": "shop", "private": true }\n',
    ".gitignore": "node_modules/\n",
    "shop.cjs": """
        exports.add = (a, b) => a + b;
        exports.sign = (n) => (n < 0 ? -1 : 1);
        exports.shout = (text) => text.toUpperCase();
    """,
}
TESTS = {
    "math": """
        test("adds", () => assert.equal(shop.add(2, 3), 5));
        test("signs", () => assert.equal(shop.sign(4), 1));
    """,
    "text": 'test("shouts", () => assert.equal(shop.shout("a"), "A"));',
}


def under(*usual, further=()):
    """Runs a test under the `usual` runners always, and under the others on request."""
    more = [pytest.param(name, marks=pytest.mark.further) for name in further]
    return pytest.mark.parametrize("runner", [*usual, *more])


def outcomes(reply):
    assert reply.stdout, reply
    return {it["id"]: it["outcome"] for it in json.loads(reply.stdout)["results"]}


def modules_of(runner):
    folders = {"vitest5": "vitest5", "vitest3": "older", "jest29": "older"}
    return HERE / folders.get(runner, "tools") / "node_modules"


def kind_of(runner):
    return runner.rstrip("0123456789")


def path_for(runner):
    """The PATH that has a Node which the runner supports."""
    if runner != "vitest5":
        return os.environ["PATH"]
    path = os.pathsep.join(filter(None, [os.environ.get("NEWER_NODE"), os.environ["PATH"]]))
    version = subprocess.check_output([shutil.which("node", path=path), "--version"], text=True)
    if tuple(map(int, re.findall(r"\d+", version))) < (22, 12):
        leave_out = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        leave_out("Vitest 5 needs Node 22.12 or later; install that, or micromamba")
    return path


@dataclass
class Project(PythonProject):
    runner: str = "jest"

    @property
    def kind(self):
        return kind_of(self.runner)

    @property
    def command(self):
        words = {"jest": "jest", "vitest": "vitest run", "node": "testwake run --runner node --"}
        return words[self.kind].split()

    def configure(self, settings="", options=""):
        """`settings` are JavaScript properties: of Jest's configuration, or of Vitest's `test`."""
        if self.kind == "jest":
            wrap = 'require("testwake/jest").withTestwake'
            self.write("jest.config.js", f"module.exports = {wrap}({{{settings}}}, {{{options}}});")
        elif self.kind == "vitest":
            self.write(
                "vitest.config.mjs",
                'import { testwake } from "testwake/vitest";\n'
                f"export default {{ plugins: [testwake({{{options}}})],"
                f" test: {{ globals: true, {settings} }} }};",
            )

    def add_test(self, name, body):
        """Writes test/NAME.test.js, which notes that it ran in a file outside the project."""
        log = self.root.parent / "ran"
        self.write(
            f"test/{name}.test.js",
            ('const { test } = require("node:test");\n' if self.kind == "node" else "")
            + 'const assert = require("node:assert");\nconst shop = require("../shop.cjs");\n'
            + f'require("node:fs").appendFileSync("{log}", "{name} ");\n{body}\n',
        )

    def ran(self):
        """The test files that have run since the last call, in order."""
        log = self.root.parent / "ran"
        names = log.read_text().split() if log.exists() else []
        log.unlink(missing_ok=True)
        return names

    def wake(self, *arguments, runs, status=0, warns=False, **how):
        """Runs the runner, and holds it to exactly the files that `runs` names."""
        self.ran()
        outcome = self.run(*self.command, *arguments, **how)
        assert (sorted(self.ran()), outcome.status) == (sorted(runs.split()), status), outcome
        assert ("testwake: warning" in outcome) == warns, outcome
        return outcome

    def due(self, *arguments):
        """The names of the files that `testwake select` lists."""
        return " ".join(Path(it).name.split(".")[0] for it in self.select(*arguments))

    def touch_add(self):
        self.edit("shop.cjs", "a + b", "0 + a + b")

    def break_add(self):
        self.edit("shop.cjs", "a + b", "10 + a + b")


def place(scratch, runner):
    """An empty project that finds the runner and testwake in the folder above it."""
    (scratch / "node_modules").symlink_to(modules_of(runner))
    env = {"PATH": f"{modules_of(runner) / '.bin'}{os.pathsep}{path_for(runner)}"}
    return Project(scratch / "project", env=env | {"CI": "", "NO_COLOR": "1"}, runner=runner)


@pytest.fixture
def project(tmp_path, runner):
    """The project, with nothing recorded."""
    project = place(tmp_path, runner)
    for name, text in FILES.items():
        project.write(name, text)
    for name, body in TESTS.items():
        project.add_test(name, body)
    # These files are CommonJS, and Babel would take most of Jest's time.
    project.configure("transform: {}" if runner == "jest" else "")
    return project


@pytest.fixture
def unseen():
    """A temporary folder apart from the project's, so that no trace holds what is in it."""
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


@pytest.fixture
def recorded(project):
    """The project, with a pass recorded for every file."""
    project.wake(runs="math text")
    return project
