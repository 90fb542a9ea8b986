"""A package in a subfolder, as one of the suites of the repository around it."""

import json
import shutil

import pytest

from node.conftest import outcomes, under

MATH, TEXT = "web/test/math.test.js", "web/test/text.test.js"


@pytest.fixture
def repository(project):
    """The project in `web`, beside a suite of node:test in `tools`."""
    names = [it for it in project.root.iterdir() if it.name != ".gitignore"]
    (project.root / "web").mkdir()
    for path in names:
        shutil.move(path, project.root / "web")
    project.write("tools/test/tool.test.js", "require('node:test')('works', () => {});")
    suites = [
        {"name": "site", "kind": project.kind, "dir": "web"},
        {"name": "tools", "kind": "node", "dir": "tools"},
    ]
    project.write("impacted_tests.json", json.dumps({"version": 1, "suites": suites}))
    project.append(".gitignore", "quality-report/")
    return project


@under("jest", "vitest4", "node", further=["vitest5"])
def test_run_and_the_gate_start_each_suite_in_its_folder(repository):
    repository.commit_and_branch()
    first = repository.json("run")["results"]
    assert {it["id"]: it["suite"] for it in first} == {
        MATH: "site",
        TEXT: "site",
        "tools/test/tool.test.js": "tools",
    }
    assert repository.due() == ""
    repository.edit("web/shop.cjs", "a + b", "10 + a + b")
    assert outcomes(repository.run("testwake", "run", "--json")) == {MATH: "failed"}
    repository.ran()
    gate = repository.run("testwake", "gate", "--base", "main", "--test-repetitions", "1")
    assert (gate.status, set(repository.ran())) == (1, {"math"}), gate


@under("jest", "vitest4", further=["vitest5"])
def test_a_runner_started_in_the_folder_shares_its_suites_evidence(repository):
    repository.wake(runs="math text", cwd="web")
    assert not (repository.root / "web/.testwake").exists()
    assert repository.due("--suite", "site") == ""
    repository.edit("web/shop.cjs", "a + b", "0 + a + b")
    assert outcomes(repository.testwake("run", "--suite", "site", "--json")) == {MATH: "passed"}
    repository.wake(runs="", cwd="web", TESTWAKE_SUITE="site")
    assert "unknown suite" in repository.wake(runs="", status=1, cwd="web", TESTWAKE_SUITE="sit")

    repository.write("web/.babelrc", "{}")
    assert repository.due("--suite", "site") == "math text"


@under("node")
def test_the_api_takes_a_suite(repository):
    script = f"""
        const workspace = new (require("testwake").Workspace)();
        console.log(JSON.stringify([
          workspace.scan({{ suite: "site" }}).suites,
          workspace.select({{ suite: "site" }}).tests.map((it) => [it.id, it.suite]),
          workspace.explain("{MATH}", {{ suite: "site" }}).suite,
        ]));
    """
    outcome = repository.run("node", "-e", script)
    assert outcome.status == 0, outcome
    assert json.loads(outcome.stdout) == [["site"], [[MATH, "site"], [TEXT, "site"]], "site"]
