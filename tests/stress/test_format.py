"""A store of each released format opens, whole. These files are never made again.

`format-1` holds an imported graph with passes and a miss, a run of pytest with a failure, and
saved selections.
"""

import shutil
from pathlib import Path

import pytest

HERE = Path(__file__).parent
SELECTION = "9981a05e3644"
EXPECTED = ["guard", "test_shop.py::test_tax", "test_shop.py::test_total"]


@pytest.fixture(params=["opened", "merged"])
def old(project, request):
    shutil.copytree(HERE / "format-1/project", project.root, dirs_exist_ok=True)
    store = HERE / "format-1/store.sqlite"
    if request.param == "merged":
        project.run("testwake", "merge", store)
    else:
        project.write(".testwake/store.sqlite", store.read_bytes())
    return project


def test_format_1(old):
    status = old.json("status")
    assert (status["runner"], status["imported"]["edges"]) == ("pytest", 3)
    assert status["platform"] == "cpython 3.11 linux x86_64"
    assert "test_shop.py::test_broken" in status["failing"]
    assert len(status["selections"]) >= 2

    chain = old.json("explain", "test_shop.py::test_total", "--selection", SELECTION)["chain"]
    assert [edge["to"] for edge in chain] == ["shop.py::total", "shop.py::RATE"]
    assert old.json("stats")["misses"][0]["changed"] == ["native/b.c"]
    selected = old.select("--files", "shop.py::RATE", "native/b.c")
    assert {*EXPECTED, "native:a", "native:b"} <= set(selected)
    assert "test_shop.py::test_name" not in selected
