"""A small project, and the means to run the installed pytest and `testwake` in it."""

import json
import os
import re
import shutil
import subprocess
import sysconfig
import textwrap
from dataclasses import dataclass, field
from pathlib import Path

import pytest

FILES = {
    "pytest.ini": """
        [pytest]
        pythonpath = .
        markers = slow
    """,
    "shop.py": """
        def add(a, b):
            return a + b

        def sign(n):
            if n < 0:
                return -1
            return 1

        def shout(text):
            return text.upper()
    """,
    "tests/test_math.py": """
        import pytest
        from shop import add, sign

        print("importing test_math")

        def test_add():
            assert add(2, 3) == 5

        @pytest.mark.slow
        def test_add_many():
            assert add(add(1, 2), 3) == 6

        def test_sign():
            assert sign(4) == 1
    """,
    "tests/test_text.py": """
        from shop import shout

        print("importing test_text")

        def test_shout():
            assert shout("a") == "A"
    """,
}


@dataclass
class Outcome:
    status: int
    stdout: str
    stderr: str

    def __repr__(self):
        return f"exit {self.status}\n{self.stdout}{self.stderr}"

    def __contains__(self, text):
        return text in self.stdout + self.stderr

    def _names(self, words):
        return re.findall(rf"^(?:{words}) [^:\n]+::(.+?)(?: - .*)?$", self.stdout, re.MULTILINE)

    @property
    def passed(self):
        """The names of the tests that passed, in the order in which they ran."""
        return self._names("PASSED")

    @property
    def imported(self):
        """The test files that were imported, in a run with `-s`."""
        return set(re.findall(r"^importing (\w+)", self.stdout, re.MULTILINE))

    def expect(self, passed="", failed="", *, status=None, warns=False):
        """Holds a pytest run to exactly these tests, each a list or a string of names."""
        passed, failed = (it.split() if isinstance(it, str) else it for it in (passed, failed))
        assert set(self.passed) == set(passed), self.stdout + self.stderr
        assert set(self._names("FAILED|ERROR")) == set(failed), self.stdout + self.stderr
        assert self.status == (bool(failed) if status is None else status), self
        assert ("testwake: warning" in self) == warns, self
        return self


@dataclass
class Project:
    root: Path
    programs: Path = Path(sysconfig.get_path("scripts"))
    env: dict = field(default_factory=dict)

    ALL = "test_add test_add_many test_sign test_shout"

    def write(self, name, text):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text).lstrip("\n"), encoding="utf-8")

    def append(self, name, text):
        with (self.root / name).open("a", encoding="utf-8") as file:
            file.write(textwrap.dedent(text) + "\n")

    def edit(self, name, old, new):
        text = (self.root / name).read_text(encoding="utf-8")
        assert old in text
        (self.root / name).write_text(text.replace(old, new), encoding="utf-8")

    def touch_add(self):
        """Changes `add`, and breaks nothing."""
        self.edit("shop.py", "a + b", "0 + a + b")

    def break_add(self):
        self.edit("shop.py", "a + b", "10 + a + b")

    def copy(self, root):
        return Project(shutil.copytree(self.root, root))

    def run(self, *command, cwd=".", stdin="", **variables):
        private = ("PYTEST_", "COV", "GIT_", "TESTWAKE_", "PYTHON", "FORCE_COLOR", "PY_COLORS")
        env = {name: value for name, value in os.environ.items() if not name.startswith(private)}
        env |= {"PATH": f"{self.programs}{os.pathsep}{env['PATH']}", "PYTHONUTF8": "1"}
        done = subprocess.run(
            command,
            cwd=self.root / cwd,
            env=env | self.env | variables,
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            check=False,
        )
        return Outcome(done.returncode, done.stdout, done.stderr)

    def pytest(self, *arguments, **how):
        return self.run("pytest", "-q", "-rpfE", *arguments, **how)

    def wake(self, *arguments, **how):
        return self.pytest("--testwake", *arguments, **how)

    def testwake(self, *arguments, **how):
        outcome = self.run("testwake", *arguments, **how)
        assert outcome.status == 0, outcome
        return outcome

    def json(self, *arguments, **how):
        return json.loads(self.testwake(*arguments, "--json", **how).stdout)

    def select(self, *arguments, **how):
        """The ids that `testwake select` pipes."""
        return self.testwake("select", *arguments, **how).stdout.splitlines()

    def git(self, *arguments):
        identity = ("-c", "user.name=Ada", "-c", "user.email=ada@example.com")
        outcome = self.run("git", *identity, *arguments, GIT_CONFIG_GLOBAL=os.devnull)
        assert outcome.status == 0, outcome

    def commit_and_branch(self):
        """Commits the project as `main`, and leaves it on another branch."""
        self.write(".gitignore", "__pycache__/\n")
        self.git("init", "--initial-branch=main")
        self.git("add", ".")
        self.git("commit", "-m", "Start")
        self.git("switch", "-c", "work")


def create(root):
    project = Project(root)
    for name, text in FILES.items():
        project.write(name, text)
    return project


@pytest.fixture
def project(tmp_path):
    """The project, with nothing recorded."""
    return create(tmp_path / "project")


@pytest.fixture(scope="session")
def recorded_once(tmp_path_factory):
    project = create(tmp_path_factory.mktemp("recorded") / "project")
    project.wake().expect(project.ALL)
    return project


@pytest.fixture
def recorded(recorded_once, tmp_path):
    """The project, with a pass recorded for every test."""
    return recorded_once.copy(tmp_path / "project")
