"""Versions of the runners, package managers, and ways to configure them."""

import json
import os
import shutil

import pytest

from node.conftest import modules_of, outcomes, under


@under(further=["jest29", "vitest3"])
def test_an_older_runner_selects_by_function(recorded):
    recorded.wake(runs="")
    recorded.break_add()
    recorded.wake(runs="math", status=1)
    assert outcomes(recorded.run("testwake", "run", "--json")) == {"test/math.test.js": "failed"}


@under(further=["jest", "vitest4"])
def test_an_unsupported_version_runs_every_test_and_says_so_once(project):
    modules, installed = project.root.parent / "node_modules", modules_of(project.runner)
    modules.unlink()
    shutil.copytree(installed, modules, symlinks=True)
    project.env["PATH"] = project.env["PATH"].replace(str(installed), str(modules))
    for name in ["jest", "@jest/core", "vitest"]:
        manifest = modules / name / "package.json"
        manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"version": "99.0.0"}))
    for command in [project.command, project.command, ["testwake", "run"]]:
        outcome = project.run(*command)
        assert (outcome.status, sorted(project.ran())) == (0, ["math", "text"]), outcome
        assert (outcome.stdout + outcome.stderr).count("99.0.0, and testwake supports") == 1


@under("jest", further=["vitest4"])
def test_only_the_users_part_of_the_module_path_counts(project):
    def as_pnpm_sets_it(program, *own):
        store = project.root / "node_modules/.pnpm"
        folders = [store / program / "node_modules", store / "node_modules", *own]
        return os.pathsep.join(map(str, folders))

    project.wake(runs="math text", NODE_PATH=as_pnpm_sets_it("runner@1"))
    assert project.select(NODE_PATH=as_pnpm_sets_it("testwake@1")) == []
    assert len(project.select(NODE_PATH=as_pnpm_sets_it("testwake@1", "lib"))) == 2


@under(further=["vitest3", "vitest4", "vitest5"])
def test_a_project_may_extend_the_root(project):
    project.configure('projects: [{ extends: true, test: { name: "unit" } }]')
    project.wake(runs="math text")
    project.touch_add()
    project.wake(runs="math")


@under(further=["jest", "vitest4", "node"])
def test_run_shows_the_runners_output(project):
    project.add_test("bad", 'test("fails", () => { throw new Error("the reason"); });')
    assert "the reason" in project.run("testwake", "run", "--runner", project.kind)


@pytest.mark.further
@pytest.mark.parametrize("runner", ["jest", "jest29", "vitest4"])
def test_the_variables_can_be_cloned_exactly_when_they_usually_can(project):
    project.add_test(
        "clone",
        """test("starts", () => new Promise((done) => {
          const { Worker } = require("node:worker_threads");
          new Worker("0", { eval: true, workerData: { env: process.env } }).on("exit", done);
        }));""",
    )
    plain = project.run(*project.command, TESTWAKE_ENABLED="0")
    assert project.run(*project.command).status == plain.status
