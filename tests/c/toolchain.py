"""Compiles and runs programs against an installed testwake."""

import os
import shutil
import subprocess
import sysconfig
from pathlib import Path

import pytest

import isolation

HERE = Path(__file__).resolve().parent
REPOSITORY = HERE.parent.parent

STRICT = ["-pedantic-errors", "-Wall", "-Wextra", "-Wshadow", "-Werror"]
C99 = [isolation.compiler("cc"), "-std=c99", *STRICT]
CXX17 = [isolation.compiler("c++"), "-std=c++17", *STRICT]
VALGRIND = ["valgrind", "-q", "--error-exitcode=99", "--leak-check=full", "--read-inline-info=no"]
VALGRIND += [f"--suppressions={HERE}/valgrind.supp"]

# cmake, meson and ninja are beside this interpreter.
ENVIRONMENT = isolation.environment(sysconfig.get_path("scripts"))
# Cargo and rustup need the developer's settings. An outer make's variables are not ours.
FOR_RUST = {
    name: value for name, value in os.environ.items() if name not in ("MAKEFLAGS", "DESTDIR")
}


def need(tool):
    if shutil.which(tool, path=ENVIRONMENT["PATH"]):
        return
    if os.environ.get("CI") == "true":
        pytest.fail(f"{tool} is not installed, and CI may leave nothing out")
    pytest.skip(f"left out, because {tool} is not installed")


def attempt(*command, cwd=None, environment=ENVIRONMENT, **variables):
    return subprocess.run(
        [str(word) for word in command],
        cwd=cwd,
        env={**environment, **{name: str(value) for name, value in variables.items()}},
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        check=False,
    )


def run(*command, **settings):
    done = attempt(*command, **settings)
    assert done.returncode == 0, f"{done.args}\n{done.stdout}{done.stderr}"
    return done.stdout


def compile_program(prefix, source, folder):
    """Links the shared library."""
    compiler = CXX17 if source.suffix == ".cpp" else C99
    need(compiler[0])
    program, lib = folder / source.stem, prefix / "lib"
    flags = [f"-I{prefix}/include", f"-L{lib}", f"-Wl,-rpath,{lib}", "-ltestwake", "-pthread"]
    run(*compiler, "-g", source, *flags, "-o", program)
    return program
