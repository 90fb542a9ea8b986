"""Each file of `make dist`, and each install line of the README, used outside the checkout.

From git they install the last commit, whatever the working tree holds.
"""

import json
import os
import platform
import re
import shlex
import shutil
import sys

import pytest

from release.conftest import HERE, REPOSITORY, TARGET, run

pytestmark = pytest.mark.dist

# What is built from source reuses the compiled dependencies.
QUICK = {
    "CARGO_TARGET_DIR": str(TARGET),
    "MATURIN_PEP517_ARGS": "--profile dev",
    "TESTWAKE_PROFILE": "dev",
}


def built(pattern):
    [file] = (REPOSITORY / "dist").glob(pattern)
    return file


def example(name, folder):
    litter = shutil.ignore_patterns(".testwake", "node_modules", "__pycache__")
    return shutil.copytree(REPOSITORY / "examples" / name, folder / "project", ignore=litter)


def selects(program, folder):
    run(program, "import", HERE / "graph.json", cwd=folder)
    assert run(program, "select", "--files", "src/dead.c", cwd=folder) == "guard\n"


def readme_line(program):
    """The words of the README's install line for `program`, with this checkout for the URL."""
    readme = (REPOSITORY / "README.md").read_text(encoding="utf-8")
    [line] = re.findall(rf"^{program} install .*URL.*?(?=\s+#|$)", readme, re.MULTILINE)
    return [word.replace("URL", REPOSITORY.as_uri()) for word in shlex.split(line)[1:]]


@pytest.fixture(scope="module")
def newest_npm(tmp_path_factory):
    """The variables under which `npm` is the newest one, on a Node that it supports."""
    folder = tmp_path_factory.mktemp("npm")
    path = os.pathsep.join([os.environ["NEWER_NODE"], os.environ["PATH"]])
    run("npm", "install", "--no-audit", "--prefix", folder, "npm@latest", PATH=path)
    return {"PATH": f"{folder / 'node_modules/.bin'}{os.pathsep}{path}", "NODE_PATH": ""}


@pytest.mark.parametrize("pattern", ["*.whl", "*.tgz", "*-linux.tar.gz"])
def test_nothing_needs_a_glibc_after_2_28(tmp_path, pattern):
    how = {"format": "zip"} if pattern == "*.whl" else {"format": "gztar", "filter": "data"}
    shutil.unpack_archive(built(pattern), tmp_path, **how)
    files = [file for file in tmp_path.rglob("*") if file.is_file()]
    images = [file for file in files if file.read_bytes().startswith(b"\x7fELF")]
    needs = run("readelf", "--version-info", "--wide", *images)
    assert max(map(int, re.findall(r"Name: GLIBC_2\.(\d+)", needs))) <= 28
    assert "GLIBC_ABI_" not in needs


def test_the_wheel_and_the_npm_tarball_state_their_platform(tmp_path):
    assert built("*.whl").name.endswith(f"-manylinux_2_28_{platform.machine()}.whl")
    manifest = json.loads(run("tar", "-xOf", built("*.tgz"), "package/package.json"))
    arch = run("node", "-p", "process.arch").strip()
    assert [manifest[name] for name in ("os", "cpu", "libc")] == [["linux"], [arch], ["glibc"]]
    assert built("*.tgz").name.endswith(f"-linux-{arch}.tgz")


@pytest.mark.parametrize(
    "source", ["*.whl", "testwake-*[0-9].tar.gz", "git"], ids=["wheel", "sdist", "git"]
)
def test_python(tmp_path, source):
    programs, project = tmp_path / "venv/bin", example("pytest", tmp_path)
    run(sys.executable, "-m", "venv", "--upgrade-deps", programs.parent)
    words = readme_line("pip") if source == "git" else ["install", built(source)]
    run(programs / "pip", *words, "--no-cache-dir", "pytest", **QUICK)
    assert "selected all" in run(programs / "pytest", "--testwake", cwd=project)
    tax = project / "src/shop/tax.py"
    tax.write_text(tax.read_text().replace("RATE = ", "RATE = 0 + "))
    assert "changed: src/shop/tax.py::RATE" in run(programs / "pytest", "--testwake", cwd=project)
    explain = ["explain", "tests/test_cart.py::test_count", "--selection", "last"]
    assert run(programs / "testwake", *explain, cwd=project).startswith("skipped")


@pytest.mark.parametrize("source", ["tarball", "git"])
def test_npm(tmp_path, newest_npm, source):
    project = example("node-test", tmp_path)
    words = readme_line("npm") if source == "git" else ["install", "--save-dev", built("*.tgz")]
    run("npm", *words, "--no-audit", cwd=project, **newest_npm, **QUICK)
    run("npm", "test", cwd=project, **newest_npm)
    tax = project / "src/tax.js"
    tax.write_text(tax.read_text().replace("0.2", "0.25"))
    program = project / "node_modules/.bin/testwake"
    assert run(program, "select", cwd=project, **newest_npm) == "test/tax.test.js\n"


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
    run("cargo", *readme_line("cargo"), "--debug", "--root", tmp_path, **QUICK)
    assert os.listdir(tmp_path / "bin") == ["testwake"]
    selects(tmp_path / "bin/testwake", tmp_path)
