"""A store of each released format opens, whole. These files are never made again.

`format-1` holds an imported graph with passes and a miss, a run of pytest with a failure, and
saved selections. `format-2` holds a run of four suites with a failure, and a selection after an
edit to each.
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


def restore(project, folder, how):
    shutil.copytree(HERE / folder / "project", project.root, dirs_exist_ok=True)
    store = HERE / folder / "store.sqlite"
    if how == "merged":
        project.run("testwake", "merge", store)
    else:
        project.write(".testwake/store.sqlite", store.read_bytes())
    return project


@pytest.fixture(params=["opened", "merged"])
def old(project, request):
    return restore(project, "format-1", request.param)


@pytest.mark.parametrize("how", ["opened", "merged"])
def test_format_2(project, how):
    status = restore(project, "format-2", how).json("status")
    assert (status["recorded_tests"], status["failing"]) == (6, ["test_shop.py::test_broken"])
    for test, units in {
        "test_shop.py::test_total": ["shop.py::total", "shop.py::RATE"],
        "js/tax.test.cjs": ["js/tax.cjs::rate"],
        "tax": ["native/tax.c::main in tax", "native/tax.c::rate in tax"],
        "notes": ["notes.dat"],
    }.items():
        chain = project.json("explain", test, "--selection", "f53bb83b657f")["chain"]
        assert [edge["to"] for edge in chain] == units

    # The passes and their traces still hold.
    selected = project.select("--suite", "py", "--files", "shop.py::total")
    assert selected == ["test_shop.py::test_broken", "test_shop.py::test_total"]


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
