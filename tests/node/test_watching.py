"""With the process watcher, a file counts for the test files that used it, and for no others."""

import json
import os
import platform
import shutil
import subprocess
import sys

import pytest

from node.conftest import path_for, under

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the watcher needs Linux")

RUN = "require('node:child_process').execSync"
INLINER = """
    const inline = (code) =>
      code.replace("INLINED", () => require("node:fs").readFileSync("rate.txt", "utf8"));
"""


@under("jest", "vitest4", "node", further=["vitest5"])
def test_a_file_selects_only_the_test_files_whose_programs_used_it(project):
    project.write("check.sh", "test ! -e stop && grep -q 2 rate.txt")
    for name in ["rate.txt", "ci.yml"]:
        project.write(name, "2")
    project.add_test("shell", f"test('checks', () => {{ {RUN}('sh check.sh'); }});")
    project.wake(runs="math shell text")
    project.write("ci.yml", "3")
    project.write("test/look.css", "")
    project.touch_add()
    assert project.due() == "math"
    project.wake(runs="math")
    project.write("stop", "")
    assert project.due() == "shell"
    (project.root / "stop").unlink()
    project.write("rate.txt", "3")
    project.wake(runs="shell", status=1)


@under("node", further=["jest", "vitest4"])
def test_unwatched_an_unknown_file_runs_everything(project):
    project.add_test("shell", f"test('starts', () => {{ {RUN}('true | true'); }});")
    project.wake(runs="math shell text", TESTWAKE_WATCH="0")
    project.touch_add()
    assert project.due() == "math shell"
    project.write("ci.yml", "")
    assert project.due() == "math shell text"


@pytest.mark.parametrize(
    ("runner", "settings"),
    [
        ("jest", "transform: {}, maxWorkers: 2, workerIdleMemoryLimit: '1GB'"),
        ("vitest4", "pool: 'threads'"),
        pytest.param(
            "jest",
            "transform: {}, maxWorkers: 2, workerIdleMemoryLimit: '1GB', workerThreads: true",
            marks=pytest.mark.further,
        ),
        pytest.param("vitest5", "pool: 'vmForks', maxWorkers: 2", marks=pytest.mark.further),
    ],
)
def test_each_worker_keeps_its_own_files(project, settings):
    for name in ["rate.txt", "word.txt"]:
        project.write(name, "2")
    project.add_test("shell", f"test('checks', () => {{ {RUN}('grep -q 2 rate.txt'); }});")
    project.append("test/text.test.js", "test('w', () => require('fs').promises.stat('word.txt'));")
    project.configure(settings)
    project.wake(runs="math shell text")
    project.write("ci.yml", "")
    project.write("word.txt", "3")
    assert project.due() == "text"
    project.write("rate.txt", "3")
    assert project.due() == "shell text"


@under("vitest5", further=["jest", "node"])
def test_a_database_that_native_code_opens_counts_for_its_test_file(project):
    project.env["PATH"] = project.env["PATH"].split(":")[0] + ":" + path_for("vitest5")
    project.write("shop.db", "")
    sqlite = "process.getBuiltinModule('node:sqlite').DatabaseSync"
    project.add_test(
        "db", f"test('opens', () => new ({sqlite})('shop.db', {{ readOnly: true }}).close());"
    )
    project.wake(runs="db math text")
    assert project.due() == ""
    project.write("shop.db", "damaged")
    assert project.due() == "db"


@under("jest")
def test_what_a_transform_read_still_counts_when_its_result_is_cached(project):
    project.write("rate.txt", "2")
    project.write("inline.cjs", INLINER + "exports.process = (code) => ({ code: inline(code) });")
    project.append("test/text.test.js", "test('rate', () => assert.equal(INLINED, 2));")
    project.configure("transform: { 'test.js$': './inline.cjs' }")
    # Neither a cache from an unwatched run nor one from a watched run may hide the file.
    for how in [{"TESTWAKE_WATCH": "0"}, {}, {}]:
        project.wake(runs="math text", TESTWAKE_ALL="1", **how)
    project.write("ci.yml", "")
    assert project.due() == ""
    project.write("rate.txt", "3")
    assert project.due() == "math text"


