"""Only positive evidence is a pass, and no file is lost between the choice and the results."""

import json
import sqlite3

import pytest

from node.conftest import NATIVE, outcomes, under

BOTH = {"test/math.test.js": "passed", "test/text.test.js": "passed"}


def run(project, *arguments, **how):
    return project.run(NATIVE, "run", "--runner", project.kind, "--json", *arguments, **how)


def without_the_package(project):
    (project.root.parent / "node_modules").unlink()
    project.write("jest.config.js", "module.exports = { transform: {} };")
    project.write("vitest.config.mjs", "export default { test: { globals: true } };")


@under("jest", "vitest4", "node", further=["vitest5"])
def test_only_a_skip_in_the_text_leaves_a_pass(project):
    suite = "require('node:test').describe" if project.kind == "node" else "describe"
    literal = "test.skip('off', () => {}); test.todo('later');"
    project.append("test/math.test.js", f"{suite}('more', () => {{ {literal} }});")
    project.write("maybe.cjs", "module.exports = (test) => test.skip('off', () => {});")
    project.append("test/text.test.js", "require('../maybe.cjs')(test);")
    project.add_test("idle", literal)
    assert outcomes(run(project)) == BOTH | {"test/idle.test.js": "skipped"}
    assert project.due() == "idle text"


@under("jest", "node", further=["vitest4"])
def test_a_file_that_exits_midway_is_no_pass(project):
    project.add_test("quits", "test('a', () => process.exit(0)); test('b', () => assert(false));")
    outcome = project.run(*project.command, *["--runInBand"] * (project.kind == "jest"))
    assert outcome.status == 1, outcome
    assert "quits" in project.due()


@under("jest", "vitest5", further=["vitest4"])
@pytest.mark.parametrize("test_fails", [pytest.param(False, marks=pytest.mark.further), True])
def test_a_failed_teardown_leaves_every_file_due(project, test_fails):
    if project.kind == "jest":
        project.write("down.cjs", "module.exports = () => { throw new Error('stuck'); };")
        project.configure("transform: {}, globalTeardown: './down.cjs'")
    else:
        fail = "process.exitCode = 1; throw new Error('stuck');"
        project.write("down.mjs", f"export function teardown() {{ {fail} }}")
        project.configure("globalSetup: './down.mjs'")
    if test_fails:
        project.break_add()
    project.wake(runs="math text", status=1)
    assert project.due() == "math text"


@under("jest", further=["vitest4", "vitest5"])
def test_a_failed_test_does_not_hide_a_missed_threshold(project):
    project.append("shop.cjs", "exports.unused = () => 0;")
    project.configure(
        "coverageProvider: 'v8', coverageThreshold: { global: { functions: 100 } }"
        if project.kind == "jest"
        else "coverage: { reportOnFailure: true, include: ['shop.cjs'],"
        " thresholds: { functions: 100 } }"
    )
    project.break_add()
    project.wake("--coverage", runs="math text", status=1)
    assert project.due() == "math text"


@under("jest")
def test_an_obsolete_snapshot_leaves_its_file_due(project):
    header = "// Jest Snapshot v1, https://jestjs.io/docs/snapshot-testing"
    project.write("test/__snapshots__/text.test.js.snap", f"{header}\n\nexports[`gone 1`] = `1`;\n")
    project.break_add()
    project.wake("--ci", runs="math text", status=1)
    assert project.due() == "math text"


@under("vitest4", further=["vitest5"])
def test_a_failed_test_does_not_hide_an_unhandled_rejection(project):
    reject = "Promise.reject(new Error('late')); await new Promise((it) => setTimeout(it));"
    project.add_test("late", f"test('leaks', async () => {{ {reject} }});")
    project.break_add()
    project.wake(runs="late math text", status=1)
    assert project.due() == "late math text"


@under("jest", "node", further=["vitest4"])
def test_a_crash_in_an_audit_is_a_miss(project, unseen):
    boom = json.dumps(str(unseen / "boom"))
    crash = f"require('fs').existsSync({boom}) && process.kill(process.pid, 'SIGKILL');"
    project.append("test/text.test.js", f"test('survives', () => {{ {crash} }});")
    alone = ["--", "--runInBand"] * (project.kind == "jest")
    assert run(project, *alone).status == 0
    (unseen / "boom").touch()
    audited = run(project, "--audit", *alone)
    assert json.loads(audited.stdout)["audit"]["misses"] == ["test/text.test.js"], audited
    assert "text" in project.due()


