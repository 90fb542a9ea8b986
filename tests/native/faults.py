#!/usr/bin/env python3
"""Measure selection on real C projects, and seed a fault into each of their source files.

The full suite is the truth: a test that fails there and was not selected is a miss. The fault
makes every function of the file crash, so it breaks each test that runs any of its code.
"""

import argparse
import hashlib
import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

BUILDS = {"plain": "", "sections": "-ffunction-sections -fdata-sections"}
SOURCES = (
    "deb-src [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] {mirror} bookworm main\n"
)
FUNCTION_START = re.compile(rb"(\)[ \t]*\n\{)")


@dataclass(frozen=True)
class Subject:
    archive: str
    sha256: str
    sources: str
    configure: str
    # The highest mean share that may be selected, without and with sections.
    limits: tuple[float, float]


SUBJECTS = {
    "json-c": Subject(
        "json-c_0.16.orig.tar.gz",
        "3ecaeedffd99a60b1262819f9e60d7d983844073abc74e495cb822b251904185",
        "*.c",
        "cmake -S . -B build -G Ninja -DBUILD_SHARED_LIBS=OFF -DCMAKE_POLICY_VERSION_MINIMUM=3.5",
        (0.58, 0.45),
    ),
    "graphene": Subject(
        "graphene_1.10.8.orig.tar.xz",
        "52e3f69828a2e1895a29d08d8a457ecad7a7a554901596069284fd9cf092fcf9",
        "src/*.c",
        "meson setup build --wrap-mode=nodownload -Dgobject_types=false"
        " -Dintrospection=disabled -Dinstalled_tests=false -Ddefault_library=static",
        (0.37, 0.18),
    ),
}


def debian_mirror() -> str:
    ask = ["apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI)"]
    mirrors = subprocess.check_output(ask, text=True).split()
    found = next((it for it in mirrors if it.endswith("/debian/")), None)
    return found or sys.exit("apt has no Debian mirror; put the releases in --archives yourself")


def fetch(subject: Subject, folder: Path) -> Path:
    """Debian 12's copy of the upstream release. The system's own package lists are left alone."""
    archive = folder / subject.archive
    if not archive.exists():
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory() as state:
            Path(state, "sources.list").write_text(SOURCES.format(mirror=debian_mirror()))
            Path(state, "lists/partial").mkdir(parents=True)
            apt = ["apt-get", "-qq", f"-oDir::Etc::SourceList={state}/sources.list"]
            apt += [f"-oDir::State::Lists={state}/lists", f"-oDir::Cache={state}"]
            apt += [f"-oDir::Etc::SourceParts={state}/lists/partial"]
            package = subject.archive.split("_")[0]
            for words in (["update"], ["source", "--download-only", "--tar-only", package]):
                subprocess.run([*apt, *words], cwd=folder, check=True, stdout=sys.stderr)
    if hashlib.sha256(archive.read_bytes()).hexdigest() != subject.sha256:
        sys.exit(f"{archive} is not the expected release; delete it and try again")
    return archive


class Checkout:
    def __init__(self, root: Path, archive: Path, testwake: Path, flags: str) -> None:
        self.root, self.program = root, str(testwake)
        tools = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        self.env = {**os.environ, "PATH": tools, "CFLAGS": flags, "USE_VALGRIND": "0"}
        self.call("tar", "xf", str(archive), "--strip-components=1")
        self.call("git", "init", "-q")
        self.call("git", "add", "-A")
        self.call("git", "-c", "user.name=dev", "-c", "user.email=dev@localhost", "commit", "-qm.")

    def call(self, *argv: str, check: bool = True) -> str:
        done = subprocess.run(argv, cwd=self.root, env=self.env, capture_output=True, text=True)
        if check and done.returncode:
            sys.exit(f"{' '.join(argv)} failed:\n{done.stdout}{done.stderr}")
        return done.stdout

    def testwake(self, *argv: str) -> Any:
        return json.loads(self.call(self.program, *argv, "--json", check=argv[0] != "run"))

    def forget(self) -> None:
        shutil.rmtree(self.root / ".testwake", ignore_errors=True)
        self.testwake("scan")

    def select(self, *argv: str) -> set[str]:
        return {test["id"] for test in self.testwake("select", *argv)["tests"]}

    def run_all(self) -> tuple[int, set[str]]:
        results = self.testwake("run", "--all", "--no-build")["results"]
        return len(results), {it["id"] for it in results if it["outcome"] == "failed"}


@contextmanager
def fault_in(path: Path) -> Iterator[None]:
    text = path.read_bytes()
    path.write_bytes(FUNCTION_START.sub(rb"\1 if (*(volatile char *)0) __builtin_trap();", text))
    yield
    path.write_bytes(text)


def measure(checkout: Checkout, subject: Subject) -> dict[str, Any]:
    checkout.call(*subject.configure.split())
    checkout.call("ninja", "-C", "build")
    total, broken = checkout.run_all()
    checkout.forget()
    built = json.loads(checkout.call("ninja", "-C", "build", "-t", "compdb"))
    compiled = {(checkout.root / "build" / it["file"]).resolve() for it in built}
    library = sorted(compiled.intersection(checkout.root.glob(subject.sources)))
    everything = sorted(it for it in compiled if it.suffix == ".c" and "build" not in it.parts[-3:])
    listed = {path: checkout.select("--files", str(path)) for path in everything}
    unbuilt = {}
    for path in everything:
        with fault_in(path):
            unbuilt[path] = checkout.select("--base", "HEAD")
    shares: dict[str, list[float]] = {"files": [], "stale": [], "base": [], "failed": []}
    missed, failures = [], 0
    for path in everything:
        with fault_in(path):
            checkout.call("ninja", "-C", "build")
            checkout.forget()
            stale, base = unbuilt[path], checkout.select("--base", "HEAD")
            failed = checkout.run_all()[1] - broken
        failures += len(failed)
        missed += [f"{path.name}: {it}" for it in sorted(failed - (listed[path] & stale & base))]
        if path in library:
            for name, tests in zip(shares, (listed[path], stale, base, failed), strict=True):
                shares[name].append(len(tests) / total)
    return {
        "tests": total,
        "broken_before": len(broken),
        "library_files": len(library),
        "faults": len(everything),
        "failures": failures,
        "missed": missed,
        "share": {name: round(statistics.mean(values), 4) for name, values in shares.items()},
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("projects", nargs="+", choices=SUBJECTS)
    parser.add_argument("--testwake", type=Path, required=True, help="the program")
    parser.add_argument("--archives", type=Path, required=True, help="where releases are kept")
    parser.add_argument("--only", choices=BUILDS, help="one way to build, instead of both")
    options, status = parser.parse_args(), 0
    for name in options.projects:
        subject = SUBJECTS[name]
        archive = fetch(subject, options.archives.resolve())
        for (build, flags), limit in zip(BUILDS.items(), subject.limits, strict=True):
            if options.only not in (None, build):
                continue
            with tempfile.TemporaryDirectory() as folder:
                root, program = Path(folder).resolve(), options.testwake.resolve()
                found = measure(Checkout(root, archive, program, flags), subject)
            print(json.dumps({"project": name, "build": build, **found}), flush=True)
            # The limits are whole percentages.
            worst = round(max(found["share"].values()), 2)
            status |= bool(found["missed"]) or not found["failures"] or worst > limit
    return status


if __name__ == "__main__":
    sys.exit(main())
