"""A real Meson project whose tests pass, fail, skip and flake on cue."""

import json
import os
import shutil
import subprocess
import sysconfig
from dataclasses import dataclass
from pathlib import Path

import pytest

import isolation

CANARY = "canary-7f3a9c"
HOSTILE = "<img src=x onerror=alert(1)> | *a* [b](c) `d`"

# Each run of a test takes the next word from its file of cues, which is outside the project.
CUE = """\
#!/bin/sh
echo "output of $1"
cues="$(dirname "$0")/../../cues/$1"
read -r cue rest < "$cues" 2> /dev/null && echo "$rest" > "$cues"
case "${cue:-pass}" in
    fail) exit 1 ;;
    skip) exit 77 ;;
    crash) kill -SEGV $$ ;;
    hang) sleep 60 ;;
esac
"""

BUILD = f"""\
project('demo')
cue = find_program('tests/cue.sh')
foreach name : ['corpus', 'structure', 'parse', 'print', 'net']
  test(name, cue, args: name)
endforeach
test('{HOSTILE}', cue, args: 'hostile')
"""

MANIFEST = {
    "version": 1,
    "runner": {"kind": "meson", "build_dir": "build"},
    "unconditional": [
        {"test": "demo:corpus", "rationale": "Guards the corpus."},
        {"test": "demo:structure", "rationale": "Guards the architecture."},
    ],
    "rules": [
        {
            "id": "parser",
            "globs": ["src/parser/**"],
            "tests": ["demo:parse"],
            "rationale": "Syntax.",
        },
        {
            "id": "printer",
            "globs": ["src/print/**"],
            "tests": ["demo:print"],
            "rationale": "Output.",
        },
    ],
    "fallback_globs": ["src/**", "tools/**", "tests/**", "meson.build"],
}


@dataclass
class Gate:
    """One finished run of the gate."""

    status: int
    output: str
    folder: Path

    def json(self, name):
        return json.loads(self.text(name))

    def text(self, name):
        return (self.folder / name).read_text(encoding="utf-8")

    @property
    def selection(self):
        return self.json("test-selection.json")

    @property
    def classes(self):
        tests = self.json("flaky-test-evidence.json")["tests"]
        return {test["id"].removeprefix("demo:"): test["classification"] for test in tests}

    @property
    def steps(self):
        return {step["id"]: step["status"] for step in self.json("policy-summary.json")["checks"]}


@dataclass
class Project:
    root: Path

    ALL = frozenset({"corpus", "structure", "parse", "print", "net", HOSTILE})
    UNCONDITIONAL = frozenset({"corpus", "structure"})
    CANARY = CANARY
    HOSTILE = HOSTILE

    def write(self, name, text):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")

    def configure(self, **keys):
        """Commits a manifest with these keys on the base branch."""
        self.write("impacted_tests.json", json.dumps(MANIFEST | keys, indent=2))
        self.commit()

    def cue(self, **cues):
        for test, words in cues.items():
            self.write(f"../cues/{test}", words + "\n")

    def run(self, *command, status=0, **variables):
        env = isolation.environment(sysconfig.get_path("scripts"))
        env.pop("CI", None)
        env |= {"HOME": str(self.root.parent), "SECRET_TOKEN": CANARY, **variables}
        done = subprocess.run(command, cwd=self.root, env=env, capture_output=True, text=True)
        assert status is None or done.returncode == status, done.stdout + done.stderr
        return done

    def git(self, *arguments):
        return self.run(
            "git", "-c", "user.name=dev", "-c", "user.email=dev@example.com", *arguments
        )

    def commit(self):
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", "change")

    def gate(self, arguments="--base main", *, status=0, **variables):
        done = self.run("testwake", "gate", *arguments.split(), status=status, **variables)
        return Gate(done.returncode, done.stdout + done.stderr, self.root / "quality-report")


@pytest.fixture
def empty(tmp_path):
    project = Project(tmp_path / "project")
    project.root.mkdir()
    project.git("init", "-q", "-b", "main")
    return project


@pytest.fixture
def project(empty):
    empty.write("meson.build", BUILD)
    empty.write("tests/cue.sh", CUE)
    (empty.root / "tests/cue.sh").chmod(0o755)
    for name in ["src/parser/a.c", "src/print/a.c", "src/net/a.c", "tools/a.py", "docs/a.txt"]:
        empty.write(name, "one\n")
    empty.configure()
    empty.run("meson", "setup", "build", "--wrap-mode=nodownload")
    return empty


@pytest.fixture
def need():
    """Finds a program. A machine may lack one, but CI may leave nothing out."""

    def find(*names):
        found = next(filter(None, map(shutil.which, names)), None)
        if not found and os.environ.get("CI") == "true":
            pytest.fail(f"{names[0]} is not installed")
        return found or pytest.skip(f"{names[0]} is not installed")

    return find
