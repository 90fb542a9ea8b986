"""Rules that say which tests a change can affect, and why."""

load("//private:command.bzl", "command")
load("//private:graph.bzl", _aspect = "testwake_aspect", _graph = "testwake_graph")

testwake_aspect = _aspect
testwake_graph = _graph

def testwake(name = "affected", explain = "explain", tests = [], **common):
    """Defines two targets for `bazel run`, which cover every test of the workspace.

    Args:
      name: The target that lists the affected tests.
      explain: The target that says why one test is or is not affected.
      tests: Tests and suites whose edges the aspect adds, as this build's flags resolve them.
      **common: Attributes that every rule has, such as `visibility`.
    """
    common["tags"] = common.get("tags", []) + ["manual"]
    common["testonly"] = True
    graph = name + ".graph"
    testwake_graph(name = graph, tests = tests, **common)
    command(name = name, args = ["select"], graph = graph, **common)
    command(name = explain, args = ["explain"], graph = graph, **common)
