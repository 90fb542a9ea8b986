"""The npm package as users get it: its API, its types, its examples and its installation."""

import os
import shutil

from node.conftest import HERE, REPOSITORY, place, under

TARGET = REPOSITORY / os.environ.get("CARGO_TARGET_DIR", "target")


@under("node")
def test_api(project):
    shutil.copy(HERE / "api.test.mjs", project.root)
    outcome = project.run("node", "api.test.mjs", TMPDIR=str(project.root.parent))
    assert outcome.status == 0, outcome


@under("node")
def test_types_reach_both_kinds_of_module(project):
    text = """
        import { TestwakeError, Workspace } from "testwake";
        import { withTestwake } from "testwake/jest";
        import { testwake } from "testwake/vitest";

        const ids: string[] = new Workspace().select({ base: "main" }).tests.map((it) => it.id);
        const bail: number = withTestwake({ bail: 1 }, { why: true }).bail;
        const isUsage = (it: unknown) => it instanceof TestwakeError && it.code === "usage";
        // @ts-expect-error There is no such ordering.
        testwake({ ordering: "random" });
    """
    project.write("user.mts", text)
    project.write("user.cts", text)
    options = ["--noEmit", "--strict", "--module", "nodenext", "--types", "node", "--skipLibCheck"]
    outcome = project.run("tsc", *options, "user.mts", "user.cts")
    assert outcome.status == 0, outcome


@under("node", further=["jest", "vitest4"])
def test_example(tmp_path, runner):
    project = place(tmp_path, runner)
    folder = REPOSITORY / "examples" / {"node": "node-test"}.get(runner, project.kind)
    shutil.copytree(
        folder, project.root, ignore=shutil.ignore_patterns("node_modules", ".testwake")
    )
    assert "selected all 2 test files" in project.run("npm", "test")
    assert project.due() == ""
    project.edit("src/tax.js", "0.2", "0.25")
    outcome = project.run("npm", "test")
    assert (outcome.status, "selected 1 of 2" in outcome) == (1, True), outcome


@under("node")
def test_install(project):
    (project.root.parent / "node_modules").unlink()
    project.env["PATH"] = f"{project.root / 'node_modules/.bin'}{os.pathsep}{os.environ['PATH']}"
    [tarball] = (TARGET / "node" / "packed").glob("*.tgz")
    installed = project.run("npm", "install", "--no-audit", "--ignore-scripts", tarball)
    assert installed.status == 0, installed
    assert (project.root / "node_modules/.bin/testwake").exists()

    project.wake(runs="math text")
    project.break_add()
    selected = "new (require('testwake').Workspace)().select().tests.map((it) => it.id).join()"
    assert project.run("node", "-p", selected).stdout == "test/math.test.js\n"
