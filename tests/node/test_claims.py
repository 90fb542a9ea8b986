"""What the recorder cannot follow, or reports in another form, never reads as "used nothing"."""

import json

import pytest

from node.conftest import under

# Runs Node, and then rewrites the traces whose names start with `kind` and that mention `math`.
WRAPPER = """
    const fs = require("node:fs");
    const args = process.argv.slice(2);
    const node = require("node:child_process").spawnSync("node", args, { stdio: "inherit" });
    const { folder } = JSON.parse(process.env.TESTWAKE_TRACE ?? "{}");
    for (const name of folder ? fs.readdirSync(folder) : []) {
      const text = fs.readFileSync(`${folder}/${name}`, "utf8");
      if (!name.startsWith("%(kind)s-") || !text.includes("math")) continue;
      const trace = JSON.parse(text);
      %(damage)s;
      fs.writeFileSync(`${folder}/${name}`, JSON.stringify(trace));
    }
    process.exit(node.status);
"""


def damage_traces(project, kind, damage):
    project.write("wrapper.cjs", WRAPPER % {"kind": kind, "damage": damage})
    runner = {"kind": "node", "program": ["node", "wrapper.cjs"]}
    project.write("impacted_tests.json", json.dumps({"version": 1, "runner": runner}))


@under("node")
@pytest.mark.parametrize("damage", ["delete trace.read", "trace.mapped = []"])
def test_a_childs_trace_that_is_not_understood_drops_the_claim_on_children(project, damage):
    project.write("math-child.cjs", "")
    start = "require('node:child_process').execFileSync('node', ['math-child.cjs'])"
    project.add_test("parent", f"test('starts', () => {start});")
    damage_traces(project, "child", damage)
    project.wake(runs="math parent text")
    assert project.due() == ""
    project.touch_add()
    assert project.due() == "math parent"
    assert "children" in project.json("explain", "test/parent.test.js")["uncovered"]


@under("node")
def test_a_test_files_trace_that_is_not_understood_gives_no_pass_and_drops_all_claims(project):
    damage_traces(project, "test", "delete trace.tools")
    assert "no trace came from test/math.test.js" in project.wake(runs="math text")
    assert project.due() == "math"
    project.touch_add()
    assert project.due() == "math text"
