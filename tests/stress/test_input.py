"""Input that is huge, deep, cyclic or oddly named."""

import json
import os

import pytest


def test_a_long_chain_finishes(project):
    """`make bench` has one of a million nodes."""
    units = [f"u{number}" for number in range(100_000)]
    project.load(units, ["test"], zip(["test", *units], units, strict=False))
    assert len(project.json("explain", "test", "--files", units[-1])["chain"]) == len(units)


def test_a_dense_cycle_finishes(project):
    units = [f"u{number}" for number in range(200)]
    edges = [(a, b) for a in ["test", *units] for b in units if a != b]
    project.load(units, ["test"], edges)
    assert len(project.json("explain", "test", "--files", "u0")["edges"]) == len(edges)


def test_a_loop_of_links_finishes(project):
    project.write("tests/test_a.py", "def test_a(): pass\n")
    for link, target in [("a", "b"), ("b", "a"), ("tests/up", ".."), ("self.py", "self.py")]:
        os.symlink(target, project.root / link)
    assert project.json("scan")["tests"] == 1
    assert project.json("select", "--files", "a")["verdict"] == "all"


@pytest.mark.parametrize(("runner", "name"), [("pytest", "deep.py"), ("node", "deep.js")])
@pytest.mark.parametrize(
    "text",
    ["x = " + "(" * 100_000 + ")" * 100_000, "x = 1" + " + 1" * 100_000, "x = 1\n" * 6_000_000],
    ids=["nested", "chained", "huge"],
)
def test_a_source_that_is_deep_or_huge_is_one_unit(project, runner, name, text):
    project.write(name, text)
    assert [it["path"] for it in project.json("scan", "--runner", runner)["opaque"]] == [name]


def test_files_beyond_the_limits_are_refused(project):
    project.load(["a.c"], ["test"], [])
    project.write("../deep.json", '{"version": 1, "units": ' + "[" * 100_000)
    assert "deep.json" in project.run("testwake", "import", "../deep.json", status=1).stderr
    with (project.root / "../huge").open("wb") as sparse:
        sparse.truncate(5 << 30)
    for command in [
        ["import"],
        ["ingest"],
        ["select", "--files-from"],
        ["policy", "check", "--manifest"],
    ]:
        assert "is over" in project.run("testwake", *command, "../huge", status=1).stderr


def test_names_that_look_like_options_or_patterns_stay_data(project):
    names = ["-rf", "$(touch made)", "*", "a b;c"]
    project.load(names, [f"{it} test" for it in names], [(f"{it} test", it) for it in names])
    project.run("git", "init", "-q")
    for name in names:
        assert project.select(f"--files={name}") == [f"{name} test"]
        assert project.json("explain", f"--files={name}", "--", f"{name} test")["selected"]
    for ref in [*names, "--output=made"]:
        assert project.json("select", f"--base={ref}")["verdict"] == "all"
    assert not (project.root / "made").exists()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_list_of_paths_reads_the_same_however_it_was_saved(project, encoding):
    units = ["src/é a.c", "src/ü.c", "b.c", "c.c"]
    project.load(units, ["0", "1", "2", "3"], zip("0123", units, strict=True))
    text = '\r\n src\\é a.c \r\n\r\n"src/\\303\\274.c"\r\n./b.c'
    project.write("../changed.txt", text.encode(encoding))
    assert project.select("--files-from", "../changed.txt") == ["0", "1", "2"]
    assert project.select("--files", "\ufeffb.c\r") == ["2"]


def test_a_graph_that_memory_cannot_hold_is_an_error(project):
    with (project.root / "../big").open("wb") as sparse:
        sparse.truncate(3 << 30)
    limited = project.run("sh", "-c", "ulimit -v 2000000; testwake import ../big", status=1)
    assert "memory" in limited.stderr


def test_a_slip_in_a_huge_id_is_pointed_out(project):
    long = "x" * 200_000
    graph = {
        "version": 1,
        "units": [{"id": f"{long}a"}, {"id": f"a{long}"}],
        "tests": [{"id": "test"}],
        "edges": [{"from": "test", "to": f"{long}b"}],
    }
    project.write("../graph.json", json.dumps(graph))
    assert "did you mean" in project.run("testwake", "import", "../graph.json", status=1).stderr
