"""A workspace below the root of its repository."""

import json
import shutil

import pytest

from .test_changes import BAD_MUL, BASE


@pytest.fixture
def below(workspace):
    """The repository starts one folder above the workspace, whose own store and git are aside."""
    inner, outer = workspace.root, workspace.root.parent
    shutil.rmtree(inner / ".testwake")
    (inner / ".git").rename(workspace.top / "git")
    workspace.root = outer
    try:
        suites = [{"name": "b", "kind": "bazel", "dir": "bazel"}]
        workspace.write({"impacted_tests.json": json.dumps({"version": 1, "suites": suites})})
        workspace.write({".gitignore": "/bazel/bazel-*\n", "outside.md": "before"})
        workspace.git("init", "--quiet", "--initial-branch", "main")
        workspace.commit()
        yield workspace
    finally:
        workspace.root = inner
        (workspace.top / "git").rename(inner / ".git")
        for name in [".git", ".testwake"]:
            shutil.rmtree(outer / name, ignore_errors=True)
        for name in ["impacted_tests.json", ".gitignore", "outside.md"]:
            (outer / name).unlink(missing_ok=True)


def test_files_are_named_from_the_root_and_tests_by_their_labels(below):
    assert below.select("--files", "bazel/macro/words.txt")["tests"] == {
        "//macro:first_test",
        "//macro:second_test",
    }
    assert below.select("--files", "bazel/.bazelrc")["verdict"] == "all"
    assert "//tests:mul_test" in below.select("--files", "bazel/lib/BUILD")["tests"]

    below.write({"bazel/lib/BUILD": BAD_MUL, "bazel/glob/tree/äpple.txt": None})
    below.write({"outside.md": "after"})
    broken = {"//tests:mul_test", "//glob:glob_test"}
    assert below.select(*BASE)["tests"] == broken
    assert (below.root / "outside.md").read_text() == "after"
    report = json.loads(below.start("testwake", "run", "--json", *BASE, code=1).stdout)
    assert {(test["id"], test["outcome"]) for test in report["results"]} == {
        (label, "failed") for label in broken
    }
