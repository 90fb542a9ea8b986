"""A small C project in a git repository, built by one end of one build system."""

import json
import os
import platform
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import pytest

import isolation

REPOSITORY = Path(__file__).resolve().parents[2]
TARGET = REPOSITORY / os.environ.get("CARGO_TARGET_DIR", "target")
TESTWAKE = Path(os.environ.get("TESTWAKE", TARGET / "debug/testwake"))
TOOLS = {"new": Path(sys.prefix) / "bin", "old": Path(sys.prefix) / "native-old/bin"}
GENERATORS = {"ninja": "Ninja", "make": "Unix Makefiles"}


def need(*tools):
    """Each is a program's name or a file's path."""
    for tool in tools:
        if shutil.which(tool) or Path(tool).is_file():
            continue
        if os.environ.get("CI") == "true":
            pytest.fail(f"{tool} is not installed, and CI may leave nothing out")
        pytest.skip(f"left out, because {tool} is not installed")


traceable = pytest.mark.skipif(
    (sys.platform, platform.machine()) != ("linux", "x86_64"), reason="tracing needs x86-64 Linux"
)


@dataclass
class Target:
    """`kind` is static, shared, module, program, or test for a program with a test of its name."""

    kind: str
    sources: str
    links: str = ""
    whole: str = ""
    flags: list = field(default_factory=list)


def cmake_text(targets):
    lines = []
    for name, it in targets.items():
        if it.kind in ("program", "test"):
            lines.append(f"add_executable({name} {it.sources})")
        else:
            lines.append(f"add_library({name} {it.kind.upper()} {it.sources})")
        whole = it.whole and f"-Wl,--whole-archive {it.whole} -Wl,--no-whole-archive"
        lines.append(f"target_link_libraries({name} PRIVATE {it.links} {whole})")
        lines.append(f"target_compile_options({name} PRIVATE {' '.join(it.flags)})")
        if it.kind == "test":
            lines.append(f"add_test(NAME {name} COMMAND {name})")
    return "\n".join(lines) + "\n"


def meson_text(targets):
    functions = {"static": "static_library", "shared": "shared_library", "module": "shared_module"}
    lines = []
    for name, it in targets.items():
        sources = [word if "/" in word else None for word in it.sources.split()]
        sources = ", ".join(repr(word) if word else "generated" for word in sources)
        lines.append(
            f"{name} = {functions.get(it.kind, 'executable')}('{name}', {sources}, "
            f"link_with: [{', '.join(it.links.split())}], link_whole: [{it.whole}], "
            f"c_args: {it.flags})"
        )
        if it.kind == "test":
            lines.append(f"test('{name}', {name})")
    return "\n".join(lines) + "\n"


class Project:
    """`flavour` is a generator (ninja, make or meson), a dash, and old or new."""

    def __init__(self, root, flavour, files):
        self.root = root
        self.generator, self.age = flavour.split("-")
        self.is_meson = self.generator == "meson"
        self.build_file = "meson.build" if self.is_meson else "CMakeLists.txt"
        assert (TOOLS[self.age] / "cmake").exists(), "run these tests with `make test-native`"
        self.env = isolation.environment(TESTWAKE.parent, TOOLS[self.age])
        other = "CMakeLists.txt" if self.is_meson else "meson.build"
        self.write({name: text for name, text in files.items() if name != other})
        self.call("git", "init", "-q")
        self.commit()

    def write(self, files):
        """Takes a text, a pair of texts to replace one with the other, or None to delete."""
        for name, text in files.items():
            path = self.root / name
            if text is None:
                path.unlink()
                continue
            if isinstance(text, tuple):
                assert text[0] in path.read_text()
                text = path.read_text().replace(*text)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
            path.chmod(0o755 if text.startswith("#!") else 0o644)

    def commit(self):
        self.call("git", "add", "-A", "--", ".", ":!build")
        self.call("git", "-c", "user.name=dev", "-c", "user.email=dev@localhost", "commit", "-qm.")

    def call(self, *argv, check=True):
        done = subprocess.run(argv, cwd=self.root, env=self.env, capture_output=True, text=True)
        assert not (check and done.returncode), done.stdout + done.stderr
        return done

    def configure(self, *options):
        if self.is_meson:
            self.call("meson", "setup", "build", "--wrap-mode=nodownload", *options)
        else:
            self.call("cmake", "-S.", "-Bbuild", "-G", GENERATORS[self.generator], *options)
        return self

    def build(self):
        self.call(*(["make", "-j2"] if self.generator == "make" else ["ninja"]), "-C", "build")
        return self

    def failures(self):
        """The tests that fail under plain CTest."""
        output = self.call("ctest", "--test-dir", "build", check=False).stdout
        listed = output.partition("The following tests FAILED:")[2]
        return set(re.findall(r"\d+ - (.+) \(", listed))

    def testwake(self, *argv, check=True):
        return self.call(str(TESTWAKE), *argv, check=check)

    def chain(self, test, *argv):
        """The units and origins that lead from a test to a change."""
        reply = json.loads(self.testwake("explain", test, "--json", *argv).stdout)
        return [(edge["to"], edge["origin"]) for edge in reply["chain"]]

    def forget(self):
        """Leaves testwake with no history."""
        shutil.rmtree(self.root / ".testwake", ignore_errors=True)
        return json.loads(self.testwake("scan", "--json").stdout)

    def select(self, *argv):
        return Selection(json.loads(self.testwake("select", "--json", *argv).stdout))

    def run(self, *argv):
        done = self.testwake("run", "--json", *argv, check=False)
        assert done.stdout, done.stderr
        return Run(done)

    @contextmanager
    def edited(self, files):
        """Afterwards the files are as before, and the build tree is stale."""
        paths = {name: self.root / name for name in files}
        before = {name: it.read_text() if it.exists() else None for name, it in paths.items()}
        self.write(files)
        try:
            yield
        finally:
            self.write(before)


def short(test):
    return test.removeprefix("p:")


class Selection:
    def __init__(self, reply):
        self.verdict = reply["verdict"]
        self.tests = {short(test["id"]) for test in reply["tests"]}
        self.is_everything = len(self.tests) == reply["stats"]["tests_known"]
        self.said = "\n".join(fallback["message"] for fallback in reply["fallbacks"])


class Run:
    def __init__(self, done):
        self.report, self.console = json.loads(done.stdout), done.stderr
        self.selection = self.report["selection"] and Selection(self.report["selection"])
        self.results = sorted((short(it["id"]), it["outcome"]) for it in self.report["results"])
        self.failed = {test for test, outcome in self.results if outcome == "failed"}
