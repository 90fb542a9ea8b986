"""A copy of examples/bazel for each version of Bazel, with one server that its tests share."""

import json
import os
import shlex
import shutil
import subprocess
import textwrap
from contextlib import contextmanager
from pathlib import Path

import pytest

import isolation

from . import offline, packages

REPOSITORY = Path(__file__).parents[2]
TARGET = Path(os.environ.get("TESTWAKE_TARGET", REPOSITORY / "target"))
GIT = ["git", "-c", "user.name=test", "-c", "user.email=test@localhost"]


def write(file, text):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(textwrap.dedent(text), encoding="utf-8")
    if text.lstrip().startswith("#!"):
        file.chmod(0o755)


class Workspace:
    def __init__(self, top, version, stubs):
        self.top, self.root = top, top / "examples/bazel"
        for folder in ["examples/bazel", "bindings/bazel"]:
            left_out = shutil.ignore_patterns("bazel-*", ".testwake", "*.lock", "user.bazelrc")
            shutil.copytree(REPOSITORY / folder, top / folder, ignore=left_out)
        options, files = stubs(top / "examples/stubs")
        # The sandbox has a /tmp of its own, which would hide a Bazel that is installed there.
        options.append("--sandbox_add_mount_pair=/tmp")
        self.write({"user.bazelrc": "".join(f"common {it}\n" for it in options)})
        self.write({f"../stubs/{path}": text for path, text in files.items()})
        # Without a .gitignore for them, the links must be known as outputs.
        self.write({".gitignore": "/user.bazelrc\n"})

        for folder in ["bin", "lib", "include", "tmp"]:
            (top / folder).mkdir()
        shutil.copy(TARGET / "debug/testwake", top / "bin")
        shutil.copy(TARGET / "debug/libtestwake.a", top / "lib")
        shutil.copy(REPOSITORY / "include/testwake.h", top / "include")
        prefix = TARGET / "bazel" / version
        self.startup = [
            f"{prefix}/bin/bazel-real",
            # conda-forge's helper programs run only from here.
            f"--output_user_root={prefix}/share/bazel",
            f"--output_base={top}/output",
            f"--server_javabase={prefix}/lib/jvm",
            "--host_jvm_args=-XX:TieredStopAtLevel=1",
            "--host_jvm_args=-XX:+UseSerialGC",
            "--max_idle_secs=300",
            "--nohome_rc",
            "--nosystem_rc",
        ]
        write(
            top / "bin/bazel",
            f'#!/bin/sh\necho "$*" >> {top}/calls\nexec {shlex.join(self.startup)} "$@"',
        )
        self.environment = isolation.environment(top / "bin") | {"TMPDIR": str(top / "tmp")}

    def write(self, files):
        """Writes each text, deletes each None, and replaces the first of a pair by the second."""
        for path, text in files.items():
            file = Path(os.path.normpath(self.root / path))
            if text is None:
                file.unlink()
            elif isinstance(text, tuple):
                before = file.read_text()
                assert text[0] in before
                file.write_text(before.replace(*text, 1))
            else:
                write(file, text)

    def start(self, *command, code=0, **variables):
        environment = self.environment | variables
        done = subprocess.run(
            command, cwd=self.root, env=environment, capture_output=True, text=True, timeout=600
        )
        assert code is None or done.returncode == code, done.stdout[-4000:] + done.stderr[-4000:]
        return done

    def git(self, *arguments):
        return self.start(*GIT, *arguments).stdout

    def commit(self):
        self.git("add", "--all", "--", ".", ":!bazel-*")
        self.git("commit", "--quiet", "--message", "A change")

    def select(self, *flags, **variables):
        reply = json.loads(self.start("testwake", "select", "--json", *flags, **variables).stdout)
        reply["tests"] = {test["id"] for test in reply["tests"]}
        reply["said"] = "\n".join(fallback["message"] for fallback in reply["fallbacks"])
        return reply

    def select_without_history(self, *flags):
        """From a store that has scanned `main`, and knows no result."""
        self.restore("scanned")
        return self.select(*flags)

    def restore(self, store):
        shutil.rmtree(self.root / ".testwake", ignore_errors=True)
        shutil.copytree(self.top / store, self.root / ".testwake")

    def forget(self):
        """Leaves a store with no history, as on a fresh CI machine."""
        shutil.rmtree(self.root / ".testwake")
        self.start("testwake", "scan", "--runner", "bazel")

    @contextmanager
    def calls(self):
        """Yields a list that afterwards holds the arguments of each call of Bazel."""
        (self.top / "calls").write_text("")
        calls = []
        yield calls
        calls.extend((self.top / "calls").read_text().splitlines())


@contextmanager
def served(workspace):
    workspace.git("init", "--quiet", "--initial-branch", "main")
    workspace.commit()
    workspace.git("tag", "start")
    try:
        yield workspace
    finally:
        workspace.start("bazel", "clean", "--expunge")


@pytest.fixture(scope="session")
def passed_workspace(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("bazel7"), "7.7.1", offline.bazel_7)
    text = (workspace.root / "WORKSPACE").read_text() + packages.WORKSPACE
    workspace.write(packages.FILES | {"WORKSPACE": text})
    for path, target in packages.LINKS.items():
        (workspace.root / path).symlink_to(target)
    with served(workspace):
        for command, store in [("scan", "scanned"), ("run", "passed")]:
            workspace.start("testwake", command)
            shutil.copytree(workspace.root / ".testwake", workspace.top / store)
        yield workspace


@pytest.fixture
def workspace(passed_workspace):
    """Bazel 7 on the example and more packages, where every test has passed on `main`."""
    workspace = passed_workspace
    workspace.git("checkout", "--quiet", "--force", "-B", "main", "start")
    workspace.git("clean", "--quiet", "-d", "--force", "--exclude", "bazel-*")
    workspace.restore("passed")
    return workspace


@pytest.fixture(scope="module")
def bazel_9(tmp_path_factory):
    with served(Workspace(tmp_path_factory.mktemp("bazel9"), "9.0.0", offline.bazel_9)) as it:
        yield it