@under("jest", "vitest4")
def test_a_configuration_that_can_read_files_keeps_the_fallback(project):
    project.write("limit.txt", "5000")
    read = "+require('node:fs').readFileSync('limit.txt')"
    if project.kind == "jest":
        project.configure(f"transform: {{}}, testTimeout: {read}")
    else:
        project.configure("testTimeout: +readFileSync('limit.txt')")
        project.append("vitest.config.mjs", 'import { readFileSync } from "node:fs";')
    project.wake(runs="math text")
    project.write("limit.txt", "6000")
    assert project.due() == "math text"


@under("vitest4", further=["jest", "vitest5"])
def test_the_base_of_a_tsconfig_counts(project):
    project.write("tsconfig.json", json.dumps({"extends": "./settings/base"}))
    project.write("settings/base.json", "{}")
    project.wake(runs="math text")
    project.write("settings/base.json", json.dumps({"compilerOptions": {"target": "es5"}}))
    assert project.due() == "math text"


@under("jest", further=["vitest4", "node"])
def test_a_checkout_in_another_folder_has_nothing_due(recorded):
    moved = recorded.root.with_name("moved")
    shutil.move(recorded.root, moved)
    recorded.root = moved
    recorded.write("ci.yml", "")
    recorded.wake(runs="")


@under("node", "jest")
def test_a_failure_that_the_watcher_causes_is_not_believed(project):
    # Strict mode is refused to a process that has a filter.
    strict = "import ctypes; c = ctypes.CDLL(None); c.syscall(%d, c.prctl(22, 1, 0, 0, 0) != 0)"
    project.write("strict.py", strict % {"x86_64": 60, "aarch64": 93}[platform.machine()])
    if subprocess.run([sys.executable, "strict.py"], cwd=project.root, check=False).returncode:
        pytest.skip("this process has a seccomp filter already")
    project.add_test("strict", f"test('s', () => {{ {RUN}('{sys.executable} strict.py'); }});")
    first = project.run(*project.command)
    if project.kind == "node":
        assert (first.status, "run again without it" in first) == (0, True), first
    else:
        assert (first.status, "may have failed for being watched" in first) == (1, True), first
        project.wake(runs="strict")


@under("node", further=["jest", "vitest4"])
def test_a_daemon_outlives_the_run_and_can_still_open_files(project, unseen):
    gate = unseen / "gate"
    os.mkfifo(gate)
    start = (
        f"spawn('sh', ['-c', 'cat shop.cjs > {gate}; true'], {{ detached: true, stdio: 'ignore' }})"
    )
    project.add_test("daemon", f"test('d', () => {{ require('child_process').{start}.unref(); }});")
    project.wake(runs="daemon math text")
    assert "exports.add" in gate.read_text()


@under("vitest4", further=["vitest5"])
def test_a_file_of_types_that_a_plugin_pulls_in_counts(project):
    project.write("props.ts", "export type Size = 'small';")
    project.write("inline.mjs", "export default 'INLINED';")
    plugin = """
        const size = () => require("node:fs").readFileSync("props.ts", "utf8").match(/'(.*)'/)[1];
        module.exports = () => ({ transform: (code) => code.replace("INLINED", size) });
    """
    project.append("test/text.test.js", "test('size', () => import('../inline.mjs'));")
    project.write("node_modules/sizes/index.js", plugin)
    project.edit("vitest.config.mjs", "[testwake(", "[sizes(), testwake(")
    project.append("vitest.config.mjs", 'import sizes from "sizes";')
    for _cached in [False, True]:
        project.wake(runs="math text", TESTWAKE_ALL="1")
    assert project.due() == ""
    project.edit("props.ts", "small", "large")
    assert project.due() == "math text"