@under("jest", further=["vitest4"])
def test_a_wrapper_that_filters_variables_fails_the_run(recorded):
    program = ["sh", "-c", f'exec env -i PATH="$PATH" {recorded.kind} "$@"', "wrapper"]
    manifest = {"version": 1, "runner": {"kind": recorded.kind, "program": program}}
    recorded.write("impacted_tests.json", json.dumps(manifest))
    outcome = run(recorded, "--all")
    assert (outcome.status, "never acknowledged" in outcome) == (1, True), outcome


@under("jest")
def test_a_wrapper_cannot_hide_the_runners_status(project):
    project.write("down.cjs", "module.exports = () => { process.exitCode = 3; };")
    project.configure("transform: {}, globalTeardown: './down.cjs'")
    runner = {"kind": "jest", "program": ["sh", "-c", 'jest "$@"; true', "wrapper"]}
    project.write("impacted_tests.json", json.dumps({"version": 1, "runner": runner}))
    assert "jest itself ended with status 3" in run(project)
    assert project.due() == "math text"


@under("jest", further=["vitest4"])
def test_a_listing_is_no_green_run(project):
    outcome = run(project, "--", "--listTests" if project.kind == "jest" else "--clearCache")
    assert outcome.status == 1, outcome


@under("vitest4", "node", further=["jest"])
def test_an_unusable_store_still_gives_results(recorded):
    recorded.write(
        "impacted_tests.json", json.dumps({"version": 1, "runner": {"kind": recorded.kind}})
    )
    recorded.commit_and_branch()
    store = recorded.root / ".testwake" / "store.sqlite"
    connection = sqlite3.connect(store)
    connection.execute("pragma user_version = 99")
    connection.close()
    newer = run(recorded)
    assert (newer.status, outcomes(newer)) == (0, BOTH), newer
    store.write_text("This is no database.")
    gate = recorded.run(NATIVE, "gate", "--base", "main", "--test-repetitions", "1")
    assert gate.status == 0, gate


@under("jest", "vitest4", "node", further=["vitest5"])
def test_an_option_counts_unless_it_is_known_to_be_harmless(recorded):
    harmless, other = {
        "jest": ("--verbose", "--waitForUnhandledRejections"),
        "vitest": ("--reporter=dot", "--disableConsoleIntercept"),
        "node": ("--test-concurrency=1", "--inspect-publish-uid=stderr"),
    }[recorded.kind]
    recorded.wake(harmless, runs="")
    recorded.wake(other, runs="math text")


@under("jest", further=["vitest4", "vitest5"])
def test_shards_agree_whatever_each_knows(project):
    def shard(part):
        assert project.run(*project.command, TESTWAKE_SHARD=part).status == 0
        return project.ran()

    for name in ["cart", "till"]:
        project.add_test(name, "test('works', () => {});")
    first = shard("1/2")
    (project.root / ".testwake" / "store.sqlite").write_text("This is no database.")
    assert sorted(first + shard("2/2")) == ["cart", "math", "text", "till"]


@under("vitest4", further=["jest", "vitest5"])
def test_a_plan_decides_and_a_bad_one_is_an_error(recorded):
    shards = [{"tests": []}, {"tests": sorted(BOTH)}]
    plan = recorded.root.parent / "plan.json"
    plan.write_text(json.dumps({"version": 1, "shards": shards}))
    recorded.wake(runs="math text", TESTWAKE_SHARD="2/2", TESTWAKE_SHARD_PLAN=str(plan))
    refused = recorded.wake(runs="", status=1, TESTWAKE_SHARD="2/2", TESTWAKE_SHARD_PLAN="none")
    assert "the shard plan" in refused


@under("jest", "vitest4", further=["vitest5"])
def test_shards_need_no_npm_package(project):
    without_the_package(project)
    for name in ["cart", "till"]:
        project.add_test(name, "test('works', () => {});")
    replies = [run(project, "--shard", part) for part in ["1/2", "2/2"]]
    assert [it.status for it in replies] == [0, 0], replies
    assert sorted(project.ran()) == ["cart", "math", "text", "till"]


@under("jest", "node", further=["vitest4"])
def test_the_npm_program_shows_the_runners_output(project):
    project.add_test("loud", "test('fails', () => { throw new Error('the very reason'); });")
    assert "the very reason" in project.run("testwake", "run", "--runner", project.kind)
