"""pytest as one of a manifest's suites, started in a subfolder."""

import json

import pytest

import testwake

ADD, ONE = "api/checks/test_add.py::test_add", "api/checks/test_add.py::test_one"
SHOUT = "cli/test_shout.py::test_shout"


@pytest.fixture
def suites(project):
    """Two suites that share `shop.py`, in a repository whose own `tests` are no suite."""
    entries = [{"name": name, "kind": "pytest", "dir": name} for name in ("api", "cli")]
    project.write("impacted_tests.json", json.dumps({"version": 1, "suites": entries}))
    project.write("api/pytest.ini", "[pytest]\npythonpath = ..\ntestpaths = checks")
    project.write("api/test_unlisted.py", "def test_unlisted(): assert False")
    project.write("api/one.txt", "1")
    project.write(
        "api/checks/test_add.py",
        """
        import pathlib, pytest, shop

        @pytest.fixture(scope="module")
        def one():
            return int(pathlib.Path("one.txt").read_text())

        def test_add():
            assert shop.add(2, 3) == 5

        def test_one(one):
            assert one == 1
        """,
    )
    # This one has no configuration of its own, so its rootdir is the repository's root.
    project.write(
        "cli/test_shout.py", "import shop\ndef test_shout(): assert shop.shout('a') == 'A'"
    )
    return project


def ran(project, *arguments):
    results = project.json("run", *arguments)["results"]
    return {(result["suite"], result["id"]) for result in results}


def test_run_starts_each_in_its_folder_and_names_tests_from_the_root(suites):
    assert ran(suites) == {("api", ADD), ("api", ONE), ("cli", SHOUT)}
    assert suites.select() == []
    suites.write("api/one.txt", "01")
    assert ran(suites, "--suite", "api") == {("api", ONE)}
    suites.edit("shop.py", "text.upper()", "str.upper(text)")
    assert suites.select("--suite", "cli") == [SHOUT]


@pytest.mark.parametrize("workers", ["0", "2"])
def test_the_plugin_takes_its_suite_from_its_folder(suites, workers):
    suites.wake("-n", workers, cwd="api").expect("test_add test_one")
    assert not (suites.root / "api/.testwake").exists()
    assert suites.select("--suite", "api") == []
    suites.break_add()
    assert suites.select("--suite", "api") == [ADD]
    suites.wake("-n", workers, cwd="api").expect(failed="test_add")
    assert suites.select("--suite", "cli") == [SHOUT]


def test_the_plugin_can_be_told_its_suite(suites):
    suites.pytest("--testwake-suite=cli", "cli").expect("test_shout")
    assert suites.select("--suite", "cli") == []
    refused = suites.pytest("--testwake-suite=web")
    assert refused.status == pytest.ExitCode.USAGE_ERROR
    assert all(name in refused.stderr for name in ("web", "api", "cli")), refused


def test_a_project_below_a_suite_keeps_its_own_store(suites):
    suites.write("cli/example/pytest.ini", "[pytest]")
    suites.write("cli/example/test_demo.py", "def test_demo(): pass")
    suites.wake(cwd="cli/example").expect("test_demo")
    assert not (suites.root / ".testwake").exists()


def test_the_api_asks_for_one_suite_or_all(suites):
    workspace = testwake.Workspace(suites.root)
    assert workspace.scan(suite="cli").suites == ("cli",)
    assert [(test.suite, test.id) for test in workspace.select(suite="cli").tests] == [
        ("cli", SHOUT)
    ]
    assert {test.suite for test in workspace.select().tests} == {"api", "cli"}
    assert workspace.explain(ADD, suite="api").suite == "api"
    with pytest.raises(testwake.UsageError, match="web"):
        workspace.select(suite="web")
