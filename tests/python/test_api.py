"""The Python API."""

import dataclasses
import json
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

import testwake

GRAPH = {
    "version": 1,
    "units": [{"id": "src/a.c"}, {"id": "src/b.c::parse"}, {"id": "src/c.c"}],
    "tests": [{"id": "parse", "duration": 1.5}, {"id": "other"}],
    "edges": [
        {"from": "parse", "to": "src/b.c::parse", "origin": "runtime"},
        {"from": "src/b.c::parse", "to": "src/a.c", "confidence": 0.5, "distance": 2},
        {"from": "other", "to": "src/c.c"},
    ],
}


@pytest.fixture
def empty(project):
    return testwake.Workspace(project.root)


@pytest.fixture
def workspace(empty, tmp_path):
    (tmp_path / "graph.json").write_text(json.dumps(GRAPH))
    size = empty.import_graph(tmp_path / "graph.json")
    assert size == testwake.GraphSize(units=3, tests=2, edges=3, components=1)
    return empty


def test_selection_is_typed(workspace):
    selection = workspace.select(files=["src/a.c"], semiring="viterbi", reasons=True)
    assert isinstance(selection, testwake.Selection)
    assert (selection.verdict, selection.changed) == ("subset", ("src/a.c",))
    assert selection.tests == (
        testwake.SelectedTest(id="parse", cause="change", value=0.5, why="src/a.c changed"),
    )
    assert selection.stats == testwake.SelectionStats(
        components_visited=("default",), nodes_visited=3, tests_known=2, tests_capped=0
    )
    assert workspace.select(files=["src/a.c"], semiring="cost").expected_duration == 1.5
    with pytest.raises(dataclasses.FrozenInstanceError):
        selection.verdict = "none"


def test_fallback_is_typed(workspace):
    selection = workspace.select(files=[workspace.root / "unknown.c"])
    (fallback,) = selection.fallbacks
    assert isinstance(fallback, testwake.Fallback)
    assert (selection.verdict, fallback.kind, fallback.path) == ("all", "unknown_path", "unknown.c")


def test_explanation_is_typed(workspace):
    selection = workspace.select(files=["src/a.c"])
    explanation = workspace.explain("parse", selection=selection.id)
    assert isinstance(explanation, testwake.Explanation)
    assert explanation == workspace.explain("parse", files=["src/a.c"])
    assert explanation.chain[-1] == testwake.Edge(
        from_="src/b.c::parse", to="src/a.c", origin="static", confidence=0.5, distance=2
    )
    assert not workspace.explain("other", selection="last").selected


def test_scan(empty):
    scanned = empty.scan(runner="pytest")
    assert (scanned.tests, scanned.runner, scanned.opaque) == (4, "pytest", ())
    assert empty.import_graph({"version": 1, "tests": [{"id": "more"}]}).tests == 1


def test_recorded_evidence_from_a_subfolder(recorded):
    workspace = testwake.Workspace(recorded.root / "tests")
    assert workspace.root == recorded.root.resolve()
    selection = workspace.select(files=["shop.py::shout"])
    assert [test.id for test in selection.tests] == ["tests/test_text.py::test_shout"]


@pytest.mark.parametrize(
    "arguments",
    [
        {"files": ["src/a.c"], "base": "main"},
        {"files": "src/a.c"},
        {"files": [""]},
        {"head": "main"},
        {"semiring": "fuzzy"},
        {"ordering": "sideways"},
        {"max_tests": -1},
        {"budget": -1},
    ],
    ids=str,
)
def test_usage_error(workspace, arguments):
    with pytest.raises(testwake.UsageError):
        workspace.select(**arguments)


def test_usage_error_names_an_endless_budget(workspace):
    with pytest.raises(testwake.UsageError, match="budget"):
        workspace.select(budget=float("inf"))


def test_usage_error_for_a_saved_selection_with_changes(workspace):
    with pytest.raises(testwake.UsageError):
        workspace.explain("parse", selection="last", files=["src/a.c"])


def test_no_graph_error(empty):
    with pytest.raises(testwake.NoGraphError):
        empty.select()


def test_invalid_graph_error_keeps_the_previous_import(workspace, tmp_path):
    dangling = GRAPH | {"edges": [{"from": "parse", "to": "src/z.c"}]}
    (tmp_path / "bad.json").write_text(json.dumps(dangling))
    with pytest.raises(testwake.InvalidGraphError, match=r"bad\.json: edges\[0\]"):
        workspace.import_graph(tmp_path / "bad.json")
    assert workspace.select(files=["src/a.c"]).verdict == "subset"


def test_unknown_test_error(workspace):
    with pytest.raises(testwake.UnknownTestError) as raised:
        workspace.explain("parsed")
    assert raised.value.near == ("parse",)


def test_unknown_selection_error(workspace):
    with pytest.raises(testwake.UnknownSelectionError):
        workspace.explain("parse", selection="0123456789ab")


def test_store_error(project, tmp_path):
    with pytest.raises(testwake.FileError, match=r"absent\.json"):
        testwake.Workspace(project.root).import_graph(tmp_path / "absent.json")
    project.write(".testwake/store.sqlite", "not a database\n" * 500)
    with pytest.raises(testwake.StoreError, match=r"store\.sqlite"):
        testwake.Workspace(project.root).scan()
    selection = testwake.Workspace(project.root).select()
    assert (selection.verdict, selection.fallbacks[0].kind) == ("all", "store")


def test_every_error_has_one_base():
    errors = [getattr(testwake, name) for name in testwake.__all__ if name.endswith("Error")]
    assert len(errors) == 9
    assert all(issubclass(error, testwake.Error) for error in errors)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_long_call_releases_the_gil(project):
    # Opening a pipe waits for its other end, so each thread needs the other to make progress.
    # The watchdog needs no GIL, and turns a deadlock into a failure.
    program = """if True:
        import faulthandler, os, pathlib, sys, threading, testwake

        faulthandler.dump_traceback_later(120, exit=True)
        os.mkfifo("pipe")
        threading.Thread(target=pathlib.Path("pipe").write_text, args=[sys.argv[1]]).start()
        print(testwake.Workspace().import_graph("pipe").tests)
    """
    assert project.run("python", "-c", program, json.dumps(GRAPH)).stdout == "2\n"


def test_threads_share_a_workspace(workspace, tmp_path):
    def work(number):
        file, test = [("src/a.c", "parse"), ("src/c.c", "other")][number % 2]
        if number % 5 == 0:
            workspace.import_graph(tmp_path / "graph.json")
        selection = workspace.select(files=[file])
        assert [it.id for it in selection.tests] == [test]
        assert workspace.explain(test, selection=selection.id).changed == (file,)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(64)))
