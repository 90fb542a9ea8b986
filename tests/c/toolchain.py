"""Compiles and runs programs against an installed testwake."""

import os
import shutil
import subprocess
import sysconfig
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
REPOSITORY = HERE.parent.parent

STRICT = ["-pedantic-errors", "-Wall", "-Wextra", "-Wshadow", "-Werror"]
C99 = [os.environ.get("CC", "cc"), "-std=c99", *STRICT]
CXX17 = [os.environ.get("CXX", "c++"), "-std=c++17", *STRICT]
VALGRIND = ["valgrind", "-q", "--error-exitcode=99", "--leak-check=full", "--read-inline-info=no"]
VALGRIND += [f"--suppressions={HERE}/valgrind.supp"]

# cmake, meson and ninja are beside this interpreter. An outer make's variables are not ours.
ENVIRONMENT = {
    **{name: value for name, value in os.environ.items() if name not in ("MAKEFLAGS", "DESTDIR")},
    "PATH": os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]]),
}


def need(tool):
    if shutil.which(tool, path=ENVIRONMENT["PATH"]):
        return
    if os.environ.get("CI") == "true":
        pytest.fail(f"{tool} is not installed, and CI may leave nothing out")
    pytest.skip(f"left out, because {tool} is not installed")


def attempt(*command, cwd=None, **variables):
    return subprocess.run(
        [str(word) for word in command],
        cwd=cwd,
        env={**ENVIRONMENT, **{name: str(value) for name, value in variables.items()}},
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
