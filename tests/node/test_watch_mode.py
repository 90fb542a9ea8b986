"""Watch mode: what it reruns, and which of its passes a fresh run may trust."""

import os
import signal
import subprocess
import time
from contextlib import contextmanager

import pytest

from node.conftest import under

COMMANDS = {"jest": ["jest", "--watchAll", "--runInBand"], "vitest": ["vitest", "--watch"]}
LIMIT = '(kept ??= require("node:fs").readFileSync(`${__dirname}/limit.json`, "utf8").trim())'
SETUP = "let kept; module.exports = async () => { process.env.LIMIT = %s; };"
ENVIRONMENT = """let kept;
module.exports = class extends require("jest-environment-node").TestEnvironment {
  async setup() { await super.setup(); this.global.process.env.LIMIT = %s; }
};"""


class Watch:
    def __init__(self, process: subprocess.Popen, console) -> None:
        self.process, self.console = process, console

    def wait_until(self, condition) -> None:
        deadline = time.monotonic() + 60
        while not condition():
            assert self.process.poll() is None, self.console.read_text()
            assert time.monotonic() < deadline, self.console.read_text()
            time.sleep(0.2)

    def wait_for_runs(self, count: int) -> None:
        ends = ["Ran all test suites", "Waiting for file changes", "Watching for file changes"]
        self.wait_until(lambda: sum(map(self.console.read_text().count, ends)) >= count)
        # The run is stored after the runner's last words.
        time.sleep(2)


@contextmanager
def watching(project):
    console = project.root.parent / "console"
    env = {k: v for k, v in os.environ.items() if not k.startswith("PYTEST_")} | project.env
    with console.open("w") as output:
        process = subprocess.Popen(
            COMMANDS.get(project.kind, [*project.command, "--watch"]),
            cwd=project.root,
            env=env,
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
        )
    try:
        yield Watch(process, console)
    finally:
        process.send_signal(signal.SIGTERM)
        process.communicate()


def give_limit(project, option, value):
    """Has code that stays loaded in the runner's process give the tests a limit of 5."""
    project.write("limit.json", "5")
    project.write("held.cjs", (SETUP if option == "globalSetup" else ENVIRONMENT) % value)
    project.configure(f'{option}: "./held.cjs"' + ", transform: {}" * (project.kind == "jest"))
    project.add_test("limit", 'test("limit", () => assert.equal(process.env.LIMIT, "5"));')


HOLDERS = pytest.mark.parametrize(
    ("runner", "option"),
    [
        ("jest", "globalSetup"),
        ("jest", "testEnvironment"),
        ("vitest4", "globalSetup"),
        ("vitest5", "globalSetup"),
    ],
)


@under("vitest4", further=["jest", "vitest5", "node", "jest29", "vitest3"])
def test_it_reruns_what_an_edit_affects(recorded):
    with watching(recorded) as watch:
        watch.wait_until(lambda: "selected 0 of 2" in watch.console.read_text())
        time.sleep(2)
        recorded.break_add()
        watch.wait_until(lambda: recorded.json("status")["failing"] == ["test/math.test.js"])
        assert recorded.ran() == ["math"], watch.console.read_text()


@pytest.mark.further
@HOLDERS
@pytest.mark.parametrize(
    ("value", "edited"), [("5", "held.cjs"), (LIMIT, "limit.json")], ids=["code", "input"]
)
def test_a_pass_on_outdated_code_counts_only_in_its_watch(project, option, value, edited):
    give_limit(project, option, value)
    with watching(project) as watch:
        watch.wait_for_runs(1)
        project.edit(edited, "5", "6")
        watch.wait_for_runs(2)
        assert f"may still hold the old {edited}" in watch.console.read_text()
        project.ran()
        project.touch_add()
        watch.wait_for_runs(3)
        assert project.ran() == ["math"]
    assert "limit" in project.due()
    project.wake(runs="limit math text", status=1)


@pytest.mark.further
@HOLDERS
def test_a_rerun_depends_on_what_an_earlier_run_read_for_it(project, option):
    give_limit(project, option, LIMIT)
    with watching(project) as watch:
        watch.wait_for_runs(1)
        project.edit("test/limit.test.js", 'test("limit"', 'test("the limit"')
        watch.wait_for_runs(2)
    assert project.due() == ""
    project.write("limit.json", "6")
    assert "limit" in project.due()


@under(further=["vitest3", "vitest4", "vitest5"])
@pytest.mark.parametrize("change", ["renamed", "shadowed", "matched"])
def test_a_rerun_finds_the_files_that_are_there_now(project, change):
    project.write("parts/rate/index.js", "export default 1;")
    project.write(
        "test/rate.test.js",
        """
        import rate from "../parts/rate";
        const others = Object.keys(import.meta.glob("../more/*.js"));
        test("rate", () => expect([rate, others]).toEqual([1, []]));
        """,
    )
    with watching(project) as watch:
        watch.wait_for_runs(1)
        if change == "renamed":
            (project.root / "parts/rate/index.js").rename(project.root / "parts/rate/main.js")
        else:
            project.write(
                {"shadowed": "parts/rate.js", "matched": "more/a.js"}[change], "export default 2;"
            )
        watch.wait_until(lambda: project.json("status")["failing"] == ["test/rate.test.js"])


@under(further=["jest"])
def test_a_pass_on_types_that_the_compiler_kept_counts_only_in_its_watch(project):
    project.configure('preset: "ts-jest"')
    project.write("tsconfig.json", '{"compilerOptions": {"lib": ["es5"], "types": []}}')
    project.write("user.ts", "export interface User { id: number }")
    project.write(
        "ids.ts", 'import { User } from "./user";\nexport const idOf = (user: User) => user.id;'
    )
    project.add_test("ids", 'test("id", () => assert.equal(require("../ids").idOf({ id: 1 }), 1));')
    with watching(project) as watch:
        watch.wait_for_runs(1)
        project.edit("user.ts", "id", "key")
        watch.wait_for_runs(2)
    assert project.run(*project.command).status == 1
