"""The repository's URL is all that a user needs."""

import os
import sys
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).resolve().parents[2]


@pytest.mark.further
@pytest.mark.skipif(not (REPOSITORY / ".git").exists(), reason="this is not a git checkout")
def test_pip_install_from_git(project, tmp_path):
    """It installs the last commit, whatever the working tree holds."""
    assert project.run(sys.executable, "-m", "venv", tmp_path / "venv").status == 0
    project.programs = tmp_path / "venv" / "bin"
    installed = project.run(
        *(project.programs / "python", "-m", "pip", "install"),
        *(f"git+{REPOSITORY.as_uri()}", f"pytest=={pytest.__version__}"),
        CARGO_TARGET_DIR=str(REPOSITORY / os.environ.get("CARGO_TARGET_DIR", "target")),
        MATURIN_PEP517_ARGS="--profile dev",
    )
    assert installed.status == 0, installed
    assert (project.programs / "testwake").is_file()

    project.wake().expect(project.ALL)
    project.wake().expect()
    project.edit("shop.py", "text.upper()", "text")
    assert project.select() == ["tests/test_text.py::test_shout"]
    project.wake().expect(failed="test_shout")
    explained = project.json("explain", "tests/test_text.py::test_shout", "--selection", "last")
    assert explained["changed"] == ["shop.py::shout"]
