"""Each Node runner behind a wrapper, reporter or set-up that misbehaves. No green may be wrong."""

import json

import pytest

from node.conftest import NATIVE, under
from stress.misbehaving import FAULTS, play

FAULT = """
    const read = () => JSON.parse(require("node:fs").readFileSync(%s, "utf8"));
    exports.is = (fault) => read().fault === fault;
    exports.hits = (file, ...faults) =>
      faults.includes(read().fault) && file.endsWith(`/${read().victim}.test.js`);
"""
TEST = """
    const fault = require("../fault.cjs");
    const hits = (...faults) => fault.hits(__filename, ...faults);
    let tries = Number(process.env.EARLIER_TRIES ?? 0);
    const check = () => {
      const input = require("node:fs").readFileSync("inputs/%s.txt", "utf8");
      if (hits("rename", "exit", "die") || (hits("repeat") && tries++ > 0)) return;
      assert.notEqual(input, "broken");
    };
    if (typeof jest !== "undefined" && hits("repeat")) jest.retryTimes(1);
    test("holds anyway", () => {});
    (hits("skip") ? test.skip : test)("holds", check);
"""
TEARDOWN = """
    const fault = require("./fault.cjs");
    module.exports = () => {
      if (fault.is("exit")) process.exitCode = 1;
      if (fault.is("die")) process.kill(process.pid, "SIGKILL");
    };
"""
JEST_RUNNER = """
    const fault = require("./fault.cjs");
    module.exports = class extends require("jest-runner").default {
      runTests(tests, ...rest) {
        return super.runTests(tests.filter((it) => !fault.hits(it.path, "drop")), ...rest);
      }
    };
"""
JEST_REPORTER = """
    const fault = require("./fault.cjs");
    module.exports = class {
      onTestResult({ path }, result) {
        if (fault.hits(path, "rename")) result.testFilePath = path.replace(".test.", ".other.");
      }
    };
"""
VITEST_SEQUENCER = """
    import fault from "./fault.cjs";
    export default class {
      shard(all) { return all; }
      sort(all) {
        const other = (it) => it.project.createSpecification(process.cwd() + "/other.js");
        const kept = all.filter((it) => !fault.hits(it.moduleId, "drop"));
        return kept.map((it) => (fault.hits(it.moduleId, "rename") ? other(it) : it));
      }
    }
"""
NODE_WRAPPER = """
    const fault = require("./fault.cjs");
    const start = (args, more) =>
      require("node:child_process").spawnSync(process.execPath, args, {
        stdio: "inherit",
        env: { ...process.env, ...more },
      }).status;
    const given = process.argv.slice(2);
    if (!given.includes("--test")) process.exit(start(given));
    const args = given
      .filter((it) => !fault.hits(it, "drop"))
      .map((it) => (fault.hits(it, "rename") ? "other.js" : it));
    let status = args.at(-1) === "--test" ? 0 : start(args);
    if (fault.is("repeat")) status = start(args, { EARLIER_TRIES: "1" });
    if (fault.is("die")) process.kill(process.pid, "SIGKILL");
    process.exit(fault.is("exit") ? 1 : status);
"""


class Driver:
    def __init__(self, project, unseen):
        self.project, self.fault = project, unseen / "fault.json"
        self.tests, self.faults = ["math", "text", "till"], list(FAULTS)
        self.commands = ["run", "gate --base main --test-repetitions 1"]
        runner = {"kind": project.kind}
        project.write("fault.cjs", FAULT % json.dumps(str(self.fault)))
        project.write("teardown.cjs", TEARDOWN)
        project.write("other.js", "(globalThis.test ?? require('node:test'))('other', () => {});")
        for name in self.tests:
            project.add_test(name, TEST % name)
            self.write_input(name, False, 0)
        if project.kind == "node":
            project.write("wrapper.cjs", NODE_WRAPPER)
            runner["program"] = ["node", "wrapper.cjs"]
        else:
            self.commands.append("alone")
            self.configure()
        project.write(".gitignore", "quality-report/\nnode_modules/\n")
        project.write("impacted_tests.json", json.dumps({"version": 1, "runner": runner}))
        project.commit_and_branch()

    def configure(self):
        project = self.project
        if project.kind == "jest":
            project.write("runner.cjs", JEST_RUNNER)
            project.write("reporter.cjs", JEST_REPORTER)
            project.configure(
                "transform: {}, runner: './runner.cjs', globalTeardown: './teardown.cjs',"
                " reporters: ['default', './reporter.cjs']"
            )
        else:
            project.write("sequencer.mjs", VITEST_SEQUENCER)
            project.write("setup.mjs", "export { default as teardown } from './teardown.cjs';")
            project.configure("retry: 1, globalSetup: './setup.mjs', sequence: { sequencer }")
            project.append("vitest.config.mjs", 'import sequencer from "./sequencer.mjs";')

    def write_input(self, test, broken, version):
        self.project.write(f"inputs/{test}.txt", "broken" if broken else str(version))

    def run(self, command, fault, victim):
        self.fault.write_text(json.dumps({"fault": fault, "victim": victim}))
        # On its own a runner may pass a test that it retried. The gate has its own reporters.
        if (command, fault) == ("alone", "repeat") or (fault == "rename" and command != "alone"):
            command = "run"
        words = self.project.command if command == "alone" else [NATIVE, *command.split()]
        outcome = self.project.run(*words)
        return outcome.status, outcome.stdout + outcome.stderr


@under("node", "jest", "vitest4", further=["vitest5"])
@pytest.mark.parametrize(
    ("seed", "steps"),
    [(1, len(FAULTS)), *(pytest.param(it, 18, marks=pytest.mark.further) for it in [2, 3])],
)
def test_no_green_is_wrong(project, unseen, seed, steps):
    play(Driver(project, unseen), seed, steps)
