"""Each file of `make dist`, and the crate from git, installed outside the checkout and used."""

import os
import shutil
import sys

import pytest

from release.conftest import HERE, REPOSITORY, TARGET, run

pytestmark = pytest.mark.dist

# What is built from source reuses the compiled dependencies.
QUICK = {"CARGO_TARGET_DIR": str(TARGET), "MATURIN_PEP517_ARGS": "--profile dev"}


def built(pattern):
    [file] = (REPOSITORY / "dist").glob(pattern)
    return file


def example(name, folder):
    litter = shutil.ignore_patterns(".testwake", "node_modules", "__pycache__")
    return shutil.copytree(REPOSITORY / "examples" / name, folder / "project", ignore=litter)


def selects(program, folder):
    run(program, "import", HERE / "graph.json", cwd=folder)
    assert run(program, "select", "--files", "src/dead.c", cwd=folder) == "guard\n"


@pytest.mark.parametrize("pattern", ["*.whl", "testwake-*[0-9].tar.gz"], ids=["wheel", "sdist"])
def test_python(tmp_path, pattern):
    programs, project = tmp_path / "venv/bin", example("pytest", tmp_path)
    run(sys.executable, "-m", "venv", programs.parent)
    run(programs / "pip", "install", "--no-cache-dir", built(pattern), "pytest", **QUICK)
    assert "selected all" in run(programs / "pytest", "--testwake", cwd=project)
    tax = project / "src/shop/tax.py"
    tax.write_text(tax.read_text().replace("RATE = ", "RATE = 0 + "))
    assert "changed: src/shop/tax.py::RATE" in run(programs / "pytest", "--testwake", cwd=project)
    explain = ["explain", "tests/test_cart.py::test_count", "--selection", "last"]
    assert run(programs / "testwake", *explain, cwd=project).startswith("skipped")


def test_npm(tmp_path):
    project = example("node-test", tmp_path)
    run("npm", "install", "--no-audit", "--save-dev", built("*.tgz"), cwd=project, NODE_PATH="")
    run("npm", "test", cwd=project, NODE_PATH="")
    tax = project / "src/tax.js"
    tax.write_text(tax.read_text().replace("0.2", "0.25"))
    program = project / "node_modules/.bin/testwake"
    assert run(program, "select", cwd=project, NODE_PATH="") == "test/tax.test.js\n"


def test_c(tmp_path):
    run("tar", "-xf", built("*-linux.tar.gz"), "--strip-components=1", cwd=tmp_path)
    search = {"PKG_CONFIG_PATH": str(tmp_path / "lib/pkgconfig")}
    flags = run("pkg-config", "--cflags", "--libs", "testwake", **search).split()
    [source] = (REPOSITORY / "examples/c").glob("*.c")
    run("cc", source, "-o", tmp_path / "embedding", *flags)
    said = run(tmp_path / "embedding", "src/parser.c", LD_LIBRARY_PATH=str(tmp_path / "lib"))
    assert said.startswith("parse (1.5 s)") and "print" not in said
    selects(tmp_path / "bin/testwake", tmp_path)


def test_cargo_install_from_git(tmp_path):
    where = ["--git", REPOSITORY.as_uri(), "--root", tmp_path]
    run("cargo", "install", "--locked", "--debug", *where, **QUICK)
    assert os.listdir(tmp_path / "bin") == ["testwake"]
    selects(tmp_path / "bin/testwake", tmp_path)
