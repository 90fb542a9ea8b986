"""A store of each released format opens, whole. These files are never made again.

`format-1` holds an imported graph with passes and a miss, a run of pytest with a failure, and
saved selections.
"""

import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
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
    assert '"origin": "runtime"' in old.run("testwake", "export").stdout


def test_no_pass_of_format_1_is_trusted(old):
    selected = old.select("--files", "native/a.c")
    assert {*EXPECTED, "native:a", "native:b", "test_shop.py::test_name"} <= set(selected)

    old.write("../b.xml", '<testsuite><testcase name="native:b"/></testsuite>')
    old.run("testwake", "ingest", "../b.xml")
    for _ in range(2):
        assert "native:b" not in old.select("--files", "shop.py::RATE")
        old.run("testwake", "merge", HERE / "format-1/store.sqlite")


def test_processes_that_open_format_1_at_once_or_are_killed_leave_it_whole(project):
    def status(seconds):
        with suppress(subprocess.TimeoutExpired):
            how = {"cwd": project.root, "env": project.env, "stdout": subprocess.DEVNULL}
            subprocess.run(["testwake", "status"], check=True, timeout=seconds, **how)

    for turn in range(5):
        shutil.rmtree(project.root / ".testwake", ignore_errors=True)
        project.write(".testwake/store.sqlite", (HERE / "format-1/store.sqlite").read_bytes())
        with ThreadPoolExecutor(6) as pool:
            list(pool.map(status, [None, None, *(0.01 * turn + 0.02 * it for it in range(4))]))
        found = project.json("status")
        assert (found["format"], found["imported"]["edges"]) == (2, 3)
        assert SELECTION in [it["id"] for it in found["selections"]]
