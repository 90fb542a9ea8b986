"""A git repository to build a history in, and to replay as a user would."""

import json
import os
import subprocess
import sysconfig
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest

import isolation

PROGRAM = os.environ.get("TESTWAKE", "testwake")


@dataclass
class Repository:
    root: Path
    #: The replay's temporary folder.
    temporary: Path

    def environment(self, **variables: str) -> dict[str, str]:
        usual = isolation.environment(sysconfig.get_path("scripts"))
        return usual | {"TMPDIR": str(self.temporary), **variables}

    def run(
        self, *command: str, status: int = 0, **variables: str
    ) -> subprocess.CompletedProcess[str]:
        env = self.environment(**variables)
        done = subprocess.run(command, cwd=self.root, env=env, capture_output=True, text=True)
        assert done.returncode == status, done.stdout + done.stderr
        return done

    def git(self, *arguments: str) -> str:
        settings = ["user.name=dev", "user.email=dev@example.com", "protocol.file.allow=always"]
        options = [word for setting in settings for word in ("-c", setting)]
        return self.run("git", *options, *arguments).stdout.strip()

    def write(self, files: dict[str, Any]) -> None:
        """Content that is not text is written as JSON."""
        for name, content in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(content if isinstance(content, str) else json.dumps(content))

    def commit(self, files: dict[str, Any], subject: str = "change") -> str:
        self.write(files)
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", subject)
        return self.git("rev-parse", "HEAD")

    def another(self, name: str) -> "Repository":
        """A new one beside this."""
        other = Repository(self.root.with_name(name), self.temporary)
        other.root.mkdir()
        other.git("init", "-q", "-b", "main")
        return other

    def state(self) -> dict[Path, tuple[int, int]]:
        """Whatever a write would change, in the tree, the repository and the store."""
        paths = [self.root, *self.root.rglob("*")]
        return {path: (path.lstat().st_ctime_ns, path.lstat().st_size) for path in paths}

    def testwake(
        self, *arguments: str, status: int = 0, **variables: str
    ) -> subprocess.CompletedProcess[str]:
        """Every replay must leave the checkout as it is, and nothing but its page behind."""
        before = self.state()
        done = self.run(PROGRAM, "replay", *arguments, status=status, **variables)
        assert self.state() == before
        assert [path for path in self.temporary.iterdir() if path.suffix != ".html"] == []
        return done

    def replay(self, *arguments: str, **variables: str) -> dict[str, Any]:
        reply: dict[str, Any] = json.loads(self.testwake("--json", *arguments, **variables).stdout)
        return reply

    def refusal(self, *arguments: str, status: int = 1, **variables: str) -> str:
        return self.testwake(*arguments, status=status, **variables).stderr

    def start(self, *arguments: str) -> "subprocess.Popen[bytes]":
        # A job that a shell starts in the background ignores SIGINT, and so would its children.
        argv = ["env", "--default-signal=INT", PROGRAM, "replay", *arguments]
        return subprocess.Popen(argv, cwd=self.root, env=self.environment())


@pytest.fixture
def repository(tmp_path: Path) -> Repository:
    (tmp_path / "tmp").mkdir()
    return Repository(tmp_path / "none", tmp_path / "tmp").another("project")


RUN_SCRIPTS = """\
junit=$1; shift; status=0
echo '<testsuite>' > "$junit"
for test; do
    failure=; sh "t/$test" || { failure='<failure/>'; status=1; }
    echo "<testcase name='$test'>$failure</testcase>" >> "$junit"
done
echo '</testsuite>' >> "$junit"
exit $status
"""


@pytest.fixture
def scripts(repository: Repository) -> Repository:
    """A `command` suite of the scripts in t/, which has yet to be committed."""
    runner = {"kind": "command", "list": ["ls", "t"], "run": ["sh", "run.sh", "{junit}", "{tests}"]}
    manifest = {"version": 1, "runner": runner, "ignore_globs": ["notes/**"]}
    repository.write({"run.sh": RUN_SCRIPTS, "impacted_tests.json": manifest, "t/pass": "true"})
    return repository
