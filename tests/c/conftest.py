import functools

import pytest

from c.toolchain import FOR_RUST, HERE, REPOSITORY, VALGRIND, compile_program, need, run


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    """A debug build, installed under DESTDIR and so used away from its PREFIX."""
    stage = tmp_path_factory.mktemp("stage")
    settings = ["CARGO_PROFILE=dev", "PREFIX=/opt/testwake", "LIBDIR=lib", f"DESTDIR={stage}"]
    run("make", "install", *settings, cwd=REPOSITORY, environment=FOR_RUST)
    return stage / "opt/testwake"


@pytest.fixture(scope="session")
def program(prefix, tmp_path_factory):
    folder = tmp_path_factory.mktemp("programs")
    return functools.cache(lambda source: compile_program(prefix, HERE / source, folder))


@pytest.fixture(params=["plain", "valgrind"])
def checker(request):
    """What goes before a program on the command line."""
    if request.param == "plain":
        return []
    need("valgrind")
    return VALGRIND
